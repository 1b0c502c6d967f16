#include "campaign/evidence/chance.h"

#include <math.h>
#include <stdlib.h>

#define LEAST_RATE 0.001      /* since failures are never quite independent */
#define FALSE_VERDICTS 0.0002 /* in one campaign */
#define SUDDEN 0.75
#define COMMON_NEAR 0.5
#define COMMON_UNPLACED 0.25   /* between neighbours whose leaves are not known */
#define COMMON_FAR 0.04        /* lower, since flows collide on the spine */
#define COMMON_WHOLE_JOBS 0.02 /* on all their rails at once, as when a fabric stalls */

enum {
    ENOUGH_TRIES = 50, /* with fewer, the rate is stated: one in so many */
    POOLED_RESULTS = 1000,
    COMMON_LEAST = 3,
    COMMON_ON_A_LANE = 6,  /* so many crossings, that their own share counts */
    COMMON_DEAD_NEAR = 20, /* so many, that the lower rate holds nearby too */
};

struct tally {
    uint32_t results;
    uint32_t failures[TROUBLE_COUNT];
    uint32_t figures;
    uint32_t slow_figures;
    uint32_t jobs;
    uint32_t whole_jobs;
    uint32_t last_job;
};

/* One for each check and distance, and then one for the crossings of each lane. */
static size_t tallies_in_a_round(const struct evidence *e)
{
    return 2 * (size_t)CHECK_COUNT + e->lane_count;
}

static struct tally *tally_of(const struct evidence *e, const struct result *result, int round)
{
    return &e->tallies[(size_t)round * tallies_in_a_round(e) +
                       2 * (size_t)end_lane(e, result->ends[0])->check + result->far];
}

static struct tally *crossings_of(const struct evidence *e, const struct result *result)
{
    return &e->tallies[(size_t)result->round * tallies_in_a_round(e) + 2 * (size_t)CHECK_COUNT +
                       result->ends[0]->lane];
}

static bool shows_chance(const struct result *result)
{
    unsigned measured = result->failed | result->passed;

    return !result->retest && result->ends[0]->verdict.standing != STANDING_CONVICTED &&
           result->ends[1]->verdict.standing != STANDING_CONVICTED &&
           !(measured & ~result_shown_by(result, result->ends[0])) &&
           !(aspects_seen_from(1, measured) & ~result_shown_by(result, result->ends[1]));
}

static void count(struct tally *tally, const struct result *result)
{
    tally->results++;
    for (enum trouble trouble = 0; result->failed && trouble < TROUBLE_COUNT; trouble++)
        tally->failures[trouble] += (result->failed & aspects_of(trouble)) != 0;
    tally->figures +=
        (uint32_t)__builtin_popcount((result->failed | result->passed) & ASPECTS_SLOW);
    tally->slow_figures += (uint32_t)__builtin_popcount(result->failed & ASPECTS_SLOW);
    tally->jobs += tally->last_job != result->job;
    tally->whole_jobs += tally->last_job != result->job && result->whole;
    tally->last_job = result->job;
}

void chance_measure(struct evidence *e)
{
    free(e->tallies);
    e->tallies = xcalloc(((size_t)e->last_round + 1) * tallies_in_a_round(e), sizeof *e->tallies);
    for (size_t i = 0; i < e->result_count; i++) {
        struct result *result = e->results[i];

        result->shows_chance = shows_chance(result);
        if (result->shows_chance)
            count(tally_of(e, result, result->round), result);
        if (result->shows_chance && result->far)
            count(crossings_of(e, result), result);
    }
}

static struct tally tally_own_job(const struct evidence *e, const struct result *result)
{
    struct tally own = {0};
    size_t at = result->place;

    while (at && e->results[at - 1]->job == result->job)
        at--;
    for (; at < e->result_count && e->results[at]->job == result->job; at++)
        if (e->results[at]->far == result->far && e->results[at]->shows_chance)
            count(&own, e->results[at]);
    return own;
}

