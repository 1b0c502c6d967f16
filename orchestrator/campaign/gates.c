/* The floors and limits that a figure must pass. Comparisons with NAN pass. */
#include <math.h>

#include "campaign/evidence.h"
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

const char *gates_apply(struct campaign *c, const struct pair *pair,
                        const struct job_result *result, const struct sample *sample)
{
    const struct settings *settings = c->settings;
    double ratio = settings->min_ratio, floor, best, median;

    if (sample->test == TEST_LATENCY && settings->max_latency_us > 0 &&
        sample->latency_us > settings->max_latency_us)
        return output_text(c, "%s us is over the limit of %s us", figure(sample->latency_us).text,
                           figure(settings->max_latency_us).text);
    if (!gates_need_gbps(sample->test))
        return NULL;
    floor = is_tcp(sample->test) ? settings->tcp_min_gbps : settings->min_gbps;
    if (isnan(floor))
        floor = link_gbps(&pair->job.lanes[sample->lane], sample->test) *
                (is_tcp(sample->test) ? TCP_SHARE_OF_SPEED : RDMA_SHARE_OF_RATE);
    if (isnan(floor) && !is_tcp(sample->test))
        output_note(c, "some ports report no rate, so they had no floor; --min-gbps gives one");
    if (sample->gbps < floor)
        return output_text(c, "under the floor of %s Gb/s%s%s", figure(floor).text,
                           sample->detail ? "; " : "", sample->detail ? sample->detail : "");
    if (is_tcp(sample->test))
        return NULL;
    best = best_like_gbps(pair, result, sample);
    if (sample->gbps < best * ratio)
        return output_text(c, "under %s of the pair's best like rail, at %s Gb/s",
                           figure(ratio).text, figure(best).text);
    median = median_for(c, pair->job_legs[sample->lane]->ends, sample->test);
    if (sample->gbps < median * ratio)
        return output_text(c, "under %s of the fleet's median of %s Gb/s", figure(ratio).text,
                           figure(median).text);
    return NULL;
}
