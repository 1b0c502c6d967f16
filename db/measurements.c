#include "db/measurements.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/json_print.h"

enum figure_type {
    FIGURE_INTEGER,
    FIGURE_REAL,
    FIGURE_NUMBER, /* either */
    FIGURE_FLAG,
    FIGURE_TEXT,
};

struct column {
    const char *name; /* also the figure's key */
    enum figure_type type;
};

// clang-format off
#define RDMA_COLUMNS(X) \
    X(moved_bytes, INTEGER) X(checked_bytes, INTEGER) X(buffer_bytes, INTEGER) \
    X(mtu_bytes, INTEGER) X(connection, TEXT) X(checked_share, REAL) X(register_ms, REAL) \
    X(connect_ms, REAL) X(read_ms, REAL) X(p99_us, REAL) X(round_trips, INTEGER) \
    X(window_ms, REAL) X(counted, FLAG) X(intervals, INTEGER) X(stalled_ms, INTEGER) \
    X(congested, FLAG)
#define PING_COLUMNS(X) \
    X(max_latency_us, NUMBER) X(sent_packets, NUMBER) X(loss_percent, NUMBER) \
    X(size_bytes, NUMBER) X(congested, FLAG)
#define IP_COLUMNS(X) \
    PING_COLUMNS(X) X(path_mtu_bytes, NUMBER) X(sender_core_percent, NUMBER) \
    X(receiver_core_percent, NUMBER) X(processes, NUMBER) X(received_bytes, NUMBER) \
    X(retransmits, NUMBER) X(sender_cpu_percent, NUMBER) X(receiver_cpu_percent, NUMBER) \
    X(streams, NUMBER) X(threads, NUMBER) X(mean_latency_us, NUMBER) X(connections, NUMBER) \
    X(messages, NUMBER) X(messages_per_s, NUMBER) X(elapsed_ms, NUMBER) X(sender_gpu, TEXT) \
    X(receiver_gpu, TEXT)

#define AS_COLUMN(name, type) {#name, FIGURE_##type},
#define AS_NAME(name, type) ", " #name
#define AS_PARAMETER(name, type) ", ?"
#define INSERT_OF(COLUMNS) \
    "INSERT INTO measurements (from_end, to_end, other_figures, attempt, time, \"check\", test," \
    " status, from_node, from_hca, from_address, to_node, to_hca, to_address, gbps, latency_us," \
    " error" COLUMNS(AS_NAME) ") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?" \
    COLUMNS(AS_PARAMETER) ")"

static const struct column rdma_columns[] = {RDMA_COLUMNS(AS_COLUMN)};
static const struct column ping_columns[] = {PING_COLUMNS(AS_COLUMN)};
static const struct column ip_columns[] = {IP_COLUMNS(AS_COLUMN)};
// clang-format on

/* The places of the first values of those statements. */
enum {
    AT_ENDS = 0,
    AT_OTHER_FIGURES = 2,
    AT_FIGURES = 17,
    VALUES_MAX = AT_FIGURES + COUNT_OF(ip_columns) + 1,
};

/* A statement names only the columns of its check, since binding a NULL takes time too. */
static const struct layout {
    const char *insert;
    const struct column *columns;
    size_t count;
} rdma_layout = {INSERT_OF(RDMA_COLUMNS), rdma_columns, COUNT_OF(rdma_columns)},
  ping_layout = {INSERT_OF(PING_COLUMNS), ping_columns, COUNT_OF(ping_columns)},
  ip_layout = {INSERT_OF(IP_COLUMNS), ip_columns, COUNT_OF(ip_columns)};

_Static_assert(COUNT_OF(rdma_columns) <= COUNT_OF(ip_columns), "VALUES_MAX is enough for each");

/* Nine significant digits, or the view would show some that mean nothing. */
static double rounded(double value)
{
    double scale = 1;

    while (value != 0 && fabs(value * scale) < 1e8 && scale < 1e22)
        scale *= 10;
    return round(value * scale) / scale;
}

