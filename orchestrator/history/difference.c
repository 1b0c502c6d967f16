#include "history/difference.h"

#include <stdlib.h>

static const struct field change_fields[] = {
    FIELD(struct change, node),   FIELD(struct change, hca),   FIELD(struct change, what),
    FIELD(struct change, before), FIELD(struct change, after),
};
const struct schema change_schema = SCHEMA(struct change, change_fields);

static const struct field figure_change_fields[] = {
    FIELD(struct figure_change, node),        FIELD(struct figure_change, hca),
    FIELD(struct figure_change, address),     FIELD(struct figure_change, check),
    FIELD(struct figure_change, test),        FIELD(struct figure_change, direction),
    FIELD(struct figure_change, before_gbps), FIELD(struct figure_change, after_gbps),
    FIELD(struct figure_change, percent),
};
const struct schema figure_change_schema = SCHEMA(struct figure_change, figure_change_fields);

const char *const heading_names[] = {"image", "hardware", "network", "options", NULL};

static const struct field source_fields[] = {
    FIELD(struct fleet_source, campaign),
    FIELD(struct fleet_source, file),
    FIELD(struct fleet_source, node_count),
};
static const struct schema source_schema = SCHEMA(struct fleet_source, source_fields);

static const struct field figure_fields[] = {
    FIELD(struct fleet_figure, check),   FIELD(struct fleet_figure, test),
    FIELD(struct fleet_figure, over),    FIELD(struct fleet_figure, unit),
    FIELD(struct fleet_figure, before),  FIELD(struct fleet_figure, after),
    FIELD(struct fleet_figure, percent), FIELD(struct fleet_figure, fallen),
};
static const struct schema figure_schema = SCHEMA(struct fleet_figure, figure_fields);

static const struct field fleet_change_fields[] = {
    ENUM_FIELD(struct fleet_change, heading, heading_names),
    FIELD(struct fleet_change, what),
    FIELD(struct fleet_change, before),
    FIELD(struct fleet_change, after),
};
static const struct schema fleet_change_schema = SCHEMA(struct fleet_change, fleet_change_fields);

static const struct field fleet_fields[] = {
    OBJECT_FIELD(struct fleet_difference, before, source_schema),
    OBJECT_FIELD(struct fleet_difference, after, source_schema),
    FIELD(struct fleet_difference, same_machines),
    LIST_FIELD(struct fleet_difference, figures, figure_count, figure_schema),
    LIST_FIELD(struct fleet_difference, changes, change_count, fleet_change_schema),
    FIELD(struct fleet_difference, unknown),
    FIELD(struct fleet_difference, next),
};
const struct schema fleet_difference_schema = SCHEMA(struct fleet_difference, fleet_fields);

char *fleet_figure_name(const struct fleet_figure *figure)
{
    if (text_equal(figure->test, "stream"))
        return xasprintf("%s over %s", figure->check, figure->over);
    return xasprintf("%s %s over %s", figure->check, figure->test, figure->over);
}

void changes_free(struct changes *changes)
{
    free(changes->items);
    pool_free(&changes->texts);
}

void difference_free(struct difference *difference)
{
    schema_free(&followups_schema, &difference->findings);
    changes_free(&difference->changes);
    free(difference->figures);
    schema_free(&fleet_difference_schema, &difference->fleets);
}
