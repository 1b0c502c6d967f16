#include "inventory/topology.h"

#include <string.h>
#include <strings.h>

#include "common/alloc.h"
#include "common/user_file.h"
#include "inventory/words.h"

static bool opens_statement(char *line)
{
    static const char *const keys[] = {"SwitchName", "BlockName", "BlockSizes", "AggregatedBlock"};
    size_t length = strcspn(line, " \t=");

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (length == strlen(keys[i]) && strncasecmp(line, keys[i], length) == 0)
            return line[length + strspn(line + length, " \t")] == '=';
    return false;
}

bool is_topology(const char *text)
{
    return user_file_has_line(text, 1, opens_statement);
}

struct statement {
    const char *group;
    const char *nodes;
    const char *switches;
};

static int parse_statement(char *line, struct statement *out, struct error *err)
{
    struct word word;
    int status;

    while ((status = words_next(&line, " \t", &word, err)) > 0) {
        if (!word.value)
            return error_set(err, "'%.80s' is not KEY=VALUE", word.text);
        if (!strcasecmp(word.text, "SwitchName") || !strcasecmp(word.text, "BlockName"))
            out->group = word.value;
        else if (!*word.value || text_equal(word.value, "(null)"))
            continue;
        else if (!strcasecmp(word.text, "Nodes"))
            out->nodes = word.value;
        else if (!strcasecmp(word.text, "Switches"))
            out->switches = word.value;
        else if (!strncasecmp(word.text, "Node", strlen("Node")))
            return error_set(err, "'%.80s=' is not a key of topology.conf; is it Nodes=?",
                             word.text);
    }
    return status;
}

static int read_statement(struct collector *c, char *line, struct error *err)
{
    struct statement s = {0};

    if (!opens_statement(line))
        return error_set(err, "'%.60s' does not start with SwitchName= or BlockName=", line);
    if (parse_statement(line, &s, err) < 0 || (s.group && inventory_check_group(s.group, err) < 0))
        return -1;
    /* scontrol also gives a spine the nodes below it. With a leaf a rail, a node has several. */
    if (!s.group || !s.nodes || s.switches)
        return 0;
    return collector_add_hostlist(c, s.nodes, (struct entry){.group = s.group, .first_wins = true},
                                  err);
}

int read_topology(struct collector *c, char *text, struct error *err)
{
    struct buffer joined = {0};
    int status = 0;
    char *line;

    while (status == 0 && (line = user_file_next_line(&text, &c->line))) {
        bool continues = line[strlen(line) - 1] == '\\';

        buffer_add(&joined, line, strlen(line) - continues);
        if (!continues) {
            status = read_statement(c, joined.data, err);
            buffer_free(&joined);
        }
    }
    if (status == 0 && joined.length)
        status = error_set(err, "the last line ends with '\\'; is the file cut short?");
    buffer_free(&joined);
    return status;
}
