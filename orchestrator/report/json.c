#include "db/node_details.h"
#include "db/query_stream.h"
#include "report/format.h"
#include "report/json_writer.h"

static void write_measurement(void *writer, const struct measurement_view *measurement)
{
    writer_open_line(writer, NULL);
    writer_fields(writer, &measurement_view_schema, measurement);
    writer_verbatim(writer, "figures", measurement->figures);
    writer_close(writer, '}');
}

static void write_line(struct json_writer *writer, const char *key, const struct schema *schema,
                       const void *value)
{
    writer_open_line(writer, key);
    writer_fields(writer, schema, value);
    writer_close(writer, '}');
}

/* The image, and each device, GPU and interface, takes one line, which halves their size. */
static void write_details(struct json_writer *writer, const struct node_details *details)
{
    const char *value = (const char *)details;

    for (size_t i = 0; i < node_details_schema.field_count; i++) {
        const struct field *field = &node_details_schema.fields[i];

        if (field->type == FIELD_OBJECT) {
            write_line(writer, field->key, field->schema, value + field->offset);
        } else if (field->type == FIELD_LIST) {
            const char *items = *(char *const *)(value + field->offset);

            writer_open(writer, field->key, '[');
            for (size_t j = 0; j < *(const size_t *)(value + field->count_offset); j++)
                write_line(writer, NULL, field->schema, items + j * field->schema->size);
            writer_close(writer, ']');
        } else {
            writer_fields(writer, &(struct schema){sizeof *details, field, 1}, details);
        }
    }
}

static int write_nodes(struct db *db, struct json_writer *writer, const struct campaign_rows *rows,
                       struct error *err)
{
    writer_open(writer, "nodes", '[');
    for (size_t i = 0; i < rows->node_count; i++) {
        struct node_details details;

        if (node_details_read(db, rows->campaign.id, rows->nodes[i].id, &details, err) < 0) {
            schema_free(&node_details_schema, &details);
            return -1;
        }
        writer_open(writer, NULL, '{');
        writer_fields(writer, &node_row_schema, &rows->nodes[i]);
        write_details(writer, &details);
        writer_close(writer, '}');
        schema_free(&node_details_schema, &details);
    }
    writer_close(writer, ']');
    return 0;
}

static int write_pair(struct db *db, struct json_writer *writer, const struct pair_row *pair,
                      struct error *err)
{
    writer_open(writer, NULL, '{');
    writer_fields(writer, &pair_row_schema, pair);
    writer_open(writer, "measurements", '[');
    if (query_stream_measurements(db, pair, true, write_measurement, writer, err) < 0)
        return -1;
    writer_close(writer, ']');
    writer_close(writer, '}');
    return 0;
}

static int write_campaign(const struct report *report, const struct campaign_rows *rows,
                          struct error *err)
{
    struct json_writer writer = {report->out}, *w = &writer;

    writer_open(w, NULL, '{');
    writer_integer(w, "format", JSON_FORMAT);
    writer_open(w, "campaign", '{');
    writer_fields(w, &campaign_row_schema, &rows->campaign);
    writer_fields(w, &campaign_setup_schema, &rows->setup);
    writer_close(w, '}');
    writer_list(w, "findings", &finding_row_schema, rows->findings, rows->finding_count);
    writer_strings(w, "notes", &rows->notes);
    writer_list(w, "followups", &followup_row_schema, rows->followups, rows->followup_count);
    writer_list(w, "standing_exclusions", &obeyed_row_schema, rows->obeyed, rows->obeyed_count);
    writer_list(w, "slowest", &card_row_schema, rows->slowest, rows->slowest_count);
    if (write_nodes(report->db, w, rows, err) < 0)
        return -1;
    writer_list(w, "exclusions", &exclusion_row_schema, rows->exclusions, rows->exclusion_count);
    writer_open(w, "pairs", '[');
    for (size_t i = 0; i < rows->pair_count; i++)
        if (write_pair(report->db, w, &rows->pairs[i], err) < 0)
            return -1;
    writer_close(w, ']');
    writer_close(w, '}');
    return 0;
}

const struct format_ops json_format = {write_campaign};
