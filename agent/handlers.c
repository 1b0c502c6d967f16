#include "agent/handlers.h"

#include "agent/activity/activity.h"
#include "agent/discover/discover.h"
#include "agent/ip/ip.h"
#include "agent/output.h"
#include "agent/rdma/engine.h"
#include "agent/self.h"
#include "agent/tools/tools.h"
#include "agent/vnic/vnic.h"

struct handlers {
    struct engine *engine;
    struct ip_service service;
    struct root_access access;
    struct counters opened[RDMA_SIDES][RDMA_RAILS_MAX]; /* as `open` gave them */
};

/* `reply` starts as message_init leaves the kind that answers the request. */
typedef int handler_fn(struct handlers *handlers, const struct message *request,
                       union message_body *reply, struct error *err);

static int on_set_up(struct handlers *handlers, const struct message *request,
                     union message_body *reply, struct error *err)
{
    const struct node_setup *setup = &request->body.node_setup;
    struct strings made = {0};
    int log_fd, status;

    (void)handlers, (void)reply;
    if (tag_check(setup->tag, err) < 0 || (setup->keep && self_keep(setup->tag, &log_fd, err) < 0))
        return -1;
    if (setup->keep) {
        output_copy_log(log_fd);
        agent_log("kept for the campaign tagged %s", setup->tag);
    }
    status = setup->vnic.address ? vnic_configure(setup, &made, err) : 0;
    for (size_t i = 0; i < made.count; i++)
        agent_log("VNIC: set %s", made.items[i]);
    strings_free(&made);
    return status < 0 ? error_prefix(err, "its secondary VNIC cannot be configured") : 0;
}

static int on_tear_down(struct handlers *handlers, const struct message *request,
                        union message_body *reply, struct error *err)
{
    const struct node_setup *setup = &request->body.node_setup;
    struct strings *removed = &reply->node_teardown.removed;

    (void)handlers;
    if (tag_check(setup->tag, err) < 0 || self_remove_kept(setup->tag, removed, err) < 0)
        return -1;
    return vnic_revert(setup, removed, err);
}

static int on_discover(struct handlers *handlers, const struct message *request,
                       union message_body *reply, struct error *err)
{
    (void)err;
    if (request->body.discovery_request.no_sudo)
        handlers->access.sudo = SUDO_FORBIDDEN;
    inspect_node(&(struct inspector){&handlers->access, ""}, &request->body.discovery_request,
                 &reply->facts);
    if (!request->body.discovery_request.brief)
        agent_log("discover: %zu HCAs", reply->facts.hca_count);
    return 0;
}

_Static_assert((int)TOOLS_WORST_CASE_MS <= TOOLS_ANSWER_MS, "the orchestrator would give up first");

static int on_tools(struct handlers *handlers, const struct message *request,
                    union message_body *reply, struct error *err)
{
    struct node_facts facts;

    (void)err;
    if (request->body.tools_request.no_sudo)
        handlers->access.sudo = SUDO_FORBIDDEN;
    discover_node("/sys", &facts);
    tools_run(&facts, &handlers->access, TOOL_LIMIT_MS, &reply->tool_results);
    schema_free(&node_facts_schema, &facts);
    return 0;
}

static int on_programs(struct handlers *handlers, const struct message *request,
                       union message_body *reply, struct error *err)
{
    (void)handlers, (void)request, (void)err;
    ip_list_programs(&reply->ip_programs);
    return 0;
}

static int on_watch(struct handlers *handlers, const struct message *request,
                    union message_body *reply, struct error *err)
{
    (void)handlers;
    return activity_watch("", &request->body.watch, &reply->activity, err);
}

static void log_failures(const struct ip_step *step, const struct ip_results *results)
{
    for (size_t i = 0; i < results->lane_count; i++)
        if (results->lanes[i].symptom != IP_FINE)
            agent_log("%s on %s: %s", ip_test_names[step->test], step->lanes[i].netdev,
                      results->lanes[i].detail);
}

