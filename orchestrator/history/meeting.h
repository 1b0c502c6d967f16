/* Two campaigns side by side. Private to history/. */
#pragma once

#include "db/amend.h"

struct side {
    int campaign;
    struct visits visits;
    struct visit **by_name;
    struct visit **by_machine;
};

/* A campaign that has been pruned has no visits. The caller frees `out` either way. */
int side_read(struct db *db, int campaign, struct side *out, struct error *err);
void side_free(struct side *side);

/* NULL where there is none, and for NULL. */
struct visit *side_named(const struct side *side, const char *name);

/* The same machine, or else the node of the same name, unless that is another of `own`'s. */
struct visit *side_counterpart(const struct side *side, const struct side *own,
                               const struct visit *visit);

/* Sets the outcome of each finding of one earlier campaign, and appends those of `now` that are
 * new. */
int followups_judge(struct db *db, const struct side *now, struct followups *followups,
                    struct error *err);
