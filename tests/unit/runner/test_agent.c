/* The conversation with an agent. The link_ functions here take the place of the transport's. */
#include "runner/agent.h"
#include "tests/unit/protocol/scratch.h"

#define HEARTBEAT "{\"kind\":\"heartbeat\",\"id\":0,\"body\":{}}\n"
#define FACTS(id)                                                                                  \
    "{\"kind\":\"facts\",\"id\":" #id ",\"body\":{\"gpudirect\":{},\"nccl\":{},\"image\":{}}}\n"

enum {
    SILENCE_MS = 5000,
    SLACK_TICKS = 15,
};

static struct link {
    struct link_callbacks callbacks;
    struct agent *agent;
    int64_t now_ms;
    struct buffer sent;
    struct buffer trace; /* what happened since it was last looked at */
} wire;

struct link *link_open(struct transport *transport, const struct link_target *target,
                       const struct link_callbacks *callbacks, void *user)
{
    (void)transport, (void)target;
    wire = (struct link){*callbacks, user};
    return &wire;
}

void link_write(struct link *link, const char *bytes, size_t length)
{
    buffer_add(&link->sent, bytes, length);
}

void link_close(struct link *link)
{
    buffer_printf(&link->trace, "close; ");
}

void link_abort(struct link *link)
{
    buffer_printf(&link->trace, "abort; ");
}

static void on_ready(void *user, const char *address)
{
    (void)user;
    buffer_printf(&wire.trace, "ready %s; ", address);
}

static void on_lost(void *user, const struct node_loss *loss)
{
    char *log = strings_join(loss->log, "|");

    (void)user;
    buffer_printf(&wire.trace, "lost: %s [%s]; ", loss->cause, log);
    free(log);
}

static void on_reply(void *owner, struct message *reply)
{
    buffer_printf(&wire.trace, "%s %s; ", (char *)owner,
                  reply ? message_kind_name(reply->kind) : "none");
    if (reply)
        message_free(reply);
}

static char first[] = "first", second[] = "second";

static void assert_trace(const char *wanted)
{
    assert_taken(buffer_take(&wire.trace), wanted);
}

static int greet(void **state)
{
    static const struct agent_callbacks callbacks = {on_ready, on_lost};

    *state = agent_open(NULL, &(struct roster_node){0}, &callbacks, NULL);
    assert_false(agent_is_ready(*state));
    wire.callbacks.on_ready(wire.agent, "::1");
    assert_trace("ready ::1; ");
    return 0;
}

static int part(void **state)
{
    agent_destroy(*state);
    buffer_free(&wire.sent);
    buffer_free(&wire.trace);
    return 0;
}

static void ask(char *owner, int work_ms)
{
    agent_ask(wire.agent, &(struct message){.kind = MESSAGE_DISCOVER}, work_ms, on_reply, owner);
}

static void say(const char *text)
{
    wire.callbacks.on_output(wire.agent, text, strlen(text));
}

static void tick(int times, const char *answer)
{
    while (times--) {
        wire.now_ms += TICK_MS;
        agent_tick(wire.agent, (struct tick){wire.now_ms, .waited_ms = TICK_MS}, SILENCE_MS);
        if (answer && agent_is_ready(wire.agent))
            say(answer);
    }
}

static void replies_reach_their_owners_in_order(void **state)
{
    ask(first, 0);
    ask(second, 0);
    assert_contains(wire.sent.data, "{\"kind\":\"discover\",\"id\":2,");
    say(HEARTBEAT FACTS(1) "{\"kind\":\"refused\",\"id\":2,");
    assert_trace("first facts; ");
    say("\"body\":{\"text\":\"no\"}}\n");
    assert_trace("second refused; ");
    assert_true(agent_is_ready(*state));
}

static void the_reply_to_a_forgotten_owner_is_dropped(void **state)
{
    ask(first, 0);
    ask(second, 0);
    agent_forget(*state, first);
    say(FACTS(1) FACTS(2));
    assert_trace("second facts; ");
}

