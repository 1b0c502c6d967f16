/* Campaigns of a simulated fleet, night after night, stored and reviewed as the command does it. */
#pragma once

#include "history/review.h"
#include "report/report.h"
#include "tests/sim/expect.h"
#include "tests/unit/db/sample.h"

enum {
    NIGHT_NODES_MAX = 8
};

/* Tonight's fleet, to be changed before night_run. Its cards have GUIDs, and it has networks. */
struct night {
    struct sim *sim;
    struct db *db;
    /* What is stored of each node's speed: by rail, and last for its network off the rails. */
    double pace[NIGHT_NODES_MAX][SIM_RAILS_MAX + 1];
    double noise;        /* each figure is stored up to this share lower */
    const char *figures; /* JSON for every measurement, or NULL */
    struct strings options;
    struct stored_setting setting; /* one that is in effect, if it has a name */
    struct strings passed_on;
    int parent;
    int killed_after; /* so many steps are stored, and nothing is reviewed; 0 for no kill */
    enum campaign_status status; /* after the run */
};

#define OFF_RAILS SIM_RAILS_MAX
#define NIGHT_TEST(test) cmocka_unit_test_setup_teardown(test, nights_enter, nights_leave)

extern struct night night;

int nights_enter(void **state);
int nights_leave(void **state);

void night_begin(size_t nodes, size_t rails);

/* Begins a rerun of the latest campaign, with the nodes and pairs that it would choose. */
void night_begin_rerun(size_t nodes, size_t rails);

/*
 * Begins a campaign as the command line would plan it: "run --rails 1" or "rerun -x n2". Returns
 * false where a rerun finds nothing to test, or is refused.
 */
bool night_begin_command(size_t nodes, size_t rails, const char *line);

/* Returns the campaign's number. */
int night_run(void);

/* So many campaigns in which all is well. */
void nights_pass(int count, size_t nodes, size_t rails);

/* What `report --format FORMAT --status STATUS` prints. The caller frees it. */
char *night_report(int campaign, enum format format, enum node_status status);

void night_prune(int keep_last);

/* NULL for the whole node. */
void night_exclude(const char *node, const char *hca);

static inline void assert_sql(const char *sql, const char *wanted)
{
    assert_taken(sample_sql("r.db", sql), wanted);
}
