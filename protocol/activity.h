/* What a node is doing for others. Looking at it sends nothing and changes nothing. */
#pragma once

#include "protocol/counters.h"

enum {
    WATCH_PORTS_MAX = 64,
    WATCH_WINDOW_MS_MAX = 86400000,
    WATCH_EXTRA_MS = 45000, /* the most that a request takes beyond its window */
};

struct watch_port {
    char *hca;
    int port;
};

struct watch {
    /* Look for processes, and read only the counters of traffic. Otherwise: all counters. */
    bool for_users;
    int window_ms;
    struct watch_port *ports;
    size_t port_count;
    struct strings ignored; /* HCAs whose queue pairs are not to be listed */
};

enum device_holding {
    HOLDING_QUEUE_PAIRS,
    HOLDING_VERBS, /* an open device file, where the kernel does not list queue pairs */
    HOLDING_GPUS,
};

/* A process other than the agent, and what it holds. */
struct device_user {
    enum device_holding holding;
    int count;
    int pid;    /* UNKNOWN where it is hidden, as in another container */
    char *name; /* of at most 15 bytes, as the kernel keeps it; or NULL */
};

struct port_window {
    struct counters before;
    struct counters after;
    double elapsed_ms;
};

struct activity {
    struct device_user *users;
    size_t user_count;
    struct strings blind;      /* what could not be seen, and why */
    struct port_window *ports; /* one for each of the request's */
    size_t port_count;
};

extern const struct schema watch_schema, activity_schema;
