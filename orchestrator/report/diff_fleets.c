#include "report/diff_fleets.h"

#include <math.h>
#include <stdlib.h>

#include "common/number_text.h"

enum {
    COLUMNS = 4,
    HEADING_WIDTH = 10,
};

static void add_value(struct strings *cells, double value, const char *unit)
{
    if (isnan(value))
        strings_add(cells, NULL);
    else
        strings_addf(cells, "%s %s", figure(value).text, unit);
}

static void add_figure(struct strings *cells, const struct fleet_figure *f)
{
    char *name = fleet_figure_name(f);

    strings_add(cells, name);
    add_value(cells, f->before, f->unit);
    add_value(cells, f->after, f->unit);
    if (isnan(f->percent))
        strings_add(cells, f->congested ? "congested" : NULL);
    else
        strings_addf(cells, "%s%.0f%%%s", f->percent > 0 ? "+" : "", f->percent,
                     f->fallen ? ", worse" : "");
    free(name);
}

static void add_table(struct page *page, const struct fleet_difference *d)
{
    static const char *const head[COLUMNS] = {"median", "before", "after", "change"};
    struct strings cells = {0};

    page_add(page, (struct margin){0}, "The fleets: %s before, and %d after, on %s machines",
             counted((size_t)d->before.node_count, "node").text, d->after.node_count,
             d->same_machines ? "the same" : "other");
    if (!d->figure_count) {
        page_add(page, (struct margin){0}, "Neither has a bandwidth or a latency.");
        return;
    }
    for (size_t i = 0; i < COLUMNS; i++)
        strings_add(&cells, head[i]);
    for (size_t i = 0; i < d->figure_count; i++)
        add_figure(&cells, &d->figures[i]);
    page_add_table(page, &cells, COLUMNS);
}

static void add_heading(struct page *page, const struct fleet_difference *d, enum heading heading)
{
    struct margin margin = {heading_names[heading], HEADING_WIDTH};

    for (const struct fleet_change *c = d->changes; c && c < d->changes + d->change_count; c++) {
        if (c->heading != heading)
            continue;
        page_add(page, margin, "%s: %s -> %s", c->what, c->before ? c->before : "none",
                 c->after ? c->after : "none");
        margin.word = "";
    }
    if (*margin.word && heading != HEADING_OPTIONS)
        page_add(page, margin, "nothing that both stored has changed");
}

void diff_fleets_add(struct page *page, const struct fleet_difference *d)
{
    add_table(page, d);
    page_blank(page);
    page_add(page, (struct margin){0}, "%s",
             d->next ? "What changed with the fall; none of it is shown to be the cause"
                     : "What changed");
    for (enum heading heading = 0; heading < HEADING_COUNT; heading++)
        add_heading(page, d, heading);
    for (size_t i = 0; i < d->unknown.count; i++)
        page_add(page, (struct margin){"unknown", HEADING_WIDTH}, "%s", d->unknown.items[i]);
    if (d->next) {
        page_blank(page);
        page_add(page, (struct margin){"next", HEADING_WIDTH}, "%s.", d->next);
    }
}

static void start_row(struct csv *csv, const char *part, const char *what)
{
    const char *const cells[] = {part, NULL, NULL, what};

    for (size_t i = 0; i < COUNT_OF(cells); i++)
        csv_text(csv, cells[i]);
}

static void write_texts(struct csv *csv, const char *part, const char *what, const char *before,
                        const char *after)
{
    start_row(csv, part, what);
    csv_text(csv, before);
    csv_text(csv, after);
    csv_end_row(csv);
}

void diff_fleets_write_csv(struct csv *csv, const struct fleet_difference *d)
{
    for (size_t i = 0; i < d->figure_count; i++) {
        char *name = fleet_figure_name(&d->figures[i]);
        char *what = xasprintf("%s, %s", name, d->figures[i].unit);

        start_row(csv, "median", what);
        csv_number(csv, d->figures[i].before);
        csv_number(csv, d->figures[i].after);
        csv_end_row(csv);
        free(what);
        free(name);
    }
    for (const struct fleet_change *c = d->changes; c && c < d->changes + d->change_count; c++)
        write_texts(csv, heading_names[c->heading], c->what, c->before, c->after);
    for (size_t i = 0; i < d->unknown.count; i++)
        write_texts(csv, "unknown", d->unknown.items[i], NULL, NULL);
    if (d->next)
        write_texts(csv, "next", d->next, NULL, NULL);
}
