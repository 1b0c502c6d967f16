#include <errno.h>

#include "common/file.h"
#include "protocol/greeting.h"
#include "tests/unit/protocol/scratch.h"

#define REPLACED "\xef\xbf\xbd"

static void natural_order_is_a_total_order_by_number(void **state)
{
    static const char *const rising[] = {"",
                                         "gpu",
                                         "gpu0",
                                         "gpu01",
                                         "gpu1",
                                         "gpu1a",
                                         "gpu09",
                                         "gpu010",
                                         "gpu99999999999999999999",
                                         "gpu100000000000000000000",
                                         "gpua",
                                         "mlx5_2",
                                         "mlx5_2:2",
                                         "mlx5_2:10",
                                         "mlx5_10",
                                         "\xc3\xa9"};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(rising); i++) {
        for (size_t j = 0; j < COUNT_OF(rising); j++) {
            int order = text_compare_natural(rising[i], rising[j]);

            if ((order > 0) != (i > j) || (order < 0) != (i < j))
                fail_msg("%s against %s gave %d", rising[i], rising[j], order);
        }
    }
}

static void each_invalid_byte_is_replaced(void **state)
{
    static const char *const cases[][2] = {
        {"a\xc3\xa9\xe2\x82\xac\xf4\x8f\xbf\xbf", "a\xc3\xa9\xe2\x82\xac\xf4\x8f\xbf\xbf"},
        {"\x80z", REPLACED "z"},
        {"\xe2\x82", REPLACED REPLACED},                           /* cut short */
        {"\xc0\xaf", REPLACED REPLACED},                           /* overlong */
        {"\xed\xa0\x80", REPLACED REPLACED REPLACED},              /* a surrogate */
        {"\xf4\x90\x80\x80", REPLACED REPLACED REPLACED REPLACED}, /* past U+10FFFF */
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_taken(text_valid_utf8(cases[i][0], strlen(cases[i][0])), cases[i][1]);
    assert_taken(text_valid_utf8("a\0b", 3), "a" REPLACED "b");
}

static void printable_text_cannot_steer_a_terminal(void **state)
{
    (void)state;
    assert_taken(text_printable("\033[2J\r\n\t\x7f"), "\\x1b[2J\\x0d\\x0a\\x09\\x7f");
    assert_taken(text_printable("\x9b \xc2\x9b"), "\\x9b \\xc2\\x9b");
    assert_taken(text_printable("\xe2\x80\xae\xe2\x80\xac"), "\\xe2\\x80\\xae\\xe2\\x80\\xac");
    assert_taken(text_printable("caf\xc3\xa9 100%"), "caf\xc3\xa9 100%");
}

static void a_buffer_gives_up_its_front_and_stays_a_string(void **state)
{
    struct buffer buffer = {0};

    (void)state;
    assert_string_equal(buffer_text(&buffer), "");
    for (int i = 0; i < 1000; i++)
        buffer_printf(&buffer, "%04d", i);
    buffer_consume(&buffer, 3992);
    assert_taken(buffer_take(&buffer), "09980999");
    assert_taken(buffer_take(&buffer), "");
}

static void an_error_gains_context_and_is_cut_at_its_size(void **state)
{
    char *huge = repeated("x", 5000);
    struct error err;

    (void)state;
    assert_int_equal(error_errno(&err, ENOENT, "open %s", "a"), -1);
    assert_int_equal(error_prefix(&err, "step %d", 2), -1);
    assert_int_equal(error_set(&err, "%s; try again", err.text), -1);
    assert_string_equal(err.text, "step 2: open a: No such file or directory; try again");
    error_set(&err, "%s", huge);
    error_prefix(&err, "first");
    assert_true(text_starts_with(err.text, "first: xxx"));
    assert_int_equal(strlen(err.text), sizeof err.text - 1);
    free(huge);
}

static void a_file_is_read_up_to_its_limit_and_no_further(void **state)
{
    struct buffer got = {0};
    struct error err;

    (void)state;
    scratch_write("five", "12345");
    assert_int_equal(file_read("five", 5, &got, &err), 0);
    assert_taken(buffer_take(&got), "12345");
    assert_int_equal(file_read("five", 4, &got, &err), -1);
    assert_string_equal(err.text, "five: longer than the limit of 4 bytes");
    assert_int_equal(file_read("/dev/zero", 100000, &got, &err), -1);
    assert_int_equal(file_read(".", 5, &got, &err), -1);
    assert_string_equal(err.text, ".: cannot be read: Is a directory");
    buffer_free(&got);
}

static void the_greeting_holds_the_published_fnv1a_sum(void **state)
{
    (void)state;
    assert_taken(greeting_for("foobar", 6), "railcheck-agent ready 6 85944171f73967e8");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(natural_order_is_a_total_order_by_number, scratch_enter,
                                        scratch_leave),
        cmocka_unit_test_setup_teardown(each_invalid_byte_is_replaced, scratch_enter,
                                        scratch_leave),
        cmocka_unit_test_setup_teardown(printable_text_cannot_steer_a_terminal, scratch_enter,
                                        scratch_leave),
        cmocka_unit_test_setup_teardown(a_buffer_gives_up_its_front_and_stays_a_string,
                                        scratch_enter, scratch_leave),
        cmocka_unit_test_setup_teardown(an_error_gains_context_and_is_cut_at_its_size,
                                        scratch_enter, scratch_leave),
        cmocka_unit_test_setup_teardown(a_file_is_read_up_to_its_limit_and_no_further,
                                        scratch_enter, scratch_leave),
        cmocka_unit_test_setup_teardown(the_greeting_holds_the_published_fnv1a_sum, scratch_enter,
                                        scratch_leave),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
