#include "db/sql.h"

#include <limits.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/stop_signals.h"
#include "model/terms.h"

enum {
    WAIT_STEP_NS = 5000000
};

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

/* Returns whether a signal to stop came meanwhile. It then takes its usual course. */
static bool pause_for_signal(void)
{
    sigset_t stops, before;
    int number;

    sigemptyset(&stops);
    for (size_t i = 0; i < STOP_SIGNAL_COUNT; i++)
        if (stop_signal_at(i))
            sigaddset(&stops, stop_signal_at(i));
    sigprocmask(SIG_BLOCK, &stops, &before);
    number = sigtimedwait(&stops, NULL, &(struct timespec){.tv_nsec = WAIT_STEP_NS});
    sigprocmask(SIG_SETMASK, &before, NULL);
    return number > 0 && raise(number) == 0;
}

static int on_busy(void *user, int calls_before)
{
    struct waiting *waiting = user;
    int64_t waited_ms;
    bool longer;

    if (calls_before == 0)
        waiting->since_ms = clock_now_ms();
    waited_ms = clock_now_ms() - waiting->since_ms;
    longer = waiting->go_on && waiting->go_on(waiting->user, waited_ms);
    if (waited_ms >= waiting->limit_ms && !longer)
        return false;
    if (pause_for_signal())
        waiting->go_on = NULL;
    return true;
}

/* is_term(NAME) in SQL: whether an option can be part of a finding's demand. */
static void is_term(sqlite3_context *context, int count, sqlite3_value **names)
{
    (void)count;
    sqlite3_result_int(context, terms_include((const char *)sqlite3_value_text(names[0])));
}

void sql_configure(struct db *db)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    db->clock_offset_ms = (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000 - clock_now_ms();
    db->waiting.limit_ms = SQL_WAIT_MS;
    sqlite3_busy_handler(db->handle, on_busy, &db->waiting);
    /* Or a statement on a table with a partial index is prepared anew each time that it is bound.
     */
    sqlite3_db_config(db->handle, SQLITE_DBCONFIG_ENABLE_QPSG, 1, NULL);
    sqlite3_create_function(db->handle, "is_term", 1, SQLITE_UTF8, NULL, is_term, NULL, NULL);
}

int64_t sql_now_s(const struct db *db)
{
    return (clock_now_ms() + db->clock_offset_ms) / 1000;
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

static int bind_text(sqlite3_stmt *statement, int place, const char *text)
{
    size_t length = strlen(text);
    unsigned char bits = 0;

    for (size_t i = 0; i < length; i++)
        bits |= (unsigned char)text[i];
    if (bits < 0x80)
        return sqlite3_bind_text64(statement, place, text, length, SQLITE_STATIC, SQLITE_UTF8);
    return sqlite3_bind_text(statement, place, text_valid_utf8(text, length), -1, free);
}

static int bind(sqlite3_stmt *statement, int place, const struct value *value)
{
    if (value->type == VALUE_INTEGER && value->integer >= 0)
        return sqlite3_bind_int64(statement, place, value->integer);
    if (value->type == VALUE_REAL && isfinite(value->real))
        return sqlite3_bind_double(statement, place, value->real);
    if (value->type == VALUE_TEXT && value->text)
        return bind_text(statement, place, value->text);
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

int sql_row(struct db *db, const char *sql, const struct value *values, const struct schema *schema,
            void *out, struct error *err)
{
    char *rows = NULL;
    size_t count = 0;
    int status = sql_rows(db, sql, values, schema, &rows, &count, err);

    if (count)
        memcpy(out, rows, schema->size);
    for (size_t i = 1; i < count; i++)
        schema_free(schema, rows + i * schema->size);
    free(rows);
    return status;
}

int sql_begin_writing(struct db *db, struct error *err)
{
    return sql_run(db, "BEGIN EXCLUSIVE", NULL, err);
}

int sql_try_to_write(struct db *db, int wait_ms, struct error *err)
{
    struct waiting usual = db->waiting;
    int status;

    db->waiting = (struct waiting){wait_ms};
    status = sql_begin_writing(db, err);
    db->waiting = usual;
    if (status == 0)
        return 1;
    return sqlite3_errcode(db->handle) == SQLITE_BUSY ? 0 : -1;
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
