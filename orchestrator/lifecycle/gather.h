/* The inventory and the options that name nodes -> a roster. Notes go to standard error. */
#pragma once

#include "inventory/names.h"
#include "options/values.h"

#define OCID_PREFIX "ocid1."

/* With --launch there may be none. `*form` is that of the inventory, or NULL. */
int gather_nodes(const char *command, const struct invocation *call, struct roster *out,
                 const char **form, struct error *err);

/*
 * Once a provider has given members, names and addresses: applies --partners, -x and --topology
 * again, and drops second entries for one machine. It fails if no node is left to be judged.
 */
int gather_again(const struct options *options, struct roster *roster, struct error *err);

enum naming_rule gather_naming_rule(const struct options *options);

/* Whether only a provider can say where the node is. */
bool gather_needs_resolving(const struct roster_node *node, bool provider_named);

/* Applies --topology, if given. Adds the nodes left without a group to `ungrouped`, or NULL. */
int gather_topology(const struct node_choice *choice, struct roster *roster,
                    struct strings *ungrouped, struct error *err);
