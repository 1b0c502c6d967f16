#include "db/nodes.h"

#include "db/rows.h"
#include "db/sql.h"
#include <stdlib.h>
#include <string.h>

static void add_absent_objects(const struct schema *schema, json_t *json)
{
    for (const struct field *f = schema->fields; f < END_OF(schema->fields, schema->field_count);
         f++) {
        const json_t *list = f->type == FIELD_LIST ? json_object_get(json, f->key) : NULL;

        if (f->type == FIELD_OBJECT && !json_object_get(json, f->key))
            json_object_set_new(json, f->key, json_object());
        if (f->type == FIELD_OBJECT)
            add_absent_objects(f->schema, json_object_get(json, f->key));
        for (size_t i = 0; i < json_array_size(list); i++)
            add_absent_objects(f->schema, json_array_get(list, i));
    }
}

/* An earlier release may have stored it without the objects that were added since. */
static int read_stored(const struct schema *schema, const char *text, void *value,
                       struct error *err)
{
    json_t *json;
    int status;

    if (schema_read(schema, &(struct json_cursor){text, strchr(text, '\0')}, value, err) == 0)
        return 0;
    json = json_loads(text, 0, NULL);
    add_absent_objects(schema, json);
    status = json ? schema_decode(schema, json, value, err) : 0;
    json_decref(json);
    return status;
}

static const struct field card_fields[] = {
    FIELD(struct node_card, id),
    FIELD(struct node_card, identity),
    FIELD(struct node_card, label),
    FIELD(struct node_card, name),
    FIELD(struct node_card, port),
    FIELD(struct node_card, guid),
    FIELD(struct node_card, pci),
    FIELD(struct node_card, rail),
    FIELD(struct node_card, state),
    FIELD(struct node_card, gbps),
    ENUM_FIELD(struct node_card, status, hca_status_names),
};
static const struct schema card_schema = SCHEMA(struct node_card, card_fields);

static const struct field figure_fields[] = {
    FIELD(struct node_figure, hca),
    FIELD(struct node_figure, address),
    ENUM_FIELD(struct node_figure, check, check_names),
    FIELD(struct node_figure, test),
    FIELD(struct node_figure, sent),
    FIELD(struct node_figure, partner),
    FIELD(struct node_figure, partner_hca),
    FIELD(struct node_figure, partner_address),
    FIELD(struct node_figure, retest),
    FIELD(struct node_figure, passed),
    FIELD(struct node_figure, failed),
    FIELD(struct node_figure, gbps),
};
static const struct schema figure_schema = SCHEMA(struct node_figure, figure_fields);

#define FILLED_FIELDS                                                                              \
    LIST_FIELD(struct campaign_node, cards, card_count, card_schema),                              \
        LIST_FIELD(struct campaign_node, figures, figure_count, figure_schema),                    \
        FIELD(struct campaign_node, drifted), FIELD(struct campaign_node, blamed)

static const struct field filled_fields[] = {FILLED_FIELDS};
static const struct schema filled_schema = SCHEMA(struct campaign_node, filled_fields);

static const struct field campaign_node_fields[] = {
    FIELD(struct campaign_node, id),
    FIELD(struct campaign_node, campaign),
    FIELD(struct campaign_node, started),
    FIELD(struct campaign_node, load),
    FIELD(struct campaign_node, machine),
    FIELD(struct campaign_node, name),
    FIELD(struct campaign_node, address),
    ENUM_FIELD(struct campaign_node, status, node_status_names),
    FIELD(struct campaign_node, reached),
    FIELD(struct campaign_node, spare),
    FIELD(struct campaign_node, partner),
    FIELD(struct campaign_node, typed_load),
    FIELD(struct campaign_node, image_id),
    FILLED_FIELDS,
};
const struct schema campaign_node_schema = SCHEMA(struct campaign_node, campaign_node_fields);

static const struct field campaign_nodes_fields[] = {
    LIST_FIELD(struct campaign_nodes, items, count, campaign_node_schema)};
const struct schema campaign_nodes_schema = SCHEMA(struct campaign_nodes, campaign_nodes_fields);

#define CAMPAIGN_NODES                                                                             \
    "SELECT n.id, n.campaign, n.image_id, date(c.started, 'unixepoch') AS started, c.load,"        \
    " c.typed_load, n.machine, n.name, n.address, n.status, n.facts IS NOT NULL AS reached,"       \
    " n.spare, n.partner FROM nodes n JOIN campaigns c ON c.id = n.campaign"

int campaign_nodes_read(struct db *db, int campaign, struct campaign_nodes *out, struct error *err)
{
    *out = (struct campaign_nodes){0};
    return sql_rows(db, CAMPAIGN_NODES " WHERE n.campaign = ? ORDER BY n.id",
                    VALUES(INTEGER(campaign)), &campaign_node_schema, &out->items, &out->count,
                    err);
}

