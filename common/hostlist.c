#include "common/hostlist.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"

#define DIGITS "0123456789"

enum {
    DIGITS_MAX = 18,
    FOLDED_DIGITS_MAX = 9,
    BRACKETS_MAX = 16
};

struct range {
    long long first;
    long long last;
    long long step;
    int width; /* 0 for letters */
};

/* A bracket, and the text before it. */
struct part {
    const char *text;
    size_t length;
    struct range *ranges;
    size_t range_count;
};

struct pattern {
    struct part parts[BRACKETS_MAX];
    size_t part_count;
    const char *tail;
};

static const struct syntax {
    char to;
    char by;
    const char *example;
} syntaxes[] = {
    [HOSTLIST_PDSH] = {'-', '/', "[01-16,20]"},
    [HOSTLIST_ANSIBLE] = {':', ':', "[01:16]"},
};

/* Returns its number of digits, or 0 when there is no number. */
static int take_number(const char **at, long long *out)
{
    size_t digits = strspn(*at, DIGITS);

    if (digits == 0 || digits > DIGITS_MAX)
        return 0;
    *out = strtoll(*at, NULL, 10);
    *at += digits;
    return (int)digits;
}

static bool take(const char **at, char wanted)
{
    return **at == wanted ? ++*at, true : false;
}

static bool take_letters(const char **at, struct range *range)
{
    const unsigned char *text = (const unsigned char *)*at;

    if (!isalpha(text[0]) || text[1] != ':' || !isalpha(text[2]) ||
        !islower(text[0]) != !islower(text[2]))
        return false;
    range->first = text[0];
    range->last = text[2];
    *at += 3;
    return true;
}

/* Tools disagree on 001-16 and 1-016, so both ends must be written to one width. */
static bool take_numbers(const char **at, char to, struct range *range)
{
    const char *last;
    int digits;

    range->width = take_number(at, &range->first);
    range->last = range->first;
    if (!range->width || !take(at, to))
        return range->width && to != ':';
    last = *at;
    digits = take_number(at, &range->last);
    return digits == range->width || (digits > range->width && *last != '0') ||
           (digits && range->last < range->first);
}

/* Reads from after a "[" to after its "]". */
static int take_ranges(const char **at, enum hostlist_dialect dialect, struct part *part,
                       struct error *err)
{
    const struct syntax *syntax = &syntaxes[dialect];
    bool valid;

    do {
        struct range *range = APPEND(part->ranges, part->range_count);

        *at += strspn(*at, " ");
        range->step = 1;
        valid = (dialect == HOSTLIST_ANSIBLE && take_letters(at, range)) ||
                take_numbers(at, syntax->to, range);
        if (valid && take(at, syntax->by))
            valid = take_number(at, &range->step) && range->step > 0;
        if (valid && range->last < range->first)
            return error_set(err, "has a range that runs backwards");
    } while (valid && dialect == HOSTLIST_PDSH && take(at, ','));
    if (!valid || !take(at, ']'))
        return error_set(err, "has a bracket that is not a range such as %s", syntax->example);
    return 0;
}

static bool encloses_host(const char *text, const char *bracket, enum hostlist_dialect dialect)
{
    size_t length = strcspn(bracket, "]");

    if ((bracket != text && bracket[-1] != '@') || !bracket[length] ||
        (bracket[length + 1] && bracket[length + 1] != ':'))
        return false;
    if (dialect == HOSTLIST_PDSH)
        return strspn(bracket + 1, DIGITS ",-/ ") + 1 < length;
    return memmem(bracket, length, "::", 2) || memchr(bracket, '.', length) ||
           length > sizeof "[0000:0000:0000";
}

static int parse_pattern(const char *text, enum hostlist_dialect dialect, struct pattern *pattern,
                         struct error *err)
{
    const char *at = text + strcspn(text, "[]");
    size_t plain = 0;

    if (*at == '[' && encloses_host(text, at, dialect))
        at = strchr(at, ']') + 1;
    for (pattern->tail = text; *(at += strcspn(at, "[]")); pattern->tail = at) {
        struct part *part;

        if (*at == ']')
            return error_set(err, "has a ']' that no '[' opens");
        if (pattern->part_count == BRACKETS_MAX)
            return error_set(err, "has more than %d brackets", BRACKETS_MAX);
        part = &pattern->parts[pattern->part_count++];
        *part = (struct part){.text = pattern->tail, .length = (size_t)(at++ - pattern->tail)};
        plain += part->length;
        if (take_ranges(&at, dialect, part, err) < 0)
            return -1;
    }
    if (plain + strlen(pattern->tail) > HOSTLIST_PATTERN_BYTES_MAX)
        return error_set(err, "is not a host name: it is too long");
    return 0;
}

/* A double cannot overflow here, and is exact for any count that memory could hold. */
static double count_names(const struct pattern *pattern)
{
    double product = 1;

    for (size_t i = 0; i < pattern->part_count; i++) {
        double sum = 0;

        for (size_t j = 0; j < pattern->parts[i].range_count; j++) {
            const struct range *range = &pattern->parts[i].ranges[j];
            long long steps = (range->last - range->first) / range->step;

            sum += (double)steps + 1;
        }
        product *= sum;
    }
    return product;
}

static void add_names(const struct pattern *pattern, size_t at, const char *head,
                      struct strings *out)
{
    const struct part *part = &pattern->parts[at];

