/* Two campaigns side by side. Private to review/. */
#pragma once

#include "db/amend.h"

struct side {
    int campaign;
    struct visits visits;
    struct visit **by_name;
    struct visit **by_machine;
    unsigned checks; /* a bit for each that it ran */
    bool finished;   /* it was not killed before it drew its findings */
    char *gates;     /* its options that say what is slow */
    char *reference; /* and those that say what a node must have; NULL for none */
};

/* A campaign that has been pruned has no visits. The caller frees `out` either way. */
int side_read(struct db *db, int campaign, struct side *out, struct error *err);
void side_free(struct side *side);

/* NULL where there is none, and for NULL. */
struct visit *side_named(const struct side *side, const char *name);

/* The same machine, or else the node of the same name, unless that is another of `own`'s. */
struct visit *side_counterpart(const struct side *side, const struct side *own,
                               const struct visit *visit);

/* One earlier finding, and the two campaigns. */
struct retrial {
    struct db *db;
    const struct side *then;
    const struct side *now;
    const struct followup *finding;
};

/* both.c: what the finding's HCA, or the card in its place, is called now. The caller frees it. */
int proof_label(const struct retrial *retrial, char **out, struct error *err);

/* proof.c: whether the later campaign measured what the finding was about, and that passed. */
int proof_find(const struct retrial *retrial, bool *out, struct error *err);

/* Sets the outcome of each earlier finding, and appends those of `now` that are new. */
int followups_judge(struct db *db, const struct side *now, struct followups *followups,
                    struct error *err);
