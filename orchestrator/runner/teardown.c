#include "runner/teardown.h"

#include <stdlib.h>

#include "runner/agent.h"

struct caller {
    struct round *round;
    struct teardown *visit;
    struct agent *agent;
};

struct round {
    uv_timer_t ticker;
    char *tag;
    bool no_sudo;
    struct caller *callers;
    size_t count;
    size_t open;
};

static void end_visit(struct caller *caller, const char *error)
{
    caller->visit->error = xstrdup(error);
    if (--caller->round->open == 0)
        uv_close((uv_handle_t *)&caller->round->ticker, NULL);
}

static void on_torn_down(void *owner, struct message *reply)
{
    struct caller *caller = owner;

    if (!reply)
        return;
    if (reply->kind == MESSAGE_TORN_DOWN)
        strings_add_all(&caller->visit->removed, &reply->body.node_teardown.removed);
    agent_close(caller->agent);
    end_visit(caller, reply->kind == MESSAGE_REFUSED ? reply->body.note.text : NULL);
    message_free(reply);
}

static void on_ready(void *user, const char *address)
{
    struct caller *caller = user;
    struct message request;

    (void)address;
    caller->visit->reached = true;
    message_init(&request, MESSAGE_TEAR_DOWN);
    request.body.node_setup.tag = caller->round->tag;
    request.body.node_setup.no_sudo = caller->round->no_sudo;
    agent_ask(caller->agent, &request, VNIC_HELPER_MS, on_torn_down, caller);
}

static void on_lost(void *user, const struct node_loss *loss)
{
    end_visit(user, loss->cause);
}

static void on_tick(uv_timer_t *ticker)
{
    const struct round *round = ticker->data;

    for (size_t i = 0; i < round->count; i++)
        agent_tick(round->callers[i].agent, ORCHESTRATOR_SILENCE_MS);
}

static void visit_all(uv_loop_t *loop, struct transport *transport, struct round *round,
                      struct teardown *visits)
{
    static const struct agent_callbacks callbacks = {on_ready, on_lost};

    round->callers = xcalloc(round->count, sizeof *round->callers);
    uv_timer_init(loop, &round->ticker);
    round->ticker.data = round;
    uv_timer_start(&round->ticker, on_tick, HEARTBEAT_MS, HEARTBEAT_MS);
    for (size_t i = 0; i < round->count; i++) {
        struct caller *caller = &round->callers[i];

        *caller = (struct caller){round, &visits[i]};
        caller->agent = agent_open(transport, visits[i].node, &callbacks, caller);
    }
    uv_run(loop, UV_RUN_DEFAULT);
    for (size_t i = 0; i < round->count; i++)
        agent_destroy(round->callers[i].agent);
    free(round->callers);
}

void teardown_run(const struct transport_options *login, char *tag, bool no_sudo,
                  struct teardown *visits, size_t count)
{
    struct round round = {.tag = tag, .no_sudo = no_sudo, .count = count, .open = count};
    struct transport *transport = NULL;
    struct error err = {"cannot start the event loop"};
    uv_loop_t loop;

    if (count && uv_loop_init(&loop) == 0) {
        if (transport_create(&loop, login, &transport, &err) == 0)
            visit_all(&loop, transport, &round, visits);
        transport_destroy(transport);
        uv_loop_close(&loop);
    }
    for (size_t i = 0; round.open && i < count; i++)
        visits[i].error = xstrdup(err.text);
}
