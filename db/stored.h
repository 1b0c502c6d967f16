/* What the writer's files share. Private to db/. */
#pragma once

#include "db/open_findings.h"
#include "db/sql.h"
#include "db/writer.h"

enum {
    STORED_DIGITS = 9 /* of a real in JSON */
};

/* The rows behind the campaign's own numbering. */
struct writer {
    struct db *db;
    int64_t campaign;
    struct stored_node {
        int64_t id;
        int64_t *hcas;
        size_t hca_count;
        int64_t tool_count;
    } * nodes;
    size_t node_count;
    struct stored_pair {
        int64_t id;
        int64_t attempt; /* the latest */
    } * pairs;
    size_t pair_count;
    int64_t reached; /* nodes */
};

static inline int64_t node_id(const struct writer *w, size_t node)
{
    return node == NONE ? UNKNOWN : w->nodes[node].id;
}

static inline int64_t hca_id(const struct writer *w, size_t node, size_t hca)
{
    return hca == NONE ? UNKNOWN : w->nodes[node].hcas[hca];
}

static inline int insert(struct writer *w, const char *sql, const struct value *values, int64_t *id,
                         struct error *err)
{
    if (sql_run(w->db, sql, values, err) < 0)
        return -1;
    *id = sqlite3_last_insert_rowid(w->db->handle);
    return 0;
}

/* Compact JSON, which the caller frees. */
char *stored_json(const json_t *json);

/* The same of a list. */
char *stored_strings(const struct strings *list);

/* Gives the id of the row that `find` selects, or of a new one. Both take the same values. */
int stored_once(struct writer *w, const char *find, const char *add, const struct value *values,
                int64_t *id, struct error *err);

/* The rows that a finding points to. */
struct finding_place {
    int64_t campaign;
    int64_t node;
    int64_t peer;
    bool verdict;
};

/* Also opens it, with the parts that `tracking` names. */
int store_finding(struct db *db, struct finding_place place, const struct finding *finding,
                  struct tracking tracking, struct error *err);
int store_node(struct writer *w, const struct record *record, struct error *err);
int store_hca(struct writer *w, const struct hca_record *hca, struct error *err);
int store_ceiling(struct writer *w, const struct ceiling_record *ceiling, struct error *err);
int store_tool(struct writer *w, size_t node, const struct tool_result *tool, struct error *err);
int store_measurement(struct writer *w, const struct measurement_record *m, struct error *err);
int store_median(struct writer *w, const struct roster_median *median, struct error *err);
