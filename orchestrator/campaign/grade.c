/* The status of a pair that has run its course. */
#include "campaign/fleet/exclusions.h"
#include "campaign/output.h"
#include "campaign/pair.h"
#include "common/number_text.h"

static bool leg_failed(const struct pair *pair, const struct leg *leg)
{
    return leg->state == LEG_BROKEN ||
           (leg->trial && leg->state <= LEG_FAILED && !leg_passed(pair, leg));
}

static const char *name_leg(struct campaign *c, const struct leg *leg)
{
    const struct lane *lane = end_lane(c, leg->ends[0]);
    const char *hca = end_label(c, leg->ends[0]);

    if (lane->check == CHECK_RDMA)
        return hca;
    return arena_text(c->arena, "%s on %s", check_names[lane->check], hca ? hca : lane->name);
}

/* What a pair's legs come to. */
struct score {
    struct strings *failed;
    const struct leg *first_problem;
    size_t passed;
    size_t rails;
    size_t rails_passed;
    size_t rails_failed;
};

static struct score take_score(struct campaign *c, const struct pair *pair)
{
    struct score score = {.failed = arena_list(c->arena)};

    for (size_t i = 0; i < pair->leg_count; i++) {
        const struct leg *leg = &pair->legs[i];
        bool rdma = leg_is_rdma(c, leg), failed = leg_failed(pair, leg) && !leg->ballast;

        score.passed += leg_passed(pair, leg);
        score.rails += rdma;
        score.rails_passed += rdma && leg_passed(pair, leg);
        score.rails_failed += rdma && failed;
        if (failed ? score.failed->count == 0
                   : leg->state == LEG_UNMEASURED && !score.first_problem)
            score.first_problem = leg;
        if (failed)
            strings_add(score.failed, name_leg(c, leg));
    }
    return score;
}

void grade_pair(struct campaign *c, const struct pair *pair, struct pair_record *record)
{
    struct score score = take_score(c, pair);
    bool counts_rails = c->settings->rails > 0 && score.rails && pair->purpose <= PURPOSE_RETEST;
    int needed = exclusions_rails_needed(c->fleet, pair->nodes[0], pair->nodes[1], score.rails);
    bool enough = counts_rails && score.rails_passed >= (size_t)needed;

    if (score.failed->count && score.first_problem) {
        struct strings others = {score.failed->items + 1, score.failed->count - 1};

        record->status =
            enough && score.rails_failed == score.failed->count ? PAIR_DEGRADED : PAIR_FAIL;
        record->reason =
            record->status == PAIR_DEGRADED
                ? arena_text(c->arena, "passed without %s", arena_join(c->arena, score.failed))
                : arena_text(c->arena, "%s: %s%s%s", score.failed->items[0],
                             score.first_problem->problem, others.count ? "; also " : "",
                             arena_join(c->arena, &others));
    } else if (score.first_problem) {
        record->status = PAIR_UNFINISHED;
        record->reason = arena_text(c->arena, "%s: %s", name_leg(c, score.first_problem),
                                    score.first_problem->problem);
    } else if (counts_rails && !enough) {
        for (int side = 0; side < 2; side++) {
            c->nodes[pair->nodes[side]].short_rails = score.rails;
            c->nodes[pair->nodes[side]].short_with = pair->nodes[!side];
        }
        record->status = PAIR_FAIL;
        record->reason =
            arena_text(c->arena, "%s in common, and --rails asks for %d",
                       counted(score.rails_passed, "working rail").text, c->settings->rails);
    } else {
        record->status = score.passed ? PAIR_PASS : PAIR_SKIPPED;
        if (!score.passed)
            record->reason = c->preflight->checks ? "they have no rail or network in common to test"
                                                  : "no check between nodes was run";
    }
}
