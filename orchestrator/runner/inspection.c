#include "runner/inspection.h"

#include <stdlib.h>
#include <sys/param.h>

#include "campaign/fleet/arrival.h"
#include "campaign/job/busy.h"

enum {
    PROGRAMS_MS = 15000,
    PAUSE_LEAST_MS = 500,
    PAUSE_GROWTH_MS = 250, /* with each poll, as a long wait is not ended by a second */
    SETTLE_MS = 5000,
};

enum step_result {
    STEP_DONE,
    STEP_AGAIN,
    STEP_MISCOUNTED, /* the reply is for another number of ports */
};

static agent_reply_fn on_reply;

static bool ask(struct inspection *inspection, struct message request, int work_ms)
{
    agent_ask(inspection->agent, &request, work_ms, on_reply, inspection);
    return true;
}

static bool ask_set_up(struct inspection *inspection)
{
    struct node_setup setup = inspection->node->setup;

    setup.no_sudo = inspection->all->settings->no_sudo;
    return setup.tag && ask(inspection, (struct message){MESSAGE_SET_UP, .body.node_setup = setup},
                            setup.appear_ms + VNIC_HELPER_MS + VNIC_CARRIER_MS);
}

static bool ask_readiness(struct inspection *inspection)
{
    struct readiness_wait *wait = &inspection->wait;
    int64_t now_ms = (int64_t)uv_now(inspection->all->loop), pause_ms = 0;
    struct message request = {
        .kind = MESSAGE_DISCOVER,
        .body.discovery_request = {.brief = true, .no_sudo = inspection->all->settings->no_sudo}};

    if (inspection->all->settings->wait_ready_ms <= 0)
        return false;
    if (wait->polls == 0)
        wait->until_ms = now_ms + inspection->all->settings->wait_ready_ms;
    else
        pause_ms = PAUSE_LEAST_MS + PAUSE_GROWTH_MS * (int64_t)(wait->polls - 1);
    request.body.discovery_request.pause_ms =
        (int)MIN(MIN(pause_ms, DISCOVERY_PAUSE_MAX_MS), wait->until_ms - now_ms);
    return ask(inspection, request, DISCOVERY_ANSWER_MS);
}

/*
 * An interface that is not configured yet looks switched off, so while ports are coming up, those
 * that are off get a moment to follow.
 */
static enum step_result take_readiness(struct inspection *inspection, union message_body *reply)
{
    struct arrival arrival =
        arrival_assess(inspection->all->settings, inspection->node, &reply->facts);
    struct readiness_wait *wait = &inspection->wait;
    int64_t now_ms = (int64_t)uv_now(inspection->all->loop);

    if (wait->polls++ && arrival.ready > wait->ready_ports)
        wait->settled_ms = now_ms + SETTLE_MS;
    wait->ready_ports = arrival.ready;
    if (arrival.complete && (!arrival.disabled || now_ms >= wait->settled_ms))
        return STEP_DONE;
    return now_ms >= wait->until_ms ? STEP_DONE : STEP_AGAIN;
}

static bool ask_facts(struct inspection *inspection)
{
    struct discovery_request request = {.silent = inspection->all->settings->passive,
                                        .no_sudo = inspection->all->settings->no_sudo};

    return ask(inspection, (struct message){MESSAGE_DISCOVER, .body.discovery_request = request},
               DISCOVERY_ANSWER_MS);
}

static enum step_result take_facts(struct inspection *inspection, union message_body *reply)
{
    struct inspections *all = inspection->all;

    vnic_mark_front_end(&inspection->node->setup.vnic, &reply->facts);
    region_take(&all->region, &node_facts_schema, &reply->facts, &all->facts, REGION_SHARE_TEXTS);
    inspection->report.facts = all->facts = reply->facts;
    reply->facts = (struct node_facts){0};
    return STEP_DONE;
}

static bool ask_programs(struct inspection *inspection)
{
    return ask(inspection, (struct message){.kind = MESSAGE_PROGRAMS}, PROGRAMS_MS);
}

static enum step_result take_programs(struct inspection *inspection, union message_body *reply)
{
    struct inspections *all = inspection->all;

    region_take(&all->region, &ip_programs_schema, &reply->ip_programs, &all->programs,
                REGION_SHARE_LISTS_TOO);
    all->programs = reply->ip_programs;
    inspection->report.programs = all->programs.names;
    reply->ip_programs = (struct ip_programs){0};
    return STEP_DONE;
}

/* It comes before any step that could disturb other people's jobs. */
static bool ask_usage(struct inspection *inspection)
{
    const struct settings *settings = inspection->all->settings;
    struct message request = {.kind = MESSAGE_WATCH};

    if (!settings_want_any(settings, 1u << CHECK_TOOLS | checks_of_pairs()))
        return false;
    request.body.watch = busy_question(settings, &inspection->report.facts);
    ask(inspection, request, WATCH_EXTRA_MS);
    busy_question_free(&request.body.watch);
    return true;
}

static enum step_result take_usage(struct inspection *inspection, union message_body *reply)
{
    return busy_read(inspection->all->settings, &inspection->report.facts, &reply->activity,
                     &inspection->report.usage)
               ? STEP_DONE
               : STEP_MISCOUNTED;
}

