#include "campaign/findings/slow_warnings.h"

#include <math.h>
#include <stdlib.h>

#include "campaign/evidence/gates.h"
#include "campaign/evidence/host_limits.h"
#include "common/number_text.h"
#include "common/statistics.h"

/* No sound card of a large fleet lies so many times its peers' spread under their median. */
#define SPREADS 18

enum {
    ENDS_TO_SHOW_A_SPREAD = 16
};

/* Whether the result is one of those that the end's best figures come from. */
static bool is_telling(const struct result *result, const struct end *end)
{
    return !result->failed && !result->excused && result_weight(result) >= end->verdict.heaviest &&
           result->matched[result_side(result, end)];
}

static const struct result *last_telling(const struct end *end)
{
    for (size_t i = end->result_count; i; i--)
        if (is_telling(end->results[i - 1], end))
            return end->results[i - 1];
    return NULL;
}

/* What the end should reach in that result. */
static double reference_gbps(const struct evidence *e, const struct result *result, int side,
                             enum rated rated)
{
    double median = e->classes[result->ends[side]->peer_class].median_gbps[rated];

    return isnan(median) ? NAN : fmin(median, gates_limit_gbps(result, side));
}

static double warn_gbps(const struct evidence *e, const struct result *result, enum rated rated)
{
    double reference =
        fmin(reference_gbps(e, result, 0, rated), reference_gbps(e, result, 1, rated));
    double spread = e->end_counts[CHECK_RDMA] >= ENDS_TO_SHOW_A_SPREAD
                        ? e->classes[result->ends[0]->peer_class].spread_gbps[rated]
                        : 0;

    return fmin(e->settings->warn_ratio * reference, reference - SPREADS * spread);
}

/* Its best figure counts, so that one slow partner does not make it lag. */
static bool lags_in(const struct evidence *e, const struct end *end, enum rated rated)
{
    const struct result *pass = last_telling(end);

    return pass && end->verdict.best_gbps[rated] > 0 &&
           end->verdict.best_gbps[rated] < warn_gbps(e, pass, rated);
}

/* Whether a partner has shown that it can do better, so that it did not hold this end back. */
static bool lags_by_itself(const struct evidence *e, const struct end *end, enum rated rated)
{
    for (size_t i = 0; i < end->result_count; i++) {
        const struct end *partner = result_partner(end->results[i], end);

        if (is_telling(end->results[i], end) &&
            partner->verdict.best_gbps[rated] > end->verdict.best_gbps[rated] &&
            !lags_in(e, partner, rated))
            return true;
    }
    return false;
}

/* Of two ends that lag together, one speaks for both, unless the other is known to be the cause. */
static bool speaks_for_both(const struct evidence *e, const struct end *end, enum rated rated)
{
    const struct end *partner = result_partner(last_telling(end), end);

    if (!lags_in(e, partner, rated))
        return true;
    return !lags_by_itself(e, partner, rated) &&
           (result_partner(last_telling(partner), partner) != end ||
            node_is_partner(e, partner->node) || end->node < partner->node);
}

static void warn_of_end(struct findings *f, const struct end *end, enum rated rated)
{
    const struct evidence *e = f->e;
    const struct result *pass = last_telling(end);
    bool by_itself = lags_by_itself(e, end, rated);
    double best = end->verdict.best_gbps[rated];
    struct finding *finding;

    if (!by_itself && !speaks_for_both(e, end, rated))
        return;
    finding = finding_make(f->arena, FINDING_SLOW, SEVERITY_WARNING, end->node, end_label(e, end),
                           "%s at %s Gb/s %s, %s of the median of similar rails",
                           rated == RATED_WRITE ? "writes" : "reads", figure(best).text,
                           pass->soak ? "in a soak's worst interval" : "at best",
                           figure(best / e->classes[end->peer_class].median_gbps[rated]).text);
    strings_addf(&finding->evidence, "it passes the gates, and is under %s of %s Gb/s; %s",
                 figure(f->settings->warn_ratio).text,
                 figure(reference_gbps(e, pass, result_side(pass, end), rated)).text,
                 by_itself ? "a partner of its was faster with others"
                           : "nothing shows which of the two ends holds it back");
    filing_name_end(f, finding, end);
    if (!by_itself) {
        finding->peer = result_partner(pass, end)->node;
        filing_name_end(f, finding, result_partner(pass, end));
    }
    finding->demand.tests = 1u << rated_test(CHECK_RDMA, rated);
    finding->demand.gate_gbps = warn_gbps(e, pass, rated);
    finding->demand.soak = pass->soak;
    finding_advise(finding, "a job waits for its slowest rail: see its trend in railcheck history");
    filing_add_verdict(f, finding);
}

