#include "db/earlier_json.h"

static void add_absent_objects(const struct schema *schema, json_t *json)
{
    for (const struct field *f = schema->fields; f < END_OF(schema->fields, schema->field_count);
         f++) {
        const json_t *list = f->type == FIELD_LIST ? json_object_get(json, f->key) : NULL;

        if (f->type == FIELD_OBJECT && !json_object_get(json, f->key))
            json_object_set_new(json, f->key, json_object());
        if (f->type == FIELD_OBJECT)
            add_absent_objects(f->schema, json_object_get(json, f->key));
        for (size_t i = 0; i < json_array_size(list); i++)
            add_absent_objects(f->schema, json_array_get(list, i));
    }
}

int earlier_json_decode(const struct schema *schema, json_t *json, void *value, struct error *err)
{
    add_absent_objects(schema, json);
    return schema_decode(schema, json, value, err);
}
