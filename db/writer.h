/* Stores one campaign as it goes. */
#pragma once

#include "db/db.h"
#include "model/record.h"
#include "model/roster.h"

struct writer;

struct stored_setting {
    const char *name;
    char *json;
    bool bears_on_figures; /* campaigns that differ in it are not held against each other */
};

struct stored_settings {
    struct stored_setting *items;
    size_t count;
};

struct campaign_start {
    int parent; /* or UNKNOWN */
    const char *label;
    const struct roster *roster;
    const struct strings *options;   /* "name=value" */
    struct stored_settings settings; /* those in effect */
    const struct strings *passed_on; /* to a rerun of it; NULL for all of `options` */
};

/* Stores the campaign with its options and nodes, as one that did not finish. */
int writer_create(struct db *db, const struct campaign_start *start, struct writer **out,
                  struct error *err);

int writer_campaign(const struct writer *writer);

/* Before any record is stored: replaces the campaign's options and nodes, as after a launch. */
int writer_restart(struct writer *writer, const struct campaign_start *start, struct error *err);

/*
 * The records of one call are stored together or not at all, and in the order of the calls. After a
 * failure of any of these three, only writer_give_up and writer_destroy may follow.
 */

/* Copies the records for the next tick, and never waits. */
int writer_add(struct writer *writer, const struct record *records, size_t count,
               struct error *err);

/*
 * Commits what has been added; call it about once a second. While another program has the file,
 * that stays in memory for a later tick.
 */
int writer_tick(struct writer *writer, struct error *err);

/*
 * Commits what has been added and these records, of which there may be none. It waits for the
 * file. After writer_add, nothing else may use the database until this has been called.
 */
int writer_store(struct writer *writer, const struct record *records, size_t count,
                 struct error *err);

/*
 * Says why the campaign's end cannot be stored. That becomes one of its notes: in the file if there
 * is room, and for this process's queries in any case.
 */
void writer_give_up(struct writer *writer, const char *why);

/* Drops what was not committed. Accepts NULL. */
void writer_destroy(struct writer *writer);
