/*
 * Cards that a pod or a guest has been given. They cannot be tested from the host, and are not
 * missing.
 */
#pragma once

#include "campaign/preflight/preflight.h"

void lent_judge(struct preflight *p, size_t node);

/* Whether the node's card on a rail that it lacks is still in its slot, and lent. */
bool lent_explains_absence(const struct fleet_node *node, const struct fleet_port *model);
