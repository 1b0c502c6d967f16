#include "campaign/evidence/cards.h"

#include <math.h>

#include "campaign/evidence/chance.h"
#include "campaign/evidence/lanes.h"
#include "campaign/evidence/past.h"

/*
 * A card that fails now and then is taken to fail 30% of its connections, or to be slow in 30% of
 * its transfers, which is in 80% of its connections. So many retests follow each such failure that
 * such a card would pass them all in about one case of a hundred.
 */
static const struct intermittence {
    double share;
    int retests;
} intermittence[TROUBLE_COUNT] = {
    [TROUBLE_SLOW] = {0.8, 3},
    [TROUBLE_DEAD] = {0.3, 12},
    [TROUBLE_CORRUPT] = {0.3, 6},
};

#define REST_ODDS 0.35
#define UNLIKELY_RUN 0.002

enum {
    NEAR_PLACES = 8, /* Within so many on both sides, one is on the same switch of 16. */
    SMALLEST_LEAF = 4,
};

/* What speaks against an end, in one respect. */
struct case_against {
    double odds;
    struct partners partners;
};

int cards_retests_after(enum trouble trouble)
{
    return intermittence[trouble].retests;
}

bool cards_reach_is_unproved(const struct end *end, const struct end *partner)
{
    /* Where nothing under its own leaf works, shared.c has chosen between the leaf and the card. */
    return ends_cross(end, partner) &&
           (!partner->leaf->crossed || (end->leaf->works && !end->leaf->crossed));
}

/* The fewest parts that explain the failures are blamed: the end that has failed with more
 * partners. */
static bool is_the_partner_s(const struct result *result, const struct end *end,
                             enum trouble trouble)
{
    const struct end *partner = result_partner(result, end);
    const struct verdict *own = &end->verdict, *other = &partner->verdict;

    if (other->standing == STANDING_CONVICTED && other->trouble == trouble)
        return true;
    if (!(result->open[result_side(result, end)] & aspects_of(trouble)))
        return other->failed_partners[trouble] > own->failed_partners[trouble];
    return result->open[result_side(result, partner)] & aspects_of(trouble) &&
           other->open_partners[trouble] > 1 &&
           other->open_partners[trouble] >= own->open_partners[trouble];
}

bool cards_is_charged(const struct result *result, const struct end *end, enum trouble trouble)
{
    return result->failed & ~result->excused & aspects_of(trouble) &&
           result->account != ACCOUNT_PATH && result->account != ACCOUNT_SHARED &&
           !result_partner(result, end)->out && past_partner_is_good(result, end, trouble) &&
           !is_the_partner_s(result, end, trouble) &&
           (trouble == TROUBLE_CORRUPT ||
            !cards_reach_is_unproved(end, result_partner(result, end)));
}

/* That it has failed in this aspect every time, since it last passed in it. */
static struct case_against as_steady(const struct evidence *e, const struct end *end,
                                     enum trouble trouble, unsigned aspect)
{
    struct case_against against = {1};

    for (size_t i = 0; i < end->result_count; i++) {
        const struct result *result = end->results[i];

        if (!(result->open[result_side(result, end)] & aspect) ||
            !cards_is_charged(result, end, trouble) ||
            (trouble == TROUBLE_SLOW &&
             !(aspects_seen_from(1, aspect) & result_partner(result, end)->verdict.passed)))
            continue;
        against.odds /= chance_of(e, result, trouble).of_aspect;
        partners_add(&against.partners, result_partner(result, end));
    }
    return against;
}

static double odds_of_a_failure(enum trouble trouble, double rate)
{
    return (rate + intermittence[trouble].share * (1 - rate)) / rate;
}

/* That it fails now and then. Each failure raises the odds, and each pass lowers them. */
static struct case_against as_intermittent(const struct evidence *e, const struct end *end,
                                           enum trouble trouble)
{
    double share = intermittence[trouble].share;
    struct case_against against = {1};

    for (size_t i = 0; i < end->result_count; i++) {
        const struct result *result = end->results[i];

        /* Two that have never passed together may have a bad path. */
        if (cards_is_charged(result, end, trouble) &&
            (trouble == TROUBLE_CORRUPT ||
             past_have_passed_together(end, result_partner(result, end), aspects_of(trouble)))) {
            against.odds *= odds_of_a_failure(trouble, chance_of(e, result, trouble).of_result);
            partners_add(&against.partners, result_partner(result, end));
        } else if (result->passed & aspects_of(trouble) &&
                   !(result->failed & aspects_of(trouble))) {
            against.odds *= 1 - share;
        }
    }
    return against;
}

