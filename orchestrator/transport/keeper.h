/*
 * Things on this machine that must go when railcheck does, even by SIGKILL. Each is made by a shell
 * in a session of its own, which undoes it at the end of a socket that only we hold.
 */
#pragma once

#include <sys/types.h>

#include "common/error.h"

/* Zero it to start. */
struct keeper {
    char *path; /* of what it keeps; NULL until that is made */
    pid_t pid;
    int lifeline;
};

/* These return once the thing is there, and do nothing if it was. */

/* A folder of mode 0700, in whose path ssh finds nothing to expand and room for a socket's name. */
int keeper_make_folder(struct keeper *keeper, struct error *err);

/* An empty ssh-agent with its socket in `folder`. */
int keeper_start_ssh_agent(struct keeper *keeper, const char *folder, struct error *err);

/* Returns once the thing is gone. Accepts a keeper that has made nothing. */
void keeper_stop(struct keeper *keeper);
