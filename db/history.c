#include "db/history.h"

#include "common/string_map.h"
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

struct name_search {
    struct string_map places; /* in `ids`, of the names that are no ID */
    struct strings *ids;
};

static void match_names(sqlite3_stmt *statement, void *into)
{
    struct name_search *search = into;

    for (int column = 1; column < sqlite3_column_count(statement); column++) {
        const char *name = (const char *)sqlite3_column_text(statement, column);
        size_t place = name ? string_map_get(&search->places, name, SIZE_MAX) : SIZE_MAX;

        if (place == SIZE_MAX)
            continue;
        free(search->ids->items[place]);
        search->ids->items[place] = xstrdup((const char *)sqlite3_column_text(statement, 0));
    }
}

/* Only IDs have an index, so all other names are looked for in one pass. */
int query_node_names(struct db *db, const struct strings *typed, bool only_ids, struct strings *out,
                     struct error *err)
{
    struct name_search search = {.ids = out};
    bool all_found = true;
    int status = 0;

    for (size_t i = 0; status == 0 && i < typed->count; i++) {
        int64_t row;

        status = sql_integer(db, "SELECT id FROM nodes WHERE name = ? LIMIT 1",
                             VALUES(TEXT(typed->items[i])), &row, err);
        strings_add(out, status == 0 && row != UNKNOWN ? typed->items[i] : NULL);
        all_found &= out->items[i] != NULL;
        if (!out->items[i])
            string_map_set(&search.places, typed->items[i], i);
    }
    if (status == 0 && !all_found && !only_ids)
        status = sql_each(db, "SELECT name, display_name, address, host FROM nodes ORDER BY id",
                          NULL, match_names, &search, err);
    for (size_t i = 0; i < out->count; i++) /* A name may have been typed twice. */
        if (!out->items[i])
            out->items[i] = xstrdup(out->items[string_map_get(&search.places, typed->items[i], i)]);
    string_map_free(&search.places);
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
                           struct campaign_history *out, struct error *err)
{
    *out = (struct campaign_history){0};
    return sql_rows(db,
                    "SELECT * FROM v_campaigns WHERE id IN (SELECT id FROM campaigns c"
                    " WHERE (?1 IS NULL OR status = ?1) AND" STARTED_IN_WINDOW
                    "ORDER BY id DESC LIMIT ?2) ORDER BY id",
                    VALUES(TEXT(filter->status), INTEGER(filter->limit), WINDOW(filter)),
                    &campaign_row_schema, &out->items, &out->count, err);
}

/* Hands on the measurements that match a filter, by their ids. */
struct search {
    struct db *db;
    const struct history_filter *filter;
    const char *checks; /* each between spaces; NULL for all */
    measurement_taker *take;
    void *user;
    int status;
    struct error *err;
};

static void hand_on(struct search *search, int64_t id)
{
    if (search->status == 0)
        search->status = query_stream_measurement(search->db, id, !search->filter->terse,
                                                  search->take, search->user, search->err);
}

static void hand_on_row(sqlite3_stmt *row, void *into)
{
    hand_on(into, sqlite3_column_int64(row, 0));
}

#define MATCHES                                                                                    \
    " m.time BETWEEN coalesce(?4, 0) AND coalesce(?5, 1e18) AND (?6 IS NULL OR m.status = ?6)"     \
    " AND (?7 IS NULL OR instr(?7, ' ' || m.\"check\" || ' ')) "

/* The ids of the matches in one campaign. */
struct matches {
    int64_t *ids;
    size_t count;
};

static void add_match(sqlite3_stmt *row, void *into)
{
    struct matches *matches = into;

    *APPEND(matches->ids, matches->count) = sqlite3_column_int64(row, 0);
}

static int compare_ids(const void *x, const void *y)
{
    int64_t a = *(const int64_t *)x, b = *(const int64_t *)y;

    return (a > b) - (a < b);
}

