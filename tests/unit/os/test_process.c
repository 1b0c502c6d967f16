#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/unit/os/stand_in.h"

#define ARGV(...) ((const char *[]){__VA_ARGS__, NULL})
#define PATIENTLY(...) ((struct process_spec){ARGV(__VA_ARGS__), .limit_ms = PATIENCE_MS})

/* It leaves an orphan that holds its output and ignores SIGTERM, and then hangs. */
static const char leaves_an_orphan[] =
    "(trap '' TERM; sleep 600 & echo $! >$here/orphan)\necho $$ >$here/self\n"
    "trap 'echo tidied; exit' TERM\nsleep 600 & echo ready; wait\n";

static struct process_result result;

static void run(struct process_spec spec)
{
    struct error err;

    process_result_free(&result);
    assert_int_equal(process_run(&spec, &result, &err), 0);
}

static struct process *start(struct process_spec spec)
{
    struct process *process = NULL;
    struct error err;

    process_result_free(&result);
    assert_int_equal(process_start(&spec, &process, &err), 0);
    return process;
}

static void assert_described(const char *expected)
{
    char *description = process_describe(&result);

    assert_string_equal(description, expected);
    free(description);
}

static void assert_noted_process_dies(const char *name)
{
    char *pid = stand_in_file(name);

    assert_dies((pid_t)strtol(pid, NULL, 10));
    free(pid);
}

static void arguments_stay_text_with_and_without_sudo(void **state)
{
    struct process_spec spec = PATIENTLY("show", "a b", "$(false);'\"", "", "*");

    (void)state;
    stand_in("show", "printf '[%%s]' \"$@\" \"$LC_ALL\" \"$(cat)\" \"$THROUGH_SUDO\"");
    setenv("LC_ALL", "POSIX", 1);
    run(spec);
    assert_string_equal(result.out, "[a b][$(false);'\"][][*][C][][]");
    stand_in_leave_root();
    spec.as_root = true;
    run(spec);
    assert_string_equal(result.out, "[a b][$(false);'\"][][*][C][][yes]");
}

static void variables_are_added_and_replace_the_agent_s(void **state)
{
    struct process_spec spec = PATIENTLY("/usr/bin/env");

    (void)state;
    setenv("UCX_TLS", "inherited", 1);
    spec.environment = ARGV("UCX_TLS=rc");
    run(spec);
    assert_contains(result.out, "UCX_TLS=rc\n");
    assert_null(strstr(result.out, "UCX_TLS=inherited"));
}

