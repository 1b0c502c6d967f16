/* What a node says about itself. Most of it is the same as last time, and is not stored again. */
#include <stdlib.h>
#include <string.h>

#include "db/stored.h"

/* The machines on which a node's cards were last seen. */
struct ballot {
    int64_t *machines; /* UNKNOWN for a card that is new */
    size_t count;
    size_t at_home; /* cards that the machine of the node's name has had */
};

static int ask_card(struct writer *w, int64_t node, const char *guid, struct ballot *ballot,
                    struct error *err)
{
    const struct value *key = VALUES(TEXT(guid), INTEGER(w->campaign), INTEGER(node));
    int64_t at_home;

    if (sql_integer(w->db,
                    "SELECT 1 FROM hcas WHERE +guid = ?1 AND node = (SELECT id FROM nodes"
                    " WHERE machine = (SELECT machine FROM nodes WHERE id = ?3) AND campaign != ?2"
                    " AND facts IS NOT NULL ORDER BY campaign DESC LIMIT 1)",
                    key, &at_home, err) < 0)
        return -1;
    ballot->at_home += at_home == 1;
    return sql_integer(w->db,
                       "SELECT machine FROM cards WHERE guid = ?1 AND campaign != ?2 AND node != ?3"
                       " ORDER BY id DESC LIMIT 1",
                       key, APPEND(ballot->machines, ballot->count), err);
}

static size_t count_votes(const struct ballot *ballot, int64_t machine)
{
    size_t votes = 0;

    for (size_t i = 0; i < ballot->count; i++)
        votes += ballot->machines[i] == machine;
    return votes;
}

/* A card that was moved does not take its machine along, and one that is new makes no new one. */
static int follow_ballot(struct writer *w, int64_t node, const struct ballot *ballot,
                         struct error *err)
{
    int64_t machine = UNKNOWN;

    if (ballot->at_home * 2 >= ballot->count)
        return 0;
    for (size_t i = 0; i < ballot->count; i++)
        if (count_votes(ballot, ballot->machines[i]) * 2 > ballot->count)
            machine = ballot->machines[i];
    if (machine == UNKNOWN && (ballot->at_home || ballot->count == 1))
        return 0;
    return sql_run(w->db,
                   "UPDATE nodes SET machine = coalesce(?, (campaign << 32) + id) WHERE id = ?",
                   VALUES(INTEGER(machine), INTEGER(node)), err);
}

/* A node under a new name is the machine that most of its cards were in. */
static int recognise(struct writer *w, int64_t node, const struct node_facts *facts,
                     struct error *err)
{
    struct ballot ballot = {0};
    int status = 0;

    for (size_t i = 0; status == 0 && i < facts->hca_count; i++)
        if (guid_is_known(facts->hcas[i].node_guid))
            status = ask_card(w, node, facts->hcas[i].node_guid, &ballot, err);
    if (status == 0)
        status = follow_ballot(w, node, &ballot, err);
    free(ballot.machines);
    return status;
}

/* Moves the lists of `facts` to an object of their own. */
static json_t *take_lists(json_t *facts)
{
    json_t *lists = json_object(), *value;
    const char *key;
    void *next;

    json_object_foreach_safe(facts, next, key, value)
    {
        if (json_is_array(value)) {
            json_object_set(lists, key, value);
            json_object_del(facts, key);
        }
    }
    return lists;
}

static int store_hardware(struct writer *w, int64_t node, const char *lists, int64_t *id,
                          struct error *err)
{
    if (sql_integer(w->db,
                    "SELECT id FROM hardware WHERE lists = ? AND id = (SELECT hardware FROM nodes"
                    " WHERE machine = (SELECT machine FROM nodes WHERE id = ?)"
                    " AND hardware IS NOT NULL ORDER BY campaign DESC LIMIT 1)",
                    VALUES(TEXT(lists), INTEGER(node)), id, err) < 0)
        return -1;
    if (*id != UNKNOWN)
        return 0;
    return insert(w, "INSERT INTO hardware (lists) VALUES (?)", VALUES(TEXT(lists)), id, err);
}

