#include "inventory/ansible.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/alloc.h"

static const struct {
    const char *key;
    enum variable variable;
} keys[] = {
    {"ansible_host", VARIABLE_HOST},         {"ansible_ssh_host", VARIABLE_HOST},
    {"ansible_user", VARIABLE_USER},         {"ansible_ssh_user", VARIABLE_USER},
    {"ansible_port", VARIABLE_PORT},         {"ansible_ssh_port", VARIABLE_PORT},
    {"switch_group", VARIABLE_SWITCH_GROUP}, {"ansible_group_priority", VARIABLE_PRIORITY},
};

static enum variable variable_of(const char *key)
{
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (strcasecmp(key, keys[i].key) == 0)
            return keys[i].variable;
    return VARIABLE_COUNT;
}

bool ansible_is_read(const char *key)
{
    return variable_of(key) != VARIABLE_COUNT;
}

static size_t find_or_add(struct ansible_items *list, const char *name, int line)
{
    size_t place = index_claim(&list->index, name, list->count);

    if (place == list->count)
        *APPEND(list->items, list->count) =
            (struct ansible_item){.name = xstrdup(name), .line = line};
    return place;
}

static void add_parent(struct ansible_item *item, size_t parent)
{
    if (!item->parent_count || item->parents[item->parent_count - 1] != parent)
        *APPEND(item->parents, item->parent_count) = parent;
}

size_t ansible_group(struct ansible *a, const char *name)
{
    find_or_add(&a->groups, "all", 0);
    return find_or_add(&a->groups, name, a->c->line);
}

void ansible_add_child(struct ansible *a, size_t parent, size_t child)
{
    add_parent(&a->groups.items[child], parent);
}

static int set(const struct ansible *a, struct ansible_item *item, const char *key,
               const char *value, struct error *err)
{
    enum variable variable = variable_of(key);

    if (variable == VARIABLE_COUNT || !*value || text_equal(item->values[variable], value))
        return 0;
    if (item->values[variable] && a->gives_way)
        return 0;
    if (item->values[variable])
        return error_set(err, "%s has another %s on line %d; keep one", item->name, key,
                         item->lines[variable]);
    item->values[variable] = xstrdup(value);
    item->lines[variable] = a->c->line;
    return 0;
}

int ansible_set_for_group(struct ansible *a, size_t group, const char *key, const char *value,
                          struct error *err)
{
    return set(a, &a->groups.items[group], key, value, err);
}

int ansible_set_for_hosts(struct ansible *a, const char *key, const char *value, struct error *err)
{
    if (!ansible_is_read(key))
        return 0;
    for (size_t i = 0; i < a->current_count; i++)
        if (set(a, &a->hosts.items[a->current[i]], key, value, err) < 0)
            return -1;
    return collector_spend(a->c, a->current_count, err);
}

static int add_target(struct ansible *a, size_t group, struct target target, struct error *err)
{
    struct ansible_item *host;
    char port[16];
    size_t place;

    place = find_or_add(&a->hosts, target.host, a->c->line);
    if (place == ROSTER_NODES_MAX)
        return error_set(err, "more than %d nodes; split the inventory", ROSTER_NODES_MAX);
    *APPEND(a->current, a->current_count) = place;
    host = &a->hosts.items[place];
    add_parent(host, group);
    snprintf(port, sizeof port, "%d", target.port);
    if (target.port && set(a, host, "ansible_port", port, err) < 0)
        return -1;
    return target.user ? set(a, host, "ansible_user", target.user, err) : 0;
}

/* What is no host may be an ID, which the collector decides. */
static int add_host(struct ansible *a, size_t group, const char *text, struct error *err)
{
    char *copy = xstrdup(text);
    struct target target;
    int status;

    if (name_parse_target(copy, &target, err) < 0)
        target = (struct target){.host = text};
    status = add_target(a, group, target, err);
    free(copy);
    return status;
}

int ansible_add_hosts(struct ansible *a, size_t group, const char *pattern, struct error *err)
{
    const char *bracket = strchr(pattern, '[');
    enum hostlist_dialect dialect =
        bracket && bracket[strcspn(bracket, ":]")] == ':' ? HOSTLIST_ANSIBLE : HOSTLIST_PDSH;
    struct strings names = {0};
    int status = hostlist_expand_pattern(pattern, dialect, ROSTER_NODES_MAX, &names, err);

    free(a->current);
    a->current = NULL;
    a->current_count = 0;
    if (status == 0)
        status = collector_spend(a->c, names.count, err);
    for (size_t i = 0; status == 0 && i < names.count; i++)
        status = add_host(a, group, names.items[i], err);
    strings_free(&names);
    return status;
}
