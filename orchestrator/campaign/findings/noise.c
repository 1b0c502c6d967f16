#include "campaign/findings/noise.h"

#include <math.h>
#include <stdlib.h>

#include "campaign/evidence/chance.h"
#include "campaign/evidence/gates.h"
#include "campaign/findings/phrases.h"
#include "campaign/findings/unresolved.h"
#include "common/number_text.h"
#include "common/statistics.h"

#define MANY_ON_A_LANE 0.02 /* of its crossings */

enum {
    MANY = 3
};

/* Failures of one trouble, among the results of their kind. */
struct noise {
    const struct result *example;
    size_t failures;
    size_t far;
    struct rail_set rails;
    size_t rail_count;
    size_t last_rail;
    unsigned checks;
    int first_round;
    int last_round;
    struct strings *nodes;
};

static void add(const struct findings *f, struct noise *noise, const struct result *result)
{
    size_t rail = end_lane(f->e, result->ends[0])->rail;

    if (!noise->failures++)
        *noise =
            (struct noise){result, 1, .first_round = result->round, .nodes = arena_list(f->arena)};
    noise->far += result->far;
    if (rail != NONE && !rail_set_has(&noise->rails, rail)) {
        rail_set_add(&noise->rails, rail);
        noise->rail_count++;
        noise->last_rail = rail;
    }
    noise->checks |= 1u << end_lane(f->e, result->ends[0])->check;
    noise->last_round = result->round > noise->last_round ? result->round : noise->last_round;
    for (int side = 0; side < 2; side++)
        strings_add(noise->nodes, node_id(f->e, result->ends[side]->node));
}

static bool is_across(const struct noise *noise)
{
    return noise->far * 10 >= noise->failures * 9;
}

/* Their share of the results of the same check, rails and distance. */
static double percent_of(const struct evidence *e, const struct noise *noise)
{
    size_t all = 0;

    for (size_t i = 0; i < e->result_count; i++) {
        const struct lane *lane = end_lane(e, e->results[i]->ends[0]);

        all += noise->checks >> lane->check & 1 &&
               (lane->rail == NONE || rail_set_has(&noise->rails, lane->rail)) &&
               (e->results[i]->far || !is_across(noise));
    }
    return 100 * (double)noise->failures / (double)(all > noise->failures ? all : noise->failures);
}

static void file(struct findings *f, const struct noise *noise, enum severity severity,
                 const char *message, const char *advice)
{
    const char *rail = noise->rail_count == 1 ? f->e->fleet->rails[noise->last_rail].name : NULL;
    struct finding *finding =
        finding_make(f->arena, FINDING_FABRIC, severity, NONE, rail, "%s", message);
    bool lossy = !(noise->example->failed & ~(unsigned)ASPECT_LOSS);

    finding->cause = lossy ? CAUSE_LOSS : CAUSE_UNKNOWN;
    strings_addf(&finding->evidence, "%s, among %s%s", counted(noise->failures, "connection").text,
                 arena_fold(f->arena, noise->nodes),
                 lossy ? "" : "; each of these ports has also passed");
    strings_addf(&finding->evidence, "for example, %s",
                 lossy ? noise->example->losses
                       : phrases_failure(f, noise->example, noise->example->ends[0]));
    finding->demand.check = end_lane(f->e, noise->example->ends[0])->check;
    finding_advise(finding, "%s", advice);
    filing_add_verdict(f, finding);
}

/* Whether, on each lane, so many crossings have failed that they are one matter. */
static bool *find_failing_lanes(const struct findings *f, const bool *told)
{
    const struct evidence *e = f->e;
    size_t(*counts)[2] = xcalloc(e->lane_count, sizeof *counts);
    bool *many = xcalloc(e->lane_count, sizeof *many);

    for (size_t i = 0; i < e->result_count; i++) {
        const struct result *result = e->results[i];

        counts[result->ends[0]->lane][0] += result->far;
        counts[result->ends[0]->lane][1] +=
            result->far && result->failed & ASPECT_DEAD && !told[i] &&
            unresolved_is_fluke(f, result) &&
            result->ends[0]->verdict.failed_partners[TROUBLE_DEAD] < 2 &&
            result->ends[1]->verdict.failed_partners[TROUBLE_DEAD] < 2 && !result->retest;
    }
    for (size_t i = 0; i < e->lane_count; i++)
        many[i] =
            counts[i][1] >= MANY && (double)counts[i][1] >= MANY_ON_A_LANE * (double)counts[i][0];
    free(counts);
    return many;
}

/* The same for all connections, if they are of so many separate pairs that no node explains them.
 */
static bool fail_all_over(const struct findings *f, const bool *told)
{
    const struct evidence *e = f->e;
    bool *seen = xcalloc(e->node_count, sizeof *seen);
    size_t failures = 0, all = 0, pairs = 0;

    for (size_t i = 0; i < e->result_count; i++) {
        const struct result *result = e->results[i];
        bool *a = &seen[result->ends[0]->node], *b = &seen[result->ends[1]->node];

        all += end_is_rdma(e, result->ends[0]);
        if (!(result->failed & ASPECT_DEAD) || told[i] || !unresolved_is_fluke(f, result) ||
            chance_of(e, result, TROUBLE_DEAD).sudden)
            continue;
        failures++;
        if (!*a && !*b) {
            *a = *b = true;
            pairs++;
        }
    }
    free(seen);
    return pairs > MANY && (double)failures >= MANY_ON_A_LANE * (double)all;
}

