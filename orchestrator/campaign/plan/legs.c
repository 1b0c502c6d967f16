#include "campaign/plan/legs.h"

#include "campaign/evidence/lanes.h"
#include "campaign/evidence/past.h"
#include "campaign/evidence/paths.h"
#include "campaign/plan/needs.h"

static bool in_play(const struct end *end)
{
    return end_is_undecided(end) || end->verdict.standing == STANDING_MOOT;
}

/* A bottleneck in the host shows only while the rails that share it are loaded too. */
static bool is_needed_as_load(const struct evidence *e, const struct end *end)
{
    const struct node_state *node = &e->nodes[end->node];

    for (size_t i = 0; !in_play(end) && end_can_carry(end) && i < node->end_count; i++)
        if (node->ends[i].verdict.standing == STANDING_SUSPECT &&
            node->ends[i].verdict.trouble == TROUBLE_SLOW)
            return true;
    return false;
}

static bool wants_rematch(const struct evidence *e, const struct end *a, const struct end *b)
{
    for (size_t i = 0; a->verdict.failed && i < a->result_count; i++)
        if (result_partner(a->results[i], a) == b && paths_want_rematch(e, a->results[i]))
            return true;
    return false;
}

static bool wants_retest(const struct plan *plan, const struct end *a, const struct end *b)
{
    return in_play(a) && in_play(b) &&
           (needs_of(plan, a) == NEED_RETEST || needs_of(plan, b) == NEED_RETEST ||
            wants_rematch(plan->e, a, b));
}

static bool wants_cover(const struct plan *plan, const struct end *end)
{
    enum need need = needs_of(plan, end);

    /* One that waits for its rail's RDMA is run in this pair, should that pass. */
    return need == NEED_COVER || need == NEED_BETTER ||
           (end->verdict.standing == STANDING_MOOT && !end->verdict.passed &&
            !node_is_spare(plan->e, end->node));
}

/*
 * A new partner says the most with its first connection. Ends that have failed together before are
 * repeated while they fail, and one that may fail now and then is repeated whatever it does.
 */
static void set_repeats(const struct plan *plan, struct leg *leg)
{
    int most = plan->settings->attempts - 1, due = 0;
    struct together together;

    for (int side = 0; side < 2; side++) {
        const struct end *end = leg->ends[side];
        int left = RETESTS_MAX - plan_of_end(plan, end)->retests - 1;

        if (needs_of(plan, end) != NEED_RETEST)
            continue;
        most = left < most ? left : most;
        if (end->verdict.retests_due > due && end->verdict.open_failures < 2)
            due = end->verdict.retests_due;
    }
    together = past_together(leg->ends[0], leg->ends[1], ~0u);
    leg->trouble = together.last ? gravest_of(together.last->failed) : TROUBLE_DEAD;
    leg->until_pass = due < 2;
    leg->repeats = due > 1 ? due - 1 : together.failures ? most : 0;
    leg->repeats = leg->repeats < most ? leg->repeats : most;
}

static void count_tries(const struct plan *plan, const struct leg *leg)
{
    for (int side = 0; side < 2; side++) {
        enum need need = needs_of(plan, leg->ends[side]);
        struct end_plan *tries = plan_of_end(plan, leg->ends[side]);

        tries->covers += need == NEED_COVER;
        tries->betters += need == NEED_BETTER;
    }
}

static void add_leg(const struct plan *plan, struct pair *pair, const struct end *a,
                    const struct end *b, bool survey)
{
    const struct evidence *e = plan->e;
    bool both = in_play(a) && in_play(b), rdma = end_is_rdma(e, a);
    bool retest = pair->purpose == PURPOSE_RETEST && wants_retest(plan, a, b);
    bool cover = wants_cover(plan, a) || wants_cover(plan, b);
    bool owed = rdma && ((end_port(e, a)->owed && wants_cover(plan, a)) ||
                         (end_port(e, b)->owed && wants_cover(plan, b)));
    struct leg *leg;

    if (!rdma && !(both && (retest || cover || (survey && end_lane(e, a)->check == CHECK_PING))))
        return;
    leg = plan_leg(pair, a, b);
    leg->load_only = rdma && pair->purpose == PURPOSE_RETEST && (in_play(a) || in_play(b)) &&
                     (is_needed_as_load(e, a) || is_needed_as_load(e, b)) && end_can_carry(a) &&
                     end_can_carry(b);
    leg->excluded = !both && !leg->load_only;
    leg->wanted = !leg->excluded &&
                  (retest || leg->load_only || (cover && (plan->settings->rails <= 0 || owed)));
    if (retest)
        set_repeats(plan, leg);
    if (!survey && !leg->excluded)
        count_tries(plan, leg);
}