#define COMPARABLE                                                                                 \
    " WHERE n.machine = ? AND n.campaign < ? AND c.load = ? AND c.finished IS NOT NULL"            \
    " AND (EXISTS (SELECT 1 FROM peaks WHERE node = n.id) OR EXISTS (SELECT 1 FROM pairs p"        \
    " JOIN attempts t ON t.pair = p.id WHERE p.a = n.id OR p.b = n.id))"                           \
    " ORDER BY n.campaign DESC LIMIT ?"

int campaign_nodes_comparable(struct db *db, const struct campaign_node *node, int before, int most,
                              struct campaign_nodes *out, struct error *err)
{
    *out = (struct campaign_nodes){0};
    return sql_rows(
        db, CAMPAIGN_NODES COMPARABLE,
        VALUES(INTEGER(node->machine), INTEGER(before), TEXT(node->load), INTEGER(most)),
        &campaign_node_schema, &out->items, &out->count, err);
}

struct peak_search {
    const struct node_ranges *now;
    double share;
    bool found;
};

static void hold_against_peak(sqlite3_stmt *row, void *into)
{
    struct peak_search *search = into;
    const char *check = sql_text(row, 0), *test = sql_text(row, 1);

    search->found |= !check; /* A campaign that has no peaks may have had any. */
    for (size_t i = 0; !search->found && i < search->now->count; i++) {
        const struct node_range *range = &search->now->items[i];

        search->found = range->least_gbps < sql_real(row, 3) * search->share &&
                        range->link_gbps == sql_real(row, 2) &&
                        text_equal(test, test_name(range->test)) &&
                        text_equal(check, check_names[test_check(range->test)]);
    }
}

int campaign_node_may_have_fallen(struct db *db, const struct campaign_node *node, int most,
                                  const struct node_ranges *now, double share, bool *out,
                                  struct error *err)
{
    struct peak_search search = {now, share};
    int status = sql_each(
        db,
        "SELECT k.\"check\", k.test, k.link_gbps, k.gbps FROM (SELECT n.id FROM nodes n"
        " JOIN campaigns c ON c.id = n.campaign" COMPARABLE ") LEFT JOIN peaks k ON k.node = id",
        VALUES(INTEGER(node->machine), INTEGER(node->campaign), TEXT(node->load), INTEGER(most)),
        hold_against_peak, &search, err);

    *out = search.found;
    return status;
}

int campaign_node_store_peaks(struct db *db, const struct campaign_node *node,
                              const struct node_ranges *ranges, struct error *err)
{
    for (const struct node_range *r = ranges->items; r < END_OF(ranges->items, ranges->count); r++)
        if (sql_run(db, "INSERT OR IGNORE INTO peaks VALUES (?, ?, ?, ?, ?)",
                    VALUES(INTEGER(node->id), TEXT(check_names[test_check(r->test)]),
                           TEXT(test_name(r->test)), REAL(r->link_gbps), REAL(r->most_gbps)),
                    err) < 0)
            return -1;
    return 0;
}

static int compare_ids(const void *id, const void *node)
{
    int64_t a = *(const int64_t *)id, b = ((const struct campaign_node *)node)->id;

    return (a > b) - (a < b);
}

struct campaign_node *campaign_nodes_find(const struct campaign_nodes *nodes, int64_t id)
{
    if (nodes->count == 0)
        return NULL;
    return bsearch(&id, nodes->items, nodes->count, sizeof *nodes->items, compare_ids);
}

#define EITHER(from, to) "CASE m.from_node WHEN ?1 THEN " from " ELSE " to " END"

// clang-format off
static const char figures_sql[] =
    "SELECT " EITHER("m.from_hca", "m.to_hca") " AS hca,"
    " " EITHER("m.from_address", "m.to_address") " AS address,"
    " m.\"check\", m.test, m.from_node = ?1 AS sent, p.retest,"
    " " EITHER("m.to_node", "m.from_node") " AS partner,"
    " " EITHER("m.to_hca", "m.from_hca") " AS partner_hca,"
    " " EITHER("m.to_address", "m.from_address") " AS partner_address,"
    " m.status = 'pass' AS passed, m.status = 'fail' AS failed,"
    " CASE WHEN m.gbps > 0 AND m.test != 'read-cold' AND m.status != 'skipped'"
    "  AND m.congested IS NOT 1 AND m.intervals IS NULL THEN m.gbps END AS gbps"
    MEASUREMENTS_OF("?1") " AND p.a != p.b AND (NOT ?3 OR (m.gbps > 0 AND m.test != 'read-cold'))"
    " AND (?2 IS NULL OR ?2 IN (m.from_hca, m.to_hca))";
