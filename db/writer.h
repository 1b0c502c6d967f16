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

/* Stores all of the records or none. After a failure the writer must not be used again. */
int writer_store(struct writer *writer, const struct record *records, size_t count,
                 struct error *err);

/* Accepts NULL. */
void writer_destroy(struct writer *writer);
