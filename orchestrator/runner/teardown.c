#include "runner/teardown.h"

#include <stdlib.h>

#include "runner/agent.h"

struct login {
    struct logins *all;
    struct teardown *visit;
    struct agent *agent;
};

struct logins {
    uv_timer_t ticker;
    struct stopwatch stopwatch;
    struct tick tick;
    char *tag;
    bool no_sudo;
    struct login *items;
    size_t count;
    size_t open;
};

static void end_visit(struct login *login, const char *error)
{
    login->visit->error = xstrdup(error);
    if (--login->all->open == 0)
        uv_close((uv_handle_t *)&login->all->ticker, NULL);
}

static void on_torn_down(void *owner, struct message *reply)
{
    struct login *login = owner;

    if (!reply)
        return;
    if (reply->kind == MESSAGE_TORN_DOWN)
        strings_add_all(&login->visit->removed, &reply->body.node_teardown.removed);
    agent_close(login->agent);
    end_visit(login, reply->kind == MESSAGE_REFUSED ? reply->body.note.text : NULL);
    message_free(reply);
}

static void on_ready(void *user, const char *address)
{
    struct login *login = user;
    struct message request;

    (void)address;
    login->visit->reached = true;
    message_init(&request, MESSAGE_TEAR_DOWN);
    request.body.node_setup.tag = login->all->tag;
    request.body.node_setup.no_sudo = login->all->no_sudo;
    agent_ask(login->agent, &request, VNIC_HELPER_MS, on_torn_down, login);
}

static void on_lost(void *user, const struct node_loss *loss)
{
    end_visit(user, loss->cause);
}

static void on_tick(uv_timer_t *ticker)
{
    struct logins *all = ticker->data;

    all->tick = agent_next_tick(&all->stopwatch, all->tick);
    for (size_t i = 0; i < all->count; i++)
        agent_tick(all->items[i].agent, all->tick, SILENCE_CUT_OFF_MS);
}

static void visit_all(uv_loop_t *loop, struct transport *transport, struct logins *all,
                      struct teardown *visits)
{
    static const struct agent_callbacks callbacks = {on_ready, on_lost};

    all->items = xcalloc(all->count, sizeof *all->items);
    stopwatch_start(&all->stopwatch, loop);
    uv_timer_init(loop, &all->ticker);
    all->ticker.data = all;
    uv_timer_start(&all->ticker, on_tick, TICK_MS, TICK_MS);
    for (size_t i = 0; i < all->count; i++) {
        struct login *login = &all->items[i];

        *login = (struct login){all, &visits[i]};
        login->agent = agent_open(transport, visits[i].node, &callbacks, login);
    }
    uv_run(loop, UV_RUN_DEFAULT);
    for (size_t i = 0; i < all->count; i++)
        agent_destroy(all->items[i].agent);
    free(all->items);
}

void teardown_run(const struct transport_options *options, char *tag, bool no_sudo,
                  struct teardown *visits, size_t count)
{
    struct logins all = {.tag = tag, .no_sudo = no_sudo, .count = count, .open = count};
    struct transport *transport = NULL;
    struct error err = {"cannot start the event loop"};
    uv_loop_t loop;

    if (count && uv_loop_init(&loop) == 0) {
        if (transport_create(&loop, options, &transport, &err) == 0)
            visit_all(&loop, transport, &all, visits);
        transport_destroy(transport);
        uv_loop_close(&loop);
    }
    for (size_t i = 0; all.open && i < count; i++)
        visits[i].error = xstrdup(err.text);
}
