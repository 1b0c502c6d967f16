#include "campaign/evidence/shared.h"

#include <math.h>
#include <stdlib.h>

#include "campaign/evidence/chance.h"
#include "campaign/evidence/past.h"

#define FALSE_LEAVES 0.002 /* how often bad cards may fill a leaf by chance, in one campaign */

enum {
    LANE_LEAST = 4, /* With three nodes, two bad cards look just the same. */
    MANY = 8,       /* so many that a few passes among them do not make them separate faults */
    NEIGHBOURS = 4, /* so many in a row of the inventory are as telling */
    PATHS_LEAST = 2,
    NEVER = -1,
    STUCK = 0, /* in the place of a round */
};

void shared_clear(struct evidence *e)
{
    for (size_t i = 0; i < e->shared_count; i++)
        free(e->shared[i].ends);
    e->shared_count = 0;
}

static struct shared_fault *add_fault(struct evidence *e, enum scope scope, size_t lane,
                                      enum trouble trouble)
{
    struct shared_fault *fault = APPEND(e->shared, e->shared_count);

    *fault = (struct shared_fault){scope, lane, .trouble = trouble};
    return fault;
}

static bool is_stuck(const struct end *end, enum trouble trouble)
{
    return end->verdict.stuck >> trouble & 1 && end->verdict.standing != STANDING_FABRIC;
}

static bool is_measured(const struct end *end)
{
    return !end->out && end->result_count && end->verdict.standing != STANDING_MOOT;
}

/* Puts one failure of the end down to the fault. Wrong bytes are never put down to the fabric. */
static void take_failure(struct shared_fault *fault, struct end *end, struct result *result)
{
    if (!result->failed || result->failed & ASPECT_CORRUPT ||
        gravest_of(result->failed) > fault->trouble)
        return;
    result->account = ACCOUNT_SHARED;
    if (!fault->example && result->failed & aspects_of(fault->trouble))
        fault->example = result;
    if (!fault->end_count || fault->ends[fault->end_count - 1] != end)
        *APPEND(fault->ends, fault->end_count) = end;
}

static void take_end(struct shared_fault *fault, struct end *end)
{
    end->verdict.standing = STANDING_FABRIC;
    for (size_t i = 0; i < end->result_count; i++)
        take_failure(fault, end, end->results[i]);
}

static bool are_nearly_all(size_t failing, size_t measured, double share)
{
    return failing == measured || (failing >= MANY && (double)failing >= share * (double)measured);
}

static bool find_whole_lane(struct evidence *e, size_t place, enum trouble trouble)
{
    const struct lane *lane = &e->lanes[place];
    size_t failing = 0, measured = 0;
    struct shared_fault *fault;

    for (size_t i = 0; i < lane->end_count; i++) {
        const struct end *end = lane->ends[i];

        if (!is_measured(end) || (e->nodes[end->node].presence != NODE_PRESENT &&
                                  end->verdict.open_partners[trouble] < PARTNERS_TO_CONVICT))
            continue;
        measured++;
        failing +=
            end->verdict.open_partners[trouble] >= PARTNERS_TO_CONVICT - end->exhausted &&
            !(end->verdict.reached & aspects_of(trouble) & ASPECTS_SLOW & end->verdict.failed);
    }
    if (failing < LANE_LEAST || !are_nearly_all(failing, measured, 0.9))
        return false;
    fault = add_fault(e, SCOPE_LANE, place, trouble);
    for (size_t i = 0; i < lane->end_count; i++)
        if (is_measured(lane->ends[i]) && lane->ends[i]->verdict.open_partners[trouble])
            take_end(fault, lane->ends[i]);
    return true;
}

/* The first failure at that distance of an end that has also passed, unless its partner is the
 * likelier cause. */
static const struct result *first_failure(const struct end *end, enum trouble trouble, bool far)
{
    for (size_t i = 0; end->verdict.failed & aspects_of(trouble) && i < end->result_count; i++) {
        const struct result *result = end->results[i];
        unsigned failed = result_failed_for(result, end) & aspects_of(trouble);

        if (result->far == far && failed & end->verdict.passed && !result->account &&
            !result->excused && past_partner_is_good(result, end, trouble) &&
            !is_stuck(result_partner(result, end), trouble))
            return result;
    }
    return NULL;
}

/* When the end failed: STUCK, the round of its first failure, or NEVER. */
static int time_of_failure(const struct end *end, enum trouble trouble, bool far)
{
    const struct result *first;

    if (!is_measured(end) || end->verdict.standing == STANDING_FABRIC)
        return NEVER;
    if (!far && is_stuck(end, trouble))
        return STUCK;
    first = first_failure(end, trouble, far);
    return first ? first->round : NEVER;
}

/* The ends of one leaf that failed at one time. */
struct outage {
    const struct leaf *leaf;
    int time;
    size_t failing;
    size_t measured;
    double rate;     /* at which similar results were slow */
    size_t crossing; /* of the failing ones, with a partner under another leaf */
    double chance;
};

