/*
 * Stands between libssh2 and its socket. libssh2 mishandles a call that comes while a packet is
 * half sent, and drops what it has read when it meets the end of the stream. So a send never blocks
 * here, and the end looks like silence until the owner has taken everything.
 */
#pragma once

#include <libssh2.h>

#include "common/text.h"

enum {
    SSH_AGENT_WAIT_MS = 2000
};

struct wire {
    int fd, output_fd;
    struct buffer *unread; /* what came before libssh2 took over */
    struct buffer unsent;
    size_t moved; /* bytes received so far */
    bool ended;
    int error_number;     /* of the end; 0 where the peer closed */
    bool cut;             /* set by the owner: every call fails from now on */
    bool ssh_agent_hangs; /* ssh-agent did not answer in time */
};

/* A non-blocking session over `wire`, which must outlive it. NULL without memory. */
LIBSSH2_SESSION *wire_open_session(struct wire *wire);

/* Sends what the socket takes. */
void wire_flush(struct wire *wire);
