#include "db/parent.h"

#include "db/sql.h"

static const struct field node_fields[] = {
    FIELD(struct parent_node, id),    FIELD(struct parent_node, name),
    FIELD(struct parent_node, host),  FIELD(struct parent_node, user),
    FIELD(struct parent_node, port),  FIELD(struct parent_node, switch_group),
    FIELD(struct parent_node, spare), ENUM_FIELD(struct parent_node, status, node_status_names),
};
static const struct schema node_schema = SCHEMA(struct parent_node, node_fields);

static const struct field pair_fields[] = {
    FIELD(struct parent_pair, a),
    FIELD(struct parent_pair, b),
    FIELD(struct parent_pair, retest),
};
static const struct schema pair_schema = SCHEMA(struct parent_pair, pair_fields);

static const struct field parent_fields[] = {
    FIELD(struct parent, options),
    LIST_FIELD(struct parent, nodes, node_count, node_schema),
    LIST_FIELD(struct parent, pairs, pair_count, pair_schema),
};
const struct schema parent_schema = SCHEMA(struct parent, parent_fields);

int parent_read(struct db *db, int campaign, struct parent *out, struct error *err)
{
    const struct value *key = VALUES(INTEGER(campaign));

    schema_init(&parent_schema, out);
    if (sql_integer(db, "SELECT next_survey FROM campaigns WHERE id = ?", key, &out->next_survey,
                    err) < 0 ||
        sql_strings(db,
                    "SELECT name || '=' || value FROM options WHERE campaign = ? ORDER BY rowid",
                    key, &out->options, err) < 0 ||
        sql_rows(db,
                 "SELECT id, name, host, user, coalesce(port, 0) AS port, switch_group, spare,"
                 " status FROM nodes WHERE campaign = ? ORDER BY id",
                 key, &node_schema, &out->nodes, &out->node_count, err) < 0)
        return -1;
    return sql_rows(
        db, "SELECT a, b, retest FROM pairs WHERE campaign = ? AND status != 'pass' ORDER BY id",
        key, &pair_schema, &out->pairs, &out->pair_count, err);
}
