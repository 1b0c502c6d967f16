#include "db/history.h"

#include "db/nodes.h"
#include "db/sql.h"
#include <math.h>
#include <stdlib.h>

struct appearance {
    int campaign;
    char *started; /* the day */
    int64_t node;
    char *name;
    int64_t hca; /* UNKNOWN for the whole node */
};

struct appearances {
    struct appearance *items; /* latest first */
    size_t count;
    bool followed; /* the filter names one node or one card, so these are all that can match */
    struct strings predecessor; /* words on the card that had the name before, if any */
};

/* Of a campaign `c`, with the values of WINDOW as ?3 to ?5. */
#define STARTED_IN_WINDOW                                                                          \
    " (?3 IS NULL OR c.label = ?3) AND c.started BETWEEN coalesce(?4, 0) AND coalesce(?5, 1e18) "
#define WINDOW(filter)                                                                             \
    TEXT((filter)->label), INTEGER((filter)->since ? (filter)->since_s : UNKNOWN),                 \
        INTEGER((filter)->until ? (filter)->until_s : UNKNOWN)

static const struct field appearance_fields[] = {
    FIELD(struct appearance, campaign), FIELD(struct appearance, started),
    FIELD(struct appearance, node),     FIELD(struct appearance, name),
    FIELD(struct appearance, hca),
};
static const struct schema appearance_schema = SCHEMA(struct appearance, appearance_fields);

static const struct field appearances_fields[] = {
    LIST_FIELD(struct appearances, items, count, appearance_schema),
    FIELD(struct appearances, predecessor),
};
static const struct schema appearances_schema = SCHEMA(struct appearances, appearances_fields);

/* A campaign that began before the window may reach into it. */
#define APPEARANCES(rows)                                                                          \
    "SELECT n.campaign, date(c.started, 'unixepoch') AS started, n.id AS node, n.name, s.hca"      \
    " FROM (" rows ") s CROSS JOIN nodes n ON n.id = s.id JOIN campaigns c ON c.id = n.campaign"   \
    " WHERE (?3 IS NULL OR c.label = ?3) AND coalesce(c.finished, c.started + 604800) >="          \
    " coalesce(?4, 0) AND c.started <= coalesce(?5, 1e18) ORDER BY n.campaign DESC, s.hca DESC"

#define CALLED(card) " ?2 IN (" card ".label, " card ".name, " card ".guid) "

/* The last time within the window that the node had a card of that name. */
#define LAST_SEEN                                                                                  \
    "(SELECT max(h.node) FROM hcas h JOIN nodes n ON n.id = h.node"                                \
    " JOIN campaigns c ON c.id = n.campaign WHERE h.node IN (" NODE_ROWS                           \
    ") AND" CALLED("h") " AND c.started <= coalesce(?5, 1e18))"

// clang-format off
static const char of_node[] = APPEARANCES("SELECT id, NULL AS hca FROM (" NODE_ROWS ")");
static const char of_guid[] = APPEARANCES("SELECT node AS id, id AS hca FROM hcas WHERE guid = ?2");
/* Machines that were cloned may all have one GUID. */
static const char of_card[] = APPEARANCES(
    "WITH a AS (SELECT * FROM cards WHERE node = " LAST_SEEN " AND" CALLED("cards") ")"
    " SELECT k.node AS id, k.id AS hca FROM a CROSS JOIN cards k"
    " WHERE k.guid = a.known_guid AND k.port IS a.port AND (k.machine = a.machine OR NOT EXISTS"
    "  (SELECT 1 FROM cards o WHERE o.machine = a.machine AND o.campaign = k.campaign"
    "   AND +o.guid = k.guid))"
    " UNION SELECT k.node, k.id FROM a CROSS JOIN cards k"
    " WHERE a.known_guid IS NULL AND k.machine = a.machine AND k.identity = a.identity");

