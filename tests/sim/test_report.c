/* Simulated campaigns in a real database: what a person reads, and what a rerun makes of them. */
#include "db/parent.h"
#include "tests/sim/expect.h"
#include "tests/sim/stored.h"
#include "tests/unit/report/output.h"

static struct db *db;
static void *folder;
static struct error err;

static void assert_done(int status)
{
    if (status < 0) {
        fail_msg("%s", err.text);
        abort();
    }
}

static int set_up(void **state)
{
    *state = NULL;
    return scratch_enter(&folder) < 0 ? -1 : db_open("r.db", DB_CREATE, &db, &err);
}

static int tear_down(void **state)
{
    db_close(db);
    destroy_fleet(state);
    return scratch_leave(&folder);
}

static size_t count_where(const json_t *report, const char *list, const char *key,
                          const char *value)
{
    const json_t *items = json_object_get(report, list);
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(items); i++)
        count +=
            text_equal(json_string_value(json_object_get(json_array_get(items, i), key)), value);
    return count;
}

/* How many nodes a line such as "bad  n[1-3,7],x and 4 more" stands for. */
static size_t count_in_line(const char *text, const char *status)
{
    char *head = xasprintf("\n%-13s", status), *at = strstr(text, head);
    size_t count = at != NULL;
    long first = 0;
    bool inside = false;

    for (at = at ? at + strlen(head) : NULL; at && !strchr(" \n", *at); at++) {
        inside = *at == '[' || (inside && *at != ']');
        count += *at == ',';
        if (inside && (*at == '[' || *at == ','))
            first = strtol(at + 1, NULL, 10);
        if (inside && *at == '-')
            count += (size_t)(strtol(at + 1, NULL, 10) - first);
    }
    free(head);
    return count + (at && text_starts_with(at, " and ") ? strtoul(at + 5, NULL, 10) : 0);
}

static void assert_counted(const char *text, size_t count, const char *noun)
{
    char *words = xasprintf(" %zu %s", count, noun), *verdict = xstrndup(text, strcspn(text, "\n"));

    if (count)
        assert_contains(verdict, words);
    free(verdict);
    free(words);
}

/* Runs the campaign, and holds its text against the screen, its JSON and the simulator. */
static char *checked_text(struct sim *sim)
{
    int campaign = stored_run(db, sim, UNKNOWN);
    char *text = output_of(db, campaign, NULL, (struct report_style){0});
    json_t *json = output_parse(output_of(db, campaign, NULL, (struct report_style){FORMAT_JSON}));
    size_t faults = count_where(json, "findings", "severity", "fault");
    size_t warnings = count_where(json, "findings", "severity", "warning");
    const char *first_warning = strstr(text, "\nWARN ");

    assert_one_screen(text);
    assert_int_equal(faults + warnings, sim->finding_count);
    assert_counted(text, faults, "fault");
    assert_counted(text, warnings, "warning");
    assert_counted(text, sim->spec.nodes, "node");
    assert_int_equal(strstr(text, "\n\nFAULT ") != NULL, faults > 0);
    assert_null(first_warning ? strstr(first_warning, "\nFAULT ") : NULL);
    for (enum node_status status = NODE_UNTESTED; status <= NODE_BAD; status++) {
        size_t nodes = 0;

        for (size_t i = 0; i < sim->spec.nodes; i++)
            nodes += sim->nodes[i].status == status;
        assert_int_equal(count_where(json, "nodes", "status", node_status_names[status]), nodes);
        if (count_in_line(text, node_status_names[status]) != nodes)
            fail_msg("not %zu %s nodes in\n%s", nodes, node_status_names[status], text);
    }
    json_decref(json);
    return text;
}

static struct sim *troubled(void **state, struct fleet_spec spec)
{
    struct sim *sim = fleet(state, spec);

    sim_plant(sim, 0.2);
    for (size_t i = 3; i < spec.nodes; i += 17)
        sim->nodes[i].unreachable = true;
    return sim;
}

static void any_fleet_fits_one_screen_and_agrees_with_its_json(void **state)
{
    static const struct fleet_spec specs[] = {{4, 2, .networks = true},
                                              {9, 8, .networks = true, .noise = 0.02, .seed = 1},
                                              {24, 16, 8, true, .noise = 0.01, .seed = 2},
                                              {2000, 1, 32, true, .noise = 0.002, .seed = 3}};

    for (size_t i = 0; i < COUNT_OF(specs); i++)
        free(checked_text(troubled(state, specs[i])));
}

static void long_names_push_neither_counts_nor_causes_off_the_screen(void **state)
{
    static const size_t lengths[] = {30, 70, 240};

    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 30, .rails = 1});
        char *domain = repeated("x", lengths[i]), *text;

        for (size_t node = 0; node < sim->spec.nodes; node++) {
            free(sim->roster.nodes[node].id);
            sim->roster.nodes[node].id = xasprintf("n%zu.%s", node, domain);
            sim->nodes[node].unreachable = node % 3 == 2;
        }
        sim_break(sim, 0, 0, FAULT_DEAD);
        text = checked_text(sim);
        assert_contains(text, "mlx5_0  carries no traffic");
        free(text);
        free(domain);
    }
}

