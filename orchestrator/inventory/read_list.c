/* Hosts and IDs by line, comma or space; hostlists; Python lists; MPI and PBS hostfiles. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/user_file.h"
#include "inventory/collector.h"
#include "inventory/list_doubts.h"
#include "inventory/words.h"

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
    const char *separators = doubts_allow_semicolons(text) ? ";, \t" : ", \t";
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

static int add_line(struct collector *c, struct line *line, struct doubts *doubts,
                    struct error *err)
{
    /* No MPI reads a line with a group. */
    bool colon_is_port = line->entry.group;

    for (size_t i = 0; i < line->patterns.count; i++) {
        char *pattern = line->patterns.items[i];

        if (!colon_is_port && doubts_cut_slots(doubts, pattern, c->line, err) < 0)
            return -1;
        line->entry.pattern = pattern;
        if (collector_add(c, &line->entry, err) < 0)
            return -1;
    }
    if (line->has_job_settings || doubts->slots_line)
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

static int read_line(struct collector *c, char *text, struct doubts *doubts, struct error *err)
{
    struct line line = {0};
    int status = 0;

    if (doubts_refuse_prose(without_empty_cells(text), err) < 0 ||
        parse_line(text, &line, err) < 0 ||
        doubts_note_row(doubts, &line.patterns, c->line, err) < 0 ||
        add_line(c, &line, doubts, err) < 0)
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
    struct doubts doubts = {0};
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
        status = read_line(c, line, &doubts, err);
    }
    if (status == 0 && closing)
        status = error_set(err, "the list has no closing '%c'; is the file cut short?", closing);
    return doubts_finish(&doubts, c, status, err);
}
