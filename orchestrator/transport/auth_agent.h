/* Offers the keys of one ssh-agent through libssh2. */
#pragma once

#include "transport/auth.h"

/*
 * Offers those of the user's agent or, for a key file that has been unlocked, that key from our
 * own. Call it again with the same `only` while it is waiting.
 */
enum auth_result auth_agent_offer(struct auth *auth, const struct identity *only);

void auth_agent_close(struct auth *auth);
