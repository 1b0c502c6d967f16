#include "db/node_details.h"

#include <stdlib.h>

#include "db/earlier_json.h"
#include "db/sql.h"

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

/* SQLite picks the members out, since it parses several times as fast as jansson. */
// clang-format off
static const char details_sql[] =
    "SELECT json_object("
    " 'memlock', CASE json_extract(n.facts, '$.memlock_bytes') WHEN ?3 THEN 'unlimited'"
    "  ELSE CAST(json_extract(n.facts, '$.memlock_bytes') AS TEXT) END,"
    " 'image', json_set(coalesce(i.facts, '{}'), '$.id', n.image_id, '$.kernel', n.kernel,"
    "  '$.ofed', n.ofed),"
    " 'devices', json((SELECT json_group_array(json_object("
        MEMBER("value", "name") "," MEMBER("value", "board") "," MEMBER("value", "driver") ","
        MEMBER("value", "pcie_gts") "," MEMBER("value", "pcie_width") ","
        MEMBER("value", "pcie_gbps") ")) FROM json_each(coalesce(w.lists, n.facts), '$.hcas'))),"
    MEMBER("coalesce(w.lists, n.facts)", "gpus") ","
    MEMBER("coalesce(w.lists, n.facts)", "netdevs") ")"
    " FROM nodes n LEFT JOIN hardware w ON w.id = n.hardware LEFT JOIN images i ON i.id = n.image"
    " WHERE n.name = ?2 AND n.campaign = ?1 AND (n.facts IS NULL OR json_valid(n.facts))";
// clang-format on

int node_details_read(struct db *db, int campaign, const char *node, struct node_details *out,
                      struct error *err)
{
    struct strings text = {0};
    int status = sql_strings(db, details_sql,
                             VALUES(INTEGER(campaign), TEXT(node), INTEGER(INT64_MAX)), &text, err);
    json_t *json = text.count ? json_loads(text.items[0], 0, NULL) : NULL;

    schema_init(&node_details_schema, out);
    if (json && earlier_json_decode(&node_details_schema, json, out, err) < 0)
        status = error_prefix(err, "database %s: the facts of %s in campaign %d", db->path, node,
                              campaign);
    json_decref(json);
    strings_free(&text);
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
