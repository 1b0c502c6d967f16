/*
 * Indented JSON, written as it goes: building a large report as jansson's objects would take most
 * of its time. The output is ASCII, and valid whatever bytes the texts hold.
 */
#pragma once

#include "history/report_file.h"
#include "report/format.h"

int json_write_campaign(const struct report *report, const struct campaign_rows *rows,
                        struct error *err);

/* Start with only `out` set. Throughout, `key` is NULL in a list and at the top. */
struct json_writer {
    FILE *out;
    int depth;
    bool filled; /* what is open has a member */
    bool one_line;
    size_t held; /* bytes that wait in `pending`, until that is full or the top is closed */
    char pending[4096];
};

/* `bracket` is one of {}[]. */
void writer_open(struct json_writer *writer, const char *key, char bracket);
void writer_close(struct json_writer *writer, char bracket);

/* A measurement_taker. It adds an item of one line to the list that is open. */
void writer_measurement(void *writer, const struct measurement_view *measurement);

void writer_integer(struct json_writer *writer, const char *key, int64_t number);
void writer_object(struct json_writer *writer, const char *key, const struct schema *schema,
                   const void *value);

/* Adds the fields of `value` to the object that is open. */
void writer_fields(struct json_writer *writer, const struct schema *schema, const void *value);

void writer_list(struct json_writer *writer, const char *key, const struct schema *schema,
                 const void *items, size_t count);
