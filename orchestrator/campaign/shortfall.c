#include "campaign/shortfall.h"

#include <stdlib.h>

#include "campaign/gates.h"
#include "campaign/output.h"
#include "common/number_text.h"
#include "common/statistics.h"

#define SOUND_SHARE 0.85

struct shares {
    double *values;
    size_t count;
};

/*
 * The best of its latest passes, each by its slower test and against that pair's ceiling; or NAN. A
 * rerun's few rails do not speak for the fleet, so its parent's median counts too.
 */
static double share_of(const struct campaign *c, const struct end *end)
{
    const double *inherited = c->likes[end->like].inherited_gbps;
    double best = NAN;

    for (const struct pass *pass = end->passes; pass < end->passes + COUNT_OF(end->passes); pass++)
        if (pass->round && !pass->congested)
            best = fmax(
                best, fmax(fminf(pass->gbps[0], pass->gbps[1]), fmin(inherited[0], inherited[1])) /
                          gates_ceiling_gbps(c, end, pass->partner, pass->load));
    return best;
}

static void warn(struct campaign *c, const struct like *like, double share, size_t count)
{
    struct finding *finding = finding_make(
        c->arena, FINDING_SLOW, SEVERITY_WARNING, NONE, NULL,
        "rails of %s Gb/s%s%s reach only %d%% of their ceiling", figure(like->link_gbps).text,
        like->product ? " on " : "", like->product ? like->product : "", (int)(share * 100));

    strings_addf(&finding->evidence, "that is the median of %s; sound hardware gives %g%% or more",
                 counted(count, "rail").text, SOUND_SHARE * 100);
    finding->demand.check = CHECK_RDMA;
    finding_advise(finding, "look at what all nodes share: ACS, the IOMMU, relaxed ordering, "
                            "memory channels, the switches; --min-share sets a floor of your own");
    finding_file_verdict(c, finding);
}

void shortfall_draw(struct campaign *c)
{
    struct shares *by_like;

    if (!isnan(c->settings->min_gbps) || !isnan(c->settings->min_share))
        return;
    by_like = xcalloc(c->like_count, sizeof *by_like);
    for (size_t n = 0; n < c->node_count; n++) {
        for (size_t i = 0; !node_is_partner(c, n) && i < c->nodes[n].end_count; i++) {
            const struct end *end = &c->nodes[n].ends[i];
            double share = end_is_rdma(c, end) && end->standing == STANDING_CLEAR &&
                                   !end_hca(c, end)->slowed_by
                               ? share_of(c, end)
                               : NAN;

            if (share > 0)
                *APPEND(by_like[end->like].values, by_like[end->like].count) = share;
        }
    }
    for (size_t i = 0; i < c->like_count; i++) {
        double median = statistics_median(by_like[i].values, by_like[i].count);

        if (median < SOUND_SHARE)
            warn(c, &c->likes[i], median, by_like[i].count);
        free(by_like[i].values);
    }
    free(by_like);
}
