/* Files and hostlists -> a roster. */
#pragma once

#include "inventory/names.h"
#include "model/roster.h"

enum {
    INVENTORY_NOTE_WIDTH = 200 /* of a list of names in a note */
};

/* What a person should know of how the nodes were read. Zero it to start. */
struct inventory_remarks {
    const char *form;     /* such as "Ansible INI"; static */
    struct strings notes; /* the caller frees them */
};

/*
 * Reads an inventory of any form, which it tells by the content. A node that is listed again in the
 * same way counts once. `source` names the text in errors. On failure `out` holds nothing.
 */
int inventory_parse(const char *source, const char *text, enum naming_rule rule, struct roster *out,
                    struct inventory_remarks *remarks, struct error *err);

/* The same for a file, or for standard input when `path` is "-". */
int inventory_read(const char *path, enum naming_rule rule, struct roster *out,
                   struct inventory_remarks *remarks, struct error *err);

/* The same for a hostlist of `[user@]host[:port]`, which may be empty. */
int inventory_from_hostlist(const char *source, const char *list, enum naming_rule rule,
                            struct roster *out, struct error *err);

/*
 * select.c. These change a roster that has no pairs yet. A node answers to its id, its host and its
 * name, in any case, with or without a domain. Their hostlists may hold any ID.
 */

/* Sets `marked` for each node of a hostlist. Adds the names of no node to `unmatched`, or NULL. */
int inventory_mark(const char *source, const struct roster *roster, const char *hostlist,
                   bool *marked, struct strings *unmatched, struct error *err);

/* Leaves out the nodes of a hostlist; `unmatched` is as above. */
int inventory_exclude(struct roster *roster, const char *hostlist, struct strings *unmatched,
                      struct error *err);

/* Makes the nodes of a hostlist partners, or nodes to be judged. */
int inventory_set_partners(struct roster *roster, const char *hostlist, bool partner,
                           struct error *err);

/* Moves the nodes of `more` to the end. One that is there already only gives its user. */
int inventory_join(struct roster *roster, struct roster *more, struct error *err);

/* Of nodes with one host and port, keeps the first. No port means `usual_port`, or with 0, 22. */
void inventory_drop_twins(struct roster *roster, int usual_port, struct strings *notes);

/*
 * Gives each node that it names its leaf switch or block as its group, from Slurm's topology.conf
 * or the output of `scontrol show topology`.
 */
int inventory_apply_topology(const char *source, const char *text, struct roster *roster,
                             struct error *err);