bool cards_is_missing_neighbour(const struct evidence *e, const struct end *end,
                                const struct end *other)
{
    size_t home = e->nodes[end->node].of->place, place = e->nodes[other->node].of->place;

    if (end->leaf ||
        (place < home ? home - place > NEAR_PLACES || home < NEAR_PLACES
                      : place - home > NEAR_PLACES || home + NEAR_PLACES >= e->node_count))
        return false;
    for (size_t i = 0; i < end->result_count; i++) {
        size_t tried = e->nodes[result_partner(end->results[i], end)->node].of->place;

        if ((tried < home) == (place < home) &&
            (tried < home ? home - tried : tried - home) <= NEAR_PLACES &&
            cards_is_charged(end->results[i], end, gravest_of(end->results[i]->failed)))
            return false;
    }
    return true;
}

static bool misses_a_neighbour(const struct evidence *e, const struct end *end)
{
    size_t home = e->nodes[end->node].of->place;

    for (size_t place = home < NEAR_PLACES ? 0 : home - NEAR_PLACES;
         place <= home + NEAR_PLACES && place < e->node_count; place++) {
        const struct end *other = lanes_end_of(&e->nodes[e->fleet->order[place]], end->lane);

        if (other && other != end && end_is_undecided(other) &&
            cards_is_missing_neighbour(e, end, other))
            return true;
    }
    return false;
}

/*
 * Where its leaf is not known, any partner may lie beyond a dead uplink. So an end that has passed
 * with a partner must fail with such a one too, and any other with a neighbour on each side.
 */
static bool wants_near_partner(const struct evidence *e, const struct end *end, unsigned aspects)
{
    bool usable = false, passed = false;

    for (size_t i = 0; !end->leaf && i < end->result_count; i++) {
        const struct result *pass = end->results[i];
        const struct end *partner = result_partner(pass, end);
        int side = result_side(pass, end);

        if (aspects & ~aspects_seen_from(side, pass->passed) || !pass->matched[side] ||
            result_weight(pass) < end->verdict.heaviest)
            continue;
        for (size_t j = 0; j < end->result_count; j++)
            if (result_partner(end->results[j], end) == partner &&
                result_failed_for(end->results[j], end) & aspects)
                return false;
        passed = true;
        usable |=
            !partner->out && !partner->verdict.stuck && node_can_pair(&e->nodes[partner->node]);
    }
    return passed ? usable : misses_a_neighbour(e, end);
}

/* Whether nothing shows that its leaf works. One that is not known may be that of several others.
 */
static bool leaf_is_in_doubt(const struct evidence *e, const struct end *end, enum trouble trouble,
                             unsigned aspects)
{
    if (!end->leaf)
        return end_is_rdma(e, end) && end->verdict.stuck >> trouble & 1 &&
               end_lane(e, end)->stuck_unplaced[trouble] >= SMALLEST_LEAF;
    for (size_t i = 0; i < end->leaf->end_count; i++)
        if (end->leaf->ends[i] != end && end->leaf->ends[i]->verdict.passed & aspects)
            return false;
    return true;
}

static bool convicts(const struct evidence *e, struct end *end, enum trouble trouble,
                     unsigned aspects, struct case_against against)
{
    struct verdict *verdict = &end->verdict;
    bool beyond = trouble == TROUBLE_CORRUPT
                      ? against.partners.count > 0
                      : against.odds >= chance_odds_needed(e->end_counts[end_lane(e, end)->check]);

    verdict->charged |= against.partners.count > 0;
    verdict->beyond_chance |= beyond && trouble != TROUBLE_CORRUPT;
    if (!beyond || against.partners.count < PARTNERS_TO_CONVICT - end->exhausted)
        return false;
    if (trouble != TROUBLE_CORRUPT && wants_near_partner(e, end, aspects)) {
        verdict->wants_near_partner = true;
        return false;
    }
    verdict->standing = STANDING_CONVICTED;
    verdict->trouble = trouble;
    verdict->leaf_in_doubt =
        trouble != TROUBLE_CORRUPT && leaf_is_in_doubt(e, end, trouble, aspects);
    verdict->odds = (float)fmin(against.odds, 1e30);
    return true;
}

/* Whether it has passed in the aspects that it failed, between its first failure and now. */
static bool has_recovered_once(const struct end *end, enum trouble trouble)
{
    for (size_t i = 0; i < end->result_count; i++)
        if (cards_is_charged(end->results[i], end, trouble) &&
            result_failed_for(end->results[i], end) & end->verdict.proved & aspects_of(trouble) &&
            !(end->results[i]->open[result_side(end->results[i], end)] & aspects_of(trouble)))
            return true;
    return false;
}