void noise_draw_dead(struct findings *f, bool *told)
{
    const struct evidence *e = f->e;
    bool *many = find_failing_lanes(f, told), all_over = fail_all_over(f, told);
    struct noise stalled = {0}, scattered = {0};

    for (size_t i = 0; i < e->result_count; i++) {
        const struct result *result = e->results[i];
        struct chance chance;

        if (!(result->failed & ASPECT_DEAD) || told[i] || !unresolved_is_fluke(f, result))
            continue;
        chance = chance_of(e, result, TROUBLE_DEAD);
        if (!chance.common && !all_over && !(result->far && many[result->ends[0]->lane]))
            continue;
        add(f, chance.common && chance.sudden ? &stalled : &scattered, result);
        told[i] = true;
    }
    if (scattered.failures)
        file(f, &scattered,
             scattered.failures >= MANY && scattered.failures * 4 > stalled.failures
                 ? SEVERITY_FAULT
                 : SEVERITY_WARNING,
             arena_text(f->arena,
                        "%s%% of %s carried no traffic, and no card or leaf explains that",
                        figure(percent_of(e, &scattered)).text,
                        is_across(&scattered) ? "connections across the spine" : "connections"),
             is_across(&scattered)
                 ? "a link or switch of the spine drops some flows: check the uplinks"
                 : "check the switches, and what all nodes share");
    if (stalled.failures)
        file(f, &stalled, SEVERITY_WARNING,
             arena_text(f->arena, "stalled in round %d%s, and then worked again",
                        stalled.first_round,
                        stalled.last_round > stalled.first_round ? " and later" : ""),
             "see the logs of the switches and the subnet manager for that time");
    free(many);
}

/* The median share of its gate's reference that a slow figure reached. */
static double usual_percent(const struct findings *f, const bool *told)
{
    const struct evidence *e = f->e;
    double *shares = NULL, median;
    size_t count = 0;

    for (size_t i = 0; i < e->result_count; i++) {
        const struct result *result = e->results[i];

        if (result->failed & ASPECTS_SLOW && !told[i] && !result->account &&
            end_is_rdma(e, result->ends[0])) {
            int at = __builtin_ctz(result->failed & ASPECTS_SLOW);
            const struct peer_class *class = &e->classes[result->ends[0]->peer_class];
            double reference = fmax(fmax(class->median_gbps[at / 2], class->top_gbps[at / 2]),
                                    result->rival_gbps[at / 2]);

            if (reference > 0)
                *APPEND(shares, count) = result->gbps[at / 2][at % 2] / reference;
        }
    }
    median = statistics_upper_median(shares, count);
    free(shares);
    return 100 * median;
}

void noise_draw_slow(struct findings *f, const bool *told)
{
    const struct evidence *e = f->e;
    struct noise slow = {0};
    double usual;

    for (size_t i = 0; i < e->result_count; i++)
        if ((e->results[i]->failed & ASPECTS_SLOW || e->results[i]->over_limit) && !told[i] &&
            unresolved_is_fluke(f, e->results[i]))
            add(f, &slow, e->results[i]);
    if (slow.failures && slow.failures < MANY && f->progress != PROGRESS_RUNNING)
        output_note(f->out, "%s; it did not come back, and is held against nobody",
                    phrases_failure(f, slow.example, slow.example->ends[0]));
    if (slow.failures < MANY)
        return;
    usual = usual_percent(f, told);
    file(f, &slow, SEVERITY_WARNING,
         arena_text(f->arena, "%s%% of %s were slow%s, and no card or leaf explains that",
                    figure(percent_of(e, &slow)).text,
                    is_across(&slow) ? "connections across the spine" : "connections",
                    isnan(usual) ? ""
                                 : arena_text(f->arena, ", at about %.0f%% of the best", usual)),
         is_across(&slow) ? "flows that collide, or a spine that is oversubscribed, do this; if "
                            "neither is expected, check the uplinks"
                          : "see what else used the fabric or the nodes at that time");
}

void noise_draw_losses(struct findings *f, const bool *told)
{
    const struct evidence *e = f->e;
    struct noise lossy = {0};

    for (size_t i = 0; i < e->result_count; i++)
        if (e->results[i]->losses && !told[i] && !e->results[i]->account &&
            !(e->results[i]->failed & ~(unsigned)ASPECT_LOSS))
            add(f, &lossy, e->results[i]);
    if (lossy.failures >= MANY)
        file(f, &lossy, SEVERITY_WARNING,
             arena_text(f->arena, "%s%% of %s lost packets, and no card or leaf explains that",
                        figure(percent_of(e, &lossy)).text,
                        is_across(&lossy) ? "connections across the spine" : "connections"),
             "check the switches' buffers and flow control, and what all nodes share");
}
