#include "inventory/list.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/user_file.h"
#include "inventory/record.h"
#include "inventory/words.h"

#define NAME_THE_COLUMNS                                                                           \
    "add a header that names the columns, such as host,address,group, or write one node a line"

enum {
    SLOTS_MAX = 512,
    HTTPS_PORT = 443,
};

/* What a list may be other than nodes: prose, a table without its header, or counts of slots. */
struct ambiguity {
    int slots_line; /* the first with "host:8" */
    int port_line;  /* the first with "host:2222" */
    int first_line;
    size_t rows;
    size_t mixed_rows; /* with both an address and a name, or both an OCID and something else */
    size_t width;      /* of the first row, if it could be a header and the others its rows */
    char *first_word;  /* of the row before */
    char *last_word;
};

/* Whether ";" parts nodes, as in "n1;n2", and is not shell syntax, as in "n1;reboot". */
static bool allows_semicolons(const char *line)
{
    while (*(line += strspn(line, ";, \t"))) {
        size_t length = strcspn(line, "; \t");

        if (strcspn(line, "0123456789") >= length)
            return false;
        line += length;
    }
    return true;
}

static int refuse_prose(const char *line, struct error *err)
{
    size_t length = 0;

    while (isalpha((unsigned char)line[length]))
        length++;
    length += line[length] == ':';
    if (!isupper((unsigned char)*line) || line[length] != ' ' || strchr(line, '='))
        return 0;
    return error_set(err,
                     "'%.60s' reads like a title or a message; put # before it, or commas between "
                     "its words if they are nodes",
                     line);
}

/* Nodes on loopback can only be told apart by port. */
static bool is_loopback(const char *pattern)
{
    return text_starts_with(pattern, "127.") || text_starts_with(pattern, "localhost:");
}

/* SSH servers that move to a low port take one such as 222 or 443. */
static bool is_slot_count(long number)
{
    return number <= SLOTS_MAX && number % 100 != 22 && number != HTTPS_PORT;
}

/* Cuts ":N" off `pattern` where it is a count of slots, not a port. */
static int cut_slots(struct ambiguity *seen, char *pattern, int line, struct error *err)
{
    char *colon = strchr(pattern, ':');
    struct error ignored;
    int number, *first;

    if (!colon || *pattern == '[' || strpbrk(pattern, "@/") || is_loopback(pattern) ||
        name_parse_port(colon + 1, &number, &ignored) < 0)
        return 0;
    first = is_slot_count(number) ? &seen->slots_line : &seen->port_line;
    *first = *first ? *first : line;
    if (seen->slots_line && seen->port_line)
        return error_set(err,
                         "the number after ':' looks like slots on line %d and like a port on "
                         "line %d; write 'host slots=N' or '[host]:PORT'",
                         seen->slots_line, seen->port_line);
    if (is_slot_count(number))
        *colon = '\0';
    return 0;
}

enum word_kind {
    WORD_ADDRESS,
    WORD_OCID,
    WORD_WITH_DOMAIN,
    WORD_NUMBERED,
    WORD_PLAIN, /* such as a state beside a name */
};

static enum word_kind kind_of(const char *word)
{
    if (name_is_address(word))
        return WORD_ADDRESS;
    if (strchr(word, '.'))
        return text_starts_with(word, "ocid1.") ? WORD_OCID : WORD_WITH_DOMAIN;
    return strpbrk(word, "0123456789") ? WORD_NUMBERED : WORD_PLAIN;
}

static bool is_mixed(const struct strings *words)
{
    for (size_t i = 1; i < words->count; i++)
        if (kind_of(words->items[i]) != kind_of(words->items[0]))
            return true;
    return false;
}

static size_t count_numbered(const struct strings *words)
{
    size_t count = 0;

    for (size_t i = 0; i < words->count; i++)
        count += strpbrk(words->items[i], "0123456789") != NULL;
    return count;
}

static int refuse_stray_words(const struct strings *words, struct error *err)
{
    size_t headings = 0;

    for (size_t i = 0; i < words->count; i++) {
        if (text_equal(words->items[i], "null") || text_equal(words->items[i], "None"))
            return error_set(err, "'%s' is what a script prints for a missing value, not a node",
                             words->items[i]);
        headings += words->count > 1 && column_of(words->items[i]) != COLUMN_UNKNOWN;
    }
    if (headings > 1)
        return error_set(err, "this is a table's header, but there are nodes above it");
    return 0;
}

static int note_row(struct ambiguity *seen, const struct strings *words, int line,
                    struct error *err)
{
    const char *last = words->count > 1 ? words->items[words->count - 1] : NULL;

    if (words->count == 0)
        return 0;
    if (refuse_stray_words(words, err) < 0)
        return -1;
    if (seen->rows++ == 0) {
        seen->first_line = line;
        seen->width = count_numbered(words) ? 0 : words->count;
    } else if (words->count != seen->width || !count_numbered(words)) {
        seen->width = 0;
    }
    seen->mixed_rows += is_mixed(words);
    if (last && text_equal(last, seen->last_word) && !text_equal(words->items[0], seen->first_word))
        return error_set(err, "'%.80s' also ends the line before, as in a table; " NAME_THE_COLUMNS,
                         last);
    free(seen->first_word);
    free(seen->last_word);
    seen->first_word = xstrdup(words->items[0]);
    seen->last_word = xstrdup(last);
    return 0;
}

