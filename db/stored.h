/* What the writer's files share. Private to db/. */
#pragma once

#include "db/sql.h"
#include "db/writer.h"

/* The rows behind the campaign's own numbering. */
struct writer {
    struct db *db;
    int64_t campaign;
    struct stored_node {
        int64_t id;
        int64_t *hcas;
        size_t hca_count;
    } * nodes;
    size_t node_count;
    struct stored_pair {
        int64_t id;
        int64_t attempt; /* the latest */
    } * pairs;
    size_t pair_count;
};

static inline int64_t node_id(const struct writer *w, size_t node)
{
    return node == NONE ? UNKNOWN : w->nodes[node].id;
}

static inline int insert(struct writer *w, const char *sql, const struct value *values, int64_t *id,
                         struct error *err)
{
    if (sql_run(w->db, sql, values, err) < 0)
        return -1;
    *id = sqlite3_last_insert_rowid(w->db->handle);
    return 0;
}

int store_median(struct writer *w, const struct roster_median *median, struct error *err);
