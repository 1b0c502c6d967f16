#include "inventory/collector.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/alloc.h"

enum {
    ENTRIES_MAX = 64 * ROSTER_NODES_MAX,
    LABEL_BYTES_MAX = 255,
};

int collector_count(struct collector *c, size_t entries, struct error *err)
{
    c->entries += entries;
    if (c->entries > ENTRIES_MAX)
        return error_set(err, "more than %d entries, counting repeats; list each node once",
                         ENTRIES_MAX);
    return 0;
}

static char *label(const char *text)
{
    return text ? text_valid_utf8(text, strnlen(text, LABEL_BYTES_MAX)) : NULL;
}

static const char *difference(const struct roster_node *earlier, const struct target *login,
                              const struct entry *entry)
{
    if (entry->first_wins)
        return NULL;
    if (strcasecmp(earlier->host, login->host) != 0)
        return "address";
    if (earlier->port != login->port)
        return "port";
    if (!text_equal(earlier->user, login->user))
        return "user";
    return text_equal(earlier->group, entry->group) ? NULL : "group";
}

static int keep(struct collector *c, const char *id, const struct target *login,
                const struct entry *entry, struct error *err)
{
    size_t place = name_claim(&c->ids, id, c->roster.node_count);

    if (place < c->roster.node_count) {
        const char *other = difference(&c->roster.nodes[place], login, entry);

        return other ? error_set(err, "%s is listed before with another %s; keep one line",
                                 c->roster.nodes[place].id, other)
                     : 0;
    }
    if (place == ROSTER_NODES_MAX)
        return error_set(err, "more than %d nodes; split the inventory", ROSTER_NODES_MAX);
    *APPEND(c->roster.nodes, c->roster.node_count) = (struct roster_node){
        .id = xstrdup(id),
        .host = xstrdup(login->host),
        .user = xstrdup(login->user),
        .port = login->port,
        .group = xstrdup(entry->group),
        .name = label(entry->name),
        .shape = label(entry->shape),
    };
    return 0;
}

/* Takes the user and the port of `more`, which must not contradict those of `login`. */
static int merge_login(struct target *login, const struct target *more, struct error *err)
{
    if (login->user && more->user && !text_equal(login->user, more->user))
        return error_set(err, "%s has two users, %s and %s", login->host, login->user, more->user);
    if (login->port && more->port && login->port != more->port)
        return error_set(err, "%s has two ports, %d and %d", login->host, login->port, more->port);
    login->user = more->user ? more->user : login->user;
    login->port = more->port ? more->port : login->port;
    login->host = more->host ? more->host : login->host;
    return 0;
}

/* Nodes behind one host differ in nothing but their ports, so the later ones go by those too. */
static bool needs_port_in_id(const struct collector *c, const struct target *login)
{
    size_t place;

    return name_find(&c->ids, login->host, &place) && c->roster.nodes[place].port != login->port;
}

/* As "4.56789E+18" and "4567890123456780000.0". */
static bool is_rounded_number(const char *id)
{
    size_t whole = strspn(id, "0123456789"), plain = strspn(id, "0123456789.,");

    return whole && (text_starts_with(id + plain, "E+") || text_starts_with(id + plain, "e+") ||
                     (plain > whole + 1 && !id[whole + 1 + strspn(id + whole + 1, "0")]));
}

/* Since almost any text is an ID, a damaged file would otherwise be read without a word. */
static int refuse_damaged_id(const char *id, bool verbatim, struct error *err)
{
    if (is_rounded_number(id))
        return error_set(err,
                         "'%.80s' is a number that a spreadsheet may have rounded; export the "
                         "IDs as text",
                         id);
    if (text_starts_with(id, "```") || (!verbatim && strpbrk(id, "{}\"")))
        return error_set(err,
                         "'%.80s' looks like a piece of JSON or Markdown; leave only the "
                         "inventory in the file, or put such an ID under the heading instance-id",
                         id);
    return 0;
}

