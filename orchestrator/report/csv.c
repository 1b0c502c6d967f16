#include "report/csv.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "db/query.h"
#include "report/describe.h"

bool cell_fits(const struct field *field)
{
    return field->type != FIELD_OBJECT && field->type != FIELD_LIST;
}

static struct cell of_text(const char *text)
{
    return (struct cell){xstrdup(text), NAN};
}

static struct cell of_integer(int64_t number)
{
    return (struct cell){NULL, number < 0 ? NAN : (double)number};
}

static struct cell of_json(const json_t *json)
{
    size_t flags = JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(REAL_DIGITS);

    if (json_is_string(json))
        return of_text(json_string_value(json));
    if (json_is_number(json))
        return (struct cell){NULL, json_number_value(json)};
    return (struct cell){json && !json_is_null(json) ? json_dumps(json, flags) : NULL, NAN};
}

struct cell cell_read(const struct field *field, const void *value)
{
    const void *at = (const char *)value + field->offset;
    const char *name;

    switch (field->type) {
    case FIELD_BOOL:
        return of_text(*(const bool *)at ? "true" : "false");
    case FIELD_INT:
        return of_integer(*(const int *)at);
    case FIELD_INT64:
        return of_integer(*(const int64_t *)at);
    case FIELD_REAL:
        return (struct cell){NULL, *(const double *)at};
    case FIELD_TEXT:
    case FIELD_NAME:
        return of_text(*(char *const *)at);
    case FIELD_ENUM:
        name = field->names[*(const int *)at];
        return of_text(*name ? name : NULL);
    case FIELD_STRINGS:
        return (struct cell){strings_join(at, "; "), NAN};
    case FIELD_JSON:
        return of_json(*(json_t *const *)at);
    case FIELD_OBJECT:
    case FIELD_LIST:
        break;
    }
    return of_text(NULL);
}

static void start_cell(struct csv *csv)
{
    if (csv->column++)
        fputc_unlocked(',', csv->out);
}

/* Spreadsheets for East Asian languages also accept the full-width signs. */
static bool starts_formula(const char *text)
{
    static const char *const signs[] = {"=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20"};

    text += strspn(text, " \"");
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (*text == *signs[i] && text_starts_with(text, signs[i]))
            return true;
    return false;
}

static void write_text(struct csv *csv, const char *safe)
{
    const char *quote = strpbrk(safe, ",;\"") ? "\"" : NULL;

    if (quote)
        fputs(quote, csv->out);
    for (const char *at = safe; *at; at++) {
        /* Where the decimal mark is a comma, spreadsheets start a new cell at a semicolon. */
        if ((at == safe || at[-1] == ';') && starts_formula(at))
            fputc_unlocked('\'', csv->out);
        if (*at == '"')
            fputc_unlocked('"', csv->out);
        fputc_unlocked(*at, csv->out);
    }
    if (quote)
        fputs(quote, csv->out);
}

void csv_text(struct csv *csv, const char *text)
{
    char *escaped = text && !text_is_printable_ascii(text) ? text_printable(text) : NULL;

    start_cell(csv);
    if (text)
        write_text(csv, escaped ? escaped : text);
    free(escaped);
}

void csv_number(struct csv *csv, double number)
{
    start_cell(csv);
    if (fabs(number) < (double)INT64_MAX && number == trunc(number))
        fprintf(csv->out, "%lld", (long long)number);
    else if (isfinite(number))
        fprintf(csv->out, "%.*g", REAL_DIGITS, number);
}

void csv_keys(struct csv *csv, const struct schema *schema)
{
    for (size_t i = 0; i < schema->field_count; i++)
        if (cell_fits(&schema->fields[i]))
            csv_text(csv, schema->fields[i].key);
}

void csv_values(struct csv *csv, const struct schema *schema, const void *value)
{
    for (size_t i = 0; i < schema->field_count; i++) {
        struct cell cell = cell_read(&schema->fields[i], value);

        if (cell.text)
            csv_text(csv, cell.text);
        else if (cell_fits(&schema->fields[i]))
            csv_number(csv, cell.number);
        free(cell.text);
    }
}

