/* The database file: opening it, and bringing it to the current format. */
#pragma once

#include <stdint.h>

#include "common/error.h"

struct db;

enum db_mode {
    DB_CREATE,       /* make the file and its folders if need be */
    DB_EMPTY_IF_NONE /* a file that does not exist reads as one with no campaigns */
};

/*
 * A file that is not railcheck's, is damaged, or is from a newer release is refused and left
 * untouched. Only DB_CREATE refuses one that is read-only.
 */
int db_open(const char *path, enum db_mode mode, struct db **out, struct error *err);

/* Accepts NULL. */
void db_close(struct db *db);

const char *db_path(const struct db *db);

/* The size of the file, without its log. */
int64_t db_bytes(const struct db *db);

/* What a user who writes to this file should know of its file system, or NULL. */
const char *db_caution(const struct db *db);

/* Looks at every page. Opening does so only where that is quick, or before a migration. */
int db_verify(struct db *db, struct error *err);
