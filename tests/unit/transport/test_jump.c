/* Jump hosts: one login to each for the whole fleet, gone when we are. */
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "tests/unit/transport/node.h"

static int start_bastion(const char *config)
{
    site_start_sshd(config);
    site.options.jump = text("127.0.0.1:%d", site.port);
    return site.port;
}

/* One sshd answers for any name that begins with "node". */
static void start_nodes(const char *ssh_config)
{
    site_start_sshd("MaxStartups 100");
    site_configure_ssh(text("Host node*\nHostName 127.0.0.1\n%s", ssh_config));
}

static void assert_connections_to(int port, size_t count)
{
    assert_int_equal(count_in_file("sshd.log", text(" on 127.0.0.1 port %d ", port)), count);
}

static pid_t find_master(void)
{
    wait_for_shell("ssh -F/dev/null -S tmp/railcheck.*/0 -O check any 2>said && "
                   "tr -dc 0-9 <said >master");
    return (pid_t)strtol(read_text("master"), NULL, 10);
}

static void fleet_shares_one_login_to_a_default_bastion(void **state)
{
    int port = start_bastion("MaxSessions 0"), count = site.options.via == VIA_SSH ? 12 : 24;

    (void)state;
    start_nodes("");
    assert_fleet_works("node", count);
    assert_connections_to(port, 1);
    assert_connections(site.options.via == VIA_SSH ? 0 : (size_t)count,
                       site.options.via == VIA_SSH ? (size_t)count + 1 : 1);
    shell("test -z \"$(ls -A tmp)\"");
}

static void chain_from_ssh_config_has_one_login_a_host(void **state)
{
    int ports[3];

    (void)state;
    for (int i = 0; i < 3; i++)
        ports[i] = start_bastion("");
    site.options.jump = NULL;
    start_nodes(text("ProxyJump inner,ssh://127.0.0.1:%d\nHost inner\nHostName 127.0.0.1\nPort %d\n"
                     "ProxyJump 127.0.0.1:%d\nControlMaster auto\nControlPersist 60\n"
                     "ControlPath %s/theirs",
                     ports[2], ports[1], ports[0], site.folder));
    assert_fleet_works("node", 2);
    for (int i = 0; i < 3; i++)
        assert_connections_to(ports[i], 1);
    shell("test ! -e theirs");
}

static void jump_hosts_get_the_keys_but_not_the_user_or_port(void **state)
{
    struct node node;
    int port = start_bastion("");

    (void)state;
    site_start_sshd("");
    site_configure_ssh(text("Host jump\nHostName 127.0.0.1\nPort %d", port));
    site_use_key("stranger");
    shell("cp ../keys/ed25519 \"it's 100%\"");
    strings_add(&site.options.identities, "it's 100%");
    site.options.known_hosts = text("other hosts");
    site.options.jump = text("jump");
    site.options.port = site.port;
    site.options.user = text("railcheck-nobody");
    node_open(&node, "127.0.0.1", 0);
    node_assert_fails(&node, "key refused for user railcheck-nobody", "-l");
    assert_null(strstr(node.cause, "jump host"));
    assert_int_equal(count_in_file("other hosts", "\n"), 2);
}

static void jump_host_may_be_named_with_tokens(void **state)
{
    int port = start_bastion("");

    (void)state;
    site.options.jump = NULL;
    start_nodes(text("ProxyJump jump-%%h\nHost jump-127.0.0.1\nHostName 127.0.0.1\nPort %d", port));
    assert_fleet_works("node", 2);
    assert_connections_to(port, 1);
}

static void each_node_out_of_reach_gets_the_bastions_reason(void **state)
{
    struct node refusing, forbidden, good;
    int closed, barred, open;

    (void)state;
    site_bind(&closed);
    site_bind(&barred);
    start_nodes("");
    open = site.port;
    start_bastion(text("PermitOpen *:%d *:%d", open, closed));
    node_open(&refusing, "127.0.0.1", closed);
    node_open(&forbidden, "127.0.0.1", barred);
    node_open(&good, "node", open);
    node_assert_fails(&refusing, "of the node: connect failed: Connection refused", "jump host");
    node_assert_fails(&forbidden, "of the node: administratively prohibited", "jump host");
    node_assert_works(&good);
}

static void bastion_that_refuses_our_key_is_asked_once(void **state)
{
    struct node nodes[3];
    int port = start_bastion("");

    (void)state;
    start_nodes("");
    site_use_key("stranger");
    for (int i = 0; i < 3; i++)
        node_open(&nodes[i], text("node%d", i), site.port);
    for (int i = 0; i < 3; i++)
        node_assert_fails(&nodes[i], text("at the jump host [127.0.0.1]:%d: key refused", port),
                          "-i");
    assert_connections_to(port, 1);
}