/* Where the driver gives a port's speed, it knows of planes and bonds that sysfs does not show. */
static void keep_probes(struct inspection *inspection)
{
    struct inspections *all = inspection->all;
    struct node_report *report = &inspection->report;
    const struct rdma_outcome *probe;

    region_take(&all->region, &rdma_outcomes_schema, &inspection->probed, &all->probes,
                REGION_SHARE_LISTS_TOO);
    report->probes = all->probes = inspection->probed;
    inspection->probed = (struct rdma_outcomes){0};
    probe = report->probes.rails;
    for (size_t h = 0; h < report->facts.hca_count; h++)
        for (size_t p = 0; p < report->facts.hcas[h].port_count; p++, probe++)
            if (probe->port_gbps > 0)
                report->facts.hcas[h].ports[p].gbps = probe->port_gbps;
}

/* Asks for the next batch of ports, until none is left. */
static bool ask_probes(struct inspection *inspection)
{
    const struct node_facts *facts = &inspection->report.facts;
    struct rdma_port ports[RDMA_RAILS_MAX];
    struct message request;
    size_t seen = 0, count = 0;

    for (size_t h = 0; h < facts->hca_count; h++) {
        for (size_t p = 0; p < facts->hcas[h].port_count; p++) {
            const struct port_facts *port = &facts->hcas[h].ports[p];

            if (seen++ >= inspection->probes_asked && count < RDMA_RAILS_MAX)
                ports[count++] = (struct rdma_port){
                    .hca = facts->hcas[h].name, .port = port->port, .gid_index = port->gid_index};
        }
    }
    if (count == 0) {
        keep_probes(inspection);
        return false;
    }
    message_init(&request, MESSAGE_RDMA_PROBE);
    request.body.rdma_open.ports = ports;
    request.body.rdma_open.port_count = count;
    inspection->probes_asked += count;
    return ask(inspection, request, RDMA_SETUP_MS);
}

static enum step_result take_probes(struct inspection *inspection, union message_body *reply)
{
    struct rdma_outcomes *probed = &inspection->probed, *batch = &reply->rdma_outcomes;

    for (size_t i = 0; i < batch->rail_count; i++)
        *APPEND(probed->rails, probed->rail_count) = batch->rails[i];
    batch->rail_count = 0;
    return probed->rail_count == inspection->probes_asked ? STEP_AGAIN : STEP_MISCOUNTED;
}

static bool ask_tools(struct inspection *inspection)
{
    const struct settings *settings = inspection->all->settings;

    return settings_want(settings, CHECK_TOOLS) &&
           (!inspection->report.usage.signs.count || settings->force) &&
           ask(inspection,
               (struct message){MESSAGE_TOOLS, .body.tools_request.no_sudo = settings->no_sudo},
               TOOLS_ANSWER_MS);
}

static enum step_result take_tools(struct inspection *inspection, union message_body *reply)
{
    struct inspections *all = inspection->all;

    region_take(&all->region, &tool_results_schema, &reply->tool_results, &all->tools,
                REGION_SHARE_LISTS_TOO);
    inspection->report.tools = all->tools = reply->tool_results;
    reply->tool_results = (struct tool_results){0};
    return STEP_DONE;
}

static const struct step {
    /* Returns false when the step has nothing to ask. */
    bool (*ask)(struct inspection *inspection);
    /* Leaves empty what it keeps of the reply. NULL where the reply says nothing. */
    enum step_result (*take)(struct inspection *inspection, union message_body *reply);
} steps[] = {
    {ask_set_up, NULL},      {ask_readiness, take_readiness},
    {ask_facts, take_facts}, {ask_programs, take_programs},
    {ask_usage, take_usage}, {ask_probes, take_probes},
    {ask_tools, take_tools},
};

static void go_on(struct inspection *inspection)
{
    for (; inspection->step < COUNT_OF(steps); inspection->step++)
        if (steps[inspection->step].ask(inspection))
            return;
    inspection->all->on_done(inspection->user, NULL);
}

static void on_reply(void *owner, struct message *reply)
{
    struct inspection *inspection = owner;
    const struct step *step = &steps[inspection->step];
    enum step_result result;

    if (!reply)
        return;
    if (reply->kind == MESSAGE_REFUSED) {
        inspection->unprovisioned = step->ask == ask_set_up;
        inspection->all->on_done(inspection->user, reply->body.note.text);
        message_free(reply);
        return;
    }
    result = step->take ? step->take(inspection, &reply->body) : STEP_DONE;
    message_free(reply);
    inspection->step += result == STEP_DONE;
    if (result == STEP_MISCOUNTED)
        inspection->all->on_done(inspection->user, AGENT_MISCOUNTED_PORTS);
    else
        go_on(inspection);
}

void inspection_start(struct inspection *inspection, const char *address)
{
    inspection->report.address = xstrdup(address);
    go_on(inspection);
}

void inspection_free(struct inspection *inspection)
{
    free(inspection->report.address);
    schema_free(&rdma_outcomes_schema, &inspection->probed);
    usage_free(&inspection->report.usage);
}
