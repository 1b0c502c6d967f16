/* A node's stored facts, which may be those of an earlier release. */
#include "db/earlier_json.h"
#include "db/sql.h"
#include "db/visit.h"

int visit_facts(struct db *db, const struct visit *visit, struct node_facts *out, struct error *err)
{
    struct strings text = {0};
    int status = sql_strings(db, "SELECT facts FROM v_nodes WHERE serial = ? AND facts IS NOT NULL",
                             VALUES(INTEGER(visit->id)), &text, err);
    json_t *json = text.count ? json_loads(text.items[0], 0, NULL) : NULL;

    schema_init(&node_facts_schema, out);
    if (json && earlier_json_decode(&node_facts_schema, json, out, err) < 0)
        status = error_prefix(err, "database %s: the facts of %s in campaign %d", db->path,
                              visit->name, visit->campaign);
    json_decref(json);
    strings_free(&text);
    return status;
}
