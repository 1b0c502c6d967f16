/*
 * Names to addresses. Each query has a thread that nothing waits for: libuv's pool runs two at a
 * time, and holds the loop open until a hung one returns.
 */
#pragma once

#include <netinet/in.h>

#include "common/error.h"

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

/* Answers at once, and with a status other than 0 unless `host` is an address. */
void resolver_parse(const char *host, int port, int family, struct addresses *out);

/* Returns a socket on which one struct addresses will arrive, or -1. Closing it cancels. */
int resolver_start(const char *host, int port, int family, struct error *err);
