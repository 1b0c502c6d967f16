#include <stdlib.h>
#include <time.h>

#include "common/alloc.h"
#include "common/time_span.h"
#include "tests/unit/unit.h"

enum {
    HOUR = 3600,
    DAY = 24 * HOUR,
    MARCH_1 = 1772323200, /* 2026, at midnight in UTC */
    NOW = MARCH_1 + 9 * DAY + 12 * HOUR,
};

static void times_are_read_as_people_type_them(void **state)
{
    static const struct {
        const char *text;
        int64_t first_s;
        int length_s;
    } cases[] = {
        {"2026-03-01", MARCH_1 - HOUR, DAY},
        {"2026-3-29", MARCH_1 + 28 * DAY - HOUR, 23 * HOUR}, /* summer time begins */
        {"2026-03-01 14:30", MARCH_1 + 13 * HOUR + 1800, 60},
        {"2026-03-01T00:00:05Z", MARCH_1 + 5, 1},
        {"2026-03-01T00:00-05:00", MARCH_1 + 5 * HOUR, 60},
        {"today", MARCH_1 + 9 * DAY - HOUR, DAY},
        {"yesterday", MARCH_1 + 8 * DAY - HOUR, DAY},
        {"now", NOW, 1},
        {"90s", NOW - 90, 1},
        {"90m", NOW - 5400, 1},
        {"7d", NOW - 7 * DAY, 1},
        {"1 day", NOW - DAY, 1},
        {"2 weeks ago", NOW - 14 * DAY, 1},
        {"999999y", 0, 1},
    };
    struct time_span got;
    struct error err;

    (void)state;
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    tzset();
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (time_span_parse(cases[i].text, NOW, &got, &err) < 0 ||
            got.first_s != cases[i].first_s || got.last_s - got.first_s + 1 != cases[i].length_s)
            fail_msg("%s was misread", cases[i].text);
}

static void what_is_no_time_is_refused_with_examples(void **state)
{
    static const char *const cases[] = {
        "",
        "7",
        "d",
        "-7d",
        "7dd",
        "6M",
        "1.5d",
        "7d hence",
        "12345678901234567890d",
        "2026-02-30",
        "26-03-01",
        "2026-13-01",
        "2026-03-01 25:00",
        "2026-03-01 14",
        "2026-03-01T14:30x",
        "03/01/2026",
    };
    struct time_span got;
    struct error err;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (time_span_parse(cases[i], NOW, &got, &err) == 0)
            fail_msg("'%s' was taken", cases[i]);
    assert_contains(err.text, "'03/01/2026' is not a time; write 2026-03-01");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_are_read_as_people_type_them),
        cmocka_unit_test(what_is_no_time_is_refused_with_examples),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
