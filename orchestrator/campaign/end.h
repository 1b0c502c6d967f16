/*
 * A lane is one check on one rail or network, and an end is one node's part in a lane. Ends are
 * what gets judged: a failure accuses two of them, until passes with other partners tell them
 * apart.
 */
#pragma once

#include "campaign/campaign.h"
#include "campaign/fleet/fleet.h"

/* `read` and `write`, the tests that are held against like rails. */
enum {
    RATED_TESTS = 2
};

static inline int rated_place(enum test test)
{
    return test == TEST_READ ? 0 : test == TEST_WRITE ? 1 : UNKNOWN;
}

struct pass {
    int round; /* 0 for none */
    bool congested;
    size_t pair;
    struct end *partner;
    uint64_t load;           /* a bit for each rail that was moving data meanwhile */
    float gbps[RATED_TESTS]; /* the slower direction */
};

/* In rising order of gravity. */
enum trouble {
    TROUBLE_SLOW,
    TROUBLE_DEAD,
    TROUBLE_CORRUPT,
};

/* Whether a spare rail may make up for it. */
static inline bool trouble_may_be_retried(const struct settings *settings, enum trouble trouble)
{
    return settings->retry_on == RETRY_ON_ANY || trouble == TROUBLE_DEAD;
}

/* How one lane failed in one pair. */
struct trial {
    struct end *ends[2];
    struct trial *earlier; /* of the same two ends, or NULL */
    int round;
    enum trouble trouble;
    uint8_t failures[TEST_COUNT]; /* in how many attempts each test failed */
    int attempts;                 /* that failed */
    uint64_t load;
    uint64_t crowd;  /* the rails that were slow together, which may share a bottleneck */
    int witness;     /* the side that had just passed while the other was suspect, or UNKNOWN */
    bool rematch;    /* both ends had been cleared since they last failed together */
    bool cleared[2]; /* each end, by a pass before its latest */
    bool congested;  /* in every attempt it was only slow, under others' traffic */
    bool final;      /* its pair had no attempt left in which a spare rail could stand in */
    bool in_soak;
    bool recovered; /* the same two ends have passed together since */
    enum account {  /* worked out anew after each round */
        ACCOUNT_NONE,
        ACCOUNT_END,  /* a verdict on one of its ends explains it */
        ACCOUNT_PATH, /* it goes on failing, and both ends pass with others */
        ACCOUNT_AREA,
    } account;
    bool told;      /* it is in a finding of claims.c */
    enum test test; /* the rest is of its gravest failure */
    int from;
    bool one_way; /* the same test passed in the other direction */
    double gbps;
    double gate_gbps; /* the highest that applied, or 0 */
    char *error;
    enum measurement_status ping; /* on the same rail, in the same pair */
    char *logs[2];
};

enum standing {
    STANDING_UNMEASURED,
    STANDING_CLEAR,
    STANDING_SUSPECT,
    STANDING_CONVICTED,
    STANDING_FABRIC, /* it fails, and so do those around it */
    STANDING_MOOT,   /* over a rail whose RDMA is not clear */
    STANDING_OUT,    /* it failed by itself, or cannot be tested */
};

struct end {
    size_t node;
    size_t lane;
    size_t hca; /* or NONE */
    const struct netdev_facts *netdev;
    const char *address;
    struct end *rdma; /* for another check over a rail: the node's RDMA end on it, or NULL */
    size_t like;      /* for RDMA: its place in `likes` */

    struct trial **trials;
    size_t trial_count;
    struct pass passes[2]; /* the latest first */
    float best_gbps[RATED_TESTS];
    enum measurement_status alone; /* a slow rail with no other load */
    float alone_gbps;
    struct held { /* the latest rate to which what it received was held back */
        float gbps;
        bool own; /* it was the same with another sender */
        const struct end *sender;
    } held[RATED_TESTS];
    struct pass *soak; /* the first whole one that it got through, or NULL */
    int soak_tries;
    uint8_t tries; /* follow-up pairs since it last passed */
    uint8_t alone_tries;
    bool exhausted; /* no further partner could be found for it */
    bool out;
    bool waived; /* out, and nothing is lost by that */

    /* Worked out anew after each round. */
    enum standing standing;
    enum trouble trouble; /* of one that is stuck or convicted */
    bool stuck;           /* it has failed with three partners and passed with none since */
    bool on_path;         /* it has a trial of ACCOUNT_PATH */
    bool named;           /* by a finding of claims.c */
};

typedef bool end_test_fn(const struct end *end);

static inline int trial_side(const struct trial *trial, const struct end *end)
{
    return trial->ends[1] == end;
}

static inline struct end *trial_partner(const struct trial *trial, const struct end *end)
{
    return trial->ends[!trial_side(trial, end)];
}

/* A pass rules out a bottleneck in the host only with the rails loaded that may share it. */
static inline bool trial_is_answered_by(const struct trial *trial, uint64_t load)
{
    return trial->trouble != TROUBLE_SLOW || !(trial->crowd & ~load);
}

static inline const struct trial *end_last_trial(const struct end *end)
{
    return end->trials[end->trial_count - 1];
}

/* NULL where the two have never failed together. `earlier` leads to the others. */
static inline struct trial *end_last_trial_with(const struct end *end, const struct end *other)
{
    for (size_t i = end->trial_count; i > 0; i--)
        if (trial_partner(end->trials[i - 1], end) == other)
            return end->trials[i - 1];
    return NULL;
}

/* Its latest slow trial; without one, its latest. */
static inline const struct trial *end_slow_trial(const struct end *end)
{
    for (size_t i = end->trial_count; i > 0; i--)
        if (end->trials[i - 1]->trouble == TROUBLE_SLOW)
            return end->trials[i - 1];
    return end_last_trial(end);
}

/* Whether nothing suggests that it would fail. Accepts NULL. */
static inline bool end_may_carry(const struct end *end)
{
    return end && !end->stuck && (end->passes[0].round || !end->trial_count) && !end->out;
}

static inline bool end_may_be_slow(const struct end *end)
{
    return end->standing == STANDING_SUSPECT && end->trouble == TROUBLE_SLOW;
}