// clang-format on

static int compare_figures(const void *x, const void *y)
{
    const struct node_figure *a = x, *b = y;
    int64_t order = a->hca - b->hca;

    order = order ? order : rows_compare_text(a->address, b->address);
    order = order ? order : strcmp(check_names[a->check], check_names[b->check]);
    order = order ? order : strcmp(a->test, b->test);
    order = order ? order : a->sent - b->sent;
    order = order ? order : a->retest - b->retest;
    order = order ? order : a->partner - b->partner;
    return (order > 0) - (order < 0);
}

/* A GROUP BY would take as long as the reading does. */
static void merge_figures(struct campaign_node *node)
{
    size_t kept = 0;

    array_sort(node->figures, node->figure_count, sizeof *node->figures, compare_figures);
    for (size_t i = 0; i < node->figure_count; i++) {
        struct node_figure *figure = &node->figures[i], *last = &node->figures[kept ? kept - 1 : 0];

        if (kept == 0 || compare_figures(last, figure) != 0) {
            node->figures[kept++] = *figure;
            continue;
        }
        last->passed += figure->passed;
        last->failed += figure->failed;
        last->gbps = fmax(last->gbps, figure->gbps);
        schema_free(&figure_schema, figure);
    }
    node->figure_count = kept;
}

static int fill(struct db *db, struct campaign_node *node, int64_t hca, bool bandwidths,
                struct error *err)
{
    const struct value *key = VALUES(INTEGER(node->id));

    campaign_node_empty(node);
    if (sql_rows(db,
                 "SELECT id, identity, label, name, port, known_guid AS guid, pci, rail, state,"
                 " gbps, status FROM cards WHERE node = ? ORDER BY id",
                 key, &card_schema, &node->cards, &node->card_count, err) < 0 ||
        sql_strings(db, "SELECT hca FROM findings WHERE node = ? AND kind = 'drift'", key,
                    &node->drifted, err) < 0 ||
        sql_strings(db,
                    "SELECT hca FROM findings WHERE node = ? AND severity = 'fault'"
                    " AND kind IN ('slow', 'no-traffic', 'corrupt', 'ambiguous', 'routing')",
                    key, &node->blamed, err) < 0 ||
        sql_rows(db, figures_sql, VALUES(INTEGER(node->id), INTEGER(hca), INTEGER(bandwidths)),
                 &figure_schema, &node->figures, &node->figure_count, err) < 0)
        return -1;
    merge_figures(node);
    return 0;
}

int campaign_node_fill(struct db *db, struct campaign_node *node, int64_t hca, struct error *err)
{
    return fill(db, node, hca, false, err);
}

int campaign_node_fill_bandwidths(struct db *db, struct campaign_node *node, struct error *err)
{
    return fill(db, node, UNKNOWN, true, err);
}

void campaign_node_empty(struct campaign_node *node)
{
    struct campaign_node filled = *node;

    schema_free(&filled_schema, &filled);
    node->cards = NULL;
    node->figures = NULL;
    node->card_count = node->figure_count = 0;
    node->drifted = node->blamed = (struct strings){0};
}

const struct node_card *campaign_node_card(const struct campaign_node *node, int64_t hca)
{
    for (size_t i = 0; i < node->card_count; i++)
        if (node->cards[i].id == hca)
            return &node->cards[i];
    return NULL;
}

int campaign_node_facts(struct db *db, const struct campaign_node *node, struct node_facts *out,
                        struct error *err)
{
    struct strings text = {0};
    int status = sql_strings(db, "SELECT facts FROM v_nodes WHERE serial = ? AND facts IS NOT NULL",
                             VALUES(INTEGER(node->id)), &text, err);

    schema_init(&node_facts_schema, out);
    if (text.count && read_stored(&node_facts_schema, text.items[0], out, err) < 0)
        status = error_prefix(err, "database %s: the facts of %s in campaign %d", db->path,
                              node->name, node->campaign);
    strings_free(&text);
    return status;
}

static const struct field image_fields[] = {
    FIELD(struct image_details, id),      FIELD(struct image_details, os),
    FIELD(struct image_details, kernel),  FIELD(struct image_details, command_line),
    FIELD(struct image_details, ofed),    FIELD(struct image_details, rdma_core),
    FIELD(struct image_details, drivers), FIELD(struct image_details, settings),
};
const struct schema image_details_schema = SCHEMA(struct image_details, image_fields);

static const struct field device_fields[] = {
    NAME_FIELD(struct device_details, name),  FIELD(struct device_details, board),
    FIELD(struct device_details, driver),     FIELD(struct device_details, pcie_gts),
    FIELD(struct device_details, pcie_width), FIELD(struct device_details, pcie_gbps),
};
const struct schema device_details_schema = SCHEMA(struct device_details, device_fields);

