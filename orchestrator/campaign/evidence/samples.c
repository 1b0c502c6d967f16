#include "campaign/evidence/samples.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "campaign/evidence/counters.h"
#include "campaign/evidence/gates.h"
#include "campaign/evidence/host_limits.h"
#include "campaign/fleet/ceilings.h"
#include "common/number_text.h"

enum {
    SOAK_STALL_MS = 1000 /* longer than a lost packet takes to be sent again */
};

/* A job while it is read. */
struct reading {
    struct evidence *e;
    struct batch *batch;
    const struct job *job;
    const struct job_result *samples;
    struct result results[RDMA_RAILS_MAX];
    unsigned seen[RDMA_RAILS_MAX][2];     /* by direction, a bit for each test */
    unsigned measured[RDMA_RAILS_MAX][2]; /* those that gave a figure */
};

static void clear_result(struct result *result)
{
    if (result->failure) {
        free(result->failure->error);
        free(result->failure->logs[0]);
        free(result->failure->logs[1]);
    }
    free(result->failure);
    free(result->losses);
    free(result->limit);
}

void samples_free_result(struct result *result)
{
    clear_result(result);
    free(result);
}

/* A cloud caps a guest below its link without saying so, and IPoIB is bound by the processor. */
static double tcp_ceiling_gbps(const struct reading *r, size_t lane, int side)
{
    const struct netdev_facts *netdev = r->job->lanes[lane].ends[side].netdev;

    if (!r->job->facts[side]->guest && netdev->kind != NETDEV_IPOIB)
        return netdev->link_gbps;
    if (netdev->link_gbps > 0 && isnan(r->e->settings->tcp_min_gbps))
        output_note(r->e->out,
                    "TCP had no floor in guests or over IPoIB, where the link's speed is no "
                    "measure of it; --tcp-min-gbps gives one");
    return NAN;
}

static bool is_mere_load(const struct end *end)
{
    return end_is_clear(end) && !end->verdict.wants_neighbour;
}

static bool is_under_suspicion(const struct end *end)
{
    return end->verdict.charged && !end_is_clear(end);
}

static void begin_result(struct reading *r, size_t lane, struct rail_set load)
{
    struct evidence *e = r->e;
    struct end *ends[2] = {batch_end(e, r->batch, lane, 0), batch_end(e, r->batch, lane, 1)};
    struct result *result = &r->results[lane];

    *result = (struct result){
        {ends[0], ends[1]},
        .pair = (uint32_t)r->job->pair,
        .job = e->job_count,
        .round = r->batch->round,
        .lost_packets = NAN,
        .among_others = r->job->lane_count > 1,
        .soak = r->job->soak_ms > 0,
        .far = ends[0]->leaf && ends[1]->leaf ? ends_cross(ends[0], ends[1]) : r->batch->far,
        .retest = is_under_suspicion(ends[0]) || is_under_suspicion(ends[1]) ||
                  (ends[0]->result_count &&
                   ends[0]->results[ends[0]->result_count - 1]->pair == r->job->pair)};
    for (int side = 0; side < 2; side++) {
        const struct fleet_node *node = e->nodes[ends[side]->node].of;

        if (check_rows[r->job->check].traffic == TRAFFIC_STREAM)
            result->ceiling_gbps[side] = (float)tcp_ceiling_gbps(r, lane, side);
        if (r->job->check != CHECK_RDMA)
            continue;
        result->ceiling_gbps[side] = (float)ceiling_gbps(node, end_port(e, ends[side]), load);
        result->shared[side] = ceiling_limit(node, end_port(e, ends[side]), load) != NULL;
        if (isnan(result->ceiling_gbps[side]) && isnan(e->settings->min_gbps))
            output_note(e->out,
                        "some ports report no rate, so they had no floor; --min-gbps gives one");
    }
}

static bool mentions(const char *line, const char *hca)
{
    size_t length = strcspn(hca, ":");

    for (const char *at = line; (at = memmem(at, strlen(at), hca, length)); at += length)
        if (!isalnum((unsigned char)at[length]))
            return true;
    return false;
}

/* The log's last line about this HCA, since other rails went on after it; else its last of all. */
static char *last_words(const struct strings *log, const char *hca)
{
    for (size_t i = log->count; hca && *hca && *hca != ':' && i > 0; i--)
        if (mentions(log->items[i - 1], hca))
            return xstrdup(log->items[i - 1]);
    return log->count ? xstrdup(log->items[log->count - 1]) : NULL;
}

