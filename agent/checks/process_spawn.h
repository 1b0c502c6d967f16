/* For process.c: starts a program under a guard. */
#pragma once

#include <sys/types.h>

#include "agent/checks/process.h"

enum {
    SPAWN_OUT,
    SPAWN_ERR,
    SPAWN_STREAMS
};

/*
 * The guard is in the program's process group. A line on `lifeline` makes it send SIGTERM to that
 * group, and the end of `lifeline` SIGKILL.
 */
struct spawned {
    pid_t program;
    pid_t guard; /* 0 under sudo, where it is no child of ours */
    int lifeline;
    int streams[SPAWN_STREAMS];
};

int spawn_guarded(const struct process_spec *spec, struct spawned *out, struct error *err);
