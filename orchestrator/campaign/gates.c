#include "campaign/gates.h"

#include <math.h>

#include "campaign/evidence.h"
#include "campaign/fleet/ceilings.h"
#include "campaign/output.h"
#include "campaign/pair.h"
#include "common/number_text.h"

#define TCP_SHARE_OF_SPEED 0.56

static bool is_tcp(enum test test)
{
    return test == TEST_IPERF3 || test == TEST_TCP;
}

bool gates_need_gbps(enum test test)
{
    return rated_place(test) != UNKNOWN || is_tcp(test);
}

static double lesser(double a, double b)
{
    return isnan(a) || isnan(b) ? NAN : fmin(a, b);
}

double gates_ceiling_gbps(const struct campaign *c, const struct end *a, const struct end *b,
                          uint64_t load)
{
    return lesser(ceiling_gbps(&c->fleet->nodes[a->node], end_hca(c, a)->of, load),
                  ceiling_gbps(&c->fleet->nodes[b->node], end_hca(c, b)->of, load));
}

double gates_limit_gbps(const struct campaign *c, const struct end *end, uint64_t load)
{
    const struct fleet_node *node = &c->fleet->nodes[end->node];
    const struct fleet_port *port = end_hca(c, end)->of;

    return ceiling_limit(node, port, load) ? ceiling_gbps(node, port, load) : INFINITY;
}

static double pair_limit_gbps(const struct campaign *c, struct end *const ends[2], uint64_t load)
{
    return fmin(gates_limit_gbps(c, ends[0], load), gates_limit_gbps(c, ends[1], load));
}

static double link_gbps(const struct job_lane *lane)
{
    return lesser(lane->ends[0].port->gbps, lane->ends[1].port->gbps);
}

/*
 * What TCP can be held to, or NAN. A cloud caps a guest below its link without saying so, and IPoIB
 * is bound by the processor far below its port's rate.
 */
static double tcp_link_gbps(struct campaign *c, const struct job *job, size_t lane, int side)
{
    const struct netdev_facts *netdev = job->lanes[lane].ends[side].netdev;

    if (!job->facts[side]->guest && netdev->kind != NETDEV_IPOIB)
        return netdev->link_gbps;
    if (netdev->link_gbps > 0)
        output_note(c, "TCP had no floor in guests or over IPoIB, where the link's speed is no "
                       "measure of it; --tcp-min-gbps gives one");
    return NAN;
}

static double best_like_gbps(const struct pair *pair, const struct job_result *result,
                             const struct sample *sample)
{
    const struct job_lane *lanes = pair->job.lanes;
    double best = 0, link = link_gbps(&lanes[sample->lane]);

    for (size_t i = 0; i < result->sample_count; i++) {
        const struct sample *other = &result->samples[i];

        if (other->test == sample->test && other->from == sample->from && other->gbps > best &&
            !islessgreater(link, link_gbps(&lanes[other->lane])))
            best = other->gbps;
    }
    return best;
}

static uint64_t load_of(const struct campaign *c, const struct pair *pair)
{
    uint64_t load = 0;

    for (size_t i = 0; i < pair->job.lane_count; i++)
        load |= rail_bit(end_lane(c, pair->job_legs[i]->ends[0])->rail);
    return load;
}

static double median_gate_gbps(const struct campaign *c, struct end *const ends[2], enum test test,
                               uint64_t load)
{
    double median = median_for(c, ends, test), share = pair_limit_gbps(c, ends, load);

    return (share < median ? share : median) * c->settings->min_ratio;
}

const char *gates_apply_median(struct campaign *c, struct end *const ends[2], enum test test,
                               double gbps, uint64_t load, double *floor)
{
    *floor = median_gate_gbps(c, ends, test, load);
    if (!(gbps < *floor))
        return NULL;
    return arena_text(c->arena, "under %s of the fleet's median of %s Gb/s",
                      figure(c->settings->min_ratio).text, figure(median_for(c, ends, test)).text);
}

/* NAN where it is not known. */
static double floor_gbps(struct campaign *c, const struct pair *pair, size_t lane)
{
    struct end *const *ends = pair->job_legs[lane]->ends;

    if (pair->job.check == CHECK_RDMA)
        return ceiling_floor_gbps(c->settings,
                                  gates_ceiling_gbps(c, ends[0], ends[1], load_of(c, pair)));
    if (!isnan(c->settings->tcp_min_gbps))
        return c->settings->tcp_min_gbps;
    return lesser(tcp_link_gbps(c, &pair->job, lane, 0), tcp_link_gbps(c, &pair->job, lane, 1)) *
           TCP_SHARE_OF_SPEED;
}

static double pair_gate_gbps(const struct campaign *c, const struct pair *pair, size_t lane,
                             double best_gbps)
{
    return fmin(best_gbps, pair_limit_gbps(c, pair->job_legs[lane]->ends, load_of(c, pair))) *
           c->settings->min_ratio;
}

double gates_highest_gbps(struct campaign *c, const struct pair *pair,
                          const struct job_result *result, const struct sample *sample)
{
    double gate;

    if (pair->job.check != CHECK_RDMA && !is_tcp(sample->test))
        return 0;
    gate = fmax(floor_gbps(c, pair, sample->lane), 0);
    if (rated_place(sample->test) == UNKNOWN)
        return gate;
    gate = fmax(gate, pair_gate_gbps(c, pair, sample->lane, best_like_gbps(pair, result, sample)));
    return fmax(gate, median_gate_gbps(c, pair->job_legs[sample->lane]->ends, sample->test,
                                       load_of(c, pair)));
}

const char *gates_apply(struct campaign *c, const struct pair *pair,
                        const struct job_result *result, const struct sample *sample)
{
    const struct settings *settings = c->settings;
    double floor, best;

    if (sample->test == TEST_LATENCY && settings->max_latency_us > 0 &&
        sample->latency_us > settings->max_latency_us)
        return arena_text(c->arena, "%s us is over the limit of %s us",
                          figure(sample->latency_us).text, figure(settings->max_latency_us).text);
    if (!gates_need_gbps(sample->test))
        return NULL;
    floor = floor_gbps(c, pair, sample->lane);
    if (sample->gbps < floor)
        return arena_text(c->arena, "under the floor of %s Gb/s%s%s", figure(floor).text,
                          sample->detail ? "; " : "", sample->detail ? sample->detail : "");
    if (is_tcp(sample->test))
        return NULL;
    if (isnan(floor))
        output_note(c, "some ports report no rate, so they had no floor; --min-gbps gives one");
    best = best_like_gbps(pair, result, sample);
    if (sample->gbps < pair_gate_gbps(c, pair, sample->lane, best))
        return arena_text(c->arena, "under %s of the pair's best like rail, at %s Gb/s",
                          figure(settings->min_ratio).text, figure(best).text);
    return gates_apply_median(c, pair->job_legs[sample->lane]->ends, sample->test, sample->gbps,
                              load_of(c, pair), &floor);
}
