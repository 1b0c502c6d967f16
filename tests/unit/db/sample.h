/* A small campaign of the nodes a, b and c that has a record of every kind. */
#pragma once

#include "db/query.h"
#include "db/writer.h"
#include "tests/unit/protocol/scratch.h"

/* Fails the test with the error's text. */
void assert_done(int status, const struct error *err);

struct db *sample_open(const char *path);
struct writer *sample_start(struct db *db);

/* Stores all of its records as one batch, with `said` wherever a node's words can get. */
int sample_store(struct writer *writer, const char *said, struct error *err);

/* Starts a campaign, stores it, and returns its number. */
int sample_add(struct db *db, const char *said);

/* What another program gets from the file: "x|y; x|y", with "-" for NULL. The caller frees it. */
char *sample_sql(const char *path, const char *sql);
