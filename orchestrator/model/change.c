#include "model/change.h"

static const struct field change_fields[] = {
    FIELD(struct change, node),   FIELD(struct change, hca),   FIELD(struct change, what),
    FIELD(struct change, before), FIELD(struct change, after),
};
const struct schema change_schema = SCHEMA(struct change, change_fields);

static const struct field changes_fields[] = {
    LIST_FIELD(struct changes, items, count, change_schema),
};
const struct schema changes_schema = SCHEMA(struct changes, changes_fields);

static const struct field figure_change_fields[] = {
    FIELD(struct figure_change, node),        FIELD(struct figure_change, hca),
    FIELD(struct figure_change, address),     FIELD(struct figure_change, check),
    FIELD(struct figure_change, test),        FIELD(struct figure_change, direction),
    FIELD(struct figure_change, before_gbps), FIELD(struct figure_change, after_gbps),
    FIELD(struct figure_change, percent),
};
const struct schema figure_change_schema = SCHEMA(struct figure_change, figure_change_fields);
