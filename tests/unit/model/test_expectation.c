#include "model/expectation.h"
#include "tests/unit/unit.h"

static void every_key_is_read(void **state)
{
    struct expectation expect = {0};
    struct error err;

    (void)state;
    assert_int_equal(expectation_parse("rails=8, rate=12.5,firmware=28.39,ofed=24.10,mtu=4200,"
                                       "memlock=64G,kernel=5.15,gpus=4,tools=mst + Flint+mst",
                                       &expect, &err),
                     0);
    assert_int_equal(expect.rails, 8);
    assert_true(expect.rate_gbps == 12.5);
    assert_string_equal(expect.firmware, "28.39");
    assert_string_equal(expect.ofed, "24.10");
    assert_int_equal(expect.mtu, 4200);
    assert_int_equal(expect.memlock_bytes, 64LL << 30);
    assert_string_equal(expect.kernel, "5.15");
    assert_int_equal(expect.gpus, 4);
    assert_int_equal(expect.tools.count, 2);
    assert_string_equal(expect.tools.items[0], "mst");
    assert_string_equal(expect.tools.items[1], "flint");
    expectation_clear(&expect);
}

static void a_later_value_replaces_its_own_key_alone(void **state)
{
    struct expectation expect = {0};
    struct error err;

    (void)state;
    assert_int_equal(expectation_parse("mtu=4200,memlock=1M,tools=mst+flint", &expect, &err), 0);
    assert_int_equal(expectation_parse("memlock=unlimited,tools=ibstatus", &expect, &err), 0);
    assert_int_equal(expect.mtu, 4200);
    assert_int_equal(expect.memlock_bytes, INT64_MAX);
    assert_int_equal(expect.tools.count, 1);
    assert_string_equal(expect.tools.items[0], "ibstatus");
    assert_int_equal(expectation_parse("tools=none", &expect, &err), 0);
    assert_int_equal(expect.tools.count, 0);
    expectation_clear(&expect);
}

static void a_value_of_the_wrong_kind_is_refused(void **state)
{
    static const char *const wrong[] = {"mtu=9k",     "mtu=1500.5",  "gpus=-1",  "memlock=-1",
                                        "memlock=1X", "memlock=nan", "kernel=",  "tools=mst+",
                                        "tools=a b",  "tools=a,b",   "rate=inf", "gpus"};
    struct expectation expect = {0};
    struct error err;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_int_equal(expectation_parse(wrong[i], &expect, &err), -1);
    expectation_clear(&expect);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_key_is_read),
        cmocka_unit_test(a_later_value_replaces_its_own_key_alone),
        cmocka_unit_test(a_value_of_the_wrong_kind_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
