/* Key files: which there are for a node, and which of them libssh2 can use. Each is read once. */
#pragma once

#include "transport/ssh/login.h"

struct identity {
    char *path;
    bool usable;           /* by libssh2; if it is locked, through the keyring */
    const char *needs_ssh; /* why ssh may get further with it: "has a certificate"; or NULL */
    struct buffer public_key;
    bool locked;        /* the file has a passphrase */
    int keyring_place;  /* n for the n-th key to be unlocked, else 0 */
    char *stays_locked; /* why, once that has failed */
};

/* The login's key file at this place in its settings. It lives as long as the client. */
struct identity *identity_get(const struct ssh_login *login, size_t index);

/* The socket of the link's ssh-agent, or NULL. The caller frees it. */
char *identity_agent_path(const struct ssh_login *login);

/* Whether it is plain without connecting that only the system's ssh has a key to offer. */
bool identities_need_ssh(const struct ssh_login *login);

void identities_free(struct ssh_client *client);
