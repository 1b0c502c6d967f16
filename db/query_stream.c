#include "db/query_stream.h"

#include "db/query_columns.h"

#define VIEW_TEXT(member)                                                                          \
    {                                                                                              \
#member, FIELD_TEXT, offsetof(struct measurement_view, member)                             \
    }

/* In the order of the query's columns. */
static const struct field fields[] = {
    FIELD(struct measurement_view, campaign),
    VIEW_TEXT(time),
    VIEW_TEXT(check),
    VIEW_TEXT(test),
    FIELD(struct measurement_view, attempt),
    VIEW_TEXT(status),
    FIELD(struct measurement_view, gbps),
    FIELD(struct measurement_view, latency_us),
    VIEW_TEXT(error),
    VIEW_TEXT(from),
    VIEW_TEXT(from_hca),
    VIEW_TEXT(from_address),
    VIEW_TEXT(to),
    VIEW_TEXT(to_hca),
    VIEW_TEXT(to_address),
};
const struct schema measurement_view_schema = SCHEMA(struct measurement_view, fields);

struct stream {
    measurement_taker *take;
    void *user;
};

static void pass_on(sqlite3_stmt *row, void *into)
{
    const struct stream *stream = into;
    struct measurement_view view = {.figures = query_text(row, COUNT_OF(fields))};

    for (int i = 0; i < (int)COUNT_OF(fields); i++) {
        void *at = (char *)&view + fields[i].offset;

        if (fields[i].type == FIELD_INT)
            *(int *)at = sqlite3_column_int(row, i);
        else if (fields[i].type == FIELD_REAL)
            *(double *)at = query_real(row, i);
        else
            *(const char **)at = query_text(row, i);
    }
    stream->take(stream->user, &view);
}

/* The indexes give them in the order in which they were stored; ORDER BY would sort them again. */
int query_stream_measurements(struct db *db, const struct pair_row *pair, bool figures,
                              measurement_taker *take, void *user, struct error *err)
{
    return sql_each(db,
                    "SELECT campaign, time, \"check\", test, attempt, status, gbps, latency_us,"
                    " error, from_node, from_hca, from_address, to_node, to_hca, to_address,"
                    " CASE WHEN ?2 THEN figures END FROM v_measurements WHERE pair = ?1",
                    VALUES(INTEGER(pair->pair), INTEGER(figures)), pass_on,
                    &(struct stream){take, user}, err);
}
