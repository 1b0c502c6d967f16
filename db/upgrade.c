#include "db/upgrade.h"

#include <math.h>
#include <stdlib.h>

#include "db/batch.h"
#include "db/open_findings.h"
#include "db/retest.h"

/* No gate was stored. A slow figure must rise by this much, or else to about its fleet's median. */
#define RECOVERY 1.15
#define LEAST_RECOVERY 1.03
#define NEAR_MEDIAN 0.93

struct old_finding {
    int64_t id;
    enum finding_kind kind;
    enum severity severity;
    int64_t node;
    char *message;
    bool verdict;
};

static const struct field finding_fields[] = {
    FIELD(struct old_finding, id),      ENUM_FIELD(struct old_finding, kind, finding_kind_names),
    FIELD(struct old_finding, node),    FIELD(struct old_finding, message),
    FIELD(struct old_finding, verdict), ENUM_FIELD(struct old_finding, severity, severity_names),
};
static const struct schema finding_schema = SCHEMA(struct old_finding, finding_fields);

static const struct field part_fields[] = {FIELD(struct tracked_part, node),
                                           FIELD(struct tracked_part, hca)};
static const struct schema tracked_part_schema = SCHEMA(struct tracked_part, part_fields);

// clang-format off
#define HAS_FAILED \
    " EXISTS (SELECT 1" MEASUREMENTS_OF("h.node") " AND m.status = 'fail' AND h.id IN (m.from_hca, m.to_hca))"
#define OF_TRANSFERS " f.kind IN ('no-traffic', 'slow', 'corrupt', 'path', 'ambiguous', 'flaky')"

/*
 * The card that it names, and its peer's on that rail. With no name, the cards that were held to be
 * at fault; with no node, those that the fabric kept from being tested.
 */
static const char cards_sql[] =
    "SELECT h.node, h.id AS hca FROM findings f JOIN hcas h ON h.node IN (f.node, f.peer)"
    " WHERE f.id = ?1 AND f.kind != 'missing' AND CASE"
    "  WHEN f.hca IS NULL THEN" OF_TRANSFERS " AND h.status IN ('bad', 'suspect') AND" HAS_FAILED
    "  WHEN h.node = f.node THEN f.hca IN (h.label, h.name)"
    "  ELSE h.rail = (SELECT rail FROM hcas WHERE node = f.node AND label = f.hca) END"
    " UNION SELECT h.node, h.id FROM findings f JOIN nodes n ON n.campaign = f.campaign"
    " JOIN hcas h ON h.node = n.id WHERE f.id = ?1 AND f.node IS NULL AND f.kind = 'fabric'"
    " AND h.status = 'untested' AND coalesce(f.hca = h.rail, h.rail IS NOT NULL)"
    " AND (h.state NOT GLOB 'ACTIVE*' OR" HAS_FAILED ")";

static const char nodes_sql[] =
    "SELECT n.id AS node FROM findings f JOIN nodes n ON n.id IN (f.node, f.peer) WHERE f.id = ?";

/* What failed of one part. RDMA comes first, since the checks over IP fail with it. */
static const char failures_sql[] =
    "SELECT m.\"check\", max(m.gbps) FILTER (WHERE m.test != 'read-cold'),"
    " max(m.test = 'latency' AND m.latency_us IS NOT NULL)" MEASUREMENTS_OF("?1")
    " AND (m.status = 'fail' OR (?3 AND m.status = 'skipped'))"
    " AND (?2 IS NULL OR ?2 IN (m.from_hca, m.to_hca))"
    " GROUP BY 1 ORDER BY ?2 IS NULL AND min(m.from_hca IS NOT NULL), m.\"check\" != 'rdma' LIMIT 1";

/* The same for a part that failed nothing: its best figure in its weakest test and direction. */
static const char passes_sql[] =
    "SELECT 'rdma', min(gbps), 0 FROM (SELECT max(m.gbps) AS gbps" MEASUREMENTS_OF("?1")
    " AND ?2 IN (m.from_hca, m.to_hca) AND m.test IN ('read', 'write') AND NOT ?3"
    " GROUP BY m.test, m.from_node = ?1)";

static const char context_sql[] =
    "SELECT (SELECT max(min(read_gbps, write_gbps)) FROM medians WHERE campaign = ?1"
    "  AND link_gbps = (SELECT gbps FROM hcas WHERE id = ?2)),"
    " (SELECT value FROM settings WHERE campaign = ?1 AND name = 'max-latency-us'),"
    " (SELECT value FROM settings WHERE campaign = ?1 AND name = 'soak'),"
    " (SELECT value FROM settings WHERE campaign = ?1 AND name = 'tcp-min-gbps'),"
    " (SELECT value FROM settings WHERE campaign = ?1 AND name = 'min-gbps'),"
    " (SELECT value FROM settings WHERE campaign = ?1 AND name = 'min-ratio')";
