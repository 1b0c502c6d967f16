/* What differs between two campaigns. */
#pragma once

#include "protocol/schema.h"

/* NULL where it does not apply: `node` for an option, `before` for what is new. */
struct change {
    char *node;
    char *hca;
    char *what; /* "firmware", "kernel", "card", "mtu of eth0" */
    char *before;
    char *after;
};

struct changes {
    struct change *items;
    size_t count;
};

struct figure_change {
    char *node;
    char *hca;
    char *address;
    char *check;
    char *test;
    char *direction; /* "sent" or "received" */
    double before_gbps;
    double after_gbps;
    double percent;
};

extern const struct schema change_schema, changes_schema, figure_change_schema;
