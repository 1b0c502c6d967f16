#include "tests/unit/unit.h"

#include "agent/rdma/pattern.h"
#include "common/alloc.h"

enum {
    WORDS = 512
};

static void any_length_is_filled_exactly_and_passes(void **state)
{
    struct error err;

    (void)state;
    for (size_t length = 0; length < 300; length++) {
        unsigned char bytes[301];

        memset(bytes, 0xaa, sizeof bytes);
        pattern_fill(bytes, length, 7);
        assert_int_equal(bytes[length], 0xaa);
        for (size_t part = 0; part <= length; part++)
            assert_int_equal(pattern_check(bytes, (struct extent){0, part}, 7,
                                           &(struct pattern_history){0}, &err),
                             0);
    }
}

static void every_word_differs_between_seeds_and_places(void **state)
{
    static const int64_t seeds[] = {0, 1, 2, INT64_C(1) << 32, INT64_MAX};
    static uint64_t words[COUNT_OF(seeds) * WORDS];

    (void)state;
    for (size_t i = 0; i < COUNT_OF(seeds); i++)
        pattern_fill(&words[i * WORDS], WORDS * sizeof *words, seeds[i]);
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        assert_true(words[i] != 0);
        for (size_t j = 0; j < i; j++)
            assert_true(words[i] != words[j]);
    }
}

static void one_flipped_bit_is_found_wherever_it_is(void **state)
{
    unsigned char bytes[285];
    struct pattern_history history = {0};
    struct error err, expected;

    (void)state;
    for (size_t at = 0; at < sizeof bytes; at++) {
        pattern_fill(bytes, sizeof bytes, 1);
        bytes[at] ^= 0x10;
        assert_int_equal(pattern_check(bytes, (struct extent){0, sizeof bytes}, 1, &history, &err),
                         -1);
        error_set(&expected,
                  "1 of 285 bytes are wrong, from offset %zu to %zu (altered, not stale)", at, at);
        assert_string_equal(err.text, expected.text);
    }
}

static void bytes_that_were_never_written_are_called_stale(void **state)
{
    unsigned char bytes[4096];
    struct pattern_history history = {0};
    struct error err;

    (void)state;
    for (int64_t seed = 100; seed >= 2; seed--)
        pattern_remember(&history, seed);
    pattern_fill(bytes, sizeof bytes, 1 + PATTERN_HISTORY_MAX);
    pattern_fill(bytes, 2048, 2);
    pattern_fill(bytes, 1024, 1);
    assert_int_equal(pattern_check(bytes, (struct extent){0, sizeof bytes}, 1, &history, &err), -1);
    assert_contains(err.text, "from offset 1024 to 4095 (all stale");
    bytes[3] ^= 1;
    assert_int_equal(pattern_check(bytes, (struct extent){0, sizeof bytes}, 1, &history, &err), -1);
    assert_contains(err.text, "from offset 3 to 4095 (some stale, some altered)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_length_is_filled_exactly_and_passes),
        cmocka_unit_test(every_word_differs_between_seeds_and_places),
        cmocka_unit_test(one_flipped_bit_is_found_wherever_it_is),
        cmocka_unit_test(bytes_that_were_never_written_are_called_stale),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
