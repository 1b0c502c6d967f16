#include "runner/intake.h"

#include <stdlib.h>

enum {
    DISCOVER_MS = 15000
};

static void go_on(struct intake *intake);

/* Whether there is a reply to work with. If not, the intake is over. */
static bool accept_reply(struct intake *intake, struct message *reply)
{
    if (!reply || reply->kind != MESSAGE_REFUSED)
        return reply != NULL;
    intake->on_done(intake->user, reply->body.note.text);
    message_free(reply);
    return false;
}

static void on_probed(void *owner, struct message *reply)
{
    struct intake *intake = owner;
    struct rdma_outcomes *all = &intake->report.probes, *some;

    if (!accept_reply(intake, reply))
        return;
    some = &reply->body.rdma_outcomes;
    for (size_t i = 0; i < some->rail_count; i++)
        *APPEND(all->rails, all->rail_count) = some->rails[i];
    free(some->rails);
    if (all->rail_count == intake->probes_asked)
        go_on(intake);
    else
        intake->on_done(intake->user, "it answered the probe for another number of ports");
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
    if (count == 0)
        return false;
    message_init(&request, MESSAGE_RDMA_PROBE);
    request.body.rdma_open.ports = ports;
    request.body.rdma_open.port_count = count;
    intake->probes_asked += count;
    agent_ask(intake->agent, &request, RDMA_SETUP_MS, on_probed, intake);
    return true;
}

static void on_tools(void *owner, struct message *reply)
{
    struct intake *intake = owner;

    if (!accept_reply(intake, reply))
        return;
    intake->report.tools = reply->body.tool_results;
    intake->on_done(intake->user, NULL);
}

static void go_on(struct intake *intake)
{
    if (probe_more(intake))
        return;
    if (settings_want(intake->settings, CHECK_TOOLS))
        agent_ask(intake->agent, &(struct message){.kind = MESSAGE_TOOLS}, TOOLS_ANSWER_MS,
                  on_tools, intake);
    else
        intake->on_done(intake->user, NULL);
}

static void on_programs(void *owner, struct message *reply)
{
    struct intake *intake = owner;

    if (!accept_reply(intake, reply))
        return;
    intake->report.programs = reply->body.ip_programs.names;
    go_on(intake);
}

static void on_facts(void *owner, struct message *reply)
{
    struct intake *intake = owner;

    if (!accept_reply(intake, reply))
        return;
    intake->report.facts = reply->body.facts;
    agent_ask(intake->agent, &(struct message){.kind = MESSAGE_PROGRAMS}, DISCOVER_MS, on_programs,
              intake);
}

void intake_start(struct intake *intake, const char *address)
{
    intake->report.address = xstrdup(address);
    agent_ask(intake->agent, &(struct message){.kind = MESSAGE_DISCOVER}, DISCOVER_MS, on_facts,
              intake);
}

void intake_free(struct intake *intake)
{
    free(intake->report.address);
    schema_free(&node_facts_schema, &intake->report.facts);
    schema_free(&rdma_outcomes_schema, &intake->report.probes);
    schema_free(&tool_results_schema, &intake->report.tools);
    strings_free(&intake->report.programs);
}