/* Why the sample ends its lane whatever the gates say, or NULL. */
static const char *failure_of(const struct reading *r, const struct sample *sample)
{
    if (sample->outcome != OUTCOME_MEASURED)
        return sample->detail ? sample->detail : "it failed";
    if (rated_of(sample->test) != UNKNOWN && !(sample->gbps > 0))
        return "nothing was moved";
    if (r->job->soak_ms && sample->stalled_ms >= SOAK_STALL_MS)
        return arena_text(r->e->out->arena, "it moved nothing for %s s during the soak",
                          figure(sample->stalled_ms / 1000.0).text);
    return NULL;
}

static void take_failure(struct reading *r, const struct sample *sample, const char *error)
{
    struct result *result = &r->results[sample->lane];
    enum trouble trouble = sample->outcome == OUTCOME_CORRUPT ? TROUBLE_CORRUPT : TROUBLE_DEAD;

    if (result->failure && result->failure->trouble >= trouble)
        return;
    if (!result->failure) {
        result->failure = xcalloc(1, sizeof *result->failure);
        for (int side = 0; side < 2; side++)
            result->failure->logs[side] =
                last_words(&r->samples->logs[side], end_label(r->e, result->ends[side]));
    }
    free(result->failure->error);
    result->failure->error = xstrdup(error);
    result->failure->trouble = trouble;
    result->failure->test = sample->test;
    result->failure->from = sample->from;
    result->failure->one_way = r->measured[sample->lane][!sample->from] >> sample->test & 1;
}

static bool way_back_is_held(const struct job_result *samples, const struct sample *sample)
{
    for (const struct sample *back = samples->samples;
         back < samples->samples + samples->sample_count; back++)
        if (back->lane == sample->lane && back->test == sample->test && back->from != sample->from)
            return back->strain.held_back;
    return false;
}

static bool same_figure(double a, double b)
{
    return a < b * SAME_FIGURE && b < a * SAME_FIGURE;
}

/*
 * A card that cannot keep up holds its senders back just as a crowded switch does, and on
 * InfiniBand no counter tells the two apart. But the card does so in one direction only, and to the
 * same rate whoever sends.
 */
static bool is_receiver_s_doing(const struct reading *r, const struct sample *sample,
                                enum rated rated)
{
    struct end *const *ends = r->results[sample->lane].ends, *receiver = ends[!sample->from];
    struct held_back *held = &receiver->held_back[rated];

    if (way_back_is_held(r->samples, sample))
        return false;
    if (!same_figure(held->gbps, sample->gbps))
        *held = (struct held_back){(float)sample->gbps, false, ends[sample->from]};
    held->own |= held->sender != ends[sample->from];
    for (size_t i = 0; held->own && i < receiver->result_count; i++) {
        struct result *earlier = receiver->results[i];
        int from = !result_side(earlier, receiver);

        if (same_figure(earlier->gbps[rated][from], sample->gbps))
            earlier->excused &= (uint16_t)~aspect_of(rated, from);
    }
    return held->own;
}

/* Whether a figure was taken under congestion that the two ends did not cause. */
static bool is_congested(const struct reading *r, const struct sample *sample, enum rated rated)
{
    bool rdma = r->job->check == CHECK_RDMA;

    /* On an idle node, bytes in surplus are those that a bad link had to send again. */
    for (int side = 0; side < 2; side++)
        if (r->e->nodes[r->job->nodes[side]].in_use && (!rdma || sample->strain.surplus[side]))
            return true;
    return rdma && sample->strain.held_back && !is_receiver_s_doing(r, sample, rated);
}

static bool is_over_limit(const struct reading *r, const struct sample *sample)
{
    return sample->test == TEST_LATENCY && r->e->settings->max_latency_us > 0 &&
           sample->latency_us > r->e->settings->max_latency_us;
}

static enum lane_state state_by_one_side(const struct sample *sample)
{
    if (sample->outcome == OUTCOME_NOT_TESTABLE)
        return test_check(sample->test) == CHECK_RDMA ? LANE_UNMEASURED : LANE_WAIVED;
    return sample->outcome == OUTCOME_BLOCKED || sample->outcome == OUTCOME_LIMITED
               ? LANE_UNMEASURED
               : LANE_BROKEN;
}