static double share(size_t part, size_t whole)
{
    return (double)part / (double)(whole + 1);
}

double chance_rate(size_t failures, size_t tries)
{
    return fmax(fmax(LEAST_RATE, 1 / (double)(tries + ENOUGH_TRIES)), share(failures, tries));
}

/* Failures of one trouble, and what they are counted among. */
struct sum {
    size_t failures;
    size_t results;
    size_t slow_figures;
    size_t figures;
};

static struct sum sum_of(const struct tally *tally, const struct tally *less, enum trouble trouble)
{
    return (struct sum){tally->failures[trouble] - less->failures[trouble],
                        tally->results - less->results, tally->slow_figures - less->slow_figures,
                        tally->figures - less->figures};
}

static bool is_sudden(struct sum sum)
{
    return sum.failures >= COMMON_LEAST &&
           (double)sum.failures >= SUDDEN * (double)(sum.results + 1);
}

/* Under one leaf no flows collide, so there many failures may be many bad cards. */
static double common_rate(const struct result *result, enum trouble trouble, struct sum now)
{
    if (result->far || (trouble == TROUBLE_DEAD && now.failures >= COMMON_DEAD_NEAR))
        return COMMON_FAR;
    return result->ends[0]->leaf && result->ends[1]->leaf ? COMMON_NEAR : COMMON_UNPLACED;
}

struct chance chance_of(const struct evidence *e, const struct result *result, enum trouble trouble)
{
    const struct tally *round = tally_of(e, result, result->round), own = tally_own_job(e, result),
                       none = {0};
    const struct tally *lane = crossings_of(e, result);
    struct sum now = sum_of(round, &own, trouble), all = now;
    uint32_t whole_jobs = round->whole_jobs - own.whole_jobs;
    struct chance chance;

    /* Earlier rounds make up for one with few results. A stall in one says nothing of the next. */
    for (int earlier = result->round - 1; earlier > 0 && all.results < POOLED_RESULTS; earlier--) {
        struct sum sum = sum_of(tally_of(e, result, earlier), &none, trouble);

        if (!is_sudden(sum) || trouble != TROUBLE_DEAD)
            all = (struct sum){all.failures + sum.failures, all.results + sum.results,
                               all.slow_figures + sum.slow_figures, all.figures + sum.figures};
    }
    if (now.failures < COMMON_LEAST)
        now = all;
    chance.of_result = chance.of_aspect =
        fmax(chance_rate(all.failures, all.results), share(now.failures, now.results));
    if (trouble == TROUBLE_SLOW)
        chance.of_aspect =
            fmax(chance_rate(0, all.results),
                 fmax(share(all.slow_figures, all.figures), share(now.slow_figures, now.figures)));
    if (result->far && lane->failures[trouble] >= COMMON_ON_A_LANE)
        chance.of_result = fmax(chance.of_result, share(lane->failures[trouble], lane->results));
    chance.sudden = is_sudden(now) || (result->whole && whole_jobs + 1 >= COMMON_LEAST &&
                                       whole_jobs >= COMMON_WHOLE_JOBS * round->jobs);
    chance.common = chance.sudden || (now.failures >= COMMON_LEAST &&
                                      chance.of_result >= common_rate(result, trouble, now));
    /* A retest loads all rails, and if its own flukes called for further ones they would not end.
     */
    chance.negligible =
        chance.common || ((result->retest || result->as_load) && now.failures >= COMMON_LEAST &&
                          chance.of_result >= COMMON_FAR);
    return chance;
}

double chance_odds_needed(size_t parts)
{
    return (double)parts / FALSE_VERDICTS;
}

double chance_of_at_least(size_t failures, size_t tries, double rate)
{
    double sum = 0, n = (double)tries;

    for (size_t i = failures; i <= tries; i++) {
        double k = (double)i;

        sum += exp(lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1) + k * log(rate) +
                   (n - k) * log1p(-rate));
    }
    return sum;
}
