/* The iperf3 test, and what its clients print with --json. */
#pragma once

#include "agent/ip/path.h"
#include "agent/os/process.h"
#include "common/steady.h"

/* NAN for what it does not say. */
struct iperf3_figures {
    double gbps, received_bytes; /* as the receiver counted them */
    double seconds;              /* for which it did */
    double idle_seconds;         /* the rest of the time for which the client ran */
    double retransmits;
    double path_mtu_bytes;
    double sender_cpu_percent, receiver_cpu_percent;
    double interval_gbps[STEADY_INTERVALS]; /* as the receiver counted them */
    bool threaded;                          /* from 3.16 on, its CPU load is that of many threads */
};

/* False with a symptom. IP_UNREACHABLE stands for any connection that was not made. */
bool iperf3_read(const struct process_result *ended, struct iperf3_figures *figures,
                 struct ip_result *out);

/* Notes the figures of clients that ran side by side, or a symptom if no byte arrived. */
void iperf3_add_up(const struct iperf3_figures *each, size_t count, struct ip_result *out);

/* Of clients that ran side by side for STEADY_RUN_S: their rate if it was steady, and else NAN. */
double iperf3_steady_gbps(const struct iperf3_figures *each, size_t count);

extern const struct ip_ops iperf3_ops;
