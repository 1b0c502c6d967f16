/* Pairings, and faults that belong to no card. */
#include "tests/sim/expect.h"

static struct sim *leaves(void **state, bool known)
{
    return fleet(
        state,
        (struct fleet_spec){
            .nodes = 96, .rails = 4, .group_size = 16, .groups_known = known, .networks = true});
}

static void a_healthy_fleet_takes_two_rounds_and_every_group_crosses(void **state)
{
    for (size_t nodes = 4; nodes < 40; nodes++) {
        for (size_t turn = 0; turn < 6; turn++) {
            size_t size = 1 + turn / 2 * (nodes / 3);
            struct sim *sim = fleet(state, (struct fleet_spec){nodes, 1, size, turn % 2});

            assert_findings(sim, "");
            assert_int_equal(sim->status, CAMPAIGN_PASS);
            assert_true(sim->rounds <= 2 + (int)(nodes % 2));
            for (size_t node = 0; node < nodes; node += size)
                assert_true(sim_group_of(sim, node)->crossings > 0);
        }
    }
}

static void neighbours_meet_first_and_then_the_other_half(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 4, .rails = 1});

    sim_run(sim);
    assert_round(sim, 1, "n0+n1 pass; n2+n3 pass");
    assert_round(sim, 2, "n0+n2 pass; n1+n3 pass");
}

static void all_meets_every_pair_once_in_n_minus_1_rounds(void **state)
{
    for (size_t nodes = 2; nodes <= 9; nodes++) {
        struct sim *sim = fleet(state, (struct fleet_spec){.nodes = nodes, .rails = 1});
        bool met[9][9] = {{false}};

        sim->settings.pairing = PAIRING_ALL;
        sim_run(sim);
        assert_int_equal(sim->rounds, nodes - 1 + nodes % 2);
        assert_int_equal(sim->pair_count, nodes * (nodes - 1) / 2);
        for (const struct sim_pair *p = sim->pairs; p < sim->pairs + sim->pair_count; p++) {
            assert_false(met[p->nodes[0]][p->nodes[1]]);
            met[p->nodes[0]][p->nodes[1]] = met[p->nodes[1]][p->nodes[0]] = true;
        }
    }
}

static void within_never_crosses_and_across_always_does(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){15, 1, 5, true});

    sim->settings.pairing = PAIRING_WITHIN;
    assert_findings(sim, "");
    assert_int_equal(sim->status, CAMPAIGN_PASS);
    assert_int_equal(sim->groups[0].crossings + sim->groups[1].crossings, 0);
    assert_told(sim, "uplinks not tested");

    sim = fleet(state, (struct fleet_spec){16, 1, 4, true});
    sim->settings.pairing = PAIRING_ACROSS;
    assert_findings(sim, "");
    for (size_t group = 0; group < 4; group++)
        assert_int_equal(sim->groups[group].crossings, 4);
}

static size_t random_pairs_digest(void **state, int seed)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 20, .rails = 1});
    size_t digest = 0;

    sim->settings.pairing = PAIRING_RANDOM;
    sim->settings.seed = seed;
    sim_run(sim);
    for (size_t i = 0; i < sim->pair_count; i++)
        digest = digest * 31 + sim->pairs[i].nodes[0];
    return digest;
}

static void the_seed_decides_random_pairs(void **state)
{
    size_t first = random_pairs_digest(state, 7);

    assert_int_equal(random_pairs_digest(state, 7), first);
    assert_int_not_equal(random_pairs_digest(state, 8), first);
}

static void max_pairs_limits_the_pairs_at_once(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 20, .rails = 2});

    sim->settings.max_pairs = 3;
    sim_break(sim, 7, 0, FAULT_DEAD);
    assert_findings(sim, "fault no-traffic n7 mlx5_0");
    assert_int_equal(sim->most_running, 3);
}

static void a_single_node_is_looped_back_and_is_not_called_good(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 1, .rails = 2});

    assert_findings(sim, "");
    assert_round(sim, 1, "n0+n0 pass");
    assert_nodes(sim, "untested");
    assert_int_equal(sim->status, CAMPAIGN_INCOMPLETE);
    assert_told(sim, "does not prove its cables");

    sim = fleet(state, (struct fleet_spec){.nodes = 1, .rails = 2});
    sim_break(sim, 0, 1, FAULT_DEAD);
    assert_findings(sim, "fault ambiguous n0 mlx5_1");
}

