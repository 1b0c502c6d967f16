/*
 * usage: sim_bench_model NODES [WORD...]
 * Runs the core against the model of tests/fleet on a virtual clock, and prints what was planted
 * and what was found, as tests/fleet/rows.py reads them. The words are those of docs/fleet.md.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/fleet/machine.h"
#include "tests/fleet/truth.h"
#include "tests/sim/sim.h"

/* The fixed times of docs/fleet.md, and what the agent makes of a rate that is steady. */
enum {
    ARRIVAL_MS = 3200,
    CONNECT_MS = 110,
    REQUESTS_MS = 6,
    TIMED_MS = 300,
    SHORT_MS = 40,
    PING_MS = 250,
    SILENT_PING_MS = 2000,
    STREAM_MS = 1800,
    LARGE_BYTES = 256 << 20,
    SMALL_BYTES = 1 << 20,
};

struct model {
    struct cluster *cluster;
    struct traffic *traffic;
};

/* A job in progress. */
struct progress {
    int64_t began_ms;
    int step;     /* twice the test, and the side that sends */
    bool running; /* its transfers */
    struct lane_progress {
        int cards[2];
        uint64_t connection;
        bool ended;
        struct transfer transfers[2];
        double counts[2][COUNT_KINDS];
    } lanes[RAILS + 1];
};

static int card_of(const struct sim *sim, const struct job *job, size_t lane, int side)
{
    const struct hca_facts *card = job->lanes[lane].ends[side].card;

    return card ? (int)job->nodes[side] * RAILS +
                      (int)(card - sim->nodes[job->nodes[side]].report.facts.hcas)
                : UNKNOWN;
}

static struct sample *add_sample(struct job_result *result, size_t lane, enum test test, int from)
{
    struct sample *sample = APPEND(result->samples, result->sample_count);

    *sample = (struct sample){lane, test, from, .gbps = NAN, .latency_us = NAN};
    return sample;
}

static void fail(struct sample *sample, enum outcome outcome)
{
    sample->outcome = outcome;
    sample->detail = (char *)(outcome == OUTCOME_CORRUPT ? "wrong bytes" : "nothing completed");
}

static int64_t run_over_ip(struct sim *sim, const struct job *job, struct job_result *result)
{
    const struct model *model = sim->user;
    bool ping = job->check == CHECK_PING, silent = false;

    for (size_t lane = 0; lane < job->lane_count; lane++) {
        int a = card_of(sim, job, lane, 0), b = card_of(sim, job, lane, 1);
        bool reaches = a == UNKNOWN || traffic_reaches(model->traffic, a, b, (double)sim->now_ms);

        for (int step = 0; step < 2 * TEST_COUNT; step++) {
            struct sample *sample = job->tests >> step / 2 & 1
                                        ? add_sample(result, lane, (enum test)(step / 2), step % 2)
                                        : NULL;

            if (sample && !reaches) {
                fail(sample, OUTCOME_NO_TRAFFIC);
                break;
            }
            if (sample)
                *(ping ? &sample->latency_us : &sample->gbps) = ping ? 30 : 46;
        }
        silent |= !reaches;
    }
    return silent ? SILENT_PING_MS : ping ? 2 * PING_MS : 2 * STREAM_MS;
}

static bool is_timed(enum test test)
{
    return test == TEST_READ || test == TEST_WRITE || test == TEST_BOTH_WAYS;
}

/* Both directions of TEST_BOTH_WAYS are one step. */
static bool is_in_step(int step, int from)
{
    return from == step % 2 || step / 2 == TEST_BOTH_WAYS;
}

static int64_t begin_transfers(struct sim *sim, const struct job *job, struct progress *p)
{
    const struct model *model = sim->user;
    enum test test = (enum test)(p->step / 2);
    double longest_ms = 0;

    for (size_t at = 0; at < 2 * job->lane_count; at++) {
        struct lane_progress *lane = &p->lanes[at / 2];
        int from = (int)(at % 2);

        if (lane->ended || !is_in_step(p->step, from))
            continue;
        lane->transfers[from] = (struct transfer){lane->cards[from],
                                                  lane->cards[!from],
                                                  test != TEST_WRITE && test != TEST_BOTH_WAYS,
                                                  lane->connection,
                                                  job->small_buffer ? SMALL_BYTES : LARGE_BYTES,
                                                  is_timed(test),
                                                  is_timed(test) ? TIMED_MS : SHORT_MS,
                                                  DEAD_PATH_MS};
        traffic_begin(model->traffic, &lane->transfers[from], (double)sim->now_ms);
        longest_ms = fmax(longest_ms, lane->transfers[from].takes_ms);
    }
    p->running = true;
    return (int64_t)longest_ms + REQUESTS_MS;
}

