/* The agent's side of the root helper, with a script in the place of sudo and of what that starts.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/vnic/root_helper.h"
#include "tests/unit/os/stand_in.h"

static int ask(enum root_helper_task task, struct error *err)
{
    stand_in_leave_root();
    return root_helper_ask(&(struct root_helper_order){task, "railcheck-0123456789abcdef"}, false,
                           err);
}

static void assert_fails(const char *why)
{
    struct error err;

    assert_int_equal(ask(ROOT_HELPER_HOLD, &err), -1);
    assert_contains(err.text, why);
    assert_int_equal(seteuid(getuid()), 0);
}

static void only_the_root_helper_s_word_counts_as_done(void **state)
{
    (void)state;
    stand_in("sudo", "echo 'sudo: a password is required' >&2; exit 1");
    assert_fails("could not run as root (sudo: a password is required)");
    stand_in("sudo", "exit 0");
    assert_fails("it ended without a word");
    stand_in("sudo",
             "echo 'sudo: unable to resolve host'; echo '" ROOT_HELPER_FAILED "no such link'");
    assert_fails("no such link");
}

static void one_vnic_is_held_at_a_time_and_its_release_ends_the_root_helper(void **state)
{
    struct error err;
    char *pid;

    (void)state;
    stand_in("sudo", "echo $$ >$here/pid; echo '" ROOT_HELPER_DONE "'; exec cat >/dev/null");
    assert_int_equal(chmod(stand_in_folder(), 01777), 0);
    assert_int_equal(ask(ROOT_HELPER_HOLD, &err), 0);
    assert_fails("holds a VNIC already");
    root_helper_release();
    pid = stand_in_file("pid");
    assert_dies((pid_t)strtol(pid, NULL, 10));
    free(pid);
}

static void root_runs_the_agent_s_own_file_and_no_other_process_s(void **state)
{
    struct error err;

    (void)state;
    stand_in("sudo", "shift; exec \"$@\"");
    assert_int_equal(ask(ROOT_HELPER_LEAVE, &err), 0);
    assert_int_equal(seteuid(getuid()), 0);
    /* As if the agent's id had gone to this shell. */
    stand_in("sudo", "exec \"$2\" \"$3\" \"$4\" \"$5\" $$ \"$7\"");
    assert_fails("the agent is gone");
}

static void no_sudo_keeps_the_helper_from_starting(void **state)
{
    struct root_helper_order order = {ROOT_HELPER_LEAVE, "railcheck-0123456789abcdef"};
    struct error err;

    (void)state;
    stand_in_leave_root();
    assert_int_equal(root_helper_ask(&order, true, &err), -1);
    assert_contains(err.text, "--no-sudo");
    assert_int_equal(root_helper_ask(&order, false, &err), 0);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        STAND_IN_TEST(only_the_root_helper_s_word_counts_as_done),
        STAND_IN_TEST(one_vnic_is_held_at_a_time_and_its_release_ends_the_root_helper),
        STAND_IN_TEST(root_runs_the_agent_s_own_file_and_no_other_process_s),
        STAND_IN_TEST(no_sudo_keeps_the_helper_from_starting),
    };

    if (argc == 2 && text_equal(argv[1], "vnic"))
        return puts(ROOT_HELPER_DONE) < 0;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
