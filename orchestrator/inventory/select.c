#include "inventory/select.h"

#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "inventory/inventory.h"
#include "inventory/topology.h"

enum {
    SSH_PORT = 22
};

static bool has_domain(const char *name)
{
    struct error ignored;

    return name && strchr(name, '.') && !name_is_address(name) &&
           !text_starts_with(name, "ocid1.") && inventory_check_host(name, &ignored) == 0;
}

static void add_with_short_form(struct strings *names, const char *name)
{
    strings_add(names, name);
    if (has_domain(name))
        strings_addf(names, "%.*s", (int)strcspn(name, "."), name);
}

/* The closest first. The caller frees them. */
static struct strings names_of(const struct roster_node *node)
{
    struct strings names = {0};

    add_with_short_form(&names, node->id);
    if (node->name)
        add_with_short_form(&names, node->name);
    if (node->host)
        add_with_short_form(&names, node->host);
    return names;
}

/* Frees the nodes that are marked, and closes the gaps. */
static void remove_marked(struct roster *roster, const bool *marked)
{
    size_t kept = 0;

    for (size_t i = 0; i < roster->node_count; i++)
        if (marked[i])
            roster_node_free(&roster->nodes[i]);
        else
            roster->nodes[kept++] = roster->nodes[i];
    roster->node_count = kept;
}

/* Sets `used` for each name of the index that the node answers to. */
static bool answers_to_any(const struct roster_node *node, const struct string_map *index,
                           bool *used)
{
    struct strings names = names_of(node);
    bool found = false;
    size_t place;

    for (size_t i = 0; i < names.count; i++)
        if (name_find(index, names.items[i], &place))
            found = used[place] = true;
    strings_free(&names);
    return found;
}

/* "gpu01.lab" is the node "gpu01", unless that has a domain of its own. */
static void index_short_forms(const struct roster *named, struct string_map *out)
{
    for (size_t i = 0; i < named->node_count; i++) {
        const char *id = named->nodes[i].id;
        char *label = xstrndup(id, strcspn(id, "."));

        if (has_domain(id) && !named->nodes[i].port)
            name_claim(out, label, i);
        free(label);
    }
}

static bool lacks_domain(const struct roster_node *node)
{
    return !has_domain(node->id) && !has_domain(node->name) && !has_domain(node->host);
}

static int add_hostlists(struct collector *c, const struct strings *hostlists, struct error *err)
{
    for (size_t i = 0; i < hostlists->count; i++)
        if (collector_add_hostlist(c, hostlists->items[i], (struct entry){.first_wins = true},
                                   err) < 0)
            return -1;
    return 0;
}

int inventory_mark(const char *source, const struct roster *roster, const struct strings *hostlists,
                   bool *marked, struct strings *unmatched, struct error *err)
{
    struct collector c = {.source = source, .rule = NAMING_IDS};
    int status = add_hostlists(&c, hostlists, err);
    bool *used = xcalloc(c.roster.node_count, sizeof *used);
    struct string_map short_forms = {0};
    struct roster named;

    index_short_forms(&c.roster, &short_forms);
    for (size_t i = 0; status == 0 && c.roster.node_count && i < roster->node_count; i++) {
        const struct roster_node *node = &roster->nodes[i];

        marked[i] = answers_to_any(node, &c.ids, used) ||
                    (lacks_domain(node) && answers_to_any(node, &short_forms, used));
    }
    string_map_free(&short_forms);
    collector_finish(&c, status, &named, err);
    for (size_t i = 0; unmatched && i < named.node_count; i++)
        if (!used[i])
            strings_add(unmatched, named.nodes[i].id);
    roster_free(&named);
    free(used);
    return status;
}

int inventory_exclude(struct roster *roster, const struct strings *hostlists,
                      struct strings *unmatched, struct error *err)
{
    bool *marked = xcalloc(roster->node_count, sizeof *marked);
    int status = inventory_mark("-x", roster, hostlists, marked, unmatched, err);

    remove_marked(roster, marked);
    free(marked);
    return status;
}

int inventory_set_partners(struct roster *roster, const struct strings *hostlists, bool partner,
                           struct error *err)
{
    bool *marked = xcalloc(roster->node_count, sizeof *marked);
    int status =
        inventory_mark(partner ? "--partners" : "-w", roster, hostlists, marked, NULL, err);

    for (size_t i = 0; i < roster->node_count; i++)
        if (marked[i])
            roster->nodes[i].partner = partner;
    free(marked);
    return status;
}

