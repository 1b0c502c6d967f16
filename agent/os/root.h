/* Whether the agent may run a program as root. */
#pragma once

#include "common/error.h"

enum {
    ROOT_PROBE_MS = 20000 /* sudo is slow where the node's own name does not resolve */
};

/* Zero it to start, and keep it: sudo logs each refusal and may mail it, so it is asked once. */
struct root_access {
    enum {
        SUDO_UNASKED,
        SUDO_GRANTED,
        SUDO_REFUSED,
        SUDO_FORBIDDEN, /* by --no-sudo */
    } sudo;
    struct error refusal;
};

/* Whether a process_spec may have `as_root`. Call it only with work for root at hand. */
int root_check(struct root_access *access, struct error *err);

/*
 * Whether the program at an absolute path may be handed to sudo. It comes from the login's PATH,
 * which sudo's secure_path is there to keep out, so no other user may be able to change it or the
 * way to it. An agent that is root needs no sudo, and runs what root's PATH gives.
 */
int root_check_program(const char *path, struct error *err);
