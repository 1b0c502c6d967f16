#include "protocol/activity.h"

static const char *const holding_names[] = {"queue-pairs", "verbs", "gpus", NULL};

static const struct field port_fields[] = {
    NAME_FIELD(struct watch_port, hca),
    FIELD(struct watch_port, port),
};
static const struct schema port_schema = SCHEMA(struct watch_port, port_fields);

static const struct field watch_fields[] = {
    FIELD(struct watch, for_users),
    FIELD(struct watch, window_ms),
    LIST_FIELD(struct watch, ports, port_count, port_schema),
    FIELD(struct watch, ignored),
};
const struct schema watch_schema = SCHEMA(struct watch, watch_fields);

static const struct field user_fields[] = {
    ENUM_FIELD(struct device_user, holding, holding_names),
    FIELD(struct device_user, count),
    FIELD(struct device_user, pid),
    FIELD(struct device_user, name),
};
static const struct schema user_schema = SCHEMA(struct device_user, user_fields);

static const struct field window_fields[] = {
    OBJECT_FIELD(struct port_window, before, counters_schema),
    OBJECT_FIELD(struct port_window, after, counters_schema),
    FIELD(struct port_window, elapsed_ms),
};
static const struct schema window_schema = SCHEMA(struct port_window, window_fields);

static const struct field activity_fields[] = {
    LIST_FIELD(struct activity, users, user_count, user_schema),
    FIELD(struct activity, blind),
    LIST_FIELD(struct activity, ports, port_count, window_schema),
};
const struct schema activity_schema = SCHEMA(struct activity, activity_fields);
