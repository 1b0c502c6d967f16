#include "campaign/evidence/gates.h"

#include <stdlib.h>

#include "campaign/fleet/ceilings.h"
#include "common/number_text.h"
#include "common/statistics.h"

#define TCP_SHARE_OF_SPEED 0.56
#define MATCHING_SHARE 0.85 /* of an end's ceiling and gate, which its partner's must reach */
#define LATENCY_TIMES 8.0   /* that of the best tenth; a sound port on a busy host reaches five */
#define LATENCY_MARGIN_US 5.0
#define LOSS_TIMES 10.0

enum {
    ENDS_FOR_A_TOP = 32
};

double gates_ceiling_gbps(const struct result *result, int side)
{
    float ceiling = result->ceiling_gbps[side], held = result->ends[side]->held_gbps;

    return result->among_others && held < ceiling ? held : ceiling;
}

double gates_limit_gbps(const struct result *result, int side)
{
    double ceiling = gates_ceiling_gbps(result, side);

    return result->shared[side] || ceiling < result->ceiling_gbps[side] ? ceiling : INFINITY;
}

/* Comparisons with NAN are false, so it gives no gate. */
static double or_none(double gbps)
{
    return gbps > 0 ? gbps : 0;
}

static double least(double a, double b)
{
    return a < b ? a : b;
}

static struct gates own_gates(const struct evidence *e, const struct result *result,
                              enum rated rated, int side)
{
    const struct settings *settings = e->settings;
    const struct end *end = result->ends[side];
    double ceiling = gates_ceiling_gbps(result, side), limit = gates_limit_gbps(result, side);
    struct gates gates = {0};

    if (!end_is_rdma(e, end))
        return (struct gates){or_none(isnan(settings->tcp_min_gbps) ? ceiling * TCP_SHARE_OF_SPEED
                                                                    : settings->tcp_min_gbps)};
    gates.median_gbps =
        settings->min_ratio * least(or_none(e->classes[end->peer_class].median_gbps[rated]), limit);
    /* What a host carries in both directions at once follows from no fact, so only peers tell. */
    if (rated != RATED_BOTH_WAYS) {
        gates.floor_gbps = or_none(ceiling_floor_gbps(settings, ceiling));
        gates.rival_gbps =
            settings->min_ratio *
            least(fmax(result->rival_gbps[rated], e->classes[end->peer_class].top_gbps[rated]),
                  limit);
    }
    return gates;
}

static struct gates lower_gates(struct gates a, struct gates b)
{
    return (struct gates){least(a.floor_gbps, b.floor_gbps), least(a.rival_gbps, b.rival_gbps),
                          least(a.median_gbps, b.median_gbps)};
}

struct gates gates_of(const struct evidence *e, const struct result *result, enum rated rated,
                      int side)
{
    if (side != SIDE_EITHER)
        return own_gates(e, result, rated, side);
    return lower_gates(own_gates(e, result, rated, 0), own_gates(e, result, rated, 1));
}

double gates_highest(struct gates gates)
{
    return -least(-gates.floor_gbps, least(-gates.rival_gbps, -gates.median_gbps));
}

double gates_latency_us(const struct evidence *e, bool far)
{
    return fmax(e->usual_latency_us[far] * LATENCY_TIMES,
                e->usual_latency_us[far] + LATENCY_MARGIN_US);
}

static bool has_matching_ceiling(const struct result *result, int side)
{
    return !(gates_ceiling_gbps(result, !side) < MATCHING_SHARE * gates_ceiling_gbps(result, side));
}

static void set_aspect(struct result *result, unsigned aspect, bool fails)
{
    *(fails ? &result->failed : &result->passed) |= (uint16_t)aspect;
}

void gates_grade(const struct evidence *e, struct result *result)
{
    result->failed = result->failure ? (uint16_t)aspects_of(result->failure->trouble) : 0;
    result->passed = result->failure ? 0 : ASPECT_DEAD | ASPECT_CORRUPT;
    result->matched[0] = result->matched[1] = true;
    for (enum rated rated = 0; rated < RATED_COUNT && !result->failure; rated++) {
        struct gates own[2];
        double gate;

        if (!(result->gbps[rated][0] > 0 || result->gbps[rated][1] > 0))
            continue;
        own[0] = own_gates(e, result, rated, 0);
        own[1] = own_gates(e, result, rated, 1);
        gate = gates_highest(lower_gates(own[0], own[1]));
        for (int side = 0; side < 2; side++) {
            if (result->gbps[rated][side] > 0)
                set_aspect(result, aspect_of(rated, side), result->gbps[rated][side] < gate);
            result->matched[side] &= has_matching_ceiling(result, side) &&
                                     gate >= MATCHING_SHARE * gates_highest(own[side]);
        }
    }
    if (!result->failure && result->latency_us > 0)
        set_aspect(result, ASPECT_LATENCY,
                   result->over_limit || result->latency_us > gates_latency_us(e, result->far));
    if (!result->failure && !isnan(result->lost_packets))
        set_aspect(result, ASPECT_LOSS,
                   result->losses &&
                       !(result->lost_packets < LOSS_TIMES * e->usual_losses[result->far]));
}