static int on_ip_step(struct handlers *handlers, const struct message *request,
                      union message_body *reply, struct error *err)
{
    const struct ip_step *step = &request->body.ip_step;
    int status = request->kind == MESSAGE_IP_SERVE
                     ? ip_serve(&handlers->service, step, &reply->ip_results, err)
                     : ip_drive(step, &reply->ip_results, err);

    log_failures(step, &reply->ip_results);
    return status;
}

static int on_ip_stop(struct handlers *handlers, const struct message *request,
                      union message_body *reply, struct error *err)
{
    (void)request, (void)err;
    ip_stop(&handlers->service, &reply->ip_results);
    return 0;
}

static void remember_counters(struct counters *opened, const struct rdma_outcomes *outcomes)
{
    for (size_t i = 0; i < outcomes->rail_count; i++) {
        const struct counters *given = &outcomes->rails[i].counters;

        schema_free(&counters_schema, &opened[i]);
        for (size_t c = 0; c < given->count; c++)
            *APPEND(opened[i].items, opened[i].count) =
                (struct counter){xstrdup(given->items[c].name), given->items[c].value};
    }
}

/* The engine has checked the side and the number of rails. */
static void trim_counters(struct handlers *handlers, const struct message *request,
                          struct rdma_outcomes *outcomes)
{
    const struct rdma_step *step = &request->body.rdma_step;

    if (request->kind == MESSAGE_RDMA_OPEN)
        remember_counters(handlers->opened[request->body.rdma_open.side], outcomes);
    for (size_t i = 0; i < outcomes->rail_count; i++)
        if (request->kind == MESSAGE_RDMA_CLOSE ||
            (request->kind == MESSAGE_RDMA_FILL && step->count && step->rails[i].active))
            counters_keep_changed(&outcomes->rails[i].counters, &handlers->opened[step->side][i]);
}

static int on_rdma(struct handlers *handlers, const struct message *request,
                   union message_body *reply, struct error *err)
{
    if (engine_answer(handlers->engine, request, &reply->rdma_outcomes, err) < 0)
        return -1;
    trim_counters(handlers, request, &reply->rdma_outcomes);
    return 0;
}

static handler_fn *const table[MESSAGE_KIND_COUNT] = {
    [MESSAGE_SET_UP] = on_set_up,     [MESSAGE_TEAR_DOWN] = on_tear_down,
    [MESSAGE_DISCOVER] = on_discover, [MESSAGE_TOOLS] = on_tools,
    [MESSAGE_PROGRAMS] = on_programs, [MESSAGE_IP_SERVE] = on_ip_step,
    [MESSAGE_IP_DRIVE] = on_ip_step,  [MESSAGE_IP_STOP] = on_ip_stop,
    [MESSAGE_RDMA_PROBE] = on_rdma,   [MESSAGE_RDMA_OPEN] = on_rdma,
    [MESSAGE_RDMA_CONNECT] = on_rdma, [MESSAGE_RDMA_FILL] = on_rdma,
    [MESSAGE_RDMA_RUN] = on_rdma,     [MESSAGE_RDMA_CHECK] = on_rdma,
    [MESSAGE_RDMA_CLOSE] = on_rdma,   [MESSAGE_WATCH] = on_watch,
};

struct handlers *handlers_create(void)
{
    struct handlers *handlers = xcalloc(1, sizeof *handlers);

    handlers->engine = engine_create(verbs_load, agent_log);
    return handlers;
}

void handlers_answer(struct handlers *handlers, const struct message *request,
                     struct message *reply)
{
    handler_fn *handler = table[request->kind];
    struct error err = {"it is not a request"};

    message_init(reply, message_reply_kind(request->kind));
    if (!handler || handler(handlers, request, &reply->body, &err) < 0) {
        message_free(reply);
        message_init(reply, MESSAGE_REFUSED);
        reply->body.note.text = xasprintf("%s: %s", message_kind_name(request->kind), err.text);
        agent_log("refused %s", reply->body.note.text);
    }
    reply->id = request->id;
}
