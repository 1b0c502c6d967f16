/* What the made-up fleet does when it is measured. Times are those of the real checks. */
#include <math.h>

#include "common/random.h"
#include "tests/sim/sim.h"

enum {
    SETUP_MS = 500,
    TRANSFER_MS = 2200,
    SHORT_TEST_MS = 300,
    STALL_MS = 3000,
    PROBE_STALL_MS = 1000,
    PING_MS = 500,
    TCP_MS = 10500,
};

#define LINE_GBPS 196.0
#define PCIE_GBPS 215.0 /* 16 GT/s x16 */

static double uniform(struct sim *sim)
{
    return (double)(random_next(&sim->random) >> 11) * 0x1p-53;
}

static double line_gbps(const struct sim_hca *hca)
{
    return hca->line_gbps > 0 ? hca->line_gbps : LINE_GBPS;
}

/* A rail's even share of a limit, where 0 is no limit. */
static double share_of(double gbps, unsigned loaded)
{
    return gbps > 0 ? gbps / fmax(__builtin_popcount(loaded), 1) : INFINITY;
}

static double end_gbps(const struct sim_node *node, size_t rail, bool sends, unsigned loaded)
{
    int sharing = node->bottleneck >> rail & 1 ? __builtin_popcount(node->bottleneck & loaded) : 1;
    double most = sharing > 1 ? PCIE_GBPS / sharing : line_gbps(&node->hcas[rail]);

    most = fmin(most, share_of(node->uplink_gbps, loaded));
    if (node->hcas[rail].loaded_gbps > 0 &&
        (size_t)__builtin_popcount(loaded) == node->report.facts.hca_count)
        most = fmin(most, node->hcas[rail].loaded_gbps);
    switch (node->hcas[rail].fault) {
    case FAULT_DEAD:
    case FAULT_IP_ONLY:
    case FAULT_ABSENT:
        return 0;
    case FAULT_CANNOT_SEND:
        return sends ? 0 : most;
    case FAULT_SLOW:
        return fmin(most, LINE_GBPS / 2);
    case FAULT_RECEIVES_SLOWLY:
        return sends ? most : fmin(most, LINE_GBPS / 2);
    case FAULT_SOMEWHAT_SLOW:
        return fmin(most, LINE_GBPS * 0.68);
    default:
        return most;
    }
}

static unsigned dead_switches(const struct sim *sim, const struct sim_group *group)
{
    return group->mended_at_ms && sim->now_ms >= group->mended_at_ms ? 0 : group->dead_switches;
}

static double fabric_gbps(const struct sim *sim, size_t from, size_t to, size_t rail)
{
    const struct sim_group *a = sim_group_of(sim, from), *b = sim_group_of(sim, to);
    size_t crossing = a->crossing_now > b->crossing_now ? a->crossing_now : b->crossing_now;

    if ((dead_switches(sim, a) | dead_switches(sim, b)) >> rail & 1 ||
        sim->nodes[from].hcas[rail].path_to == to + 1)
        return 0;
    if (a == b)
        return INFINITY;
    if ((a->dead_uplinks | b->dead_uplinks) >> rail & 1)
        return 0;
    if (sim->uplink_pairs && crossing > sim->uplink_pairs)
        return LINE_GBPS * (double)sim->uplink_pairs / (double)crossing;
    return INFINITY;
}

static bool corrupts(struct sim_hca *hca)
{
    bool once = hca->fault == FAULT_CORRUPT_ONCE;

    if (once)
        hca->fault = FAULT_NONE;
    return once || hca->fault == FAULT_CORRUPT;
}

double sim_transfer(struct sim *sim, size_t from, size_t to, size_t rail, unsigned loaded)
{
    double gbps = fmin(fabric_gbps(sim, from, to, rail),
                       fmin(end_gbps(&sim->nodes[from], rail, true, loaded),
                            end_gbps(&sim->nodes[to], rail, false, loaded)));

    if (gbps > 0 &&
        (corrupts(&sim->nodes[from].hcas[rail]) || corrupts(&sim->nodes[to].hcas[rail])))
        return -1;
    if (uniform(sim) < sim->spec.noise)
        return uniform(sim) < 0.5 ? 0 : gbps / 3;
    return gbps * (0.98 + 0.03 * uniform(sim));
}

/* A job in progress. */
struct bench {
    struct sim *sim;
    const struct job *job;
    struct job_result *result;
    bool ended[RDMA_RAILS_MAX];
    bool flaking[RDMA_RAILS_MAX];
    bool crowded[RDMA_RAILS_MAX];
};

static size_t rail_at(const struct bench *b, size_t lane, int side)
{
    const struct sim_node *node = &b->sim->nodes[b->job->nodes[side]];
    const struct hca_facts *card = b->job->lanes[lane].ends[side].card;

    return card ? node->rail_of[card - node->report.facts.hcas] : NONE;
}

