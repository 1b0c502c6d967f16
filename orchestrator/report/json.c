#include "db/query_stream.h"
#include "report/format.h"
#include "report/json_writer.h"

static void write_measurement(void *writer, const struct measurement_view *measurement)
{
    writer_open_line(writer);
    writer_fields(writer, &measurement_view_schema, measurement);
    writer_verbatim(writer, "figures", measurement->figures);
    writer_close(writer, '}');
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
    writer_list(w, "nodes", &node_row_schema, rows->nodes, rows->node_count);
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
