#include "campaign/gates.h"

#include <math.h>

#include "campaign/evidence.h"
#include "campaign/fleet/ceilings.h"
#include "campaign/output.h"
#include "campaign/pair.h"
#include "model/figure.h"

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

static const char *apply_floor(struct campaign *c, const struct sample *sample, double floor)
{
    if (!(sample->gbps < floor))
        return NULL;
    return arena_text(c->arena, "under the floor of %s Gb/s%s%s", figure(floor).text,
                      sample->detail ? "; " : "", sample->detail ? sample->detail : "");
}

const char *gates_apply_median(struct campaign *c, struct end *const ends[2], enum test test,
                               double gbps, uint64_t load, double *floor)
{
    double median = median_for(c, ends, test), share = pair_limit_gbps(c, ends, load);

    *floor = (share < median ? share : median) * c->settings->min_ratio;
    if (!(gbps < *floor))
        return NULL;
    return arena_text(c->arena, "under %s of the fleet's median of %s Gb/s",
                      figure(c->settings->min_ratio).text, figure(median).text);
}

static const char *apply_to_rail(struct campaign *c, const struct pair *pair,
                                 const struct job_result *result, const struct sample *sample)
{
    const struct settings *settings = c->settings;
    struct end *const *ends = pair->job_legs[sample->lane]->ends;
    uint64_t load = load_of(c, pair);
    double share = pair_limit_gbps(c, ends, load), best = best_like_gbps(pair, result, sample);
    double floor = ceiling_floor_gbps(settings, gates_ceiling_gbps(c, ends[0], ends[1], load));

    if (isnan(floor))
        output_note(c, "some ports report no rate, so they had no floor; --min-gbps gives one");
    if (sample->gbps < floor)
        return apply_floor(c, sample, floor);
    if (sample->gbps < fmin(best, share) * settings->min_ratio)
        return arena_text(c->arena, "under %s of the pair's best like rail, at %s Gb/s",
                          figure(settings->min_ratio).text, figure(best).text);
    return gates_apply_median(c, ends, sample->test, sample->gbps, load, &floor);
}

const char *gates_apply(struct campaign *c, const struct pair *pair,
                        const struct job_result *result, const struct sample *sample)
{
    const struct settings *settings = c->settings;
    double floor = settings->tcp_min_gbps;

    if (sample->test == TEST_LATENCY && settings->max_latency_us > 0 &&
        sample->latency_us > settings->max_latency_us)
        return arena_text(c->arena, "%s us is over the limit of %s us",
                          figure(sample->latency_us).text, figure(settings->max_latency_us).text);
    if (!is_tcp(sample->test))
        return gates_need_gbps(sample->test) ? apply_to_rail(c, pair, result, sample) : NULL;
    if (isnan(floor))
        floor = lesser(tcp_link_gbps(c, &pair->job, sample->lane, 0),
                       tcp_link_gbps(c, &pair->job, sample->lane, 1)) *
                TCP_SHARE_OF_SPEED;
    return apply_floor(c, sample, floor);
}
