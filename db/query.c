#include "db/query.h"

#include "common/json_print.h"
#include "db/sql.h"
#include "db/summary.h"
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* From the table, whose facts lack the long lists that the view joins in. */
#define FACT(name) " CASE WHEN json_valid(n.facts) THEN json_extract(n.facts, '$." name "') END"
#define HOSTNAME FACT("hostname")
#define PRODUCT FACT("product")
#define NODE_SERIAL FACT("serial")

int query_find_campaign(struct db *db, int wanted, int *found, struct error *err)
{
    int64_t id;

    if (sql_integer(db, "SELECT max(id) FROM campaigns WHERE ?1 IS NULL OR id = ?1",
                    VALUES(INTEGER(wanted)), &id, err) < 0)
        return -1;
    *found = (int)id;
    return 0;
}

static void take_port(sqlite3_stmt *row, void *into)
{
    struct roster_node *node = &((struct roster *)into)->nodes[sqlite3_column_int64(row, 0)];

    strings_add(&node->worked_before, sql_text(row, 1));
    if (sqlite3_column_int(row, 2))
        strings_add(&node->judged_before, sql_text(row, 1));
}

int query_ports_in_use(struct db *db, struct roster *roster, struct error *err)
{
    struct buffer ids = {0};
    int status;

    for (size_t i = 0; i < roster->node_count; i++) {
        buffer_add(&ids, i ? "," : "", i > 0);
        json_print_text(roster->nodes[i].id, &ids);
    }
    status = sql_each(db,
                      "SELECT wanted.key, guid || '/' || port, status != 'untested'"
                      " FROM json_each('[' || ? || ']') wanted CROSS JOIN hcas ON node ="
                      "  (SELECT id FROM nodes WHERE name = wanted.value AND facts IS NOT NULL"
                      "  AND NOT spare AND NOT partner ORDER BY campaign DESC LIMIT 1)"
                      " WHERE guid IS NOT NULL AND port IS NOT NULL"
                      " AND status NOT IN ('unused', 'excluded')"
                      " AND (state = 'ACTIVE' OR status = 'bad')",
                      VALUES(TEXT(buffer_text(&ids))), take_port, roster, err);
    buffer_free(&ids);
    return status;
}

int query_begin(struct db *db, struct error *err)
{
    return sql_run(db, "BEGIN", NULL, err);
}

int query_end(struct db *db, int status, struct error *err)
{
    return sql_end_transaction(db, status, err);
}

static FILE *open_temporary_file(void)
{
    const char *folder = getenv("TMPDIR");
    char *path = xasprintf("%s/railcheck-XXXXXX", folder && *folder ? folder : "/tmp");
    int fd = mkstemp(path);

    if (fd >= 0)
        unlink(path);
    free(path);
    return fd < 0 ? NULL : fdopen(fd, "w+");
}

int query_begin_printing(struct db *db, FILE *out, FILE **stream, struct error *err)
{
    struct stat about;
    bool may_wait = fstat(fileno(out), &about) == 0 && !S_ISREG(about.st_mode);

    if (query_begin(db, err) < 0)
        return -1;
    *stream = db->readers_block_writers && may_wait ? open_temporary_file() : NULL;
    if (!*stream)
        *stream = out;
    return 0;
}

int query_end_printing(struct db *db, int status, FILE *stream, FILE *out, struct error *err)
{
    char bytes[BUFSIZ];

    status = query_end(db, status, err);
    if (stream == out)
        return status;
    if (status == 0 && (fflush(stream) != 0 || ferror(stream) || fseek(stream, 0, SEEK_SET) != 0))
        status = error_errno(err, errno, "cannot hold the output in $TMPDIR, or else /tmp");
    while (status == 0 && !feof(stream) && !ferror(out)) {
        size_t length = fread(bytes, 1, sizeof bytes, stream);

        if (ferror(stream))
            status = error_errno(err, errno, "cannot read the output back from its temporary file");
        else
            (void)fwrite(bytes, 1, length, out);
    }
    (void)fclose(stream);
    return status;
}

