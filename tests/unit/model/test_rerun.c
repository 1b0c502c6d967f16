/* Parents whose nodes are all good. Those of whole campaigns are in tests/sim/test_report.c. */
#include "model/rerun.h"
#include "tests/unit/unit.h"

enum {
    NODES = 20
};

static struct parent_node nodes[NODES];

static struct parent all_good(void)
{
    for (int i = 0; i < NODES; i++)
        nodes[i] = (struct parent_node){.id = 100 + i, .status = NODE_GOOD};
    return (struct parent){
        .nodes = nodes, .node_count = NODES, .next_survey = UNKNOWN, .passed = true};
}

static void assert_choice(const struct parent *parent, unsigned checks, size_t tested,
                          int next_survey)
{
    struct roster roster;
    size_t count = 0;

    rerun_choose(parent, &(struct settings){.checks = checks}, &roster);
    for (size_t i = 0; i < roster.node_count; i++)
        count += !roster.nodes[i].spare;
    assert_int_equal(count, tested);
    assert_int_equal(roster.next_survey, next_survey);
    roster_free(&roster);
}

static void what_no_node_accounts_for_takes_the_whole_campaign_again(void **state)
{
    struct parent parent = all_good();

    (void)state;
    assert_choice(&parent, 0, 0, UNKNOWN);
    parent.fleet_findings = true;
    assert_choice(&parent, 0, NODES, 0);
    parent = all_good();
    parent.passed = false;
    assert_choice(&parent, 0, NODES, 0);
}

static void a_survey_that_is_left_tests_every_node(void **state)
{
    struct parent parent = all_good();

    (void)state;
    parent.passed = false;
    parent.next_survey = 1;
    assert_choice(&parent, 0, NODES, 1);
}

static void an_untested_hca_counts_where_rdma_is_checked(void **state)
{
    struct parent parent = all_good();

    (void)state;
    nodes[7].untested_hcas = true;
    assert_choice(&parent, 0, 1, UNKNOWN);
    assert_choice(&parent, 1u << CHECK_PING, 0, UNKNOWN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_no_node_accounts_for_takes_the_whole_campaign_again),
        cmocka_unit_test(a_survey_that_is_left_tests_every_node),
        cmocka_unit_test(an_untested_hca_counts_where_rdma_is_checked),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
