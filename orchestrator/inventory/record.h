/* A node as named fields: a row of a table, or an object in JSON. */
#pragma once

#include "inventory/collector.h"

enum column {
    COLUMN_INSTANCE,
    COLUMN_ID,
    COLUMN_HOST,
    COLUMN_NAME,
    COLUMN_ADDRESS,
    COLUMN_PUBLIC_ADDRESS,
    COLUMN_USER,
    COLUMN_PORT,
    COLUMN_GROUP,
    COLUMN_SHAPE,
    COLUMN_STATE,
    COLUMN_PRIMARY,
    COLUMN_UNKNOWN,
};

/* Case, spaces and punctuation do not count: "Private IP" is private-ip. */
enum column column_of(const char *heading);

bool column_names_node(enum column column);

/* Zero it to start. It borrows its values. */
struct record {
    const char *values[COLUMN_UNKNOWN];
};

/* An empty value says nothing. Two values for one column must be the same. */
int record_set(struct record *record, enum column column, const char *value, struct error *err);

/* Adds its node, unless it is of something that is gone or is no node's own. */
int record_add(const struct record *record, struct collector *c, struct error *err);
