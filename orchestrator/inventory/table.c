#include "inventory/table.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/alloc.h"
#include "inventory/list.h"
#include "inventory/record.h"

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

/*
 * Appends the cells of the row at `*rest`, unquoted and trimmed, and moves past it. A quoted cell
 * may span lines, which are added to `*lines`. A run of spaces is one delimiter. A comment, a ruler
 * and a row of empty cells give none. Returns false for a quote that is not closed.
 */
static bool next_row(const char **rest, char delimiter, struct strings *cells, int *lines)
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

enum {
    TITLE_LINES_MAX = 20
};

struct header {
    size_t offset;
    int lines_before;
    char delimiter;
    size_t known;  /* columns; 0 where there is no header */
    size_t filled; /* cells */
};

static bool has_digit(const char *word)
{
    return strpbrk(word, "0123456789");
}

/* Whether a line is nodes rather than a title: words with digits, or one word in lower case. */
static bool is_nodes(const char *line)
{
    char *copy = xstrndup(line, strcspn(line, "#\n")), *rest = copy, *word;
    size_t words = 0, numbered = 0;
    bool lower = islower((unsigned char)*line) && !strchr(copy, '=');

    while ((word = strsep(&rest, ", \t;"))) {
        words += *word && !strchr(word, '=');
        numbered +=
            has_digit(word) && strpbrk(word, "abcdefghijklmnopqrstuvwxyz.") && !strchr(word, '=');
    }
    free(copy);
    return words && (numbered == words || (words == 1 && lower));
}

static struct header try_header(const char *line, char delimiter)
{
    struct header header = {.delimiter = delimiter};
    struct strings cells = {0};
    bool names_nodes = false;
    int lines = 0;

    next_row(&line, delimiter, &cells, &lines);
    for (size_t i = 0; i < cells.count; i++) {
        enum column column = column_of(cells.items[i]);

        /* "host,ip" is no single heading, and "node-[1]" or "-node" none at all. */
        if (strpbrk(cells.items[i], ",;\t|[@$`") || *cells.items[i] == '-')
            column = COLUMN_UNKNOWN;
        header.filled += *cells.items[i] != '\0';
        header.known += column != COLUMN_UNKNOWN;
        names_nodes |= column_names_node(column);
    }
    /* "node,gpu1,gpu2" with nothing below is a list, and "Hosts of rack 7" a title. */
    if (!names_nodes || (delimiter == ' ' && header.known < header.filled) ||
        (header.known == 1 && header.filled > 1 && !line[strspn(line, " \n")]))
        header.known = 0;
    strings_free(&cells);
    return header;
}

/* With the delimiter that gives the most known columns. "Host name" is one heading, not two. */
static struct header header_at(const char *line)
{
    struct header best = {0};

    for (const char *delimiter = ",\t;|"; *delimiter; delimiter++) {
        struct header header = try_header(line, *delimiter);

        if (header.known > best.known)
            best = header;
    }
    return best.known ? best : try_header(line, ' ');
}

/* "Instances" above "OCID" is a title; "node" below "host" is a node. */
static bool is_title_of(const char *first, const char *line)
{
    const char *next = first + strcspn(first, "\n");

    return next + strspn(next, " \n") >= line && !(is_nodes(first) && is_nodes(line));
}

/*
 * The line near the top with the most known columns. Nodes end the search, but the first line may
 * be a title that looks like one, if a header of several known columns follows.
 */
static struct header find_header(const char *text)
{
    struct header best = {0};
    const char *line = text;
    size_t least = 1;

    for (int lines = 0, titles = 0; *line && titles < TITLE_LINES_MAX; lines++) {
        struct header header = header_at(line);

        header.offset = (size_t)(line - text);
        header.lines_before = lines;
        if (header.known >= least && (header.known > best.known ||
                                      (best.filled == 1 && is_title_of(text + best.offset, line))))
            best = header;
        if (!header.known && is_nodes(line) && titles == 0)
            least = 2;
        else if (!header.known && (is_nodes(line) || best.known > 1))
            break;
        titles += *line != '#' && *line != '\n';
        line += strcspn(line, "\n");
        line += *line == '\n';
    }
    return best;
}

bool is_table(const char *text)
{
    return find_header(text).known > 0;
}

/* Files that were joined repeat their header. */
static bool repeats(const struct strings *cells, const struct strings *headings)
{
    for (size_t i = 0; i < cells->count; i++)
        if (strcasecmp(cells->items[i], i < headings->count ? headings->items[i] : "") != 0)
            return false;
    return true;
}

/* A spreadsheet that takes a column for decimals writes port 22 as 22.0. */
static void cut_zero_fraction(char *cell)
{
    char *point = cell + strspn(cell, "0123456789");

    if ((*point == '.' || *point == ',') && point[1] && !point[1 + strspn(point + 1, "0")])
        *point = '\0';
}

static int read_row(struct collector *c, const struct strings *cells, const enum column *columns,
                    size_t column_count, struct error *err)
{
    struct record record = {0};

    for (size_t i = 0; i < cells->count; i++) {
        enum column column = i < column_count ? columns[i] : COLUMN_UNKNOWN;
        char *cell = cells->items[i];

        if (i >= column_count && *cell && *cell != '#')
            return error_set(err, "'%.80s' is in no column: the header has only %zu", cell,
                             column_count);
        if (column == COLUMN_PORT)
            cut_zero_fraction(cell);
        if (!text_equal(cell, "-") && record_set(&record, column, cell, err) < 0)
            return -1;
    }
    return record_add(&record, c, err);
}

static int read_rows(struct collector *c, const char *rest, char delimiter,
                     const struct strings *headings, struct error *err)
{
    enum column *columns = xcalloc(headings->count, sizeof *columns);
    int status = 0, lines = c->line;

    for (size_t i = 0; i < headings->count; i++)
        columns[i] = column_of(headings->items[i]);
    while (status == 0 && *rest) {
        struct strings cells = {0};

        c->line = lines + 1;
        if (!next_row(&rest, delimiter, &cells, &lines))
            status = error_set(err, "a quote is not closed");
        else if (!repeats(&cells, headings) && strcasecmp(cells.items[0], "total") != 0)
            status = read_row(c, &cells, columns, headings->count, err);
        strings_free(&cells);
    }
    free(columns);
    return status;
}

int read_table(struct collector *c, char *text, struct error *err)
{
    struct header header = find_header(text);
    const char *rest = text + header.offset;
    struct strings headings = {0};
    int status;

    c->line = header.lines_before;
    next_row(&rest, header.delimiter, &headings, &c->line);
    if (header.filled == 1 &&
        !(c->rule == NAMING_IDS && column_of(headings.items[0]) == COLUMN_INSTANCE)) {
        c->remarks->form = "list under a heading";
        status = read_list(c, text + (rest - text), err);
    } else {
        c->remarks->form = header.delimiter == '\t'         ? "TSV"
                           : strchr(",;", header.delimiter) ? "CSV"
                                                            : "table";
        status = read_rows(c, rest, header.delimiter, &headings, err);
    }
    strings_free(&headings);
    return status;
}