static void read_sample(struct reading *r, const struct sample *sample)
{
    struct result *result = &r->results[sample->lane];
    const char *error = failure_of(r, sample);
    int rated = rated_of(sample->test);

    r->seen[sample->lane][sample->from] |= 1u << sample->test;
    if (outcome_is_one_sided(sample->outcome)) {
        r->batch->lanes[sample->lane].state = state_by_one_side(sample);
        r->batch->lanes[sample->lane].problem = arena_text(
            r->e->out->arena, "%s: %s", node_id(r->e, r->job->nodes[sample->side]), error);
        return;
    }
    if (error) {
        take_failure(r, sample, error);
        return;
    }
    r->measured[sample->lane][sample->from] |= 1u << sample->test;
    if (rated != UNKNOWN) {
        result->gbps[rated][sample->from] = (float)sample->gbps;
        if (is_congested(r, sample, (enum rated)rated))
            result->excused |= (uint16_t)(aspect_of((enum rated)rated, sample->from) |
                                          ASPECT_LATENCY | ASPECT_LOSS);
        if (sample->detail && !result->limit)
            result->limit = xstrdup(sample->detail);
    } else if (sample->test == TEST_LATENCY && sample->latency_us > 0) {
        result->over_limit |= is_over_limit(r, sample);
        result->worst_latency_us = fmaxf(result->worst_latency_us, (float)sample->latency_us);
        if (!(result->latency_us > 0 && result->latency_us < sample->latency_us))
            result->latency_us = (float)sample->latency_us;
    }
}

static void read_losses(struct reading *r)
{
    const struct job_result *samples = r->samples;

    for (const struct counter_reading *at = samples->readings;
         at < END_OF(samples->readings, samples->reading_count); at++) {
        struct result *result = &r->results[at->lane];
        struct strings words = {0};
        double losses = counters_count_losses(&at->window, &words);

        if (!isnan(losses))
            result->lost_packets = fmaxf(result->lost_packets, 0) + (float)losses;
        if (counters_are_many_losses(losses, result->gbps[RATED_WRITE][0], at->window.elapsed_ms)) {
            char *earlier = result->losses;

            result->losses = xasprintf("%s%son %s, %s", earlier ? earlier : "", earlier ? "; " : "",
                                       node_id(r->e, r->job->nodes[at->side]),
                                       arena_join(r->e->out->arena, &words));
            free(earlier);
        }
        strings_free(&words);
    }
}

static double link_gbps(const struct job_lane *lane)
{
    return fmin(lane->ends[0].port->gbps, lane->ends[1].port->gbps);
}

/* A rail is held against the others of its link rate, each by its slower direction. */
static void find_rivals(struct reading *r)
{
    for (size_t lane = 0; lane < r->job->lane_count; lane++) {
        for (size_t other = 0; other < r->job->lane_count; other++) {
            if (islessgreater(link_gbps(&r->job->lanes[lane]), link_gbps(&r->job->lanes[other])))
                continue;
            for (enum rated rated = 0; rated < RATED_COUNT; rated++) {
                const float *gbps = r->results[other].gbps[rated];
                float *rival = &r->results[lane].rival_gbps[rated];

                *rival = fmaxf(*rival, r->job->one_way ? gbps[0] : fminf(gbps[0], gbps[1]));
            }
        }
    }
}

static void record(const struct reading *r, const struct sample *sample,
                   enum measurement_status status, const char *error)
{
    const struct end *const *ends = r->batch->lanes[sample->lane].ends;
    const struct end *from = ends[sample->from], *to = ends[!sample->from];

    output_record(
        r->e->out,
        (struct record){RECORD_MEASUREMENT, .measurement = {.pair = r->job->pair,
                                                            .test = sample->test,
                                                            .status = status,
                                                            .node = {from->node, to->node},
                                                            .hca = {from->port, to->port},
                                                            .address = {from->address, to->address},
                                                            .gbps = sample->gbps,
                                                            .latency_us = sample->latency_us,
                                                            .figures = sample->figures,
                                                            .error = error}});
}

/* Why the sample does not pass its gate, or NULL. An experiment has no gates. */
static const char *gate_missed_by(const struct reading *r, const struct sample *sample)
{
    const struct result *result = &r->results[sample->lane];
    int rated = rated_of(sample->test);

    if (is_over_limit(r, sample))
        return arena_text(r->e->out->arena, "%s us is over the limit of %s us",
                          figure(sample->latency_us).text,
                          figure(r->e->settings->max_latency_us).text);
    if (rated == UNKNOWN || r->batch->purpose == PURPOSE_LIMIT ||
        !(result->gbps[rated][sample->from] <
          gates_highest(gates_of(r->e, result, (enum rated)rated, SIDE_EITHER))))
        return NULL;
    return gates_explain(r->e, result, (enum rated)rated, sample->from);
}

