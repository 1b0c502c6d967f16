/* Ansible's YAML inventory, what `ansible-inventory --list` prints, and plain lists of hosts. */
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "common/user_file.h"
#include "inventory/ansible.h"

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
    if (collector_spend(r->a.c, 1, r->err) < 0)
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
        abort();
    yaml_parser_set_input_string(&parser, (unsigned char *)text, strlen(text));
    for (bool more = true; more && status == 0;) {
        yaml_node_t *root;

        if (!yaml_parser_load(&parser, &r.document)) {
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