static int compare_legs(const void *x, const void *y)
{
    const struct end *a = ((const struct leg *)x)->ends[0], *b = ((const struct leg *)y)->ends[0];

    if (a->port != b->port)
        return a->port < b->port ? -1 : 1;
    return (a->lane > b->lane) - (a->lane < b->lane);
}

static void plan_lanes(struct plan *plan, size_t a, size_t b, bool survey, bool far)
{
    const struct evidence *e = plan->e;
    const struct node_state *node = &e->nodes[a];
    bool retest = false, rdma = survey;
    struct pair *pair;

    for (size_t i = 0; !survey && i < node->end_count; i++) {
        const struct end *end = &node->ends[i], *other = lanes_counterpart(&e->nodes[b], end);
        bool again = other && wants_retest(plan, end, other);

        retest |= again;
        rdma |= other && end_is_rdma(e, end) && in_play(end) && in_play(other) &&
                (again || wants_cover(plan, end) || wants_cover(plan, other));
    }
    pair = plan_pair(plan, a, b, retest ? PURPOSE_RETEST : PURPOSE_SURVEY);
    pair->far = far;
    for (size_t i = 0; i < node->end_count; i++) {
        const struct end *end = &node->ends[i], *other = lanes_counterpart(&e->nodes[b], end);

        if (other && (rdma || !end_is_rdma(e, end)))
            add_leg(plan, pair, end, other, survey);
    }
    pair->legs = xreallocarray(pair->legs, pair->leg_count, sizeof *pair->legs);
    array_sort(pair->legs, pair->leg_count, sizeof *pair->legs, compare_legs);
}

void legs_plan_survey(struct plan *plan, size_t a, size_t b, bool far)
{
    plan_lanes(plan, a, b, true, far);
}

void legs_plan_follow_up(struct plan *plan, size_t a, size_t b, bool far)
{
    plan_lanes(plan, a, b, false, far);
}

void legs_plan_alone(struct plan *plan, size_t slow, size_t partner)
{
    struct pair *pair = plan_pair(plan, slow, partner, PURPOSE_ALONE);
    const struct node_state *node = &plan->e->nodes[slow];

    pair->batch.step = STEP_ALONE;
    for (const struct end *end = node->ends; end < node->ends + node->end_count; end++) {
        const struct end *other = lanes_counterpart(&plan->e->nodes[partner], end);

        if (needs_of(plan, end) != NEED_ALONE || !other || !end_is_clear(other))
            continue;
        plan_of_end(plan, end)->alones++;
        plan_leg(pair, end, other)->wanted = true;
    }
}

static const struct end *next_of_its_layer(const struct evidence *e, const struct node_state *node,
                                           size_t at)
{
    for (size_t step = 1; step < node->end_count; step++) {
        const struct end *end = &node->ends[(at + step) % node->end_count];

        if (end_is_rdma(e, end) &&
            end_port(e, end)->facts->link_layer == end_port(e, &node->ends[at])->facts->link_layer)
            return end;
    }
    return &node->ends[at];
}

void legs_plan_loopback(struct plan *plan, size_t place)
{
    const struct evidence *e = plan->e;
    const struct node_state *node = &e->nodes[place];
    struct pair *pair = NULL;

    for (size_t i = 0; i < node->end_count; i++) {
        if (!end_is_rdma(e, &node->ends[i]))
            continue;
        pair = pair ? pair : plan_pair(plan, place, place, PURPOSE_LOOPBACK);
        plan_leg(pair, &node->ends[i], next_of_its_layer(e, node, i))->wanted = true;
    }
    if (pair)
        output_note(plan->out,
                    "%s had no partner, so its HCAs were looped back: that does not prove its "
                    "cables, its switch ports or its speed with another node",
                    node_id(e, place));
}

void legs_plan_limit(struct plan *plan, size_t a, size_t b)
{
    const struct evidence *e = plan->e;
    const struct node_state *node = &e->nodes[a];
    const struct host_limit *limit = &e->limits[node->of->kind];
    struct pair *pair = plan_pair(plan, a, b, PURPOSE_LIMIT);

    pair->batch.step = a != b ? STEP_TOGETHER : a == limit->nodes[0] ? STEP_SELF_A : STEP_SELF_B;
    for (const struct end *end = node->ends; end < node->ends + node->end_count; end++) {
        const struct end *first = lanes_end_of(&e->nodes[limit->nodes[0]], end->lane),
                         *second = lanes_end_of(&e->nodes[limit->nodes[1]], end->lane);

        if (end_is_rdma(e, end) && first && second && first->verdict.heaviest &&
            second->verdict.heaviest && !first->out && !second->out)
            plan_leg(pair, end, lanes_end_of(&e->nodes[b], end->lane))->wanted = true;
    }
}
