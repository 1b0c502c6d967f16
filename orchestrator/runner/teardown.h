/* Logs in to the nodes of a past campaign, and has agents remove what it left there. */
#pragma once

#include "model/roster.h"
#include "transport/transport.h"

struct teardown {
    const struct roster_node *node;
    struct strings removed; /* in words; the caller frees this and the next */
    char *error;
    bool reached;
};

/* Visits all at once, under the limits of `options`. Each visit that fails gets an error. */
void teardown_run(const struct transport_options *options, char *tag, bool no_sudo,
                  struct teardown *visits, size_t count);
