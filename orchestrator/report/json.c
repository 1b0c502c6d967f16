#include "report/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "db/nodes.h"
#include "db/query.h"

static void flush(struct json_writer *writer)
{
    fwrite(writer->pending, 1, writer->held, writer->out);
    writer->held = 0;
}

/* Most pieces are a few bytes long, and a call of stdio for each takes a fifth of a report. */
static inline void put(struct json_writer *writer, const char *text)
{
    size_t length = strlen(text);

    if (length > sizeof writer->pending - writer->held) {
        flush(writer);
        fputs(text, writer->out);
        return;
    }
    memcpy(writer->pending + writer->held, text, length);
    writer->held += length;
}

static void put_char(struct json_writer *writer, char character)
{
    put(writer, (char[]){character, '\0'});
}

static void new_line(struct json_writer *writer)
{
    put(writer, "\n");
    for (int i = 0; i < writer->depth; i++)
        put(writer, "  ");
}

static void start_member(struct json_writer *writer, const char *key)
{
    if (writer->filled)
        put(writer, writer->one_line ? ", " : ",");
    if (writer->depth && !writer->one_line)
        new_line(writer);
    if (key) {
        put(writer, "\"");
        put(writer, key);
        put(writer, "\": ");
    }
    writer->filled = true;
}

void writer_open(struct json_writer *writer, const char *key, char bracket)
{
    start_member(writer, key);
    put_char(writer, bracket);
    writer->depth++;
    writer->filled = false;
}

/* Opens an object, as an item of a list, that is written on one line and holds no other. */
static void writer_open_line(struct json_writer *writer)
{
    writer_open(writer, NULL, '{');
    writer->one_line = true;
}

void writer_close(struct json_writer *writer, char bracket)
{
    writer->depth--;
    if (writer->filled && !writer->one_line)
        new_line(writer);
    writer->one_line = false;
    put_char(writer, bracket);
    writer->filled = true;
    if (writer->depth == 0) {
        put(writer, "\n");
        flush(writer);
    }
}

static void put_json(struct json_writer *writer, const json_t *json)
{
    char *text =
        json_dumps(json, JSON_REAL_PRECISION(REAL_DIGITS) | JSON_ENCODE_ANY | JSON_ENSURE_ASCII);

    for (const char *at = text ? text : "null"; *at; at++) {
        if (*at == '\x7f') /* The one control that jansson lets through. */
            put(writer, "\\u007F");
        else
            put_char(writer, *at);
    }
    free(text);
}

/* `json` is valid JSON on one line, or NULL. */
static void writer_verbatim(struct json_writer *writer, const char *key, const char *json)
{
    json_t *parsed;

    start_member(writer, key);
    if (!json || text_is_printable_ascii(json)) {
        put(writer, json ? json : "null");
        return;
    }
    parsed = json_loads(json, 0, NULL);
    put_json(writer, parsed);
    json_decref(parsed);
}

static void write_text(struct json_writer *writer, const char *key, const char *text)
{
    start_member(writer, key);
    if (!text) {
        put(writer, "null");
    } else if (!text[json_plain_length(text, strlen(text))]) {
        put(writer, "\"");
        put(writer, text);
        put(writer, "\"");
    } else {
        json_t *json = json_text(text);

        put_json(writer, json);
        json_decref(json);
    }
}

void writer_integer(struct json_writer *writer, const char *key, int64_t number)
{
    char text[24] = "null";

    if (number >= 0)
        snprintf(text, sizeof text, "%" PRId64, number);
    start_member(writer, key);
    put(writer, text);
}

/* A whole one keeps its ".0", for readers that tell reals from integers. */
static void write_real(struct json_writer *writer, const char *key, double number)
{
    char text[32] = "null";

    if (isfinite(number))
        snprintf(text, sizeof text, "%.*g", REAL_DIGITS, number);
    start_member(writer, key);
    put(writer, text);
    if (isfinite(number) && !strpbrk(text, ".e"))
        put(writer, ".0");
}

static void writer_strings(struct json_writer *writer, const char *key, const struct strings *list)
{
    writer_open(writer, key, '[');
    for (size_t i = 0; i < list->count; i++)
        write_text(writer, NULL, list->items[i]);
    writer_close(writer, ']');
}

void writer_object(struct json_writer *writer, const char *key, const struct schema *schema,
                   const void *value)
{
    writer_open(writer, key, '{');
    writer_fields(writer, schema, value);
    writer_close(writer, '}');
}

void writer_list(struct json_writer *writer, const char *key, const struct schema *schema,
                 const void *items, size_t count)
{
    writer_open(writer, key, '[');
    for (size_t i = 0; i < count; i++)
        writer_object(writer, NULL, schema, (const char *)items + i * schema->size);
    writer_close(writer, ']');
}

static void write_field(struct json_writer *writer, const struct field *field, const char *value)
{
    const void *at = value + field->offset;
    const char *key = field->key, *name;

    switch (field->type) {
    case FIELD_BOOL:
        start_member(writer, key);
        put(writer, *(const bool *)at ? "true" : "false");
        break;
    case FIELD_INT:
        writer_integer(writer, key, *(const int *)at);
        break;
    case FIELD_INT64:
        writer_integer(writer, key, *(const int64_t *)at);
        break;
    case FIELD_REAL:
        write_real(writer, key, *(const double *)at);
        break;
    case FIELD_TEXT:
    case FIELD_NAME:
        write_text(writer, key, *(char *const *)at);
        break;
    case FIELD_ENUM:
        name = field->names[*(const int *)at];
        write_text(writer, key, *name ? name : NULL);
        break;
    case FIELD_STRINGS:
        writer_strings(writer, key, at);
        break;
    case FIELD_JSON:
        start_member(writer, key);
        put_json(writer, *(json_t *const *)at);
        break;
    case FIELD_OBJECT:
        writer_object(writer, key, field->schema, at);
        break;
    case FIELD_LIST:
        writer_list(writer, key, field->schema, *(void *const *)at,
                    *(const size_t *)(value + field->count_offset));
        break;
    }
}

void writer_fields(struct json_writer *writer, const struct schema *schema, const void *value)
{
    for (size_t i = 0; i < schema->field_count; i++)
        write_field(writer, &schema->fields[i], value);
}

void writer_measurement(void *writer, const struct measurement_view *measurement)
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
        struct node_row node = rows->nodes[i];
        struct node_pieces pieces = {0};

        if (query_add_tools(db, rows->campaign.id, true, &node, err) < 0 ||
            node_pieces_read(db, rows->campaign.id, node.id, &pieces, err) < 0)
            status = -1;
        writer_open(writer, NULL, '{');
        writer_fields(writer, &node_row_schema, &node);
        write_details(writer, &pieces);
        writer_close(writer, '}');
        node_pieces_free(&pieces);
        query_free_tools(&node);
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
    if (query_stream_measurements(db, pair, true, writer_measurement, writer, err) < 0)
        return -1;
    writer_close(writer, ']');
    writer_close(writer, '}');
    return 0;
}

int json_write_campaign(const struct report *report, const struct campaign_rows *rows,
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
