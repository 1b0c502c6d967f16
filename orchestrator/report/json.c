/* Written one list item at a time, so that a large campaign is never whole in memory. */
#include <stdlib.h>
#include <string.h>

#include "report/format.h"

enum {
    JSON_FORMAT = 1
};

/* Takes over `json`. */
static void write_value(json_t *json, const char *indent, FILE *out)
{
    char *text = json_dumps(json, JSON_INDENT(2) | JSON_REAL_PRECISION(9) | JSON_ENCODE_ANY |
                                      JSON_ENSURE_ASCII);
    char *rest = text;

    if (!text)
        abort();
    fputs(strsep(&rest, "\n"), out);
    while (rest)
        fprintf(out, "\n%s%s", indent, strsep(&rest, "\n"));
    free(text);
    json_decref(json);
}

static void write_head(FILE *out)
{
    fprintf(out, "{\n  \"format\": %d", JSON_FORMAT);
}

static void write_key(const char *key, FILE *out)
{
    fprintf(out, ",\n  \"%s\": ", key);
}

static void write_item(size_t place, json_t *item, FILE *out)
{
    fputs(place ? ",\n    " : "[\n    ", out);
    write_value(item, "    ", out);
}

static void end_list(size_t count, FILE *out)
{
    fputs(count ? "\n  ]" : "[]", out);
}

static void write_list(const char *key, const struct schema *schema, const void *items,
                       size_t count, FILE *out)
{
    write_key(key, out);
    for (size_t i = 0; i < count; i++)
        write_item(i, schema_encode(schema, (const char *)items + i * schema->size), out);
    end_list(count, out);
}

static int write_pair(const struct report *report, const struct pair_row *pair, size_t place,
                      struct error *err)
{
    struct history_rows rows;
    int status = query_pair_measurements(report->db, pair, &rows, err);

    if (status == 0) {
        json_t *json = schema_encode(&pair_row_schema, pair), *measurements = json_array();

        for (size_t i = 0; i < rows.measurement_count; i++)
            json_array_append_new(measurements,
                                  schema_encode(&measurement_row_schema, &rows.measurements[i]));
        json_object_set_new(json, "measurements", measurements);
        write_item(place, json, report->out);
    }
    schema_free(&history_rows_schema, &rows);
    return status;
}

static int write_campaign(const struct report *report, const struct campaign_rows *rows,
                          struct error *err)
{
    FILE *out = report->out;

    write_head(out);
    write_key("campaign", out);
    write_value(schema_encode(&campaign_row_schema, &rows->campaign), "  ", out);
    write_list("findings", &finding_row_schema, rows->findings, rows->finding_count, out);
    write_key("notes", out);
    for (size_t i = 0; i < rows->notes.count; i++)
        write_item(i, json_text(rows->notes.items[i]), out);
    end_list(rows->notes.count, out);
    write_list("nodes", &node_row_schema, rows->nodes, rows->node_count, out);
    write_list("exclusions", &exclusion_row_schema, rows->exclusions, rows->exclusion_count, out);
    write_key("pairs", out);
    for (size_t i = 0; i < rows->pair_count; i++)
        if (write_pair(report, &rows->pairs[i], i, err) < 0)
            return -1;
    end_list(rows->pair_count, out);
    fputs("\n}\n", out);
    return 0;
}

static void write_document(const char *key, const struct schema *schema, const void *items,
                           size_t count, FILE *out)
{
    write_head(out);
    write_list(key, schema, items, count, out);
    fputs("\n}\n", out);
}

static void write_campaigns(const struct report *report, const struct history_rows *rows)
{
    write_document("campaigns", &campaign_row_schema, rows->campaigns, rows->campaign_count,
                   report->out);
}

static void write_measurements(const struct report *report, const struct history_rows *rows)
{
    write_document("measurements", &measurement_row_schema, rows->measurements,
                   rows->measurement_count, report->out);
}

const struct format_ops json_format = {write_campaign, write_campaigns, write_measurements};