static unsigned loaded_rails(const struct bench *b)
{
    unsigned loaded = 0;

    for (size_t lane = 0; b->job->check == CHECK_RDMA && lane < b->job->lane_count; lane++)
        loaded |= (unsigned)!b->ended[lane] << rail_at(b, lane, 0) % SIM_RAILS_MAX;
    return loaded;
}

static double lane_gbps(struct bench *b, size_t lane, int from, unsigned loaded)
{
    const size_t *nodes = b->job->nodes;
    size_t rail = rail_at(b, lane, 0);
    struct sim *sim = b->sim;

    if (b->flaking[lane] || rail != rail_at(b, lane, 1) || sim->nodes[nodes[0]].lost ||
        sim->nodes[nodes[1]].lost)
        return 0;
    if (rail != NONE && sim->nodes[nodes[0]].fabric != sim->nodes[nodes[1]].fabric)
        return 0;
    if (rail != NONE && b->job->check == CHECK_PING &&
        sim->nodes[nodes[0]].hcas[rail].fault == FAULT_IP_ONLY)
        return 1;
    if (rail != NONE)
        return sim_transfer(sim, nodes[from], nodes[!from], rail, loaded);
    if (uniform(sim) < sim->spec.noise)
        return 0;
    return sim->nodes[nodes[0]].tcp_slow || sim->nodes[nodes[1]].tcp_slow ? 9 : 46;
}

/* As on InfiniBand, a sender waits alike for a crowded switch and for a slow receiver. */
static void add_strain(struct bench *b, struct sample *sample, unsigned loaded)
{
    size_t rail = rail_at(b, sample->lane, 0);
    const struct sim_node *from = &b->sim->nodes[b->job->nodes[sample->from]];
    const struct sim_node *to = &b->sim->nodes[b->job->nodes[!sample->from]];

    sample->strain.held_back = b->sim->spec.counts_waits && end_gbps(to, rail, false, loaded) <
                                                                end_gbps(from, rail, true, loaded);
    if (b->crowded[sample->lane]) {
        sample->gbps /= 2;
        sample->strain.held_back = true;
    }
    for (int side = 0; side < 2; side++) {
        sample->strain.surplus[side] = sim_hca_of(b->sim, b->job, sample->lane, side)->job_gbps > 0;
        sample->gbps /= 1 + sample->strain.surplus[side];
    }
    if (sample->strain.held_back || sample->strain.surplus[0] || sample->strain.surplus[1])
        sample->figures = json_object();
}

/* The latency of the slower card, and the rate that the slower memory allows. */
static void apply_limits(const struct bench *b, struct sample *sample, unsigned loaded)
{
    for (int side = 0; side < 2; side++) {
        const struct sim_node *node = &b->sim->nodes[b->job->nodes[side]];

        if (sample->test == TEST_LATENCY)
            sample->latency_us = fmax(sample->latency_us,
                                      sim_hca_of(b->sim, b->job, sample->lane, side)->latency_us);
        else if (!b->job->small_buffer)
            sample->gbps = fmin(sample->gbps, share_of(node->memory_gbps, loaded));
    }
}

/* Returns whether the lane stalled. */
static bool measure(struct bench *b, size_t lane, enum test test, int from, unsigned loaded)
{
    struct sample *sample = APPEND(b->result->samples, b->result->sample_count);
    double gbps = lane_gbps(b, lane, from, loaded);
    bool timed = test == TEST_LATENCY || b->job->check == CHECK_PING;

    *sample = (struct sample){lane, test, from, .gbps = NAN, .latency_us = NAN};
    for (int side = 0; side < 2; side++) {
        const struct sim_node *node = &b->sim->nodes[b->job->nodes[side]];

        if (node->own_outcome && node->own_check == b->job->check &&
            (!node->own_until_job || node->jobs <= node->own_until_job)) {
            sample->outcome = node->own_outcome;
            sample->side = side;
            sample->detail = (char *)"its own symptom";
        }
    }
    if (!sample->outcome && (gbps == 0 || (gbps < 0 && b->job->check == CHECK_RDMA))) {
        sample->outcome = gbps < 0 ? OUTCOME_CORRUPT : OUTCOME_NO_TRAFFIC;
        sample->detail = (char *)(gbps < 0 ? "wrong bytes" : "nothing completed");
    }
    if (!sample->outcome)
        *(timed ? &sample->latency_us : &sample->gbps) = timed ? 2.5 : fabs(gbps);
    if (!sample->outcome && b->job->check == CHECK_RDMA)
        apply_limits(b, sample, loaded);
    if (!sample->outcome && (test == TEST_READ || test == TEST_WRITE))
        add_strain(b, sample, loaded);
    b->ended[lane] = sample->outcome != OUTCOME_MEASURED;
    return sample->outcome == OUTCOME_NO_TRAFFIC;
}

