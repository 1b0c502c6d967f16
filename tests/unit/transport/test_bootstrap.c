/* Getting the agent started on nodes that are set up in awkward ways. */
#include <gnu/libc-version.h>

#include "protocol/greeting.h"
#include "tests/unit/transport/node.h"

#define RUN_COMMAND "/bin/sh -c \"$SSH_ORIGINAL_COMMAND\""

static void use_agent(const char *content)
{
    write_text("agent", content);
    site.options.agent_path = text("agent");
}

static void folder_is_private_and_gone_once_the_agent_runs(void **state)
{
    struct node node;

    (void)state;
    site_start_sshd("");
    node_open(&node, "127.0.0.1", site.port);
    assert_contains(node_ask(&node, "!folder"), text("700 %s/tmp/railcheck.", site.folder));
    shell("test -z \"$(ls -A tmp)\"");
    node_assert_works(&node);
}

static void every_login_shell_works(void **state)
{
    static const char *const shells[] = {"bash", "dash", "tcsh", "fish"};

    (void)state;
    /* Without this folder, fish sets about reading all manual pages in the background. */
    shell("mkdir -p .local/share/fish/generated_completions .cache/fish/generated_completions");
    site_start_sshd_forcing("exec $(cat \"$HOME/shell\") -c \"$SSH_ORIGINAL_COMMAND\"");
    for (size_t i = 0; i < sizeof shells / sizeof *shells; i++) {
        write_text("shell", shells[i]);
        assert_login_works();
    }
}

static void command_works_where_sh_is_bash_or_busybox(void **state)
{
    (void)state;
    site_start_sshd_forcing(
        "eval \"exec $(cat \"$HOME/shell\") ${SSH_ORIGINAL_COMMAND#exec /bin/sh}\"");
    write_text("shell", "bash --posix");
    assert_login_works();
    write_text("shell", "busybox sh");
    assert_login_works();
}

static void noise_before_the_greeting_is_logged(void **state)
{
    struct node node;

    (void)state;
    site_start_sshd_forcing("printf '\\033[31mwelcome\\n'; echo warning >&2; "
                            "echo \"$SSH_ORIGINAL_COMMAND\"; printf 'no newline'; " RUN_COMMAND);
    node = assert_login_works();
    assert_contains(node.log_text, "\033[31mwelcome\n");
    assert_contains(node.log_text, "warning\n");
    assert_contains(node.log_text, "no newline");
    assert_null(strstr(node.log_text, GREETING_PREFIX));
}

static void what_an_rc_file_prints_later_is_logged_too(void **state)
{
    const char *long_line = text("%020000d\n", 1);
    struct node node;

    (void)state;
    site_start_sshd_forcing(
        "(cd; until test -e go; do sleep 0.01; done; "
        "until test -e stop; do printf 'late\\0\\377R'; touch printed; done) & " RUN_COMMAND);
    node_open(&node, "127.0.0.1", site.port);
    node_wait_ready(&node);
    write_text("go", "");
    wait_for_shell("test -e printed");
    for (int i = 0; i < 20; i++)
        assert_string_equal(node_ask(&node, long_line), long_line);
    write_text("stop", "");
    node_assert_works(&node);
    assert_contains(node.log_text, "late");
}

static void flood_before_the_greeting_is_cut(void **state)
{
    (void)state;
    site_start_sshd_forcing(
        "yes | head -c 300000 >&2; head -c 300000 /dev/zero | tr '\\0' x; " RUN_COMMAND);
    assert_in_range(strlen(assert_login_works().log_text), 16384, 320000);
    write_text("forced", "head -c 3000000 /dev/zero | tr '\\0' x; " RUN_COMMAND);
    assert_int_equal(strlen(assert_login_works().log_text), 16384);
}

static void forced_plea_for_another_user_is_advice(void **state)
{
    (void)state;
    site_start_sshd_forcing("echo 'Please login as the user \"opc\" rather than the user "
                            "\"root\".'; echo; cat >/dev/null");
    assert_login_fails("asks for the user \"opc\"", "-l opc");
}

static void login_that_runs_something_else_is_no_start(void **state)
{
    (void)state;
    site_start_sshd_forcing("printf 'account \\033closed'");
    assert_contains(assert_login_fails("the login exited with status 0 without starting the agent",
                                       "forced command")
                        .cause,
                    "account \\x1bclosed");
}

