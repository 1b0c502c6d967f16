/* The database file: opening it, and bringing it to the current format. */
#pragma once

#include <stdbool.h>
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

/*
 * Before db_open: keeps other users out of the file, the files beside it and its folder, whether
 * they exist or DB_CREATE has it make them.
 */
int db_make_private(const char *path, enum db_mode mode, struct error *err);

/*
 * A statement waits 20 s for another program to let go of the file, and from now on also for as
 * long as `go_on` returns true. That is asked every few milliseconds of a wait, until a signal to
 * stop comes in one.
 */
void db_wait_longer(struct db *db, bool (*go_on)(void *user, int64_t waited_ms), void *user);

/* Accepts NULL. */
void db_close(struct db *db);

const char *db_path(const struct db *db);

/* The size of the file, without its log. */
int64_t db_bytes(const struct db *db);

/* What a user who writes to this file should know of its file system, or NULL. */
const char *db_caution(const struct db *db);

/* Looks at every page. Opening does so only where that is quick, or before a migration. */
int db_verify(struct db *db, struct error *err);