/* Frees `seen`. Returns `status`, or -1 if the list as a whole is ambiguous. */
static int finish_list(struct ambiguity *seen, struct collector *c, int status, struct error *err)
{
    free(seen->first_word);
    free(seen->last_word);
    if (status < 0)
        return -1;
    if (seen->rows > 1 && seen->width > 1) {
        c->line = seen->first_line;
        return error_set(err, "this looks like a header, but none of its columns is called host, "
                              "address or id; rename one");
    }
    if (seen->rows > 1 && seen->mixed_rows == seen->rows) {
        c->line = seen->first_line;
        return error_set(err, "each line has a name, an address, an ID or a word side by side, "
                              "which may be one node or several; " NAME_THE_COLUMNS);
    }
    if (seen->slots_line)
        strings_addf(&c->remarks->notes,
                     "%s:%d: the number after ':' is read as MPI slots; a port this low is "
                     "written [host]:PORT",
                     c->source, seen->slots_line);
    return 0;
}

/* What hostfiles say of a node that does not bear on logging in to it. */
static const char *const job_settings[] = {"slots", "max_slots", "max-slots", "cpu",  "count", "np",
                                           "gpus",  "ncpus",     "binding",   "ifhn", NULL};

struct line {
    struct strings patterns;
    struct entry entry;
    bool has_job_settings;
};

static int take_setting(struct line *line, const struct word *word, struct error *err)
{
    const char **slot = text_equal(word->text, "group")  ? &line->entry.group
                        : text_equal(word->text, "user") ? &line->entry.user
                        : text_equal(word->text, "port") ? &line->entry.port
                                                         : NULL;

    if (line->patterns.count == 0)
        return error_set(err, "'%.80s=%.80s' is not a host name or address", word->text,
                         word->value);
    if (names_find(job_settings, word->text) >= 0)
        line->has_job_settings = true;
    else if (slot && !*slot)
        *slot = word->value;
    else
        return error_set(err,
                         "'%.80s=%.80s' follows the node; it may have one each of group=, user=, "
                         "port= and slots=",
                         word->text, word->value);
    return 0;
}

static int parse_line(char *text, struct line *line, struct error *err)
{
    const char *separators = allows_semicolons(text) ? ";, \t" : ", \t";
    struct word word;
    int status;

    while ((status = words_next(&text, separators, &word, err)) > 0) {
        if (word.value && take_setting(line, &word, err) < 0)
            return -1;
        if (word.value || !*word.text)
            continue;
        if (line->has_job_settings || line->entry.group || line->entry.user || line->entry.port)
            return error_set(err, "'%.80s' follows a setting; give each node a line", word.text);
        strings_add(&line->patterns, word.text);
    }
    return status;
}

static int add_line(struct collector *c, struct line *line, struct ambiguity *seen,
                    struct error *err)
{
    /* No MPI reads a line with a group. */
    bool colon_is_port = line->entry.group;

    for (size_t i = 0; i < line->patterns.count; i++) {
        char *pattern = line->patterns.items[i];

        if (!colon_is_port && cut_slots(seen, pattern, c->line, err) < 0)
            return -1;
        line->entry.pattern = pattern;
        if (collector_add(c, &line->entry, err) < 0)
            return -1;
    }
    if (line->has_job_settings || seen->slots_line)
        c->remarks->form = "MPI hostfile";
    return 0;
}

/* A spreadsheet ends a row with a separator for each empty cell. */
static char *without_empty_cells(char *line)
{
    for (size_t length = strlen(line); length && strchr(";, \t", line[length - 1]);)
        line[--length] = '\0';
    return line;
}

static int read_line(struct collector *c, char *text, struct ambiguity *seen, struct error *err)
{
    struct line line = {0};
    int status = 0;

    if (refuse_prose(without_empty_cells(text), err) < 0 || parse_line(text, &line, err) < 0 ||
        note_row(seen, &line.patterns, c->line, err) < 0 || add_line(c, &line, seen, err) < 0)
        status = -1;
    strings_free(&line.patterns);
    return status;
}

/* Where `ids = ['a', ...` or `("a", ...` opens, or NULL. */
static char *python_opening(char *line)
{
    char *at = line, *next;

    while (isalnum((unsigned char)*at) || *at == '_')
        at++;
    at += strspn(at, " ");
    at = *at == '=' ? at + 1 + strspn(at + 1, " ") : line;
    if (!*at || !strchr("[({", *at))
        return NULL;
    next = at + 1 + strspn(at + 1, " \t");
    if (strchr("'\"])", *next))
        return at;
    /* Without quotes, as YAML and many programs print a list. */
    return isalpha((unsigned char)*next) && strchr(next, ',') && !strstr(next, "]:") &&
                   !strstr(next, "::")
               ? at
               : NULL;
}

/* Cuts the bracket that closes such a list off the end of its line. */
static bool cut_closing(char *line, char closing)
{
    int depth = 0;

    without_empty_cells(line);
    for (char *at = line; *at; at++) {
        depth += (*at == '[') - (*at == ']');
        if (*at == closing && !at[1] && depth <= (closing == ']' ? -1 : 0)) {
            *at = '\0';
            return true;
        }
    }
    return false;
}

int read_list(struct collector *c, char *text, struct error *err)
{
    struct ambiguity seen = {0};
    char *line, closing = '\0';
    int status = 0;

    while (status == 0 && (line = user_file_next_line(&text, &c->line))) {
        char *opening = closing ? NULL : python_opening(line);

        if (opening) {
            closing = strchr("[](){}", *opening)[1];
            line = opening + 1;
        }
        if (closing && cut_closing(line, closing))
            closing = '\0';
        status = read_line(c, line, &seen, err);
    }
    if (status == 0 && closing)
        status = error_set(err, "the list has no closing '%c'; is the file cut short?", closing);
    return finish_list(&seen, c, status, err);
}
