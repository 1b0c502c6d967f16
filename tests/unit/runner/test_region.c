#include "common/json_print.h"
#include "protocol/facts.h"
#include "runner/region.h"
#include "tests/unit/protocol/scratch.h"

#define FACTS(hostname)                                                                            \
    "{\"hostname\":\"" hostname "\",\"kernel\":\"6.8\",\"hcas\":[{\"name\":\"mlx5_0\",\"ports\":"  \
    "[{\"port\":1,\"netdevs\":[\"ib0\"]}]}],\"image\":{\"drivers\":{\"mlx5_core\":\"24.10\"}}}"

static struct region region;

static int free_region(void **state)
{
    (void)state;
    region_free(&region);
    return 0;
}

/* Asserts that the region holds the value as it was. */
static struct node_facts take(const char *text, const struct node_facts *similar,
                              enum region_sharing sharing)
{
    struct json_cursor cursor = {text, strchr(text, '\0')};
    struct buffer printed = {0};
    struct node_facts facts;
    struct error err;

    assert_int_equal(schema_read(&node_facts_schema, &cursor, &facts, &err), 0);
    region_take(&region, &node_facts_schema, &facts, similar, sharing);
    schema_print(&node_facts_schema, &facts, &printed);
    assert_taken(buffer_take(&printed), text);
    return facts;
}

static void what_two_values_have_in_common_is_held_once(void **state)
{
    struct node_facts a = take(FACTS("a"), NULL, REGION_SHARE_LISTS_TOO);
    struct node_facts b = take(FACTS("b"), &a, REGION_SHARE_LISTS_TOO);

    (void)state;
    assert_string_equal(a.hostname, "a");
    assert_ptr_equal(a.kernel, b.kernel);
    assert_ptr_equal(a.hcas, b.hcas);
    assert_ptr_equal(a.image.drivers, b.image.drivers);
}

static void lists_that_will_change_are_each_values_own(void **state)
{
    struct node_facts a = take(FACTS("a"), NULL, REGION_SHARE_TEXTS);
    struct node_facts b = take(FACTS("b"), &a, REGION_SHARE_TEXTS);

    (void)state;
    assert_ptr_not_equal(a.hcas[0].ports, b.hcas[0].ports);
    assert_ptr_equal(a.hcas[0].ports[0].netdevs.items[0], b.hcas[0].ports[0].netdevs.items[0]);
}

static void values_of_other_shapes_and_sizes_stay_whole(void **state)
{
    struct node_facts last = take(FACTS("a"), NULL, REGION_SHARE_LISTS_TOO);
    struct node_facts first = last;

    (void)state;
    for (size_t length = 0; length <= SCHEMA_TEXT_MAX; length += 256) {
        char *name = repeated("x", length);
        char *text = xasprintf("{\"hcas\":[{\"name\":\"%s\"},{\"name\":\"mlx5_1\"}]}", name);

        last = take(length % 3 ? text : "{}", &last, REGION_SHARE_LISTS_TOO);
        free(text);
        free(name);
    }
    assert_string_equal(first.hcas[0].ports[0].netdevs.items[0], "ib0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(what_two_values_have_in_common_is_held_once, free_region),
        cmocka_unit_test_teardown(lists_that_will_change_are_each_values_own, free_region),
        cmocka_unit_test_teardown(values_of_other_shapes_and_sizes_stay_whole, free_region),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
