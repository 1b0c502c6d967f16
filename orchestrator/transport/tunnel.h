/* Asks a master ssh for a connection to a host, as `ssh -W` would (OpenSSH's PROTOCOL.mux). */
#pragma once

#include "common/text.h"
#include "transport/watch.h"

enum {
    TUNNEL_FILES = 3
};

enum tunnel_answer {
    TUNNEL_PENDING,
    TUNNEL_OPEN,
    TUNNEL_REFUSED,
    TUNNEL_BROKEN,
};

/* Zero it to start. */
struct tunnel {
    struct watch *control; /* readable when the master has answered */
    struct buffer received;
};

/*
 * Returns 0 and the connection to be, which the caller closes, or an errno: EAGAIN while the master
 * has too many requests waiting. Close the tunnel either way.
 */
int tunnel_ask(struct tunnel *tunnel, uv_loop_t *loop, const char *master, const char *host,
               int port, struct watch **out);

enum tunnel_answer tunnel_read_answer(struct tunnel *tunnel);

/* Ends the connection too. Leaves the tunnel zeroed. */
void tunnel_close(struct tunnel *tunnel);
