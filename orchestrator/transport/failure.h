/* The kinds of failure that a link can end in. Each has one piece of advice. */
#pragma once

#include <stdbool.h>

enum failure {
    FAILURE_BAD_TARGET,
    FAILURE_LOCAL,
    FAILURE_LOCAL_FOLDER,
    FAILURE_SSH_CONFIG,
    FAILURE_NAME,
    FAILURE_REFUSED,
    FAILURE_NO_ROUTE,
    FAILURE_SILENT,
    FAILURE_DROPPED,
    FAILURE_NOT_SSH,
    FAILURE_SLOW,
    FAILURE_JUMP,
    FAILURE_HOST_KEY_CHANGED,
    FAILURE_HOST_KEY_REVOKED,
    FAILURE_HOST_KEY_UNKNOWN,
    FAILURE_KEY_REFUSED,
    FAILURE_KEY_LOCKED,
    FAILURE_OTHER_USER,
    FAILURE_NEEDS_SSH,
    FAILURE_SSH,
    FAILURE_SHELL,
    FAILURE_NO_FOLDER,
    FAILURE_UPLOAD,
    FAILURE_NO_AGENT,
    FAILURE_OLD_LIBC,
    FAILURE_CANNOT_RUN,
    FAILURE_AGENT_ENDED,
    FAILURE_LOST,
    FAILURE_SLURM,
    FAILURE_NOT_ALLOCATED,
    FAILURE_ALTERED,
    FAILURE_CALL_BACK,
    FAILURE_JOB_ENDED,
    FAILURE_KUBECTL,
    FAILURE_POD_NOT_READY,
};

const char *failure_advice(enum failure kind);

/* Whether a node that is still booting fails in this way. */
bool failure_fits_booting(enum failure kind);
