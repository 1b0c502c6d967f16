#include "tests/unit/db/sample.h"

#include <math.h>
#include <sqlite3.h>

#include "db/amend.h"

void assert_done(int status, const struct error *err)
{
    if (status < 0) {
        fail_msg("%s", err->text);
        abort();
    }
}

struct db *sample_open(const char *path)
{
    struct db *db = NULL;
    struct error err;

    assert_done(db_open(path, DB_CREATE, &db, &err), &err);
    return db;
}

struct writer *sample_start(struct db *db)
{
    struct roster_node nodes[] = {
        {"a", "host-a", "ann", 2222, "leaf1"}, {"b", "host-b"}, {"c", "host-c"}};
    struct strings options = {(char *[]){"rails=1", "label=x=y"}, 2};
    struct campaign_start start = {UNKNOWN, "x=y", &(struct roster){nodes, 3}, &options};
    struct writer *writer = NULL;
    struct error err;

    assert_done(writer_create(db, &start, &writer, &err), &err);
    return writer;
}

static struct record read_from(size_t node, enum test test, double gbps)
{
    return (struct record){
        RECORD_MEASUREMENT,
        .measurement = {
            0, test, MEASUREMENT_PASS, {node, !node}, {0, 0}, .gbps = gbps, .latency_us = NAN}};
}

int sample_store(struct writer *writer, const char *said, struct error *err)
{
    char *text = xstrdup(said);
    struct port_facts port = {.port = 1, .state = PORT_ACTIVE, .gbps = 200};
    struct hca_facts card = {.name = "mlx5_0", .node_guid = "g1", .firmware = text};
    struct node_facts facts = {.kernel = text};
    struct tool_result tool = {
        "flint", text, TOOL_FAIL, text, .values = &(struct tool_value){"psid", text}, 1};
    struct strings rails = {(char *[]){"mlx5_0"}, 1}, evidence = {&text, 1};
    struct finding lost = {
        SEVERITY_WARNING, FINDING_UNREACHABLE, 2, NULL, NONE, text, evidence, text};
    struct finding doubt = {SEVERITY_FAULT, FINDING_AMBIGUOUS, 0, "mlx5_0", 1, "either", {0},
                            "wait"};
    struct finding slow = {SEVERITY_FAULT, FINDING_SLOW, 1,        text,      NONE,
                           "is slow",      evidence,     "reseat", CAUSE_PCIE};
    const struct record records[] = {
        {RECORD_NODE, .node = {0, "198.18.0.1", &facts}},
        {RECORD_HCA, .hca = {0, "mlx5_0", &card, &port}},
        {RECORD_HCA, .hca = {1, "mlx5_0:1", &card, &port}},
        {RECORD_CEILING, .ceiling = {0, 0, 198, text, 150}},
        {RECORD_CEILING, .ceiling = {1, 0, NAN, NULL, NAN}},
        {RECORD_TOOL, .tool = {0, &tool}},
        {RECORD_FINDING, .finding = &lost},
        {RECORD_PAIR, .pair = {0, 1, 0, 1}},
        {RECORD_SURVEY, .next_survey = 1},
        {RECORD_ATTEMPT, .attempt = {0, 1, &rails, &(struct strings){0}}},
        read_from(0, TEST_READ_COLD, 20),
        read_from(0, TEST_READ, 196.5),
        read_from(1, TEST_READ, 104),
        {RECORD_REGRADE, .regrade = {0, 1, 0, TEST_READ, 150, text}},
        {RECORD_EXCLUSION, .exclusion = {0, 1, 0, text}},
        {RECORD_PAIR_END, .pair = {0, .status = PAIR_FAIL, .reason = text}},
        {RECORD_VERDICT, .finding = &doubt},
        {RECORD_VERDICTS},
        {RECORD_VERDICT, .finding = &slow},
        {RECORD_STATUS, .status = {0, NONE, NODE_GOOD}},
        {RECORD_STATUS, .status = {0, 0, .hca_status = HCA_GOOD, .rail = text}},
        {RECORD_STATUS, .status = {1, NONE, NODE_BAD}},
        {RECORD_STATUS, .status = {2, NONE, NODE_UNREACHABLE, .reason = text}},
        {RECORD_NOTE, .note = text},
    };
    int status = writer_store(writer, records, COUNT_OF(records), err);

    free(text);
    return status;
}

int sample_add(struct db *db, const char *said)
{
    struct writer *writer = sample_start(db);
    int campaign = writer_campaign(writer);
    enum campaign_status status;
    struct error err;

    assert_done(sample_store(writer, said, &err), &err);
    assert_done(
        amend_conclude(db, campaign, (struct campaign_end){0}, SEVERITY_FAULT, &status, &err),
        &err);
    writer_destroy(writer);
    return campaign;
}

static int add_row(void *user, int count, char **values, char **names)
{
    struct buffer *out = user;

    (void)names;
    for (int i = 0; i < count; i++)
        buffer_printf(out, "%s%s", i ? "|" : out->length ? "; " : "", values[i] ? values[i] : "-");
    return 0;
}

char *sample_sql(const char *path, const char *sql)
{
    struct buffer out = {0};
    sqlite3 *handle;

    if (sqlite3_open(path, &handle) || sqlite3_exec(handle, sql, add_row, &out, NULL))
        fail_msg("%s: %s", sql, sqlite3_errmsg(handle));
    sqlite3_close(handle);
    return buffer_take(&out);
}