static void like_nodes_are_folded(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 16, .rails = 2});
    char *text;

    sim_break(sim, 2, 1, FAULT_DEAD);
    sim_break(sim, 9, 1, FAULT_DEAD);
    sim->nodes[14].unreachable = sim->nodes[15].unreachable = true;
    text = checked_text(sim);
    assert_contains(text, "\nFAULT  n[2,9] mlx5_1  ");
    assert_contains(text, "\nWARN   n[14-15]  cannot be reached");
    assert_contains(text, "\ngood         n[0-1,3-8,10-13]\n");
    free(text);
}

/* Runs the fleet as a parent. Its place in `state` is taken by the rerun's fleet, all mended. */
static struct sim *wished_rerun_of(void **state, const enum rerun_wish *wishes)
{
    struct sim *sim = *state;
    struct fleet_spec spec = sim->spec;
    struct parent parent;
    struct roster roster;

    assert_done(parent_read(db, stored_run(db, sim, UNKNOWN), &parent, &err));
    for (size_t i = 0; wishes && i < parent.node_count; i++)
        parent.nodes[i].wish = wishes[i];
    rerun_choose(&parent, &sim->settings, &roster);
    schema_free(&parent_schema, &parent);
    spec.nodes = roster.node_count;
    sim = fleet(state, spec);
    roster_free(&sim->roster);
    sim->roster = roster;
    return sim;
}

static struct sim *rerun_of(void **state)
{
    return wished_rerun_of(state, NULL);
}

/* "n2 n3 (n4); n2+n3": nodes, with spares in brackets, and pairs. */
static void assert_chosen(const struct sim *sim, const char *wanted)
{
    const struct roster *r = &sim->roster;
    struct buffer got = {0};

    for (size_t i = 0; i < r->node_count; i++)
        buffer_printf(&got, r->nodes[i].spare ? "%s(%s)" : "%s%s", i ? " " : "", r->nodes[i].id);
    for (size_t i = 0; i < r->pair_count; i++)
        buffer_printf(&got, "; %s+%s", r->nodes[r->pairs[i].a].id, r->nodes[r->pairs[i].b].id);
    assert_owned_text(buffer_take(&got), wanted);
}

static void assert_passes_by_measuring(struct sim *sim)
{
    sim_run(sim);
    assert_int_equal(sim->status, CAMPAIGN_PASS);
    assert_true(sim->pair_count > 0);
    for (size_t i = 0; i < sim->spec.nodes; i++)
        for (size_t rail = 0; !sim->roster.nodes[i].spare && rail < sim->spec.rails; rail++)
            assert_true(sim->nodes[i].hcas[rail].passes > 0);
}

static void a_clean_pass_leaves_nothing_to_rerun(void **state)
{
    fleet(state, (struct fleet_spec){.nodes = 5, .rails = 2});
    assert_chosen(rerun_of(state), "");
    fleet(state, (struct fleet_spec){.nodes = 4, .rails = 2})->settings.checks = 1u << CHECK_LINKS;
    assert_chosen(rerun_of(state), "");
}

static void a_rerun_takes_the_failed_pair_alone_with_the_rest_as_spares(void **state)
{
    sim_break(fleet(state, (struct fleet_spec){.nodes = 6, .rails = 2}), 2, 1, FAULT_DEAD);
    assert_chosen(rerun_of(state), "(n0) (n1) n2 n3 (n4) (n5); n2+n3");
    assert_passes_by_measuring(*state);
    assert_int_equal(((struct sim *)*state)->pair_count, 1);
}

static void a_narrowed_rerun_finds_a_partner_that_is_not_under_repair(void **state)
{
    const enum rerun_wish wishes[] = {WISH_ASIDE, WISH_ASIDE, WISH_TESTED,
                                      WISH_ASIDE, WISH_ASIDE, WISH_ASIDE};

    sim_break(fleet(state, (struct fleet_spec){.nodes = 6, .rails = 2}), 2, 1, FAULT_DEAD);
    sim_break(*state, 3, 0, FAULT_DEAD);
    sim_break(wished_rerun_of(state, wishes), 3, 0, FAULT_DEAD);
    assert_chosen(*state, "(n0) (n1) n2 (n3) (n4) (n5)");
    assert_passes_by_measuring(*state);
    assert_int_equal(((struct sim *)*state)->nodes[3].hcas[1].passes, 0);
}

static void a_survey_goes_on_without_a_node_that_is_left_out(void **state)
{
    const enum rerun_wish wishes[5] = {[1] = WISH_LEFT_OUT};
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 5, .rails = 2});

    for (size_t i = 0; i < sim->spec.nodes; i++)
        sim->nodes[i].unreachable = true;
    wished_rerun_of(state, wishes)->nodes[1].unreachable = true;
    assert_chosen(*state, "n0 (n1) n2 n3 n4");
    assert_passes_by_measuring(*state);
}

