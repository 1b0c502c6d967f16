#include "common/hostlist.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"

enum {
    DIGITS_MAX = 9
};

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
    if (length - stem > DIGITS_MAX)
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
