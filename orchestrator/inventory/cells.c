#include "inventory/cells.h"

#include <stdlib.h>
#include <string.h>

static bool take_quoted(const char **at, struct buffer *cell, int *lines)
{
    for (++*at; **at; ++*at) {
        if (**at == '"' && *++*at != '"')
            return true;
        *lines += **at == '\n';
        buffer_add(cell, *at, 1);
    }
    return false;
}

static bool take_cell(const char **at, char delimiter, struct strings *cells, int *lines)
{
    struct buffer cell = {0};
    bool closed = true;
    size_t length;
    char *text;

    *at += strspn(*at, " ");
    if (**at == '"')
        closed = take_quoted(at, &cell, lines);
    length = strcspn(*at, (char[]){delimiter, '\n', '\0'});
    buffer_add(&cell, *at, length);
    *at += length;
    text = buffer_take(&cell);
    strings_add(cells, text_trim(text));
    free(text);
    return closed;
}

/* "#" by itself heads a column of row numbers. */
static bool says_nothing(const char *line, char delimiter)
{
    const char *start = line + strspn(line, " \t"), *end = line + strspn(line, " \t,;|+-=:\"");

    return (*start == '#' && (start[1] != delimiter || delimiter == ' ')) || !*end || *end == '\n';
}

bool cells_next_row(const char **rest, char delimiter, struct strings *cells, int *lines)
{
    bool closed = true;

    if (says_nothing(*rest, delimiter)) {
        *rest += strcspn(*rest, "\n");
    } else {
        closed = take_cell(rest, delimiter, cells, lines);
        while (**rest == delimiter) {
            ++*rest;
            closed = take_cell(rest, delimiter, cells, lines);
        }
    }
    ++*lines;
    *rest += **rest == '\n';
    return closed;
}
