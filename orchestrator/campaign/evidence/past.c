#include "campaign/evidence/past.h"

#include "campaign/evidence/chance.h"
#include "campaign/evidence/gates.h"

bool partners_add(struct partners *set, const struct end *end)
{
    for (size_t i = 0; i < set->count; i++)
        if (set->ends[i] == end)
            return false;
    if (set->count < COUNT_OF(set->ends))
        set->ends[set->count++] = end;
    return true;
}

/* A slow figure is answered only under as heavy a load, and with as fast a partner. */
static unsigned answered_by(const struct result *later, const struct result *failure,
                            const struct end *end, int loadable)
{
    int side = result_side(later, end),
        asked = result_weight(failure) - (failure->load > loadable ? failure->load - loadable : 0);
    unsigned passed = aspects_seen_from(side, later->passed);
    bool as_hard = result_weight(later) >= asked &&
                   (later->matched[side] || !failure->matched[result_side(failure, end)]);

    return as_hard ? passed : passed & ~(unsigned)ASPECTS_SLOW;
}

static void find_open_failures(const struct evidence *e, struct end *end)
{
    int loadable = (int)node_count_rails(e, end->node, end_can_carry);

    if (e->settings->rails > 0 && e->settings->rails < loadable)
        loadable = e->settings->rails;
    for (size_t i = 0; i < end->result_count; i++) {
        struct result *result = end->results[i];
        unsigned open = result_failed_for(result, end);

        for (size_t later = i + 1; open && later < end->result_count; later++)
            open &= ~answered_by(end->results[later], result, end, loadable);
        result->open[result_side(result, end)] = (uint16_t)open;
    }
}

void past_sum_up(const struct evidence *e, struct end *end)
{
    struct verdict *verdict = &end->verdict;

    verdict->failed = verdict->passed = verdict->reached = verdict->proved = 0;
    for (size_t i = 0; i < end->result_count; i++) {
        struct result *result = end->results[i];
        int side = result_side(result, end);
        uint16_t passed = (uint16_t)aspects_seen_from(side, result->passed);
        uint16_t reached = result->matched[side] ? passed : passed & (uint16_t)~ASPECTS_SLOW;

        result->open[side] = 0;
        verdict->failed |= (uint16_t)result_failed_for(result, end);
        verdict->passed |= passed;
        verdict->reached |= reached;
        verdict->proved |= result_weight(result) >= verdict->heaviest
                               ? reached
                               : reached & (uint16_t)~ASPECTS_SLOW;
    }
    if (end->result_count && end_is_rdma(e, end)) {
        const struct result *last = end->results[end->result_count - 1];

        verdict->gate_gbps =
            (float)gates_highest(gates_of(e, last, RATED_WRITE, result_side(last, end)));
    }
    if (verdict->failed)
        find_open_failures(e, end);
}

/* One that delivers wrong bytes still shows that it carries traffic, if it never fails to. */
static bool carries_with_others(const struct end *partner, const struct end *end)
{
    bool carries = false;

    for (size_t i = 0; i < partner->result_count; i++) {
        const struct result *result = partner->results[i];

        if (result_partner(result, partner) == end)
            continue;
        if (result->failed & ASPECT_DEAD)
            return false;
        carries = true;
    }
    return carries;
}

bool past_partner_is_good(const struct result *result, const struct end *end, enum trouble trouble)
{
    const struct end *partner = result_partner(result, end);
    unsigned failed = result_failed_for(result, partner) & aspects_of(trouble);
    unsigned shown = !result->matched[result_side(result, partner)] ? partner->verdict.passed
                     : end->exhausted                               ? partner->verdict.reached
                                                                    : partner->verdict.proved;

    return (failed & shown) ||
           (trouble == TROUBLE_DEAD && end->exhausted && carries_with_others(partner, end));
}

unsigned past_count_partners(const struct evidence *e, struct end *end)
{
    struct verdict *verdict = &end->verdict;
    unsigned stuck = 0;

    for (enum trouble trouble = 0; trouble < TROUBLE_COUNT; trouble++) {
        struct partners open, failed;
        bool with_good = false;

        open.count = failed.count = 0;
        for (size_t i = 0; verdict->failed & aspects_of(trouble) && i < end->result_count; i++) {
            const struct result *result = end->results[i];

            if (!(result->failed & ~result->excused & aspects_of(trouble)) || result->account)
                continue;
            /* An end that has shown what it can do is not the cause beside one that never has. */
            if (result_failed_for(result, end) & aspects_of(trouble) & verdict->reached &&
                !past_partner_is_good(result, end, trouble))
                continue;
            if (!chance_of(e, result, trouble).common)
                partners_add(&failed, result_partner(result, end));
            if (!(result->open[result_side(result, end)] & aspects_of(trouble)))
                continue;
            partners_add(&open, result_partner(result, end));
            with_good |= past_partner_is_good(result, end, trouble);
        }
        verdict->open_partners[trouble] = open.count;
        verdict->failed_partners[trouble] = failed.count;
        stuck |= (unsigned)(open.count > 1 && with_good) << trouble;
    }
    return stuck;
}

struct together past_together(const struct end *end, const struct end *other, unsigned aspects)
{
    struct together together = {0};

    for (size_t i = 0; i < end->result_count; i++) {
        const struct result *result = end->results[i];

        if (result_partner(result, end) != other)
            continue;
        if (result->failed & aspects) {
            together.first = together.failures++ ? together.first : result;
            together.last = result;
        } else if (result->passed & aspects &&
                   (!together.last || result->soak >= together.last->soak)) {
            together = (struct together){.passed = true};
        }
    }
    return together;
}

size_t past_passes_since(const struct end *end, const struct result *failure, unsigned aspects)
{
    size_t count = 0;

    for (size_t i = end->result_count; i && end->results[i - 1]->place > failure->place; i--) {
        const struct result *result = end->results[i - 1];

        count += result->passed & aspects && !(result->failed & aspects) &&
                 result_partner(result, end) != result_partner(failure, end);
    }
    return count;
}

const struct result *past_last_pass(const struct end *end)
{
    for (size_t i = end->result_count; i; i--)
        if (!end->results[i - 1]->failed)
            return end->results[i - 1];
    return NULL;
}

bool past_has_failed_with(const struct end *end, const struct end *other)
{
    for (size_t i = 0; i < end->result_count; i++)
        if (end->results[i]->failed && result_partner(end->results[i], end) == other)
            return true;
    return false;
}

bool past_have_passed_together(const struct end *end, const struct end *other, unsigned aspects)
{
    for (size_t i = 0; i < end->result_count; i++)
        if (end->results[i]->passed & aspects && result_partner(end->results[i], end) == other)
            return true;
    return false;
}
