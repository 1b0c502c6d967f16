/* A look at a built tree that stands for /, with a script in the place of nvidia-smi. */
#include <stdlib.h>
#include <unistd.h>

#include "agent/activity/activity.h"
#include "tests/unit/discover/tree.h"
#include "tests/unit/os/stand_in.h"

#define TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)
/* No kernel has a device of this name. */
#define PORT "sys/class/infiniband/made_up/ports/1/"

static struct activity seen;

static int set_up(void **state)
{
    return tree_setup(state) || stand_in_setup(state);
}

static int tear_down(void **state)
{
    schema_free(&activity_schema, &seen);
    return stand_in_teardown(state) || tree_teardown(state);
}

static void watch(bool for_users, int window_ms)
{
    struct watch request = {for_users, window_ms, &(struct watch_port){"made_up", 1}, 1};
    struct error err;

    schema_free(&activity_schema, &seen);
    assert_int_equal(activity_watch(tree_root, &request, &seen, &err), 0);
}

/* "train 70 x2; ? -1 x1" */
static void assert_users(const char *wanted)
{
    struct buffer got = {0};

    watch(true, 0);
    for (size_t i = 0; i < seen.user_count; i++)
        buffer_printf(&got, "%s%s %d x%d", i ? "; " : "",
                      seen.users[i].name ? seen.users[i].name : "?", seen.users[i].pid,
                      seen.users[i].count);
    assert_string_equal(buffer_text(&got), wanted);
    buffer_free(&got);
}

static void add_process(int pid, const char *name)
{
    tree_file(name, "proc/%d/comm", pid);
}

static void gpu_processes_are_named_once_each_and_the_agent_is_left_out(void **state)
{
    (void)state;
    tree_file("", "dev/nvidiactl");
    add_process(70, "train");
    add_process(getpid(), "itself");
    tree_file("Name:\tworker\nTgid:\t70\nPid:\t71", "proc/71/status");
    stand_in("nvidia-smi", "printf '70\\n%d\\n71\\n[N/A]\\n'", getpid());
    assert_users("train 70 x2");
    assert_int_equal(seen.blind.count, 0);
}

static void a_gpu_node_that_cannot_be_asked_says_so(void **state)
{
    (void)state;
    assert_users("");
    assert_int_equal(seen.blind.count, 0);
    tree_file("", "dev/nvidiactl");
    stand_in("nvidia-smi", "echo 'Driver/library version mismatch'; exit 18");
    assert_users("");
    assert_int_equal(seen.blind.count, 1);
    assert_contains(seen.blind.items[0], "nvidia-smi exited with status 18");
}

static void in_a_container_used_gpu_memory_shows_a_job_unless_it_is_the_agent_s(void **state)
{
    (void)state;
    tree_file("", "dev/nvidiactl");
    stand_in("nvidia-smi", "case $1 in *memory.used) printf '1\\n40960\\n';; esac");
    assert_users("");
    tree_folder("proc/self/ns");
    tree_folder("proc/self/fd");
    assert_int_equal(chdir(tree_root), 0);
    assert_int_equal(symlink("pid:[4026532200]", "proc/self/ns/pid"), 0);
    assert_users("? -1 x1");
    assert_int_equal(symlink("/dev/nvidia0", "proc/self/fd/9"), 0);
    assert_int_equal(chdir("/"), 0);
    assert_users("");
    assert_int_equal(seen.blind.count, 1);
    assert_contains(seen.blind.items[0], "may be taken for the agent");
}

static void a_job_hidden_by_hidepid_is_seen_although_the_agent_has_used_a_gpu(void **state)
{
    (void)state;
    tree_file("", "dev/nvidiactl");
    tree_link("dev/nvidia0", "proc/self/fd/9");
    stand_in("nvidia-smi", "echo 70");
    assert_users("? 70 x1");
}

static void the_agent_of_a_campaign_that_has_just_ended_is_waited_for(void **state)
{
    (void)state;
    tree_file("", "dev/nvidiactl");
    add_process(70, "railcheck-agent");
    stand_in("nvidia-smi", "test -e $here/asked || echo 70; touch $here/asked");
    assert_users("");
}

static void an_amd_gpu_is_in_use_once_a_process_has_queues_on_it(void **state)
{
    (void)state;
    add_process(70, "train");
    add_process(80, "monitor");
    tree_folder("sys/class/kfd/kfd/proc/70/queues/0");
    tree_folder("sys/class/kfd/kfd/proc/80/queues");
    assert_users("train 70 x1");
}

static void without_the_resource_tracker_open_device_files_count(void **state)
{
    (void)state;
    if (access("/sys/class/infiniband_verbs/uverbs0", F_OK) == 0)
        skip(); /* This kernel answers for devices of its own. */
    tree_folder("sys/class/infiniband/made_up");
    add_process(70, "train");
    add_process(80, "opensm");
    tree_link("dev/infiniband/uverbs0", "proc/70/fd/5");
    tree_link("dev/infiniband/umad0", "proc/80/fd/5");
    assert_users("train 70 x1");
    assert_int_equal(seen.users[0].holding, HOLDING_VERBS);
    assert_int_equal(seen.blind.count, geteuid() != 0);
}

static void a_look_reads_only_fresh_traffic_counters_and_a_watch_all(void **state)
{
    (void)state;
    tree_file("8", PORT "counters/port_xmit_data");
    tree_file("1", PORT "counters/symbol_error");
    tree_file("9", PORT "hw_counters/tx_bytes");
    watch(true, 30);
    assert_int_equal(seen.ports[0].after.count, 2);
    assert_true(seen.ports[0].elapsed_ms >= 29);
    tree_file("50", PORT "hw_counters/lifespan");
    watch(true, 0);
    assert_int_equal(seen.ports[0].after.count, 1);
    watch(false, 0);
    assert_int_equal(seen.ports[0].before.count, 3);
}

static void a_request_that_makes_no_sense_is_refused(void **state)
{
    struct watch request = {true, UNKNOWN, &(struct watch_port){"../net", 1}, 1};
    struct error err;

    (void)state;
    assert_int_equal(activity_watch(tree_root, &request, &seen, &err), -1);
    assert_contains(err.text, "window_ms");
    request.window_ms = 0;
    assert_int_equal(activity_watch(tree_root, &request, &seen, &err), -1);
    assert_contains(err.text, "a device's name");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(gpu_processes_are_named_once_each_and_the_agent_is_left_out),
        TEST(a_gpu_node_that_cannot_be_asked_says_so),
        TEST(in_a_container_used_gpu_memory_shows_a_job_unless_it_is_the_agent_s),
        TEST(a_job_hidden_by_hidepid_is_seen_although_the_agent_has_used_a_gpu),
        TEST(the_agent_of_a_campaign_that_has_just_ended_is_waited_for),
        TEST(an_amd_gpu_is_in_use_once_a_process_has_queues_on_it),
        TEST(without_the_resource_tracker_open_device_files_count),
        TEST(a_look_reads_only_fresh_traffic_counters_and_a_watch_all),
        TEST(a_request_that_makes_no_sense_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