/* Ids go in first, and a name that several nodes share is only that of the first. */
static void index_nodes(const struct roster *roster, size_t first, struct string_map *index)
{
    for (size_t i = first; i < roster->node_count; i++)
        name_claim(index, roster->nodes[i].id, i);
    for (size_t i = first; i < roster->node_count; i++) {
        struct strings names = names_of(&roster->nodes[i]);

        for (size_t j = 0; j < names.count; j++)
            name_claim(index, names.items[j], i);
        strings_free(&names);
    }
}

static void take_user(struct roster_node *node, const struct roster_node *again)
{
    if (again->user) {
        free(node->user);
        node->user = xstrdup(again->user);
    }
}

/* Frees `more`. */
static void join(struct roster *roster, struct roster *more, const struct string_map *index)
{
    size_t place;

    for (size_t i = 0; i < more->node_count; i++) {
        if (name_find(index, more->nodes[i].id, &place)) {
            take_user(&roster->nodes[place], &more->nodes[i]);
        } else {
            *APPEND(roster->nodes, roster->node_count) = more->nodes[i];
            more->nodes[i] = (struct roster_node){0};
        }
    }
    roster_free(more);
}

int inventory_add(const char *source, struct roster *roster, const struct strings *hostlists,
                  enum naming_rule rule, struct error *err)
{
    struct string_map index = {0};
    size_t indexed = 0;
    int status = 0;

    for (size_t i = 0; status == 0 && i < hostlists->count; i++) {
        struct roster more;

        index_nodes(roster, indexed, &index);
        indexed = roster->node_count;
        status = inventory_from_hostlist(source, hostlists->items[i], rule, &more, err);
        join(roster, &more, &index);
        if (roster->node_count > ROSTER_NODES_MAX)
            status =
                error_set(err, "more than %d nodes in all; split the inventory", ROSTER_NODES_MAX);
    }
    string_map_free(&index);
    return status;
}

/* A node that only its provider could place has no address yet. The caller frees the result. */
static char *endpoint_of(const struct roster_node *node, int usual_port)
{
    char *host = name_canonical(node->host ? node->host : node->id);
    char *endpoint = name_with_port(host, node->port       ? node->port
                                          : usual_port > 0 ? usual_port
                                                           : SSH_PORT);

    free(host);
    return endpoint;
}

void inventory_drop_duplicates(struct roster *roster, int usual_port, struct strings *notes)
{
    bool *marked = xcalloc(roster->node_count, sizeof *marked);
    struct string_map endpoints = {0}, names = {0};

    for (size_t i = 0; i < roster->node_count; i++) {
        struct roster_node *node = &roster->nodes[i];
        char *endpoint = endpoint_of(node, usual_port);
        size_t first = name_claim(&endpoints, endpoint, i);

        /* An option may have named a cluster's member before the provider did. */
        if (first == i && !node->name && text_equal(node->id, node->host))
            name_find(&names, node->id, &first);
        if (node->name)
            name_claim(&names, node->name, i);
        marked[i] = first != i && !(node->provided && roster->nodes[first].provided);
        /* A provider knows them for two machines, as in two networks with the same range. */
        if (first != i && !marked[i] && !node->provision_error)
            node->provision_error = xasprintf("its address, %s, is also that of %s; test them in "
                                              "separate campaigns, or by other addresses",
                                              endpoint, roster->nodes[first].id);
        if (marked[i])
            strings_addf(notes, "%s is left out: it is the same machine as %s (%s)", node->id,
                         roster->nodes[first].id, endpoint);
        free(endpoint);
    }
    remove_marked(roster, marked);
    string_map_free(&endpoints);
    string_map_free(&names);
    free(marked);
}

static void take_group(struct roster_node *node, const struct collector *topology)
{
    struct strings names = names_of(node);
    size_t i = 0, place;

    while (i < names.count && !name_find(&topology->ids, names.items[i], &place))
        i++;
    if (i < names.count) {
        free(node->group);
        node->group = xstrdup(topology->roster.nodes[place].group);
    }
    strings_free(&names);
}

int inventory_apply_topology(const char *source, const char *text, struct roster *roster,
                             struct error *err)
{
    struct collector c = {.source = source};
    char *copy = xstrdup(text);
    int status = read_topology(&c, copy, err);
    struct roster switches;

    for (size_t i = 0; status == 0 && i < roster->node_count; i++)
        take_group(&roster->nodes[i], &c);
    collector_finish(&c, status, &switches, err);
    roster_free(&switches);
    free(copy);
    return status;
}
