/*
 * Dealings with a master ssh: asking it for a connection to a host, as `ssh -W` would (OpenSSH's
 * PROTOCOL.mux), and learning why it opened none, which it tells only its own log.
 */
#pragma once

#include "common/text.h"
#include "transport/ssh/socket.h"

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

struct refusal {
    char *target; /* HOST:PORT */
    long channel; /* ssh's number for it, until that is used again */
    char *reason; /* NULL unless it was refused */
};

/* Zero it to start. */
struct refusals {
    struct buffer line;
    struct refusal *requests;
    size_t count;
};

void refusals_take_log(struct refusals *refusals, const char *bytes, size_t length);

/* The reason of the last request for this host, or NULL if the log gave none. */
const char *refusals_find(const struct refusals *refusals, const char *host, int port);

void refusals_free(struct refusals *refusals);
