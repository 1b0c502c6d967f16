#include "protocol/clock.h"
#include "tests/unit/discover/tree.h"

#define PORT "class/infiniband/mlx5_0/ports/1/"

static void unreadable_counters_are_unknown_and_the_rest_are_read(void **state)
{
    struct counters counters;

    (void)state;
    tree_file("N/A (no PMA)", PORT "counters/symbol_error");
    tree_unreadable(PORT "counters/port_xmit_wait");
    tree_file("0", PORT "counters/link_downed");
    tree_file("18446744073709551615", PORT "counters/port_rcv_data");
    tree_file("5000000000", PORT "hw_counters/out_of_sequence");
    tree_file("0", PORT "hw_counters/link_downed");
    tree_file("0", PORT "hw_counters/lifespan");
    discover_counters(tree_root, "mlx5_0", 1, &counters);
    assert_int_equal(counters.count, 5);
    assert_text(counters.items[4].name, "symbol_error");
    assert_int_equal(counters.items[4].value, UNKNOWN);
    assert_int_equal(counters_value(&counters, "port_xmit_wait"), UNKNOWN);
    assert_int_equal(counters_value(&counters, "link_downed"), 0);
    assert_int_equal(counters_value(&counters, "port_rcv_data"), INT64_MAX);
    assert_int_equal(counters_value(&counters, "out_of_sequence"), 5000000000);
    schema_free(&counters_schema, &counters);
}

static void the_kernel_s_cache_is_waited_out(void **state)
{
    int64_t start_ms = clock_now_ms();
    struct counters counters;

    (void)state;
    tree_file("150", PORT "hw_counters/lifespan");
    discover_counters(tree_root, "mlx5_0", 1, &counters);
    assert_true(clock_now_ms() - start_ms >= 150);
    assert_int_equal(counters.count, 0);
}

static void a_port_that_is_not_there_has_no_counters(void **state)
{
    struct counters counters;

    (void)state;
    tree_file("0", PORT "counters/link_downed");
    discover_counters(tree_root, "mlx5_0", 2, &counters);
    assert_int_equal(counters.count, 0);
    discover_counters(tree_root, "../infiniband/mlx5_0", 1, &counters);
    assert_int_equal(counters.count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TREE_TEST(unreadable_counters_are_unknown_and_the_rest_are_read),
        TREE_TEST(the_kernel_s_cache_is_waited_out),
        TREE_TEST(a_port_that_is_not_there_has_no_counters),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