static int read_head(struct db *db, int campaign, struct campaign_rows *out, struct error *err)
{
    const struct value *key = VALUES(INTEGER(campaign));

    if (sql_row(db, "SELECT * FROM v_campaigns WHERE id = ?", key, &campaign_row_schema,
                &out->campaign, err) < 0)
        return -1;
    if (out->campaign.id == UNKNOWN)
        return error_set(err, "database %s has no campaign %d", db->path, campaign);
    return sql_row(db,
                   "SELECT version, (SELECT json_group_object(name, json(value))"
                   " FROM settings WHERE campaign = c.id AND json_valid(value)) AS options"
                   " FROM campaigns c WHERE id = ?",
                   key, &campaign_setup_schema, &out->setup, err);
}

static int read_notes(struct db *db, int campaign, struct campaign_rows *out, struct error *err)
{
    if (sql_strings(db, "SELECT text FROM notes WHERE campaign = ? ORDER BY rowid",
                    VALUES(INTEGER(campaign)), &out->notes, err) < 0)
        return -1;
    out->given_up = db->given_up.campaign == campaign;
    if (out->given_up && !strings_contain(&out->notes, db->given_up.why))
        strings_add(&out->notes, db->given_up.why);
    return 0;
}

struct node_filler {
    struct campaign_rows *rows;
    struct db *db;
    struct error *err;
    size_t place;
    int status;
};

static void fill_node(sqlite3_stmt *row, void *into)
{
    struct node_filler *f = into;
    struct node_row *node = &f->rows->nodes[f->place++];

    if (f->status == 0)
        f->status =
            sql_rows(f->db,
                     "SELECT name, port, guid, status, reason, label, rail, pci, firmware, state,"
                     " link_layer, h.gbps, c.gbps AS ceiling_gbps, set_by AS ceiling, floor_gbps,"
                     " c.id IS NOT NULL AND status NOT IN ('unused', 'excluded') AS chosen"
                     " FROM hcas h LEFT JOIN ceilings c ON c.id = h.ceiling"
                     " WHERE node = ? ORDER BY h.id",
                     VALUES(INTEGER(sqlite3_column_int64(row, 0))), &hca_row_schema, &node->hcas,
                     &node->hca_count, f->err);
    /* Room to grow would be a quarter of all that a report holds. */
    node->hcas = xreallocarray(node->hcas, node->hca_count, sizeof *node->hcas);
}

int query_add_tools(struct db *db, int campaign, bool said, struct node_row *node,
                    struct error *err)
{
    return sql_rows(
        db,
        "SELECT name, device, hca, status, reason, detail, CASE WHEN ?3 THEN said END AS said"
        " FROM v_tools WHERE campaign = ?1 AND node = ?2 ORDER BY serial",
        VALUES(INTEGER(campaign), TEXT(node->id), INTEGER(said)), &tool_row_schema, &node->tools,
        &node->tool_count, err);
}

void query_free_tools(struct node_row *node)
{
    while (node->tool_count)
        schema_free(&tool_row_schema, &node->tools[--node->tool_count]);
    free(node->tools);
    node->tools = NULL;
}

static int read_nodes(struct db *db, int campaign, struct campaign_rows *out, struct error *err)
{
    struct node_filler filler = {out, db, err};

    if (sql_rows(
            db,
            "SELECT v.id, v.address, v.status, v.reason, v.\"group\", v.kernel, v.ofed, v.name,"
            " v.shape, v.partner," HOSTNAME " AS hostname," PRODUCT " AS product," NODE_SERIAL
            " AS serial FROM v_nodes v JOIN nodes n ON n.id = v.serial"
            " WHERE v.campaign = ? ORDER BY v.serial",
            VALUES(INTEGER(campaign)), &node_row_schema, &out->nodes, &out->node_count, err) < 0 ||
        sql_each(db, "SELECT serial FROM v_nodes WHERE campaign = ? ORDER BY serial LIMIT ?",
                 VALUES(INTEGER(campaign), INTEGER((int64_t)out->node_count)), fill_node, &filler,
                 err) < 0)
        return -1;
    return filler.status;
}