/* Nodes are found by name in any case, so two such IDs could not be told apart. */
static int add_id(struct collector *c, const char *id, const struct target *given,
                  const struct entry *entry, struct error *err)
{
    struct target login = *given;
    size_t place;

    if (inventory_check_id(id, err) < 0 || refuse_damaged_id(id, entry->verbatim, err) < 0)
        return -1;
    if (name_find(&c->ids, id, &place) && !text_equal(c->roster.nodes[place].id, id))
        return error_set(err, "'%.200s' is listed before in another case; keep one line", id);
    login.host = login.host ? login.host : id;
    return keep(c, id, &login, entry, err);
}

static int add_host(struct collector *c, struct target named, const struct target *given,
                    const struct entry *entry, struct error *err)
{
    struct target login = named;
    char *id;
    int status;

    if (merge_login(&login, given, err) < 0)
        return -1;
    if (given->port && !given->host && needs_port_in_id(c, &login))
        named.port = login.port;
    id = name_with_port(named.host, named.port);
    status = keep(c, id, &login, entry, err);
    free(id);
    return status;
}

/* What reads as `[user@]host[:port]` is that, with a provider too. */
static int add_one(struct collector *c, const char *text, const struct target *given,
                   const struct entry *entry, struct error *err)
{
    char *copy = xstrdup(text);
    struct target named;
    struct error ignored;
    int status = name_parse_target(copy, &named, err);

    if (status == 0)
        status = add_host(c, named, given, entry, err);
    else if (c->rule == NAMING_IDS)
        status = add_id(c, text, given, entry, err);
    else if (inventory_check_id(text, &ignored) == 0)
        error_set(err, "%s; for an instance ID, name its provider with --provider", err->text);
    free(copy);
    return status;
}

static int add_names(struct collector *c, const struct entry *entry, const struct target *given,
                     struct error *err)
{
    struct strings names = {0};
    int status = 0;

    if (hostlist_expand_pattern(entry->pattern, HOSTLIST_PDSH, ROSTER_NODES_MAX, &names, err) < 0 ||
        collector_count(c, names.count, err) < 0)
        status = -1;
    else if (entry->address && names.count > 1)
        status = error_set(err, "'%.80s' is %zu nodes with one address; give each a line",
                           entry->pattern, names.count);
    for (size_t i = 0; status == 0 && i < names.count; i++)
        status = add_one(c, names.items[i], given, entry, err);
    strings_free(&names);
    return status;
}

/* What the entry says beside its pattern. `address` is a copy of the entry's to point into. */
static int parse_given(const struct entry *entry, char *address, struct target *out,
                       struct error *err)
{
    struct target rest = {.user = entry->user};

    if ((address && name_parse_target(address, out, err) < 0) ||
        (entry->user && inventory_check_user(entry->user, err) < 0) ||
        (entry->port && name_parse_port(entry->port, &rest.port, err) < 0) ||
        (entry->group && inventory_check_group(entry->group, err) < 0))
        return -1;
    return merge_login(out, &rest, err);
}

int collector_add(struct collector *c, const struct entry *entry, struct error *err)
{
    char *address = xstrdup(entry->address);
    struct target given = {0};
    int status = parse_given(entry, address, &given, err);

    if (status == 0)
        status = entry->verbatim && c->rule == NAMING_IDS
                     ? add_id(c, entry->pattern, &given, entry, err)
                     : add_names(c, entry, &given, err);
    free(address);
    return status;
}

int collector_add_hostlist(struct collector *c, const char *list, struct entry entry,
                           struct error *err)
{
    int status = 0;

    while (status == 0 && *(list += strspn(list, HOSTLIST_SEPARATORS))) {
        char *pattern = hostlist_take(&list, &entry.verbatim);

        entry.pattern = pattern;
        status = collector_add(c, &entry, err);
        free(pattern);
    }
    return status;
}

int collector_finish(struct collector *c, int status, struct roster *out, struct error *err)
{
    if (c->terminated.count) {
        char *names = hostlist_fold(&c->terminated, INVENTORY_NOTE_WIDTH);

        strings_addf(&c->remarks->notes, "%s: left out as terminated: %s", c->source, names);
        free(names);
    }
    strings_free(&c->terminated);
    string_map_free(&c->ids);
    if (status < 0) {
        roster_free(&c->roster);
        if (c->line)
            error_prefix(err, "%s:%d", c->source, c->line);
        else
            error_prefix(err, "%s", c->source);
    }
    *out = c->roster;
    return status;
}