static void each_ending_is_described(void **state)
{
    (void)state;
    stand_in("fails", "echo noise; printf 'no\\n  such\\033[2J\\377\\n' >&2; exit 3");
    stand_in("crashes", "kill -s PIPE $$");
    signal(SIGCHLD, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    run(PATIENTLY("fails"));
    assert_string_equal(result.out, "noise\n");
    assert_described("exited with status 3: no such\\x1b[2J\xef\xbf\xbd");
    run(PATIENTLY("crashes"));
    assert_described("died of signal 13");
    assert_false(process_succeeded(&result));
}

static void a_program_that_cannot_start_leaves_no_child(void **state)
{
    struct process_spec absent = PATIENTLY("no-such-program"), broken = PATIENTLY("broken");
    struct error err;
    char *path;

    (void)state;
    stand_in("broken", ":");
    path = program_find("broken");
    assert_int_equal(truncate(path, 1), 0);
    free(path);
    assert_int_equal(process_run(&absent, &result, &err), -1);
    assert_contains(err.text, "no-such-program is not installed");
    assert_int_equal(process_run(&broken, &result, &err), -1);
    assert_contains(err.text, "Exec format error");
    assert_true(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
}

static void sbin_is_searched_and_relative_folders_are_not(void **state)
{
    char *path;

    (void)state;
    assert_int_equal(chdir("/bin"), 0);
    setenv("PATH", ".::../bin", 1);
    assert_null(program_find("sh"));
    assert_null(program_find("./sh"));
    path = program_find("ldconfig");
    assert_contains(path, "sbin/ldconfig");
    free(path);
}

static void output_beyond_the_limit_is_dropped(void **state)
{
    struct process_spec spec = PATIENTLY("floods");

    (void)state;
    stand_in("floods", "yes | head -c 3000000; echo last >&2");
    run(spec);
    assert_true(process_succeeded(&result) && result.cut);
    assert_int_equal(strlen(result.out), PROCESS_OUTPUT_MAX);
    assert_string_equal(result.err, "last\n");
}

static void the_limit_holds_for_a_program_that_floods_and_ignores_sigterm(void **state)
{
    struct process_spec spec = {ARGV("floods"), .limit_ms = 300};

    (void)state;
    stand_in("floods", "trap '' TERM; while :; do echo y; done");
    run(spec);
    assert_int_equal(result.ending, PROCESS_TIMED_OUT);
}

static void stop_a_server(bool as_root)
{
    struct process_spec spec = PATIENTLY("server");
    struct process *server;

    stand_in("server", "%s", leaves_an_orphan);
    if (as_root)
        stand_in_leave_root();
    spec.as_root = as_root;
    server = start(spec);
    assert_true(process_await_text(server, "ready", PATIENCE_MS));
    assert_false(process_await_text(server, "never", 10));
    assert_false(process_await_end(server, 0));
    process_stop(server);
    process_finish(server, &result);
    assert_int_equal(result.ending, PROCESS_STOPPED);
    assert_string_equal(result.out, "ready\ntidied\n");
    assert_noted_process_dies("orphan");
}

static void a_stopped_program_may_tidy_up_and_leaves_nothing(void **state)
{
    (void)state;
    stop_a_server(false);
}

static void the_same_holds_through_sudo(void **state)
{
    (void)state;
    stop_a_server(true);
}

static void what_a_program_leaves_running_is_killed_when_it_exits(void **state)
{
    struct process *process;

    (void)state;
    stand_in("leaves", "sleep 600 & echo $! >$here/orphan");
    process = start(PATIENTLY("leaves"));
    assert_false(process_await_text(process, "never", 10 * PATIENCE_MS));
    process_finish(process, &result);
    assert_true(process_succeeded(&result));
    assert_noted_process_dies("orphan");
}

static void kill_the_agent(bool as_root)
{
    struct process_spec spec = PATIENTLY("server");
    struct process *server;
    struct error err;
    pid_t agent;

    stand_in("server", "%s", leaves_an_orphan);
    if (as_root)
        stand_in_leave_root();
    spec.as_root = as_root;
    agent = fork();
    if (agent == 0) {
        if (process_start(&spec, &server, &err) == 0)
            process_await_text(server, "ready", PATIENCE_MS);
        raise(SIGKILL);
    }
    assert_int_equal(waitpid(agent, NULL, 0), agent);
    assert_noted_process_dies("self");
    assert_noted_process_dies("orphan");
}

static void nothing_outlives_a_killed_agent(void **state)
{
    (void)state;
    kill_the_agent(false);
}

static void nothing_under_sudo_outlives_a_killed_agent(void **state)
{
    (void)state;
    kill_the_agent(true);
}

/* As mlxfwreset is, it is a script whose child does the work. That prints while it lets go. */
static const char holds_a_card[] =
    "(trap 'sleep 0.3; echo releasing && echo released >$here/card; exit' TERM\n"
    " echo held >$here/card; echo ready; while :; do sleep 0.05; done) & wait\n";

static void assert_file(const char *name, const char *expected)
{
    char *content = stand_in_file(name);

    assert_string_equal(content, expected);
    free(content);
}

/* Returns once all that the killed agent started is gone. */
static void start_and_be_killed(struct process_spec spec)
{
    struct process *process;
    struct error err;

    assert_int_equal(chmod(stand_in_folder(), 0777), 0);
    assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
    if (fork() == 0) {
        if (spec.as_root)
            stand_in_leave_root();
        if (process_start(&spec, &process, &err) == 0)
            process_await_text(process, "ready", PATIENCE_MS);
        raise(SIGKILL);
    }
    while (wait(NULL) > 0)
        continue;
    assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 0), 0);
}