/* Moves the image out of `facts`, to a row that all nodes with the same image share. */
static int store_image(struct writer *w, json_t *facts, int64_t *id, struct error *err)
{
    char *image = stored_json(json_object_get(facts, "image"));
    int status = stored_once(w, "SELECT id FROM images WHERE facts = ?",
                             "INSERT INTO images (facts) VALUES (?)", VALUES(TEXT(image)), id, err);

    json_object_del(facts, "image");
    free(image);
    return status;
}

int store_node(struct writer *w, const struct record *record, struct error *err)
{
    const struct node_facts *facts = record->node.facts;
    json_t *json = schema_encode(&node_facts_schema, facts), *json_lists = take_lists(json);
    int64_t node = node_id(w, record->node.node), hardware, image;
    int status = store_image(w, json, &image, err);
    char *rest = stored_json(json), *lists = stored_json(json_lists);

    if (status < 0 || recognise(w, node, facts, err) < 0 ||
        store_hardware(w, node, lists, &hardware, err) < 0)
        status = -1;
    else
        status = sql_run(w->db,
                         "UPDATE nodes SET address = ?, kernel = ?, ofed = ?, facts = ?,"
                         " hardware = ?, image = ? WHERE id = ?",
                         VALUES(TEXT(record->node.address), TEXT(facts->kernel), TEXT(facts->ofed),
                                TEXT(rest), INTEGER(hardware), INTEGER(image), INTEGER(node)),
                         err);
    free(rest);
    free(lists);
    json_decref(json);
    json_decref(json_lists);
    return status;
}

int store_hca(struct writer *w, const struct hca_record *hca, struct error *err)
{
    struct stored_node *node = &w->nodes[hca->node];

    return insert(
        w,
        "INSERT INTO hcas (node, name, port, label, guid, pci, firmware, state,"
        " link_layer, gbps) VALUES (?, ?, ?, ?, ?, ?, ?, nullif(?, ''), nullif(?, ''), ?)",
        VALUES(INTEGER(node->id), TEXT(hca->card->name), INTEGER(hca->port->port), TEXT(hca->label),
               TEXT(hca->card->node_guid), TEXT(hca->card->pci), TEXT(hca->card->firmware),
               TEXT(port_state_names[hca->port->state]),
               TEXT(link_layer_names[hca->port->link_layer]), REAL(hca->port->gbps)),
        APPEND(node->hcas, node->hca_count), err);
}

int store_ceiling(struct writer *w, const struct ceiling_record *ceiling, struct error *err)
{
    int64_t id;

    if (stored_once(w,
                    "SELECT id FROM ceilings WHERE gbps IS ? AND set_by IS ? AND floor_gbps IS ?",
                    "INSERT INTO ceilings (gbps, set_by, floor_gbps) VALUES (?, ?, ?)",
                    VALUES(REAL(ceiling->gbps), TEXT(ceiling->limit), REAL(ceiling->floor_gbps)),
                    &id, err) < 0)
        return -1;
    return sql_run(w->db, "UPDATE hcas SET ceiling = ? WHERE id = ?",
                   VALUES(INTEGER(id), INTEGER(hca_id(w, ceiling->node, ceiling->hca))), err);
}

int store_tool(struct writer *w, size_t node, const struct tool_result *tool, struct error *err)
{
    json_t *values = json_object();
    int64_t result;
    char *said;
    int status;

    for (size_t i = 0; i < tool->value_count; i++)
        json_object_set_new(values, tool->values[i].name, json_text(tool->values[i].value));
    said = stored_json(values);
    status =
        stored_once(w,
                    "SELECT id FROM tool_results WHERE name = ? AND device IS ? AND hca IS ?"
                    " AND status = ? AND reason IS nullif(?, '') AND detail IS ? AND said = ?",
                    "INSERT INTO tool_results VALUES (NULL, ?, ?, ?, ?, nullif(?, ''), ?, ?)",
                    VALUES(TEXT(tool->name), TEXT(tool->device), TEXT(tool->hca),
                           TEXT(tool_status_names[tool->status]),
                           TEXT(tool_reason_names[tool->reason]), TEXT(tool->detail), TEXT(said)),
                    &result, err);
    free(said);
    json_decref(values);
    if (status < 0)
        return -1;
    return sql_run(
        w->db, "INSERT INTO node_tools VALUES (?, ?, ?)",
        VALUES(INTEGER(node_id(w, node)), INTEGER(w->nodes[node].tool_count++), INTEGER(result)),
        err);
}
