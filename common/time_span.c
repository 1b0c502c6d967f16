#include "common/time_span.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "common/alloc.h"
#include "common/quantity.h"
#include "common/text.h"

enum {
    AGE_DIGITS_MAX = 6
};

/* A unit in capitals is refused, since "6M" may be meant as months. */
static bool parse_age(const char *text, int64_t now_s, struct time_span *out)
{
    size_t digits = strspn(text, "0123456789");
    const char *unit = text + digits + strspn(text + digits, " ");
    const char *end = unit + strspn(unit, "abcdefghijklmnopqrstuvwxyz");
    char *age = xstrndup(text, (size_t)(end - text));
    double seconds = quantity_parse(QUANTITY_TIME, age);

    free(age);
    if (!digits || digits > AGE_DIGITS_MAX || end == unit || isnan(seconds) ||
        (*end && !text_equal(end, " ago")))
        return false;
    out->first_s = out->last_s = now_s - (int64_t)seconds;
    return true;
}

/* A day is not always 24 hours long, so its end is asked for too. */
static void span_day(struct tm day, struct time_span *out)
{
    struct tm first = {.tm_year = day.tm_year, .tm_mon = day.tm_mon, .tm_mday = day.tm_mday};
    struct tm next;

    first.tm_isdst = -1;
    next = first;
    next.tm_mday++;
    *out = (struct time_span){mktime(&first), mktime(&next) - 1};
}

static bool parse_named(const char *text, int64_t now_s, struct time_span *out)
{
    struct tm day;

    *out = (struct time_span){now_s, now_s};
    if (!text_equal(text, "today") && !text_equal(text, "yesterday"))
        return text_equal(text, "now");
    localtime_r(&(time_t){now_s}, &day);
    day.tm_mday -= text_equal(text, "yesterday");
    span_day(day, out);
    return true;
}

/* strptime takes 31 days in every month, and a year of any length. */
static const char *parse_day(const char *text, struct tm *out)
{
    const char *rest = strptime(text, "%Y-%m-%d", out);
    struct tm normal = *out;

    timegm(&normal);
    return rest && strspn(text, "0123456789") == 4 && normal.tm_mday == out->tm_mday ? rest : NULL;
}

static bool parse_date(const char *text, struct time_span *out)
{
    struct tm when = {0}, zone = {0};
    const char *rest = parse_day(text, &when);
    bool to_the_second;

    if (rest && !*rest) {
        span_day(when, out);
        return true;
    }
    rest = rest && (*rest == 'T' || *rest == ' ') ? strptime(rest + 1, "%H:%M", &when) : NULL;
    to_the_second = rest && *rest == ':';
    if (to_the_second)
        rest = strptime(rest + 1, "%S", &when);
    if (!rest)
        return false;
    when.tm_isdst = -1;
    if (*rest && !text_equal(strptime(rest, "%z", &zone), ""))
        return false;
    out->first_s = *rest ? timegm(&when) - zone.tm_gmtoff : mktime(&when);
    out->last_s = out->first_s + (to_the_second ? 0 : 59);
    return true;
}

int time_span_parse(const char *text, int64_t now_s, struct time_span *out, struct error *err)
{
    if (!parse_age(text, now_s, out) && !parse_named(text, now_s, out) && !parse_date(text, out))
        return error_set(err,
                         "'%.80s' is not a time; write 2026-03-01, '2026-03-01 14:30', yesterday, "
                         "or an age such as 90m, 12h, 7d or 2w",
                         text);
    /* Nothing is older, and a negative time would be stored as none. */
    out->first_s = out->first_s < 0 ? 0 : out->first_s;
    out->last_s = out->last_s < 0 ? 0 : out->last_s;
    return 0;
}
