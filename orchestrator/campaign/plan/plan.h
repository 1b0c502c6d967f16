/* The pairs of a campaign, and how often each end has been tried. */
#pragma once

#include "campaign/evidence/batch.h"

/* One lane in one pair. */
struct leg {
    const struct end *ends[2];
    bool wanted;    /* the pair was made for its sake */
    bool load_only; /* convicted already, and there so that the others are tested under load */
    bool due;       /* in this attempt */
    bool soaking;   /* an end of it has yet to pass a soak */
    bool excluded;
    bool until_pass; /* it is repeated only as long as it fails */
    int repeats;     /* further attempts that it is to have */
    int failures;
    enum lane_state state; /* after its latest job, as are the following */
    enum trouble trouble;  /* of the latest failure of its two ends together */
    enum test test;
    const struct result *result;
    char *problem; /* why it last did not pass */
};

struct pair {
    size_t number;
    size_t nodes[2];
    int round;
    enum purpose purpose;
    bool far;         /* it is meant to cross the spine */
    struct leg *legs; /* in the order of node a's HCAs */
    size_t leg_count;
    int attempt;
    int64_t deadline_ms;
    int64_t soak_end_ms; /* 0 unless a soak is under way */
    int soak_jobs;       /* of this attempt */
    int jobs;
    unsigned repeated; /* a bit for each check that was run again, since its program had failed */
    struct job job;
    struct batch batch;
    struct leg **job_legs;
};

struct end_plan {
    int covers; /* pairs that were to measure it */
    int betters;
    int retests; /* connections */
    int alones;
    int soaks;
    const struct result *last_straw; /* a failure after which no spare rail could be tried */
};

struct node_plan {
    struct end_plan *ends; /* as in the evidence */
    int last_round;        /* in which it has had a pair; 0 for none */
    bool paired;           /* now */
    bool missed_survey;    /* it had another pair when the last survey began */
    size_t short_rails;    /* so few it had in common with `short_with`, under --rails; or 0 */
    size_t short_with;
};

struct plan {
    const struct evidence *e;
    const struct settings *settings;
    struct output *out;
    int64_t now_ms;
    uint64_t random;
    struct node_plan *nodes;
    int round;           /* that pairs are being planned for */
    int survey;          /* the next; negative when none is left */
    bool any_partners;   /* some pair so far was of two nodes */
    bool *rerun_planned; /* for each pair of the roster */
    struct pair **pairs; /* by number; NULL once over */
    size_t pair_count;
    size_t round_start; /* the number of this round's first pair */
};

/* The evidence must have its lanes. */
struct plan *plan_create(const struct evidence *e);

/* Accepts NULL. */
void plan_destroy(struct plan *plan);

/* Adds a pair to this round. The caller then adds its legs. */
struct pair *plan_pair(struct plan *plan, size_t a, size_t b, enum purpose purpose);
struct leg *plan_leg(struct pair *pair, const struct end *a, const struct end *b);

/* Frees the pair and its nodes. */
void plan_release(struct plan *plan, struct pair *pair);

struct pair_record plan_describe(const struct pair *pair);

static inline struct end_plan *plan_of_end(const struct plan *plan, const struct end *end)
{
    return &plan->nodes[end->node].ends[end - plan->e->nodes[end->node].ends];
}

/* Whether the node can be given a pair now. */
static inline bool plan_is_free(const struct plan *plan, size_t node)
{
    return node_can_pair(&plan->e->nodes[node]) && !plan->nodes[node].paired;
}

static inline size_t plan_round_size(const struct plan *plan)
{
    return plan->pair_count - plan->round_start;
}