static bool is_convicted_of(const struct evidence *e, struct end *end, enum trouble trouble)
{
    unsigned failed = end->verdict.failed & aspects_of(trouble);

    if (trouble == TROUBLE_CORRUPT)
        return convicts(e, end, trouble, failed, as_intermittent(e, end, trouble));
    for (unsigned rest = failed; rest; rest &= rest - 1)
        if (convicts(e, end, trouble, rest & -rest, as_steady(e, end, trouble, rest & -rest)))
            return true;
    return intermittence[trouble].share > 0 && end_is_rdma(e, end) &&
           has_recovered_once(end, trouble) &&
           convicts(e, end, trouble, failed, as_intermittent(e, end, trouble));
}

void cards_convict(const struct evidence *e, struct end *end)
{
    for (enum trouble trouble = TROUBLE_COUNT; trouble--;) {
        if (end->verdict.failed & aspects_of(trouble) && is_convicted_of(e, end, trouble)) {
            end->verdict.now_and_then =
                trouble != TROUBLE_CORRUPT && has_recovered_once(end, trouble);
            return;
        }
    }
}

unsigned cards_accused_of(const struct evidence *e, const struct result *result,
                          const struct end *end)
{
    unsigned open = result->account ? 0 : result->open[result_side(result, end)];
    unsigned accused = open & ~result_shown_by(result, end);

    for (enum trouble trouble = 0; open & ~accused && trouble < TROUBLE_COUNT; trouble++) {
        if (!(open & aspects_of(trouble)) || !past_partner_is_good(result, end, trouble) ||
            (is_the_partner_s(result, end, trouble) &&
             !is_the_partner_s(result, result_partner(result, end), trouble)))
            continue;
        if (trouble == TROUBLE_CORRUPT || !chance_of(e, result, trouble).negligible ||
            (trouble == TROUBLE_DEAD &&
             past_together(end, result_partner(result, end), ASPECT_DEAD).failures > 1))
            accused |= open & aspects_of(trouble);
    }
    return accused;
}

/* So many passes make up for a failure, and bring the odds down by a further factor of `rest`. */
static double retests_for(enum trouble trouble, double rate, double rest)
{
    double share = intermittence[trouble].share;

    return trouble == TROUBLE_CORRUPT
               ? intermittence[trouble].retests
               : fmin(intermittence[trouble].retests,
                      log(rest / odds_of_a_failure(trouble, rate)) / log(1 - share));
}

/*
 * A failure that chance does not explain is followed by retests, and so is an unlikely run of
 * failures that it does. Each further failure adds to them, until the passes outweigh all.
 */
static void count_retests_due(const struct evidence *e, struct end *end)
{
    struct verdict *verdict = &end->verdict;
    double due = end_port(e, end)->owed_connections, luck = 1;
    int done = 0;

    for (size_t i = 0; i < end->result_count; i++) {
        const struct result *result = end->results[i];
        enum trouble trouble = gravest_of(result->failed);
        struct chance chance;

        done += due > 0;
        verdict->wants_neighbour &= result->far;
        if (trouble < TROUBLE_SLOW || result->account || !cards_is_charged(result, end, trouble)) {
            due = fmax(due - 1, 0);
            luck = 1;
            continue;
        }
        chance = chance_of(e, result, trouble);
        luck *= chance.sudden ? 1 : chance.of_result;
        if (trouble == TROUBLE_CORRUPT || (due > 0 && !chance.sudden) ||
            (chance.negligible ? luck < UNLIKELY_RUN
                               : trouble != TROUBLE_SLOW || !result->as_load)) {
            due += retests_for(trouble, chance.of_result, due > 0 ? 1 : REST_ODDS);
            verdict->trouble = trouble > verdict->trouble ? trouble : verdict->trouble;
        } else if (chance.common && trouble == TROUBLE_SLOW && result->far && end->leaf &&
                   end->leaf->end_count > 1) {
            verdict->wants_neighbour = true;
        }
    }
    if (due > 0 && !verdict->failed) /* They are for an open finding. */
        verdict->trouble = TROUBLE_DEAD;
    verdict->retests_due =
        end->exhausted ? 0 : (uint8_t)fmin(ceil(due), fmax(RETESTS_MAX - done, 0));
}

void cards_settle(const struct evidence *e, struct end *end)
{
    struct verdict *verdict = &end->verdict;
    unsigned accused = 0;

    for (size_t i = 0; verdict->failed && i < end->result_count; i++) {
        unsigned of_this = cards_accused_of(e, end->results[i], end);

        accused |= of_this;
        if (of_this && verdict->open_failures < UINT8_MAX)
            verdict->open_failures++;
    }
    if (end->result_count && end_is_rdma(e, end) &&
        (verdict->failed || end_port(e, end)->owed_connections))
        count_retests_due(e, end);
    if (accused)
        verdict->trouble = gravest_of(accused);
    if (accused || verdict->retests_due)
        verdict->standing = STANDING_SUSPECT;
    else if (verdict->passed && !(verdict->failed & ~verdict->passed))
        verdict->standing = STANDING_CLEAR;
}
