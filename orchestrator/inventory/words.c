#include "inventory/words.h"

#include <stdbool.h>
#include <string.h>

/* Reads up to a separator or `stop`, and leaves `*rest` there. Returns the end of what it kept. */
static char *unquote(char **rest, const char *separators, char stop)
{
    char *from = *rest, *to = from, quote = '\0';
    bool bracket = false;

    for (; *from && (quote || bracket || (*from != stop && !strchr(separators, *from))); from++) {
        if (quote && *from == quote) {
            quote = '\0';
        } else if (!quote && (*from == '"' || *from == '\'') && (from == *rest || !stop)) {
            quote = *from;
        } else {
            from += quote == '"' && *from == '\\' && from[1] == '"';
            bracket = !quote && (*from == '[' || (bracket && *from != ']'));
            *to++ = *from;
        }
    }
    *rest = from;
    return quote ? NULL : to;
}

/* After "KEY=", a space starts the value only if no other setting follows it. */
static char *value_start(char *text)
{
    char *next = text + strspn(text, " \t");

    return next[strcspn(next, " \t=\"'")] == '=' ? text : next;
}

int words_next(char **rest, const char *separators, struct word *out, struct error *err)
{
    char *end, *equals;

    *rest += strspn(*rest, separators);
    *out = (struct word){.text = *rest};
    if (!**rest)
        return 0;
    end = unquote(rest, separators, '=');
    equals = *rest + strspn(*rest, " \t");
    if (end && *equals == '=') {
        *end = '\0';
        *rest = out->value = value_start(equals + 1);
        end = unquote(rest, " \t", '\0');
    }
    if (!end)
        return error_set(err, "a quote is not closed");
    *rest += **rest != '\0';
    *end = '\0';
    return 1;
}
