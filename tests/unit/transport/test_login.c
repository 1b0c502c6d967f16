/* Keys, ssh_config, and the choice between libssh2 and ssh. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/unit/transport/node.h"
#include "transport/ssh/key.h"
#include "transport/ssh/socket.h"

/*
 * libssh2 1.10 loses a number of OpenSSL's each time it reads an ECDSA key file. Only the
 * slow unwinder sees far enough into OpenSSL to tell that leak from others.
 */
const char *__asan_default_options(void)
{
    return "fast_unwind_on_malloc=0:malloc_context_size=6:print_suppressions=0";
}

const char *__lsan_default_suppressions(void)
{
    return "leak:BN_new";
}

static void one_login_starts_the_agent(void **state)
{
    struct node node;

    (void)state;
    site_start_sshd("");
    node = assert_login_works();
    assert_string_equal(node.address, "127.0.0.1");
    assert_null(strstr(node.log_text, "debug1"));
    assert_int_equal(count_in_file("sshd.log", "Accepted publickey"), 1);
    assert_connections(site.options.via != VIA_SSH, site.options.via == VIA_SSH);
}

static void ecdsa_key_named_by_option_works(void **state)
{
    (void)state;
    site_start_sshd("");
    site_use_key("stranger");
    shell("cp ../keys/ecdsa '100% my key'");
    strings_add(&site.options.identities, "100% my key");
    assert_login_works();
}

static void rsa_key_works_with_one_connection(void **state)
{
    (void)state;
    site_start_sshd("");
    site_use_key("rsa");
    assert_login_works();
    assert_connections(key_rsa_is_usable(), !key_rsa_is_usable());
}

static void rsa_key_in_ssh_agent_works(void **state)
{
    (void)state;
    site_start_sshd("");
    site_use_key("stranger");
    site_start_ssh_agent("rsa");
    assert_login_works();
    assert_connections(1, !key_rsa_is_usable());
}

static void ssh_agent_opens_a_locked_key(void **state)
{
    (void)state;
    site_start_sshd("");
    site_use_key("locked");
    site_configure_ssh("IdentitiesOnly yes");
    site_start_ssh_agent("locked");
    assert_login_works();
}

static void identities_only_keeps_other_keys_back(void **state)
{
    (void)state;
    site_start_sshd("");
    site_use_key("stranger");
    site_start_ssh_agent("ecdsa");
    assert_login_works();
    site_configure_ssh("IdentitiesOnly yes");
    assert_login_fails("key refused", "-i");
}

static void frozen_ssh_agent_is_named(void **state)
{
    (void)state;
    site_start_sshd("");
    site_use_key("stranger");
    site_start_ssh_agent("ecdsa");
    kill(site.pids[site.pid_count - 1], SIGSTOP);
    assert_login_fails("ssh-agent is slow to answer", "--via auto");
}

static void frozen_ssh_agent_with_a_full_backlog_is_named(void **state)
{
    int fd;

    (void)state;
    site_start_sshd("");
    site_use_key("stranger");
    site_start_ssh_agent("ecdsa");
    kill(site.pids[site.pid_count - 1], SIGSTOP);
    while ((fd = local_socket_connect(getenv("SSH_AUTH_SOCK"))) >= 0)
        close(fd);
    assert_login_fails("ssh-agent is slow to answer", "--via auto");
}

static void refusal_names_the_user_and_keys(void **state)
{
    struct node node;

    (void)state;
    site_start_sshd("");
    site_use_key("stranger");
    site.options.user = text("railcheck-nobody");
    node = assert_login_fails("key refused for user railcheck-nobody", "-l");
    assert_contains(node.cause, "keys/stranger");
    assert_connections(site.options.via != VIA_SSH, site.options.via == VIA_SSH);
}

static void server_that_tires_of_keys_has_refused_them(void **state)
{
    (void)state;
    site_start_sshd("MaxAuthTries 1");
    site_use_key("stranger");
    strings_add(&site.options.identities, "../keys/authority");
    assert_login_fails("key refused", "-i");
    assert_connections(site.options.via != VIA_SSH, site.options.via == VIA_SSH);
}

