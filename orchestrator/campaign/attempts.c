/* Which lanes each attempt of a pair runs. */
#include "campaign/output.h"
#include "campaign/pair.h"

static bool joins_like_ports(const struct campaign *c, const struct leg *leg)
{
    return ports_look_alike(end_hca(c, leg->ends[0])->of, end_hca(c, leg->ends[1])->of);
}

/*
 * Marks up to `most` more rails as due, from the end that --select names, and returns how many.
 * Those that both nodes have under one name or in one slot come first.
 */
static size_t take_rails(const struct campaign *c, struct pair *pair, bool only_wanted, size_t most)
{
    size_t taken = 0;

    for (size_t turn = 0; turn < 2 * pair->leg_count && taken < most; turn++) {
        size_t i = turn < pair->leg_count ? turn : turn - pair->leg_count;
        struct leg *leg =
            &pair->legs[c->settings->select == SELECT_LAST ? pair->leg_count - 1 - i : i];

        if (leg_is_rdma(c, leg) && !leg->due && !leg->excluded && (leg->wanted || !only_wanted) &&
            (turn >= pair->leg_count || joins_like_ports(c, leg))) {
            leg->due = true;
            taken++;
        }
    }
    return taken;
}

static void choose_first(const struct campaign *c, struct pair *pair)
{
    size_t needed = c->settings->rails > 0 ? (size_t)c->settings->rails : RDMA_RAILS_MAX;
    size_t room = RDMA_RAILS_MAX;

    /* Suspects and owed rails run on top of those that the pair needs, which keep up the load. */
    room -= take_rails(c, pair, true, room);
    take_rails(c, pair, false, needed < room ? needed : room);
}

static void exclude(struct campaign *c, const struct pair *pair, struct leg *leg)
{
    leg->excluded = true;
    for (int side = 0; side < 2; side++)
        if (leg->state == LEG_FAILED || leg->ends[side]->out)
            output_record(c,
                          (struct record){RECORD_EXCLUSION,
                                          .exclusion = {pair->number, leg->ends[side]->node,
                                                        leg->ends[side]->hca,
                                                        arena_text(c->arena, "%s", leg->problem)}});
}

static size_t count_passed_rails(const struct campaign *c, const struct pair *pair)
{
    size_t count = 0;

    for (size_t i = 0; i < pair->leg_count; i++)
        count += leg_is_rdma(c, &pair->legs[i]) && pair->legs[i].state == LEG_PASSED;
    return count;
}

static bool choose_after_exclusion(struct campaign *c, struct pair *pair)
{
    size_t left = 0;
    bool failed = false, may_retry = pair->attempt < c->settings->attempts;

    for (size_t i = 0; i < pair->leg_count; i++) {
        struct leg *leg = &pair->legs[i];

        if (!leg_is_rdma(c, leg) || leg->excluded)
            continue;
        if (leg->state == LEG_FAILED || leg->state == LEG_BROKEN) {
            exclude(c, pair, leg);
            failed = true;
            may_retry &= leg->state == LEG_BROKEN ||
                         trouble_may_be_retried(c->settings, leg->trial->trouble);
        } else {
            left++;
        }
    }
    /* Without --rails the pair needs all of them, so too few remain after any failure. */
    if (!failed || c->settings->rails <= 0 || left < (size_t)c->settings->rails)
        return false;
    if (may_retry)
        return take_rails(c, pair, false, (size_t)c->settings->rails);
    for (size_t i = 0;
         i < pair->leg_count && count_passed_rails(c, pair) < (size_t)c->settings->rails; i++)
        if (pair->legs[i].state == LEG_FAILED)
            pair->legs[i].trial->final = true;
    return false;
}

/* As slow alone as it was under load is no chance failure, and needs no repeat. */
static bool repeats_earlier_figure(const struct leg *leg)
{
    double loaded = end_slow_trial(leg->ends[0])->gbps, alone = leg->trial->gbps;

    return alone < loaded * SAME_FIGURE && loaded < alone * SAME_FIGURE;
}

static bool choose_repeats(const struct campaign *c, struct pair *pair)
{
    /* So many that the first failure and two more partners are enough to convict. */
    int repeats = c->failures_needed / 2 > 2 ? c->failures_needed / 2 : 2;
    bool any = false, with_load = false;

    if (pair->attempt >= repeats || pair->attempt >= c->settings->attempts)
        return false;
    for (size_t i = 0; i < pair->leg_count; i++) {
        struct leg *leg = &pair->legs[i];

        leg->due = leg->trial && leg->state <= LEG_FAILED && !leg_passed(pair, leg) &&
                   !leg->ballast &&
                   !(pair->purpose == PURPOSE_ALONE && repeats_earlier_figure(leg));
        any |= leg->due;
        with_load |= leg->due && leg_is_rdma(c, leg) &&
                     (leg->trial->trouble == TROUBLE_SLOW || end_may_be_slow(leg->ends[0]) ||
                      end_may_be_slow(leg->ends[1]));
    }
    for (size_t i = 0; with_load && pair->purpose == PURPOSE_RETEST && i < pair->leg_count; i++) {
        struct leg *leg = &pair->legs[i];

        leg->due |= leg_is_rdma(c, leg) && (leg->state == LEG_PASSED || leg->state == LEG_FAILED);
    }
    return any;
}

bool attempts_choose(struct campaign *c, struct pair *pair)
{
    bool any = false;

    if (pair->purpose == PURPOSE_LOOPBACK)
        return loopback_choose(c, pair);
    if (pair->attempt == 0)
        choose_first(c, pair);
    else if (pair->purpose == PURPOSE_SURVEY ? !choose_after_exclusion(c, pair)
                                             : !choose_repeats(c, pair))
        return false;
    for (size_t i = 0; i < pair->leg_count; i++) {
        struct leg *leg = &pair->legs[i];

        leg->due |= !leg_is_rdma(c, leg) && leg->state == LEG_UNRUN;
        any |= leg->due;
    }
    return any;
}
