/*
 * Keys with a passphrase. One is unlocked once, when a server has said that it accepts it, into an
 * ssh-agent of our own, which then signs for libssh2 and for ssh. ssh-add asks for the passphrase,
 * which so never enters this process.
 */
#pragma once

#include "transport/ssh/identity.h"

/*
 * The link's server accepts this key. Stops the carrier, and starts the login again when the key
 * has been asked for. No other login starts until then. False if the key cannot be unlocked.
 */
bool keyring_unlock(struct ssh_login *login, struct identity *identity);

/* Ends a link whose server accepts a key that could not be unlocked. */
void keyring_fail(struct ssh_login *login, const struct identity *identity);

/* Whether it holds any of the link's keys. */
bool keyring_serves(const struct ssh_login *login);

/* Withdraws the question for a passphrase, if there is one. */
void keyring_cancel(struct ssh_client *client);
