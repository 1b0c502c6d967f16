#include "campaign/plan/attempts.h"

#include "campaign/evidence/past.h"
#include "campaign/fleet/exclusions.h"
#include "campaign/plan/needs.h"
#include "common/number_text.h"

enum {
    SOAK_TRIES = PARTNERS_TO_CONVICT
};

static bool is_rdma(const struct plan *plan, const struct leg *leg)
{
    return end_is_rdma(plan->e, leg->ends[0]);
}

static bool joins_like_ports(const struct plan *plan, const struct leg *leg)
{
    return ports_look_alike(end_port(plan->e, leg->ends[0]), end_port(plan->e, leg->ends[1]));
}

/*
 * Marks up to `most` more rails as due, from the end that --select names, and returns how many.
 * Those that both nodes have under one name or in one slot come first.
 */
static size_t take_rails(const struct plan *plan, struct pair *pair, bool only_wanted, size_t most)
{
    size_t taken = 0;

    for (size_t turn = 0; turn < 2 * pair->leg_count && taken < most; turn++) {
        size_t i = turn < pair->leg_count ? turn : turn - pair->leg_count;
        struct leg *leg =
            &pair->legs[plan->settings->select == SELECT_LAST ? pair->leg_count - 1 - i : i];

        if (is_rdma(plan, leg) && !leg->due && !leg->excluded && (leg->wanted || !only_wanted) &&
            (turn >= pair->leg_count || joins_like_ports(plan, leg))) {
            leg->due = true;
            taken++;
        }
    }
    return taken;
}

static bool may_be_slow(const struct leg *leg)
{
    return leg->trouble == TROUBLE_SLOW || leg->ends[0]->verdict.trouble == TROUBLE_SLOW ||
           leg->ends[1]->verdict.trouble == TROUBLE_SLOW;
}

/* Whether the other rails must run too. They need not where ends that have passed may fail now and
 * then. */
static bool needs_load(const struct pair *pair)
{
    for (const struct leg *leg = pair->legs; leg < pair->legs + pair->leg_count; leg++)
        if (leg->wanted && (may_be_slow(leg) || !leg->repeats || !leg->ends[0]->verdict.proved ||
                            !leg->ends[1]->verdict.proved))
            return true;
    return false;
}

static void choose_first(const struct plan *plan, struct pair *pair)
{
    size_t needed = plan->settings->rails > 0 ? (size_t)plan->settings->rails : RDMA_RAILS_MAX;
    size_t room = RDMA_RAILS_MAX;

    /* Suspects and owed rails run on top of those that the pair needs, which keep up the load. */
    room -= take_rails(plan, pair, true, room);
    if (pair->purpose != PURPOSE_RETEST || needs_load(pair))
        take_rails(plan, pair, false, needed < room ? needed : room);
}

static void exclude(struct plan *plan, const struct pair *pair, struct leg *leg)
{
    leg->excluded = true;
    for (int side = 0; side < 2; side++)
        if (leg->state == LANE_FAILED || leg->ends[side]->out)
            output_record(
                plan->out,
                (struct record){RECORD_EXCLUSION,
                                .exclusion = {pair->number, leg->ends[side]->node,
                                              leg->ends[side]->port,
                                              arena_text(plan->out->arena, "%s", leg->problem)}});
}

static size_t count_passed_rails(const struct plan *plan, const struct pair *pair)
{
    size_t count = 0;

    for (size_t i = 0; i < pair->leg_count; i++)
        count += is_rdma(plan, &pair->legs[i]) && pair->legs[i].state == LANE_PASSED;
    return count;
}

static bool choose_after_exclusion(struct plan *plan, struct pair *pair)
{
    size_t left = 0;
    bool failed = false, may_retry = pair->attempt < plan->settings->attempts;

    for (size_t i = 0; i < pair->leg_count; i++) {
        struct leg *leg = &pair->legs[i];

        if (!is_rdma(plan, leg) || leg->excluded)
            continue;
        if (leg->state == LANE_FAILED || leg->state == LANE_BROKEN) {
            exclude(plan, pair, leg);
            failed = true;
            may_retry &=
                leg->state == LANE_BROKEN || trouble_may_be_retried(plan->settings, leg->trouble);
        } else {
            left++;
        }
    }
    /* Without --rails the pair needs all of them, so too few remain after any failure. */
    if (!failed || plan->settings->rails <= 0 || left < (size_t)plan->settings->rails)
        return false;
    if (may_retry)
        return take_rails(plan, pair, false, (size_t)plan->settings->rails);
    for (size_t i = 0;
         i < pair->leg_count && count_passed_rails(plan, pair) < (size_t)plan->settings->rails; i++)
        for (int side = 0; side < 2 && pair->legs[i].state == LANE_FAILED; side++)
            plan_of_end(plan, pair->legs[i].ends[side])->last_straw = pair->legs[i].result;
    return false;
}