static const char predecessor[] =
    "SELECT printf('Until campaign %d, %s was another card%s.', k.campaign, k.label,"
    " coalesce('; its history is under --hca ' || k.known_guid, ''))"
    " FROM cards k WHERE k.node IN (" NODE_ROWS ") AND k.label = ?2 AND k.campaign < ?3"
    " ORDER BY k.campaign DESC LIMIT 1";
// clang-format on

int query_node_name(struct db *db, const char *typed, char **out, struct error *err)
{
    struct strings found = {0};
    int status = sql_strings(db,
                             "SELECT name FROM (SELECT name FROM nodes WHERE name = ?1 UNION ALL"
                             " SELECT * FROM (SELECT name FROM nodes WHERE ?1 IN (display_name,"
                             " address, host) ORDER BY id DESC LIMIT 1)) LIMIT 1",
                             VALUES(TEXT(typed)), &found, err);

    *out = found.count ? xstrdup(found.items[0]) : NULL;
    strings_free(&found);
    return status;
}

static int find(struct db *db, const struct history_filter *filter, const char *node,
                struct appearances *out, struct error *err)
{
    const char *sql = !filter->node ? of_guid : filter->hca ? of_card : of_node;

    if (sql_rows(db, sql, VALUES(TEXT(node), TEXT(filter->hca), WINDOW(filter)), &appearance_schema,
                 &out->items, &out->count, err) < 0)
        return -1;
    out->followed = filter->node || out->count;
    if (sql != of_card || !out->count || filter->since || filter->label)
        return 0;
    return sql_strings(
        db, predecessor,
        VALUES(TEXT(node), TEXT(filter->hca), INTEGER(out->items[out->count - 1].campaign)),
        &out->predecessor, err);
}

static int appearances_find(struct db *db, const struct history_filter *filter,
                            struct appearances *out, struct error *err)
{
    char *node = NULL;
    int status;

