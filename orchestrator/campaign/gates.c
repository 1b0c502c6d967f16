/* The floors and limits that a figure must pass. Comparisons with NAN pass. */
#include <math.h>

#include "campaign/evidence.h"
#include "campaign/fleet.h"
#include "campaign/output.h"
#include "campaign/pair.h"
#include "model/figure.h"

#define RDMA_SHARE_OF_RATE 0.6
#define TCP_SHARE_OF_SPEED 0.56

static bool is_tcp(enum test test)
{
    return test == TEST_IPERF3 || test == TEST_TCP;
}

bool gates_need_gbps(enum test test)
{
    return rated_place(test) != UNKNOWN || is_tcp(test);
}

/* The slower of the lane's two links, or NAN. */
static double link_gbps(const struct job_lane *lane, enum test test)
{
    const struct job_end *a = &lane->ends[0], *b = &lane->ends[1];
    double x = is_tcp(test) ? a->netdev->gbps : a->port->gbps;
    double y = is_tcp(test) ? b->netdev->gbps : b->port->gbps;

    return isnan(x) || isnan(y) ? NAN : fmin(x, y);
}

static double best_like_gbps(const struct pair *pair, const struct job_result *result,
                             const struct sample *sample)
{
    const struct job_lane *lanes = pair->job.lanes;
    double best = 0, link = link_gbps(&lanes[sample->lane], sample->test);

    for (size_t i = 0; i < result->sample_count; i++) {
        const struct sample *other = &result->samples[i];

        if (other->test == sample->test && other->from == sample->from && other->gbps > best &&
            !islessgreater(link, link_gbps(&lanes[other->lane], other->test)))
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
    return output_text(c, "under the floor of %s Gb/s%s%s", figure(floor).text,
                       sample->detail ? "; " : "", sample->detail ? sample->detail : "");
}

const char *gates_apply_median(struct campaign *c, struct end *const ends[2], enum test test,
                               double gbps, uint64_t load, double *floor)
{
    double median = median_for(c, ends, test), share = pcie_pair_share_gbps(c, ends, load);

    *floor = (share < median ? share : median) * c->settings->min_ratio;
    if (!(gbps < *floor))
        return NULL;
    return output_text(c, "under %s of the fleet's median of %s Gb/s",
                       figure(c->settings->min_ratio).text, figure(median).text);
}

static const char *apply_to_rail(struct campaign *c, const struct pair *pair,
                                 const struct job_result *result, const struct sample *sample)
{
    const struct settings *settings = c->settings;
    struct end *const *ends = pair->job_legs[sample->lane]->ends;
    uint64_t load = load_of(c, pair);
    double share = pcie_pair_share_gbps(c, ends, load), floor = settings->min_gbps;
    double link = link_gbps(&pair->job.lanes[sample->lane], sample->test);
    double best = best_like_gbps(pair, result, sample);

    if (isnan(floor))
        floor = (share < link ? share : link) *
                (isnan(settings->min_share) ? RDMA_SHARE_OF_RATE : settings->min_share);
    if (isnan(floor))
        output_note(c, "some ports report no rate, so they had no floor; --min-gbps gives one");
    if (sample->gbps < floor)
        return apply_floor(c, sample, floor);
    if (sample->gbps < fmin(best, share) * settings->min_ratio)
        return output_text(c, "under %s of the pair's best like rail, at %s Gb/s",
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
        return output_text(c, "%s us is over the limit of %s us", figure(sample->latency_us).text,
                           figure(settings->max_latency_us).text);
    if (!is_tcp(sample->test))
        return gates_need_gbps(sample->test) ? apply_to_rail(c, pair, result, sample) : NULL;
    if (isnan(floor))
        floor = link_gbps(&pair->job.lanes[sample->lane], sample->test) * TCP_SHARE_OF_SPEED;
    return apply_floor(c, sample, floor);
}
