/* Gets a login from a name to a connection whose SSH banner has come, and to a fanout place. */
#pragma once

#include <netinet/in.h>

#include "transport/ssh/login.h"
#include "transport/ssh/master.h"

enum {
    ADDRESS_LIMIT = 16
};

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

struct addresses {
    int status; /* of getaddrinfo */
    int count;
    union address items[ADDRESS_LIMIT];
};

/* The owner zeroes it and sets the first three. A dial that fails ends the link instead. */
struct dial {
    struct ssh_login *login;
    link_step_fn *on_connected;
    void *user;

    struct watch *socket;
    struct tunnel tunnel;   /* behind a jump host */
    struct buffer received; /* from the banner on */
    struct addresses addresses;
    int next;
    int error_number; /* the most telling one of the addresses so far */
    char *other_text; /* what came in place of a banner */
    size_t skipped;
};

void dial_start(struct dial *dial);

/* Closes the connection, made or not. */
void dial_free(struct dial *dial);
