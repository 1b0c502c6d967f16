#include "inventory/collector.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "protocol/alloc.h"

enum {
    ENTRIES_MAX = 64 * ROSTER_NODES_MAX,
    LABEL_BYTES_MAX = 255,
};

int collector_spend(struct collector *c, size_t entries, struct error *err)
{
    c->spent += entries;
    if (c->spent > ENTRIES_MAX)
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
    if (strcasecmp(earlier->host, login->host) != 0)
        return "address";
    if (earlier->port != login->port)
        return "port";
    if (!text_equal(earlier->user, login->user))
        return "user";
    return entry->first_group_wins || text_equal(earlier->group, entry->group) ? NULL : "group";
}

static int keep(struct collector *c, const char *id, const struct target *login,
                const struct entry *entry, struct error *err)
{
    size_t place = index_claim(&c->ids, id, c->roster.node_count);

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

    return index_find(&c->ids, login->host, &place) && c->roster.nodes[place].port != login->port;
}

static int add_one(struct collector *c, char *text, const struct target *given,
                   const struct entry *entry, struct error *err)
{
    struct target named, login;
    char *id;
    int status;

    if (name_parse_target(text, &named, err) < 0)
        return -1;
    login = named;
    if (merge_login(&login, given, err) < 0)
        return -1;
    if (given->port && !given->host && needs_port_in_id(c, &login))
        named.port = login.port;
    id = name_with_port(named.host, named.port);
    status = keep(c, id, &login, entry, err);
    free(id);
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
    struct strings names = {0};
    struct target given = {0};
    int status = 0;

    if (hostlist_expand_pattern(entry->pattern, HOSTLIST_PDSH, ROSTER_NODES_MAX, &names, err) < 0 ||
        collector_spend(c, names.count, err) < 0 || parse_given(entry, address, &given, err) < 0)
        status = -1;
    else if (address && names.count > 1)
        status = error_set(err, "'%.80s' is %zu nodes with one address; give each a line",
                           entry->pattern, names.count);
    for (size_t i = 0; status == 0 && i < names.count; i++)
        status = add_one(c, names.items[i], &given, entry, err);
    strings_free(&names);
    free(address);
    return status;
}

int collector_add_hostlist(struct collector *c, const char *list, struct entry entry,
                           struct error *err)
{
    int status = 0;

    while (status == 0 && *(list += strspn(list, HOSTLIST_SEPARATORS))) {
        char *pattern = xstrndup(list, hostlist_span(list, HOSTLIST_SEPARATORS));

        entry.pattern = pattern;
        status = collector_add(c, &entry, err);
        list += strlen(pattern);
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
    index_free(&c->ids);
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