static bool choose_repeats(const struct plan *plan, struct pair *pair)
{
    bool any = false, with_load = false;

    for (struct leg *leg = pair->legs; leg < pair->legs + pair->leg_count; leg++) {
        leg->due = leg->repeats >= pair->attempt && !leg->ends[0]->out && !leg->ends[1]->out &&
                   (leg->state == LANE_FAILED || (leg->state == LANE_PASSED && !leg->until_pass));
        any |= leg->due;
        with_load |= leg->due && is_rdma(plan, leg) && may_be_slow(leg);
    }
    for (struct leg *leg = pair->legs; with_load && leg < pair->legs + pair->leg_count; leg++)
        leg->due |=
            is_rdma(plan, leg) && (leg->state == LANE_PASSED ||
                                   (leg->state == LANE_FAILED && leg->trouble < TROUBLE_DEAD));
    return any;
}

/* Rails often have no path to each other, so an HCA that fails with its next is looped to itself.
 */
static bool choose_loops(struct plan *plan, struct pair *pair)
{
    bool any = false;

    for (struct leg *leg = pair->legs;
         leg < pair->legs + pair->leg_count && pair->attempt < plan->settings->attempts; leg++) {
        if (leg->state == LANE_FAILED && leg->ends[0] != leg->ends[1] &&
            leg->trouble != TROUBLE_CORRUPT) {
            output_note(
                plan->out,
                "%s could not reach %s at speed, which is normal where rails are kept apart",
                end_label(plan->e, leg->ends[0]), end_label(plan->e, leg->ends[1]));
            leg->ends[1] = leg->ends[0];
            leg->failures = 0;
        }
        leg->due = leg->state == LANE_FAILED && leg->failures < LOOPBACK_FAILURES &&
                   leg->trouble != TROUBLE_CORRUPT;
        any |= leg->due;
    }
    return any;
}

static bool choose(struct plan *plan, struct pair *pair)
{
    bool any = false;

    if (pair->attempt == 0)
        choose_first(plan, pair);
    else if (pair->purpose == PURPOSE_LOOPBACK)
        return choose_loops(plan, pair);
    else if (pair->purpose == PURPOSE_SURVEY ? !choose_after_exclusion(plan, pair)
                                             : !choose_repeats(plan, pair))
        return false;
    for (struct leg *leg = pair->legs; leg < END_OF(pair->legs, pair->leg_count); leg++) {
        leg->due |= !is_rdma(plan, leg) && leg->state == LANE_UNRUN;
        any |= leg->due;
    }
    return any;
}

static bool wants_soak(const struct plan *plan, const struct end *end, const struct end *partner)
{
    const struct result *failure = past_together(end, partner, ASPECTS_SLOW | ASPECT_DEAD).last;
    const struct result *slow = needs_slow_result(end);

    return (!end->soaked || (slow && slow->soak) || (failure && failure->soak)) &&
           plan_of_end(plan, end)->soaks < SOAK_TRIES && !node_is_spare(plan->e, end->node);
}

/* Each end must pass once under the load of --soak, which its pair keeps up in a row of jobs. */
static void begin_soak(const struct plan *plan, struct pair *pair)
{
    bool fresh = pair->purpose == PURPOSE_RETEST
                     ? pair->attempt == 1
                     : pair->purpose == PURPOSE_SURVEY || pair->purpose == PURPOSE_LOOPBACK;

    for (struct leg *leg = pair->legs;
         plan->settings->soak_ms && fresh && leg < pair->legs + pair->leg_count; leg++) {
        leg->soaking = leg->due && !leg->load_only && is_rdma(plan, leg) &&
                       (wants_soak(plan, leg->ends[0], leg->ends[1]) ||
                        wants_soak(plan, leg->ends[1], leg->ends[0]));
        if (!leg->soaking)
            continue;
        plan_of_end(plan, leg->ends[0])->soaks++;
        plan_of_end(plan, leg->ends[1])->soaks += pair->purpose != PURPOSE_LOOPBACK;
        pair->soak_end_ms = plan->now_ms + plan->settings->soak_ms;
    }
    pair->soak_jobs = 0;
}

