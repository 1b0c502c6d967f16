/* The counters of one port at one moment. */
#pragma once

#include "protocol/schema.h"

struct counter {
    char *name;    /* the file's name in sysfs: "symbol_error", "out_of_sequence" */
    int64_t value; /* UNKNOWN where it could not be read; INT64_MAX for all that is larger */
};

struct counters {
    struct counter *items; /* in natural order, each name once */
    size_t count;
};

/* The value of `name`, or UNKNOWN. */
int64_t counters_value(const struct counters *counters, const char *name);

extern const struct schema counter_schema, counters_schema;
