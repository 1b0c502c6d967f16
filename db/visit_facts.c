/* A node's stored facts, which may be those of an earlier release. */
#include "db/sql.h"
#include "db/visit.h"

/* An object that was added since is there, with nothing known in it. */
static void add_absent_objects(const struct schema *schema, json_t *json)
{
    for (const struct field *f = schema->fields; f < schema->fields + schema->field_count; f++) {
        const json_t *list = f->type == FIELD_LIST ? json_object_get(json, f->key) : NULL;

        if (f->type == FIELD_OBJECT && !json_object_get(json, f->key))
            json_object_set_new(json, f->key, json_object());
        if (f->type == FIELD_OBJECT)
            add_absent_objects(f->schema, json_object_get(json, f->key));
        for (size_t i = 0; i < json_array_size(list); i++)
            add_absent_objects(f->schema, json_array_get(list, i));
    }
}

int visit_facts(struct db *db, const struct visit *visit, struct node_facts *out, struct error *err)
{
    struct strings text = {0};
    int status = sql_strings(db, "SELECT facts FROM v_nodes WHERE serial = ? AND facts IS NOT NULL",
                             VALUES(INTEGER(visit->id)), &text, err);
    json_t *json = text.count ? json_loads(text.items[0], 0, NULL) : NULL;

    schema_init(&node_facts_schema, out);
    add_absent_objects(&node_facts_schema, json);
    if (json && schema_decode(&node_facts_schema, json, out, err) < 0)
        status = error_prefix(err, "database %s: the facts of %s in campaign %d", db->path,
                              visit->name, visit->campaign);
    json_decref(json);
    strings_free(&text);
    return status;
}
