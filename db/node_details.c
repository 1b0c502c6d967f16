#include "db/node_details.h"

#include <stdlib.h>

#include "db/earlier_json.h"
#include "db/query_columns.h"

static const struct field image_fields[] = {
    FIELD(struct image_details, id),      FIELD(struct image_details, os),
    FIELD(struct image_details, kernel),  FIELD(struct image_details, command_line),
    FIELD(struct image_details, ofed),    FIELD(struct image_details, rdma_core),
    FIELD(struct image_details, drivers), FIELD(struct image_details, settings),
};
static const struct schema image_schema = SCHEMA(struct image_details, image_fields);

static const struct field device_fields[] = {
    NAME_FIELD(struct device_details, name),  FIELD(struct device_details, board),
    FIELD(struct device_details, driver),     FIELD(struct device_details, pcie_gts),
    FIELD(struct device_details, pcie_width), FIELD(struct device_details, pcie_gbps),
};
static const struct schema device_schema = SCHEMA(struct device_details, device_fields);

static const struct field node_fields[] = {
    FIELD(struct node_details, memlock),
    OBJECT_FIELD(struct node_details, image, image_schema),
    LIST_FIELD(struct node_details, devices, device_count, device_schema),
    LIST_FIELD(struct node_details, gpus, gpu_count, gpu_facts_schema),
    LIST_FIELD(struct node_details, netdevs, netdev_count, netdev_facts_schema),
};
const struct schema node_details_schema = SCHEMA(struct node_details, node_fields);

#define MEMBER(of, key) "'" key "', json_extract(" of ", '$." key "')"
#define NODE " FROM nodes n LEFT JOIN hardware w ON w.id = n.hardware"
#define ITEMS(list) ", json_each(coalesce(w.lists, n.facts), '$." list "')"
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
        if (text_equal(node_fields[i].key, query_text(row, 0)))
            strings_add(&pieces->of_field[i], query_text(row, 1));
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

static json_t *parse_pieces(const struct field *field, const struct strings *pieces)
{
    json_t *list;

    if (field->type != FIELD_LIST)
        return pieces->count ? json_loads(pieces->items[0], JSON_DECODE_ANY, NULL) : NULL;
    list = json_array();
    for (size_t i = 0; i < pieces->count; i++)
        json_array_append_new(list, json_loads(pieces->items[i], 0, NULL));
    return list;
}

int node_details_read(struct db *db, int campaign, const char *node, struct node_details *out,
                      struct error *err)
{
    struct node_pieces pieces;
    int status = node_pieces_read(db, campaign, node, &pieces, err);
    json_t *json = json_object();

    schema_init(&node_details_schema, out);
    for (size_t i = 0; i < COUNT_OF(node_fields); i++)
        json_object_set_new(json, node_fields[i].key,
                            parse_pieces(&node_fields[i], &pieces.of_field[i]));
    if (status == 0 && earlier_json_decode(&node_details_schema, json, out, err) < 0)
        status = error_prefix(err, "database %s: the facts of %s in campaign %d", db->path, node,
                              campaign);
    json_decref(json);
    node_pieces_free(&pieces);
    return status;
}

int64_t node_details_memlock_bytes(const struct node_details *details)
{
    char *end;
    long long bytes;

    if (!details->memlock || text_equal(details->memlock, "unlimited"))
        return details->memlock ? INT64_MAX : UNKNOWN;
    bytes = strtoll(details->memlock, &end, 10);
    return *end || end == details->memlock || bytes < 0 ? UNKNOWN : bytes;
}