const char *gates_explain(const struct evidence *e, const struct result *result, enum rated rated,
                          int from)
{
    struct gates gates = gates_of(e, result, rated, SIDE_EITHER);
    double gbps = result->gbps[rated][from], ratio = e->settings->min_ratio;
    struct arena *arena = e->out->arena;

    if (gbps < gates.floor_gbps)
        return arena_text(arena, "under the floor of %s Gb/s%s%s", figure(gates.floor_gbps).text,
                          result->limit ? "; " : "", result->limit ? result->limit : "");
    if (gbps < gates.rival_gbps &&
        (gbps < ratio * result->rival_gbps[rated] || !(gbps < gates.median_gbps)))
        return arena_text(arena, "under %s of the %s, at %s Gb/s", figure(ratio).text,
                          gbps < ratio * result->rival_gbps[rated] ? "pair's best similar rail"
                                                                   : "fleet's best tenth",
                          figure(gates.rival_gbps / ratio).text);
    return arena_text(arena, "under %s of the fleet's median of %s Gb/s", figure(ratio).text,
                      figure(gates.median_gbps / ratio).text);
}

bool gates_can_prove(const struct end *partner, const struct end *end)
{
    return !(least(partner->ceiling_gbps, partner->held_gbps) <
             MATCHING_SHARE * least(end->ceiling_gbps, end->held_gbps)) &&
           (partner->peer_class == end->peer_class || !partner->result_count ||
            partner->verdict.gate_gbps >= MATCHING_SHARE * end->verdict.gate_gbps);
}

struct values {
    double *items;
    size_t count;
};

/* Noise and slow partners only lower a figure, so an end counts with its best in each direction. */
static void find_best_figures(const struct evidence *e, struct end *end)
{
    struct verdict *verdict = &end->verdict;
    int most = e->settings->rails > 0 ? e->settings->rails : UINT8_MAX;
    float best[RATED_COUNT][2] = {0};

    verdict->heaviest = 0;
    for (size_t i = 0; i < end->result_count; i++) {
        const struct result *result = end->results[i];
        int weight = result_weight(result) - (result->load > most ? result->load - most : 0);

        if (!result->failure && weight > verdict->heaviest)
            verdict->heaviest = weight;
    }
    for (size_t i = 0; i < end->result_count; i++) {
        const struct result *result = end->results[i];
        int side = result_side(result, end);

        if (result->failure || result->excused || result_weight(result) < verdict->heaviest ||
            !has_matching_ceiling(result, side))
            continue;
        for (int at = 0; at < 2 * RATED_COUNT; at++)
            if (result->gbps[at / 2][at % 2 ^ side] > best[at / 2][at % 2])
                best[at / 2][at % 2] = result->gbps[at / 2][at % 2 ^ side];
    }
    for (enum rated rated = 0; rated < RATED_COUNT; rated++)
        verdict->best_gbps[rated] = (float)least(best[rated][0], best[rated][1]);
}

static void set_median(struct peer_class *class, enum rated rated, struct values *best)
{
    double median = statistics_upper_median(best->items, best->count);

    /* Where most are slow, the median is no measure. */
    class->top_gbps[rated] =
        best->count >= ENDS_FOR_A_TOP
            ? statistics_rank(best->items, best->count, best->count * 9 / 10 - 1)
            : 0;
    class->median_gbps[rated] = fmax(median, class->inherited_gbps[rated]);
    for (size_t i = 0; i < best->count; i++)
        best->items[i] = fabs(best->items[i] - median);
    class->spread_gbps[rated] = statistics_rank(best->items, best->count, best->count * 2 / 5);
    free(best->items);
}

static void update_medians(struct evidence *e)
{
    struct values(*best)[RATED_COUNT] = xcalloc(e->class_count, sizeof *best);

    for (struct lane *lane = e->lanes; lane < END_OF(e->lanes, e->lane_count); lane++) {
        for (size_t i = 0; i < lane->end_count; i++) {
            struct end *end = lane->ends[i];

            find_best_figures(e, end);
            for (enum rated rated = 0; rated < RATED_COUNT && lane->check == CHECK_RDMA; rated++) {
                struct values *of = &best[end->peer_class][rated];

                if (end->verdict.best_gbps[rated] > 0)
                    *APPEND(of->items, of->count) = end->verdict.best_gbps[rated];
            }
        }
    }
    for (size_t i = 0; i < e->class_count; i++) {
        struct peer_class *class = &e->classes[i];

        for (enum rated rated = 0; rated < RATED_COUNT; rated++)
            set_median(class, rated, &best[i][rated]);
        if (e->result_count)
            output_record(e->out, (struct record){RECORD_MEDIAN,
                                                  .median = {class->product, class->link_gbps,
                                                             class->median_gbps[RATED_READ],
                                                             class->median_gbps[RATED_WRITE]}});
    }
    free(best);
}

/* One bad end spoils a connection, so the median is bad once three cards in ten are. */
static double best_tenth(struct values values)
{
    double value = statistics_rank(values.items, values.count, values.count / 10);

    free(values.items);
    return value;
}

void gates_update(struct evidence *e)
{
    struct values latencies[2] = {0}, losses[2] = {0};

    update_medians(e);
    for (size_t i = 0; i < e->result_count; i++) {
        const struct result *result = e->results[i];

        if (result->failure || result->retest)
            continue;
        if (result->latency_us > 0)
            *APPEND(latencies[result->far].items, latencies[result->far].count) =
                result->latency_us;
        if (!isnan(result->lost_packets))
            *APPEND(losses[result->far].items, losses[result->far].count) = result->lost_packets;
    }
    for (int far = 0; far < 2; far++) {
        e->usual_latency_us[far] = best_tenth(latencies[far]);
        e->usual_losses[far] = best_tenth(losses[far]);
    }
}