static void user_certificate_falls_back(void **state)
{
    (void)state;
    shell("cp ../keys/stranger* . && "
          "ssh-keygen -q -s ../keys/authority -I test -n \"$(id -un)\" stranger.pub");
    site_start_sshd(text("TrustedUserCAKeys %s/../keys/authority.pub", site.folder));
    site_use_key("absent");
    strings_add(&site.options.identities, "stranger");
    assert_login_works();
    assert_connections(1, 1);
}

static void certificate_held_only_by_ssh_agent_works(void **state)
{
    (void)state;
    shell("cp ../keys/stranger ../keys/certified && ssh-keygen -y -f ../keys/certified "
          ">../keys/certified.pub && "
          "ssh-keygen -q -s ../keys/authority -I test -n \"$(id -un)\" ../keys/certified.pub");
    site_start_sshd(text("TrustedUserCAKeys %s/../keys/authority.pub", site.folder));
    site_use_key("absent");
    site_start_ssh_agent("certified");
    assert_login_works();
    assert_int_equal(count_in_file("sshd.log", "Accepted publickey"), 1);
}

static void failed_key_exchange_falls_back(void **state)
{
    (void)state;
    site_start_sshd("MACs umac-128-etm@openssh.com\nCiphers aes128-ctr");
    assert_login_works();
    assert_connections(1, 1);
    site.options.via = VIA_LIBSSH2;
    assert_login_fails("key exchange", "--via auto");
}

static void proxy_command_needs_ssh(void **state)
{
    (void)state;
    site_start_sshd("");
    site_configure_ssh("ProxyCommand socat - TCP:%h:%p");
    assert_login_works();
    assert_connections(0, 1);
    site.options.via = VIA_LIBSSH2;
    assert_login_fails("ProxyCommand", "--via auto");
    site.options.via = VIA_AUTO;
    site_configure_ssh("ProxyCommand false");
    assert_login_fails("the ProxyCommand gave no connection", "proxy");
}

/* ssh repeats both of these in its debugging output. */
static void secrets_of_ssh_config_reach_no_log_or_cause(void **state)
{
    struct node node;

    (void)state;
    site_start_sshd("");
    site_configure_ssh("SetEnv TOKEN=hunter2\nProxyCommand env TOKEN=hunter2 socat - TCP:%h:%p");
    assert_null(strstr(assert_login_works().log_text, "hunter2"));
    site_use_key("stranger");
    node = assert_login_fails("key refused", "-i");
    assert_null(strstr(text("%s%s%s", node.log_text, node.cause, node.advice), "hunter2"));
}

static void ssh_config_cannot_leave_a_master_or_ask_for_a_terminal(void **state)
{
    (void)state;
    site_start_sshd("");
    site_configure_ssh(text("ControlMaster auto\nControlPersist 5\nControlPath %s/master\n"
                            "RequestTTY force\nRemoteCommand false",
                            site.folder));
    assert_login_works();
    shell("test ! -e master");
}

static void count_runs_of_ssh(void)
{
    shell("mkdir bin && printf '#!/bin/sh\\necho run >>%s/runs\\nexec %s \"$@\"\\n' \"$PWD\" "
          "\"$(command -v ssh)\" >bin/ssh && chmod +x bin/ssh");
    setenv("PATH", text("%s/bin", site.folder), 1);
}

static void nodes_that_ssh_config_treats_alike_share_one_query(void **state)
{
    static const char *const hosts[] = {"gpu1", "gpu2", "gpu3", "127.0.0.1", "127.0.0.2"};
    struct node nodes[5];

    (void)state;
    site_start_sshd("ListenAddress 127.0.0.1\nListenAddress 127.0.0.2\nListenAddress 127.0.0.3");
    site_configure_ssh(text("Port %d\nHost gpu3\nUser railcheck-nobody\n"
                            "Host gpu*\nHostName 127.0.0.3",
                            site.port));
    count_runs_of_ssh();
    for (int i = 0; i < 5; i++)
        node_open(&nodes[i], hosts[i], 0);
    node_assert_fails(&nodes[2], "railcheck-nobody", "-l");
    for (int i = 0; i < 5; i++) {
        if (i == 2)
            continue;
        node_assert_works(&nodes[i]);
        assert_string_equal(nodes[i].address, i < 2 ? "127.0.0.3" : hosts[i]);
    }
    assert_int_equal(count_in_file("runs", "run"), 3);
}

