#include "inventory/inventory.h"

#include <arpa/inet.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "inventory/textfile.h"
#include "protocol/alloc.h"
#include "protocol/text.h"

#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

enum {
    NAME_BYTES_MAX = 253
};

/* One line, pointing into the file's text. */
struct listing {
    char *user;
    char *host;
    char *group;
    int port;
};

/* Names reach ssh's command line, so none may look like an option. */
static bool is_name(const char *text, const char *allowed)
{
    size_t length = strlen(text);

    return length && length <= NAME_BYTES_MAX && *text != '-' && strspn(text, allowed) == length;
}

static bool is_ipv6(const char *text)
{
    const char *zone = strchr(text, '%');
    char *bare = xstrndup(text, strcspn(text, "%"));
    struct in6_addr address;
    bool valid = inet_pton(AF_INET6, bare, &address) == 1;

    free(bare);
    return valid && (!zone || is_name(zone + 1, WORD));
}

/* Resolvers read "7" and "010.0.0.1" as addresses, which nobody who writes them means. */
static bool is_odd_number(const char *text)
{
    struct in_addr address;

    return text[strspn(text, "0123456789.")] == '\0' && inet_pton(AF_INET, text, &address) != 1;
}

static int parse_port(const char *text, int *port, struct error *err)
{
    long number = is_name(text, "0123456789") ? strtol(text, NULL, 10) : 0;

    if (number < 1 || number > 65535)
        return error_set(err, "'%s' is not a port from 1 to 65535", text);
    *port = (int)number;
    return 0;
}

static int parse_host(char *text, struct listing *entry, struct error *err)
{
    char *bracket = *text == '[' ? strchr(text, ']') : NULL;
    char *colon = strchr(bracket ? bracket : text, ':');

    entry->host = text;
    if (is_ipv6(text))
        return 0;
    if (colon) {
        *colon = '\0';
        if (parse_port(colon + 1, &entry->port, err) < 0)
            return -1;
    }
    if (bracket && bracket[1] == '\0') {
        *bracket = '\0';
        entry->host++;
        if (is_ipv6(entry->host))
            return 0;
        if (!colon) /* known_hosts writes [name]:port, but [name] heads a section for Ansible. */
            return error_set(err, "'[%.80s]' is not a host name or address", entry->host);
    }
    if (!is_name(entry->host, WORD) || is_odd_number(entry->host))
        return error_set(err, "'%.80s' is not a host name or address", entry->host);
    return 0;
}

static int parse_line(char *line, struct listing *entry, struct error *err)
{
    char *rest, *word = strtok_r(line, " \t", &rest), *at = strrchr(word, '@');

    if (at) {
        *at = '\0';
        entry->user = word;
        if (!is_name(word, WORD "@\\$"))
            return error_set(err, "'%.80s' is not a user name", word);
    }
    if (parse_host(at ? at + 1 : word, entry, err) < 0)
        return -1;
    while ((word = strtok_r(NULL, " \t", &rest))) {
        if (!text_starts_with(word, "group=") || entry->group)
            return error_set(err, "'%.80s' follows the node", word);
        entry->group = word + strlen("group=");
        if (!is_name(entry->group, WORD ":/"))
            return error_set(err, "'%.80s' is not a group name", entry->group);
    }
    return 0;
}

static char *entry_id(const struct listing *entry)
{
    if (!entry->port)
        return xstrdup(entry->host);
    return xasprintf(strchr(entry->host, ':') ? "[%s]:%d" : "%s:%d", entry->host, entry->port);
}

static int compare_ids(const void *a, const void *b)
{
    return strcasecmp(((const struct roster_node *)a)->id, ((const struct roster_node *)b)->id);
}

/* `seen` is a search tree of copies that borrow the roster's strings. */
static int add_entry(const struct listing *entry, struct roster *roster, void **seen,
                     struct error *err)
{
    struct roster_node node = {.id = entry_id(entry), .port = entry->port}, *copy;
    struct roster_node **earlier = tfind(&node, seen, compare_ids);

    if (earlier) {
        free(node.id);
        if (text_equal((*earlier)->user, entry->user) &&
            text_equal((*earlier)->group, entry->group))
            return 0;
        return error_set(err, "%s is listed before with another user or group; keep one line",
                         (*earlier)->id);
    }
    node.host = xstrdup(entry->host);
    node.user = xstrdup(entry->user);
    node.group = xstrdup(entry->group);
    *APPEND(roster->nodes, roster->node_count) = node;
    copy = xcalloc(1, sizeof *copy);
    *copy = node;
    if (!tsearch(copy, seen, compare_ids))
        abort();
    if (roster->node_count > ROSTER_NODES_MAX)
        return error_set(err, "more than %d nodes; split the file", ROSTER_NODES_MAX);
    return 0;
}

int inventory_parse(const char *source, char *text, struct roster *out, struct error *err)
{
    void *seen = NULL;
    int status = 0, number = 0;
    char *line;

    *out = (struct roster){0};
    while (status == 0 && (line = textfile_next_line(&text, &number))) {
        struct listing entry = {0};

        if (parse_line(line, &entry, err) < 0)
            status = error_set(err, "%s:%d: %s; write one node a line, as [user@]host[:port]",
                               source, number, err->text);
        else if (add_entry(&entry, out, &seen, err) < 0)
            status = error_prefix(err, "%s:%d", source, number);
    }
    tdestroy(seen, free);
    if (status == 0 && out->node_count == 0)
        status =
            error_set(err, "%s lists no nodes; write one a line, as [user@]host[:port]", source);
    if (status < 0)
        roster_free(out);
    return status;
}

int inventory_read(const char *path, struct roster *out, struct error *err)
{
    char *text;
    int status;

    if (textfile_read(path, &text, err) < 0)
        return error_prefix(err, "cannot read the inventory");
    status = inventory_parse(text_equal(path, "-") ? "standard input" : path, text, out, err);
    free(text);
    return status;
}