static int read_pairs(struct db *db, int campaign, struct campaign_rows *out, struct error *err)
{
    if (sql_rows(db,
                 "SELECT v.*, p.alone FROM v_pairs v JOIN pairs p ON p.id = v.pair"
                 " WHERE v.campaign = ? ORDER BY v.pair",
                 VALUES(INTEGER(campaign)), &pair_row_schema, &out->pairs, &out->pair_count,
                 err) < 0)
        return -1;
    for (size_t i = 0; i < out->pair_count; i++) {
        struct pair_row *pair = &out->pairs[i];

        if (sql_rows(db, "SELECT * FROM attempts WHERE pair = ? ORDER BY number",
                     VALUES(INTEGER(pair->pair)), &attempt_row_schema, &pair->attempts,
                     &pair->attempt_count, err) < 0)
            return -1;
    }
    return 0;
}

static int read_findings(struct db *db, int campaign, struct campaign_rows *out, struct error *err)
{
    /* A missing HCA's name may have passed to the next card, which is not the one to replace. */
    return sql_rows(
        db,
        "SELECT f.severity, f.kind, f.node, f.hca, f.peer, f.message, f.evidence, f.advice, "
        "f.cause,"
        " h.pci, CASE WHEN h.id AND json_valid(v.facts) THEN (SELECT json_extract(value, "
        "'$.serial')"
        "  FROM json_each(v.facts, '$.hcas') WHERE json_extract(value, '$.name') = h.name)"
        " END AS serial," NODE_SERIAL " AS node_serial"
        " FROM v_findings f LEFT JOIN nodes n ON n.campaign = f.campaign AND n.name = f.node"
        " LEFT JOIN v_nodes v ON v.serial = n.id LEFT JOIN hcas h ON h.id = (SELECT min(id)"
        "  FROM hcas WHERE node = n.id AND f.hca IN (label, name) AND f.kind != 'missing')"
        " WHERE f.campaign = ? ORDER BY f.severity,"
        " CASE f.kind WHEN 'unreachable' THEN n.id END, f.serial", /* Logins fail in any order. */
        VALUES(INTEGER(campaign)), &finding_row_schema, &out->findings, &out->finding_count, err);
}

int query_campaign(struct db *db, int campaign, struct campaign_rows *out, struct error *err)
{
    const struct value *key = VALUES(INTEGER(campaign));

    schema_init(&campaign_rows_schema, out);
    if (read_head(db, campaign, out, err) < 0 || read_nodes(db, campaign, out, err) < 0 ||
        read_pairs(db, campaign, out, err) < 0 || read_findings(db, campaign, out, err) < 0 ||
        summary_fill(db, out, err) < 0 ||
        sql_rows(db, "SELECT * FROM v_followups WHERE campaign = ? ORDER BY severity", key,
                 &followup_row_schema, &out->followups, &out->followup_count, err) < 0 ||
        sql_rows(db, "SELECT * FROM v_obeyed_exclusions WHERE campaign = ?", key,
                 &obeyed_row_schema, &out->obeyed, &out->obeyed_count, err) < 0 ||
        sql_rows(db, "SELECT * FROM v_exclusions WHERE campaign = ? ORDER BY serial", key,
                 &exclusion_row_schema, &out->exclusions, &out->exclusion_count, err) < 0)
        return -1;
    return read_notes(db, campaign, out, err);
}

#define VIEW_TEXT(member)                                                                          \
    {                                                                                              \
#member, FIELD_TEXT, offsetof(struct measurement_view, member)                             \
    }

