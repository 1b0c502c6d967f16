/* Gets a link from a name to a connection whose SSH banner has come, and to a fanout place. */
#pragma once

#include "transport/link.h"
#include "transport/resolver.h"
#include "transport/tunnel.h"

#define DROPPED_PHASE "trying again: the server drops each connection before its SSH banner"

/* The owner zeroes it and sets the first three. A dial that fails ends the link instead. */
struct dial {
    struct link *link;
    link_step_fn *on_connected;
    void *user;

    struct watch *socket;
    struct tunnel tunnel;   /* behind a jump host */
    struct buffer received; /* from the banner on */
    struct addresses addresses;
    int next;
    int error_number; /* the most telling one of the addresses so far */
    char *stranger;   /* what came in place of a banner */
    size_t skipped;
};

void dial_start(struct dial *dial);

/* Closes the connection, made or not. */
void dial_free(struct dial *dial);

/* Between dial.c and banner.c. */
void dial_wait_for_banner(struct dial *dial);
void dial_again(struct dial *dial);

/* Whether this is what sshd says in place of its banner when it has too many logins. */
bool server_is_busy(const char *line);
