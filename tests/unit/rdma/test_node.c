/* What the engine reads of the node: device files, NUMA, and its share of memlock. */
#include "tests/unit/unit.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "agent/discover/counters.h"
#include "agent/rdma/hca.h"
#include "agent/rdma/memory.h"
#include "protocol/rdma.h"

static int make_root(void **state)
{
    *state = xstrdup("/tmp/railcheck-test-XXXXXX");
    return mkdtemp(*state) ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *about, int type, struct FTW *place)
{
    (void)about, (void)type, (void)place;
    return remove(path);
}

static int remove_root(void **state)
{
    int status = nftw(*state, remove_entry, 8, FTW_DEPTH | FTW_PHYS);

    free(*state);
    return status;
}

static void put(const char *root, const char *name, const char *text)
{
    char *path = xasprintf("%s/%s", root, name);
    FILE *file;

    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    file = fopen(path, "w");
    assert_non_null(file);
    fprintf(file, "%s\n", text);
    fclose(file);
    free(path);
}

static void assert_cause(const char *root, const char *cause)
{
    struct error err;

    assert_int_equal(hca_check_files(root, "mlx5_1", &err), -1);
    assert_contains(err.text, cause);
}

static void each_missing_file_has_its_own_cause(void **state)
{
    struct error err;

    assert_cause(*state, "no such RDMA device");
    put(*state, "sys/class/infiniband/mlx5_1/node_type", "1: CA");
    put(*state, "sys/class/infiniband_verbs/uverbs1/ibdev", "mlx5_10");
    put(*state, "dev/infiniband/uverbs1", "");
    assert_cause(*state, "load ib_uverbs");
    put(*state, "sys/class/infiniband_verbs/uverbs7/ibdev", "mlx5_1");
    assert_cause(*state, "/dev/infiniband/uverbs7 is missing");
    put(*state, "dev/infiniband/uverbs7", "");
    assert_int_equal(hca_check_files(*state, "mlx5_1", &err), 0);
}

static void the_numa_node_comes_with_its_cpus(void **state)
{
    cpu_set_t cpus;

    assert_int_equal(hca_numa_node(*state, "mlx5_1", &cpus), UNKNOWN);
    put(*state, "sys/class/infiniband/mlx5_1/device/numa_node", "-1");
    assert_int_equal(hca_numa_node(*state, "mlx5_1", &cpus), UNKNOWN);
    put(*state, "sys/class/infiniband/mlx5_1/device/numa_node", "1");
    put(*state, "sys/devices/system/node/node1/cpulist", "56-111,120,168-223");
    assert_int_equal(hca_numa_node(*state, "mlx5_1", &cpus), 1);
    assert_int_equal(CPU_COUNT(&cpus), 113);
    assert_true(CPU_ISSET(56, &cpus) && CPU_ISSET(120, &cpus) && CPU_ISSET(223, &cpus));
}

static void a_gid_is_roce_v2_only_where_the_kernel_says_so(void **state)
{
    put(*state, "sys/class/infiniband/mlx5_1/ports/1/gid_attrs/types/2", "IB/RoCE v1");
    put(*state, "sys/class/infiniband/mlx5_1/ports/1/gid_attrs/types/3", "RoCE v2");
    assert_false(hca_gid_is_roce_v2(*state, "mlx5_1", 1, 2));
    assert_true(hca_gid_is_roce_v2(*state, "mlx5_1", 1, 3));
    assert_false(hca_gid_is_roce_v2(*state, "mlx5_1", 1, 4));
}

static void counters_that_are_cached_for_long_are_left_unread(void **state)
{
    struct counters counters;

    put(*state, "sys/class/infiniband/mlx5_1/ports/1/counters/port_xmit_data", "77");
    put(*state, "sys/class/infiniband/mlx5_1/ports/1/hw_counters/lifespan", "10");
    discover_fresh_counters(*state, "mlx5_1", 1, &counters);
    assert_int_equal(counters_value(&counters, "port_xmit_data"), 77);
    schema_free(&counters_schema, &counters);
    put(*state, "sys/class/infiniband/mlx5_1/ports/1/hw_counters/lifespan", "10000");
    discover_fresh_counters(*state, "mlx5_1", 1, &counters);
    assert_int_equal(counters.count, 0);
}

static void rails_of_both_sides_fit_a_small_memlock_limit(void **state)
{
    const int64_t limit = 8 << 20, wanted = 16 << 20;

    (void)state;
    for (int rails = 1; rails <= RDMA_RAILS_MAX; rails++) {
        int64_t all = memory_share(limit, (size_t)rails, 4, wanted).buffer_bytes * rails * 2;

        assert_in_range(all, limit / 2, limit * 7 / 8);
    }
    assert_int_equal(memory_share(0, 8, 4, wanted).buffer_bytes, RDMA_SIZE_MIN);
    assert_int_equal(memory_share(INT64_MAX, 8, 4, 5000).buffer_bytes, 5000);
    assert_int_equal(memory_share(INT64_MAX, 8, 4, wanted).depth, 512);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(each_missing_file_has_its_own_cause, make_root,
                                        remove_root),
        cmocka_unit_test_setup_teardown(the_numa_node_comes_with_its_cpus, make_root, remove_root),
        cmocka_unit_test_setup_teardown(a_gid_is_roce_v2_only_where_the_kernel_says_so, make_root,
                                        remove_root),
        cmocka_unit_test_setup_teardown(counters_that_are_cached_for_long_are_left_unread,
                                        make_root, remove_root),
        cmocka_unit_test(rails_of_both_sides_fit_a_small_memlock_limit),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
