#include "inventory/json.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "inventory/ansible.h"
#include "inventory/record.h"

#define BLANK " \t\n"

struct reader {
    struct collector *c;
    const char *blamed; /* a string of the item in hand, by which to find its line */
};

/* A list that holds only strings is left to the list reader unless it is valid JSON. */
bool is_json(const char *text)
{
    const char *start = text + strspn(text, BLANK), *next;
    json_t *json;

    if (*start != '{' && *start != '[')
        return false;
    next = start + 1 + strspn(start + 1, BLANK);
    if (*start == '{' || *next == '{')
        return true;
    json = json_loads(start, 0, NULL);
    json_decref(json);
    return json != NULL;
}

static int read_object(struct reader *r, json_t *object, struct error *err)
{
    struct record record = {0};
    struct strings numbers = {0};
    const char *key;
    json_t *value;
    int status = 0;

    json_object_foreach (object, key, value) {
        enum column column = column_of(key);
        const char *text = json_is_false(value) ? "false" : json_string_value(value);

        if (json_is_number(value) && column == COLUMN_PORT) {
            strings_addf(&numbers, "%.17g", json_number_value(value));
            text = numbers.items[numbers.count - 1];
        }
        if (json_is_integer(value) && (column == COLUMN_INSTANCE || column == COLUMN_ID) &&
            r->c->rule == NAMING_IDS) {
            strings_addf(&numbers, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
            text = numbers.items[numbers.count - 1];
        }
        if (column_names_node(column) && json_is_string(value) && !r->blamed)
            r->blamed = text;
        if (status == 0)
            status = record_set(&record, column, text, err);
    }
    if (status == 0)
        status = record_add(&record, r->c, err);
    strings_free(&numbers);
    return status;
}

static int read_number(struct collector *c, json_int_t number, struct error *err)
{
    char *id = xasprintf("%" JSON_INTEGER_FORMAT, number);
    int status = collector_add(c, &(struct entry){.pattern = id}, err);

    free(id);
    return status;
}

/* What holds the nodes, or NULL if `object` is not a wrapper. */
static json_t *wrapped(json_t *object)
{
    static const char *const keys[] = {"data", "items", "nodes", "hosts", "instances", "ids"};

    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        json_t *inner = json_object_get(object, keys[i]);

        if (json_is_array(inner) || (i == 0 && json_is_object(inner)))
            return inner;
    }
    return NULL;
}

static int read_value(struct reader *r, json_t *json, bool in_list, struct error *err)
{
    json_t *item;
    size_t i;

    r->blamed = json_string_value(json);
    if (json_is_string(json))
        return collector_add(r->c, &(struct entry){.pattern = r->blamed}, err);
    if (json_is_integer(json))
        return read_number(r->c, json_integer_value(json), err);
    if (json_is_string(json_object_get(json, "opc-next-page"))) {
        r->blamed = "opc-next-page";
        return error_set(err, "this is only one page of the list; run oci with --all");
    }
    if (json_is_object(json))
        return !in_list && wrapped(json) ? read_value(r, wrapped(json), false, err)
                                         : read_object(r, json, err);
    if (!json_is_array(json) || (in_list && json_array_size(json) > 1))
        return error_set(err, "each item of the list must be a name or an object");
    json_array_foreach (json, i, item)
        if (read_value(r, item, true, err) < 0)
            return r->blamed ? -1 : error_prefix(err, "item %zu", i + 1);
    return 0;
}

static int line_at(const char *text, const char *place)
{
    int line = 1;

    while (text < place)
        line += *text++ == '\n';
    return line;
}

/* jansson keeps no positions, so the value is looked for. */
static int line_of(const char *text, const char *document, const char *value)
{
    char *quoted = xasprintf("\"%s\"", value ? value : "");
    const char *place = value ? strstr(document, quoted) : NULL;

    free(quoted);
    return line_at(text, place ? place : document);
}

static bool is_ansible(json_t *json)
{
    json_t *group;
    const char *key;

    if (wrapped(json))
        return false;
    json_object_foreach (json, key, group)
        if (json_object_get(group, "hosts") || json_object_get(group, "children"))
            return true;
    return false;
}

/* A loop over `oci ... get`, and `jq -c`, print one document after another. */
int read_json(struct collector *c, char *text, struct error *err)
{
    const char *at = text, *end = text + strlen(text);
    int status = 0;

    while (status == 0 && *(at += strspn(at, BLANK))) {
        struct reader r = {c};
        json_error_t problem;
        json_t *json = json_loadb(at, (size_t)(end - at),
                                  JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &problem);

        if (!json) {
            c->line = line_at(text, at) + problem.line - 1;
            return error_set(err, "not valid JSON: %s", problem.text);
        }
        if (c->roster.node_count == 0 && is_ansible(json)) {
            json_decref(json);
            return read_yaml(c, text, err); /* JSON is YAML, and that reader knows lines. */
        }
        status = read_value(&r, json, false, err);
        if (status < 0)
            c->line = line_of(text, at, r.blamed);
        json_decref(json);
        at += problem.position;
    }
    return status;
}
