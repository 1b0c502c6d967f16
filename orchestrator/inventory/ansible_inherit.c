/* Which value of a variable a host ends up with, by Ansible's rules. */
#include <stdlib.h>
#include <string.h>

#include "inventory/ansible.h"

enum {
    GROUP_ALL = 0,
    DEPTH_MAX = 64,
};

static long priority_of(const struct ansible_item *group)
{
    const char *text = group->values[VARIABLE_PRIORITY];

    return text ? strtol(text, NULL, 10) : 1;
}

/* The deeper group wins, then the higher priority, then the later name. */
static bool outranks(const struct ansible_item *a, const struct ansible_item *b)
{
    if (a->depth != b->depth)
        return a->depth > b->depth;
    if (priority_of(a) != priority_of(b))
        return priority_of(a) > priority_of(b);
    return strcmp(a->name, b->name) > 0;
}

static void inherit(const struct ansible_item *groups, struct ansible_item *item, size_t parent)
{
    if (item->depth <= groups[parent].depth)
        item->depth = groups[parent].depth + 1;
    for (size_t v = 0; v < VARIABLE_COUNT; v++) {
        size_t offered = groups[parent].sources[v], *held = &item->sources[v];

        if (offered && (!*held || outranks(&groups[offered - 1], &groups[*held - 1])))
            *held = offered;
    }
}

static int settle_group(struct ansible *a, size_t place, int descent, struct error *err)
{
    struct ansible_item *groups = a->groups.items, *group = &groups[place];

    if (group->depth)
        return 0;
    if (descent > DEPTH_MAX) {
        a->c->line = group->line;
        return error_set(err, "the group %.80s is its own child, or more than %d groups deep",
                         group->name, DEPTH_MAX);
    }
    for (size_t i = 0; i < group->parent_count; i++)
        if (settle_group(a, group->parents[i], descent + 1, err) < 0)
            return -1;
    inherit(groups, group, GROUP_ALL);
    for (size_t i = 0; i < group->parent_count; i++)
        inherit(groups, group, group->parents[i]);
    for (size_t v = 0; v < VARIABLE_COUNT; v++)
        if (group->values[v])
            group->sources[v] = place + 1;
    return 0;
}

static int check_value(enum variable variable, const char *value, struct error *err)
{
    int port;

    if (strstr(value, "{{"))
        return error_set(
            err, "'%.80s' is a template, which only Ansible can fill in; write the value", value);
    switch (variable) {
    case VARIABLE_HOST:
        if (strchr(value, '['))
            return error_set(err, "no range expands in ansible_host=%.80s; give each host a line",
                             value);
        return inventory_check_host(value, err);
    case VARIABLE_USER:
        return inventory_check_user(value, err);
    case VARIABLE_PORT:
        return name_parse_port(value, &port, err);
    default:
        return inventory_check_group(value, err);
    }
}

static int add_node(struct ansible *a, struct ansible_item *host, struct error *err)
{
    const struct ansible_item *groups = a->groups.items;
    const char *values[VARIABLE_COUNT] = {0};

    for (size_t i = 0; i < host->parent_count; i++)
        inherit(groups, host, host->parents[i]);
    for (enum variable v = 0; v < VARIABLE_PRIORITY; v++) {
        const struct ansible_item *source =
            host->values[v] || !host->sources[v] ? host : &groups[host->sources[v] - 1];

        values[v] = source->values[v];
        a->c->line = source->lines[v];
        if (values[v] && check_value(v, values[v], err) < 0)
            return -1;
    }
    a->c->line = host->line;
    return collector_add(a->c,
                         &(struct entry){.pattern = host->name,
                                         .address = values[VARIABLE_HOST],
                                         .user = values[VARIABLE_USER],
                                         .port = values[VARIABLE_PORT],
                                         .group = values[VARIABLE_SWITCH_GROUP]},
                         err);
}

static void free_items(struct ansible_items *list)
{
    for (size_t i = 0; i < list->count; i++) {
        for (size_t v = 0; v < VARIABLE_COUNT; v++)
            free(list->items[i].values[v]);
        free(list->items[i].name);
        free(list->items[i].parents);
    }
    free(list->items);
    index_free(&list->index);
}

int ansible_finish(struct ansible *a, int status, struct error *err)
{
    for (size_t i = 0; status == 0 && i < a->groups.count; i++)
        status = settle_group(a, i, 0, err);
    for (size_t i = 0; status == 0 && i < a->hosts.count; i++)
        status = add_node(a, &a->hosts.items[i], err);
    free_items(&a->hosts);
    free_items(&a->groups);
    free(a->current);
    return status;
}
