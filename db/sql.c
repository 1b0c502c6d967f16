#include "db/sql.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int sql_damage(struct db *db, const char *sign, struct error *err)
{
    return error_set(err,
                     "database %s is damaged: %s; restore a copy, or save what is left with "
                     "sqlite3's .recover",
                     db->path, sign);
}

int sql_error(struct db *db, struct error *err)
{
    int code = sqlite3_errcode(db->handle);

    if (code == SQLITE_CORRUPT)
        return sql_damage(db, sqlite3_errmsg(db->handle), err);
    if (code == SQLITE_CANTOPEN && sqlite3_system_errno(db->handle))
        return error_errno(err, sqlite3_system_errno(db->handle), "cannot open database %s",
                           db->path);
    return error_set(err, "database %s: %s%s", db->path, sqlite3_errmsg(db->handle),
                     code == SQLITE_BUSY ? "; another program has not let go of it" : "");
}

void sql_disconnect(struct db *db)
{
    for (size_t i = 0; i < db->statement_count; i++)
        sqlite3_finalize(db->statements[i].prepared);
    sqlite3_close(db->handle);
    free(db->statements);
    db->handle = NULL;
    db->statements = NULL;
    db->statement_count = 0;
}

static sqlite3_stmt *prepare(struct db *db, const char *sql)
{
    sqlite3_stmt *prepared;

    for (size_t i = 0; i < db->statement_count; i++)
        if (db->statements[i].sql == sql)
            return db->statements[i].prepared;
    if (sqlite3_prepare_v2(db->handle, sql, -1, &prepared, NULL) != SQLITE_OK)
        return NULL;
    *APPEND(db->statements, db->statement_count) = (struct statement){sql, prepared};
    return prepared;
}

static int bind(sqlite3_stmt *statement, int place, const struct value *value)
{
    if (value->type == VALUE_INTEGER && value->integer >= 0)
        return sqlite3_bind_int64(statement, place, value->integer);
    if (value->type == VALUE_REAL && isfinite(value->real))
        return sqlite3_bind_double(statement, place, value->real);
    if (value->type == VALUE_TEXT && value->text)
        return sqlite3_bind_text(statement, place,
                                 text_valid_utf8(value->text, strlen(value->text)), -1, free);
    return sqlite3_bind_null(statement, place);
}

int sql_each(struct db *db, const char *sql, const struct value *values, row_reader *read_row,
             void *into, struct error *err)
{
    sqlite3_stmt *statement = prepare(db, sql);
    int code = SQLITE_OK, status;

    if (!statement)
        return sql_error(db, err);
    for (int i = 0; code == SQLITE_OK && values && values[i].type != VALUE_END; i++)
        code = bind(statement, i + 1, &values[i]);
    if (code == SQLITE_OK)
        while ((code = sqlite3_step(statement)) == SQLITE_ROW)
            if (read_row)
                read_row(statement, into);
    status = code == SQLITE_DONE ? 0 : sql_error(db, err);
    sqlite3_reset(statement);
    return status;
}

int sql_run(struct db *db, const char *sql, const struct value *values, struct error *err)
{
    return sql_each(db, sql, values, NULL, NULL, err);
}

static void read_integer(sqlite3_stmt *statement, void *into)
{
    if (sqlite3_column_type(statement, 0) != SQLITE_NULL)
        *(int64_t *)into = sqlite3_column_int64(statement, 0);
}

int sql_integer(struct db *db, const char *sql, const struct value *values, int64_t *out,
                struct error *err)
{
    *out = UNKNOWN;
    return sql_each(db, sql, values, read_integer, out, err);
}

static const char *column_text(sqlite3_stmt *statement, int column)
{
    const char *text = (const char *)sqlite3_column_text(statement, column);

    return text ? text : "";
}

static void read_string(sqlite3_stmt *statement, void *into)
{
    strings_add(into, column_text(statement, 0));
}

