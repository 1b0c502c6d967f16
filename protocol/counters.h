/* The counters of one port at one moment. */
#pragma once

#include "common/schema.h"

struct counter {
    char *name;    /* as in sysfs or ethtool: "symbol_error", "out_of_sequence" */
    int64_t value; /* UNKNOWN where it could not be read; INT64_MAX for all that is larger */
};

struct counters {
    struct counter *items; /* each name once */
    size_t count;
};

/* NULL where there is none of that name. */
struct counter *counters_find(const struct counters *counters, const char *name);

/*
 * Leaves in `now` only the counters that differ from those in `opened`, and the meters, of which
 * standing still says something too. One that has gone is added as UNKNOWN.
 */
void counters_keep_changed(struct counters *now, const struct counters *opened);

/* The value of `name`, or UNKNOWN. */
int64_t counters_value(const struct counters *counters, const char *name);

/* By how much `name` rose. UNKNOWN where a reading lacks it, or it was reset in between. */
int64_t counters_rise(const struct counters *before, const struct counters *after,
                      const char *name);

/* Whether an interface's statistic of this name is about pause frames, as any driver spells it. */
bool counter_is_pause(const char *name);

/* The counters in which a driver counts a port's traffic. */
struct meter {
    const char *folder;
    const char *names[2][2]; /* received and then sent; where there are two, their sum */
    int unit_bytes;          /* 0 for packets */
};

/* The best first. */
extern const struct meter meters[];
extern const size_t meter_count;

extern const struct schema counter_schema, counters_schema;
