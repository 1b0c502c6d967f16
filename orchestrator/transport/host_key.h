/* Decides whether the key that a server shows is its node's. */
#pragma once

#include "transport/link.h"

/* Zero it to start. */
struct host_key_check {
    char *name; /* as in known_hosts: host, or [host]:port */
    struct known_keys keys;
    struct known_keys portless; /* of the bare host, which ssh accepts where the port has none */
};

/* Finds what is on file for the link. */
int host_key_prepare(struct host_key_check *check, struct link *link, struct error *err);

/* The algorithms to ask for, those on file first. The caller frees the result. */
char *host_key_algorithms(const struct host_key_check *check);

/* True if the login may go on. If not, the link has ended or gone to another carrier. */
bool host_key_verify(struct host_key_check *check, struct link *link, struct span key);

void host_key_check_free(struct host_key_check *check);