    *out = (struct appearances){0};
    if (filter->node && query_node_name(db, filter->node, &node, err) < 0)
        return -1;
    status = find(db, filter, node, out, err);
    free(node);
    return status;
}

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
static int match_appearances(struct db *db, const struct history_filter *filter, const char *checks,
                             const struct appearances *seen, struct matches *out, struct error *err)
{
    for (const struct appearance *s = seen->items; s && s < seen->items + seen->count; s++) {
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
    struct appearances seen;
    int status = appearances_find(db, filter, &seen, err);

    for (int check = 0; check < CHECK_COUNT; check++)
        if (filter->checks >> check & 1)
            buffer_printf(&checks, " %s ", check_names[check]);
    if (status == 0)
        status = seen.followed ? match_appearances(db, filter, checks.data, &seen, out, err)
                               : match_all(db, filter, checks.data, out, err);
    schema_free(&appearances_schema, &seen);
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

static const struct field point_fields[] = {FIELD(struct timeline_point, started)};
static const struct schema point_schema = SCHEMA(struct timeline_point, point_fields);

static const struct field line_fields[] = {
    FIELD(struct timeline, identity),
    FIELD(struct timeline, label),
    LIST_FIELD(struct timeline, points, point_count, point_schema),
};
static const struct schema line_schema = SCHEMA(struct timeline, line_fields);

static const struct field timelines_fields[] = {
    LIST_FIELD(struct timelines, lines, line_count, line_schema),
    FIELD(struct timelines, remarks),
};
const struct schema timelines_schema = SCHEMA(struct timelines, timelines_fields);

static struct timeline *line_of(struct timelines *trend, const struct node_card *card,
                                enum check check)
{
    const char *identity = card ? card->identity : NULL;
    struct timeline *line;

    for (size_t i = 0; i < trend->line_count; i++)
        if (trend->lines[i].check == check && text_equal(trend->lines[i].identity, identity))
            return &trend->lines[i];
    line = APPEND(trend->lines, trend->line_count);
    *line = (struct timeline){xstrdup(identity), xstrdup(card ? card->label : NULL), check};
    return line;
}

static bool differ_only_in_partner(const struct node_figure *a, const struct node_figure *b)
{
    return a->hca == b->hca && a->check == b->check && a->sent == b->sent &&
           text_equal(a->test, b->test) && text_equal(a->address, b->address);
}

/* Takes the figures of one test and direction, which lie together, and returns how many. */
static size_t add_test(struct timelines *trend, const struct appearance *seen,
                       const struct campaign_node *node, size_t first)
{
    const struct node_figure *figure = &node->figures[first];
    struct timeline *line;
    struct timeline_point *point;
    int passed = 0, failed = 0;
    double best = NAN;
    size_t end = first;

    for (; end < node->figure_count && differ_only_in_partner(figure, &node->figures[end]); end++) {
        passed += node->figures[end].passed;
        failed += node->figures[end].failed;
        best = fmax(best, node->figures[end].gbps);
    }
    if (passed + failed == 0)
        return end - first;
    line = line_of(trend, campaign_node_card(node, figure->hca), figure->check);
    if (!line->point_count || line->points[line->point_count - 1].campaign != seen->campaign)
        *APPEND(line->points, line->point_count) =
            (struct timeline_point){seen->campaign, xstrdup(seen->started), NAN};
    point = &line->points[line->point_count - 1];
    point->gbps = fmin(point->gbps, best);
    point->failed |= !passed;
    return end - first;
}

static int add_appearance(struct db *db, const struct history_filter *filter,
                          const struct appearance *seen, struct timelines *out, struct error *err)
{
    struct campaign_node node = {.id = seen->node};
    int status = campaign_node_fill(db, &node, seen->hca, err);

    for (size_t i = 0; status == 0 && i < node.figure_count;)
        i += !filter->checks || filter->checks >> node.figures[i].check & 1
                 ? add_test(out, seen, &node, i)
                 : 1;
    campaign_node_empty(&node);
    return status;
}

static size_t longest_line(const struct timelines *trend)
{
    size_t longest = 0;

    for (size_t i = 0; i < trend->line_count; i++)
        if (trend->lines[i].point_count > longest)
            longest = trend->lines[i].point_count;
    return longest;
}

int query_timelines(struct db *db, const struct history_filter *filter, size_t most,
                    struct timelines *out, struct error *err)
{
    struct appearances seen;
    int status = appearances_find(db, filter, &seen, err);

    *out = (struct timelines){0};
    strings_add_all(&out->remarks, &seen.predecessor);
    for (size_t i = 0; status == 0 && i < seen.count; i++) {
        if (i && seen.items[i].campaign != seen.items[i - 1].campaign && longest_line(out) >= most)
            break;
        status = add_appearance(db, filter, &seen.items[i], out, err);
    }
    schema_free(&appearances_schema, &seen);
    return status;
}

#define COUNTS                                                                                     \
    FIELD(struct rank_row, campaigns), FIELD(struct rank_row, bad),                                \
        FIELD(struct rank_row, suspect), FIELD(struct rank_row, flukes),                           \
        FIELD(struct rank_row, relapses), FIELD(struct rank_row, flaky),                           \
        FIELD(struct rank_row, last_trouble), FIELD(struct rank_row, status)

static const struct field node_rank_fields[] = {FIELD(struct rank_row, node), COUNTS};
const struct schema node_rank_schema = SCHEMA(struct rank_row, node_rank_fields);

static const struct field rank_row_fields[] = {FIELD(struct rank_row, node),
                                               FIELD(struct rank_row, hca),
                                               FIELD(struct rank_row, guid), COUNTS};
const struct schema rank_row_schema = SCHEMA(struct rank_row, rank_row_fields);

static const struct field ranking_fields[] = {
    LIST_FIELD(struct ranking, nodes, node_count, rank_row_schema),
    LIST_FIELD(struct ranking, hcas, hca_count, rank_row_schema),
};
const struct schema ranking_schema = SCHEMA(struct ranking, ranking_fields);

/*
 * `verdicts` has a row for each campaign of each `subject`. Beside max(campaign), SQLite takes the
 * plain columns from that same row, which gives the latest names and status.
 */
// clang-format off
#define RANKED(verdicts)                                                                           \
    "WITH seen AS (SELECT v.*, c.started, lag(v.status) OVER w AS before FROM (" verdicts ") v"    \
    "  JOIN campaigns c ON c.id = v.campaign WHERE v.status IN ('good', 'suspect', 'bad')"         \
    "  AND (?1 IS NULL OR v.row IN (" NODE_ROWS ")) AND" STARTED_IN_WINDOW                         \
    "  WINDOW w AS (PARTITION BY v.subject ORDER BY v.campaign)),"                                 \
    " latest AS (SELECT subject, node, hca, guid, status, max(campaign) FROM seen GROUP BY 1),"    \
    " counts AS (SELECT subject, count(*) AS campaigns, sum(status = 'bad') AS bad,"               \
    "  sum(status = 'suspect') AS suspect, sum(fluke) AS flukes,"                                  \
    "  max(0, sum(status = 'bad' AND before IS NOT 'bad') - 1) AS relapses,"                       \
    "  max(started) FILTER (WHERE status != 'good') AS troubled FROM seen GROUP BY 1)"             \
    " SELECT *, flukes + relapses > 0 AS flaky,"                                                   \
    "  strftime('%Y-%m-%dT%H:%M:%SZ', troubled, 'unixepoch') AS last_trouble"                      \
    " FROM counts JOIN latest USING (subject) WHERE bad + suspect > 0"                             \
    "  AND (?2 IS NULL OR ?2 IN (hca, guid))"                                                      \
    " ORDER BY bad DESC, suspect DESC, campaigns, node, hca LIMIT ?6"

/* Most of a fleet never has trouble, and is left out before the sorting. */
static const char nodes_sql[] = RANKED(
    "SELECT n.machine AS subject, n.id AS row, n.campaign, n.name AS node, NULL AS hca,"
    " NULL AS guid, n.status, n.status != 'good' AND EXISTS (SELECT 1 FROM findings f"
    "  WHERE f.campaign = n.campaign AND f.kind = 'flaky' AND n.id IN (f.node, f.peer)) AS fluke"
    " FROM nodes n WHERE NOT n.spare AND NOT n.partner"
    " AND n.machine IN (SELECT machine FROM nodes WHERE status IN ('suspect', 'bad'))");

static const char hcas_sql[] = RANKED(
    "SELECT k.identity AS subject, k.node AS row, k.campaign, k.node_name AS node, k.label AS hca,"
    " k.known_guid AS guid, k.status, k.status != 'good' AND EXISTS (SELECT 1 FROM findings f"
    "  WHERE f.campaign = k.campaign AND f.kind = 'flaky' AND k.node IN (f.node, f.peer)"
    "  AND (f.hca IS NULL OR f.hca = k.label)) AS fluke"
    " FROM cards k WHERE k.identity IN"
    "  (SELECT identity FROM cards WHERE status IN ('suspect', 'bad'))");
// clang-format on

int query_ranking(struct db *db, const struct history_filter *filter, struct ranking *out,
                  struct error *err)
{
    char *node = NULL;
    int status = filter->node ? query_node_name(db, filter->node, &node, err) : 0;
    const struct value *values = VALUES(TEXT(node ? node : filter->node), TEXT(filter->hca),
                                        WINDOW(filter), INTEGER(filter->limit));

    *out = (struct ranking){0};
    if (status == 0)
        status =
            sql_rows(db, nodes_sql, values, &rank_row_schema, &out->nodes, &out->node_count, err);
    if (status == 0)
        status = sql_rows(db, hcas_sql, values, &rank_row_schema, &out->hcas, &out->hca_count, err);
    free(node);
    return status;
}