/* Replaces `out` by the matches of the appearances from `first` up to `end`, in their order. */
static int match_campaign(struct search *search, const struct appearance *first,
                          const struct appearance *end, struct matches *out)
{
    size_t kept = 0;

    out->count = 0;
    for (const struct appearance *a = first; a < end; a++)
        if (sql_each(search->db,
                     "SELECT m.id" MEASUREMENTS_OF(
                         "?1") " AND (?2 IS NULL OR ?2 IN (m.from_hca, m.to_hca)) AND" MATCHES,
                     VALUES(INTEGER(a->node), INTEGER(a->hca), WINDOW(search->filter),
                            TEXT(search->filter->status), TEXT(search->checks)),
                     add_match, out, search->err) < 0)
            return -1;
    array_sort(out->ids, out->count, sizeof *out->ids, compare_ids);
    for (size_t i = 0; i < out->count; i++) /* Both ends of a measurement may have matched. */
        if (kept == 0 || out->ids[i] != out->ids[kept - 1])
            out->ids[kept++] = out->ids[i];
    out->count = kept;
    return 0;
}

/* Counts back through as many campaigns as the limit needs, and then goes forward through them. */
static int search_appearances(struct search *search, const struct appearances *seen)
{
    const struct appearance *all = seen->items;
    size_t limit = (size_t)search->filter->limit, found = 0, first = 0, end = 0;
    struct matches matches = {0};

    for (; search->status == 0 && end < seen->count && found < limit; found += matches.count) {
        for (first = end; end < seen->count && all[end].campaign == all[first].campaign;)
            end++;
        search->status = match_campaign(search, &all[first], &all[end], &matches);
    }
    for (size_t i = found > limit ? found - limit : 0; i < matches.count; i++)
        hand_on(search, matches.ids[i]);
    while (search->status == 0 && first > 0) {
        for (end = first; first > 0 && all[first - 1].campaign == all[end - 1].campaign;)
            first--;
        search->status = match_campaign(search, &all[first], &all[end], &matches);
        for (size_t i = 0; i < matches.count; i++)
            hand_on(search, matches.ids[i]);
    }
    free(matches.ids);
    return search->status;
}

/* `mlx5_0` finds `mlx5_0:3` too. */
#define ALL_MATCHES                                                                                \
    "SELECT m.id FROM measurements m WHERE" MATCHES                                                \
    " AND (?2 IS NULL OR EXISTS (SELECT 1 FROM hcas h"                                             \
    " WHERE h.id IN (m.from_hca, m.to_hca) AND ?2 IN (h.label, h.name)))"                          \
    " AND (?3 IS NULL OR ?3 = (SELECT c.label FROM nodes n JOIN campaigns c"                       \
    " ON c.id = n.campaign WHERE n.id = m.from_node))"

static int search_all(struct search *search)
{
    const struct history_filter *filter = search->filter;
    struct value values[] = {INTEGER(filter->limit), TEXT(filter->hca),    WINDOW(filter),
                             TEXT(filter->status),   TEXT(search->checks), {VALUE_END}};
    int64_t known = 1, first = UNKNOWN;

    /* There are far fewer cards than measurements to look through for a name that none has. */
    if (filter->hca &&
        sql_integer(search->db, "SELECT 1 FROM hcas WHERE ? IN (label, name) LIMIT 1",
                    VALUES(TEXT(filter->hca)), &known, search->err) < 0)
        return -1;
    if (known == 1 &&
        sql_integer(search->db, "SELECT min(id) FROM (" ALL_MATCHES " ORDER BY m.id DESC LIMIT ?1)",
                    values, &first, search->err) < 0)
        return -1;
    values[0] = (struct value)INTEGER(first);
    if (first != UNKNOWN && sql_each(search->db, ALL_MATCHES " AND m.id >= ?1 ORDER BY m.id",
                                     values, hand_on_row, search, search->err) < 0)
        return -1;
    return search->status;
}

