/* Key files: which there are for a node, and which of them libssh2 can use. Each is read once. */
#pragma once

#include "common/text.h"

struct link;

struct identity {
    char *path;
    bool usable;           /* by libssh2; if it is locked, through the keyring */
    const char *needs_ssh; /* why ssh may get further with it: "has a certificate"; or NULL */
    struct buffer public_key;
    bool locked;        /* the file has a passphrase */
    int keyring_place;  /* n for the n-th key to be unlocked, else 0 */
    char *stays_locked; /* why, once that has failed */
};

/* Zero it to start. */
struct identities {
    struct identity **items;
    size_t count;
};

/* The link's key file at this place in its settings. It lives as long as `identities`. */
struct identity *identities_get(struct identities *identities, const struct link *link,
                                size_t index);

/* The socket of the link's ssh-agent, or NULL. The caller frees it. */
char *identity_agent_path(const struct link *link);

/* Whether it is plain without connecting that only the system's ssh has a key to offer. */
bool identities_need_ssh(struct identities *identities, const struct link *link);

void identities_free(struct identities *identities);
