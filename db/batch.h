/*
 * Statements that wait in memory, with copies of their values, to be run later in their order.
 * Adding one cannot fail and does not touch the file. Private to db/.
 */
#pragma once

#include "common/string_map.h"
#include "db/sql.h"

/* Zero it to start. */
struct batch {
    struct buffer waiting;
    int64_t *ids; /* for each placeholder, once its statement has run */
    size_t id_count;
    struct string_map shared; /* the placeholders of batch_share, by their values */
    size_t shared_count;
    struct buffer key;
};

void batch_add(struct batch *batch, const char *sql, const struct value *values);

/*
 * Returns a placeholder for the id of the new row, which later statements of this batch may use as
 * an INTEGER. It stands for NULL if the statement adds no row.
 */
int64_t batch_insert(struct batch *batch, const char *sql, const struct value *values);

/* The same for the row that `find` selects, or else a new one. Both take the same values. */
int64_t batch_find_or_insert(struct batch *batch, const char *find, const char *insert,
                             const struct value *values);

/* The same for a row that many nodes share: the file is asked once for equal values. */
int64_t batch_share(struct batch *batch, const char *find, const char *insert,
                    const struct value *values);

/* For work that one statement cannot do. */
typedef int batch_function(struct db *db, const struct value *values, struct error *err);
void batch_call(struct batch *batch, batch_function *function, const struct value *values);

/* Runs all that waits. Call it inside a transaction, and roll that back after a failure. */
int batch_run(struct batch *batch, struct db *db, struct error *err);

/* The id that a placeholder stands for, once its statement has run. Other numbers stay as they are.
 */
int64_t batch_id(const struct batch *batch, int64_t placeholder);

void batch_free(struct batch *batch);
