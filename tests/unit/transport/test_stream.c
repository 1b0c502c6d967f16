/* A link after its greeting, and all the ways in which one ends. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/alloc.h"
#include "tests/unit/transport/node.h"

/*
 * libssh2 loses a few dozen bytes in each repeated or broken key exchange. The other programs here
 * still see a session that was not freed.
 */
const char *__lsan_default_suppressions(void)
{
    return "leak:libssh2.so";
}

static void open_ready(struct node *node)
{
    site_start_sshd("RekeyLimit 3M");
    node_open(node, "127.0.0.1", site.port);
    node_wait_ready(node);
}

static void large_write_comes_back_whole(void **state)
{
    enum {
        SIZE = 8 << 20,
        PIECE = 1 << 20
    };
    char *bytes = xcalloc(SIZE, 1);
    uint32_t seed = 1;
    struct node node;

    (void)state;
    for (size_t i = 0; i < SIZE; i++) {
        seed = seed * 1664525 + 1013904223;
        if (seed >> 24 != '!')
            bytes[i] = (char)(seed >> 24);
    }
    open_ready(&node);
    for (size_t i = 0; i < SIZE; i += PIECE)
        link_write(node.link, bytes + i, PIECE);
    while (node.output.length < SIZE && !node.closed)
        uv_run(&site.loop, UV_RUN_ONCE);
    assert_string_equal(node.cause ? node.cause : "", "");
    assert_int_equal(node.output.length, SIZE);
    assert_true(memcmp(node.output.data, bytes, SIZE) == 0);
    free(bytes);
    buffer_free(&node.output);
    node_assert_works(&node);
}

static void on_timer(uv_timer_t *timer)
{
    uv_close((uv_handle_t *)timer, NULL);
}

static void idle_link_lets_the_loop_sleep(void **state)
{
    struct node node;
    uv_timer_t timer;
    int turns = 0;

    (void)state;
    open_ready(&node);
    uv_timer_init(&site.loop, &timer);
    uv_timer_start(&timer, on_timer, 100, 0);
    for (; uv_is_active((uv_handle_t *)&timer); turns++)
        uv_run(&site.loop, UV_RUN_ONCE);
    assert_in_range(turns, 1, 20);
    node_assert_works(&node);
}

static void close_delivers_what_was_written_and_waits_for_the_exit(void **state)
{
    struct node node;

    (void)state;
    site_start_sshd_forcing("/bin/sh -c \"$SSH_ORIGINAL_COMMAND\"; echo $? >\"$HOME/status\"");
    node_open(&node, "127.0.0.1", site.port);
    node_wait_ready(&node);
    link_write(node.link, "!exit", 5);
    link_close(node.link);
    link_close(node.link);
    node_wait_closed(&node);
    assert_null(node.cause);
    assert_null(strstr(node.log_text, "last words"));
    wait_for_shell("test -s status");
    assert_string_equal(read_text("status"), "7\n");
}

static void exit_of_the_agent_is_reported_after_its_log(void **state)
{
    struct node node;

    (void)state;
    open_ready(&node);
    link_write(node.link, "!exit", 5);
    node_assert_fails(&node, "the agent exited with status 7", "log");
    assert_contains(node.log_text, "last words");
    assert_null(strstr(node.log_text, "debug1"));
}

static void signal_to_the_agent_is_reported(void **state)
{
    struct node node;

    (void)state;
    open_ready(&node);
    link_write(node.link, "!kill", 5);
    node_assert_fails(&node, "the agent was killed by signal 9", "dmesg");
}

static void lost_connection_is_reported(void **state)
{
    struct node node;
    pid_t agent, sshd;

    (void)state;
    open_ready(&node);
    node_ask_pids(&node, &agent, &sshd);
    kill(sshd, SIGKILL);
    node_assert_fails(&node, "connection lost", "rebooted");
    wait_until_gone(agent);
}

static void end_frozen_link(void (*end)(struct link *link))
{
    enum {
        SIZE = 4 << 20
    };
    char *bytes = xcalloc(SIZE, 1);
    struct node node;
    pid_t agent, sshd;

    open_ready(&node);
    node_ask_pids(&node, &agent, &sshd);
    kill(sshd, SIGSTOP);
    link_write(node.link, bytes, SIZE);
    free(bytes);
    for (int i = 0; i < 20; i++)
        uv_run(&site.loop, UV_RUN_NOWAIT);
    end(node.link);
    assert_false(node.closed);
    site_end_transport();
    kill(sshd, SIGCONT);
    assert_true(node.closed);
    assert_null(node.cause);
    wait_until_gone(agent);
}

