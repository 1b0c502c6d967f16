/* The report for a person: the verdict and its causes first, on one screen for any fleet. */
#pragma once

#include "report/format.h"

int text_write_campaign(const struct report *report, const struct campaign_rows *rows,
                        struct error *err);

enum {
    MEASUREMENT_COLUMNS = 10
};

/* A table of any length. Start with only the first three members set. */
struct measurement_table {
    FILE *out;
    const struct short_names *names; /* or NULL */
    bool dated;
    size_t count;
    struct strings cells; /* not yet written */
    int widths[MEASUREMENT_COLUMNS];
};

/* A measurement_taker. */
void text_add_measurement(void *measurement_table, const struct measurement_view *m);

/* Writes the rest. A table with no rows has no head either. */
void text_end_measurements(struct measurement_table *table);