static void end_transfers(struct sim *sim, const struct job *job, struct progress *p,
                          struct job_result *result)
{
    const struct model *model = sim->user;
    enum test test = (enum test)(p->step / 2);
    size_t first = result->sample_count;

    for (size_t at = 0; at < 2 * job->lane_count; at++) {
        const struct lane_progress *lane = &p->lanes[at / 2];
        const struct transfer *transfer = &lane->transfers[at % 2];
        struct sample *sample = lane->ended || !is_in_step(p->step, (int)(at % 2))
                                    ? NULL
                                    : add_sample(result, at / 2, test, (int)(at % 2));

        if (sample && (transfer->dead || transfer->corrupt))
            fail(sample, transfer->dead ? OUTCOME_NO_TRAFFIC : OUTCOME_CORRUPT);
        else if (sample && test == TEST_LATENCY)
            sample->latency_us = traffic_latency_us(model->traffic, lane->cards[0], lane->cards[1]);
        else if (sample)
            sample->gbps = traffic_gbps(model->traffic, transfer, (double)sim->now_ms) *
                           (1 - transfer->stalled_ms / transfer->takes_ms);
    }
    for (struct sample *sample = result->samples + first;
         sample < result->samples + result->sample_count; sample++) {
        const struct transfer *transfer = &p->lanes[sample->lane].transfers[sample->from];

        traffic_end(model->traffic, transfer, fmax(sample->gbps, 0) * 1e6 / 8 * transfer->takes_ms,
                    (double)sim->now_ms);
        p->lanes[sample->lane].ended |= sample->outcome != OUTCOME_MEASURED;
    }
    p->step += test == TEST_BOTH_WAYS || job->one_way ? 2 : 1;
}

static void add_readings(struct sim *sim, const struct job *job, const struct progress *p,
                         struct job_result *result)
{
    const struct model *model = sim->user;

    for (size_t at = 0; at < 2 * job->lane_count; at++) {
        const double *before = p->lanes[at / 2].counts[at % 2];
        struct counter_reading *reading = APPEND(result->readings, result->reading_count);
        double after[COUNT_KINDS];

        traffic_counts(model->traffic, p->lanes[at / 2].cards[at % 2], (double)sim->now_ms, after);
        *reading = (struct counter_reading){
            at / 2, (int)(at % 2), {.elapsed_ms = (double)(sim->now_ms - p->began_ms)}};
        sim_add_counter(&reading->window, "out_of_sequence", (int64_t)before[COUNT_LOST_RECEIVING],
                        (int64_t)after[COUNT_LOST_RECEIVING]);
        sim_add_counter(&reading->window, "packet_seq_err", (int64_t)before[COUNT_LOST_SENDING],
                        (int64_t)after[COUNT_LOST_SENDING]);
    }
}

static int64_t begin_job(struct sim *sim, const struct job *job, struct progress *p,
                         struct job_result *result)
{
    const struct model *model = sim->user;

    result->pair = job->pair;
    p->began_ms = sim->now_ms;
    if (job->check != CHECK_RDMA)
        return run_over_ip(sim, job, result);
    for (size_t at = 0; at < 2 * job->lane_count; at++) {
        struct lane_progress *lane = &p->lanes[at / 2];

        lane->cards[at % 2] = card_of(sim, job, at / 2, (int)(at % 2));
        lane->connection += traffic_open(model->traffic, lane->cards[at % 2]);
        traffic_counts(model->traffic, lane->cards[at % 2], (double)sim->now_ms,
                       lane->counts[at % 2]);
    }
    return CONNECT_MS;
}

static int64_t next_step(struct sim *sim, const struct job *job, void **progress,
                         struct job_result *result)
{
    struct progress *p = *progress;

    if (!p)
        return begin_job(sim, job, *progress = xcalloc(1, sizeof *p), result);
    if (p->running)
        end_transfers(sim, job, p, result);
    while (p->step < 2 * TEST_COUNT && !(job->tests >> p->step / 2 & 1))
        p->step += 2;
    if (job->check == CHECK_RDMA && p->step < 2 * TEST_COUNT)
        return begin_transfers(sim, job, p);
    if (job->check == CHECK_RDMA)
        add_readings(sim, job, p, result);
    free(p);
    return -1;
}

static void replace(char **text, char *with)
{
    free(*text);
    *text = with;
}

