/*
 * Keys with a passphrase. One is unlocked once, when a server has said that it accepts it, into an
 * ssh-agent of our own, which then signs for libssh2 and for ssh.
 */
#pragma once

#include "transport/identity.h"
#include "transport/keeper.h"
#include "transport/prompt.h"

/* Zero it to start. */
struct keyring {
    struct keeper ssh_agent;
    struct prompt *prompt;
    struct identity *asked_for;
    int key_count;
};

/*
 * The link's server accepts this key. Stops the carrier, and starts the login again when the key
 * has been asked for. No other login starts until then. False if the key cannot be unlocked.
 */
bool keyring_unlock(struct link *link, struct identity *identity);

/* Ends a link whose server accepts a key that could not be unlocked. */
void keyring_fail(struct link *link, const struct identity *identity);

/* Whether it holds any of the link's keys. */
bool keyring_serves(const struct link *link);