static void loop_of_jump_hosts_is_an_error(void **state)
{
    (void)state;
    site_bind(&site.port);
    site_configure_ssh("Host a 127.0.0.1\nProxyJump b\nHost b\nProxyJump a");
    assert_login_fails("the jump hosts form a loop", "ssh_config");
    site_configure_ssh("ProxyJump x%h");
    assert_login_fails("more than 16 jump hosts", "ssh_config");
}

static void lost_node_and_lost_bastion_are_told_apart(void **state)
{
    struct node one, two;
    pid_t agent, sshd;

    (void)state;
    start_bastion("");
    start_nodes("");
    node_open(&one, "node1", site.port);
    node_open(&two, "node2", site.port);
    node_wait_ready(&two);
    node_ask_pids(&one, &agent, &sshd);
    kill(sshd, SIGKILL);
    node_assert_fails(&one, "connection lost", "rebooted");
    assert_null(strstr(one.cause, "jump host"));
    kill(find_master(), SIGTERM);
    node_assert_fails(&two, "at the jump host", "jump host");
}

static void node_that_drops_logins_is_tried_again_through_the_bastion(void **state)
{
    int port = start_bastion("");

    (void)state;
    site_start_sshd("MaxStartups 1");
    site_configure_ssh("Host node*\nHostName 127.0.0.1");
    assert_fleet_works("node", 3);
    assert_connections_to(port, 1);
}

static void busy_bastion_of_a_proxy_command_is_tried_again(void **state)
{
    int port = start_bastion("MaxStartups 1");

    (void)state;
    site.options.jump = NULL;
    start_nodes(text("ProxyCommand ssh -F ssh_config -oStrictHostKeyChecking=accept-new -p %d "
                     "-W %%h:%%p 127.0.0.1",
                     port));
    assert_fleet_works("node", 3);
}

static void master_that_the_user_has_open_is_used_and_left(void **state)
{
    int port = start_bastion("");

    (void)state;
    start_nodes(text("Host 127.0.0.1\nControlPath %s/%%p", site.folder));
    shell_start(
        text("ssh -F ssh_config -oStrictHostKeyChecking=accept-new -qMN -p %d 127.0.0.1", port));
    wait_for_shell(text("test -S %d", port));
    assert_fleet_works("node", 2);
    assert_connections_to(port, 1);
    shell(text("ssh -F/dev/null -S %d -O check any 2>/dev/null", port));
}

static void master_and_its_folder_go_when_we_are_killed(void **state)
{
    pid_t orchestrator, master;

    (void)state;
    start_bastion("");
    assert_int_equal(listen(site_bind(&site.port), 1), 0);
    orchestrator = start_orchestrator();
    master = find_master();
    shell("test \"$(stat -c %a tmp/railcheck.*)\" = 700");
    kill_orchestrator(orchestrator);
    wait_until_gone(master);
    wait_for_shell("test -z \"$(ls -A tmp)\"");
}

static void login_through_a_bastion_can_be_cancelled_at_any_turn(void **state)
{
    struct node node = {0};

    (void)state;
    start_bastion("MaxStartups 100");
    start_nodes("");
    for (int turns = 0; !node.ready; turns += 1 + turns / 3) {
        node_open(&node, "node", site.port);
        for (int i = 0; i < turns && !node.ready && !node.closed; i++)
            uv_run(&site.loop, UV_RUN_ONCE);
        link_abort(node.link);
        uv_run(&site.loop, UV_RUN_DEFAULT);
        assert_true(node.closed);
        assert_null(node.cause);
    }
}

/* libssh2 loses a few dozen bytes in a broken key exchange. */
const char *__lsan_default_suppressions(void)
{
    return "leak:libssh2.so";
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BOTH_WAYS(fleet_shares_one_login_to_a_default_bastion),
        SITE_TEST(chain_from_ssh_config_has_one_login_a_host),
        SITE_TEST(jump_hosts_get_the_keys_but_not_the_user_or_port),
        SITE_TEST(jump_host_may_be_named_with_tokens),
        BOTH_WAYS(each_node_out_of_reach_gets_the_bastions_reason),
        SITE_TEST(bastion_that_refuses_our_key_is_asked_once),
        SITE_TEST(loop_of_jump_hosts_is_an_error),
        BOTH_WAYS(lost_node_and_lost_bastion_are_told_apart),
        BOTH_WAYS(node_that_drops_logins_is_tried_again_through_the_bastion),
        SITE_TEST(busy_bastion_of_a_proxy_command_is_tried_again),
        SITE_TEST(master_that_the_user_has_open_is_used_and_left),
        SITE_TEST(master_and_its_folder_go_when_we_are_killed),
        SITE_TEST(login_through_a_bastion_can_be_cancelled_at_any_turn),
    };

    return cmocka_run_group_tests(tests, site_make_keys, site_remove_keys);
}
