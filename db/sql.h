/* Statements with bound values. Private to db/. */
#pragma once

#include "common/schema.h"
#include <math.h>
#include <sqlite3.h>

enum {
    SQL_WAIT_MS = 20000 /* for another program to let go of the file */
};

struct db {
    sqlite3 *handle;
    char *path;
    char *caution;
    bool readers_block_writers; /* it has a rollback journal */
    struct statement {
        const char *sql;
        sqlite3_stmt *prepared;
    } * statements;
    size_t statement_count;
    int64_t clock_offset_ms; /* from clock_now_ms to the time of day, when it was opened */
    struct waiting {
        int limit_ms;
        int64_t since_ms;
        bool (*go_on)(void *user, int64_t waited_ms); /* see db_wait_longer */
        void *user;
    } waiting;
    struct given_up {
        int64_t campaign;
        char *why; /* see writer_give_up */
    } given_up;
};

/* NULL text, a negative integer and a NAN are bound as NULL. */
struct value {
    enum value_type {
        VALUE_END,
        VALUE_NULL,
        VALUE_INTEGER,
        VALUE_REAL,
        VALUE_TEXT
    } type;
    union {
        int64_t integer;
        double real;
        const char *text;
    };
};

// clang-format off
#define INTEGER(x) {VALUE_INTEGER, .integer = (x)}
#define REAL(x) {VALUE_REAL, .real = (x)}
#define TEXT(x) {VALUE_TEXT, .text = (x)}
#define VALUES(...) ((const struct value[]){__VA_ARGS__, {VALUE_END}})
// clang-format on

/* `sql` is a string literal throughout, since statements are cached by its address. */

/* Calls `read_row`, which may be NULL, at each row. For more rows than should be held at once. */
typedef void row_reader(sqlite3_stmt *statement, void *into);
int sql_each(struct db *db, const char *sql, const struct value *values, row_reader *read_row,
             void *into, struct error *err);

/* Runs a statement that gives no rows. `values` may be NULL. */
int sql_run(struct db *db, const char *sql, const struct value *values, struct error *err);

/* The first column of the first row; UNKNOWN where there is no row or it is NULL. */
int sql_integer(struct db *db, const char *sql, const struct value *values, int64_t *out,
                struct error *err);

/* Appends the first column of every row. */
int sql_strings(struct db *db, const char *sql, const struct value *values, struct strings *out,
                struct error *err);

/*
 * Appends a struct for each row to the array whose address is `items`, filling each field from the
 * column of its name. The caller frees the array also after a failure.
 */
int sql_rows(struct db *db, const char *sql, const struct value *values,
             const struct schema *schema, void *items, size_t *count, struct error *err);

/* The same for one row, into a struct. Where there is no row, `out` stays as it is. */
int sql_row(struct db *db, const char *sql, const struct value *values, const struct schema *schema,
            void *out, struct error *err);

/* Sets `err` to SQLite's last error, with the file's name. */
int sql_error(struct db *db, struct error *err);

/* The same for damage that SQLite did not report as an error. */
int sql_damage(struct db *db, const char *sign, struct error *err);

/* Sets up a connection that has just been opened. */
void sql_configure(struct db *db);

/* Closes the connection, with its statements. */
void sql_disconnect(struct db *db);

/* Begins a transaction that writes. Its commit then has nobody to wait for. */
int sql_begin_writing(struct db *db, struct error *err);

/* The same, but returns 1 if it has begun, and 0 if another program still has the file. */
int sql_try_to_write(struct db *db, int wait_ms, struct error *err);

/* Commits when `status` is 0 and rolls back otherwise. Returns the status of the whole. */
int sql_end_transaction(struct db *db, int status, struct error *err);

/*
 * The time to store, in seconds since 1970. It goes on steadily from when the file was opened,
 * whatever is done to the system's clock, so a campaign's times are in order and give its
 * durations.
 */
int64_t sql_now_s(const struct db *db);

/* A column of the row at hand, valid until the next row. */
static inline const char *sql_text(sqlite3_stmt *row, int column)
{
    return (const char *)sqlite3_column_text(row, column);
}

static inline double sql_real(sqlite3_stmt *row, int column)
{
    return sqlite3_column_type(row, column) == SQLITE_NULL ? NAN
                                                           : sqlite3_column_double(row, column);
}

/*
 * The value of `campaigns.place`: where a process ID means one process. Containers may share a
 * host's name, and not its IDs. The caller frees it.
 */
char *sql_pid_namespace(void);

/* The rows of the machine that was last called ?1, and of any other that was ever called so. */
#define NODE_ROWS                                                                                  \
    "SELECT id FROM nodes WHERE name = ?1 OR machine ="                                            \
    " (SELECT machine FROM nodes WHERE name = ?1 ORDER BY campaign DESC LIMIT 1)"

/* The pairs `p`, attempts `t` and measurements `m` of a node's row. More conditions may follow. */
#define MEASUREMENTS_OF(node)                                                                      \
    " FROM pairs p JOIN attempts t ON t.pair = p.id JOIN measurements m ON m.attempt = t.id"       \
    " WHERE (p.a = " node " OR p.b = " node ")"
