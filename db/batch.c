#include "db/batch.h"

#include <stdlib.h>
#include <string.h>

enum {
    SHARED_MAX = 4096, /* Where nodes have little in common, remembering would only cost memory. */
    KEPT_BYTES = 4 << 20,
};

/* In `waiting`, each step is followed by its values: a byte for the type, and then the content. */
struct step {
    const char *find;
    const char *sql;
    batch_function *function;
    int64_t placeholder; /* or 0 */
};

static void add_step(struct batch *batch, struct step step, const struct value *values)
{
    size_t most = sizeof step + 1;
    const struct value *v;
    char *at;

    for (v = values; v->type != VALUE_END; v++)
        most += 1 + (v->type == VALUE_TEXT && v->text ? strlen(v->text) + 1 : sizeof v->integer);
    if (batch->waiting.length + most > batch->waiting.capacity) {
        batch->waiting.capacity = 2 * (batch->waiting.length + most);
        batch->waiting.data = xreallocarray(batch->waiting.data, batch->waiting.capacity, 1);
    }
    at = mempcpy(batch->waiting.data + batch->waiting.length, &step, sizeof step);
    for (v = values; v->type != VALUE_END; v++) {
        bool null = v->type == VALUE_NULL || (v->type == VALUE_TEXT && !v->text);

        *at++ = (char)(null ? VALUE_NULL : v->type);
        if (!null)
            at = v->type == VALUE_TEXT ? stpcpy(at, v->text) + 1
                                       : mempcpy(at, &v->integer, sizeof v->integer);
    }
    *at++ = VALUE_END;
    batch->waiting.length = (size_t)(at - batch->waiting.data);
}

void batch_add(struct batch *batch, const char *sql, const struct value *values)
{
    add_step(batch, (struct step){.sql = sql}, values);
}

void batch_call(struct batch *batch, batch_function *function, const struct value *values)
{
    add_step(batch, (struct step){.function = function}, values);
}

/* Placeholders count up from INT64_MIN, far from any id and from UNKNOWN. */
int64_t batch_find_or_insert(struct batch *batch, const char *find, const char *insert,
                             const struct value *values)
{
    int64_t placeholder = INT64_MIN + (int64_t)batch->id_count;

    *APPEND(batch->ids, batch->id_count) = UNKNOWN;
    add_step(batch, (struct step){find, insert, .placeholder = placeholder}, values);
    return placeholder;
}

int64_t batch_insert(struct batch *batch, const char *sql, const struct value *values)
{
    return batch_find_or_insert(batch, NULL, sql, values);
}

int64_t batch_id(const struct batch *batch, int64_t placeholder)
{
    return placeholder < INT64_MIN + (int64_t)batch->id_count ? batch->ids[placeholder - INT64_MIN]
                                                              : placeholder;
}

/* Ten bytes, none of them NUL. */
static void add_to_key(struct buffer *key, uint64_t number)
{
    unsigned char bytes[10];

    for (size_t i = 0; i < sizeof bytes; i++, number >>= 7)
        bytes[i] = (unsigned char)(number | 0x80);
    buffer_add(key, bytes, sizeof bytes);
}

int64_t batch_share(struct batch *batch, const char *find, const char *insert,
                    const struct value *values)
{
    size_t place;

    batch->key.length = 0;
    add_to_key(&batch->key, (uintptr_t)find);
    for (const struct value *v = values; v->type != VALUE_END; v++) {
        size_t length = v->type == VALUE_TEXT && v->text ? strlen(v->text) + 1 : 0;

        add_to_key(&batch->key, v->type == VALUE_TEXT ? length : (uint64_t)v->integer);
        if (length)
            buffer_add(&batch->key, v->text, length - 1);
    }
    place = string_map_get(&batch->shared, batch->key.data, batch->id_count);
    if (place < batch->id_count)
        return INT64_MIN + (int64_t)place;
    if (++batch->shared_count % SHARED_MAX == 0)
        string_map_free(&batch->shared);
    string_map_set(&batch->shared, batch->key.data, place);
    return batch_find_or_insert(batch, find, insert, values);
}

struct values {
    struct value *items;
    size_t capacity;
};

/* Returns where the next step starts. */
static const char *read_values(const struct batch *batch, const char *at, struct values *out)
{
    for (size_t i = 0;; i++) {
        struct value *v = i < out->capacity ? &out->items[i] : APPEND(out->items, out->capacity);

        v->type = (enum value_type)at[0];
        at++;
        if (v->type == VALUE_END)
            return at;
        if (v->type == VALUE_TEXT) {
            v->text = at;
            at += strlen(at) + 1;
        } else if (v->type != VALUE_NULL) {
            memcpy(&v->integer, at, sizeof v->integer);
            at += sizeof v->integer;
        }
        if (v->type == VALUE_INTEGER)
            v->integer = batch_id(batch, v->integer);
    }
}

static int run_step(struct batch *batch, struct db *db, const struct step *step,
                    const struct value *values, struct error *err)
{
    int64_t id = UNKNOWN;

    if (step->function)
        return step->function(db, values, err);
    if ((step->find && sql_integer(db, step->find, values, &id, err) < 0) ||
        (id == UNKNOWN && sql_run(db, step->sql, values, err) < 0))
        return -1;
    if (id == UNKNOWN && sqlite3_changes(db->handle))
        id = sqlite3_last_insert_rowid(db->handle);
    if (step->placeholder)
        batch->ids[step->placeholder - INT64_MIN] = id;
    return 0;
}

int batch_run(struct batch *batch, struct db *db, struct error *err)
{
    const char *at = batch->waiting.data, *end = END_OF(at, batch->waiting.length);
    struct values values = {0};
    int status = 0;

    while (status == 0 && at < end) {
        struct step step;

        memcpy(&step, at, sizeof step);
        at = read_values(batch, at + sizeof step, &values);
        status = run_step(batch, db, &step, values.items, err);
    }
    free(values.items);
    batch->waiting.length = 0;
    if (batch->waiting.capacity > KEPT_BYTES)
        buffer_free(&batch->waiting);
    return status;
}

void batch_free(struct batch *batch)
{
    buffer_free(&batch->waiting);
    buffer_free(&batch->key);
    string_map_free(&batch->shared);
    free(batch->ids);
    *batch = (struct batch){0};
}
