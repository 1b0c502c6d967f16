#include "campaign/evidence/paths.h"

#include "campaign/evidence/cards.h"
#include "campaign/evidence/chance.h"
#include "campaign/evidence/past.h"

enum {
    FAILURES_LEAST = 4, /* in a row, which outlast a stall */
    FAILURES_MOST = 12,
    PASSES_WITH_OTHERS = 3, /* so that a card that fails now and then is not taken for a path */
};

static bool mostly_fails_with_others(const struct end *end, const struct result *first,
                                     enum trouble trouble)
{
    int lead = 0;

    for (size_t i = 0; i < end->result_count; i++) {
        const struct result *result = end->results[i];

        if (result_partner(result, end) != result_partner(first, end))
            lead += cards_is_charged(result, end, trouble) ? 1 : -!result->failed;
    }
    return lead > 0;
}

/* Whether both ends have passed with others since the first of their failures together. */
static bool both_are_cleared(const struct evidence *e, const struct result *first,
                             enum trouble trouble)
{
    bool doubtful = end_is_rdma(e, first->ends[0]) && !chance_of(e, first, trouble).common;

    for (int side = 0; side < 2; side++) {
        const struct end *end = first->ends[side];
        size_t needed = doubtful && !end->exhausted && cards_is_charged(first, end, trouble)
                            ? PASSES_WITH_OTHERS
                            : 1;

        if (past_passes_since(end, first, aspects_of(trouble)) < needed ||
            first->open[side] & aspects_of(trouble) ||
            (!end->exhausted && end->verdict.failed_partners[trouble] > 2) ||
            mostly_fails_with_others(end, first, trouble))
            return false;
    }
    return true;
}

/* In a row. A path that stays dead is never put down to chance, but a slow one may collide each
 * time. */
static size_t failures_needed(const struct evidence *e, const struct result *first,
                              enum trouble trouble)
{
    struct chance chance = chance_of(e, first, trouble);
    double needed =
        ceil(log(chance_odds_needed(e->end_counts[end_lane(e, first->ends[0])->check])) /
             -log(chance.of_result));

    if (trouble == TROUBLE_DEAD)
        needed = chance.sudden ? FAILURES_LEAST : fmin(needed, FAILURES_MOST);
    return (size_t)fmin(fmax(needed, FAILURES_LEAST), FAILURES_MOST + 1);
}

/* They have failed together after each had passed with another, so it was no stall of the past. */
static bool has_lasted(struct together together, enum trouble trouble)
{
    for (int side = 0; side < 2; side++) {
        const struct end *end = together.first->ends[side];

        if (past_passes_since(end, together.first, aspects_of(trouble)) ==
            past_passes_since(end, together.last, aspects_of(trouble)))
            return false;
    }
    return true;
}

/* Whether the two have not met again. */
static bool is_their_last(const struct result *result)
{
    const struct end *end = result->ends[0];
    size_t at = end->result_count - 1;

    while (result_partner(end->results[at], end) != result->ends[1])
        at--;
    return end->results[at] == result;
}

void paths_find(const struct evidence *e, const struct lane *lane)
{
    for (size_t i = 0; i < lane->end_count; i++) {
        struct end *end = lane->ends[i];

        for (size_t r = 0; end->verdict.failed && r < end->result_count; r++) {
            struct result *result = end->results[r];
            enum trouble trouble = gravest_of(result->failed);
            struct together together;

            if (!(result->failed & ~result->excused) || result->account || result->ends[0] != end ||
                trouble == TROUBLE_CORRUPT)
                continue;
            together = past_together(end, result->ends[1], aspects_of(trouble));
            if (together.failures && result->place >= together.first->place &&
                together.failures >= failures_needed(e, together.first, trouble) &&
                has_lasted(together, trouble) && both_are_cleared(e, together.first, trouble)) {
                result->account = ACCOUNT_PATH;
                for (int side = 0; side < 2; side++)
                    result->ends[side]->verdict.on_path |= (uint8_t)(1u << trouble);
            }
        }
    }
}

bool paths_want_rematch(const struct evidence *e, const struct result *failure)
{
    enum trouble trouble = gravest_of(failure->failed);
    struct together together;
    struct chance chance;

    if (!(failure->failed & ~failure->excused) || failure->account ||
        !end_is_undecided(failure->ends[0]) || !end_is_undecided(failure->ends[1]))
        return false;
    together = past_together(failure->ends[0], failure->ends[1], aspects_of(trouble));
    if (!is_their_last(failure) ||
        (together.failures >= FAILURES_MOST && has_lasted(together, trouble)) ||
        (trouble == TROUBLE_CORRUPT && together.failures > 1))
        return false;
    chance = chance_of(e, together.first, trouble);
    /* The ends of such a failure are not retested with others first. Nearby, a stall needs no
     * second look. */
    if (chance.common)
        return trouble == TROUBLE_DEAD &&
               (together.failures < failures_needed(e, together.first, trouble) ||
                !has_lasted(together, trouble)) &&
               (failure->far || !chance.sudden || failure->open[0] || failure->open[1]) &&
               end_is_clear(failure->ends[0]) && end_is_clear(failure->ends[1]);
    return both_are_cleared(e, together.first, trouble);
}