/* A rerun's few rails do not speak for the fleet, so its parent's median counts too. */
static double share_of_ceiling(const struct evidence *e, const struct end *end)
{
    const double *inherited = e->classes[end->peer_class].inherited_gbps;
    const struct result *pass = last_telling(end);
    double best =
        fmax(fminf(end->verdict.best_gbps[RATED_READ], end->verdict.best_gbps[RATED_WRITE]),
             fmin(inherited[RATED_READ], inherited[RATED_WRITE]));

    if (!pass || preflight_port(e->preflight, end->node, end_port(e, end))->slowed_by)
        return NAN;
    return best / fmin(gates_ceiling_gbps(pass, 0), gates_ceiling_gbps(pass, 1));
}

static void warn_of_class(struct findings *f, const struct peer_class *class, double share,
                          size_t count)
{
    struct finding *finding = finding_make(
        f->arena, FINDING_SLOW, SEVERITY_WARNING, NONE, NULL,
        "rails of %s Gb/s%s%s reach only %d%% of their ceiling", figure(class->link_gbps).text,
        class->product ? " on " : "", class->product ? class->product : "", (int)(share * 100));

    strings_addf(&finding->evidence, "that is the median of %s; sound hardware gives %g%% or more",
                 counted(count, "rail").text, SOUND_SHARE * 100);
    finding->demand.check = CHECK_RDMA;
    finding_advise(finding, "look at what all nodes share: ACS, the IOMMU, relaxed ordering, "
                            "memory channels, the switches; --min-share sets a floor of your own");
    filing_add_verdict(f, finding);
}

static void warn_of_limit(struct findings *f, const struct host_limit *limit)
{
    const char *product = fleet_model_of(f->e->fleet, limit->nodes[0]);
    bool memory = host_limit_is_memory(limit);
    struct finding *finding = finding_make(
        f->arena, FINDING_SLOW, SEVERITY_WARNING, NONE, NULL,
        "on every node%s%s, %s holds the rails to %s Gb/s each", product ? " of " : "",
        product ? product : "", host_limit_name(limit), figure(limit->gbps[STEP_TOGETHER]).text);

    finding->cause = memory ? CAUSE_MEMORY : CAUSE_PCIE;
    strings_addf(&finding->evidence,
                 "between %s and %s, a rail gave %s Gb/s alone, and %s with all rails loaded",
                 node_id(f->e, limit->nodes[0]), node_id(f->e, limit->nodes[1]),
                 figure(limit->gbps[STEP_ALONE]).text, figure(limit->gbps[STEP_TOGETHER]).text);
    if (limit->gbps[STEP_CACHED] > 0)
        strings_addf(&finding->evidence,
                     "from a buffer that fits the cache, with all rails loaded, it gave %s Gb/s",
                     figure(limit->gbps[STEP_CACHED]).text);
    strings_add(&finding->evidence,
                "the rails were held to that limit, and are not proved beyond it");
    finding->demand.check = CHECK_RDMA;
    finding_advise(finding, memory ? "check that every memory channel has a DIMM; --memory gpu "
                                     "tests the rails without the host's memory"
                                   : "nothing, if the cards share their uplinks by design; else "
                                     "look at ACS and the IOMMU");
    filing_add_verdict(f, finding);
}

void slow_warnings_draw(struct findings *f)
{
    const struct evidence *e = f->e;
    struct shares {
        double *values;
        size_t count;
    } *by_class = xcalloc(e->class_count, sizeof *by_class);

    for (size_t n = 0; n < e->node_count; n++) {
        for (size_t i = 0; !node_is_partner(e, n) && i < e->nodes[n].end_count; i++) {
            const struct end *end = &e->nodes[n].ends[i];
            double share =
                end_is_rdma(e, end) && end_is_clear(end) ? share_of_ceiling(e, end) : NAN;

            if (share > 0)
                *APPEND(by_class[end->peer_class].values, by_class[end->peer_class].count) = share;
            if (!(f->settings->min_ratio > 0) || !end_is_rdma(e, end) || !end_is_clear(end) ||
                f->nodes[n].ports[end->port].accused || e->nodes[n].ports[end->port].broken)
                continue;
            if (lags_in(e, end, RATED_READ) || lags_in(e, end, RATED_WRITE))
                warn_of_end(f, end, lags_in(e, end, RATED_READ) ? RATED_READ : RATED_WRITE);
        }
    }
    for (size_t i = 0; i < e->class_count; i++) {
        double median = statistics_median(by_class[i].values, by_class[i].count);

        if (median < SOUND_SHARE && isnan(f->settings->min_gbps) && isnan(f->settings->min_share))
            warn_of_class(f, &e->classes[i], median, by_class[i].count);
        free(by_class[i].values);
    }
    free(by_class);
    for (size_t kind = 0; e->limits && kind < e->fleet->kind_count; kind++)
        if (e->limits[kind].holds)
            warn_of_limit(f, &e->limits[kind]);
}
