/* Which lanes a pair has. */
#include <stdlib.h>

#include "campaign/evidence.h"
#include "campaign/lanes.h"
#include "campaign/rounds.h"

static bool in_play(const struct end *end)
{
    return end->standing <= STANDING_SUSPECT || end->standing == STANDING_MOOT;
}

/* A bottleneck in the host shows only while the rails that share it are loaded too. */
static bool is_ballast(const struct campaign *c, const struct end *end)
{
    const struct node *node = &c->nodes[end->node];

    if (end->standing != STANDING_CONVICTED || end->trouble != TROUBLE_SLOW)
        return false;
    for (size_t i = 0; i < node->end_count; i++)
        if (end_may_be_slow(&node->ends[i]))
            return true;
    return false;
}

static bool wants_retest(const struct campaign *c, const struct end *a, const struct end *b)
{
    if (!in_play(a) || !in_play(b))
        return false;
    for (const struct trial *trial = end_last_trial_with(a, b); trial; trial = trial->earlier)
        if (needs_rematch(c, trial))
            return true;
    return needs_of(c, a) == NEED_RETEST || needs_of(c, b) == NEED_RETEST;
}

static bool wants_cover(const struct campaign *c, const struct end *end)
{
    /* One that waits for its rail's RDMA is run in this pair, should that pass. */
    return needs_of(c, end) == NEED_COVER ||
           (end->standing == STANDING_MOOT && !end->passes[0].round &&
            !node_is_spare(c, end->node));
}

static void add_leg(const struct campaign *c, struct pair *pair, struct end *a, struct end *b,
                    bool survey)
{
    enum check check = end_lane(c, a)->check;
    bool retest = pair->purpose == PURPOSE_RETEST && wants_retest(c, a, b);
    bool cover = wants_cover(c, a) || wants_cover(c, b);
    bool owed =
        (end_is_owed(c, a) && wants_cover(c, a)) || (end_is_owed(c, b) && wants_cover(c, b));
    struct leg *leg;

    if (check == CHECK_RDMA) {
        leg = pair_add_leg(pair, a, b);
        leg->ballast = pair->purpose == PURPOSE_RETEST && (is_ballast(c, a) || is_ballast(c, b)) &&
                       (in_play(a) || in_play(b));
        leg->excluded = !(in_play(a) && in_play(b)) && !leg->ballast;
    } else if (in_play(a) && in_play(b) && (retest || cover || (survey && check == CHECK_PING))) {
        leg = pair_add_leg(pair, a, b);
    } else {
        return;
    }
    leg->wanted =
        !leg->excluded && (retest || (cover && (c->settings->rails <= 0 || owed)) || leg->ballast);
    if (survey || leg->excluded || !(retest || cover))
        return;
    for (int side = 0; side < 2; side++)
        if (needs_of(c, leg->ends[side]) != NEED_NONE)
            leg->ends[side]->tries++;
}

static int compare_legs(const void *x, const void *y)
{
    const struct end *a = ((const struct leg *)x)->ends[0], *b = ((const struct leg *)y)->ends[0];

    if (a->hca != b->hca)
        return a->hca < b->hca ? -1 : 1;
    return (a->lane > b->lane) - (a->lane < b->lane);
}

static void plan(struct campaign *c, size_t a, size_t b, bool survey)
{
    const struct node *node = &c->nodes[a];
    bool retest = false, rdma = survey;
    struct pair *pair;

    for (size_t i = 0; !survey && i < node->end_count; i++) {
        const struct end *end = &node->ends[i], *other = lanes_counterpart(&c->nodes[b], end);
        bool again = other && wants_retest(c, end, other);

        retest |= again;
        rdma |= other && end_is_rdma(c, end) && in_play(end) && in_play(other) &&
                (again || wants_cover(c, end) || wants_cover(c, other));
    }
    pair = pair_plan(c, a, b, retest ? PURPOSE_RETEST : PURPOSE_SURVEY);
    for (size_t i = 0; i < node->end_count; i++) {
        struct end *end = &node->ends[i], *other = lanes_counterpart(&c->nodes[b], end);

        if (other && (rdma || !end_is_rdma(c, end)))
            add_leg(c, pair, end, other, survey);
    }
    pair->legs = xreallocarray(pair->legs, pair->leg_count, sizeof *pair->legs);
    array_sort(pair->legs, pair->leg_count, sizeof *pair->legs, compare_legs);
}

void legs_plan_survey(struct campaign *c, size_t a, size_t b)
{
    plan(c, a, b, true);
}

void legs_plan_follow_up(struct campaign *c, size_t a, size_t b)
{
    plan(c, a, b, false);
}

void legs_plan_alone(struct campaign *c, size_t slow, size_t partner)
{
    struct pair *pair = pair_plan(c, slow, partner, PURPOSE_ALONE);
    const struct node *node = &c->nodes[slow];

    for (size_t i = 0; i < node->end_count; i++) {
        struct end *end = &node->ends[i], *other = lanes_counterpart(&c->nodes[partner], end);

        if (needs_of(c, end) != NEED_ALONE || !other || other->standing != STANDING_CLEAR)
            continue;
        end->alone_tries++;
        pair_add_leg(pair, end, other)->wanted = true;
    }
}