static void judge_sample(struct reading *r, const struct sample *sample)
{
    struct batch_lane *lane = &r->batch->lanes[sample->lane];
    const struct result *result = &r->results[sample->lane];
    int rated = rated_of(sample->test);
    bool one_sided = outcome_is_one_sided(sample->outcome);
    bool congested =
        result->excused & (rated != UNKNOWN ? aspect_of((enum rated)rated, sample->from)
                           : sample->test == TEST_LATENCY ? ASPECT_LATENCY
                                                          : 0);
    const char *error = one_sided ? lane->problem : failure_of(r, sample);
    enum measurement_status status =
        one_sided && lane->state != LANE_BROKEN ? MEASUREMENT_SKIPPED : MEASUREMENT_FAIL;

    if (congested && sample->figures)
        json_object_set_new(sample->figures, "congested", json_true());
    if (!error && (error = gate_missed_by(r, sample))) {
        error = congested ? arena_text(r->e->out->arena, "%s, under congestion", error) : error;
        if (!lane->problem) {
            lane->problem = sample->gbps > 0 ? arena_text(r->e->out->arena, "%s Gb/s, %s",
                                                          figure(sample->gbps).text, error)
                                             : error;
            lane->trouble = rated == UNKNOWN ? TROUBLE_LATENCY : TROUBLE_SLOW;
            lane->test = sample->test;
        }
    }
    if (error && r->samples->broken && status == MEASUREMENT_FAIL &&
        sample->outcome != OUTCOME_CORRUPT)
        record(r, sample, MEASUREMENT_SKIPPED,
               arena_text(r->e->out->arena, "%s (%s)", r->samples->broken, error));
    else
        record(r, sample, error ? status : MEASUREMENT_PASS, error);
}

/* Records what was not measured as that, and returns whether there is any. */
static bool record_gaps(const struct reading *r, size_t lane)
{
    const char *why = r->samples->broken ? r->samples->broken
                      : r->batch->lanes[lane].problem || r->results[lane].failure
                          ? "not run after the failure before it"
                          : "the agent gave no figure";
    bool any = false;

    for (enum test test = 0; test < TEST_COUNT; test++) {
        for (int from = 0; from < (r->job->one_way ? 1 : 2); from++) {
            if (!((r->job->tests & ~r->seen[lane][from]) >> test & 1))
                continue;
            record(r, &(struct sample){lane, test, from, .gbps = NAN, .latency_us = NAN},
                   MEASUREMENT_SKIPPED, why);
            any = true;
        }
    }
    return any;
}

/* Its latest result, if that is of the same pair. */
static struct result *result_in_pair(const struct end *end, size_t pair)
{
    struct result *last = end && end->result_count ? end->results[end->result_count - 1] : NULL;

    return last && last->pair == pair ? last : NULL;
}

static void judge_lane(struct reading *r, size_t at)
{
    struct batch_lane *lane = &r->batch->lanes[at];
    struct result *result = &r->results[at],
                  *rail = result_in_pair(result->ends[0]->rdma, r->job->pair);
    bool gaps = record_gaps(r, at);

    if (result->failure && !lane->state) {
        lane->trouble = result->failure->trouble;
        lane->test = result->failure->test;
        lane->problem = arena_text(r->e->out->arena, "%s", result->failure->error);
    }
    if (r->samples->broken && !(result->failure && result->failure->trouble == TROUBLE_CORRUPT)) {
        lane->state = LANE_UNRUN;
    } else if (!lane->state && rail && rail->failure) {
        /* A ping over a rail whose RDMA has just failed is evidence in that case, and no case of
         * its own. */
        rail->ping_passed = !lane->problem && !gaps;
        lane->state = lane->problem ? LANE_WAIVED : gaps ? LANE_UNMEASURED : LANE_PASSED;
    } else if (!lane->state) {
        lane->state = lane->problem ? LANE_FAILED : gaps ? LANE_UNMEASURED : LANE_PASSED;
    }
    if (lane->state == LANE_UNMEASURED && !lane->problem)
        lane->problem = "a sample is missing";
}

/* A soak is one result, with the worst of its jobs' figures. */
static void add_to_soak(struct result *soak, struct result *next)
{
    for (int at = 0; at < 2 * RATED_COUNT; at++)
        if (next->gbps[at / 2][at % 2] > 0)
            soak->gbps[at / 2][at % 2] =
                fminf(soak->gbps[at / 2][at % 2], next->gbps[at / 2][at % 2]);
    soak->excused |= next->excused;
    soak->failure = next->failure;
    next->failure = NULL;
    clear_result(next);
}

static struct result *keep_result(struct evidence *e, const struct result *draft)
{
    struct result *result = xcalloc(1, sizeof *result);

