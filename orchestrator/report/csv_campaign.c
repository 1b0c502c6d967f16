/* A campaign as one table, which a spreadsheet can filter by its first column. */
#include <stdlib.h>

#include "db/query.h"
#include "report/csv.h"
#include "report/describe.h"
#include "report/format.h"

/* Each kind of record fills the columns that it has. It owns nothing. */
struct line {
    const char *record;
    int campaign;
    const char *status;
    const char *node;
    const char *hca;
    const char *peer;
    const char *kind;
    const char *message;
    const char *advice;
    const char *time;
    int round;
    int attempt;
    const char *check;
    const char *test;
    const char *from;
    const char *from_hca;
    const char *from_address;
    const char *to;
    const char *to_hca;
    const char *to_address;
    double gbps;
    double latency_us;
    const char *error;
    double measured_gbps;
    double ratio;
    double ceiling_gbps;
    const char *ceiling;
    double floor_gbps;
    double reached_gbps;
    double share;
    const char *cause;
};

#define TEXT_COLUMN(member)                                                                        \
    {                                                                                              \
#member, FIELD_TEXT, offsetof(struct line, member)                                         \
    }

static const struct field line_fields[] = {
    TEXT_COLUMN(record),
    FIELD(struct line, campaign),
    TEXT_COLUMN(status),
    TEXT_COLUMN(node),
    TEXT_COLUMN(hca),
    TEXT_COLUMN(peer),
    TEXT_COLUMN(kind),
    TEXT_COLUMN(message),
    TEXT_COLUMN(advice),
    TEXT_COLUMN(time),
    FIELD(struct line, round),
    FIELD(struct line, attempt),
    TEXT_COLUMN(check),
    TEXT_COLUMN(test),
    TEXT_COLUMN(from),
    TEXT_COLUMN(from_hca),
    TEXT_COLUMN(from_address),
    TEXT_COLUMN(to),
    TEXT_COLUMN(to_hca),
    TEXT_COLUMN(to_address),
    FIELD(struct line, gbps),
    FIELD(struct line, latency_us),
    TEXT_COLUMN(error),
    FIELD(struct line, measured_gbps),
    FIELD(struct line, ratio),
    FIELD(struct line, ceiling_gbps),
    TEXT_COLUMN(ceiling),
    FIELD(struct line, floor_gbps),
    FIELD(struct line, reached_gbps),
    FIELD(struct line, share),
    TEXT_COLUMN(cause),
};
static const struct schema line_schema = SCHEMA(struct line, line_fields);

struct sheet {
    struct csv csv;
    int campaign;
    int round;
    struct line line;
};

static struct line *start_line(struct sheet *sheet, const char *record, const char *status,
                               const char *node, const char *hca)
{
    struct line *line = &sheet->line;

    schema_init(&line_schema, line);
    line->record = record;
    line->campaign = sheet->campaign;
    line->status = status;
    line->node = node;
    line->hca = hca;
    return line;
}

static void end_line(struct sheet *sheet, const char *message)
{
    sheet->line.message = message;
    csv_values(&sheet->csv, &line_schema, &sheet->line);
    csv_end_row(&sheet->csv);
}

static void write_conclusions(struct sheet *sheet, const struct campaign_rows *rows)
{
    for (size_t i = 0; i < rows->finding_count; i++) {
        const struct finding_row *f = &rows->findings[i];
        struct line *line =
            start_line(sheet, "finding", severity_names[f->severity], f->node, f->hca);

        line->peer = f->peer;
        line->kind = finding_kind_names[f->kind];
        line->advice = f->advice;
        line->cause = cause_names[f->cause];
        end_line(sheet, f->message);
    }
    for (size_t i = 0; i < rows->followup_count; i++) {
        const struct followup_row *f = &rows->followups[i];

        start_line(sheet, "followup", followup_outcome_names[f->outcome], f->node, f->hca)->kind =
            finding_kind_names[f->kind];
        end_line(sheet, f->message);
    }
    for (size_t i = 0; i < rows->obeyed_count; i++) {
        const struct obeyed_row *x = &rows->obeyed[i];

        start_line(sheet, "exclusion", NULL, x->node, x->hca)->time = x->time;
        end_line(sheet, x->reason);
    }
    for (size_t i = 0; i < rows->notes.count; i++) {
        start_line(sheet, "note", NULL, NULL, NULL);
        end_line(sheet, rows->notes.items[i]);
    }
}

static void write_node(struct sheet *sheet, const struct node_row *node)
{
    start_line(sheet, "node", describe_standing(node), node->id, NULL);
    end_line(sheet, node->reason);
    for (size_t i = 0; i < node->hca_count; i++) {
        const struct hca_row *hca = &node->hcas[i];
        const char *status = node->partner ? "partner" : hca_status_names[hca->status];
        struct line *line = start_line(sheet, "hca", status, node->id, hca->label);

        line->measured_gbps = hca->measured_gbps;
        line->ratio = hca->ratio;
        line->ceiling_gbps = hca->ceiling_gbps;
        line->ceiling = hca->ceiling;
        line->floor_gbps = hca->floor_gbps;
        line->reached_gbps = hca->reached_gbps;
        line->share = hca->share;
        end_line(sheet, hca->reason);
    }
}

static void write_measurement(void *user, const struct measurement_view *m)
{
    struct sheet *sheet = user;
    struct line *line = start_line(sheet, "measurement", m->status, NULL, NULL);

    line->time = m->time;
    line->round = sheet->round;
    line->attempt = m->attempt;
    line->check = m->check;
    line->test = m->test;
    line->from = m->from;
    line->from_hca = m->from_hca;
    line->from_address = m->from_address;
    line->to_address = m->to_address;
    line->to = m->to;
    line->to_hca = m->to_hca;
    line->gbps = m->gbps;
    line->latency_us = m->latency_us;
    line->error = m->error;
    end_line(sheet, NULL);
}

static int write_campaign(const struct report *report, const struct campaign_rows *rows,
                          struct error *err)
{
    struct sheet sheet = {{report->out}, rows->campaign.id};
    char *verdict = describe_verdict(rows);
    int status = 0;

    csv_keys(&sheet.csv, &line_schema);
    csv_end_row(&sheet.csv);
    start_line(&sheet, "campaign", campaign_status_names[rows->campaign.status], NULL, NULL)->time =
        rows->campaign.started;
    end_line(&sheet, verdict);
    free(verdict);
    write_conclusions(&sheet, rows);
    for (size_t i = 0; i < rows->node_count; i++)
        write_node(&sheet, &rows->nodes[i]);
    for (size_t i = 0; status == 0 && i < rows->pair_count; i++) {
        sheet.round = rows->pairs[i].round;
        status = query_stream_measurements(report->db, &rows->pairs[i], false, write_measurement,
                                           &sheet, err);
    }
    return status;
}

const struct format_ops csv_format = {write_campaign};
