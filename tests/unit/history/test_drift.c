#include "tests/unit/history/nights.h"

/* "n1 mlx5_0 -": node, HCA and peer, in tonight's campaign. */
static void assert_drift(const char *wanted)
{
    char *sql = xasprintf("SELECT node || ' ' || coalesce(hca, '-') || ' ' || coalesce(peer, '-')"
                          " FROM v_findings WHERE kind = 'drift' AND campaign = %d ORDER BY serial",
                          night_run());

    assert_sql(sql, wanted);
    free(sql);
}

static void assert_said(const char *part)
{
    char *all = sample_sql("r.db", "SELECT message, evidence, advice FROM v_findings");

    assert_contains(all, part);
    free(all);
}

static void a_card_that_fell_is_named_with_what_changed_and_its_partners_are_not(void **state)
{
    (void)state;
    nights_pass(3, 4, 2);
    night_begin(4, 2);
    night.pace[1][1] = 0.8;
    for (size_t n = 0; n < 4; n++)
        set_text(&card(night.sim, n, 1)->firmware, "28.40");
    assert_drift("n1 mlx5_1 -");
    assert_said("mlx5_1 firmware from 28.39 to 28.40");
    assert_said("railcheck diff 3 4");
    assert_int_equal(night.status, CAMPAIGN_PASS);
    assert_sql("SELECT id FROM v_nodes WHERE status != 'good' UNION ALL"
               " SELECT node || label || status FROM v_hcas WHERE status != 'good'",
               "n1; n1mlx5_1suspect");

    /* It does not become its own history. */
    for (int i = 0; i < 4; i++) {
        night_begin(4, 2);
        night.pace[1][1] = 0.8;
        night.sim->settings.fail_on = SEVERITY_WARNING;
        assert_drift("n1 mlx5_1 -");
        assert_int_equal(night.status, CAMPAIGN_FAIL);
    }
    assert_sql("SELECT status FROM v_campaigns WHERE id = 8", "fail");
}

/* Campaigns of format 3 have no peaks. */
static void campaigns_that_have_no_peaks_are_history_too(void **state)
{
    (void)state;
    nights_pass(3, 4, 2);
    assert_sql("SELECT count(DISTINCT node) FROM peaks; DELETE FROM peaks", "12");
    for (int i = 0; i < 2; i++) {
        night_begin(4, 2);
        night.pace[1][1] = 0.8;
        assert_drift("n1 mlx5_1 -");
    }
}

static void a_campaign_killed_after_its_last_transfer_is_no_pass_and_no_history(void **state)
{
    (void)state;
    nights_pass(3, 4, 2);
    for (int i = 0; i < 6; i++) {
        night_begin(4, 2);
        night.pace[1][1] = 0.8;
        night.killed_after = 1 << 30;
        night_run();
    }
    assert_sql("SELECT DISTINCT status, finished FROM v_campaigns WHERE id > 3", "incomplete|-");
    night_begin(4, 2);
    night.pace[1][1] = 0.8;
    assert_drift("n1 mlx5_1 -");
}

static void of_two_ends_that_fell_together_the_one_that_changed_is_named(void **state)
{
    (void)state;
    nights_pass(1, 2, 1);
    night_begin(2, 1);
    night.pace[1][OFF_RAILS] = 30.0 / 46;
    night.sim->nodes[1].report.facts.netdevs[0].mtu = 1500;
    assert_drift("n1 - -");
    assert_said("iperf3 fell from");
    assert_said("MTU of eth0 from 4200 to 1500");
}

static void with_nothing_to_tell_them_apart_both_are_named_as_that(void **state)
{
    (void)state;
    nights_pass(3, 2, 1);
    night_begin(2, 1);
    night.pace[0][0] = 0.7;
    assert_drift("n0 mlx5_0 n1; n1 mlx5_0 n0");
    assert_said("either, or the way between");
}

static void a_partner_that_is_new_or_was_always_slow_makes_no_card_drift(void **state)
{
    (void)state;
    nights_pass(3, 2, 1);
    for (int i = 0; i < 3; i++) {
        night_begin(2, 1);
        set_text(&card(night.sim, 1, 0)->node_guid, "b83f:0000:0009:0009");
        night.pace[1][0] = 0.7;
        assert_drift("");
    }
}