    *result = *draft;
    result->place = (uint32_t)e->result_count;
    *APPEND(e->results, e->result_count) = result;
    for (int side = 0; side < 2; side++)
        *APPEND(result->ends[side]->results, result->ends[side]->result_count) = result;
    return result;
}

static void keep_lane(struct reading *r, size_t at)
{
    struct batch_lane *lane = &r->batch->lanes[at];
    struct result *result =
        r->batch->soak_goes_on ? result_in_pair(r->results[at].ends[0], r->job->pair) : NULL;

    if (result && !result->failure)
        add_to_soak(result, &r->results[at]);
    else
        result = keep_result(r->e, &r->results[at]);
    gates_grade(r->e, result);
    result->stored_as_slow = result->failed & ASPECTS_SLOW;
    lane->result = result;
    r->e->last_round = result->round > r->e->last_round ? result->round : r->e->last_round;
    for (int side = 0; side < 2 && lane->state == LANE_PASSED; side++)
        result->ends[side]->exhausted = false;
}

/* Slow rails that are faster with no other load are held back by their host. */
static void take_alone(const struct reading *r, size_t at)
{
    const struct result *result = &r->results[at];
    struct end *end = result->ends[0];
    enum rated rated = (enum rated)rated_of((enum test)__builtin_ctz(r->job->tests));
    float gbps = fminf(result->gbps[rated][0], result->gbps[rated][1]);
    bool faster = r->batch->lanes[at].state == LANE_PASSED &&
                  gbps > end->verdict.best_gbps[rated] * SAME_FIGURE;

    /* A figure under the one that it gives with all rails loaded is noise. */
    if (result->failure || !(gbps * SAME_FIGURE > end->verdict.best_gbps[rated]))
        return;
    if (result->among_others) {
        end->held_apart = faster;
        return;
    }
    end->alone_gbps = gbps;
    end->alone = faster ? MEASUREMENT_PASS : MEASUREMENT_FAIL;
}

static bool gave_result(const struct batch_lane *lane)
{
    return lane->state == LANE_PASSED || lane->state == LANE_FAILED;
}

static void keep_results(struct reading *r)
{
    size_t count = r->job->lane_count, results = 0, failed = 0, load = 0;
    enum purpose purpose = r->batch->purpose;

    for (size_t i = 0; i < count; i++) {
        results += gave_result(&r->batch->lanes[i]);
        failed += r->batch->lanes[i].state == LANE_FAILED;
        load += r->job->check == CHECK_RDMA && gave_result(&r->batch->lanes[i]) &&
                !r->results[i].failure;
    }
    if (purpose == PURPOSE_LIMIT && !r->samples->broken)
        host_limits_take(r->e, r->batch->step, r->results, count);
    for (size_t i = 0; i < count; i++) {
        struct result *result = &r->results[i];

        if (purpose == PURPOSE_ALONE && gave_result(&r->batch->lanes[i]))
            take_alone(r, i);
        result->load = (uint8_t)load;
        result->as_load = purpose == PURPOSE_RETEST && is_mere_load(result->ends[0]) &&
                          is_mere_load(result->ends[1]);
        result->tidy = results == count;
        result->whole = failed == count && (count > 1 || r->job->check != CHECK_RDMA);
        if (gave_result(&r->batch->lanes[i]) &&
            (purpose == PURPOSE_SURVEY || purpose == PURPOSE_RETEST))
            keep_lane(r, i);
        else
            clear_result(result);
    }
}

void samples_take(struct evidence *e, struct batch *batch, const struct job_result *samples)
{
    struct reading r;
    struct rail_set load = {0};

    r.e = e;
    r.batch = batch;
    r.job = batch->job;
    r.samples = samples;
    e->job_count++;
    for (size_t i = 0; i < r.job->lane_count; i++)
        rail_set_add(&load, end_lane(e, batch->lanes[i].ends[0])->rail);
    for (size_t i = 0; i < r.job->lane_count; i++) {
        batch->lanes[i] = (struct batch_lane){{batch->lanes[i].ends[0], batch->lanes[i].ends[1]}};
        r.seen[i][0] = r.seen[i][1] = r.measured[i][0] = r.measured[i][1] = 0;
        begin_result(&r, i, load);
    }
    for (size_t i = 0; i < samples->sample_count; i++)
        read_sample(&r, &samples->samples[i]);
    if (r.job->check == CHECK_RDMA) {
        read_losses(&r);
        find_rivals(&r);
    }
    for (size_t i = 0; i < samples->sample_count; i++)
        judge_sample(&r, &samples->samples[i]);
    for (size_t i = 0; i < r.job->lane_count; i++)
        judge_lane(&r, i);
    keep_results(&r);
}
