#include "inventory/ansible.h"

#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <yaml.h>

#include "common/alloc.h"
#include "common/user_file.h"
#include "inventory/table.h"
#include "inventory/words.h"

enum variable {
    VARIABLE_HOST,
    VARIABLE_USER,
    VARIABLE_PORT,
    VARIABLE_SWITCH_GROUP,
    VARIABLE_PRIORITY,
    VARIABLE_COUNT,
};

/* A host or a group. */
struct ansible_item {
    char *name;
    int line;
    char *values[VARIABLE_COUNT];
    int lines[VARIABLE_COUNT];
    size_t *parents; /* groups */
    size_t parent_count;
    int depth;                      /* below "all"; 0 until it is worked out */
    size_t sources[VARIABLE_COUNT]; /* the group that gives each value, plus 1; 0 for none */
};

struct ansible_items {
    struct ansible_item *items;
    size_t count;
    struct string_map index;
};

/* Start with only `c` set. */
struct ansible {
    struct collector *c;
    struct ansible_items hosts;
    struct ansible_items groups;
    size_t *current; /* the hosts of the last pattern */
    size_t current_count;
    bool gives_way; /* a second value for a variable is dropped, and is no error */
};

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

/* Whether a variable of this name bears on a node. */
static bool ansible_is_read(const char *key)
{
    return variable_of(key) != VARIABLE_COUNT;
}

