/* Nodes that cannot be reached, the fanout, and options that no node could work with. */
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "tests/unit/transport/node.h"

static int silent_server(int *port)
{
    int fd = site_bind(port);

    assert_int_equal(listen(fd, 64), 0);
    return fd;
}

/* Answers each connection with these words, and hangs up. */
static void start_talker(const char *words)
{
    site_bind(&site.port);
    write_text("words", words);
    shell_start(text("socat -d -d -U TCP-LISTEN:%d,bind=127.0.0.1,reuseaddr,fork OPEN:words "
                     "2>socat.log",
                     site.port));
    wait_for_shell("grep -qs listening socat.log");
}

static void refusal_names_the_port(void **state)
{
    (void)state;
    site_bind(&site.port);
    assert_contains(assert_login_fails("connection refused", "sshd").cause,
                    text("port %d", site.port));
}

/* The resolver turns down an empty label without asking any server. */
static void name_that_does_not_resolve_is_reported(void **state)
{
    struct node node;

    (void)state;
    node_open(&node, "no..such.invalid", 22);
    node_assert_fails(&node, "does not resolve", "DNS");
}

static void names_and_ipv6_are_reached(void **state)
{
    struct node node;

    (void)state;
    site_start_sshd("");
    node_open(&node, "localhost", site.port);
    node_assert_works(&node);
    assert_string_equal(node.address, "127.0.0.1");
    if (!shell_succeeds("grep -qs '^0*1 .* lo$' /proc/net/if_inet6"))
        skip();
    site_start_sshd("ListenAddress ::1");
    node_open(&node, "::1", site.port);
    node_assert_works(&node);
    assert_string_equal(node.address, "::1");
}

static void silent_server_times_out(void **state)
{
    (void)state;
    silent_server(&site.port);
    site.options.connect_timeout_ms = 2000;
    assert_login_fails("timed out after 2 s while waiting for the SSH banner", "firewall");
}

static void other_service_is_not_an_ssh_server(void **state)
{
    (void)state;
    start_talker("220 mail ready\r\n");
    assert_contains(assert_login_fails("not an SSH server", "port").cause, "220 mail ready");
}

static void server_that_always_drops_times_out(void **state)
{
    (void)state;
    start_talker("Exceeded MaxStartups\r\n");
    site.options.connect_timeout_ms = 2000;
    assert_login_fails("drops each connection before its SSH banner", "MaxStartups");
}

static void drops_by_max_startups_are_tried_again(void **state)
{
    struct node node;
    pid_t hog;

    (void)state;
    site_start_sshd("MaxStartups 1");
    hog = shell_start(text("socat -u TCP:127.0.0.1:%d CREATE:banner", site.port));
    wait_for_shell("test -s banner");
    node_open(&node, "127.0.0.1", site.port);
    wait_for_shell("grep -qi 'past MaxStartups\\|drop connection' sshd.log");
    kill(hog, SIGKILL);
    node_assert_works(&node);
}

static void silent_nodes_hold_no_place(void **state)
{
    struct node silent[3], good;
    int port;

    (void)state;
    site_start_sshd("");
    silent_server(&port);
    site.options.fanout = 1;
    for (int i = 0; i < 3; i++)
        node_open(&silent[i], "127.0.0.1", port);
    node_open(&good, "127.0.0.1", site.port);
    node_assert_works(&good);
    for (int i = 0; i < 3; i++) {
        assert_false(silent[i].closed);
        link_close(silent[i].link);
        node_wait_closed(&silent[i]);
        assert_null(silent[i].cause);
    }
}

/* Each login hangs, so with one place they must fail one after another, each in its own time. */
static void waiting_for_a_place_costs_a_node_no_time(void **state)
{
    struct node nodes[3];
    uint64_t started_ms;

    (void)state;
    site_bind(&site.port);
    shell_start(text("socat -d -d TCP-LISTEN:%d,bind=127.0.0.1,reuseaddr,fork "
                     "'SYSTEM:echo SSH-2.0-mute; cat >/dev/null' 2>socat.log",
                     site.port));
    wait_for_shell("grep -qs listening socat.log");
    site.options.fanout = 1;
    site.options.connect_timeout_ms = 1500;
    started_ms = uv_hrtime() / 1000000;
    for (int i = 0; i < 3; i++)
        node_open(&nodes[i], "127.0.0.1", site.port);
    for (int i = 0; i < 3; i++)
        node_assert_fails(&nodes[i], "timed out after 1.5 s while exchanging keys", "load");
    assert_true(uv_hrtime() / 1000000 - started_ms > 1750);
}

static void all_get_through_a_narrow_fanout(void **state)
{
    struct node nodes[6];

    (void)state;
    site_start_sshd("");
    site.options.fanout = 2;
    for (int i = 0; i < 6; i++)
        node_open(&nodes[i], "127.0.0.1", site.port);
    for (int i = 0; i < 6; i++)
        node_assert_works(&nodes[i]);
    assert_int_equal(count_in_file("sshd.log", "Accepted publickey"), 6);
}

static void host_that_is_not_a_name_goes_nowhere(void **state)
{
    static const char *const hosts[] = {"-V", "two words", "a;b", ""};
    struct node node;

    (void)state;
    for (size_t i = 0; i < sizeof hosts / sizeof *hosts; i++) {
        node_open(&node, hosts[i], 0);
        node_assert_fails(&node, "is not a host name", "inventory");
    }
}

static void assert_rejected(struct transport_options options, const char *cause, const char *cure)
{
    struct transport *transport = NULL;
    struct error err;

    options.method = &ssh_method;
    assert_int_equal(transport_create(&site.loop, &options, &transport, &err), -1);
    assert_null(transport);
    assert_contains(err.text, cause);
    assert_contains(err.text, cure);
}

static void bad_options_name_their_cure(void **state)
{
    char *agent = site.options.agent_path, *absent = text("absent");

    (void)state;
    write_text("empty", "");
    assert_rejected((struct transport_options){.agent_path = absent}, "absent: No such", "install");
    assert_rejected((struct transport_options){.agent_path = text("empty")}, "is empty", "install");
    assert_rejected((struct transport_options){.agent_path = agent, .identities = {&absent, 1}},
                    "--identity absent", "name a private key");
    assert_rejected((struct transport_options){.agent_path = agent, .ssh_config = text("tmp")},
                    "--ssh-config tmp: not a plain file", "name an ssh_config");
    setenv("PATH", site.folder, 1);
    assert_rejected((struct transport_options){.agent_path = agent, .via = VIA_SSH}, "not in PATH",
                    "install");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BOTH_WAYS(refusal_names_the_port),
        BOTH_WAYS(name_that_does_not_resolve_is_reported),
        BOTH_WAYS(names_and_ipv6_are_reached),
        BOTH_WAYS(silent_server_times_out),
        BOTH_WAYS(other_service_is_not_an_ssh_server),
        VIA_TEST(server_that_always_drops_times_out, VIA_AUTO),
        BOTH_WAYS(drops_by_max_startups_are_tried_again),
        BOTH_WAYS(silent_nodes_hold_no_place),
        VIA_TEST(waiting_for_a_place_costs_a_node_no_time, VIA_AUTO),
        BOTH_WAYS(all_get_through_a_narrow_fanout),
        SITE_TEST(host_that_is_not_a_name_goes_nowhere),
        SITE_TEST(bad_options_name_their_cure),
    };

    return cmocka_run_group_tests(tests, site_make_keys, site_remove_keys);
}