static void describe_node(struct sim *sim, const struct cluster *cluster, int place)
{
    struct node_facts *facts = &sim->nodes[place].report.facts;

    replace(&sim->roster.nodes[place].id, machine_name(cluster, place));
    facts->product = xstrdup(cluster->nodes[place].a100 ? "A100" : "H100");
    if (cluster->scenario.leaves == LEAVES_GIVEN)
        sim->roster.nodes[place].group = xasprintf("group%d", cluster->nodes[place].group);
    for (int rail = 0; rail < RAILS; rail++) {
        struct hca_facts *card = &facts->hcas[rail];

        replace(&card->name, xstrdup(machine_hca(rail)));
        replace(&facts->netdevs[rail + 1].hca, xstrdup(card->name));
        card->ports->gbps = cluster_port_gbps(cluster, place);
        if (cluster->scenario.leaves != LEAVES_HIDDEN)
            card->ports->switch_id =
                machine_leaf_name(cluster_leaf_of(cluster, place * RAILS + rail));
    }
}

static json_t *describe_findings(const struct sim *sim)
{
    json_t *findings = json_array();

    for (const struct finding *f = sim->findings; f < END_OF(sim->findings, sim->finding_count);
         f++) {
        json_t *evidence = json_array();

        for (size_t i = 0; i < f->evidence.count; i++)
            json_array_append_new(evidence, json_string(f->evidence.items[i]));
        json_array_append_new(
            findings,
            json_pack("{ss, ss, ss?, ss?, ss?, ss, ss, so}", "severity",
                      severity_names[f->severity], "kind", finding_kind_names[f->kind], "node",
                      f->node == NONE ? NULL : sim->roster.nodes[f->node].id, "peer",
                      f->peer == NONE ? NULL : sim->roster.nodes[f->peer].id, "hca", f->hca,
                      "cause", cause_names[f->cause], "message", f->message, "evidence", evidence));
    }
    return findings;
}

static json_t *describe_nodes(const struct sim *sim)
{
    json_t *nodes = json_array();

    for (size_t n = 0; n < sim->spec.nodes; n++) {
        json_t *hcas = json_array();

        for (int rail = 0; rail < RAILS; rail++)
            json_array_append_new(hcas,
                                  json_pack("{ss, ss}", "name", machine_hca(rail), "status",
                                            hca_status_names[sim->nodes[n].hcas[rail].status]));
        json_array_append_new(nodes,
                              json_pack("{ss, ss, so}", "id", sim->roster.nodes[n].id, "status",
                                        node_status_names[sim->nodes[n].status], "hcas", hcas));
    }
    return nodes;
}

int main(int argc, char **argv)
{
    static const int exits[] = {
        [CAMPAIGN_PASS] = 0, [CAMPAIGN_FAIL] = 1, [CAMPAIGN_INCOMPLETE] = 3};
    struct scenario scenario = scenario_default(argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0);
    struct error err = {"usage: sim_bench_model NODES [WORD...]"};
    int status = scenario.nodes > 1 ? 0 : -1;
    json_t *record, *all;
    struct model model;
    struct sim *sim;

    for (int i = 2; i < argc && status == 0; i++)
        status = scenario_set(&scenario, argv[i], &err);
    if (status < 0 || cluster_create(&scenario, &model.cluster, &err) < 0) {
        fprintf(stderr, "%s\n", err.text);
        return 2;
    }
    model.traffic = traffic_create(model.cluster);
    sim = sim_create((struct fleet_spec){(size_t)scenario.nodes, RAILS, .networks = true});
    for (int n = 0; n < scenario.nodes; n++)
        describe_node(sim, model.cluster, n);
    sim->user = &model;
    sim->next_step = next_step;
    sim->now_ms = ARRIVAL_MS;
    sim_run(sim);
    record = truth_describe(model.cluster, model.traffic);
    json_object_set_new(record, "cost",
                        json_pack("{sf, sf}", "campaign_s", (double)sim->now_ms / 1000, "cpu_s",
                                  (double)sim->core_ns / 1e9));
    all = json_pack("{so, s{s{si}, so, so}}", "record", record, "report", "campaign", "rounds",
                    sim->rounds, "findings", describe_findings(sim), "nodes", describe_nodes(sim));
    json_dumpf(all, stdout, JSON_COMPACT);
    json_decref(all);
    status = exits[sim->status];
    sim_destroy(sim);
    traffic_destroy(model.traffic);
    cluster_destroy(model.cluster);
    return status;
}
