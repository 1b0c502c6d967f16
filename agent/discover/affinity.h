/* Which GPU and which HCA are nearest to each other. */
#pragma once

#include "agent/discover/discovery.h"

/* Gives each GPU its nearest HCA, and each HCA its nearest GPU. */
void affinity_assign(struct discovery *discovery);