int query_stream_history(struct db *db, const struct history_filter *filter,
                         measurement_taker *take, void *user, struct error *err)
{
    struct search search = {db, filter, .take = take, user, .err = err};
    struct buffer checks = {0};
    struct appearances seen;
    int status = appearances_find(db, filter, &seen, err);

    for (int check = 0; check < CHECK_COUNT; check++)
        if (filter->checks >> check & 1)
            buffer_printf(&checks, " %s ", check_names[check]);
    search.checks = checks.data;
    if (status == 0)
        status = seen.followed ? search_appearances(&search, &seen) : search_all(&search);
    schema_free(&appearances_schema, &seen);
    buffer_free(&checks);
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
    "  AND" STARTED_IN_WINDOW                         \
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

#define NODE_VERDICTS(which) \
    "SELECT n.machine AS subject, n.campaign, n.name AS node, NULL AS hca, NULL AS guid," \
    " n.status, n.status != 'good' AND EXISTS (SELECT 1 FROM findings f" \
    "  WHERE f.campaign = n.campaign AND f.kind = 'flaky' AND n.id IN (f.node, f.peer)) AS fluke" \
    " FROM nodes n WHERE NOT n.spare AND NOT n.partner AND " which

#define CARD_VERDICTS(which) \
    "SELECT k.identity AS subject, k.campaign, k.node_name AS node, k.label AS hca," \
    " k.known_guid AS guid, k.status, k.status != 'good' AND EXISTS (SELECT 1 FROM findings f" \
    "  WHERE f.campaign = k.campaign AND f.kind = 'flaky' AND k.node IN (f.node, f.peer)" \
    "  AND (f.hca IS NULL OR f.hca = k.label)) AS fluke FROM cards k WHERE " which

#define TROUBLED " WHERE status IN ('suspect', 'bad')"

/* Most of a fleet never has trouble, and indexes leave it out. */
static const char all_nodes_sql[] =
    RANKED(NODE_VERDICTS("n.machine IN (SELECT machine FROM nodes" TROUBLED ")"));
static const char all_cards_sql[] = RANKED(CARD_VERDICTS(
    "k.id IN (SELECT id FROM hcas WHERE guid IN (SELECT known_guid FROM cards" TROUBLED ")"
    " UNION ALL SELECT id FROM cards WHERE machine IN"
    "  (SELECT machine FROM cards" TROUBLED " AND known_guid IS NULL))"));
static const char one_node_sql[] = RANKED(NODE_VERDICTS("n.id IN (" NODE_ROWS ")"));
static const char cards_of_node_sql[] = RANKED(CARD_VERDICTS("k.node IN (" NODE_ROWS ")"));
static const char one_card_sql[] = RANKED(CARD_VERDICTS("k.guid = ?2"));
// clang-format on

int query_ranking(struct db *db, const struct history_filter *filter, struct ranking *out,
                  struct error *err)
{
    char *node = NULL;
    int status = filter->node ? query_node_name(db, filter->node, &node, err) : 0;
    const struct value *values = VALUES(TEXT(node ? node : filter->node), TEXT(filter->hca),
                                        WINDOW(filter), INTEGER(filter->limit));
    int64_t is_guid = UNKNOWN;

    *out = (struct ranking){0};
    if (status == 0)
        status = filter->hca ? sql_integer(db, "SELECT 1 FROM hcas WHERE guid = ? LIMIT 1",
                                           VALUES(TEXT(filter->hca)), &is_guid, err)
                             : sql_rows(db, filter->node ? one_node_sql : all_nodes_sql, values,
                                        &rank_row_schema, &out->nodes, &out->node_count, err);
    if (status == 0)
        status = sql_rows(db,
                          filter->node   ? cards_of_node_sql
                          : is_guid == 1 ? one_card_sql
                                         : all_cards_sql,
                          values, &rank_row_schema, &out->hcas, &out->hca_count, err);
    free(node);
    return status;
}
