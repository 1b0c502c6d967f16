/* Two campaigns side by side. Private to history/. */
#pragma once

#include "db/amend.h"

struct side {
    int campaign;
    struct campaign_nodes visits;
    struct campaign_node **by_name;
    struct campaign_node **by_machine;
};

/* A campaign that has been pruned has no visits. The caller frees `out` either way. */
int side_read(struct db *db, int campaign, struct side *out, struct error *err);
void side_free(struct side *side);

/* NULL where there is none, and for NULL. */
struct campaign_node *side_named(const struct side *side, const char *name);

/* The same machine, or else the node of the same name, unless that is another of `own`'s. */
struct campaign_node *side_counterpart(const struct side *side, const struct side *own,
                                       const struct campaign_node *visit);

/* Sets the outcome of each finding of one earlier campaign, and appends those of `now` that are
 * new. */
int followups_judge(struct db *db, const struct side *now, struct followups *followups,
                    struct error *err);
