#include "db/difference.h"

const char *const heading_names[] = {"image", "hardware", "network", "options", NULL};

static const struct field side_fields[] = {
    FIELD(struct fleet_side, campaign),
    FIELD(struct fleet_side, file),
    FIELD(struct fleet_side, node_count),
};
static const struct schema side_schema = SCHEMA(struct fleet_side, side_fields);

static const struct field figure_fields[] = {
    FIELD(struct fleet_figure, check),   FIELD(struct fleet_figure, test),
    FIELD(struct fleet_figure, over),    FIELD(struct fleet_figure, unit),
    FIELD(struct fleet_figure, before),  FIELD(struct fleet_figure, after),
    FIELD(struct fleet_figure, percent), FIELD(struct fleet_figure, fallen),
};
static const struct schema figure_schema = SCHEMA(struct fleet_figure, figure_fields);

static const struct field change_fields[] = {
    ENUM_FIELD(struct fleet_change, heading, heading_names),
    FIELD(struct fleet_change, what),
    FIELD(struct fleet_change, before),
    FIELD(struct fleet_change, after),
};
static const struct schema fleet_change_schema = SCHEMA(struct fleet_change, change_fields);

static const struct field fleet_fields[] = {
    OBJECT_FIELD(struct fleet_difference, before, side_schema),
    OBJECT_FIELD(struct fleet_difference, after, side_schema),
    FIELD(struct fleet_difference, same_machines),
    LIST_FIELD(struct fleet_difference, figures, figure_count, figure_schema),
    LIST_FIELD(struct fleet_difference, changes, change_count, fleet_change_schema),
    FIELD(struct fleet_difference, unknown),
    FIELD(struct fleet_difference, next),
};
const struct schema fleet_difference_schema = SCHEMA(struct fleet_difference, fleet_fields);

static const struct field difference_fields[] = {
    OBJECT_FIELD(struct difference, findings, followups_schema),
    OBJECT_FIELD(struct difference, changes, changes_schema),
    LIST_FIELD(struct difference, figures, figure_count, figure_change_schema),
    OBJECT_FIELD(struct difference, fleets, fleet_difference_schema),
};
const struct schema difference_schema = SCHEMA(struct difference, difference_fields);

char *fleet_figure_name(const struct fleet_figure *figure)
{
    if (text_equal(figure->test, "stream"))
        return xasprintf("%s over %s", figure->check, figure->over);
    return xasprintf("%s %s over %s", figure->check, figure->test, figure->over);
}