static struct outage find_outage(const struct evidence *e, const struct leaf *leaf,
                                 enum trouble trouble, bool far)
{
    struct outage outage = {leaf, NEVER, .chance = 1};
    size_t lead = 0;

    /* Only a time that most of them share is of interest, and this finds that in one pass. */
    for (size_t i = 0; i < leaf->end_count; i++) {
        int time = time_of_failure(leaf->ends[i], trouble, far);

        if (!is_measured(leaf->ends[i]))
            continue;
        outage.measured++;
        outage.time = lead ? outage.time : time;
        lead = time == outage.time ? lead + 1 : lead - 1;
    }
    for (size_t i = 0; outage.time != NEVER && i < leaf->end_count; i++) {
        if (time_of_failure(leaf->ends[i], trouble, far) != outage.time)
            continue;
        outage.failing++;
        if (outage.time == STUCK)
            continue;
        outage.crossing += far;
        if (trouble != TROUBLE_DEAD && outage.failing == 1)
            outage.rate =
                chance_of(e, first_failure(leaf->ends[i], trouble, far), trouble).of_result;
    }
    return outage;
}

/* A port that passes meanwhile speaks for its leaf, and one failed pair may be one card's doing. */
static bool fills_its_leaf(const struct outage *outage)
{
    size_t pairs =
        outage->time == STUCK ? outage->failing : (outage->failing + outage->crossing) / 2;

    return pairs > 1 && are_nearly_all(outage->failing, outage->measured, 0.75);
}

/* The leaf whose outage is least likely to be chance, going by the other leaves at the same time.
 */
static struct outage find_worst_outage(const struct evidence *e, const struct lane *lane,
                                       enum trouble trouble, bool far)
{
    struct outage *all = xcalloc(lane->leaf_count, sizeof *all), worst = {.chance = 1};
    size_t *failing = xcalloc((size_t)e->last_round + 1, sizeof *failing), measured = 0,
           in_dead_leaves = 0;

    for (size_t i = 0; i < lane->end_count; i++) {
        int time = time_of_failure(lane->ends[i], trouble, far);

        measured +=
            is_measured(lane->ends[i]) && lane->ends[i]->verdict.standing != STANDING_FABRIC;
        if (time != NEVER)
            failing[time]++;
    }
    for (size_t i = 0; i < lane->leaf_count; i++) {
        all[i] = find_outage(e, lane->leaves[i], trouble, far);
        if (all[i].time == STUCK && all[i].failing == all[i].measured && all[i].failing > 1)
            in_dead_leaves += all[i].failing;
    }
    for (struct outage *o = all; o < all + lane->leaf_count; o++) {
        /* Neither its own ends nor their partners are a measure of chance. */
        size_t own = o->time == STUCK ? (in_dead_leaves > o->failing ? in_dead_leaves : o->failing)
                                      : o->failing + o->crossing;

        if (!fills_its_leaf(o) || measured < own + 2)
            continue;
        o->rate = fmax(o->rate, chance_rate(failing[o->time] > own ? failing[o->time] - own : 0,
                                            measured - own));
        o->chance = (double)(lane->leaf_count * e->fleet->rail_count) *
                    chance_of_at_least(o->failing, o->measured, o->rate);
        worst = o->chance < worst.chance ? *o : worst;
    }
    free(failing);
    free(all);
    return worst;
}

static int last_round_of_a_pass(const struct leaf *leaf, enum trouble trouble)
{
    int last = 0;

    for (size_t i = 0; i < leaf->end_count; i++) {
        for (size_t r = 0; r < leaf->ends[i]->result_count; r++) {
            const struct result *result = leaf->ends[i]->results[r];

            if (result->passed & aspects_of(trouble) && !(result->failed & aspects_of(trouble)) &&
                result->round > last)
                last = result->round;
        }
    }
    return last;
}

static void blame_leaf(struct evidence *e, size_t lane, const struct outage *outage,
                       enum trouble trouble)
{
    bool uplinks = outage->crossing == outage->failing;
    struct shared_fault *fault = add_fault(e, uplinks ? SCOPE_UPLINKS : SCOPE_LEAF, lane, trouble);
    int worked = last_round_of_a_pass(outage->leaf, trouble);

    fault->leaf = outage->leaf;
    for (size_t i = 0; i < outage->leaf->end_count; i++) {
        struct end *end = outage->leaf->ends[i];

        if (outage->time == STUCK && end->verdict.open_partners[trouble]) {
            take_end(fault, end);
            continue;
        }
        /* A card that goes on failing while its leaf works is still to be named. */
        for (size_t r = 0; r < end->result_count; r++) {
            struct result *result = end->results[r];
            bool own = result->round <= worked &&
                       (is_stuck(end, trouble) || is_stuck(result_partner(result, end), trouble));

            if (uplinks ? result->far : !own)
                take_failure(fault, end, result);
        }
    }
}

