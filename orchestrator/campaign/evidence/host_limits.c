#include "campaign/evidence/host_limits.h"

#include <stdlib.h>

#include "common/statistics.h"

enum {
    NODES_TO_TRUST = 4, /* without an experiment on each node by itself */
    NODES_TO_DISPROVE = 2,
};

/* The lower of its rated figures in one direction at a time, or 0. */
static double best_gbps(const struct end *end)
{
    return fminf(end->verdict.best_gbps[RATED_READ], end->verdict.best_gbps[RATED_WRITE]);
}

static bool counts_for(const struct evidence *e, const struct end *end, size_t kind)
{
    return e->nodes[end->node].of->kind == kind && !end->out && best_gbps(end) > 0 &&
           end->ceiling_gbps > 0 &&
           !preflight_port(e->preflight, end->node, end_port(e, end))->slowed_by;
}

/* The upper or lower median of the kind's ends of a lane, as a share of their ceilings; or NAN. */
static double median_share(const struct evidence *e, const struct lane *lane, size_t kind,
                           bool upper)
{
    double *shares = xcalloc(lane->end_count, sizeof *shares), median;
    size_t count = 0;

    for (size_t i = 0; i < lane->end_count; i++) {
        const struct end *end = lane->ends[i];

        if (counts_for(e, end, kind) && (end->verdict.heaviest & UINT8_MAX) > 1)
            shares[count++] =
                fmax(best_gbps(end), e->classes[end->peer_class].inherited_gbps[RATED_WRITE]) /
                end->ceiling_gbps;
    }
    median = statistics_rank(shares, count, (count - !upper) / 2);
    free(shares);
    return median;
}

/* Two nodes that have met, and on which the most rails have carried traffic. */
static void choose_nodes(const struct evidence *e, struct host_limit *limit, size_t kind)
{
    int most = 0;

    for (size_t i = 0; i < e->result_count; i++) {
        const struct result *result = e->results[i];
        size_t a = result->ends[0]->node, b = result->ends[1]->node;
        int merit = 2 * result->load + !result->far;

        if (merit > most && !result->failure && end_is_rdma(e, result->ends[0]) &&
            counts_for(e, result->ends[0], kind) && counts_for(e, result->ends[1], kind) &&
            node_can_pair(&e->nodes[a]) && node_can_pair(&e->nodes[b])) {
            most = merit;
            limit->nodes[0] = a;
            limit->nodes[1] = b;
        }
    }
    limit->suspected = most > 0;
}

void host_limits_suspect(struct evidence *e)
{
    e->limits = xcalloc(e->fleet->kind_count, sizeof *e->limits);
    if (!isnan(e->settings->min_gbps)) /* The user's own floor takes the place of the ceiling. */
        return;
    for (size_t n = 0; n < e->node_count; n++)
        e->limits[e->nodes[n].of->kind].node_count += e->nodes[n].presence == NODE_PRESENT;
    for (size_t kind = 0; kind < e->fleet->kind_count; kind++) {
        struct host_limit *limit = &e->limits[kind];

        for (const struct lane *lane = e->lanes; lane < END_OF(e->lanes, e->lane_count); lane++) {
            if (lane->check != CHECK_RDMA || limit->node_count < 2)
                continue;
            limit->suspected |= median_share(e, lane, kind, true) < SOUND_SHARE;
            /* Beside a bad rail that shares its limit, a rail is faster at both ends. */
            if (median_share(e, lane, kind, false) < SOUND_SHARE)
                rail_set_add(&limit->rails, lane->rail);
        }
        if (limit->suspected)
            choose_nodes(e, limit, kind);
    }
}

void host_limits_take(struct evidence *e, enum limit_step step, const struct result *results,
                      size_t count)
{
    double shares[RDMA_RAILS_MAX], gbps[RDMA_RAILS_MAX];
    struct host_limit *limit = &e->limits[e->nodes[results->ends[0]->node].of->kind];
    size_t held = 0;

    for (const struct result *result = results; result < results + count; result++) {
        const float *figures = result->gbps[RATED_WRITE];
        size_t rail = end_lane(e, result->ends[0])->rail;

        if (result->failure || result->excused || !(figures[0] > 0) ||
            !rail_set_has(&limit->rails, rail))
            continue;
        gbps[held] = figures[1] > 0 ? fminf(figures[0], figures[1]) : figures[0];
        shares[held] = gbps[held] / result->ends[0]->ceiling_gbps;
        if (step == STEP_TOGETHER && shares[held] < SOUND_SHARE)
            rail_set_add(&limit->slow_together, rail);
        held++;
    }
    limit->gbps[step] = fmax(limit->gbps[step], statistics_upper_median(gbps, held));
    limit->shares[step] = fmax(limit->shares[step], statistics_upper_median(shares, held));
}

/* A pair is as slow as its slower node, so each must show the limit by itself. */
static bool is_on_both_nodes(const struct host_limit *limit)
{
    double a = limit->shares[STEP_SELF_A], b = limit->shares[STEP_SELF_B];

    if (!(a > 0 && b > 0))
        return limit->node_count >= NODES_TO_TRUST;
    return fmax(a, b) < SAME_FIGURE * SAME_FIGURE * fmin(a, b);
}

static bool is_shown(const struct host_limit *limit)
{
    const double *shares = limit->shares;

    return limit->suspected && shares[STEP_TOGETHER] > 0 && shares[STEP_TOGETHER] < SOUND_SHARE &&
           shares[STEP_ALONE] >= SOUND_SHARE &&
           shares[STEP_ALONE] > SAME_FIGURE * shares[STEP_TOGETHER] && is_on_both_nodes(limit);
}

/* Nodes that carry more with all their rails loaded show that the limit is a fault of the others.
 */
static bool is_disproved(const struct evidence *e, size_t kind)
{
    const struct host_limit *limit = &e->limits[kind];
    size_t faster = 0;

    for (size_t n = 0; n < e->node_count; n++) {
        const struct node_state *node = &e->nodes[n];
        int rails = node->of->kind == kind ? (int)node_count_rails(e, n, NULL) : 0;
        bool any = false, all = true;

        for (const struct end *end = node->ends; rails && end < node->ends + node->end_count;
             end++) {
            if (!end_is_rdma(e, end) || !rail_set_has(&limit->rails, end_lane(e, end)->rail))
                continue;
            any = true;
            all &= (end->verdict.heaviest & UINT8_MAX) == rails &&
                   best_gbps(end) > SAME_FIGURE * SAME_FIGURE * limit->gbps[STEP_TOGETHER];
        }
        faster += any && all;
    }
    return faster >= NODES_TO_DISPROVE;
}

void host_limits_apply(struct evidence *e)
{
    for (size_t kind = 0; e->limits && kind < e->fleet->kind_count; kind++) {
        struct host_limit *limit = &e->limits[kind];

        limit->holds = is_shown(limit) && !is_disproved(e, kind);
        for (const struct lane *lane = e->lanes;
             limit->suspected && lane < e->lanes + e->lane_count; lane++)
            for (size_t i = 0; lane->check == CHECK_RDMA &&
                               rail_set_has(&limit->rails, lane->rail) && i < lane->end_count;
                 i++)
                if (e->nodes[lane->ends[i]->node].of->kind == kind)
                    lane->ends[i]->held_gbps =
                        limit->holds ? (float)limit->gbps[STEP_TOGETHER] : INFINITY;
    }
}