static void a_dead_switch_is_one_finding_whatever_the_pairing(void **state)
{
    for (int turn = 0; turn < 8; turn++) {
        struct sim *sim = leaves(state, turn % 2);

        sim->settings.pairing = (enum pairing)(turn / 2);
        sim->groups[2].dead_switches = 0x2;
        assert_findings(sim, "fault fabric mlx5_1");
        assert_told(sim,
                    turn % 2 ? "across switch group leaf2" : "n[32-47], which may share a switch");
        assert_int_equal(sim_score(sim).blamed, 0);
        assert_int_equal(sim->nodes[32].hcas[1].status, HCA_UNTESTED);
    }
}

static void a_dead_uplink_is_one_finding_whatever_the_pairing(void **state)
{
    for (int turn = 0; turn < 6; turn++) {
        struct sim *sim = leaves(state, turn % 2);

        sim->settings.pairing = (enum pairing)(turn / 2);
        sim->groups[4].dead_uplinks = 0x4;
        assert_findings(sim, "fault fabric mlx5_2");
        assert_int_equal(sim_score(sim).blamed, 0);
        if (turn % 2)
            assert_told(sim, "from switch group leaf4 to distant nodes");
    }
}

static void a_switch_that_serves_all_rails_is_one_finding(void **state)
{
    struct sim *sim = leaves(state, true);

    sim->groups[0].dead_switches = 0xf;
    assert_findings(sim, "fault fabric");
}

static void a_rail_that_fails_in_the_whole_fleet_is_one_finding(void **state)
{
    for (size_t nodes = 4; nodes < 100; nodes = nodes * 3 / 2 + 1) {
        struct sim *sim =
            fleet(state, (struct fleet_spec){.nodes = nodes, .rails = 3, .networks = true});

        sim->groups[0].dead_switches = 0x1;
        assert_findings(sim, "fault fabric mlx5_0");
        assert_told(sim, "in the whole fleet");
    }
}

static void an_oversubscribed_spine_blames_no_card(void **state)
{
    for (int known = 0; known < 2; known++) {
        struct sim *sim = leaves(state, known);

        sim->uplink_pairs = 8;
        assert_findings(sim, "warning fabric");
        assert_told(sim, "connections across the spine were slow");
        assert_int_equal(sim->status, CAMPAIGN_PASS);
    }
}

static void bad_cards_are_found_beside_faults_of_the_fabric(void **state)
{
    for (uint64_t seed = 0; seed < 6; seed++) {
        struct sim *sim = sim_troubled_fleet(seed % 2, seed / 2 % 2 ? 0.01 : 0, seed);
        struct sim_score score;

        sim_destroy(*state);
        *state = sim;
        sim_run(sim);
        score = sim_score(sim);
        assert_int_equal(score.blamed, 0);
        assert_int_equal(score.false_faults, 0);
        /* With no groups known, a bad card next to a dead switch cannot be told from its nodes. */
        assert_true(score.missed <= (seed % 2 ? 0 : 2));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SIM_TEST(a_healthy_fleet_takes_two_rounds_and_every_group_crosses),
        SIM_TEST(neighbours_meet_first_and_then_the_other_half),
        SIM_TEST(all_meets_every_pair_once_in_n_minus_1_rounds),
        SIM_TEST(within_never_crosses_and_across_always_does),
        SIM_TEST(the_seed_decides_random_pairs),
        SIM_TEST(max_pairs_limits_the_pairs_at_once),
        SIM_TEST(a_single_node_is_looped_back_and_is_not_called_good),
        SIM_TEST(a_dead_switch_is_one_finding_whatever_the_pairing),
        SIM_TEST(a_dead_uplink_is_one_finding_whatever_the_pairing),
        SIM_TEST(a_switch_that_serves_all_rails_is_one_finding),
        SIM_TEST(a_rail_that_fails_in_the_whole_fleet_is_one_finding),
        SIM_TEST(an_oversubscribed_spine_blames_no_card),
        SIM_TEST(bad_cards_are_found_beside_faults_of_the_fabric),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
