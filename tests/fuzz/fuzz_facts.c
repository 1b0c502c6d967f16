/* A campaign over nodes that say anything of themselves, each on a line. It must come to an end. */
#include <math.h>
#include <string.h>

#include "campaign/campaign.h"
#include "options/values.h"
#include "tests/fuzz/fuzz.h"

enum {
    NODES_MAX = 4,
    JOBS_MAX = 2000
};

struct fleet {
    struct roster roster;
    struct node_report reports[NODES_MAX];
    struct campaign *campaign;
    const struct job **jobs;
    size_t job_count;
    bool ended;
};

static void add_node(struct fleet *fleet, const char *line)
{
    struct node_report *report = &fleet->reports[fleet->roster.node_count];
    json_t *json = json_loads(line, 0, NULL);
    struct error err;

    if (schema_decode(&node_facts_schema, json, &report->facts, &err) == 0) {
        char *id = xasprintf("n%zu", fleet->roster.node_count);

        *APPEND(fleet->roster.nodes, fleet->roster.node_count) =
            (struct roster_node){id, xstrdup(id)};
        for (size_t h = 0; h < report->facts.hca_count; h++)
            for (size_t p = 0; p < report->facts.hcas[h].port_count; p++)
                APPEND(report->probes.rails, report->probes.rail_count)->symptom = SYMPTOM_NONE;
        strings_add(&report->programs, "ping");
        strings_add(&report->programs, "iperf3");
    }
    json_decref(json);
}

static void step(struct fleet *fleet, struct event event)
{
    const struct actions *actions = campaign_step(fleet->campaign, &event);

    for (size_t i = 0; i < actions->job_count; i++)
        *APPEND(fleet->jobs, fleet->job_count) = actions->jobs[i];
    for (size_t i = 0; i < actions->record_count; i++)
        fleet->ended |= actions->records[i].kind == RECORD_END;
}

/* The runner takes these for granted. */
static void assert_runnable(const struct job *job, const struct job_end *end)
{
    assert(job->lane_count <= RDMA_RAILS_MAX);
    if (job->check == CHECK_RDMA || job->check == CHECK_LINKS)
        assert(end->card && end->port);
    else
        assert(end->netdev && end->address && (!end->card || end->port));
}

static bool is_dead(const struct job_end *end)
{
    return end->card && text_equal(end->card->serial, "dead");
}

static void measure_lane(const struct job *job, size_t lane, struct job_result *result)
{
    const struct job_end *ends = job->lanes[lane].ends;
    bool dead = is_dead(&ends[0]) || is_dead(&ends[1]);

    for (int from = 0; from < (job->one_way ? 1 : 2); from++) {
        assert_runnable(job, &ends[from]);
        for (enum test test = 0; test < TEST_COUNT; test++)
            if (job->tests >> test & 1)
                *APPEND(result->samples, result->sample_count) =
                    (struct sample){lane,
                                    test,
                                    from,
                                    dead ? OUTCOME_NO_TRAFFIC : OUTCOME_MEASURED,
                                    .gbps = dead ? NAN : 190,
                                    .latency_us = dead ? NAN : 2};
    }
}

static void run(struct fleet *fleet)
{
    step(fleet, (struct event){.kind = EVENT_START});
    for (size_t i = 0; i < fleet->roster.node_count; i++)
        step(fleet, (struct event){EVENT_NODE_READY, .node = i, .report = &fleet->reports[i]});
    for (int done = 0; !fleet->ended; done++) {
        struct job_result result = {0};
        const struct job *job;

        assert(fleet->job_count && done < JOBS_MAX);
        job = fleet->jobs[--fleet->job_count];
        result.pair = job->pair;
        for (size_t lane = 0; lane < job->lane_count; lane++)
            measure_lane(job, lane, &result);
        step(fleet, (struct event){EVENT_JOB_DONE, .result = &result});
        free(result.samples);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size), *rest = text, *line;
    struct fleet fleet = {0};
    struct options options;

    options_init(&options);
    while (fleet.roster.node_count < NODES_MAX && (line = strsep(&rest, "\n")))
        add_node(&fleet, line);
    if (fleet.roster.node_count) {
        fleet.campaign = campaign_create(&options.settings, &fleet.roster);
        run(&fleet);
        campaign_destroy(fleet.campaign);
    }
    for (size_t i = 0; i < fleet.roster.node_count; i++) {
        schema_free(&node_facts_schema, &fleet.reports[i].facts);
        schema_free(&rdma_outcomes_schema, &fleet.reports[i].probes);
        strings_free(&fleet.reports[i].programs);
    }
    roster_free(&fleet.roster);
    options_free(&options);
    free(fleet.jobs);
    free(text);
    return 0;
}
