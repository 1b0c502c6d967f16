/* The parts of the text format. Private to report/. */
#pragma once

#include "db/rows.h"
#include "report/page.h"
#include "report/short_names.h"

/*
 * Findings, like ones folded, in at most so many lines; with 0 lines, all of each. Warnings get
 * only the lines that the faults leave. If that is none, they are counted in one line more. They
 * have evidence only if every fault has.
 */
void text_add_findings(struct page *page, const struct campaign_rows *rows, size_t most_lines);

/* The lines that all faults take with their evidence; PAGE_LINES or more if that is too many. */
size_t text_lines_of_faults(const struct campaign_rows *rows);

/* How many rails get a row of their own in the summary. */
enum text_rails {
    RAILS_NONE, /* there is no summary */
    RAILS_FOLDED,
    RAILS_FEW,
    RAILS_ALL,
};

struct text_detail {
    size_t notes;
    size_t note_lines; /* for each; 0 for as many as it takes */
    size_t slowest;
    enum text_rails rails;
    bool whole; /* lists are not cut to a line */
};

void text_add_state(struct page *page, const struct campaign_rows *rows,
                    const struct short_names *names, const struct text_detail *detail);
void text_add_summary(struct page *page, const struct campaign_rows *rows, enum text_rails detail);
void text_add_measurements(struct page *page, const struct history_rows *rows, bool dated);
