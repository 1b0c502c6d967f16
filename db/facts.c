#include "db/facts.h"

#include <stdlib.h>

#include "common/json_print.h"
#include "model/record.h"

/* The machine that most of the cards were last seen in; UNKNOWN for none, or if most are new. */
static int find_majority(struct db *db, int64_t node, const struct value *guids, size_t count,
                         int64_t *out, struct error *err)
{
    int64_t *machines = xcalloc(count, sizeof *machines);
    int status = 0;

    *out = UNKNOWN;
    for (size_t i = 0; status == 0 && i < count; i++)
        status =
            sql_integer(db,
                        "SELECT n.machine FROM hcas h CROSS JOIN nodes n ON n.id = h.node"
                        " WHERE h.guid = ?1 AND n.campaign !="
                        " (SELECT campaign FROM nodes WHERE id = ?2) ORDER BY h.id DESC LIMIT 1",
                        VALUES(guids[i], INTEGER(node)), &machines[i], err);
    for (size_t i = 0; i < count; i++) {
        size_t same = 0;

        for (size_t j = 0; j < count; j++)
            same += machines[j] == machines[i];
        if (same * 2 > count)
            *out = machines[i];
    }
    free(machines);
    return status;
}

/*
 * A node under a new name is the machine that most of its cards were in. A card that was moved does
 * not take its machine along, and one that is new makes no new one. The values are the node's row
 * and its GUIDs.
 */
static int recognise(struct db *db, const struct value *values, struct error *err)
{
    int64_t node = values[0].integer, machine;
    const struct value *guids = values + 1;
    struct strings had = {0};
    size_t count = 0, kept = 0;
    int status = sql_strings(db,
                             "SELECT guid FROM hcas WHERE node = (SELECT was.id FROM nodes now"
                             " CROSS JOIN nodes was ON was.machine = now.machine WHERE now.id = ?1"
                             " AND was.campaign != now.campaign AND was.facts IS NOT NULL"
                             " ORDER BY was.campaign DESC LIMIT 1)",
                             VALUES(INTEGER(node)), &had, err);

    for (; guids[count].type != VALUE_END; count++)
        kept += strings_contain(&had, guids[count].text);
    strings_free(&had);
    if (status < 0 || kept * 2 >= count)
        return status;
    if (find_majority(db, node, guids, count, &machine, err) < 0)
        return -1;
    if (machine == UNKNOWN && (kept || count == 1))
        return 0;
    return sql_run(db,
                   "UPDATE nodes SET machine = coalesce(?1, (campaign << 32) + id) WHERE id = ?2"
                   " AND machine IS NOT coalesce(?1, (campaign << 32) + id)",
                   VALUES(INTEGER(machine), INTEGER(node)), err);
}

static void add_recognition(struct batch *batch, int64_t node, const struct node_facts *facts)
{
    struct value *values = xcalloc(1 + facts->hca_count + 1, sizeof *values), *next = values;

    *next++ = (struct value)INTEGER(node);
    for (size_t i = 0; i < facts->hca_count; i++)
        if (guid_is_known(facts->hcas[i].node_guid))
            *next++ = (struct value)TEXT(facts->hcas[i].node_guid);
    batch_call(batch, recognise, values);
    free(values);
}

/* v_nodes joins these three objects into one again. */
enum facts_part {
    FACTS_IMAGE, /* which nodes with the same software and settings share */
    FACTS_LISTS, /* of cards, interfaces and GPUs, which a machine's campaigns share */
    FACTS_REST,
    FACTS_PART_COUNT
};

static void take_apart(const struct node_facts *facts, struct buffer parts[FACTS_PART_COUNT])
{
    for (size_t i = 0; i < node_facts_schema.field_count; i++) {
        const struct field *field = &node_facts_schema.fields[i];
        struct buffer *part = &parts[field->type == FIELD_LIST ? FACTS_LISTS : FACTS_REST];

        if (field->offset == offsetof(struct node_facts, image))
            schema_print_whole(field->schema, &facts->image, &parts[FACTS_IMAGE]);
        else
            json_print_field(field, facts, part);
    }
    buffer_add(&parts[FACTS_LISTS], "}", 1);
    buffer_add(&parts[FACTS_REST], "}", 1);
}

void facts_store(struct batch *batch, int64_t node, const char *address,
                 const struct node_facts *facts)
{
    struct buffer parts[FACTS_PART_COUNT] = {0};
    int64_t image, hardware;

    take_apart(facts, parts);
    add_recognition(batch, node, facts);
    image =
        batch_share(batch, "SELECT id FROM images WHERE facts = ?",
                    "INSERT INTO images (facts) VALUES (?)", VALUES(TEXT(parts[FACTS_IMAGE].data)));
    hardware = batch_find_or_insert(
        batch,
        "SELECT id FROM hardware WHERE lists = ?2 AND id = (SELECT hardware FROM nodes"
        " WHERE machine = (SELECT machine FROM nodes WHERE id = ?1)"
        " AND hardware IS NOT NULL ORDER BY campaign DESC LIMIT 1)",
        "INSERT INTO hardware (lists) VALUES (?2)",
        VALUES(INTEGER(node), TEXT(parts[FACTS_LISTS].data)));
    batch_add(batch,
              "UPDATE nodes SET address = ?, kernel = ?, ofed = ?, facts = ?, hardware = ?,"
              " image = ? WHERE id = ?",
              VALUES(TEXT(address), TEXT(facts->kernel), TEXT(facts->ofed),
                     TEXT(parts[FACTS_REST].data), INTEGER(hardware), INTEGER(image),
                     INTEGER(node)));
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        buffer_free(&parts[i]);
}

void facts_store_tool(struct batch *batch, int64_t node, int64_t place,
                      const struct tool_result *tool)
{
    struct buffer said = {0};
    int64_t result;

    buffer_add(&said, "{", 1);
    for (size_t i = 0; i < tool->value_count; i++) {
        json_print_key(tool->values[i].name, &said);
        json_print_text(tool->values[i].value, &said);
    }
    buffer_add(&said, "}", 1);
    result = batch_share(batch,
                         "SELECT id FROM tool_results WHERE name = ? AND device IS ? AND hca IS ?"
                         " AND status = ? AND reason IS nullif(?, '') AND detail IS ? AND said = ?",
                         "INSERT INTO tool_results VALUES (NULL, ?, ?, ?, ?, nullif(?, ''), ?, ?)",
                         VALUES(TEXT(tool->name), TEXT(tool->device), TEXT(tool->hca),
                                TEXT(tool_status_names[tool->status]),
                                TEXT(tool_reason_names[tool->reason]), TEXT(tool->detail),
                                TEXT(said.data)));
    batch_add(batch, "INSERT INTO node_tools VALUES (?, ?, ?)",
              VALUES(INTEGER(node), INTEGER(place), INTEGER(result)));
    buffer_free(&said);
}
