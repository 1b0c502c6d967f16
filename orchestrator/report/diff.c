#include "report/diff.h"

#include <math.h>
#include <stdlib.h>

#include "common/hostlist.h"
#include "common/number_text.h"
#include "report/csv.h"
#include "report/json.h"
#include "report/listing.h"
#include "report/page.h"

enum {
    COLUMNS = 4,
    HEADING_WIDTH = 10,
    NAMES_WIDTH = 36,
    FIGURES_SHOWN = 24,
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

static void add_fleets(struct page *page, const struct fleet_difference *d)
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

static void write_fleets_csv(struct csv *csv, const struct fleet_difference *d)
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

static int compare_texts(const char *a, const char *b)
{
    return text_compare_natural(a ? a : "", b ? b : "");
}

static int compare_changes(const void *x, const void *y)
{
    const struct change *a = x, *b = y;
    int order = compare_texts(a->what, b->what);

    order = order ? order : compare_texts(a->before, b->before);
    return order ? order : compare_texts(a->after, b->after);
}

static char *fold(struct pool *texts, struct strings *names)
{
    char *folded = names->count ? hostlist_fold(names, NAMES_WIDTH) : NULL;
    char *kept = pool_text(texts, folded);

    free(folded);
    strings_free(names);
    return kept;
}

/* An upgrade of the whole fleet is one line. The result borrows from `all`. */
static struct changes fold_changes(const struct changes *all)
{
    struct change *sorted = xcalloc(all->count, sizeof *sorted);
    struct changes folded = {0};

