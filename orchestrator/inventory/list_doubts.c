#include "inventory/list_doubts.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "inventory/record.h"

#define NAME_THE_COLUMNS                                                                           \
    "add a header that names the columns, such as host,address,group, or write one node a line"

enum {
    SLOTS_MAX = 512,
    HTTPS_PORT = 443,
};

bool doubts_allow_semicolons(const char *line)
{
    while (*(line += strspn(line, ";, \t"))) {
        size_t length = strcspn(line, "; \t");

        if (strcspn(line, "0123456789") >= length)
            return false;
        line += length;
    }
    return true;
}

int doubts_refuse_prose(const char *line, struct error *err)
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

int doubts_cut_slots(struct doubts *doubts, char *pattern, int line, struct error *err)
{
    char *colon = strchr(pattern, ':');
    struct error ignored;
    int number, *first;

    if (!colon || *pattern == '[' || strpbrk(pattern, "@/") || is_loopback(pattern) ||
        name_parse_port(colon + 1, &number, &ignored) < 0)
        return 0;
    first = is_slot_count(number) ? &doubts->slots_line : &doubts->port_line;
    *first = *first ? *first : line;
    if (doubts->slots_line && doubts->port_line)
        return error_set(err,
                         "the number after ':' looks like slots on line %d and like a port on "
                         "line %d; write 'host slots=N' or '[host]:PORT'",
                         doubts->slots_line, doubts->port_line);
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

int doubts_note_row(struct doubts *doubts, const struct strings *words, int line, struct error *err)
{
    const char *last = words->count > 1 ? words->items[words->count - 1] : NULL;

    if (words->count == 0)
        return 0;
    if (refuse_stray_words(words, err) < 0)
        return -1;
    if (doubts->rows++ == 0) {
        doubts->first_line = line;
        doubts->width = count_numbered(words) ? 0 : words->count;
    } else if (words->count != doubts->width || !count_numbered(words)) {
        doubts->width = 0;
    }
    doubts->mixed_rows += is_mixed(words);
    if (last && text_equal(last, doubts->last_word) &&
        !text_equal(words->items[0], doubts->first_word))
        return error_set(err, "'%.80s' also ends the line before, as in a table; " NAME_THE_COLUMNS,
                         last);
    free(doubts->first_word);
    free(doubts->last_word);
    doubts->first_word = xstrdup(words->items[0]);
    doubts->last_word = xstrdup(last);
    return 0;
}

int doubts_finish(struct doubts *doubts, struct collector *c, int status, struct error *err)
{
    free(doubts->first_word);
    free(doubts->last_word);
    if (status < 0)
        return -1;
    if (doubts->rows > 1 && doubts->width > 1) {
        c->line = doubts->first_line;
        return error_set(err, "this looks like a header, but none of its columns is called host, "
                              "address or id; rename one");
    }
    if (doubts->rows > 1 && doubts->mixed_rows == doubts->rows) {
        c->line = doubts->first_line;
        return error_set(err, "each line has a name, an address, an ID or a word side by side, "
                              "which may be one node or several; " NAME_THE_COLUMNS);
    }
    if (doubts->slots_line)
        strings_addf(&c->remarks->notes,
                     "%s:%d: the number after ':' is read as MPI slots; a port this low is "
                     "written [host]:PORT",
                     c->source, doubts->slots_line);
    return 0;
}
