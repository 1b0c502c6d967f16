/* Rails that pass every gate, and still are slower than their like. */
#include <math.h>

#include "campaign/demands.h"
#include "campaign/evidence.h"
#include "campaign/gates.h"
#include "campaign/output.h"
#include "campaign/verdicts.h"
#include "common/number_text.h"

/* Its soak; else its latest pass, or the one before where only that was free of congestion. */
static const struct pass *telling_pass(const struct end *end)
{
    const struct pass *passes = end->passes;

    if (end->soak)
        return end->soak;
    return &passes[passes[0].congested && passes[1].round && !passes[1].congested];
}

/* What the end should reach in one of the rated tests, or NAN. */
static double like_gbps(const struct campaign *c, const struct end *end, size_t rated)
{
    double median = c->likes[end->like].median_gbps[rated];

    return isnan(median) ? NAN : fmin(median, gates_limit_gbps(c, end, telling_pass(end)->load));
}

static double warn_gbps(const struct campaign *c, const struct end *end, size_t rated)
{
    return c->settings->warn_ratio *
           fmin(like_gbps(c, end, rated), like_gbps(c, telling_pass(end)->partner, rated));
}

/* Its best figure counts, so that one slow partner does not make it lag. */
static bool lags_in(const struct campaign *c, const struct end *end, size_t rated)
{
    return end->passes[0].round && end->best_gbps[rated] > 0 &&
           end->best_gbps[rated] < warn_gbps(c, end, rated);
}

/* Whether a partner has shown that it can do better, so that it did not hold this end back. */
static bool lags_by_itself(const struct campaign *c, const struct end *end, size_t rated)
{
    for (size_t i = 0; i < COUNT_OF(end->passes); i++) {
        const struct pass *pass = end->soak ? end->soak : &end->passes[i];
        const struct end *partner = pass->partner;

        if (pass->round && partner->best_gbps[rated] > end->best_gbps[rated] &&
            !lags_in(c, partner, rated))
            return true;
    }
    return false;
}

/* Of two ends that lag together, one speaks for both, unless the other is known to be the cause. */
static bool speaks_for_both(const struct campaign *c, const struct end *end, size_t rated)
{
    const struct end *partner = telling_pass(end)->partner;

    if (!lags_in(c, partner, rated))
        return true;
    if (lags_by_itself(c, partner, rated))
        return false;
    return telling_pass(partner)->partner != end || node_is_partner(c, partner->node) ||
           end->node < partner->node;
}

static void warn(struct campaign *c, const struct end *end, size_t rated, bool by_itself)
{
    struct finding *finding = finding_make(
        c->arena, FINDING_SLOW, SEVERITY_WARNING, end->node, end_label(c, end),
        "%s at %s Gb/s %s, %s of the median of like rails", rated ? "writes" : "reads",
        figure(end->best_gbps[rated]).text, end->soak ? "in a soak's worst interval" : "at best",
        figure(end->best_gbps[rated] / c->likes[end->like].median_gbps[rated]).text);

    strings_addf(&finding->evidence, "it passes the gates, and is under %s of %s Gb/s; %s",
                 figure(c->settings->warn_ratio).text, figure(like_gbps(c, end, rated)).text,
                 by_itself ? "a partner of its was faster with others"
                           : "nothing shows which of the two ends holds it back");
    finding->peer = by_itself ? NONE : telling_pass(end)->partner->node;
    demands_add_end(c, finding, end);
    if (!by_itself)
        demands_add_end(c, finding, telling_pass(end)->partner);
    finding->demand.tests = 1u << (rated ? TEST_WRITE : TEST_READ);
    finding->demand.gate_gbps = warn_gbps(c, end, rated);
    finding->demand.soak = end->soak;
    finding_advise(finding, "a job waits for its slowest rail: see its trend in railcheck history");
    finding_file_verdict(c, finding);
}

static void hold_against_fleet(struct campaign *c, const struct end *end)
{
    for (size_t rated = 0; rated < RATED_TESTS; rated++) {
        if (!lags_in(c, end, rated))
            continue;
        if (lags_by_itself(c, end, rated) || speaks_for_both(c, end, rated))
            warn(c, end, rated, lags_by_itself(c, end, rated));
        return;
    }
}

void laggards_draw(struct campaign *c)
{
    for (size_t n = 0; c->settings->min_ratio > 0 && n < c->node_count; n++) {
        for (size_t i = 0; !node_is_partner(c, n) && i < c->nodes[n].end_count; i++) {
            const struct end *end = &c->nodes[n].ends[i];

            if (end_is_rdma(c, end) && end->standing == STANDING_CLEAR &&
                !end_hca(c, end)->accused && !end_hca(c, end)->condemned)
                hold_against_fleet(c, end);
        }
    }
}