    if (at == pattern->part_count) {
        strings_addf(out, "%s%s", head, pattern->tail);
        return;
    }
    for (const struct range *r = part->ranges; r < END_OF(part->ranges, part->range_count); r++) {
        for (long long n = r->first; n <= r->last; n += r->step) {
            char *longer =
                r->width
                    ? xasprintf("%s%.*s%0*lld", head, (int)part->length, part->text, r->width, n)
                    : xasprintf("%s%.*s%c", head, (int)part->length, part->text, (int)n);

            add_names(pattern, at + 1, longer, out);
            free(longer);
        }
    }
}

int hostlist_expand_pattern(const char *pattern, enum hostlist_dialect dialect, size_t limit,
                            struct strings *out, struct error *err)
{
    struct pattern parsed = {0};
    int status = parse_pattern(pattern, dialect, &parsed, err);

    if (status == 0 && (double)out->count + count_names(&parsed) > (double)limit)
        status = error_set(err, "makes more than %zu names", limit);
    if (status == 0)
        add_names(&parsed, 0, "", out);
    else
        error_set(err, "'%.80s' %s", pattern, err->text);
    for (size_t i = 0; i < parsed.part_count; i++)
        free(parsed.parts[i].ranges);
    return status;
}

size_t hostlist_span(const char *text, const char *separators)
{
    const char *at = text;

    for (bool inside = false; *at && (inside || !strchr(separators, *at)); at++)
        inside = *at == '[' || (inside && *at != ']');
    return (size_t)(at - text);
}

char *hostlist_take(const char **list, bool *quoted)
{
    const char *start = *list, *at = start + 1;
    struct buffer name = {0};

    while (*start == '"' && *at && (*at != '"' || at[1] == '"')) {
        buffer_add(&name, at, 1);
        at += *at == '"' ? 2 : 1;
    }
    *quoted = *start == '"' && *at == '"' && name.length && strchr(HOSTLIST_SEPARATORS, at[1]);
    *list = *quoted ? at + 1 : start + hostlist_span(start, HOSTLIST_SEPARATORS);
    if (*quoted)
        return buffer_take(&name);
    buffer_free(&name);
    return xstrndup(start, (size_t)(*list - start));
}

int hostlist_expand(const char *list, size_t limit, struct strings *out, struct error *err)
{
    int status = 0;

    while (status == 0 && *(list += strspn(list, HOSTLIST_SEPARATORS))) {
        bool quoted;
        char *pattern = hostlist_take(&list, &quoted);

        if (quoted && out->count < limit)
            strings_add(out, pattern);
        else
            status = hostlist_expand_pattern(pattern, HOSTLIST_PDSH, limit, out, err);
        free(pattern);
    }
    return status;
}

/* A name cut before the number that ends it. */
struct split {
    const char *name;
    size_t stem;
    size_t digits;
    long number;
};

static struct split split_name(const char *name)
{
    size_t length = strlen(name), stem = length;

    while (stem && isdigit((unsigned char)name[stem - 1]))
        stem--;
    if (length - stem > FOLDED_DIGITS_MAX)
        stem = length;
    return (struct split){name, stem, length - stem, strtol(name + stem, NULL, 10)};
}

static bool same_stem(const struct split *a, const struct split *b)
{
    return a->digits && b->digits && a->stem == b->stem && !strncmp(a->name, b->name, a->stem);
}

/* A range is padded to the width of its first number, so 09-10 and 9-10 are ranges; 9-010 is not.
 */
static bool extends(const struct split *first, const struct split *last, const struct split *next)
{
    return same_stem(first, next) && next->number == last->number + 1 &&
           (next->digits == first->digits ||
            (next->digits > first->digits && next->name[next->stem] != '0'));
}

/* Adds the range that starts at `at`, and returns the place after it. */
static size_t add_range(const struct split *names, size_t count, size_t at, struct buffer *out)
{
    size_t end = at + 1;

    while (end < count && extends(&names[at], &names[end - 1], &names[end]))
        end++;
    buffer_printf(out, "%s", names[at].name + names[at].stem);
    if (end - at > 1)
        buffer_printf(out, "-%s", names[end - 1].name + names[end - 1].stem);
    return end;
}

static size_t add_stem(const struct split *names, size_t count, size_t at, size_t width,
                       struct buffer *out)
{
    const struct split *first = &names[at];

    if (at + 1 == count || !same_stem(first, &names[at + 1])) {
        buffer_printf(out, "%s", first->name);
        return at + 1;
    }
    buffer_printf(out, "%.*s[", (int)first->stem, first->name);
    at = add_range(names, count, at, out);
    while (at < count && same_stem(first, &names[at]) && out->length < width) {
        buffer_printf(out, ",");
        at = add_range(names, count, at, out);
    }
    buffer_printf(out, "]");
    return at;
}

char *hostlist_fold(struct strings *names, size_t width)
{
    struct split *splits = xcalloc(names->count, sizeof *splits);
    struct buffer out = {0};
    size_t count = 0, at = 0;

    strings_sort(names);
    for (size_t i = 0; i < names->count; i++)
        if (i == 0 || strcmp(names->items[i - 1], names->items[i]) != 0)
            splits[count++] = split_name(names->items[i]);
    if (width == 0)
        width = (size_t)-1;
    while (at < count && (at == 0 || out.length + strlen(splits[at].name) < width)) {
        if (at)
            buffer_printf(&out, ",");
        at = add_stem(splits, count, at, width, &out);
    }
    if (at < count)
        buffer_printf(&out, " and %zu more", count - at);
    free(splits);
    return buffer_take(&out);
}