static void a_message_out_of_turn_loses_the_agent_once(void **state)
{
    static const char *const cases[][2] = {
        {FACTS(2) FACTS(1), "a facts message out of turn"},
        {"{\"kind\":\"tool-results\",\"id\":1,\"body\":{}}\n",
         "a tool-results message out of turn"},
        {"{\"kind\":\"discover\",\"id\":1,\"body\":{}}\n", "a discover message out of turn"},
        {"{\"kind\":\"motd\",\"id\":1}\n" FACTS(1), "a message of an unknown kind"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ask(first, 0);
        ask(second, 0);
        say(cases[i][0]);
        wire.callbacks.on_closed(wire.agent, &(struct link_failure){"gone", ""});
        assert_taken(
            xasprintf("abort; lost: the agent broke the protocol: %s []; first none; second none; ",
                      cases[i][1]),
            buffer_text(&wire.trace));
        part(state);
        greet(state);
    }
}

static void a_second_reply_is_out_of_turn(void **state)
{
    ask(first, 0);
    say(FACTS(1) FACTS(1));
    assert_contains(wire.trace.data, "first facts; abort; lost:");
    assert_false(agent_is_ready(*state));
}

static void silence_is_borne_up_to_its_limit(void **state)
{
    tick(100, HEARTBEAT);
    assert_taken(repeated(HEARTBEAT, 4), wire.sent.data);
    tick((HEARTBEAT_IDLE_MS + SILENCE_MS) / TICK_MS, NULL);
    assert_true(agent_is_ready(*state));
    tick(1, NULL);
    assert_trace("abort; lost: the agent stopped answering (silent for 5 s) []; ");
}

static void silence_counts_from_the_request_that_ends_an_idle_time(void **state)
{
    tick(HEARTBEAT_IDLE_MS / TICK_MS, NULL);
    ask(first, 0);
    tick(SILENCE_MS / TICK_MS, NULL);
    assert_true(agent_is_ready(*state));
    tick(1, NULL);
    assert_trace("abort; lost: the agent stopped answering (silent for 5 s) []; first none; ");
}

static void a_busy_orchestrator_sends_heartbeats_by_the_clock_and_blames_nobody(void **state)
{
    ask(first, 0);
    buffer_free(&wire.sent);
    for (int64_t turn = 1; turn <= 10; turn++)
        agent_tick(*state, (struct tick){turn * HEARTBEAT_ORCHESTRATOR_MS, .waited_ms = 200},
                   SILENCE_MS);
    assert_taken(repeated(HEARTBEAT, 9), wire.sent.data);
    assert_trace("");
}

static void heartbeats_do_not_excuse_a_request_that_is_never_answered(void **state)
{
    ask(first, 10000);
    ask(second, 2000);
    tick(10 + SLACK_TICKS, HEARTBEAT);
    say(FACTS(1));
    tick(2 + SLACK_TICKS, HEARTBEAT);
    assert_trace("first facts; ");
    tick(1, HEARTBEAT);
    assert_trace("abort; lost: the agent hangs: it lives, but did not answer discover in time []; "
                 "second none; ");
    assert_false(agent_is_ready(*state));
}

static void a_loss_carries_the_log_from_both_streams(void **state)
{
    ask(first, 0);
    say("{\"kind\":\"log\",\"id\":0,\"body\":{\"text\":\"opened\"}}\n");
    wire.callbacks.on_log(wire.agent, "Bus ", 4);
    wire.callbacks.on_log(wire.agent, "error\xff\r\n", 8);
    wire.callbacks.on_closed(wire.agent, &(struct link_failure){"it exited", ""});
    agent_close(*state);
    assert_trace("lost: it exited [opened|Bus error\xef\xbf\xbd]; first none; ");
}

static void only_the_last_whole_lines_of_a_long_log_are_kept(void **state)
{
    struct strings tail = {0};

    for (int i = 0; i < 10000; i++) {
        char line[32];

        wire.callbacks.on_log(wire.agent, line,
                              (size_t)snprintf(line, sizeof line, "line %04d\n", i));
    }
    agent_log_tail(*state, &tail);
    assert_int_equal(tail.count, 409);
    assert_string_equal(tail.items[0], "line 9591");
    assert_string_equal(tail.items[408], "line 9999");
    strings_free(&tail);
}

static void nothing_is_reported_after_a_close(void **state)
{
    ask(first, 0);
    agent_close(*state);
    tick(100, NULL);
    wire.callbacks.on_closed(wire.agent, &(struct link_failure){"late", ""});
    assert_trace("close; ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(replies_reach_their_owners_in_order, greet, part),
        cmocka_unit_test_setup_teardown(the_reply_to_a_forgotten_owner_is_dropped, greet, part),
        cmocka_unit_test_setup_teardown(a_message_out_of_turn_loses_the_agent_once, greet, part),
        cmocka_unit_test_setup_teardown(a_second_reply_is_out_of_turn, greet, part),
        cmocka_unit_test_setup_teardown(silence_is_borne_up_to_its_limit, greet, part),
        cmocka_unit_test_setup_teardown(silence_counts_from_the_request_that_ends_an_idle_time,
                                        greet, part),
        cmocka_unit_test_setup_teardown(
            a_busy_orchestrator_sends_heartbeats_by_the_clock_and_blames_nobody, greet, part),
        cmocka_unit_test_setup_teardown(heartbeats_do_not_excuse_a_request_that_is_never_answered,
                                        greet, part),
        cmocka_unit_test_setup_teardown(a_loss_carries_the_log_from_both_streams, greet, part),
        cmocka_unit_test_setup_teardown(only_the_last_whole_lines_of_a_long_log_are_kept, greet,
                                        part),
        cmocka_unit_test_setup_teardown(nothing_is_reported_after_a_close, greet, part),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
