/* Finds a link's settings with `ssh -G`, once for all the links that must get the same answer. */
#pragma once

#include "transport/link.h"

/* Ends in link_start_carrier or link_fail, from the loop. */
void lookup_join(struct link *link);

/* Stops waiting, and cancels a lookup that nobody else waits for. Accepts any link. */
void lookup_leave(struct link *link);

void lookups_free(struct transport *transport);
