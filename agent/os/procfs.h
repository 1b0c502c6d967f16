/* What /proc says of TCP sockets and of the load of the cores. */
#pragma once

#include "common/schema.h"

/* 1 if a socket listens at that port, else 0. */
int procfs_tcp_listens(int port, struct error *err);

enum tcp_call {
    CALL_NONE,
    CALL_UNANSWERED,
    CALL_CONNECTED,
};

/* How far the furthest connection to that port of a peer has come. */
enum tcp_call procfs_tcp_call(int port);

struct core_times {
    struct core_time {
        int64_t busy_ticks, all_ticks;
    } * cores;
    size_t count;
};

/* None if they cannot be read. The caller frees `cores`. */
struct core_times procfs_core_times(void);

/* From the text of /proc/stat. */
struct core_times core_times_parse(const char *text);

/* The load of the busiest core between the two, or NAN. Frees both. */
double core_times_busiest_percent(struct core_times before, struct core_times after);

/* How many the agent may run on. */
int cores_usable(void);
