/* Offers a link's keys through libssh2: its key files, those of ssh-agent, then locked ones. */
#pragma once

#include "transport/link.h"
#include "transport/wire.h"

enum auth_result {
    AUTH_WAITING,
    AUTH_ACCEPTED,
    AUTH_REFUSED,
    AUTH_STOPPED, /* with the carrier, to start over once a key is unlocked */
};

/* The owner zeroes it and sets the first three. */
struct auth {
    struct link *link;
    LIBSSH2_SESSION *session;
    struct wire *wire;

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

/* For auth_agent. */
enum auth_result auth_judge(struct auth *auth, int status, const char *name);
void auth_note_obstacle(struct auth *auth, const char *subject, const char *obstacle);
