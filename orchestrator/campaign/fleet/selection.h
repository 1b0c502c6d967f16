/*
 * --hca and --exclude-hca. A name stands for the rail that whole nodes call so. On a node whose
 * cards have been renumbered it would otherwise pick the wrong card.
 */
#pragma once

#include "campaign/fleet/fleet.h"

/* Whether `name` is the HCA's, with or without this port. */
bool selection_names(const char *name, const struct hca_facts *card, const struct port_facts *port);
bool selection_lists(const struct strings *list, const struct hca_facts *card,
                     const struct port_facts *port);

/* Marks the rails that a name stands for, and returns whether any HCA is called so. */
bool selection_find_rails(const struct fleet *fleet, const char *name, bool rails[RAILS_MAX]);

/* Sets each port's choice, anew each time. It needs the census. */
/* Until the rails are `matched`, --exclude-hca leaves out only the ports that have its names. */
void selection_apply(struct fleet *fleet, bool matched);