int sql_strings(struct db *db, const char *sql, const struct value *values, struct strings *out,
                struct error *err)
{
    return sql_each(db, sql, values, read_string, out, err);
}

static void read_json_strings(const char *text, struct strings *into)
{
    json_t *list = json_loads(text, 0, NULL);

    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_is_string(json_array_get(list, i)))
            strings_add(into, json_string_value(json_array_get(list, i)));
    json_decref(list);
}

static void read_field(sqlite3_stmt *statement, int column, const struct field *field, void *at)
{
    int word;

    switch (field->type) {
    case FIELD_BOOL:
        *(bool *)at = sqlite3_column_int(statement, column) != 0;
        break;
    case FIELD_INT:
        *(int *)at = sqlite3_column_int(statement, column);
        break;
    case FIELD_INT64:
        *(int64_t *)at = sqlite3_column_int64(statement, column);
        break;
    case FIELD_REAL:
        *(double *)at = sqlite3_column_double(statement, column);
        break;
    case FIELD_TEXT:
    case FIELD_NAME:
        *(char **)at = xstrdup(column_text(statement, column));
        break;
    case FIELD_ENUM: /* The first word of each table is the one that claims least. */
        word = names_find(field->names, column_text(statement, column));
        *(int *)at = word < 0 ? 0 : word;
        break;
    case FIELD_STRINGS:
        read_json_strings(column_text(statement, column), at);
        break;
    case FIELD_JSON:
        *(json_t **)at = json_loads(column_text(statement, column), 0, NULL);
        break;
    case FIELD_OBJECT:
    case FIELD_LIST:
        break;
    }
}

/* For each column, the schema's field of that name or NULL. It is worked out at the first row. */
static const struct field **match_columns(sqlite3_stmt *statement, const struct schema *schema)
{
    int count = sqlite3_column_count(statement);
    const struct field **fields = xcalloc((size_t)count, sizeof(void *));

    for (int column = 0; column < count; column++) {
        const char *name = sqlite3_column_name(statement, column);

        for (size_t i = 0; i < schema->field_count && !fields[column]; i++)
            if (*schema->fields[i].key == *name && text_equal(schema->fields[i].key, name))
                fields[column] = &schema->fields[i];
    }
    return fields;
}

struct row_list {
    const struct schema *schema;
    void **items;
    size_t *count;
    const struct field **fields;
};

static void read_struct(sqlite3_stmt *statement, void *into)
{
    struct row_list *list = into;
    const struct schema *schema = list->schema;
    char *row;

    if (!list->fields)
        list->fields = match_columns(statement, schema);
    *list->items = array_grow(*list->items, *list->count, schema->size);
    row = (char *)*list->items + (*list->count)++ * schema->size;
    schema_init(schema, row);
    for (int column = 0; column < sqlite3_column_count(statement); column++) {
        const struct field *field = list->fields[column];

        if (field && sqlite3_column_type(statement, column) != SQLITE_NULL)
            read_field(statement, column, field, row + field->offset);
    }
}

int sql_rows(struct db *db, const char *sql, const struct value *values,
             const struct schema *schema, void *items, size_t *count, struct error *err)
{
    struct row_list list = {schema, items, count};
    int status = sql_each(db, sql, values, read_struct, &list, err);

    free(list.fields);
    return status;
}

int sql_end_transaction(struct db *db, int status, struct error *err)
{
    if (status == 0 && sql_run(db, "COMMIT", NULL, err) == 0)
        return 0;
    sqlite3_exec(db->handle, "ROLLBACK", NULL, NULL, NULL);
    return -1;
}

char *sql_pid_namespace(void)
{
    char host[HOST_NAME_MAX + 1] = "", space[64] = "";

    if (gethostname(host, sizeof host - 1) < 0 ||
        readlink("/proc/self/ns/pid", space, sizeof space - 1) < 0)
        return NULL;
    return xasprintf("%s %s", host, space);
}