static const struct field node_fields[] = {
    FIELD(struct node_details, memlock),
    OBJECT_FIELD(struct node_details, image, image_details_schema),
    LIST_FIELD(struct node_details, devices, device_count, device_details_schema),
    LIST_FIELD(struct node_details, gpus, gpu_count, gpu_facts_schema),
    LIST_FIELD(struct node_details, netdevs, netdev_count, netdev_facts_schema),
};
const struct schema node_details_schema = SCHEMA(struct node_details, node_fields);

#define MEMBER(of, key) "'" key "', json_extract(" of ", '$." key "')"
#define NODE " FROM nodes n LEFT JOIN hardware w ON w.id = n.hardware"
#define ITEMS(list) ", json_each(w.lists, '$." list "')"
#define WANTED " WHERE n.name = ?2 AND n.campaign = ?1 AND json_valid(n.facts)"

/* There is always an image, if only one of which nothing is known. */
// clang-format off
static const char pieces_sql[] =
    "SELECT 'memlock', json_quote(CASE json_extract(n.facts, '$.memlock_bytes')"
    " WHEN ?3 THEN 'unlimited' ELSE CAST(json_extract(n.facts, '$.memlock_bytes') AS TEXT) END)"
    NODE WANTED
    " UNION ALL SELECT 'image', json_object('id', n.image_id," MEMBER("i.facts", "os") ","
    " 'kernel', n.kernel," MEMBER("i.facts", "command_line") ", 'ofed', n.ofed,"
    MEMBER("i.facts", "rdma_core") "," MEMBER("i.facts", "drivers") ","
    MEMBER("i.facts", "settings") ")"
    " FROM (SELECT 1) LEFT JOIN nodes n ON n.name = ?2 AND n.campaign = ?1"
    " LEFT JOIN images i ON i.id = n.image"
    " UNION ALL SELECT 'devices', json_object("
    MEMBER("value", "name") "," MEMBER("value", "board") "," MEMBER("value", "driver") ","
    MEMBER("value", "pcie_gts") "," MEMBER("value", "pcie_width") ","
    MEMBER("value", "pcie_gbps") ")" NODE ITEMS("hcas") WANTED
    " UNION ALL SELECT 'gpus', value" NODE ITEMS("gpus") WANTED " AND type = 'object'"
    " UNION ALL SELECT 'netdevs', value" NODE ITEMS("netdevs") WANTED " AND type = 'object'";
// clang-format on

static void take_piece(sqlite3_stmt *row, void *into)
{
    struct node_pieces *pieces = into;

    for (size_t i = 0; i < COUNT_OF(node_fields); i++)
        if (text_equal(node_fields[i].key, sql_text(row, 0)))
            strings_add(&pieces->of_field[i], sql_text(row, 1));
}

_Static_assert(COUNT_OF(node_fields) == NODE_DETAILS_FIELDS, "each field has its pieces");

int node_pieces_read(struct db *db, int campaign, const char *node, struct node_pieces *out,
                     struct error *err)
{
    *out = (struct node_pieces){0};
    return sql_each(db, pieces_sql, VALUES(INTEGER(campaign), TEXT(node), INTEGER(INT64_MAX)),
                    take_piece, out, err);
}

void node_pieces_free(struct node_pieces *pieces)
{
    for (size_t i = 0; i < COUNT_OF(pieces->of_field); i++)
        strings_free(&pieces->of_field[i]);
}

/* As one JSON object, which the caller frees. */
static char *join_pieces(const struct node_pieces *pieces)
{
    struct buffer text = {0};

    for (size_t i = 0; i < COUNT_OF(node_fields); i++) {
        char *items = strings_join(&pieces->of_field[i], ",");
        bool list = node_fields[i].type == FIELD_LIST;

        buffer_printf(&text, "%c\"%s\":%s%s%s", i ? ',' : '{', node_fields[i].key, list ? "[" : "",
                      list || *items ? items : "null", list ? "]" : "");
        free(items);
    }
    buffer_add(&text, "}", 1);
    return buffer_take(&text);
}

int node_details_read(struct db *db, int campaign, const char *node, struct node_details *out,
                      struct error *err)
{
    struct node_pieces pieces;
    int status = node_pieces_read(db, campaign, node, &pieces, err);
    char *text = join_pieces(&pieces);

    schema_init(&node_details_schema, out);
    if (status == 0 && read_stored(&node_details_schema, text, out, err) < 0)
        status = error_prefix(err, "database %s: the facts of %s in campaign %d", db->path, node,
                              campaign);
    free(text);
    node_pieces_free(&pieces);
    return status;
}
