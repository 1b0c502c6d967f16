/* The names are hashed by libcrypto, and found by our own SHA-1. */
#include <stdlib.h>

#include "common/alloc.h"
#include "tests/unit/unit.h"
#include "transport/ssh/hashed_names.h"

enum {
    NAME_COUNT = 203 /* with as many lengths, which end at each place of SHA-1's blocks */
};

static void note_match(void *matches, size_t number)
{
    buffer_printf(matches, "%zu ", number);
}

static void assert_found(struct hashed_names *names, const char *name, const char *numbers)
{
    struct buffer matches = {0};

    hashed_names_find(names, name, note_match, &matches);
    assert_string_equal(buffer_text(&matches), numbers);
    buffer_free(&matches);
}

static void add(struct hashed_names *names, const char *name, size_t number)
{
    struct buffer hash = {0};

    hashed_name_format(name, &hash);
    assert_true(hashed_names_add(names, hash.data, number));
    buffer_free(&hash);
}

static void each_name_finds_its_own_lines_alone(void **state)
{
    struct hashed_names names = {0};
    struct buffer name = {0};

    (void)state;
    assert_found(&names, "n", "");
    for (size_t i = 0; i < NAME_COUNT; i++) {
        char *number = xasprintf("%zu ", i);

        buffer_printf(&name, "n");
        assert_found(&names, name.data, "");
        add(&names, name.data, i);
        assert_found(&names, name.data, number);
        free(number);
    }
    add(&names, "nn", 999);
    assert_found(&names, "nn", "1 999 ");
    assert_false(hashed_names_add(&names, "|1|AAAA|AAAA", 0));
    assert_false(hashed_names_add(&names, "|", 0));
    hashed_names_free(&names);
    buffer_free(&name);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_name_finds_its_own_lines_alone)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
