/* Deadlines: for a node that is still booting, and under an orchestrator that is slow. */
#include <unistd.h>

#include "common/clock.h"
#include "tests/unit/transport/node.h"
#include "transport/link.h"

static void open_launched(struct node *node)
{
    site.launched = true;
    site.id = "i-1";
    site.options.boot_timeout_ms =
        site.options.boot_timeout_ms ? site.options.boot_timeout_ms : PATIENCE_MS;
    node_open(node, "127.0.0.1", site.port);
}

static void wait_for_failed_tries(const struct node *node, unsigned count)
{
    while (!node->closed && node->link->boot_retries < count)
        uv_run(&site.loop, UV_RUN_ONCE);
    assert_false(node->closed);
}

static void launched_node_is_tried_until_sshd_runs_and_has_the_key(void **state)
{
    struct node node;

    (void)state;
    site_bind(&site.port);
    open_launched(&node);
    wait_for_failed_tries(&node, 1);
    site_start_sshd_at_port(text("AuthorizedKeysFile %s/authorized", site.folder));
    wait_for_shell("grep -q 'authenticating user' sshd.log");
    shell("cp ../keys/authorized .");
    node_assert_works(&node);
}

static void launched_node_that_is_silent_is_tried_again(void **state)
{
    struct node node;
    int fd = site_bind(&site.port);

    (void)state;
    assert_int_equal(listen(fd, 8), 0);
    site.options.connect_timeout_ms = 300;
    open_launched(&node);
    wait_for_failed_tries(&node, 1);
    site.transport->connect_timeout_ms = PATIENCE_MS;
    assert_int_equal(shutdown(fd, SHUT_RDWR), 0);
    site_start_sshd_at_port("");
    node_assert_works(&node);
}

static void launched_node_behind_a_jump_host_is_tried_again(void **state)
{
    struct node node;

    (void)state;
    site_start_sshd("");
    site.options.jump = text("127.0.0.1:%d", site.port);
    site_bind(&site.port);
    open_launched(&node);
    wait_for_failed_tries(&node, 1);
    site_start_sshd_at_port("");
    node_assert_works(&node);
}

static void wait_for_a_launched_node_has_an_end(void **state)
{
    int64_t started_ms = clock_now_ms();
    struct node node;

    (void)state;
    site_bind(&site.port);
    site.options.boot_timeout_ms = 400;
    open_launched(&node);
    node_assert_fails(&node, "still 0.4 s after its launch", "sshd runs");
    assert_contains(node.cause, "connection refused");
    assert_true(clock_now_ms() - started_ms >= 350);
}

/* Each turn of the loop takes a third of the timeout, and a login takes many turns. */
static void slow_orchestrator_times_no_login_out(void **state)
{
    int64_t started_ms = clock_now_ms();
    struct node node;

    (void)state;
    site_start_sshd("");
    site.options.connect_timeout_ms = 600;
    node_open(&node, "127.0.0.1", site.port);
    while (!node.ready && !node.closed) {
        uv_run(&site.loop, UV_RUN_NOWAIT);
        usleep(200 * 1000);
    }
    assert_true(clock_now_ms() - started_ms > site.options.connect_timeout_ms);
    node_assert_works(&node);
}

static void wait_for_a_place_may_outlast_the_grace_time_of_sshd(void **state)
{
    (void)state;
    write_text("forced",
               "mkdir ~/first 2>/dev/null && sleep 2.3; /bin/sh -c \"$SSH_ORIGINAL_COMMAND\"");
    site_start_sshd(text("LoginGraceTime 2\nForceCommand exec /bin/sh %s/forced", site.folder));
    site_configure_ssh("HostName 127.0.0.1");
    site.options.fanout = 1;
    assert_fleet_works("node", 3);
}

static void note_expiry(void *expired)
{
    *(bool *)expired = true;
}

static void deadline_outlasts_a_stop_and_then_expires(void **state)
{
    struct deadline deadline;
    bool expired = false;

    (void)state;
    deadline_init(&deadline, &site.loop, &expired);
    deadline_start(&deadline, 200, note_expiry);
    usleep(300 * 1000);
    uv_run(&site.loop, UV_RUN_NOWAIT);
    assert_in_range(deadline_left_ms(&deadline), 150, 199);
    uv_run(&site.loop, UV_RUN_DEFAULT);
    assert_true(expired);
    deadline_close(&deadline, note_expiry);
    uv_run(&site.loop, UV_RUN_DEFAULT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BOTH_WAYS(launched_node_is_tried_until_sshd_runs_and_has_the_key),
        BOTH_WAYS(launched_node_that_is_silent_is_tried_again),
        BOTH_WAYS(launched_node_behind_a_jump_host_is_tried_again),
        BOTH_WAYS(wait_for_a_launched_node_has_an_end),
        BOTH_WAYS(slow_orchestrator_times_no_login_out),
        VIA_TEST(wait_for_a_place_may_outlast_the_grace_time_of_sshd, VIA_SSH),
        SITE_TEST(deadline_outlasts_a_stop_and_then_expires),
    };

    return cmocka_run_group_tests(tests, site_make_keys, site_remove_keys);
}
