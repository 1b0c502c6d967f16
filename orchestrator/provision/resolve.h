/* Turns the IDs of a roster into nodes, by a provider's verb `resolve`. */
#pragma once

#include "model/roster.h"
#include "provision/provider.h"

/*
 * Fills in the nodes that are marked `provided`, and puts a cluster's members in its place. A node
 * for which that fails gets a `provision_error`. Returns whether there was a cluster, in which case
 * the roster's pairs are void.
 */
bool provision_resolve(struct provider *provider, struct roster *roster);
