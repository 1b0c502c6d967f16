/* The cleanup of one campaign. */
#pragma once

#include "cli/provisioning.h"

struct leftover {
    int campaign;
    char *kind; /* a holding's, or "campaign" */
    char *node;
    char *name;
    enum leftover_status {
        LEFTOVER_REMOVED,
        LEFTOVER_PENDING,   /* in a dry run */
        LEFTOVER_SKIPPED,   /* there may be nothing, and there is no way to look */
        LEFTOVER_FORGOTTEN, /* it failed under --force */
        LEFTOVER_RUNNING,
        LEFTOVER_FAILED,
    } status;
    char *detail;
};

struct leftovers {
    struct leftover *items;
    size_t count;
};

/* Undoes what is in `p->ledger`, and adds to `out` what became of each thing. */
int cleanup_campaign(struct provisioning *p, struct leftovers *out, struct error *err);
