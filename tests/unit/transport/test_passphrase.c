/* Keys with a passphrase: asked for once, only when needed, and kept nowhere. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <termios.h>
#include <unistd.h>

#include "common/clock.h"
#include "tests/unit/transport/node.h"
#include "transport/link.h"
#include "transport/ssh/key.h"

static void use_askpass(const char *script)
{
    write_text("ask", text("#!/bin/sh\necho \"$1\" >>%s/questions\n%s\n", site.folder, script));
    shell("chmod +x ask");
    setenv("SSH_ASKPASS", text("%s/ask", site.folder), 1);
}

static void start_nodes(void)
{
    site_start_sshd("MaxStartups 100");
    site_use_key("locked");
    site_configure_ssh("Host node*\nHostName 127.0.0.1");
}

static void assert_questions(size_t count)
{
    assert_int_equal(count_in_file("questions", "passphrase"), count);
}

static void fleet_and_bastion_cost_one_question(void **state)
{
    (void)state;
    site_start_sshd("");
    site.options.jump = text("127.0.0.1:%d", site.port);
    start_nodes();
    use_askpass("echo secret");
    assert_fleet_works("node", 3);
    assert_questions(1);
    assert_connections(site.options.via == VIA_SSH ? 0 : 3, site.options.via == VIA_SSH ? 5 : 2);
}

static void no_login_starts_or_times_out_while_the_user_types(void **state)
{
    struct node nodes[3];

    (void)state;
    start_nodes();
    use_askpass("until test -e typed; do sleep 0.05; done; echo secret");
    site.options.fanout = 1;
    for (int i = 0; i < 3; i++)
        node_open(&nodes[i], text("node%d", i), site.port);
    wait_for_shell("test -s questions");
    for (int i = 0; i < 3; i++)
        while (uv_is_active((uv_handle_t *)&nodes[i].link->deadline.timer))
            uv_run(&site.loop, UV_RUN_ONCE);
    write_text("typed", "");
    for (int i = 0; i < 3; i++)
        node_assert_works(&nodes[i]);
    assert_questions(1);
    if (site.options.via == VIA_LIBSSH2)
        assert_connections(4, 0);
}

static void key_that_is_not_needed_is_not_asked_for(void **state)
{
    (void)state;
    start_nodes();
    use_askpass("echo secret");
    shell("ssh-keygen -q -t ed25519 -a 1 -N other -f unknown");
    strings_add(&site.options.identities, "unknown");
    assert_login_works();
    assert_questions(1);
    assert_int_equal(count_in_file("questions", "keys/locked"), 1);
    site_use_key("stranger");
    assert_login_fails("key refused", "-i");
    site_use_key("locked");
    site_start_ssh_agent("locked");
    assert_login_works();
    assert_questions(1);
}

static void unlocked_key_does_not_hide_those_of_the_users_agent(void **state)
{
    struct node first, second;
    int other;

    (void)state;
    site_start_sshd(text("AuthorizedKeysFile %s/../keys/stranger.pub", site.folder));
    other = site.port;
    start_nodes();
    site_start_ssh_agent("stranger");
    use_askpass("echo secret");
    node_open(&first, "node", site.port);
    node_assert_works(&first);
    node_open(&second, "node", other);
    node_assert_works(&second);
    shell("test \"$(ssh-add -l | wc -l)\" = 1");
}

static void locked_rsa_key_in_pem_works_with_or_without_its_public_half(void **state)
{
    (void)state;
    start_nodes();
    use_askpass("echo secret");
    shell(
        "cp ../keys/rsa ../keys/rsa.pub . && ssh-keygen -q -p -m PEM -N secret -f rsa >/dev/null");
    site_use_key("absent");
    site_configure_ssh("IdentitiesOnly yes");
    strings_add(&site.options.identities, "rsa");
    assert_login_works();
    assert_connections(key_rsa_is_usable() ? 2 : 0, key_rsa_is_usable() ? 0 : 2);
    shell("rm rsa.pub");
    assert_login_works();
    assert_questions(2);
}

static void locked_key_with_a_certificate_works(void **state)
{
    (void)state;
    shell("ssh-keygen -q -t ed25519 -a 1 -N secret -f key && "
          "ssh-keygen -q -s ../keys/authority -I test -n \"$(id -un)\" key.pub");
    site_start_sshd(text("TrustedUserCAKeys %s/../keys/authority.pub", site.folder));
    site_use_key("absent");
    strings_add(&site.options.identities, "key");
    use_askpass("echo secret");
    assert_login_works();
    assert_questions(1);
}

static void key_that_stays_locked_says_why(void **state)
{
    (void)state;
    start_nodes();
    assert_login_fails("locked has a passphrase: there is neither a terminal nor an SSH_ASKPASS",
                       "ssh-add");
    use_askpass("exit 1");
    assert_login_fails("no right passphrase was given", "ssh-add");
    assert_questions(1);
    use_askpass("echo hunter2");
    assert_null(strstr(assert_login_fails("keeps giving a wrong", "ssh-add").log_text, "hunter2"));
}

static void question_ends_with_the_last_link(void **state)
{
    struct node node;

    (void)state;
    start_nodes();
    use_askpass("echo $$ >pid.new; mv pid.new pid; exec sleep 600");
    node_open(&node, "node", site.port);
    wait_for_shell("test -e pid");
    link_close(node.link);
    site_end_transport();
    wait_until_gone((pid_t)strtol(read_text("pid"), NULL, 10));
}

/* An orchestrator on a terminal of its own, where it prints "ready" and its log. */
static pid_t start_on_terminal(int *terminal)
{
    struct node node;
    pid_t pid;

    *terminal = site.fds[site.fd_count++] = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
    assert_int_equal(unlockpt(*terminal), 0);
    site.fds[site.fd_count++] = open(ptsname(*terminal), O_RDWR | O_NOCTTY);
    pid = fork();
    if (pid)
        return pid;
    /* The session's leader stays, as a shell would: its end would hang the terminal up. */
    setsid();
    ioctl(site.fds[site.fd_count - 1], TIOCSCTTY, 0);
    if (fork()) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        pause();
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    write_text("orchestrator", text("%d", getpid()));
    uv_loop_fork(&site.loop);
    node_open(&node, "node", site.port);
    node_wait_ready(&node);
    dprintf(site.fds[site.fd_count - 1], "%s ready\n", buffer_text(&node.log));
    uv_run(&site.loop, UV_RUN_DEFAULT);
    _exit(1);
}

