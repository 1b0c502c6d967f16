/* The resource tracker's answers, made up as the kernel nests them. */
#include <errno.h>
#include <rdma/rdma_netlink.h>

#include "agent/activity/users.h"
#include "agent/os/netlink.h"
#include "tests/unit/discover/tree.h"

enum {
    KERNEL = 0,
    DEVICES = 2,
    QUEUE_PAIRS = 3
};

static struct activity seen;
static int owners[DEVICES][QUEUE_PAIRS];
static uint32_t refusing_device;

static void add_entry(struct buffer *table, int owner)
{
    struct buffer entry = {0};

    if (owner == KERNEL)
        netlink_add(&entry, RDMA_NLDEV_ATTR_RES_KERN_NAME, "ib_core", sizeof "ib_core");
    else if (owner != UNKNOWN)
        netlink_add(&entry, RDMA_NLDEV_ATTR_RES_PID, &owner, sizeof owner);
    netlink_add(&entry, RDMA_NLDEV_ATTR_RES_LQPN, &(uint32_t){17}, sizeof(uint32_t));
    netlink_add(table, RDMA_NLDEV_ATTR_RES_QP_ENTRY, entry.data, entry.length);
    buffer_free(&entry);
}

static void answer_for(uint32_t device, netlink_answer_fn *on_answer, void *user)
{
    struct buffer message = {0}, table = {0};

    for (size_t i = 0; i < QUEUE_PAIRS; i++)
        add_entry(&table, owners[device][i]);
    netlink_add(&message, RDMA_NLDEV_ATTR_DEV_INDEX, &device, sizeof device);
    netlink_add(&message, RDMA_NLDEV_ATTR_RES_QP, table.data, table.length);
    on_answer((struct span){message.data, message.length}, user);
    buffer_free(&table);
    buffer_free(&message);
}

int __wrap_netlink_dump_rdma(const char *hca, int command, netlink_answer_fn *on_answer, void *user)
{
    uint32_t device = text_equal(hca, "second");

    assert_int_equal(command, RDMA_NLDEV_CMD_RES_QP_GET);
    if (device == refusing_device)
        return EOPNOTSUPP;
    answer_for(device, on_answer, user);
    return 0;
}

static void look(uint32_t refusing)
{
    struct folder top = sysfs_open_root(tree_root);

    refusing_device = refusing;
    tree_file("", "sys/class/infiniband/first/node_type");
    tree_file("", "sys/class/infiniband/second/node_type");
    tree_file("train", "proc/70/comm");
    schema_free(&activity_schema, &seen);
    users_of_rdma(top, &(struct strings){0}, &seen);
    sysfs_close(top);
}

static int tear_down(void **state)
{
    memset(owners, 0, sizeof owners);
    schema_free(&activity_schema, &seen);
    return tree_teardown(state);
}

static void a_process_s_queue_pairs_are_summed_and_the_kernel_s_left_out(void **state)
{
    (void)state;
    look(DEVICES);
    assert_int_equal(seen.user_count + seen.blind.count, 0);
    tree_file("Name:\tworker\nTgid:\t70", "proc/71/status");
    owners[0][1] = owners[1][0] = 70;
    owners[1][2] = 71;
    look(DEVICES);
    assert_int_equal(seen.user_count, 1);
    assert_string_equal(seen.users[0].name, "train");
    assert_int_equal(seen.users[0].count, 3);
}

static void one_without_an_owner_is_a_job_or_else_a_stated_doubt(void **state)
{
    (void)state;
    owners[1][1] = UNKNOWN;
    look(DEVICES);
    assert_int_equal(seen.user_count, 1);
    assert_int_equal(seen.users[0].pid, UNKNOWN);
    tree_link("dev/infiniband/uverbs0", "proc/self/fd/5");
    look(DEVICES);
    assert_int_equal(seen.user_count, 0);
    assert_int_equal(seen.blind.count, 1);
}

static void a_device_that_will_not_tell_does_not_pass_for_idle(void **state)
{
    (void)state;
    tree_link("dev/infiniband/uverbs1", "proc/70/fd/5");
    look(1);
    assert_int_equal(seen.user_count, 1);
    assert_int_equal(seen.users[0].holding, HOLDING_VERBS);
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, tree_setup, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_process_s_queue_pairs_are_summed_and_the_kernel_s_left_out),
        TEST(one_without_an_owner_is_a_job_or_else_a_stated_doubt),
        TEST(a_device_that_will_not_tell_does_not_pass_for_idle),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
