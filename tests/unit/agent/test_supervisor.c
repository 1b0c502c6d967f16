/* process_wait returns only when every process that shares the standard error is gone. */
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/output.h"
#include "agent/supervisor.h"
#include "tests/unit/agent/process.h"

enum {
    LINGER_S = 120
}; /* longer than any wait of the test */

static struct process agent;

static int tear_down(void **state)
{
    (void)state;
    process_free(&agent);
    return 0;
}

static int start_a_child_and_return(struct error *err)
{
    (void)err;
    if (fork() == 0) {
        signal(SIGHUP, SIG_IGN);
        signal(SIGTERM, SIG_IGN);
        sleep(LINGER_S);
        _exit(0);
    }
    return output_open(err) < 0 || write(STDOUT_FILENO, "noise\n", 6) < 0
               ? -1
               : output_send_line("ready", err);
}

static int start_a_child_and_hang(struct error *err)
{
    start_a_child_and_return(err);
    for (int left = LINGER_S; left > 0; left--)
        sleep(1);
    return 0;
}

static void start(int (*work)(struct error *err), enum plumbing plumbing)
{
    char *line;

    if (process_fork(&agent, plumbing)) {
        struct error err;

        _exit(supervise(work, &err) < 0 && fputs(err.text, stderr) >= 0);
    }
    line = process_line(&agent);
    assert_string_equal(line, "ready");
    free(line);
}

static void children_end_with_the_work_and_noise_stays_off_the_stream(void **state)
{
    (void)state;
    start(start_a_child_and_return, OVER_PIPES);
    assert_int_equal(process_wait(&agent), 0);
    assert_string_equal(agent.complaints.data, "noise\n");
}

static void hung_work_is_killed_when_the_input_hangs_up(void **state)
{
    (void)state;
    for (enum plumbing plumbing = OVER_PIPES; plumbing <= OVER_A_SOCKET; plumbing++) {
        start(start_a_child_and_hang, plumbing);
        process_write(&agent, "never read\n");
        process_close_input(&agent);
        assert_int_equal(process_wait(&agent), 1);
        assert_contains(agent.complaints.data, "hung after its input closed");
    }
}

static void all_goes_with_a_killed_supervisor_even_if_stopped(void **state)
{
    (void)state;
    for (int stopped = 0; stopped < 2; stopped++) {
        start(start_a_child_and_hang, OVER_PIPES);
        if (stopped)
            assert_int_equal(kill(process_child(&agent), SIGSTOP), 0);
        assert_int_equal(kill(agent.pid, SIGKILL), 0);
        assert_int_equal(process_wait(&agent), 128 + SIGKILL);
    }
}

static int stopped[2];

/* As a guarded program is, the child is in a group of its own, and off the agent's streams. */
static int leave_a_program_that_is_stopping(struct error *err)
{
    pid_t child = fork();

    if (child == 0) {
        close(STDOUT_FILENO);
        close(STDERR_FILENO);
        usleep(300000);
        _exit(write(stopped[1], "x", 1) != 1);
    }
    setpgid(child, child);
    return output_open(err) < 0 ? -1 : output_send_line("ready", err);
}

static void the_agent_exits_only_once_its_programs_have_stopped(void **state)
{
    (void)state;
    assert_int_equal(pipe2(stopped, O_NONBLOCK), 0);
    start(leave_a_program_that_is_stopping, OVER_PIPES);
    assert_int_equal(process_wait(&agent), 0);
    assert_int_equal(read(stopped[0], (char[1]){0}, 1), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(children_end_with_the_work_and_noise_stays_off_the_stream,
                                  tear_down),
        cmocka_unit_test_teardown(hung_work_is_killed_when_the_input_hangs_up, tear_down),
        cmocka_unit_test_teardown(all_goes_with_a_killed_supervisor_even_if_stopped, tear_down),
        cmocka_unit_test_teardown(the_agent_exits_only_once_its_programs_have_stopped, tear_down),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