    for (size_t i = 0; i < all->count; i++)
        sorted[i] = all->items[i];
    array_sort(sorted, all->count, sizeof *sorted, compare_changes);
    for (size_t first = 0, end = 0; first < all->count; first = end) {
        const struct change *c = &sorted[first];
        struct strings nodes = {0}, hcas = {0};

        for (; end < all->count && compare_changes(c, &sorted[end]) == 0; end++) {
            if (sorted[end].node)
                strings_add(&nodes, sorted[end].node);
            if (sorted[end].hca)
                strings_add(&hcas, sorted[end].hca);
        }
        *APPEND(folded.items, folded.count) = (struct change){
            fold(&folded.texts, &nodes), fold(&folded.texts, &hcas), c->what, c->before, c->after};
    }
    free(sorted);
    return folded;
}

enum part {
    PART_FINDINGS,
    PART_CHANGES,
    PART_FIGURES,
    PART_COUNT
};

/* Between the same machines, the nodes say it all until a figure falls. */
static bool shows_fleets(const struct difference *d)
{
    return d->fleets.next || (d->fleets.after.node_count && !d->fleets.same_machines);
}

static char *name_campaign(int campaign, const char *file)
{
    return file ? xasprintf("campaign %d of %s", campaign, file)
                : xasprintf("campaign %d", campaign);
}

static void write_title(const struct difference *d, FILE *out)
{
    char *before = name_campaign(d->before, d->fleets.before.file);
    char *after = name_campaign(d->after, d->fleets.after.file);
    struct page page = {0};

    page_add(&page, (struct margin){0}, "From %s to %s", before, after);
    page_blank(&page);
    page_flush(&page, out);
    free(before);
    free(after);
}

static int write_fleets(const struct difference *d, FILE *out, struct error *err)
{
    struct page page = {0};

    page_blank(&page);
    add_fleets(&page, &d->fleets);
    page_flush(&page, out);
    return report_flush(out, err);
}

static int write_text(const struct difference *d, struct listing *parts,
                      const struct report_style *style, FILE *out, struct error *err)
{
    struct changes folded = fold_changes(&d->changes);
    char *title = NULL;
    int status;

    if (!style->verbose) {
        parts[PART_CHANGES].items = folded.items;
        parts[PART_CHANGES].count = folded.count;
    }
    if (!style->verbose && d->figure_count > FIGURES_SHOWN) {
        title = xasprintf("Figures: the %d lowest of %zu changes beyond noise; --verbose has all",
                          FIGURES_SHOWN, d->figure_count);
        parts[PART_FIGURES].title = title;
        parts[PART_FIGURES].count = FIGURES_SHOWN;
    }
    if (d->fleets.before.file || d->fleets.after.file)
        parts[PART_FINDINGS].title = "Findings; only the database can show that one is fixed";
    write_title(d, out);
    status = report_listings(parts,
                             d->no_common_node && shows_fleets(d) ? PART_FINDINGS + 1 : PART_COUNT,
                             style, out, err);
    if (status == 0 && shows_fleets(d))
        status = write_fleets(d, out, err);
    changes_free(&folded);
    free(title);
    return status;
}

static void write_row(struct csv *csv, const char *const *cells, size_t count)
{
    for (size_t i = 0; i < count; i++)
        csv_text(csv, cells[i]);
}

/* One table, as a spreadsheet wants it. */
static int write_csv(const struct difference *d, FILE *out, struct error *err)
{
    static const char *const head[] = {"part", "node", "hca", "what", "before", "after"};
    struct csv csv = {out};

    write_row(&csv, head, COUNT_OF(head));
    csv_end_row(&csv);
    for (const struct followup *f = d->findings.items;
         f && f < d->findings.items + d->findings.count; f++) {
        write_row(&csv,
                  (const char *[]){"finding", f->node, f->hca, finding_kind_names[f->kind],
                                   f->outcome == FOLLOWUP_NEW ? NULL : severity_names[f->severity],
                                   followup_outcome_names[f->outcome]},
                  COUNT_OF(head));
        csv_end_row(&csv);
    }
    for (const struct change *c = d->changes.items; c && c < d->changes.items + d->changes.count;
         c++) {
        write_row(&csv, (const char *[]){"change", c->node, c->hca, c->what, c->before, c->after},
                  COUNT_OF(head));
        csv_end_row(&csv);
    }
    for (const struct figure_change *f = d->figures; f && f < d->figures + d->figure_count; f++) {
        char *what = xasprintf("%s %s, %s", f->check, f->test, f->direction);

        write_row(&csv, (const char *[]){"figure", f->node, f->hca, what}, COUNT_OF(head) - 2);
        csv_number(&csv, f->before_gbps);
        csv_number(&csv, f->after_gbps);
        csv_end_row(&csv);
        free(what);
    }
    if (shows_fleets(d))
        write_fleets_csv(&csv, &d->fleets);
    return report_flush(out, err);
}

static int write_json(const struct difference *d, const struct listing *parts, FILE *out,
                      struct error *err)
{
    struct json_writer writer = {out};

    writer_open(&writer, NULL, '{');
    writer_integer(&writer, "format", JSON_FORMAT);
    for (const struct listing *part = parts; part < END_OF(parts, PART_COUNT); part++)
        writer_list(&writer, part->key, part->schema, part->items, part->count);
    writer_object(&writer, "fleets", &fleet_difference_schema, &d->fleets);
    writer_close(&writer, '}');
    return report_flush(out, err);
}

int diff_write(const struct difference *d, const struct report_style *style, FILE *out,
               struct error *err)
{
    struct listing parts[PART_COUNT] = {
        [PART_FINDINGS] = {"findings", &followup_shown_schema, d->findings.items, d->findings.count,
                           "Findings", "Neither has a finding.", true},
        [PART_CHANGES] = {"changes", &change_schema, d->changes.items, d->changes.count, "Changes",
                          "No node, card, firmware, driver, kernel or image setting has changed."},
        [PART_FIGURES] = {"figures", &figure_change_schema, d->figures, d->figure_count,
                          "Figures that changed beyond noise",
                          "No figure that both measured has changed beyond noise."},
    };

    if (style->format == FORMAT_TEXT)
        return write_text(d, parts, style, out, err);
    if (style->format == FORMAT_CSV)
        return write_csv(d, out, err);
    if (style->format == FORMAT_JSON)
        return write_json(d, parts, out, err);
    return report_listings(parts, PART_COUNT, style, out, err);
}