static void frozen_peer_does_not_hold_up_abort(void **state)
{
    (void)state;
    end_frozen_link(link_abort);
}

static void frozen_peer_does_not_hold_up_close(void **state)
{
    (void)state;
    end_frozen_link(link_close);
}

static void callbacks_may_end_their_link(void **state)
{
    struct node one, two;

    (void)state;
    site_start_sshd_forcing("echo one; echo two; /bin/sh -c \"$SSH_ORIGINAL_COMMAND\"");
    node_open(&one, "127.0.0.1", site.port);
    node_open(&two, "127.0.0.1", site.port);
    one.abort_on_log = two.close_on_ready = true;
    site_end_transport();
    assert_true(one.closed && !one.ready && !one.cause);
    assert_true(two.closed && two.ready && !two.cause);
}

/* The sanitizers and the teardown see what any of these leaves, here or on the node. */
static void login_can_be_cancelled_at_every_turn(void **state)
{
    int stride = site.options.via == VIA_SSH ? 5 : 1;
    struct node node = {0};

    (void)state;
    site_start_sshd("MaxStartups 100");
    for (int turns = 0; !node.ready; turns += stride) {
        node_open(&node, "localhost", site.port);
        for (int i = 0; i < turns && !node.ready && !node.closed; i++)
            uv_run(&site.loop, UV_RUN_ONCE);
        assert_false(node.closed);
        link_abort(node.link);
        uv_run(&site.loop, UV_RUN_DEFAULT);
        assert_true(node.closed);
        assert_null(node.cause);
    }
}

static void killed_orchestrator_leaves_no_upload(void **state)
{
    pid_t orchestrator;

    (void)state;
    site_start_sshd_forcing("{ head -c 1000; touch \"$HOME/stuck\"; cat >/dev/null; true; } | "
                            "/bin/sh -c \"$SSH_ORIGINAL_COMMAND\"");
    orchestrator = start_orchestrator();
    wait_for_shell("test -e stuck");
    shell("test -e tmp/railcheck.*/railcheck-agent");
    kill_orchestrator(orchestrator);
    wait_for_shell("test -z \"$(ls -A tmp)\"");
}

/* ssh reads no input before its login, so only a signal can end it here. */
static void ssh_and_its_proxy_are_apart_from_the_terminal_and_die_with_us(void **state)
{
    pid_t orchestrator, proxy, ssh;
    char *rest;

    (void)state;
    site_bind(&site.port);
    write_text("proxy", "echo $$ $PPID >pids.new; mv pids.new pids; exec sleep 600\n");
    site_configure_ssh("ProxyCommand sh proxy");
    orchestrator = start_orchestrator();
    wait_for_shell("test -e pids");
    proxy = (pid_t)strtol(read_text("pids"), &rest, 10);
    ssh = (pid_t)strtol(rest, NULL, 10);
    assert_string_equal(read_text(text("/proc/%d/comm", ssh)), "ssh\n");
    assert_int_equal(getsid(ssh), ssh);
    kill_orchestrator(orchestrator);
    wait_until_gone(ssh);
    wait_until_gone(proxy);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BOTH_WAYS(large_write_comes_back_whole),
        BOTH_WAYS(idle_link_lets_the_loop_sleep),
        BOTH_WAYS(close_delivers_what_was_written_and_waits_for_the_exit),
        BOTH_WAYS(exit_of_the_agent_is_reported_after_its_log),
        BOTH_WAYS(signal_to_the_agent_is_reported),
        BOTH_WAYS(lost_connection_is_reported),
        BOTH_WAYS(frozen_peer_does_not_hold_up_abort),
        VIA_TEST(frozen_peer_does_not_hold_up_close, VIA_LIBSSH2),
        BOTH_WAYS(callbacks_may_end_their_link),
        BOTH_WAYS(login_can_be_cancelled_at_every_turn),
        BOTH_WAYS(killed_orchestrator_leaves_no_upload),
        SITE_TEST(ssh_and_its_proxy_are_apart_from_the_terminal_and_die_with_us),
    };

    return cmocka_run_group_tests(tests, site_make_keys, site_remove_keys);
}
