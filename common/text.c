#include "common/text.h"

#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/alloc.h"

void buffer_add(struct buffer *buffer, const void *bytes, size_t length)
{
    if (buffer->length + length >= buffer->capacity) {
        buffer->capacity = 2 * (buffer->length + length) + 16;
        buffer->data = xreallocarray(buffer->data, buffer->capacity, 1);
    }
    if (length)
        memcpy(buffer->data + buffer->length, bytes, length);
    buffer->length += length;
    buffer->data[buffer->length] = '\0';
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list args;
    char *text;

    va_start(args, format);
    text = xvasprintf(format, args);
    va_end(args);
    buffer_add(buffer, text, strlen(text));
    free(text);
}

void buffer_consume(struct buffer *buffer, size_t length)
{
    if (length == 0)
        return;
    buffer->length -= length;
    memmove(buffer->data, buffer->data + length, buffer->length + 1);
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

char *buffer_take(struct buffer *buffer)
{
    char *text = buffer->data ? buffer->data : xcalloc(1, 1);

    *buffer = (struct buffer){0};
    return text;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

void strings_add(struct strings *list, const char *text)
{
    char *copy = xstrdup(text);

    *APPEND(list->items, list->count) = copy;
}

void strings_addf(struct strings *list, const char *format, ...)
{
    va_list args;
    char *text;

    va_start(args, format);
    text = xvasprintf(format, args);
    va_end(args);
    *APPEND(list->items, list->count) = text;
}

void strings_add_all(struct strings *list, const struct strings *more)
{
    for (size_t i = 0; i < more->count; i++)
        strings_add(list, more->items[i]);
}

bool strings_contain(const struct strings *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++)
        if (text_equal(list->items[i], text))
            return true;
    return false;
}

static int compare_items(const void *a, const void *b)
{
    return text_compare_natural(*(char *const *)a, *(char *const *)b);
}

void strings_sort(struct strings *list)
{
    array_sort(list->items, list->count, sizeof(char *), compare_items);
}

char *strings_join(const struct strings *list, const char *separator)
{
    struct buffer joined = {0};

    for (size_t i = 0; i < list->count; i++)
        buffer_printf(&joined, "%s%s", i ? separator : "", list->items[i]);
    return buffer_take(&joined);
}

void strings_free(struct strings *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct strings){0};
}

bool text_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Not strverscmp, which reads a leading zero as a fraction and puts gpu010 before gpu09. */
int text_compare_natural(const char *a, const char *b)
{
    const char *x = a, *y = b;

    while (*x && *y) {
        if (isdigit((unsigned char)*x) && isdigit((unsigned char)*y)) {
            size_t x_digits, y_digits;
            int order;

            x += strspn(x, "0");
            y += strspn(y, "0");
            x_digits = strspn(x, "0123456789");
            y_digits = strspn(y, "0123456789");
            if (x_digits != y_digits)
                return x_digits < y_digits ? -1 : 1;
            order = strncmp(x, y, x_digits);
            if (order)
                return order;
            x += x_digits;
            y += y_digits;
        } else if (*x == *y) {
            x++;
            y++;
        } else {
            break;
        }
    }
    return *x == *y ? strcmp(a, b) : (unsigned char)*x - (unsigned char)*y;
}

char *text_trim(char *text)
{
    size_t length;

    while (isspace((unsigned char)*text))
        text++;
    length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text;
}

/* The length of the UTF-8 character at `at`, or 0 where there is none. */
static size_t read_character(const unsigned char *at, size_t left, uint32_t *code)
{
    static const uint32_t least[] = {0, 1, 0x80, 0x800, 0x10000};
    size_t length = at[0] < 0x80 ? 1 : at[0] < 0xc0 ? 0 : at[0] < 0xe0 ? 2 : at[0] < 0xf0 ? 3 : 4;

    if (length == 0 || length > left || at[0] > 0xf4)
        return 0;
    *code = length == 1 ? at[0] : at[0] & (0x7fu >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (at[i] & 0x3fu);
    }
    if (*code < least[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
        return 0;
    return length;
}

char *text_valid_utf8(const char *bytes, size_t length)
{
    struct buffer valid = {0};
    uint32_t code;

    for (size_t i = 0; i < length;) {
        size_t size = read_character((const unsigned char *)bytes + i, length - i, &code);

        buffer_add(&valid, size ? bytes + i : "\xef\xbf\xbd", size ? size : 3);
        i += size ? size : 1;
    }
    return buffer_take(&valid);
}

/* Controls, line separators, marks that set the direction of writing, and what XML forbids. */
static bool steers_terminal(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0x61c || code == 0x200e ||
           code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

char *text_printable(const char *text)
{
    struct buffer safe = {0};
    size_t length = strlen(text);
    uint32_t code;

    for (size_t i = 0; i < length;) {
        size_t size = read_character((const unsigned char *)text + i, length - i, &code);

        if (size && !steers_terminal(code)) {
            buffer_add(&safe, text + i, size);
            i += size;
        } else {
            buffer_printf(&safe, "\\x%02x", (unsigned char)text[i++]);
        }
    }
    return buffer_take(&safe);
}

int names_find(const char *const *names, const char *name)
{
    for (int i = 0; names[i]; i++)
        if (text_equal(names[i], name))
            return i;
    return -1;
}

int names_parse(const char *const *names, const char *text, int *out, struct error *err)
{
    struct buffer known = {0};

    for (int i = 0; names[i]; i++) {
        if (strcasecmp(names[i], text) == 0) {
            *out = i;
            return 0;
        }
    }
    for (size_t i = 0; names[i]; i++)
        buffer_printf(&known, "%s%s", i ? ", " : "", names[i]);
    error_set(err, "'%.80s' is not one of %s", text, buffer_text(&known));
    buffer_free(&known);
    return -1;
}