// clang-format on

struct failure {
    int check; /* or UNKNOWN */
    double gbps;
    bool of_latency;
};

struct context {
    double median_gbps;
    double limit_us;
    double soak_s;
    double tcp_floor_gbps;
    double floor_gbps;
    double min_ratio;
};

static void read_failure(sqlite3_stmt *row, void *into)
{
    *(struct failure *)into =
        (struct failure){names_find(check_names, (const char *)sqlite3_column_text(row, 0)),
                         sqlite3_column_double(row, 1), sqlite3_column_int(row, 2)};
}

static void read_context(sqlite3_stmt *row, void *into)
{
    *(struct context *)into =
        (struct context){sqlite3_column_double(row, 0), sqlite3_column_double(row, 1),
                         sqlite3_column_double(row, 2), sqlite3_column_double(row, 3),
                         sqlite3_column_double(row, 4), sqlite3_column_double(row, 5)};
}

static double gate_gbps(const struct failure *failure, const struct context *context)
{
    bool rdma = failure->check == CHECK_RDMA;
    double floor = rdma ? context->floor_gbps : context->tcp_floor_gbps;
    double gate = failure->gbps * RECOVERY;

    if (rdma)
        floor = fmax(floor, context->median_gbps * context->min_ratio);
    if (failure->gbps < floor)
        return floor;
    if (rdma && context->median_gbps > 0)
        return fmin(gate, fmax(context->median_gbps * NEAR_MEDIAN, failure->gbps * LEAST_RECOVERY));
    return gate;
}

/* "is slower than it used to be: read fell from 195 to 133 Gb/s" */
static void read_drift(const char *message, struct demand *out)
{
    const char *name = strstr(message, ": "), *from = strstr(message, " from ");
    const char *to = from ? strstr(from, " to ") : NULL;

    out->check = CHECK_RDMA;
    for (enum test test = 0; name && test < TEST_COUNT; test++)
        if (text_starts_with(name + 2, check_names[test_check(test)]) ||
            text_starts_with(name + 2, test_name(test)))
            out->check = test_check(test);
    if (to)
        out->gate_gbps =
            (strtod(from + strlen(" from "), NULL) + strtod(to + strlen(" to "), NULL)) / 2;
}

/* "has no iperf3", "cannot set up for rdma" */
static enum check check_in_words(const struct old_finding *f)
{
    static const struct {
        const char *program;
        enum check check;
    } programs[] = {{"ping", CHECK_PING},
                    {"iperf3", CHECK_IPERF3},
                    {"rping", CHECK_RDMACM},
                    {"ucmatose", CHECK_RDMACM},
                    {"ucx_perftest", CHECK_UCX}};
    const char *last = strrchr(f->message, ' ');
    int named = last ? names_find(check_names, last + 1) : -1;

    if (f->kind != FINDING_TOOL && f->kind != FINDING_NOT_READY)
        return CHECK_LINKS;
    for (size_t i = 0; last && i < COUNT_OF(programs); i++)
        if (text_equal(last + 1, programs[i].program))
            return programs[i].check;
    if (named >= 0 && check_tests((enum check)named))
        return (enum check)named;
    return f->kind == FINDING_TOOL ? CHECK_TOOLS : CHECK_LINKS;
}

static bool rests_on_traffic(const struct old_finding *f)
{
    if (f->kind == FINDING_ERRORS) /* The others are of totals and of signal quality. */
        return text_starts_with(f->message, "lost its link") ||
               text_starts_with(f->message, "counts errors on its");
    if (f->kind == FINDING_FABRIC || f->kind == FINDING_MISMATCH)
        return f->verdict;
    return f->kind == FINDING_NO_TRAFFIC || f->kind == FINDING_SLOW || f->kind == FINDING_CORRUPT ||
           f->kind == FINDING_ROUTING || f->kind == FINDING_PATH || f->kind == FINDING_AMBIGUOUS ||
           f->kind == FINDING_FLAKY || f->kind == FINDING_BLOCKED;
}

static int work_out_demand(struct db *db, int campaign, const struct old_finding *f,
                           struct tracking *t, struct error *err)
{
    struct tracked_part part =
        t->part_count ? t->parts[0] : (struct tracked_part){UNKNOWN, UNKNOWN};
    const struct value *key =
        VALUES(INTEGER(part.node), INTEGER(part.hca), INTEGER(f->kind == FINDING_BLOCKED));
    struct failure failure = {UNKNOWN};
    struct context context = {0};