void shared_find_switches(struct evidence *e, size_t place)
{
    const struct lane *lane = &e->lanes[place];

    for (enum trouble trouble = TROUBLE_CORRUPT; trouble--;) {
        struct outage outage;

        if (find_whole_lane(e, place, trouble))
            return;
        for (int far = 0; far < 2; far++)
            for (size_t turn = 0;
                 turn < lane->leaf_count &&
                 (outage = find_worst_outage(e, lane, trouble, far)).chance < FALSE_LEAVES &&
                 outage.leaf;
                 turn++)
                blame_leaf(e, place, &outage, trouble);
    }
}

static void find_spine(struct evidence *e, size_t place, enum trouble trouble)
{
    const struct lane *lane = &e->lanes[place];
    struct shared_fault *fault = NULL;
    size_t ends = 0;

    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < lane->end_count; i++) {
            struct end *end = lane->ends[i];
            bool on_one = false;

            for (size_t r = 0; end->verdict.on_path && r < end->result_count; r++) {
                struct result *result = end->results[r];

                if (!result->far || gravest_of(result->failed) != trouble ||
                    !result_partner(result, end)->verdict.on_path ||
                    (result->account != ACCOUNT_PATH &&
                     (!fault || result->account != ACCOUNT_SHARED)))
                    continue;
                on_one = true;
                if (fault)
                    take_failure(fault, end, result);
            }
            ends += on_one;
        }
        if (fault || ends < 2 * (size_t)PATHS_LEAST)
            return;
        fault = add_fault(e, SCOPE_SPINE, place, trouble);
    }
}

static bool is_stuck_unplaced(const struct end *end, enum trouble trouble)
{
    return !end->leaf && is_measured(end) && is_stuck(end, trouble);
}

static bool is_stuck_on_all_rails(const struct evidence *e, const struct end *end,
                                  enum trouble trouble)
{
    const struct node_state *node = &e->nodes[end->node];

    for (size_t i = 0; i < node->end_count; i++)
        if (end_is_rdma(e, &node->ends[i]) && is_measured(&node->ends[i]) &&
            !(node->ends[i].verdict.stuck >> trouble & 1))
            return false;
    return true;
}

/* Ends of one lane that keep failing, either with all of their node's rails or by themselves. */
struct crowd {
    size_t count;
    size_t neighbours; /* the most of them in a row */
};

static struct crowd count_crowd(const struct evidence *e, const struct lane *lane,
                                enum trouble trouble, bool whole_nodes)
{
    struct crowd crowd = {0};
    size_t run = 0;

    for (size_t i = 0; lane->troubled && i < lane->end_count; i++) {
        const struct end *end = lane->ends[i];
        bool in_it = !end->leaf && end->verdict.stuck >> trouble & 1 &&
                     is_stuck_on_all_rails(e, end, trouble) == whole_nodes;

        in_it |= !end->leaf && !whole_nodes && end->verdict.on_path >> trouble & 1;
        run = in_it ? run + 1 : 0;
        crowd.count += in_it;
        crowd.neighbours = run > crowd.neighbours ? run : crowd.neighbours;
    }
    return crowd;
}

/* How many bad cards to expect on a rail, or bad nodes in the fleet, going by the other rails. */
static double expected_crowd(const struct evidence *e, const struct lane *lane,
                             enum trouble trouble, bool whole_nodes)
{
    size_t others = 0, count = 0;

    for (const struct lane *other = e->lanes; other < e->lanes + e->lane_count; other++) {
        if (other->check != CHECK_RDMA || other->fabric != lane->fabric ||
            (other == lane && !whole_nodes))
            continue;
        others++;
        count += count_crowd(e, other, trouble, false).count;
    }
    return whole_nodes || !others ? (double)count : (double)count / (double)others;
}

static void find_crowd(struct evidence *e, size_t place, enum trouble trouble, bool whole_nodes)
{
    const struct lane *lane = &e->lanes[place];
    struct crowd crowd = count_crowd(e, lane, trouble, whole_nodes);
    struct shared_fault *fault = NULL;
    double expected;

    if (crowd.count < (crowd.neighbours >= NEIGHBOURS ? NEIGHBOURS : MANY))
        return;
    expected = expected_crowd(e, lane, trouble, whole_nodes);
    if ((double)crowd.count <= expected + 3 * sqrt(expected) && crowd.neighbours < MANY)
        return;
    for (size_t i = 0; i < lane->end_count; i++) {
        struct end *end = lane->ends[i];

        if (!is_stuck_unplaced(end, trouble) ||
            is_stuck_on_all_rails(e, end, trouble) != whole_nodes)
            continue;
        fault = fault ? fault : add_fault(e, SCOPE_CROWD, place, trouble);
        take_end(fault, end);
    }
}

void shared_find_crowds(struct evidence *e, size_t place)
{
    for (enum trouble trouble = TROUBLE_CORRUPT; trouble--;) {
        find_spine(e, place, trouble);
        if (e->lanes[place].check != CHECK_RDMA)
            continue;
        find_crowd(e, place, trouble, false);
        find_crowd(e, place, trouble, true);
    }
}
