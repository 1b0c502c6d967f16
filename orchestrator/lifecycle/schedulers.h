/* What Slurm and Kubernetes know of the nodes. With any other --via, these change nothing. */
#pragma once

#include "model/roster.h"
#include "options/table.h"

/* Whether the scheduler can name the nodes where no inventory and no -w does. */
bool schedulers_have_nodes(const struct options *options);

/* Fills an empty roster with the allocation's nodes, or those of the selected pods. */
int schedulers_list_nodes(const struct options *options, struct roster *out, struct error *err);

enum stray_nodes {
    STRAYS_REFUSED,    /* The user has just named them. */
    STRAYS_UNREACHABLE /* They come from an earlier campaign. */
};

/*
 * Gives each node its scheduler's name for it, its pod, and its switch group if it has none.
 * A stray is a node outside the allocation or the selection.
 */
int schedulers_place_nodes(const struct options *options, enum stray_nodes strays,
                           struct roster *roster, struct error *err);