static size_t find_or_add(struct ansible_items *list, const char *name, int line)
{
    size_t place = name_claim(&list->index, name, list->count);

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

/* The place of a group, which is made if it is new. */
static size_t ansible_group(struct ansible *a, const char *name)
{
    find_or_add(&a->groups, "all", 0);
    return find_or_add(&a->groups, name, a->c->line);
}

static void ansible_add_child(struct ansible *a, size_t parent, size_t child)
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

static int ansible_set_for_group(struct ansible *a, size_t group, const char *key,
                                 const char *value, struct error *err)
{
    return set(a, &a->groups.items[group], key, value, err);
}

static int ansible_set_for_hosts(struct ansible *a, const char *key, const char *value,
                                 struct error *err)
{
    if (!ansible_is_read(key))
        return 0;
    for (size_t i = 0; i < a->current_count; i++)
        if (set(a, &a->hosts.items[a->current[i]], key, value, err) < 0)
            return -1;
    return collector_count(a->c, a->current_count, err);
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

/* Adds the hosts of `pattern` to a group. ansible_set_for_hosts then applies to them. */
static int ansible_add_hosts(struct ansible *a, size_t group, const char *pattern,
                             struct error *err)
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
        status = collector_count(a->c, names.count, err);
    for (size_t i = 0; status == 0 && i < names.count; i++)
        status = add_host(a, group, names.items[i], err);
    strings_free(&names);
    return status;
}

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
    for (enum variable v = 0; v < VARIABLE_COUNT; v++) {
        const struct ansible_item *source =
            host->values[v] || !host->sources[v] ? host : &groups[host->sources[v] - 1];

        values[v] = source->values[v];
        a->c->line = source->lines[v];
        if (values[v] && v != VARIABLE_PRIORITY && check_value(v, values[v], err) < 0)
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
    string_map_free(&list->index);
}

/* If `status` is 0, gives the collector the hosts with what they inherit. Frees `a` either way. */
static int ansible_finish(struct ansible *a, int status, struct error *err)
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

/* The INI syntax. */

#define ALNUM "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

enum section_kind {
    SECTION_HOSTS,
    SECTION_VARS,
    SECTION_CHILDREN,
};

static const char *const section_ends[] = {"]", ":vars]", ":children]", NULL};

struct section {
    size_t group;
    enum section_kind kind;
};

/* The kind of a line such as "[gpu:vars]", which is cut after the name; or -1. */
static int cut_section(char *line)
{
    char *name, *end, tail[16] = "";
    size_t length = 0;
    int kind;

    if (*line != '[')
        return -1;
    name = line + 1 + strspn(line + 1, " ");
    end = name + strspn(name, ALNUM "_.-");
    for (const char *at = end; *at && *at != ';' && length + 1 < sizeof tail; at++)
        if (!isspace((unsigned char)*at))
            tail[length++] = *at;
    kind = end == name ? -1 : names_find(section_ends, tail);
    if (kind >= 0)
        *end = '\0';
    return kind;
}

/* Such as node[01:16]. */
static bool has_range(const char *line)
{
    const char *at = line + strcspn(line, "[ \t,");
    size_t length = *at == '[' ? strspn(at + 1, ALNUM) : 0;

    return at != line && at[-1] != '@' && length && at[length + 1] == ':';
}

static bool is_ini_line(char *line)
{
    const char *variable = strcasestr(line, "ansible_");

    return (variable && variable[strspn(variable, ALNUM "_")] == '=') ||
           strstr(line, " switch_group=") || has_range(line) || cut_section(line) >= 0;
}

bool is_ini(const char *text)
{
    return user_file_has_line(text, SIZE_MAX, is_ini_line);
}

static int read_host(struct ansible *a, size_t group, char *line, struct error *err)
{
    struct word word;
    int status = words_next(&line, " \t", &word, err);

    if (status > 0 && word.value)
        return error_set(err, "'%.80s=' sets a variable outside a [GROUP:vars] section", word.text);
    if (status < 0 || ansible_add_hosts(a, group, word.text, err) < 0)
        return -1;
    while ((status = words_next(&line, " \t", &word, err)) > 0 && *word.text != ';') {
        if (!word.value)
            return error_set(err, "'%.80s' follows the host, and is not KEY=VALUE", word.text);
        if (ansible_set_for_hosts(a, word.text, word.value, err) < 0)
            return -1;
    }
    return status < 0 ? -1 : 0;
}

/* The value is the rest of the line, and may be anything where railcheck has no use for it. */
static int read_variable(struct ansible *a, size_t group, char *line, struct error *err)
{
    char *key = text_trim(strsep(&line, "=")), *value;
    size_t length;

    if (!line)
        return error_set(err, "'%.80s' is not KEY=VALUE", key);
    value = text_trim(line);
    length = strlen(value);
    if (length > 1 && strchr("'\"", *value) && value[length - 1] == *value) {
        value[length - 1] = '\0';
        value++;
    }
    return ansible_set_for_group(a, group, key, value, err);
}

static int read_line(struct ansible *a, struct section *section, char *line, struct error *err)
{
    int kind = cut_section(line);

    if (kind >= 0)
        *section = (struct section){ansible_group(a, text_trim(line + 1)), (enum section_kind)kind};
    else if (section->kind == SECTION_HOSTS)
        return read_host(a, section->group, line, err);
    else if (section->kind == SECTION_VARS)
        return read_variable(a, section->group, line, err);
    else if (line[strspn(line, ALNUM "_.-")])
        return error_set(err, "'%.80s' is not the name of a group", line);
    else
        ansible_add_child(a, section->group, ansible_group(a, line));
    return 0;
}

int read_ini(struct collector *c, char *text, struct error *err)
{
    struct ansible a = {c};
    struct section section = {ansible_group(&a, "ungrouped")};
    int status = 0;
    char *line;

    while (status == 0 && (line = user_file_next_line(&text, &c->line)))
        if (*line != ';')
            status = read_line(&a, &section, line, err);
    return ansible_finish(&a, status, err);
}

/* The YAML syntax. */

enum {
    NESTING_MAX = 128 /* An alias can point at its own parent. */
};

struct reader {
    struct ansible a;
    yaml_document_t document;
    int nesting;
    struct error *err;
};

/* Takes a key of a mapping, or an item of a list, whose `value` is then NULL. */
typedef int visit_fn(struct reader *r, size_t group, const char *key, yaml_node_t *value);

static bool opens_yaml(char *line)
{
    size_t first = strcspn(line, " \t");

    if (text_equal(line, "---") || text_starts_with(line, "%YAML") || text_starts_with(line, "- "))
        return true;
    return first > 1 && line[first - 1] == ':' && line[first - 2] != ':';
}

/* A title such as "Exported: 5 May" starts like a mapping. */
bool is_yaml(const char *text)
{
    return user_file_has_line(text, 1, opens_yaml) &&
           (!is_table(text) || strstr(text, "hosts:") || strstr(text, "- "));
}

/* NULL for what is not a scalar, and "" for YAML's null. */
static const char *scalar(const yaml_node_t *node)
{
    static const char *const nulls[] = {"~", "null", "Null", "NULL", NULL};
    const char *text;

    if (node && node->type != YAML_SCALAR_NODE)
        return NULL;
    text = node ? (const char *)node->data.scalar.value : "";
    if (node && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE && names_find(nulls, text) >= 0)
        return "";
    return node && strlen(text) != node->data.scalar.length ? NULL : text;
}

static int each(struct reader *r, size_t group, yaml_node_t *node, visit_fn *visit);

static int visit_one(struct reader *r, size_t group, int key_id, int value_id, visit_fn *visit)
{
    yaml_node_t *key = yaml_document_get_node(&r->document, key_id);
    yaml_node_t *value = yaml_document_get_node(&r->document, value_id);

    r->a.c->line = (int)key->start_mark.line + 1;
    if (collector_count(r->a.c, 1, r->err) < 0)
        return -1;
    if (!scalar(key))
        return each(r, group, key, visit);
    if (text_equal(scalar(key), "<<"))
        return each(r, group, value, visit);
    return visit(r, group, scalar(key), value);
}

static bool is_merge(struct reader *r, const yaml_node_pair_t *pair)
{
    return text_equal(scalar(yaml_document_get_node(&r->document, pair->key)), "<<");
}

/* What "<<" merges in comes last, and gives way to what the mapping says itself. */
static int each_pair(struct reader *r, size_t group, const yaml_node_t *node, visit_fn *visit)
{
    const yaml_node_pair_t *start = node->data.mapping.pairs.start;
    const yaml_node_pair_t *end = node->data.mapping.pairs.top;
    bool gave_way = r->a.gives_way;
    int status = 0;

    for (const yaml_node_pair_t *pair = start; status == 0 && pair < end; pair++)
        if (!is_merge(r, pair))
            status = visit_one(r, group, pair->key, pair->value, visit);
    r->a.gives_way = true;
    for (const yaml_node_pair_t *pair = start; status == 0 && pair < end; pair++)
        if (is_merge(r, pair))
            status = visit_one(r, group, pair->key, pair->value, visit);
    r->a.gives_way = gave_way;
    return status;
}

static int each(struct reader *r, size_t group, yaml_node_t *node, visit_fn *visit)
{
    int status = 0;

    if (!node)
        return 0;
    if (scalar(node))
        return *scalar(node) ? visit(r, group, scalar(node), NULL) : 0;
    if (node->type == YAML_SCALAR_NODE)
        return error_set(r->err, "a name holds a NUL character");
    if (r->nesting == NESTING_MAX)
        return error_set(r->err, "nested more than %d deep", NESTING_MAX);
    r->nesting++;
    if (node->type == YAML_MAPPING_NODE)
        status = each_pair(r, group, node, visit);
    else
        for (const yaml_node_item_t *item = node->data.sequence.items.start;
             status == 0 && item < node->data.sequence.items.top; item++)
            status = visit_one(r, group, *item, 0, visit);
    r->nesting--;
    return status;
}

static int check_variable(struct reader *r, const char *key, const yaml_node_t *value)
{
    if (!value)
        return error_set(r->err, "'%.80s' is not a variable, as in 'ansible_host: ADDRESS'", key);
    if (ansible_is_read(key) && (!scalar(value) || text_equal((char *)value->tag, "!vault")))
        return error_set(r->err, "%s is not plain text", key);
    return 0;
}

static int visit_host_variable(struct reader *r, size_t group, const char *key, yaml_node_t *value)
{
    (void)group;
    if (check_variable(r, key, value) < 0)
        return -1;
    return ansible_set_for_hosts(&r->a, key, scalar(value), r->err);
}

static int visit_group_variable(struct reader *r, size_t group, const char *key, yaml_node_t *value)
{
    if (check_variable(r, key, value) < 0)
        return -1;
    return ansible_set_for_group(&r->a, group, key, scalar(value), r->err);
}

static int visit_host(struct reader *r, size_t group, const char *key, yaml_node_t *value)
{
    if (ansible_add_hosts(&r->a, group, key, r->err) < 0)
        return -1;
    return each(r, group, value, visit_host_variable);
}

static visit_fn visit_child;

static int visit_part(struct reader *r, size_t group, const char *key, yaml_node_t *value)
{
    if (text_equal(key, "hosts"))
        return each(r, group, value, visit_host);
    if (text_equal(key, "vars"))
        return each(r, group, value, visit_group_variable);
    if (text_equal(key, "children"))
        return each(r, group, value, visit_child);
    return error_set(r->err,
                     "'%.80s' is in a group, which may have hosts:, vars: and children:", key);
}

static int read_group(struct reader *r, size_t group, yaml_node_t *node)
{
    return each(r, group, node, node && node->type == YAML_SEQUENCE_NODE ? visit_host : visit_part);
}

static int visit_child(struct reader *r, size_t group, const char *key, yaml_node_t *value)
{
    size_t child = ansible_group(&r->a, key);

    ansible_add_child(&r->a, group, child);
    return read_group(r, child, value);
}

/* Where `ansible-inventory --list` puts the hosts' variables, among facts about itself. */
static int visit_meta(struct reader *r, size_t group, const char *key, yaml_node_t *value)
{
    return text_equal(key, "hostvars") ? each(r, group, value, visit_host) : 0;
}

static int visit_top(struct reader *r, size_t group, const char *key, yaml_node_t *value)
{
    if (!value)
        return visit_host(r, group, key, NULL);
    if (text_equal(key, "plugin"))
        return error_set(r->err, "this sets up an Ansible plugin; pipe in the output of "
                                 "ansible-inventory --list");
    if (value->type == YAML_MAPPING_NODE)
        r->a.c->remarks->form = "Ansible YAML or JSON";
    if (text_equal(key, "_meta"))
        return each(r, group, value, visit_meta);
    return read_group(r, ansible_group(&r->a, key), value);
}

int read_yaml(struct collector *c, char *text, struct error *err)
{
    struct reader r = {.a = {c}, .err = err};
    yaml_parser_t parser;
    int status = 0;

    if (!yaml_parser_initialize(&parser))
        out_of_memory();
    yaml_parser_set_input_string(&parser, (unsigned char *)text, strlen(text));
    for (bool more = true; more && status == 0;) {
        yaml_node_t *root;

        if (!yaml_parser_load(&parser, &r.document)) {
            if (parser.error == YAML_MEMORY_ERROR)
                out_of_memory();
            c->line = parser.error == YAML_READER_ERROR ? 0 : (int)parser.problem_mark.line + 1;
            status = error_set(err, "not valid YAML: %s", parser.problem);
            break;
        }
        root = yaml_document_get_root_node(&r.document);
        more = root != NULL;
        status = each(&r, ansible_group(&r.a, "ungrouped"), root, visit_top);
        yaml_document_delete(&r.document);
    }
    yaml_parser_delete(&parser);
    return ansible_finish(&r.a, status, err);
}