static void damaged_upload_is_caught(void **state)
{
    (void)state;
    site_start_sshd("");
    use_agent("#!/bin/sh\nprintf chatter; echo " GREETING_PREFIX "1 0000000000000000; cat\n");
    assert_contains(assert_login_fails("the upload was damaged", "disk").log_text, "chatter");
}

static void upload_cut_short_is_not_run(void **state)
{
    (void)state;
    site_start_sshd_forcing("head -c 1000 | " RUN_COMMAND);
    assert_login_fails("the upload was cut short", "disk");
}

static void agent_of_another_architecture_is_named(void **state)
{
    (void)state;
    site_start_sshd("");
    /* No machine has the number 0xfffe, so no emulator will take the file either. */
    shell("cp " ECHO_AGENT " agent && "
          "printf '\\376\\377' | dd of=agent bs=1 seek=18 conv=notrunc status=none && "
          "printf %s \"$(uname -m)\" >machine");
    site.options.agent_path = text("agent");
    assert_login_fails(text("cannot run on this node (%s", read_text("machine")), "architecture");
}

static void agent_for_a_newer_libc_is_named(void **state)
{
    (void)state;
    site_start_sshd("");
    shell("LC_ALL=C sed 's/GLIBC_2/GLIBC_9/g' " ECHO_AGENT " >agent");
    site.options.agent_path = text("agent");
    assert_contains(assert_login_fails("cannot run on this node", "C library").cause, "GLIBC_9");
}

static void node_with_an_old_glibc_is_told_the_version(void **state)
{
    (void)state;
    site_start_sshd("");
    shell("LC_ALL=C sed -E 's/GLIBC_2\\.[0-9]{2}/GLIBC_2.99/g' " ECHO_AGENT " >agent");
    site.options.agent_path = text("agent");
    assert_contains(assert_login_fails("the agent needs glibc 2.99", "--agent").cause,
                    text("glibc %s)", gnu_get_libc_version()));
}

/* The node's uname prints what the file `machine` holds. */
static void start_sshd_of_any_machine(void)
{
    shell("mkdir bin agents && ln -s ../uname bin");
    write_text("uname", "#!/bin/sh\ncat \"$HOME/machine\"\n");
    shell("chmod +x uname");
    site_start_sshd_forcing("PATH=$HOME/bin:$PATH " RUN_COMMAND);
    site.options.agent_folder = text("agents");
}

static void each_architecture_gets_its_agent_in_one_login(void **state)
{
    (void)state;
    start_sshd_of_any_machine();
    use_agent("#!/bin/sh\nrm \"$0\"; echo default; exit 3\n");
    write_text("agents/railcheck-agent-x86_64", "#!/bin/sh\nrm \"$0\"; echo for x86; exit 3\n");
    write_text("agents/railcheck-agent-x86_64.old", "");
    shell("cp " ECHO_AGENT " agents/railcheck-agent-aarch64");
    write_text("machine", "aarch64\n");
    assert_login_works();
    assert_int_equal(count_in_file("sshd.log", "Accepted publickey"), 1);
    write_text("machine", "x86_64\n");
    assert_login_fails("for x86", "log");
    write_text("machine", "riscv64\n");
    assert_login_fails("default", "log");
}

static void architecture_without_an_agent_is_named(void **state)
{
    (void)state;
    start_sshd_of_any_machine();
    write_text("machine", "riscv64\n");
    assert_login_fails("agents has no railcheck-agent-riscv64", "build");
    shell("rmdir agents && uname -m >machine");
    assert_login_works();
    write_text("machine", "riscv64\n");
    site.options.agent_folder = NULL;
    assert_login_works();
}

static void installed_agent_travels_without_its_symbols(void **state)
{
    (void)state;
    site_start_sshd_forcing("tee \"$HOME/sent\" | " RUN_COMMAND);
    site.options.agent_folder = text("agents");
    assert_login_works();
    shell("grep -q obey " ECHO_AGENT " && grep -q ELF sent && ! grep -q obey sent");
}

static void agent_that_dies_before_its_greeting_is_reported(void **state)
{
    (void)state;
    site_start_sshd("");
    use_agent("#!/bin/sh\nrm \"$0\"; echo oops >&2; exit 3\n");
    assert_login_fails("the agent exited with status 3 before its greeting: oops", "log");
}