static void a_killed_agent_s_programs_get_sigterm_and_time(void **state)
{
    struct process_spec spec = PATIENTLY("tool");

    (void)state;
    stand_in("tool", "rm -f $here/card; %s", holds_a_card);
    for (int as_root = 0; as_root < 2; as_root++) {
        spec.as_root = as_root;
        start_and_be_killed(spec);
        assert_file("card", "released\n");
    }
}

static void the_child_of_a_script_gets_its_time_at_a_stop_too(void **state)
{
    struct process *process;

    (void)state;
    stand_in("tool", "%s", holds_a_card);
    process = start(PATIENTLY("tool"));
    assert_true(process_await_text(process, "ready", PATIENCE_MS));
    process_stop(process);
    process_finish(process, &result);
    assert_file("card", "released\n");
}

static void a_gentle_stop_lets_a_query_finish_and_leaves_no_folder(void **state)
{
    struct process_spec spec = PATIENTLY("tool");
    char *folder;

    (void)state;
    stand_in("tool", "rm -f $here/card $here/folder; printf %%s \"$PWD\" >$here/folder\n"
                     "echo ready; sleep 0.3; echo answer && echo finished >$here/card");
    spec.empty_folder = true;
    for (int as_root = 0; as_root < 2; as_root++) {
        spec.as_root = as_root;
        spec.stopping = as_root ? STOP_GENTLY : STOP_WITHOUT_SIGTERM;
        start_and_be_killed(spec);
        assert_file("card", "finished\n");
        folder = stand_in_file("folder");
        assert_contains(folder, "/railcheck.");
        assert_int_equal(access(folder, F_OK), -1);
        free(folder);
    }
}

static void *echo_own_word(void *word)
{
    struct process_spec spec = PATIENTLY("say", word);
    struct process_result own = {0};
    struct error err;
    bool right = process_run(&spec, &own, &err) == 0 && text_equal(own.out, word);

    process_result_free(&own);
    return right ? word : NULL;
}

static void threads_each_get_their_own_output(void **state)
{
    pthread_t threads[16];
    char words[COUNT_OF(threads)][2] = {0};
    void *answer;

    (void)state;
    stand_in("say", "printf %%s \"$1\"");
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        words[i][0] = (char)('a' + i);
        assert_int_equal(pthread_create(&threads[i], NULL, echo_own_word, words[i]), 0);
    }
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        pthread_join(threads[i], &answer);
        assert_ptr_equal(answer, words[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAND_IN_TEST(arguments_stay_text_with_and_without_sudo),
        STAND_IN_TEST(variables_are_added_and_replace_the_agent_s),
        STAND_IN_TEST(each_ending_is_described),
        STAND_IN_TEST(a_program_that_cannot_start_leaves_no_child),
        STAND_IN_TEST(sbin_is_searched_and_relative_folders_are_not),
        STAND_IN_TEST(output_beyond_the_limit_is_dropped),
        STAND_IN_TEST(the_limit_holds_for_a_program_that_floods_and_ignores_sigterm),
        STAND_IN_TEST(a_stopped_program_may_tidy_up_and_leaves_nothing),
        STAND_IN_TEST(the_same_holds_through_sudo),
        STAND_IN_TEST(what_a_program_leaves_running_is_killed_when_it_exits),
        STAND_IN_TEST(nothing_outlives_a_killed_agent),
        STAND_IN_TEST(nothing_under_sudo_outlives_a_killed_agent),
        STAND_IN_TEST(a_killed_agent_s_programs_get_sigterm_and_time),
        STAND_IN_TEST(the_child_of_a_script_gets_its_time_at_a_stop_too),
        STAND_IN_TEST(a_gentle_stop_lets_a_query_finish_and_leaves_no_folder),
        STAND_IN_TEST(threads_each_get_their_own_output),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