/* Returns whether the column can give the figure back as it is. */
static bool convert(enum figure_type type, const json_t *figure, struct value *out)
{
    if (json_is_integer(figure) && (type == FIGURE_INTEGER || type == FIGURE_NUMBER) &&
        json_integer_value(figure) >= 0)
        *out = (struct value)INTEGER(json_integer_value(figure));
    else if (json_is_real(figure) && (type == FIGURE_REAL || type == FIGURE_NUMBER))
        *out = (struct value)REAL(rounded(json_real_value(figure)));
    else if (json_is_boolean(figure) && type == FIGURE_FLAG)
        *out = (struct value)INTEGER(json_is_true(figure));
    else if (json_is_string(figure) && type == FIGURE_TEXT)
        *out = (struct value)TEXT(json_string_value(figure));
    else
        return false;
    return true;
}

static bool take_figure(const struct layout *layout, const char *key, const json_t *figure,
                        struct value *values)
{
    for (size_t i = 0; i < layout->count; i++)
        if (*key == *layout->columns[i].name && strcmp(key, layout->columns[i].name) == 0)
            return convert(layout->columns[i].type, figure, &values[i]);
    return false;
}

static int64_t store_end(struct batch *batch, struct stored_hca *hca, json_t *end,
                         struct buffer *text)
{
    int64_t id;

    text->length = 0;
    json_print_value(end, text);
    if (hca && text_equal(hca->end, text->data))
        return hca->end_id;
    id = batch_insert(batch, "INSERT INTO ends (figures) VALUES (?)", VALUES(TEXT(text->data)));
    if (hca && !hca->end) {
        hca->end = xstrdup(text->data);
        hca->end_id = id;
    }
    return id;
}

/* Returns the figures that have no column, or NULL. */
static json_t *take_figures(struct batch *batch, const struct measurement_place *place,
                            const struct layout *layout, json_t *figures, struct value *values)
{
    json_t *others = json_object_size(figures) ? NULL : json_object(), *figure;
    struct buffer text = {0};
    const char *key;

    json_object_foreach (figures, key, figure) {
        bool to = strcmp(key, "to") == 0;

        if (to || strcmp(key, "from") == 0) {
            values[AT_ENDS + to].integer = store_end(batch, place->hcas[to], figure, &text);
        } else if (!take_figure(layout, key, figure, values + AT_FIGURES)) {
            others = others ? others : json_object();
            json_object_set(others, key, figure);
        }
    }
    buffer_free(&text);
    return others;
}

static int64_t id_of(const struct stored_hca *hca)
{
    return hca ? hca->id : UNKNOWN;
}

void measurement_store(struct batch *batch, const struct measurement_place *place,
                       const struct measurement_record *m)
{
    enum check check = test_check(m->test);
    const struct layout *layout = check == CHECK_RDMA   ? &rdma_layout
                                  : check == CHECK_PING ? &ping_layout
                                                        : &ip_layout;
    // clang-format off
    struct value values[VALUES_MAX] = {
        INTEGER(UNKNOWN), INTEGER(UNKNOWN), TEXT(NULL), INTEGER(place->attempt),
        INTEGER(place->time_s), TEXT(check_names[check]), TEXT(test_name(m->test)),
        TEXT(measurement_status_names[m->status]),
        INTEGER(place->nodes[0]), INTEGER(id_of(place->hcas[0])), TEXT(m->address[0]),
        INTEGER(place->nodes[1]), INTEGER(id_of(place->hcas[1])), TEXT(m->address[1]),
        REAL(m->gbps), REAL(m->latency_us), TEXT(m->error)};
    // clang-format on
    /* jansson has no way to go through an object that is const. */
    union {
        const json_t *given;
        json_t *read;
    } figures = {m->figures};
    struct buffer text = {0};
    json_t *others;

    for (size_t i = 0; i < layout->count; i++)
        values[AT_FIGURES + i].type = VALUE_NULL;
    others = m->figures ? take_figures(batch, place, layout, figures.read, values) : NULL;
    if (others)
        json_print_value(others, &text);
    values[AT_OTHER_FIGURES].text = text.data;
    batch_add(batch, layout->insert, values);
    json_decref(others);
    buffer_free(&text);
}
