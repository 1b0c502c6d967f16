/* The database file: opening it, and bringing it to the current format. */
#pragma once

#include "protocol/error.h"

struct db;

enum db_mode {
    DB_CREATE,       /* make the file and its folders if need be */
    DB_EMPTY_IF_NONE /* a file that does not exist reads as one with no campaigns */
};

/* A file that is not railcheck's, or is from a newer release, is refused and left untouched. */
int db_open(const char *path, enum db_mode mode, struct db **out, struct error *err);

/* Accepts NULL. */
void db_close(struct db *db);

const char *db_path(const struct db *db);
