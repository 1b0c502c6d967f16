/* Offers a login's keys through libssh2: its key files, those of ssh-agent, then locked ones. */
#pragma once

#include <libssh2.h>

#include "transport/ssh/login.h"

enum {
    SSH_AGENT_WAIT_MS = 2000
};

enum auth_result {
    AUTH_WAITING,
    AUTH_ACCEPTED,
    AUTH_REFUSED,
    AUTH_STOPPED, /* with the carrier, to start over once a key is unlocked */
};

/* The owner zeroes it and sets the first two, and later the next two. */
struct auth {
    struct ssh_login *login;
    LIBSSH2_SESSION *session;
    bool connection_ended;
    bool ssh_agent_hangs; /* it did not answer within SSH_AGENT_WAIT_MS */

    size_t stage, next_file;
    bool probing, probe_accepted;
    const struct identity *stays_locked; /* and the server would accept it */
    LIBSSH2_AGENT *ssh_agent;            /* only while one of its keys is on offer */
    struct libssh2_agent_publickey *ssh_agent_key;
    struct strings tried;
    char *needs_ssh; /* why ssh may get further */
};

/* Call it again while it is waiting and the socket has news. */
enum auth_result auth_step(struct auth *auth);

/* After a refusal: ends the link, or hands it to the system's ssh if that has more to offer. */
void auth_give_up(struct auth *auth);

/* Before the session is freed. May be repeated. */
void auth_free(struct auth *auth);
