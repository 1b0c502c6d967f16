/*
 * Changes to a roster that has no pairs yet, by name. A node answers to its id, its host and its
 * name, in any case, with or without a domain. The hostlists may hold any ID.
 */
#pragma once

#include "inventory/names.h"

/* Sets `marked` for each node of the hostlists. Adds the names of no node to `unmatched`, or NULL.
 */
int inventory_mark(const char *source, const struct roster *roster, const struct strings *hostlists,
                   bool *marked, struct strings *unmatched, struct error *err);

/* Leaves out the nodes of the hostlists; `unmatched` is as above. */
int inventory_exclude(struct roster *roster, const struct strings *hostlists,
                      struct strings *unmatched, struct error *err);

/* Makes the nodes of the hostlists partners, or nodes to be judged. */
int inventory_set_partners(struct roster *roster, const struct strings *hostlists, bool partner,
                           struct error *err);

/* Appends the nodes of the hostlists. One that is there already only gives its user. */
int inventory_add(const char *source, struct roster *roster, const struct strings *hostlists,
                  enum naming_rule rule, struct error *err);

/* Of nodes with one host and port, keeps the first. No port means `usual_port`, or with 0, 22. */
void inventory_drop_duplicates(struct roster *roster, int usual_port, struct strings *notes);

/*
 * Gives each node that it names its leaf switch or block as its group, from Slurm's topology.conf
 * or the output of `scontrol show topology`.
 */
int inventory_apply_topology(const char *source, const char *text, struct roster *roster,
                             struct error *err);