    t->demand.check = check_in_words(f);
    t->demand.same_partner = f->kind == FINDING_PATH;
    if (f->kind == FINDING_DRIFT)
        read_drift(f->message, &t->demand);
    if (!rests_on_traffic(f))
        return 0;
    if (sql_each(db, failures_sql, key, read_failure, &failure, err) < 0 ||
        (failure.check < 0 && f->kind == FINDING_SLOW &&
         sql_each(db, passes_sql, key, read_failure, &failure, err) < 0) ||
        sql_each(db, context_sql, VALUES(INTEGER(campaign), INTEGER(part.hca)), read_context,
                 &context, err) < 0)
        return -1;
    t->demand.check = failure.check < 0 ? CHECK_RDMA : (enum check)failure.check;
    t->demand.limit_us = failure.of_latency ? context.limit_us : 0;
    t->demand.soak = context.soak_s > 0 && f->kind != FINDING_NO_TRAFFIC;
    if (f->kind != FINDING_CORRUPT && f->kind != FINDING_ERRORS && f->kind != FINDING_ROUTING)
        t->demand.gate_gbps = failure.gbps > 0 ? gate_gbps(&failure, &context) : 0;
    if (f->kind == FINDING_SLOW && f->node != UNKNOWN &&
        t->parts[t->part_count - 1].node == part.node)
        t->demand.load = (int)t->part_count;
    return 0;
}

static int enter(struct db *db, int campaign, int64_t reached, const struct old_finding *f,
                 struct error *err)
{
    struct tracking t = {f->id,
                         .node_status = finding_node_status(f->kind, f->severity, HARM_CERTAIN),
                         .stops_port = finding_kind_rows[f->kind].stops_port, .compared = reached,
                         .time_s = sql_now_s(db)};
    struct batch batch = {0};
    const struct value *key = VALUES(INTEGER(f->id));
    int status = sql_rows(db, cards_sql, key, &tracked_part_schema, &t.parts, &t.part_count, err);

    if (status == 0 && !t.part_count)
        status = sql_rows(db, nodes_sql, key, &tracked_part_schema, &t.parts, &t.part_count, err);
    if (status == 0 && (t.part_count || f->node == UNKNOWN)) {
        status = work_out_demand(db, campaign, f, &t, err);
        open_findings_track(&batch, &t);
    }
    if (status == 0)
        status = batch_run(&batch, db, err);
    batch_free(&batch);
    free(t.parts);
    return status;
}

static int enter_findings(struct db *db, int campaign, struct error *err)
{
    const struct value *key = VALUES(INTEGER(campaign));
    struct old_finding *findings = NULL;
    size_t count = 0;
    int64_t reached = 0;
    int status = sql_rows(db, "SELECT * FROM findings WHERE campaign = ? ORDER BY id", key,
                          &finding_schema, &findings, &count, err);

    if (status == 0 && count)
        status = sql_integer(db, "SELECT count(facts) FROM nodes WHERE campaign = ?", key, &reached,
                             err);
    for (size_t i = 0; i < count; i++) {
        if (status == 0)
            status = enter(db, campaign, reached, &findings[i], err);
        schema_free(&finding_schema, &findings[i]);
    }
    free(findings);
    return status;
}

static int replay(struct db *db, int campaign, struct error *err)
{
    struct retest retest = {campaign};
    int status = 0;

    if (sql_run(db,
                "UPDATE parts SET state = 'open' WHERE role = 'card' AND state = 'gone'"
                " AND EXISTS (SELECT 1 FROM cards WHERE guid = parts.guid AND campaign = ?)",
                VALUES(INTEGER(campaign)), err) < 0 ||
        enter_findings(db, campaign, err) < 0 ||
        open_findings_on_nodes(db, campaign, &retest.earlier, err) < 0 ||
        retest_judge(db, &retest, err) < 0 || retest_store(db, &retest, err) < 0)
        status = -1;
    retest_free(&retest);
    return status;
}

int upgrade_open_findings(struct db *db, struct error *err)
{
    for (int64_t campaign = 0;;) {
        if (sql_integer(db, "SELECT min(id) FROM campaigns WHERE id > ?", VALUES(INTEGER(campaign)),
                        &campaign, err) < 0)
            return -1;
        if (campaign == UNKNOWN)
            return 0;
        if (replay(db, (int)campaign, err) < 0)
            return -1;
    }
}
