#include "db/history.h"

#include "db/sql.h"

#define MEASUREMENTS "SELECT *, from_node AS \"from\", to_node AS \"to\" FROM v_measurements"

int query_campaign_history(struct db *db, const struct history_filter *filter,
                           struct history_rows *out, struct error *err)
{
    *out = (struct history_rows){0};
    return sql_rows(
        db, "SELECT * FROM (SELECT * FROM v_campaigns ORDER BY id DESC LIMIT ?) ORDER BY id",
        VALUES(INTEGER(filter->limit)), &campaign_row_schema, &out->campaigns, &out->campaign_count,
        err);
}

/* `mlx5_0` finds `mlx5_0:3` too. Node and HCA must match at the same end. */
#define END_MATCHES(node, hca)                                                                     \
    "((?1 IS NULL OR " node " = ?1) AND (?2 IS NULL OR " hca " = ?2 OR instr(" hca                 \
    ", ?2 || ':') = 1))"
#define LATEST_MATCHES(scope)                                                                      \
    "SELECT * FROM (" MEASUREMENTS " WHERE " scope                                                 \
    " AND (?3 IS NULL OR instr(?3, ' ' || \"check\" || ' ')) AND"                                  \
    " (" END_MATCHES("from_node", "from_hca") " OR " END_MATCHES(                                  \
        "to_node", "to_hca") ")"                                                                   \
                             " ORDER BY serial DESC LIMIT ?4) ORDER BY serial"

int query_measurement_history(struct db *db, const struct history_filter *filter,
                              struct history_rows *out, struct error *err)
{
    static const char *const of_node =
        LATEST_MATCHES("pair IN (SELECT p.id FROM nodes n JOIN pairs p ON p.a = n.id OR p.b = n.id"
                       " WHERE n.name = ?1)");
    static const char *const of_all = LATEST_MATCHES("1");
    struct buffer checks = {0};
    int status;

    for (int check = 0; check < CHECK_COUNT; check++)
        if (filter->checks >> check & 1)
            buffer_printf(&checks, " %s ", check_names[check]);
    *out = (struct history_rows){0};
    status = sql_rows(
        db, filter->node ? of_node : of_all,
        VALUES(TEXT(filter->node), TEXT(filter->hca), TEXT(checks.data), INTEGER(filter->limit)),
        &measurement_row_schema, &out->measurements, &out->measurement_count, err);
    buffer_free(&checks);
    return status;
}
