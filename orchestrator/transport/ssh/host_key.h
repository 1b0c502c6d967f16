/* Decides whether the key that a server shows is its node's. */
#pragma once

#include "transport/ssh/login.h"

/* Zero it to start. */
struct host_key_check {
    char *name; /* as in known_hosts: host, or [host]:port */
    struct known_keys keys;
    struct known_keys of_address; /* only with CheckHostIP */
    struct known_keys portless;   /* of the bare host, which ssh accepts where the port has none */
};

/*
 * A launched node may have the address of an earlier one, so its key is kept under a name made from
 * its ID. Sets the login's `instance_name`, unless that would get round a rule of the site.
 */
void host_key_choose_name(struct ssh_login *login);

/* Finds what is on file for the login. */
int host_key_prepare(struct host_key_check *check, struct ssh_login *login, struct error *err);

/* The algorithms to ask for, those on file first. The caller frees the result. */
char *host_key_algorithms(const struct host_key_check *check, const struct ssh_settings *settings);

/* True if the login may go on. If not, the link has ended or gone to another carrier. */
bool host_key_verify(struct host_key_check *check, struct ssh_login *login, struct span key);

void host_key_check_free(struct host_key_check *check);