bool attempts_begin(struct plan *plan, struct pair *pair)
{
    struct strings *rails, *excluded;

    if (!choose(plan, pair))
        return false;
    rails = arena_list(plan->out->arena);
    excluded = arena_list(plan->out->arena);
    for (const struct leg *leg = pair->legs; leg < pair->legs + pair->leg_count; leg++) {
        if (is_rdma(plan, leg) && (leg->due || leg->excluded))
            strings_add(leg->due ? rails : excluded, end_label(plan->e, leg->ends[0]));
        for (int side = 0; side < 2 && leg->due; side++)
            plan_of_end(plan, leg->ends[side])->retests +=
                leg->ends[side]->verdict.standing == STANDING_SUSPECT ||
                leg->ends[side]->verdict.charged;
    }
    pair->attempt++;
    pair->deadline_ms = plan->now_ms + plan->settings->timeout_ms;
    begin_soak(plan, pair);
    output_record(
        plan->out,
        (struct record){RECORD_ATTEMPT, .attempt = {pair->number, pair->attempt, rails, excluded}});
    return true;
}

/* A survey goes by the last word, and a retest by the worst. */
static bool has_failed(const struct pair *pair, const struct leg *leg)
{
    return leg->state == LANE_BROKEN || leg->state == LANE_FAILED ||
           (pair->purpose == PURPOSE_RETEST && leg->failures);
}

static const char *name_leg(struct plan *plan, const struct leg *leg)
{
    const struct lane *lane = end_lane(plan->e, leg->ends[0]);
    const char *hca = end_label(plan->e, leg->ends[0]);

    if (lane->check == CHECK_RDMA)
        return hca;
    return arena_text(plan->out->arena, "%s on %s", check_names[lane->check],
                      hca ? hca : lane->name);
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

static struct score take_score(struct plan *plan, const struct pair *pair)
{
    struct score score = {.failed = arena_list(plan->out->arena)};

    for (size_t i = 0; i < pair->leg_count; i++) {
        const struct leg *leg = &pair->legs[i];
        bool rdma = is_rdma(plan, leg), failed = has_failed(pair, leg) && !leg->load_only;

        score.passed += leg->state == LANE_PASSED;
        score.rails += rdma;
        score.rails_passed += rdma && leg->state == LANE_PASSED;
        score.rails_failed += rdma && failed;
        if (failed ? score.failed->count == 0
                   : leg->state == LANE_UNMEASURED && !score.first_problem)
            score.first_problem = leg;
        if (failed)
            strings_add(score.failed, name_leg(plan, leg));
    }
    return score;
}

void attempts_grade(struct plan *plan, const struct pair *pair, struct pair_record *record)
{
    struct score score = take_score(plan, pair);
    bool counts_rails = plan->settings->rails > 0 && score.rails &&
                        (pair->purpose == PURPOSE_SURVEY || pair->purpose == PURPOSE_RETEST);
    int needed =
        exclusions_rails_needed(plan->e->fleet, pair->nodes[0], pair->nodes[1], score.rails);
    bool enough = counts_rails && score.rails_passed >= (size_t)needed;

    if (score.failed->count && score.first_problem) {
        struct strings others = {score.failed->items + 1, score.failed->count - 1};

        record->status =
            enough && score.rails_failed == score.failed->count ? PAIR_DEGRADED : PAIR_FAIL;
        record->reason =
            record->status == PAIR_DEGRADED
                ? arena_text(plan->out->arena, "passed without %s",
                             arena_join(plan->out->arena, score.failed))
                : arena_text(plan->out->arena, "%s: %s%s%s", score.failed->items[0],
                             score.first_problem->problem, others.count ? "; also " : "",
                             arena_join(plan->out->arena, &others));
    } else if (score.first_problem) {
        record->status = PAIR_UNFINISHED;
        record->reason = arena_text(plan->out->arena, "%s: %s", name_leg(plan, score.first_problem),
                                    score.first_problem->problem);
    } else if (counts_rails && !enough) {
        for (int side = 0; side < 2; side++) {
            plan->nodes[pair->nodes[side]].short_rails = score.rails;
            plan->nodes[pair->nodes[side]].short_with = pair->nodes[!side];
        }
        record->status = PAIR_FAIL;
        record->reason =
            arena_text(plan->out->arena, "%s in common, and --rails asks for %d",
                       counted(score.rails_passed, "working rail").text, plan->settings->rails);
    } else {
        record->status = score.passed ? PAIR_PASS : PAIR_SKIPPED;
        if (!score.passed)
            record->reason = plan->e->preflight->checks
                                 ? "they have no rail or network in common to test"
                                 : "no check between nodes was run";
    }
}
