/*
 * Things on this machine that must go when railcheck does, even by SIGKILL. Each is made by a
 * shell in a session of its own, which undoes it at the end of a socket that only we hold.
 */
#pragma once

#include <sys/types.h>

#include "common/error.h"

/* Zero it to start. */
struct cleanup_guard {
    char *path; /* of what it guards; NULL until that is made */
    pid_t pid;
    int socket;
};

/* These return once the thing is there, and do nothing if it was. */

/* A folder of mode 0700, in whose path ssh finds nothing to expand and room for a socket's name. */
int cleanup_guard_make_folder(struct cleanup_guard *guard, struct error *err);

/* An empty ssh-agent with its socket in `folder`. */
int cleanup_guard_start_ssh_agent(struct cleanup_guard *guard, const char *folder,
                                  struct error *err);

/* Returns once the thing is gone. Accepts a guard that has made nothing. */
void cleanup_guard_stop(struct cleanup_guard *guard);
