/* A list of structs as an aligned table, as JSON or as CSV. The schema's keys are the columns. */
#pragma once

#include "report/format.h"

/* Fields that are objects or lists of objects appear only in JSON. */
struct listing {
    const char *key; /* JSON is {"KEY": [...]} */
    const struct schema *schema;
    const void *items;
    size_t count;
    const char *title; /* a line above the text table, or NULL */
    const char *empty; /* the text for no items, or NULL to print nothing */
    bool versioned;    /* JSON starts with "format", as a report does */
};

/* Writes and flushes. The style's format is text, JSON or CSV. Text from anywhere is safe here. */
int report_listing(const struct listing *listing, const struct report_style *style, FILE *out,
                   struct error *err);

/* Several at once: one JSON object with a key for each, or tables with a blank line between. */
int report_listings(const struct listing *listings, size_t count, const struct report_style *style,
                    FILE *out, struct error *err);