static void a_fault_that_is_still_there_is_convicted_again(void **state)
{
    sim_break(fleet(state, (struct fleet_spec){.nodes = 32, .rails = 2}), 6, 1, FAULT_DEAD);
    sim_break(rerun_of(state), 6, 1, FAULT_DEAD);
    assert_findings(*state, "fault no-traffic n6 mlx5_1");
}

static void an_evenly_slow_node_is_held_against_the_parents_median(void **state)
{
    sim_break_node(fleet(state, (struct fleet_spec){.nodes = 16, .rails = 2}), 4,
                   FAULT_SOMEWHAT_SLOW);
    sim_break_node(rerun_of(state), 4, FAULT_SOMEWHAT_SLOW);
    assert_findings(*state, "fault slow n4");
}

static void many_nodes_that_lack_a_card_are_no_reference_for_each_other(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 32, .rails = 2});

    for (int run = 0; run < 2; run++) {
        sim = run ? rerun_of(state) : sim;
        for (size_t node = 8; node < 20; node++)
            sim_break(sim, node, 1, FAULT_ABSENT);
    }
    sim_run(sim);
    assert_int_equal(sim->finding_count, 12);
}

static void a_rerun_never_repeats_a_pair_that_passed(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 4, .rails = 1});

    sim->nodes[1].unreachable = sim->nodes[3].unreachable = true;
    assert_chosen(rerun_of(state), "(n0) n1 (n2) n3");

    sim = fleet(state, (struct fleet_spec){.nodes = 4, .rails = 1});
    sim->settings.max_pairs = 1;
    sim->stop_at_ms = 15000; /* during the second pair */
    sim = rerun_of(state);
    sim_run(sim);
    assert_int_equal(sim->pair_count, 3);
    assert_round(sim, 1, "n2+n3 pass");
    assert_round(sim, 2, "n0+n2 pass; n1+n3 pass");
}

static void a_node_that_was_not_reached_gets_a_partner(void **state)
{
    fleet(state, (struct fleet_spec){.nodes = 9, .rails = 2})->nodes[8].unreachable = true;
    assert_chosen(rerun_of(state), "(n0) (n1) (n2) (n3) (n4) (n5) (n6) (n7) n8");
    assert_passes_by_measuring(*state);
}

static void a_fault_of_the_fabric_is_measured_again(void **state)
{
    for (int uplink = 0; uplink < 2; uplink++) {
        struct sim *sim = fleet(state, (struct fleet_spec){32, 2, 8, true});

        *(uplink ? &sim->groups[1].dead_uplinks : &sim->groups[1].dead_switches) = 2;
        sim = rerun_of(state);
        for (size_t i = 0, met = 0; met < 8; i++) {
            assert_true(i < sim->roster.node_count);
            met += text_equal(sim->roster.nodes[i].group, "leaf1") && !sim->roster.nodes[i].spare;
        }
        assert_passes_by_measuring(sim);
    }
}

static void a_port_that_was_down_everywhere_is_tried_again_everywhere(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 4, .rails = 2});

    for (size_t i = 0; i < 4; i++)
        card(sim, i, 1)->ports[0].state = PORT_DOWN;
    assert_chosen(rerun_of(state), "n0 n1 n2 n3");
    assert_passes_by_measuring(*state);
}

static void a_stopped_campaign_does_not_pass_by_a_rerun_that_reaches_nobody(void **state)
{
    for (int64_t at_ms = 1; at_ms < 200000; at_ms *= 2) {
        struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 4, .rails = 1});

        sim->stop_at_ms = at_ms;
        sim = rerun_of(state);
        if (sim->spec.nodes == 0) { /* It ended before the stop. */
            assert_true(at_ms > 1);
            return;
        }
        for (size_t i = 0; i < sim->spec.nodes; i++)
            sim->nodes[i].unreachable = true;
        sim_run(sim);
        assert_int_equal(sim->status, CAMPAIGN_INCOMPLETE);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(any_fleet_fits_one_screen_and_agrees_with_its_json, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(long_names_push_neither_counts_nor_causes_off_the_screen,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(like_nodes_are_folded, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_clean_pass_leaves_nothing_to_rerun, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_rerun_takes_the_failed_pair_alone_with_the_rest_as_spares,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_narrowed_rerun_finds_a_partner_that_is_not_under_repair,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_survey_goes_on_without_a_node_that_is_left_out, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_fault_that_is_still_there_is_convicted_again, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(an_evenly_slow_node_is_held_against_the_parents_median,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(many_nodes_that_lack_a_card_are_no_reference_for_each_other,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_rerun_never_repeats_a_pair_that_passed, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_node_that_was_not_reached_gets_a_partner, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_fault_of_the_fabric_is_measured_again, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_port_that_was_down_everywhere_is_tried_again_everywhere,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(
            a_stopped_campaign_does_not_pass_by_a_rerun_that_reaches_nobody, set_up, tear_down),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
