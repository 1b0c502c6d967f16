#include "tests/unit/unit.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/file.h"
#include "protocol/greeting.h"
#include "tests/unit/agent/process.h"

#define ARGV(...) ((char *[]){AGENT, __VA_ARGS__, NULL})

static struct process agent;

static int tear_down(void **state)
{
    (void)state;
    process_free(&agent);
    return 0;
}

static void serve_over(enum plumbing plumbing)
{
    process_start(&agent, plumbing, ARGV("serve"));
    free(process_line(&agent));
}

static void expect_end(int status, const char *complaint)
{
    assert_int_equal(process_wait(&agent), status);
    assert_contains(buffer_text(&agent.complaints), complaint);
}

static void expect_refusal(int id, const char *why)
{
    struct message reply;

    process_expect(&agent, MESSAGE_REFUSED, &reply);
    assert_int_equal(reply.id, id);
    assert_contains(reply.body.note.text, why);
    message_free(&reply);
}

static void expect_first_line(char *const argv[], const char *start)
{
    char *line;

    process_start(&agent, OVER_PIPES, argv);
    line = process_line(&agent);
    assert_true(text_starts_with(line, start));
    free(line);
    assert_int_equal(process_wait(&agent), 0);
}

static void commands_answer_and_bad_usage_exits_2(void **state)
{
    const struct {
        char *const *argv;
        const char *complaint;
    } cases[] = {
        {ARGV(NULL), "no command"},
        {ARGV("fly\033"), "'fly\\x1b' is not a command"},
        {ARGV("serve", "--sysfs"), "serve does not take '--sysfs'"},
        {ARGV("discover", "--sysfs"), "--sysfs needs a DIR"},
        {ARGV("discover", "--sysfs", "/dev/null"), "/dev/null: not a folder"},
        {ARGV("discover", "--sysfs=/no/such"), "/no/such: No such file"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        process_start(&agent, OVER_PIPES, cases[i].argv);
        expect_end(2, cases[i].complaint);
    }
    expect_first_line(ARGV("--help"), "usage: railcheck-agent");
    expect_first_line(ARGV("--version"), "railcheck-agent " RAILCHECK_VERSION);
    expect_first_line(ARGV("discover", "--sysfs", "/dev"), "{");
}

static void it_removes_itself_and_still_greets_with_its_checksum(void **state)
{
    char folder[] = "/tmp/railcheck-test-XXXXXX", *path, *greeting, *line;
    struct buffer program = {0};
    struct error err;
    int fd;

    (void)state;
    assert_int_equal(file_read(AGENT, 1 << 28, &program, &err), 0);
    path = xasprintf("%s/agent", mkdtemp(folder));
    fd = open(path, O_WRONLY | O_CREAT, 0700);
    assert_int_equal(write(fd, program.data, program.length), program.length);
    close(fd);
    process_start(&agent, OVER_PIPES, (char *[]){path, "serve", "--remove-self", NULL});
    line = process_line(&agent);
    greeting = greeting_for(program.data, program.length);
    assert_string_equal(line, greeting);
    assert_int_equal(access(folder, F_OK), -1);
    free(greeting);
    free(line);
    free(path);
    buffer_free(&program);
}

static void requests_are_answered_in_order_among_heartbeats(void **state)
{
    struct message reply;

    (void)state;
    serve_over(OVER_PIPES);
    process_write(
        &agent,
        "{\"kind\":\"discover\",\"id\":1,\"body\":{}}\n"
        "{\"kind\":\"heartbeat\",\"id\":0,\"body\":{}}\n"
        "{\"kind\":\"facts\",\"id\":2,\"body\":{\"gpudirect\":{},\"nccl\":{},\"image\":{}}}\n"
        "{\"kind\":\"rdma-open\",\"id\":3,\"body\":{\"side\":7}}\n"
        "{\"kind\":\"rdma-probe\",\"id\":4,\"body\":"
        "{\"ports\":[{\"hca\":\"../x\",\"port\":1}]}}\n");
    process_expect(&agent, MESSAGE_FACTS, &reply);
    assert_int_equal(reply.id, 1);
    assert_non_null(reply.body.facts.kernel);
    message_free(&reply);
    expect_refusal(2, "not a request");
    expect_refusal(3, "side must be");
    expect_refusal(4, "hca must be a device's name");
    process_write(&agent, "{\"kind\":\"discover\",\"id\":5,\"body\":{\"pause_ms\":5000}}\n");
    process_expect(&agent, MESSAGE_HEARTBEAT, &reply);
}

static void a_probe_of_absent_devices_gives_each_a_symptom(void **state)
{
    struct message reply;

    (void)state;
    serve_over(OVER_PIPES);
    process_write(&agent, "{\"kind\":\"rdma-probe\",\"id\":1,\"body\":{\"ports\":["
                          "{\"hca\":\"absent0\",\"port\":1},{\"hca\":\"absent1\",\"port\":1}]}}\n");
    process_expect(&agent, MESSAGE_LOG, &reply);
    assert_contains(reply.body.note.text, "probe: absent0: ");
    message_free(&reply);
    process_expect(&agent, MESSAGE_RDMA_OUTCOMES, &reply);
    assert_int_equal(reply.body.rdma_outcomes.rail_count, 2);
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(reply.body.rdma_outcomes.rails[i].symptom, SYMPTOM_SETUP);
        assert_contains(reply.body.rdma_outcomes.rails[i].detail, "no such RDMA device");
    }
    message_free(&reply);
}

static void it_ends_with_its_input(void **state)
{
    (void)state;
    for (enum plumbing plumbing = OVER_PIPES; plumbing <= OVER_A_SOCKET; plumbing++) {
        serve_over(plumbing);
        process_close_input(&agent);
        assert_int_equal(process_wait(&agent), 0);
    }
}

static void it_ends_on_garbage(void **state)
{
    (void)state;
    serve_over(OVER_PIPES);
    process_write(&agent, "hello\n");
    expect_end(3, "not a message");
}

static void it_ends_when_nobody_reads(void **state)
{
    (void)state;
    serve_over(OVER_PIPES);
    close(agent.output);
    agent.output = -1;
    expect_end(3, "cannot write to the orchestrator");
}

static void a_stopped_server_is_killed_when_the_input_ends(void **state)
{
    pid_t server;

    (void)state;
    serve_over(OVER_A_SOCKET);
    server = process_child(&agent);
    assert_int_equal(kill(server, SIGSTOP), 0);
    process_close_input(&agent);
    expect_end(3, "hung after its input closed");
}

static void a_crash_is_reported_with_its_signal(void **state)
{
    (void)state;
    serve_over(OVER_PIPES);
    assert_int_equal(kill(process_child(&agent), SIGKILL), 0);
    expect_end(3, "died of signal 9");
}

#define TEST(name) cmocka_unit_test_teardown(name, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(commands_answer_and_bad_usage_exits_2),
        TEST(it_removes_itself_and_still_greets_with_its_checksum),
        TEST(requests_are_answered_in_order_among_heartbeats),
        TEST(a_probe_of_absent_devices_gives_each_a_symptom),
        TEST(it_ends_with_its_input),
        TEST(it_ends_on_garbage),
        TEST(it_ends_when_nobody_reads),
        TEST(a_stopped_server_is_killed_when_the_input_ends),
        TEST(a_crash_is_reported_with_its_signal),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
