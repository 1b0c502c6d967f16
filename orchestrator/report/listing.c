#include "report/listing.h"

#include <math.h>
#include <stdlib.h>

#include "common/number_text.h"
#include "report/csv.h"
#include "report/json.h"
#include "report/page.h"

static const void *item_at(const struct listing *listing, size_t place)
{
    return (const char *)listing->items + place * listing->schema->size;
}

static void add_row(struct strings *cells, const struct schema *schema, const void *item)
{
    for (size_t i = 0; i < schema->field_count; i++) {
        struct cell cell = cell_read(&schema->fields[i], item);

        if (isfinite(cell.number))
            strings_add(cells, figure(cell.number).text);
        else if (cell_fits(&schema->fields[i]))
            strings_add(cells, cell.text);
        free(cell.text);
    }
}

static void add_keys(struct strings *cells, const struct schema *schema)
{
    for (size_t i = 0; i < schema->field_count; i++)
        if (cell_fits(&schema->fields[i]))
            strings_add(cells, schema->fields[i].key);
}

/* It goes through the items twice, so as to hold only one row. */
static void write_table(struct page *page, const struct listing *listing, FILE *out)
{
    int *widths = xcalloc(listing->schema->field_count, sizeof *widths);
    struct strings cells = {0};

    for (size_t i = 0; i < listing->count; i++) {
        add_row(&cells, listing->schema, item_at(listing, i));
        page_widen_columns(widths, &cells, cells.count);
        strings_free(&cells);
    }
    if (listing->title)
        page_add(page, (struct margin){0}, "%s", listing->title);
    add_keys(&cells, listing->schema);
    page_add_rows(page, &cells, cells.count, widths);
    for (size_t i = 0; i < listing->count; i++) {
        add_row(&cells, listing->schema, item_at(listing, i));
        page_add_rows(page, &cells, cells.count, widths);
        page_flush(page, out);
    }
    free(widths);
}

static void write_text(const struct listing *listings, size_t count, FILE *out)
{
    struct page page = {0};
    bool written = false;

    for (const struct listing *listing = listings; listing < END_OF(listings, count); listing++) {
        if (!listing->count && !listing->empty)
            continue;
        if (written)
            page_blank(&page);
        if (listing->count)
            write_table(&page, listing, out);
        else
            page_add(&page, (struct margin){0}, "%s", listing->empty);
        written = true;
    }
    page_flush(&page, out);
}

static void write_json(const struct listing *listings, size_t count, FILE *out)
{
    struct json_writer writer = {.out = out};

    writer_open(&writer, NULL, '{');
    if (count && listings->versioned)
        writer_integer(&writer, "format", JSON_FORMAT);
    for (const struct listing *listing = listings; listing < END_OF(listings, count); listing++)
        writer_list(&writer, listing->key, listing->schema, listing->items, listing->count);
    writer_close(&writer, '}');
}

static void write_csv(const struct listing *listings, size_t count, FILE *out)
{
    struct csv csv = {out};

    for (const struct listing *listing = listings; listing < END_OF(listings, count); listing++) {
        if (listing != listings)
            csv_end_row(&csv);
        csv_keys(&csv, listing->schema);
        csv_end_row(&csv);
        for (size_t i = 0; i < listing->count; i++) {
            csv_values(&csv, listing->schema, item_at(listing, i));
            csv_end_row(&csv);
        }
    }
}

int report_listings(const struct listing *listings, size_t count, const struct report_style *style,
                    FILE *out, struct error *err)
{
    static void (*const writers[])(const struct listing *, size_t, FILE *) = {
        [FORMAT_TEXT] = write_text, [FORMAT_JSON] = write_json, [FORMAT_CSV] = write_csv};

    if (style->format >= COUNT_OF(writers))
        return error_set(err, "only a campaign can be shown as %s; use text, json or csv",
                         format_names[style->format]);
    writers[style->format](listings, count, out);
    return report_flush(out, err);
}

int report_listing(const struct listing *listing, const struct report_style *style, FILE *out,
                   struct error *err)
{
    return report_listings(listing, 1, style, out, err);
}