/* 0x7f000001 is a way to write 127.0.0.1 that can be made from a name without DNS. */
static void nodes_that_ssh_config_may_tell_apart_are_each_asked_for(void **state)
{
    static const char *const configs[] = {"Match originalhost x7f000002\nHostName 127.0.0.2\n"
                                          "Match all\nHostName 127.0.0.1",
                                          "HostName 0%h"};
    struct node one, two;

    (void)state;
    site_start_sshd("ListenAddress 127.0.0.1\nListenAddress 127.0.0.2");
    for (int i = 0; i < 2; i++) {
        site_configure_ssh(configs[i]);
        node_open(&one, "x7f000001", site.port);
        node_open(&two, "x7f000002", site.port);
        node_assert_works(&one);
        node_assert_works(&two);
        assert_string_equal(one.address, "127.0.0.1");
        assert_string_equal(two.address, "127.0.0.2");
        site_end_transport();
    }
}

static void broken_or_hung_ssh_config_is_reported(void **state)
{
    (void)state;
    site_bind(&site.port);
    site_configure_ssh("Nonsense yes");
    assert_login_fails("Bad configuration option: nonsense", "ssh_config");
    site_configure_ssh("Match exec \"sleep 600\"");
    site.options.connect_timeout_ms = 200;
    assert_login_fails("timed out after 0.2 s while `ssh -G`", "ssh_config");
}

static void defaults_serve_where_there_is_no_ssh(void **state)
{
    (void)state;
    site_start_sshd("");
    shell("mkdir .ssh && cp ../keys/ecdsa .ssh/id_ecdsa");
    site.options.ssh_config = NULL;
    setenv("PATH", site.folder, 1);
    assert_login_works();
    assert_int_equal(count_in_file(".ssh/known_hosts", "\n"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SITE_TEST(one_login_starts_the_agent),
        BOTH_WAYS(one_login_starts_the_agent),
        BOTH_WAYS(ecdsa_key_named_by_option_works),
        SITE_TEST(rsa_key_works_with_one_connection),
        SITE_TEST(rsa_key_in_ssh_agent_works),
        BOTH_WAYS(ssh_agent_opens_a_locked_key),
        VIA_TEST(identities_only_keeps_other_keys_back, VIA_LIBSSH2),
        VIA_TEST(frozen_ssh_agent_is_named, VIA_LIBSSH2),
        VIA_TEST(frozen_ssh_agent_with_a_full_backlog_is_named, VIA_LIBSSH2),
        SITE_TEST(refusal_names_the_user_and_keys),
        VIA_TEST(refusal_names_the_user_and_keys, VIA_SSH),
        SITE_TEST(server_that_tires_of_keys_has_refused_them),
        VIA_TEST(server_that_tires_of_keys_has_refused_them, VIA_SSH),
        SITE_TEST(user_certificate_falls_back),
        SITE_TEST(certificate_held_only_by_ssh_agent_works),
        SITE_TEST(secrets_of_ssh_config_reach_no_log_or_cause),
        SITE_TEST(failed_key_exchange_falls_back),
        SITE_TEST(proxy_command_needs_ssh),
        VIA_TEST(ssh_config_cannot_leave_a_master_or_ask_for_a_terminal, VIA_SSH),
        SITE_TEST(nodes_that_ssh_config_treats_alike_share_one_query),
        SITE_TEST(nodes_that_ssh_config_may_tell_apart_are_each_asked_for),
        SITE_TEST(broken_or_hung_ssh_config_is_reported),
        SITE_TEST(defaults_serve_where_there_is_no_ssh),
    };

    return cmocka_run_group_tests(tests, site_make_keys, site_remove_keys);
}
