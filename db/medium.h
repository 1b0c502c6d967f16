/* What the place where a database lies allows. Private to db/. */
#pragma once

#include "db/sql.h"

/* The name of the file system, if it is one that several machines may share; else NULL. */
const char *medium_shared(const struct db *db);

/* Whether both the file and its folder, which takes the journal, can be written. */
bool medium_is_writable(const struct db *db);

/* The size of the write-ahead log; UNKNOWN where there is none. */
int64_t medium_log_bytes(const struct db *db);

int64_t medium_bytes(const struct db *db);

/* Reopens a file that cannot be written, where need be, so that reading makes no file beside it. */
int medium_open_frozen(struct db *db, struct error *err);

/* Goes on with a private copy, which vanishes when it is closed. */
int medium_open_copy(struct db *db, struct error *err);
