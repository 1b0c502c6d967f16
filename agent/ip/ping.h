/* ping, as a test and to find out why a TCP connection failed. */
#pragma once

#include "agent/ip/path.h"
#include "agent/os/process.h"

/* Reads what iputils' or BusyBox's ping printed. Only the loss of all packets is a symptom. */
void ping_read(const struct process_result *ended, struct ip_result *out);

/* For a connection that was not made: sets IP_CLOSED if the peer answers otherwise, else
 * IP_UNREACHABLE. */
void ping_explain_no_connection(const struct ip_path *path, struct ip_result *failed);

/* For a transfer that stalled: adds to the detail if only small packets get through. */
void ping_explain_stall(const struct ip_path *path, struct ip_result *failed);

extern const struct ip_ops ping_ops;