static void look_at_ends(struct bench *b, size_t lane)
{
    for (int side = 0; side < 2 && b->job->check == CHECK_RDMA; side++) {
        struct sim_hca *hca = sim_hca_of(b->sim, b->job, lane, side);

        b->flaking[lane] |= hca->fault == FAULT_FLAKY && uniform(b->sim) < 1.0 / 3;
        /* Loss and latency fail no measurement, so the ledger does not count them. */
        hca->failures += hca->lost_packets > 0 || hca->latency_us > 0;
        if (hca->crowded_jobs && hca->crowded_jobs--)
            b->crowded[lane] = true;
        if (hca->hot_after_ms && b->sim->nodes[b->job->nodes[side]].soaked_ms >= hca->hot_after_ms)
            hca->fault = FAULT_SLOW;
        if (hca->warm_after_ms)
            hca->fault = b->job->soak_ms &&
                                 b->sim->nodes[b->job->nodes[side]].soaked_ms >= hca->warm_after_ms
                             ? FAULT_SOMEWHAT_SLOW
                             : FAULT_NONE;
    }
}

/* The job's last sample of the lane shows a cut that fell within it. */
static void show_cut(struct bench *b, size_t lane, int side, int64_t total_ms)
{
    const struct sim_hca *hca = sim_hca_of(b->sim, b->job, lane, side);
    int64_t at_ms = hca->cut_at_ms - b->sim->now_ms;

    for (size_t i = b->result->sample_count;
         hca->cut_at_ms && at_ms >= 0 && at_ms < total_ms && i--;) {
        if (b->result->samples[i].lane == lane) {
            b->result->samples[i].stalled_ms = hca->cut_ms;
            return;
        }
    }
}

/* Returns how long the job takes in all. */
static int64_t finish_rdma(struct bench *b, int64_t total_ms)
{
    const struct job *job = b->job;

    for (size_t lane = 0; lane < job->lane_count; lane++)
        if (job->lanes[lane].soaking && !b->ended[lane] && total_ms < job->soak_ms)
            total_ms = job->soak_ms;
    for (int side = 0; side < 2; side++) {
        b->sim->nodes[job->nodes[side]].soaked_ms += job->soak_ms ? total_ms : 0;
        for (size_t lane = 0; lane < job->lane_count; lane++) {
            show_cut(b, lane, side, total_ms);
            sim_add_reading(b->sim, job, lane, side, total_ms, b->result);
        }
    }
    return total_ms;
}

static int64_t test_ms(enum test test)
{
    if (test == TEST_READ || test == TEST_WRITE)
        return TRANSFER_MS;
    return test_check(test) == CHECK_RDMA   ? SHORT_TEST_MS
           : test_check(test) == CHECK_PING ? PING_MS
                                            : TCP_MS;
}

static bool hangs(const struct sim_node *node)
{
    return node->hangs_from_job && node->jobs >= node->hangs_from_job &&
           (!node->hangs_until_job || node->jobs <= node->hangs_until_job);
}

static int64_t probe(struct bench *b)
{
    bool stalled = false;

    for (size_t lane = 0; lane < b->job->lane_count; lane++)
        stalled |= measure(b, lane, b->job->check == CHECK_PING ? TEST_PING : TEST_READ_COLD, 0, 0);
    return SETUP_MS + (stalled ? PROBE_STALL_MS : 0);
}

int64_t sim_carry_out(struct sim *sim, const struct job *job, struct job_result *result)
{
    struct bench b = {sim, job, result};
    int64_t total_ms = SETUP_MS;

    *result = (struct job_result){.pair = job->pair};
    if (job->reach)
        return probe(&b);
    for (size_t lane = 0; job->check == CHECK_LINKS && lane < job->lane_count; lane++)
        sim_add_reading(sim, job, lane, 0, job->watch_ms, result);
    if (job->check == CHECK_LINKS || sim_look(sim, job, result))
        return SETUP_MS + job->watch_ms;
    for (int side = 0; side < 2; side++)
        sim->nodes[job->nodes[side]].loads++;
    for (size_t lane = 0; lane < job->lane_count; lane++)
        look_at_ends(&b, lane);
    for (enum test test = 0; test < TEST_COUNT; test++) {
        for (int from = 0; job->tests >> test & 1 && from < (job->one_way ? 1 : 2); from++) {
            unsigned loaded = loaded_rails(&b);
            int64_t step_ms = 0;

            for (size_t lane = 0; lane < job->lane_count; lane++) {
                int64_t ms = b.ended[lane]                           ? 0
                             : measure(&b, lane, test, from, loaded) ? STALL_MS
                                                                     : test_ms(test);

                step_ms = ms > step_ms ? ms : step_ms;
            }
            total_ms += step_ms;
        }
    }
    if (job->check == CHECK_RDMA)
        total_ms = finish_rdma(&b, total_ms);
    if (sim->nodes[job->nodes[0]].drops_samples || sim->nodes[job->nodes[1]].drops_samples)
        result->sample_count--;
    if (!hangs(&sim->nodes[job->nodes[0]]) && !hangs(&sim->nodes[job->nodes[1]]))
        return total_ms;
    result->broken = "out of time";
    return job->deadline_ms - sim->now_ms;
}