/* In the order of the query's columns. */
static const struct field view_fields[] = {
    FIELD(struct measurement_view, campaign),
    VIEW_TEXT(time),
    VIEW_TEXT(check),
    VIEW_TEXT(test),
    FIELD(struct measurement_view, attempt),
    VIEW_TEXT(status),
    FIELD(struct measurement_view, gbps),
    FIELD(struct measurement_view, latency_us),
    VIEW_TEXT(error),
    VIEW_TEXT(from),
    VIEW_TEXT(from_hca),
    VIEW_TEXT(from_address),
    VIEW_TEXT(to),
    VIEW_TEXT(to_hca),
    VIEW_TEXT(to_address),
};
const struct schema measurement_view_schema = SCHEMA(struct measurement_view, view_fields);

struct stream {
    measurement_taker *take;
    void *user;
};

static void pass_on(sqlite3_stmt *row, void *into)
{
    const struct stream *stream = into;
    struct measurement_view view = {.figures = sql_text(row, COUNT_OF(view_fields))};

    for (int i = 0; i < (int)COUNT_OF(view_fields); i++) {
        void *at = (char *)&view + view_fields[i].offset;

        if (view_fields[i].type == FIELD_INT)
            *(int *)at = sqlite3_column_int(row, i);
        else if (view_fields[i].type == FIELD_REAL)
            *(double *)at = sql_real(row, i);
        else
            *(const char **)at = sql_text(row, i);
    }
    stream->take(stream->user, &view);
}

#define STREAMED                                                                                   \
    "SELECT campaign, time, \"check\", test, attempt, status, gbps, latency_us, error, from_node," \
    " from_hca, from_address, to_node, to_hca, to_address, CASE WHEN ?2 THEN figures END"          \
    " FROM v_measurements"

/* The indexes give them in the order in which they were stored; ORDER BY would sort them again. */
int query_stream_measurements(struct db *db, const struct pair_row *pair, bool figures,
                              measurement_taker *take, void *user, struct error *err)
{
    return sql_each(db, STREAMED " WHERE pair = ?1", VALUES(INTEGER(pair->pair), INTEGER(figures)),
                    pass_on, &(struct stream){take, user}, err);
}

static void pass_on_loaded(sqlite3_stmt *row, void *into)
{
    const struct stream *stream = into;

    stream->take(stream->user,
                 &(struct measurement_view){.check = sql_text(row, 0),
                                            .test = sql_text(row, 1),
                                            .status = sql_text(row, 2),
                                            .gbps = sql_real(row, 3),
                                            .latency_us = sql_real(row, 4),
                                            .from = sql_text(row, 5),
                                            .from_hca = sql_text(row, 6),
                                            .from_address = sql_text(row, 7),
                                            .to = sql_text(row, 8),
                                            .to_hca = sql_text(row, 9),
                                            .to_address = sql_text(row, 10),
                                            .congested = sqlite3_column_int(row, 11)});
}

int query_stream_loaded(struct db *db, int campaign, measurement_taker *take, void *user,
                        struct error *err)
{
    return sql_each(
        db,
        "SELECT m.\"check\", m.test, m.status, m.gbps, m.latency_us, fn.name, fh.label,"
        " m.from_address, tn.name, th.label, m.to_address, m.congested"
        " FROM pairs p CROSS JOIN attempts t ON t.pair = p.id"
        " CROSS JOIN measurements m ON m.attempt = t.id"
        " CROSS JOIN nodes fn ON fn.id = m.from_node CROSS JOIN nodes tn ON tn.id = m.to_node"
        " LEFT JOIN hcas fh ON fh.id = m.from_hca LEFT JOIN hcas th ON th.id = m.to_hca"
        " WHERE p.campaign = ? AND NOT p.alone",
        VALUES(INTEGER(campaign)), pass_on_loaded, &(struct stream){take, user}, err);
}

int query_stream_measurement(struct db *db, int64_t serial, bool figures, measurement_taker *take,
                             void *user, struct error *err)
{
    return sql_each(db, STREAMED " WHERE serial = ?1", VALUES(INTEGER(serial), INTEGER(figures)),
                    pass_on, &(struct stream){take, user}, err);
}