static void noise_is_no_drift_and_a_fall_beyond_it_is(void **state)
{
    (void)state;
    for (int i = 0; i < 24; i++) {
        night_begin(4, 2);
        night.noise = 0.25;
        assert_drift("");
    }
    night_begin(4, 2);
    night.pace[2][0] = 0.4;
    assert_drift("n2 mlx5_0 -");
}

static void begin_with_a_fall(void)
{
    night_begin(4, 1);
    night.pace[1][0] = 0.6;
}

static void only_like_is_held_against_like(void **state)
{
    (void)state;
    nights_pass(3, 4, 1);
    begin_with_a_fall();
    night.setting = (struct stored_setting){"qps", "1", .bears_on_figures = true};
    assert_drift("");
    begin_with_a_fall();
    for (size_t n = 0; n < 4; n++)
        card(night.sim, n, 0)->ports->gbps = 100;
    assert_drift("");
    begin_with_a_fall();
    night.figures = "{\"congested\": true}";
    assert_drift("");
    begin_with_a_fall();
    night.figures = "{\"intervals\": 30}";
    assert_drift("");
    begin_with_a_fall();
    set_text(&card(night.sim, 1, 0)->node_guid, "b83f:0000:0009:0009");
    assert_drift("");

    /* None of those has spoilt the history. */
    begin_with_a_fall();
    strings_add(&night.options, "qps=4"); /* Only what is in effect counts. */
    night.setting = (struct stored_setting){"attempts", "5"};
    night.figures = "{\"congested\": false}";
    assert_drift("n1 mlx5_0 -");
    begin_with_a_fall();
    night.sim->roster.nodes[1].partner = true;
    assert_drift("");
}

static void a_card_is_followed_through_new_names_for_it_and_its_node(void **state)
{
    (void)state;
    nights_pass(3, 4, 2);
    night_begin(4, 2);
    night.pace[1][1] = 0.6;
    night.pace[1][OFF_RAILS] = 0.6;
    set_text(&night.sim->roster.nodes[1].id, "gpu7");
    set_text(&night.sim->nodes[1].report.facts.kernel, "6.8");
    set_text(&card(night.sim, 1, 1)->name, "ib7");
    night_run();
    assert_sql("SELECT node, hca FROM v_findings WHERE kind = 'drift' ORDER BY 2",
               "gpu7|-; gpu7|ib7");
}

static void cards_with_no_guid_are_kept_apart_by_their_place(void **state)
{
    (void)state;
    for (int i = 0; i < 4; i++) {
        night_begin(4, 2);
        for (size_t k = 0; k < 8; k++)
            set_text(&card(night.sim, k / 2, k % 2)->node_guid, "0000:0000:0000:0000");
        for (size_t n = 0; n < 4; n++)
            night.pace[n][0] = 0.6;
        night.pace[3][1] = i == 3 ? 0.6 : 1;
        assert_drift(i == 3 ? "n3 mlx5_1 -" : "");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        NIGHT_TEST(a_card_that_fell_is_named_with_what_changed_and_its_partners_are_not),
        NIGHT_TEST(a_campaign_killed_after_its_last_transfer_is_no_pass_and_no_history),
        NIGHT_TEST(campaigns_that_have_no_peaks_are_history_too),
        NIGHT_TEST(of_two_ends_that_fell_together_the_one_that_changed_is_named),
        NIGHT_TEST(with_nothing_to_tell_them_apart_both_are_named_as_that),
        NIGHT_TEST(a_partner_that_is_new_or_was_always_slow_makes_no_card_drift),
        NIGHT_TEST(noise_is_no_drift_and_a_fall_beyond_it_is),
        NIGHT_TEST(only_like_is_held_against_like),
        NIGHT_TEST(a_card_is_followed_through_new_names_for_it_and_its_node),
        NIGHT_TEST(cards_with_no_guid_are_kept_apart_by_their_place),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
