/* The parts of the HTML page, which has no script and loads nothing. Private to report/. */
#pragma once

#include "db/trend.h"
#include "report/findings.h"
#include "report/markup.h"
#include "report/short_names.h"

enum {
    HTML_RAILS_MAX = 64
};

struct html {
    FILE *out;
    struct db *db;
    const struct campaign_rows *rows;
    struct mentions mentions;
    const struct short_names *names;
    struct strings rails; /* in natural order */
    size_t unplaced;      /* HCAs in use that have no column */
};

/* What the heat map says of a node on a rail, from the least urgent to the most. */
enum mark {
    MARK_ABSENT,
    MARK_UNUSED,
    MARK_EXCLUDED,
    MARK_GOOD,
    MARK_UNDER,
    MARK_UNTESTED,
    MARK_SLOW,
    MARK_SUSPECT,
    MARK_BAD,
    MARK_COUNT
};

struct mark_look {
    const char *class;
    const char *sign;
    const char *meaning; /* NULL leaves it out of the legend */
    const char *shape;   /* an SVG path around the current point; NULL fills the cell */
};

/* html_marks.c */
extern const struct mark_look mark_looks[MARK_COUNT];
void html_find_rails(struct html *html);
const struct hca_row *html_hca_on(const struct node_row *node, const char *rail);
enum mark html_mark(const struct html *html, const struct node_row *node, const char *rail);

extern const char html_style[];

int html_write_findings(const struct html *html, struct error *err);
void html_write_map(const struct html *html);
void html_write_spread(const struct html *html);
int html_write_trends(const struct html *html, struct error *err);

/* Writes nothing where no earlier campaign measured the HCA. */
int html_write_card_trend(const struct html *html, const struct finding_row *finding,
                          struct error *err);
