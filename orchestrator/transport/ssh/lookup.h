/* Finds a login's settings with `ssh -G`, once for all that must get the same answer. */
#pragma once

#include "transport/ssh/login.h"

/* Ends in `next`, which is given the login, or in link_fail; both from the loop. */
void lookup_join(struct ssh_login *login, link_step_fn *next);

/* Stops waiting, and cancels a lookup that nobody else waits for. Accepts any login. */
void lookup_leave(struct ssh_login *login);

void lookups_free(struct ssh_client *client);
