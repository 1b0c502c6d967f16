/* The keys of a login through the system's ssh, which can be given only one ssh-agent. */
#pragma once

#include "transport/link.h"

/* Zero it to start. */
struct ssh_keys {
    struct strings offered;
    struct strings wanted; /* ssh's words for those that it would have signed with */
};

/* Decides for the next ssh. Returns our own ssh-agent's socket, or NULL to leave it the user's. */
const char *ssh_keys_choose_agent(struct link *link);

void ssh_keys_take_debug(struct ssh_keys *keys, const char *text);

/* ssh was refused, in these words. Ends the link, or starts its login over with other keys. */
void ssh_keys_take_refusal(const struct ssh_keys *keys, struct link *link, const char *words);

void ssh_keys_free(struct ssh_keys *keys);
