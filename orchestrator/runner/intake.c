#include "runner/intake.h"

#include <stdlib.h>

#include "campaign/job/busy.h"
#include "runner/look.h"

enum {
    DISCOVER_MS = 15000
};

static bool probe_more(struct intake *intake);

bool intake_accept(struct intake *intake, struct message *reply)
{
    if (!reply || reply->kind != MESSAGE_REFUSED)
        return reply != NULL;
    intake->on_done(intake->user, reply->body.note.text);
    message_free(reply);
    return false;
}

/* Where the driver gives a port's speed, that knows of planes and bonds which sysfs does not show.
 */
static void take_port_speeds(struct node_report *report)
{
    const struct rdma_outcome *probe = report->probes.rails;

    for (size_t h = 0; h < report->facts.hca_count; h++)
        for (size_t p = 0; p < report->facts.hcas[h].port_count; p++, probe++)
            if (probe->port_gbps > 0)
                report->facts.hcas[h].ports[p].gbps = probe->port_gbps;
}

static void on_probed(void *owner, struct message *reply)
{
    struct intake *intake = owner;
    struct rdma_outcomes *all = &intake->report.probes, *some;

    if (!intake_accept(intake, reply))
        return;
    some = &reply->body.rdma_outcomes;
    for (size_t i = 0; i < some->rail_count; i++)
        *APPEND(all->rails, all->rail_count) = some->rails[i];
    free(some->rails);
    if (all->rail_count != intake->probes_asked)
        intake->on_done(intake->user, "it answered the probe for another number of ports");
    else if (!probe_more(intake))
        intake_go_on(intake);
}

/* Asks for the next batch of ports, if any is left. */
static bool probe_more(struct intake *intake)
{
    const struct node_facts *facts = &intake->report.facts;
    struct rdma_port ports[RDMA_RAILS_MAX];
    struct message request;
    size_t seen = 0, count = 0;

    for (size_t h = 0; h < facts->hca_count; h++) {
        for (size_t p = 0; p < facts->hcas[h].port_count; p++) {
            const struct port_facts *port = &facts->hcas[h].ports[p];

            if (seen++ >= intake->probes_asked && count < RDMA_RAILS_MAX)
                ports[count++] = (struct rdma_port){
                    .hca = facts->hcas[h].name, .port = port->port, .gid_index = port->gid_index};
        }
    }
    if (count == 0) {
        take_port_speeds(&intake->report);
        return false;
    }
    message_init(&request, MESSAGE_RDMA_PROBE);
    request.body.rdma_open.ports = ports;
    request.body.rdma_open.port_count = count;
    intake->probes_asked += count;
    agent_ask(intake->agent, &request, RDMA_SETUP_MS, on_probed, intake);
    return true;
}

static void on_set_up(void *owner, struct message *reply)
{
    struct intake *intake = owner;

    intake->unprovisioned = reply && reply->kind == MESSAGE_REFUSED;
    if (intake_accept(intake, reply))
        intake_go_on(intake);
}

static bool set_up(struct intake *intake)
{
    struct node_setup setup = intake->node->setup;

    setup.no_sudo = intake->settings->no_sudo;
    if (!setup.tag)
        return false;
    agent_ask(intake->agent, &(struct message){MESSAGE_SET_UP, .body.node_setup = setup},
              setup.appear_ms + VNIC_HELPER_MS + VNIC_CARRIER_MS, on_set_up, intake);
    return true;
}

static void on_facts(void *owner, struct message *reply)
{
    struct intake *intake = owner;

    if (!intake_accept(intake, reply))
        return;
    intake->report.facts = reply->body.facts;
    vnic_mark_front_end(&intake->node->setup.vnic, &intake->report.facts);
    intake_go_on(intake);
}

static bool ask_facts(struct intake *intake)
{
    struct message request = {.kind = MESSAGE_DISCOVER,
                              .body.discovery_request = {.silent = intake->settings->passive,
                                                         .no_sudo = intake->settings->no_sudo}};

    agent_ask(intake->agent, &request, DISCOVERY_ANSWER_MS, on_facts, intake);
    return true;
}

static void on_programs(void *owner, struct message *reply)
{
    struct intake *intake = owner;

    if (!intake_accept(intake, reply))
        return;
    intake->report.programs = reply->body.ip_programs.names;
    intake_go_on(intake);
}

static bool ask_programs(struct intake *intake)
{
    agent_ask(intake->agent, &(struct message){.kind = MESSAGE_PROGRAMS}, DISCOVER_MS, on_programs,
              intake);
    return true;
}

static void on_tools(void *owner, struct message *reply)
{
    struct intake *intake = owner;

    if (!intake_accept(intake, reply))
        return;
    intake->report.tools = reply->body.tool_results;
    intake_go_on(intake);
}

static bool ask_tools(struct intake *intake)
{
    if (!settings_want(intake->settings, CHECK_TOOLS) || !look_allows_load(intake))
        return false;
    agent_ask(
        intake->agent,
        &(struct message){MESSAGE_TOOLS, .body.tools_request.no_sudo = intake->settings->no_sudo},
        TOOLS_ANSWER_MS, on_tools, intake);
    return true;
}

void intake_go_on(struct intake *intake)
{
    static bool (*const steps[])(struct intake * intake) = {
        set_up, intake_wait_ready, ask_facts, ask_programs, look_at_node, probe_more, ask_tools,
    };

    while (intake->step < COUNT_OF(steps))
        if (steps[intake->step++](intake))
            return;
    intake->on_done(intake->user, NULL);
}

void intake_start(struct intake *intake, const char *address)
{
    intake->report.address = xstrdup(address);
    intake_go_on(intake);
}

void intake_free(struct intake *intake)
{
    free(intake->report.address);
    schema_free(&node_facts_schema, &intake->report.facts);
    schema_free(&rdma_outcomes_schema, &intake->report.probes);
    schema_free(&tool_results_schema, &intake->report.tools);
    strings_free(&intake->report.programs);
    usage_free(&intake->report.usage);
}
