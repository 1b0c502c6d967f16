#include "db/nodes.h"
#include "db/query.h"
#include "report/format.h"
#include "report/json_writer.h"

static void write_measurement(void *writer, const struct measurement_view *measurement)
{
    writer_open_line(writer);
    writer_fields(writer, &measurement_view_schema, measurement);
    writer_verbatim(writer, "figures", measurement->figures);
    writer_close(writer, '}');
}

static void write_details(struct json_writer *writer, const struct node_pieces *pieces)
{
    for (size_t i = 0; i < node_details_schema.field_count; i++) {
        const struct field *field = &node_details_schema.fields[i];
        const struct strings *texts = &pieces->of_field[i];

        if (field->type != FIELD_LIST) {
            writer_verbatim(writer, field->key, texts->count ? texts->items[0] : NULL);
            continue;
        }
        writer_open(writer, field->key, '[');
        for (size_t j = 0; j < texts->count; j++)
            writer_verbatim(writer, NULL, texts->items[j]);
        writer_close(writer, ']');
    }
}

static int write_nodes(struct db *db, struct json_writer *writer, const struct campaign_rows *rows,
                       struct error *err)
{
    int status = 0;

    writer_open(writer, "nodes", '[');
    for (size_t i = 0; status == 0 && i < rows->node_count; i++) {
        struct node_pieces pieces;

        status = node_pieces_read(db, rows->campaign.id, rows->nodes[i].id, &pieces, err);
        writer_open(writer, NULL, '{');
        writer_fields(writer, &node_row_schema, &rows->nodes[i]);
        write_details(writer, &pieces);
        writer_close(writer, '}');
        node_pieces_free(&pieces);
    }
    writer_close(writer, ']');
    return status;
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