void csv_end_row(struct csv *csv)
{
    fputc('\n', csv->out);
    csv->column = 0;
}

/*
 * A campaign is one table, which a spreadsheet can filter by its first column. Each kind of record
 * fills the columns that it has. It owns nothing.
 */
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

struct table {
    struct csv csv;
    int campaign;
    int round;
    struct line line;
};

static struct line *start_line(struct table *table, const char *record, const char *status,
                               const char *node, const char *hca)
{
    struct line *line = &table->line;

    schema_init(&line_schema, line);
    line->record = record;
    line->campaign = table->campaign;
    line->status = status;
    line->node = node;
    line->hca = hca;
    return line;
}

static void end_line(struct table *table, const char *message)
{
    table->line.message = message;
    csv_values(&table->csv, &line_schema, &table->line);
    csv_end_row(&table->csv);
}

static void write_conclusions(struct table *table, const struct campaign_rows *rows)
{
    for (size_t i = 0; i < rows->finding_count; i++) {
        const struct finding_row *f = &rows->findings[i];
        struct line *line =
            start_line(table, "finding", severity_names[f->severity], f->node, f->hca);

        line->peer = f->peer;
        line->kind = finding_kind_names[f->kind];
        line->advice = f->advice;
        line->cause = cause_names[f->cause];
        end_line(table, f->message);
    }
    for (size_t i = 0; i < rows->followup_count; i++) {
        const struct followup_row *f = &rows->followups[i];

        start_line(table, "followup", followup_outcome_names[f->outcome], f->node, f->hca)->kind =
            finding_kind_names[f->kind];
        end_line(table, f->message);
    }
    for (size_t i = 0; i < rows->obeyed_count; i++) {
        const struct obeyed_row *x = &rows->obeyed[i];

        start_line(table, "exclusion", NULL, x->node, x->hca)->time = x->time;
        end_line(table, x->reason);
    }
    for (size_t i = 0; i < rows->notes.count; i++) {
        start_line(table, "note", NULL, NULL, NULL);
        end_line(table, rows->notes.items[i]);
    }
}

static void write_node(struct table *table, const struct node_row *node)
{
    start_line(table, "node", describe_status(node), node->id, NULL);
    end_line(table, node->reason);
    for (size_t i = 0; i < node->hca_count; i++) {
        const struct hca_row *hca = &node->hcas[i];
        const char *status = node->partner ? "partner" : hca_status_names[hca->status];
        struct line *line = start_line(table, "hca", status, node->id, hca->label);

        line->measured_gbps = hca->measured_gbps;
        line->ratio = hca->ratio;
        line->ceiling_gbps = hca->ceiling_gbps;
        line->ceiling = hca->ceiling;
        line->floor_gbps = hca->floor_gbps;
        line->reached_gbps = hca->reached_gbps;
        line->share = hca->share;
        end_line(table, hca->reason);
    }
}

static void write_measurement(void *user, const struct measurement_view *m)
{
    struct table *table = user;
    struct line *line = start_line(table, "measurement", m->status, NULL, NULL);

    line->time = m->time;
    line->round = table->round;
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
    end_line(table, NULL);
}

int csv_write_campaign(const struct report *report, const struct campaign_rows *rows,
                       struct error *err)
{
    struct table table = {{report->out}, rows->campaign.id};
    char *verdict = describe_verdict(rows);
    int status = 0;

    csv_keys(&table.csv, &line_schema);
    csv_end_row(&table.csv);
    start_line(&table, "campaign", campaign_status_names[rows->campaign.status], NULL, NULL)->time =
        rows->campaign.started;
    end_line(&table, verdict);
    free(verdict);
    write_conclusions(&table, rows);
    for (size_t i = 0; i < rows->node_count; i++)
        write_node(&table, &rows->nodes[i]);
    for (size_t i = 0; status == 0 && i < rows->pair_count; i++) {
        table.round = rows->pairs[i].round;
        status = query_stream_measurements(report->db, &rows->pairs[i], false, write_measurement,
                                           &table, err);
    }
    return status;
}
