#include "report/short_names.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/hostlist.h"
#include "model/roster.h"

enum {
    SHORT_ID_BYTES = 16 /* an ID of no more is as easy to read as a name */
};

static void add_length(struct short_names *names, size_t length)
{
    size_t at = 0;

    while (at < names->length_count && names->lengths[at] > length)
        at++;
    if (at < names->length_count && names->lengths[at] == length)
        return;
    (void)APPEND(names->lengths, names->length_count);
    memmove(names->lengths + at + 1, names->lengths + at,
            (names->length_count - 1 - at) * sizeof *names->lengths);
    names->lengths[at] = length;
}

static void count_use(struct string_map *uses, const char *word)
{
    if (word)
        string_map_set(uses, word, string_map_get(uses, word, 0) + 1);
}

struct short_names short_names_create(const struct campaign_rows *rows)
{
    struct short_names names = {0};
    struct string_map uses = {0};

    for (size_t i = 0; i < rows->node_count; i++) {
        count_use(&uses, rows->nodes[i].id);
        count_use(&uses, rows->nodes[i].name);
    }
    for (size_t i = 0; i < rows->node_count; i++) {
        const struct node_row *node = &rows->nodes[i];
        size_t length = strlen(node->id);

        if (!node->name || length <= SHORT_ID_BYTES || length <= strlen(node->name) ||
            string_map_get(&uses, node->name, 0) != 1)
            continue;
        string_map_set(&names.by_id, node->id, names.count);
        string_map_set(&names.by_name, node->name, names.count);
        *APPEND(names.items, names.count) = (struct short_name){
            xstrdup(node->id), xstrdup(node->name), node->status != NODE_GOOD && !node->partner};
        add_length(&names, length);
    }
    string_map_free(&uses);
    return names;
}

void short_names_free(struct short_names *names)
{
    for (size_t i = 0; i < names->count; i++) {
        free(names->items[i].id);
        free(names->items[i].name);
    }
    free(names->items);
    free(names->lengths);
    string_map_free(&names->by_id);
    string_map_free(&names->by_name);
}

const char *short_names_id(const struct short_names *names, const char *shown)
{
    size_t place = string_map_get(&names->by_name, shown, names->count);

    return place < names->count ? names->items[place].id : shown;
}

static const char *name_of(const struct short_names *names, const char *id)
{
    size_t place = string_map_get(&names->by_id, id, names->count);

    return place < names->count ? names->items[place].name : NULL;
}

/* Whether a name that came before `at` would go on there. A full stop may end a sentence. */
static bool goes_on(const char *at)
{
    return isalnum((unsigned char)*at) ||
           (*at && strchr("-_./", *at) && isalnum((unsigned char)at[1]));
}

/* These two add the names for what `text` starts with, and return its length; else 0. */

static size_t replace_id(const struct short_names *names, const char *text, size_t left,
                         struct buffer *out)
{
    for (size_t i = 0; i < names->length_count; i++) {
        size_t length = names->lengths[i];
        const char *name;
        char *id;

        if (length > left || goes_on(text + length))
            continue;
        id = xstrndup(text, length);
        name = name_of(names, id);
        free(id);
        if (name) {
            buffer_printf(out, "%s", name);
            return length;
        }
    }
    return 0;
}

/* IDs that end in a number are folded as any names are: "projects/p/instances/vm[1-4]". */
static size_t replace_range(const struct short_names *names, const char *text, struct buffer *out)
{
    size_t stem = strcspn(text, "[" HOSTLIST_SEPARATORS), length = 0;
    const char *end = text[stem] == '[' ? strchr(text + stem, ']') : NULL;
    char *pattern = end ? xstrndup(text, (size_t)(end + 1 - text)) : NULL;
    struct strings ids = {0}, shown = {0};
    struct error ignored;

    if (pattern &&
        hostlist_expand_pattern(pattern, HOSTLIST_PDSH, ROSTER_NODES_MAX, &ids, &ignored) == 0) {
        for (size_t i = 0; i < ids.count; i++) {
            const char *name = name_of(names, ids.items[i]);

            strings_add(&shown, name ? name : ids.items[i]);
            length = name ? strlen(pattern) : length;
        }
    }
    if (length) {
        char *folded = hostlist_fold(&shown, 0);

        buffer_printf(out, "%s", folded);
        free(folded);
    }
    strings_free(&ids);
    strings_free(&shown);
    free(pattern);
    return length;
}

void short_names_apply_to_text(const struct short_names *names, char **text)
{
    size_t total = *text ? strlen(*text) : 0;
    struct buffer out = {0};

    if (!names->count || total <= SHORT_ID_BYTES)
        return;
    for (size_t at = 0; at < total;) {
        const char *here = *text + at;
        size_t length = 0;

        if (at == 0 || !goes_on(here - 1)) {
            length = replace_id(names, here, total - at, &out);
            length = length ? length : replace_range(names, here, &out);
        }
        if (!length)
            buffer_add(&out, here, ++length);
        at += length;
    }
    free(*text);
    *text = buffer_take(&out);
}

static void apply_to_field(const struct short_names *names, const struct field *field, char *value)
{
    void *at = value + field->offset;

    switch (field->type) {
    case FIELD_TEXT:
    case FIELD_NAME:
        short_names_apply_to_text(names, at);
        break;
    case FIELD_STRINGS:
        for (size_t i = 0; i < ((struct strings *)at)->count; i++)
            short_names_apply_to_text(names, &((struct strings *)at)->items[i]);
        break;
    case FIELD_OBJECT:
        short_names_apply(names, field->schema, at);
        break;
    case FIELD_LIST:
        for (size_t i = 0; i < *(size_t *)(void *)(value + field->count_offset); i++)
            short_names_apply(names, field->schema, *(char **)at + i * field->schema->size);
        break;
    default:
        break;
    }
}

void short_names_apply(const struct short_names *names, const struct schema *schema, void *value)
{
    for (size_t i = 0; names->count && i < schema->field_count; i++)
        apply_to_field(names, &schema->fields[i], value);
}