/* Runs the login with these mounts of its own, and lists in `left` what they hold at its end. */
static void start_sshd_with_mounts(const char *mounts)
{
    if (!shell_succeeds("unshare -Urm mount -t tmpfs none tmp 2>/dev/null"))
        skip();
    write_text("inside", text("set -e; cd \"$HOME\"; exec 3>left; %s\n" RUN_COMMAND " || true\n"
                              "ls -A \"$TMPDIR\" /tmp /var/tmp 2>&1 | grep railcheck\\\\. >&3 || "
                              "echo nothing >&3",
                              mounts));
    site_start_sshd_forcing("exec unshare -Urm /bin/sh \"$HOME/inside\"");
}

static void noexec_and_full_folders_are_passed_over(void **state)
{
    struct node node;

    (void)state;
    start_sshd_with_mounts("mount -t tmpfs -o noexec none /tmp; mount -t tmpfs none /var/tmp; "
                           "export TMPDIR=/tmp/full; mkdir $TMPDIR; "
                           "mount -t tmpfs -o size=4k none $TMPDIR");
    node_open(&node, "127.0.0.1", site.port);
    assert_contains(node_ask(&node, "!folder"), "700 /var/tmp/railcheck.");
    node_assert_works(&node);
    wait_for_shell("test -s left");
    assert_string_equal(read_text("left"), "nothing\n");
}

static void node_without_any_folder_says_so(void **state)
{
    (void)state;
    start_sshd_with_mounts("for d in /tmp /var/tmp /dev/shm; do mount -t tmpfs -o noexec none $d; "
                           "done; unset XDG_RUNTIME_DIR");
    assert_login_fails("no folder can hold and run the agent", "TMPDIR");
    assert_string_equal(read_text("left"), "nothing\n");
}

/* The mounts hide the site's folder by name, but it is still the working directory. */
static void nodes_with_only_a_shared_home_keep_apart_in_it(void **state)
{
    struct node nodes[3];
    const char *folders[3];

    (void)state;
    start_sshd_with_mounts("for d in /tmp /var/tmp /dev/shm; do mount -t tmpfs -o noexec none $d; "
                           "done; unset XDG_RUNTIME_DIR; HOME=tmp");
    for (int i = 0; i < 3; i++)
        node_open(&nodes[i], "127.0.0.1", site.port);
    for (int i = 0; i < 3; i++)
        folders[i] = node_ask(&nodes[i], "!folder");
    for (int i = 0; i < 3; i++) {
        assert_contains(folders[i], "700 tmp/railcheck.");
        assert_string_not_equal(folders[i], folders[(i + 1) % 3]);
        node_assert_works(&nodes[i]);
    }
}

static void node_needs_no_sftp_and_no_second_session(void **state)
{
    (void)state;
    site_start_sshd(
        "Subsystem sftp /bin/false\nMaxSessions 1\nDisableForwarding yes\nPermitTTY no");
    assert_login_works();
    assert_int_equal(count_in_file("sshd.log", "Starting session: command"), 1);
    assert_int_equal(count_in_file("sshd.log", "subsystem request"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SITE_TEST(folder_is_private_and_gone_once_the_agent_runs),
        SITE_TEST(every_login_shell_works),
        SITE_TEST(command_works_where_sh_is_bash_or_busybox),
        BOTH_WAYS(noise_before_the_greeting_is_logged),
        BOTH_WAYS(what_an_rc_file_prints_later_is_logged_too),
        BOTH_WAYS(flood_before_the_greeting_is_cut),
        BOTH_WAYS(forced_plea_for_another_user_is_advice),
        BOTH_WAYS(login_that_runs_something_else_is_no_start),
        BOTH_WAYS(damaged_upload_is_caught),
        BOTH_WAYS(upload_cut_short_is_not_run),
        BOTH_WAYS(agent_of_another_architecture_is_named),
        BOTH_WAYS(agent_for_a_newer_libc_is_named),
        SITE_TEST(node_with_an_old_glibc_is_told_the_version),
        SITE_TEST(each_architecture_gets_its_agent_in_one_login),
        SITE_TEST(architecture_without_an_agent_is_named),
        SITE_TEST(installed_agent_travels_without_its_symbols),
        BOTH_WAYS(agent_that_dies_before_its_greeting_is_reported),
        SITE_TEST(noexec_and_full_folders_are_passed_over),
        SITE_TEST(node_without_any_folder_says_so),
        SITE_TEST(nodes_with_only_a_shared_home_keep_apart_in_it),
        BOTH_WAYS(node_needs_no_sftp_and_no_second_session),
    };

    return cmocka_run_group_tests(tests, site_make_keys, site_remove_keys);
}
