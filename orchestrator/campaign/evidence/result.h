/* What one connection between two ends gave, and the respects in which it is judged. */
#pragma once

#include <stdint.h>

#include "model/record.h"

/* In rising order of gravity. */
enum trouble {
    TROUBLE_LOSS,
    TROUBLE_LATENCY,
    TROUBLE_SLOW,
    TROUBLE_DEAD,
    TROUBLE_CORRUPT,
    TROUBLE_COUNT
};

/* The transfers whose bandwidth is held against a gate. A TCP stream counts as a write. */
enum rated {
    RATED_READ,
    RATED_WRITE,
    RATED_BOTH_WAYS,
    RATED_COUNT
};

/*
 * An aspect is one respect in which a result passes or fails, and sets of them are bits. Each
 * trouble has one, but for TROUBLE_SLOW: that has one for each rated transfer and direction.
 */
enum {
    ASPECTS_SENDING = 0x15,
    ASPECTS_RECEIVING = 0x2a,
    ASPECTS_SLOW = ASPECTS_SENDING | ASPECTS_RECEIVING,
    ASPECT_LOSS = 0x40,
    ASPECT_LATENCY = 0x80,
    ASPECT_DEAD = 0x100,
    ASPECT_CORRUPT = 0x200,
};

/* Two figures of one rail that lie within this factor count as the same. */
#define SAME_FIGURE 1.15

/* What ended a connection early. */
struct failure {
    enum trouble trouble; /* TROUBLE_DEAD or TROUBLE_CORRUPT */
    enum test test;
    int from;
    bool one_way; /* the same test had passed in the other direction */
    char *error;
    char *logs[2];
};

/* What a failure is put down to. */
enum account {
    ACCOUNT_NONE,
    ACCOUNT_END,    /* a verdict on one of its ends */
    ACCOUNT_PATH,   /* it goes on failing, and both ends pass with others */
    ACCOUNT_SHARED, /* a part that many ends share */
};

/* Index 0 is the pair's node a throughout, and sets of aspects are as that side sees them. */
struct result {
    struct end *ends[2];
    struct failure *failure; /* NULL for one that ran to its end */
    char *losses;            /* the counters of lost packets that rose, in words, or NULL */
    char *limit;             /* what a low figure's own evidence points to, or NULL */
    uint32_t place;          /* among all results */
    uint32_t pair;
    uint32_t job;
    int round;
    float gbps[RATED_COUNT][2];    /* by the side that sent; 0 where not measured */
    float rival_gbps[RATED_COUNT]; /* of the job's best other rail of this link rate */
    float ceiling_gbps[2];         /* or NAN */
    float latency_us;              /* the lower of the two directions; 0 where not measured */
    float worst_latency_us;
    float lost_packets; /* NAN where the ports do not count them */
    uint16_t excused;   /* aspects measured under other people's traffic */
    uint8_t load;       /* how many rails moved data to the job's end */
    bool shared[2];     /* its ceiling is a share of a link, under its line rate */
    bool among_others;  /* other rails were loaded too */
    bool soak;
    bool far;     /* it crossed the spine, as far as is known */
    bool retest;  /* an end was under suspicion, or it is a repeat, so it says nothing of chance */
    bool as_load; /* it ran in the retest of another rail */
    bool whole;   /* every lane of its job failed */
    bool tidy;    /* every lane of its job gave a result */
    bool over_limit; /* of --max-latency-us */
    bool ping_passed;
    bool stored_as_slow;

    /* Worked out anew by evidence_weigh. */
    bool matched[2]; /* the other side could have shown all that this one is to carry */
    bool shows_chance;
    uint16_t failed;
    uint16_t passed;
    uint16_t open[2]; /* as each side sees it: failed, and not passed by that side since */
    enum account account;
};

static inline unsigned aspects_of(enum trouble trouble)
{
    static const unsigned sets[] = {[TROUBLE_LOSS] = ASPECT_LOSS,
                                    [TROUBLE_LATENCY] = ASPECT_LATENCY,
                                    [TROUBLE_SLOW] = ASPECTS_SLOW,
                                    [TROUBLE_DEAD] = ASPECT_DEAD,
                                    [TROUBLE_CORRUPT] = ASPECT_CORRUPT};

    return sets[trouble];
}

/* Of a transfer from side `from`. */
static inline unsigned aspect_of(enum rated rated, int from)
{
    return 1u << (2 * rated + (unsigned)from);
}

/* Turns a set as side 0 sees it into one as `side` sees it, and back. */
static inline unsigned aspects_seen_from(int side, unsigned set)
{
    return side ? (set & ~(unsigned)ASPECTS_SLOW) | (set & ASPECTS_SENDING) << 1 |
                      (set & ASPECTS_RECEIVING) >> 1
                : set;
}

/* The set must not be empty. */
static inline enum trouble gravest_of(unsigned set)
{
    enum trouble trouble = TROUBLE_CORRUPT;

    while (trouble && !(set & aspects_of(trouble)))
        trouble--;
    return trouble;
}

/* UNKNOWN for a test that is not rated. */
static inline int rated_of(enum test test)
{
    if (test == TEST_WRITE || check_rows[test_check(test)].traffic == TRAFFIC_STREAM)
        return RATED_WRITE;
    return test == TEST_READ ? RATED_READ : test == TEST_BOTH_WAYS ? RATED_BOTH_WAYS : UNKNOWN;
}

static inline enum test rated_test(enum check check, enum rated rated)
{
    static const enum test of_rdma[] = {TEST_READ, TEST_WRITE, TEST_BOTH_WAYS};

    return check == CHECK_RDMA ? of_rdma[rated] : (enum test)__builtin_ctz(check_tests(check));
}

static inline int result_side(const struct result *result, const struct end *end)
{
    return result->ends[0] != end;
}

static inline struct end *result_partner(const struct result *result, const struct end *end)
{
    return result->ends[!result_side(result, end)];
}

/* How hard it loaded its nodes. A soak outweighs any number of rails. */
static inline int result_weight(const struct result *result)
{
    return result->soak << 8 | result->load;
}
