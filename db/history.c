#include "db/history.h"

#include <stdlib.h>

#include "db/sightings.h"

int query_campaign_history(struct db *db, const struct history_filter *filter,
                           struct history_rows *out, struct error *err)
{
    *out = (struct history_rows){0};
    return sql_rows(db,
                    "SELECT * FROM v_campaigns WHERE id IN (SELECT id FROM campaigns c"
                    " WHERE (?1 IS NULL OR status = ?1) AND" STARTED_IN_WINDOW
                    "ORDER BY id DESC LIMIT ?2) ORDER BY id",
                    VALUES(TEXT(filter->status), INTEGER(filter->limit), WINDOW(filter)),
                    &campaign_row_schema, &out->campaigns, &out->campaign_count, err);
}

/* The measurements that match, before they are read. */
struct matches {
    struct match {
        int64_t id;
    } * items;
    size_t count;
};

static const struct field match_fields[] = {FIELD(struct match, id)};
static const struct schema match_schema = SCHEMA(struct match, match_fields);

#define MATCHES                                                                                    \
    " m.time BETWEEN coalesce(?4, 0) AND coalesce(?5, 1e18) AND (?6 IS NULL OR m.status = ?6)"     \
    " AND (?7 IS NULL OR instr(?7, ' ' || m.\"check\" || ' ')) "

/* Goes back only as many campaigns as the limit needs. */
static int match_sightings(struct db *db, const struct history_filter *filter, const char *checks,
                           const struct sightings *seen, struct matches *out, struct error *err)
{
    for (const struct sighting *s = seen->items; s && s < seen->items + seen->count; s++) {
        if (out->count >= (size_t)filter->limit && s > seen->items && s->campaign != s[-1].campaign)
            break;
        if (sql_rows(db,
                     "SELECT m.id FROM pairs p JOIN attempts t ON t.pair = p.id"
                     " JOIN measurements m ON m.attempt = t.id WHERE (p.a = ?1 OR p.b = ?1)"
                     " AND (?2 IS NULL OR ?2 IN (m.from_hca, m.to_hca)) AND" MATCHES,
                     VALUES(INTEGER(s->node), INTEGER(s->hca), WINDOW(filter), TEXT(filter->status),
                            TEXT(checks)),
                     &match_schema, &out->items, &out->count, err) < 0)
            return -1;
    }
    return 0;
}

/* `mlx5_0` finds `mlx5_0:3` too. */
static int match_all(struct db *db, const struct history_filter *filter, const char *checks,
                     struct matches *out, struct error *err)
{
    return sql_rows(db,
                    "SELECT m.id FROM measurements m WHERE" MATCHES
                    " AND (?2 IS NULL OR EXISTS (SELECT 1 FROM hcas h"
                    " WHERE h.id IN (m.from_hca, m.to_hca) AND ?2 IN (h.label, h.name)))"
                    " AND (?3 IS NULL OR ?3 = (SELECT c.label FROM nodes n JOIN campaigns c"
                    " ON c.id = n.campaign WHERE n.id = m.from_node)) ORDER BY m.id DESC LIMIT ?1",
                    VALUES(INTEGER(filter->limit), TEXT(filter->hca), WINDOW(filter),
                           TEXT(filter->status), TEXT(checks)),
                    &match_schema, &out->items, &out->count, err);
}

static int match(struct db *db, const struct history_filter *filter, struct matches *out,
                 struct error *err)
{
    struct buffer checks = {0};
    struct sightings seen;
    int status = sightings_find(db, filter, &seen, err);

    for (int check = 0; check < CHECK_COUNT; check++)
        if (filter->checks >> check & 1)
            buffer_printf(&checks, " %s ", check_names[check]);
    if (status == 0)
        status = seen.followed ? match_sightings(db, filter, checks.data, &seen, out, err)
                               : match_all(db, filter, checks.data, out, err);
    schema_free(&sightings_schema, &seen);
    buffer_free(&checks);
    return status;
}

static int compare_matches(const void *x, const void *y)
{
    const struct match *a = x, *b = y;

    return (a->id > b->id) - (a->id < b->id);
}

/* Both ends of a measurement may have matched. */
static void drop_repeats(struct matches *matches)
{
    size_t kept = 0;

    array_sort(matches->items, matches->count, sizeof *matches->items, compare_matches);
    for (size_t i = 0; i < matches->count; i++)
        if (kept == 0 || matches->items[i].id != matches->items[kept - 1].id)
            matches->items[kept++] = matches->items[i];
    matches->count = kept;
}

int query_measurement_history(struct db *db, const struct history_filter *filter,
                              struct history_rows *out, struct error *err)
{
    struct matches found = {0};
    struct buffer ids = {0};
    size_t limit = (size_t)filter->limit;
    int status = match(db, filter, &found, err);

    *out = (struct history_rows){0};
    drop_repeats(&found);
    for (size_t i = found.count > limit ? found.count - limit : 0; i < found.count; i++)
        buffer_printf(&ids, "%s%lld", ids.length ? "," : "", (long long)found.items[i].id);
    if (status == 0 && ids.length)
        status = sql_rows(
            db,
            "SELECT campaign, time, \"check\", test, attempt, status, gbps, latency_us, error,"
            " from_node AS \"from\", from_hca, from_address, to_node AS \"to\", to_hca,"
            " to_address, CASE WHEN NOT ?2 THEN figures END AS figures FROM v_measurements"
            " WHERE serial IN (SELECT value FROM json_each('[' || ?1 || ']')) ORDER BY serial",
            VALUES(TEXT(ids.data), INTEGER(filter->terse)), &measurement_row_schema,
            &out->measurements, &out->measurement_count, err);
    buffer_free(&ids);
    free(found.items);
    return status;
}
