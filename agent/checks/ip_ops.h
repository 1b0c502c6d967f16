/* How each test is carried out on one lane. What goes wrong is a symptom in `out`. */
#pragma once

#include "agent/checks/ip_path.h"

struct ip_ops {
    const char *program; /* NULL if the agent does it itself */
    bool needs_rail;
    /* Gives what `stop` takes, or NULL with a symptom. Both are NULL where the kernel answers. */
    void *(*serve)(const struct ip_path *path, struct ip_result *out);
    void (*stop)(void *server, struct ip_result *out);
    void (*drive)(const struct ip_path *path, struct ip_result *out);
};

extern const struct ip_ops ping_ops, iperf3_ops, tcp_ops, rping_ops, ucmatose_ops, ucx_ops;