static void pause_until(int64_t deadline_ms)
{
    assert_true(clock_now_ms() < deadline_ms);
    usleep(5000);
}

static const char *read_until(int terminal, const char *words)
{
    int64_t deadline_ms = clock_now_ms() + PATIENCE_MS;
    const char *seen = "";
    char block[256];

    while (!strstr(seen, words)) {
        ssize_t got = read(terminal, block, sizeof block);

        if (got > 0)
            seen = text("%s%.*s", seen, (int)got, block);
        pause_until(deadline_ms);
    }
    return seen;
}

static bool echoes(int terminal)
{
    struct termios modes;

    assert_int_equal(tcgetattr(terminal, &modes), 0);
    return modes.c_lflag & ECHO;
}

static void kill_on_terminal(void)
{
    kill((pid_t)strtol(read_text("orchestrator"), NULL, 10), SIGKILL);
}

static void passphrase_typed_at_the_terminal_is_kept_nowhere(void **state)
{
    int terminal;

    (void)state;
    start_nodes();
    site.pids[site.pid_count++] = start_on_terminal(&terminal);
    assert_contains(read_until(terminal, "locked: "), "Enter passphrase for");
    dprintf(terminal, "wrong\n");
    read_until(terminal, "try again");
    dprintf(terminal, "secret\n");
    assert_null(strstr(read_until(terminal, "ready"), "secret"));
    shell("! grep -rqs secret . && ln tmp/railcheck.*/keys held && "
          "SSH_AUTH_SOCK=held ssh-add -l | grep -q locked");
    kill_on_terminal();
    wait_for_shell("SSH_AUTH_SOCK=held ssh-add -l >/dev/null 2>&1; test $? = 2");
}

static void terminal_gets_its_echo_back_if_we_are_killed_at_the_question(void **state)
{
    int64_t deadline_ms = clock_now_ms() + PATIENCE_MS;
    int terminal;

    (void)state;
    start_nodes();
    site.pids[site.pid_count++] = start_on_terminal(&terminal);
    read_until(terminal, "locked: ");
    assert_false(echoes(terminal));
    kill_on_terminal();
    while (!echoes(terminal))
        pause_until(deadline_ms);
}

/* Whoever runs the tests must not be asked. */
static int setup(void **state)
{
    int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);

    if (terminal >= 0) {
        signal(SIGHUP, SIG_IGN);
        ioctl(terminal, TIOCNOTTY);
        close(terminal);
    }
    return site_make_keys(state);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BOTH_WAYS(fleet_and_bastion_cost_one_question),
        BOTH_WAYS(no_login_starts_or_times_out_while_the_user_types),
        BOTH_WAYS(key_that_is_not_needed_is_not_asked_for),
        BOTH_WAYS(unlocked_key_does_not_hide_those_of_the_users_agent),
        SITE_TEST(locked_rsa_key_in_pem_works_with_or_without_its_public_half),
        SITE_TEST(locked_key_with_a_certificate_works),
        BOTH_WAYS(key_that_stays_locked_says_why),
        SITE_TEST(question_ends_with_the_last_link),
        SITE_TEST(passphrase_typed_at_the_terminal_is_kept_nowhere),
        SITE_TEST(terminal_gets_its_echo_back_if_we_are_killed_at_the_question),
    };

    return cmocka_run_group_tests(tests, setup, site_remove_keys);
}
