#include "db/sightings.h"

#include <stdlib.h>

static const struct field sighting_fields[] = {
    FIELD(struct sighting, campaign), FIELD(struct sighting, started), FIELD(struct sighting, node),
    FIELD(struct sighting, name),     FIELD(struct sighting, hca),
};
static const struct schema sighting_schema = SCHEMA(struct sighting, sighting_fields);

static const struct field sightings_fields[] = {
    LIST_FIELD(struct sightings, items, count, sighting_schema),
    FIELD(struct sightings, forerunner),
};
const struct schema sightings_schema = SCHEMA(struct sightings, sightings_fields);

/* A campaign that began before the window may reach into it. */
#define SIGHTINGS(rows)                                                                            \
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
static const char of_node[] = SIGHTINGS("SELECT id, NULL AS hca FROM (" NODE_ROWS ")");
static const char of_guid[] = SIGHTINGS("SELECT node AS id, id AS hca FROM hcas WHERE guid = ?2");
/* Machines that were cloned may all have one GUID. */
static const char of_card[] = SIGHTINGS(
    "WITH a AS (SELECT * FROM cards WHERE node = " LAST_SEEN " AND" CALLED("cards") ")"
    " SELECT k.node AS id, k.id AS hca FROM a CROSS JOIN cards k"
    " WHERE k.guid = a.known_guid AND k.port IS a.port AND (k.machine = a.machine OR NOT EXISTS"
    "  (SELECT 1 FROM cards o WHERE o.machine = a.machine AND o.campaign = k.campaign"
    "   AND +o.guid = k.guid))"
    " UNION SELECT k.node, k.id FROM a CROSS JOIN cards k"
    " WHERE a.known_guid IS NULL AND k.machine = a.machine AND k.identity = a.identity");

static const char forerunner[] =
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
                struct sightings *out, struct error *err)
{
    const char *sql = !filter->node ? of_guid : filter->hca ? of_card : of_node;

    if (sql_rows(db, sql, VALUES(TEXT(node), TEXT(filter->hca), WINDOW(filter)), &sighting_schema,
                 &out->items, &out->count, err) < 0)
        return -1;
    out->followed = filter->node || out->count;
    if (sql != of_card || !out->count || filter->since || filter->label)
        return 0;
    return sql_strings(
        db, forerunner,
        VALUES(TEXT(node), TEXT(filter->hca), INTEGER(out->items[out->count - 1].campaign)),
        &out->forerunner, err);
}

int sightings_find(struct db *db, const struct history_filter *filter, struct sightings *out,
                   struct error *err)
{
    char *node = NULL;
    int status;

    *out = (struct sightings){0};
    if (filter->node && query_node_name(db, filter->node, &node, err) < 0)
        return -1;
    status = find(db, filter, node, out, err);
    free(node);
    return status;
}
