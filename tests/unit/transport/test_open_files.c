/* Running out of open files is this machine's fault, and is reported as such. */
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/unit/transport/node.h"

static struct rlimit get_limit(void)
{
    struct rlimit limit;

    assert_int_equal(getrlimit(RLIMIT_NOFILE, &limit), 0);
    return limit;
}

static void set_limit(rlim_t soft, rlim_t hard)
{
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){soft, hard}), 0);
}

static void limit_is_raised_or_the_need_is_stated(void **state)
{
    struct error err;

    (void)state;
    set_limit(64, 512);
    assert_int_equal(transport_raise_file_limit(&site.options, 300, &err), 0);
    assert_int_equal(get_limit().rlim_cur, 512);
    assert_int_equal(transport_raise_file_limit(&site.options, 1000, &err), -1);
    assert_contains(err.text, "1000 nodes need 1170 open files, and the limit is 512");
    site.options.jump = text("jump");
    assert_int_equal(transport_raise_file_limit(&site.options, 300, &err), -1);
    site.options = (struct transport_options){VIA_SSH, &ssh_method};
    assert_int_equal(transport_raise_file_limit(&site.options, 100, &err), -1);
}

static void nodes_that_fall_back_beyond_the_limit_are_not_tried(void **state)
{
    struct node nodes[4];
    int reached = 0;

    (void)state;
    site_start_sshd("");
    site_configure_ssh("SetEnv A=b");
    set_limit(112, 512);
    for (int i = 0; i < 4; i++)
        node_open(&nodes[i], "127.0.0.1", site.port);
    for (int i = 0; i < 4; i++)
        while (!nodes[i].ready && !nodes[i].closed)
            uv_run(&site.loop, UV_RUN_ONCE);
    for (int i = 0; i < 4; i++) {
        reached += nodes[i].ready;
        if (nodes[i].ready)
            node_assert_works(&nodes[i]);
        else
            node_assert_fails(&nodes[i], "not tried: this machine is out of open files",
                              "from 112; 4 nodes may need 124");
    }
    assert_int_equal(reached, 2);
    site_end_transport();
    set_limit(124, 512);
    site_configure_ssh("SetEnv A=b\nHostName 127.0.0.1");
    assert_fleet_works("node", 4);
}

static void files_that_others_took_are_not_a_nodes_fault(void **state)
{
    int taken[512], count = 0;
    struct node first, second;

    (void)state;
    site_start_sshd("");
    set_limit(512, 512);
    node_open(&first, "localhost", site.port);
    node_wait_ready(&first);
    while ((taken[count] = open("/dev/null", O_RDONLY | O_CLOEXEC)) >= 0)
        count++;
    node_open(&second, "localhost", site.port);
    node_assert_fails(&second, "this machine is out of open files", "ulimit");
    while (count)
        close(taken[--count]);
    node_assert_works(&first);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SITE_TEST(limit_is_raised_or_the_need_is_stated),
        SITE_TEST(nodes_that_fall_back_beyond_the_limit_are_not_tried),
        BOTH_WAYS(files_that_others_took_are_not_a_nodes_fault),
    };

    return cmocka_run_group_tests(tests, site_make_keys, site_remove_keys);
}
