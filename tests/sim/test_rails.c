/* What the fleet's state and the probes make of its ports: rails, fabrics and ceilings. */
#include "common/random.h"
#include "tests/sim/expect.h"

static struct port_facts *port(struct sim *sim, size_t node, size_t place)
{
    return &card(sim, node, place)->ports[0];
}

static size_t count_status(const struct sim *sim, enum node_status status)
{
    size_t count = 0;

    for (size_t n = 0; n < sim->spec.nodes; n++)
        count += sim->nodes[n].status == status;
    return count;
}

static void assert_all_rails_good(const struct sim *sim)
{
    for (size_t i = 0; i < sim->spec.nodes * sim->spec.rails; i++)
        assert_int_equal(sim->nodes[i / sim->spec.rails].hcas[i % sim->spec.rails].status,
                         HCA_GOOD);
}

/* Every second node is of another model, whose cards are on the rails in a random order. */
static struct sim *two_models(void **state, size_t nodes, size_t rails, uint64_t seed)
{
    struct sim *sim = fleet(state, (struct fleet_spec){nodes, rails, .seed = seed});
    uint8_t order[SIM_RAILS_MAX] = {0};

    for (size_t i = 0; i < rails; i++) {
        size_t j = random_below(&seed, i + 1);

        order[i] = order[j];
        order[j] = (uint8_t)i;
    }
    for (size_t n = 1; n < nodes; n += 2) {
        set_text(&sim->nodes[n].report.facts.product, "other");
        memcpy(sim->nodes[n].rail_of, order, sizeof order);
    }
    return sim;
}

static void cards_of_two_models_find_their_rail_whatever_their_names(void **state)
{
    for (uint64_t seed = 0; seed < 60; seed++) {
        struct sim *sim = two_models(state, 2 + seed % 5, seed % 3 ? 4 : 16, seed);

        assert_findings(sim, "");
        assert_all_rails_good(sim);
    }
}

static void a_dead_card_among_two_models_is_still_the_only_one_named(void **state)
{
    for (uint64_t seed = 0; seed < 60; seed++) {
        struct sim *sim = two_models(state, 5, 4, seed);

        sim_break(sim, seed % 5, seed % 4, FAULT_DEAD);
        sim_run(sim);
        assert_int_equal(sim->finding_count, 1);
        assert_int_equal(sim->nodes[seed % 5].hcas[seed % 4].status, HCA_BAD);
        assert_int_equal(count_status(sim, NODE_GOOD), 4);
    }
}

static void like_nodes_whose_facts_agree_are_not_probed(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){8, 4, 4, true});

    for (size_t i = 0; i < 32; i++)
        port(sim, i / 4, i % 4)->lid = (int)i + 1;
    assert_findings(sim, "");
    for (size_t n = 0; n < 8; n++)
        assert_int_equal(sim->nodes[n].probes, 0);
}

static void guests_with_made_up_pci_addresses_share_their_rails(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 300, .rails = 4});

    for (size_t i = 0; i < 1200; i++) {
        sim->nodes[i / 4].report.facts.guest = true;
        free(card(sim, i / 4, i % 4)->pci);
        card(sim, i / 4, i % 4)->pci = xasprintf("%04zx:00:02.0", i);
    }
    assert_findings(sim, "");
    assert_all_rails_good(sim);
}

static void a_dead_card_on_the_first_guest_does_not_make_the_probes_queue(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 256, .rails = 4});

    for (size_t i = 0; i < 1024; i++) {
        sim->nodes[i / 4].report.facts.guest = true;
        free(card(sim, i / 4, i % 4)->pci);
        card(sim, i / 4, i % 4)->pci = xasprintf("%04zx:00:02.0", i);
    }
    sim_break(sim, 0, 2, FAULT_DEAD);
    assert_findings(sim, "fault no-traffic n0 mlx5_2");
    assert_in_range(sim->nodes[0].probes, 1, 24);
}

static void a_card_in_another_slot_counts_only_once_it_has_reached_the_rail(void **state)
{
    for (int dead = 0; dead < 2; dead++) {
        struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 4, .rails = 2});

        set_text(&card(sim, 3, 1)->pci, "0000:f0:00.0");
        set_text(&card(sim, 3, 1)->name, "mlx5_7");
        sim_break(sim, 3, 1, dead ? FAULT_DEAD : FAULT_NONE);
        assert_findings(sim, dead ? "fault missing n3 mlx5_1; warning mismatch n3 mlx5_7"
                                  : "warning mismatch n3");
    }
}

static void a_node_with_a_rail_that_no_other_has_is_not_good_unless_it_is_slower(void **state)
{
    for (int slower = 0; slower < 2; slower++) {
        struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 2, .rails = 3});

        set_text(&sim->nodes[1].report.facts.product, "small");
        sim_break(sim, 1, 2, FAULT_ABSENT);
        port(sim, 0, 2)->gbps = slower ? 25 : 200;
        assert_findings(sim, "");
        assert_nodes(sim, slower ? "good good" : "untested good");
    }
}

/* The nodes are dealt out at random. With `clash` each fabric numbers its LIDs from 1. */
static struct sim *several_fabrics(void **state, size_t nodes, size_t count, bool clash,
                                   uint64_t seed)
{
    struct sim *sim = fleet(state, (struct fleet_spec){nodes, 2, .seed = seed});
    int lids[8] = {0};

    for (size_t n = 0; n < nodes; n++) {
        size_t other = random_below(&seed, n + 1);

        sim->nodes[n].fabric = sim->nodes[other].fabric;
        sim->nodes[other].fabric = n % count;
    }
    for (size_t i = 0; i < 2 * nodes; i++)
        port(sim, i / 2, i % 2)->lid = ++lids[clash ? sim->nodes[i / 2].fabric : 0];
    return sim;
}

static void each_of_several_fabrics_is_tested_within_itself(void **state)
{
    for (uint64_t seed = 0; seed < 200; seed++) {
        size_t count = 2 + seed % 3, nodes = seed < 190 ? 2 * count + seed % 17 : 1000;
        struct sim *sim = several_fabrics(state, nodes, count, seed % 2, seed);

        assert_findings(sim, seed % 2 ? "" : "warning fabric");
        assert_told(sim, "separate fabrics");
        assert_int_equal(count_status(sim, NODE_GOOD), nodes);
        for (size_t i = 0; i < sim->pair_count; i++)
            assert_int_equal(sim->nodes[sim->pairs[i].nodes[0]].fabric,
                             sim->nodes[sim->pairs[i].nodes[1]].fabric);
    }
}

static void a_node_that_meets_nobody_is_bad_and_no_fabric_of_its_own(void **state)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        struct sim *sim = several_fabrics(state, 20, 1 + seed % 2, true, seed);

        sim_break_node(sim, seed, FAULT_DEAD);
        sim_run(sim);
        assert_int_equal(sim->finding_count, 1);
        assert_int_equal(sim->nodes[seed].status, NODE_BAD);
        assert_int_equal(count_status(sim, NODE_GOOD), 19);
    }
}

static void a_node_under_a_subnet_manager_of_its_own_is_untested(void **state)
{
    struct sim *sim = several_fabrics(state, 5, 1, false, 1);

    sim->nodes[2].fabric = 1;
    port(sim, 2, 0)->sm_lid = port(sim, 2, 1)->sm_lid = 9;
    assert_findings(sim, "");
    assert_nodes(sim, "good good untested good good");
}

static void a_dead_spine_between_given_groups_is_a_fault_and_not_two_fabrics(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){16, 2, 8, true});

    for (size_t i = 0; i < 32; i++)
        port(sim, i / 2, i % 2)->lid = (int)i + 1;
    sim->groups[0].dead_uplinks = 3;
    assert_findings(sim, "fault fabric");
}

static void make_roce(struct sim *sim, size_t node, size_t place, double gbps, const char *subnet)
{
    struct port_facts *p = port(sim, node, place);
    struct gid_facts *gid = APPEND(p->gids, p->gid_count);

    p->link_layer = LINK_ETHERNET;
    p->gbps = gbps;
    strings_addf(&p->netdevs, "eth%zu", place + 1);
    gid->gid = subnet ? xasprintf("::ffff:10.%zu.0.%zu", place + 1, node + 1) : xstrdup("fe80::1");
    gid->netdev = xstrdup(p->netdevs.items[0]);
    gid->subnet = xstrdup(subnet);
}

static void routed_nodes_that_do_not_meet_are_a_fault_and_unrouted_ones_two_fabrics(void **state)
{
    for (int routed = 0; routed < 2; routed++) {
        struct sim *sim = fleet(state, (struct fleet_spec){16, 1, .networks = true});

        for (size_t n = 0; n < 16; n++) {
            sim->nodes[n].fabric = n / 8;
            make_roce(sim, n, 0, 200, n / 8 ? "10.1.1.0/24" : "10.1.0.0/24");
            if (routed)
                strings_add(&sim->nodes[n].report.facts.netdevs[1].routes, "10.1.0.0/16");
        }
        assert_findings(sim, routed ? "fault fabric mlx5_0" : "warning fabric");
    }
}

static void a_slower_network_is_left_out_only_if_it_carries_ping_and_no_rdma(void **state)
{
    static const struct {
        enum fault fault;
        size_t nodes_with_it;
        const char *findings;
    } cases[] = {
        {FAULT_NONE, 0, ""},
        {FAULT_IP_ONLY, 4, "warning fabric mlx5_1"},
        {FAULT_DEAD, 4, "fault fabric mlx5_1"},
        {FAULT_IP_ONLY, 1, "fault no-traffic n0 mlx5_1"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct sim *sim = fleet(state, (struct fleet_spec){4, 2, .networks = true});

        for (size_t n = 0; n < 4; n++) {
            make_roce(sim, n, 1, 100, "10.2.0.0/16");
            sim_break(sim, n, 1, n < cases[i].nodes_with_it ? cases[i].fault : FAULT_NONE);
        }
        assert_findings(sim, cases[i].findings);
    }
}

static void a_faster_port_is_never_passed_over(void **state)
{
    for (int front_end = 0; front_end < 2; front_end++) {
        struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 4, .rails = 2});

        for (size_t n = 0; n < 4; n++) { /* It has the default route, or else no address. */
            make_roce(sim, n, 0, 200, front_end ? "10.1.0.0/16" : NULL);
            make_roce(sim, n, 1, 25, "10.2.0.0/16");
            port(sim, n, 0)->front_end = front_end;
        }
        sim_break(sim, 1, 0, FAULT_DEAD);
        assert_findings(sim, "fault no-traffic n1 mlx5_0");
    }
}

static void a_node_whose_better_cards_are_all_down_is_not_good(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 2, .rails = 2});

    for (size_t i = 0; i < 4; i++)
        card(sim, i / 2, i % 2)->pcie_max_gts = i % 2 ? 32 : 8;
    port(sim, 0, 1)->state = port(sim, 1, 1)->state = PORT_DOWN;
    assert_findings(sim, "warning port-down mlx5_1");
    assert_nodes(sim, "untested untested");
}

static void a_campaign_that_is_stopped_while_it_probes_is_incomplete(void **state)
{
    struct sim *sim = several_fabrics(state, 12, 2, true, 3);

    sim->stop_at_ms = 1600;
    assert_findings(sim, "");
    assert_int_equal(sim->status, CAMPAIGN_INCOMPLETE);
    assert_int_equal(count_status(sim, NODE_UNTESTED), 12);
}

static void a_median_under_85_percent_of_the_ceiling_warns_unless_a_floor_is_set(void **state)
{
    for (int floor = 0; floor < 2; floor++) {
        struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 4, .rails = 2});

        for (size_t n = 0; n < 4; n++)
            sim_break_node(sim, n, FAULT_SOMEWHAT_SLOW);
        if (floor)
            sim->settings.min_share = 0.5;
        assert_findings(sim, floor ? "" : "warning slow");
        assert_int_equal(sim->status, CAMPAIGN_PASS);
    }
}

static void a_link_that_trained_down_is_a_fault_only_where_it_holds_a_rail_back(void **state)
{
    for (int width = 8; width <= 16; width += 8) {
        struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 4, .rails = 1});

        sim_add_pcie_link(sim, 1, 0, "0000:0a:00", width, 32);
        sim_break(sim, 1, 0, width == 8 ? FAULT_SLOW : FAULT_NONE);
        assert_findings(sim,
                        width == 8 ? "fault mismatch n1 mlx5_0" : "warning mismatch n1 mlx5_0");
        assert_int_equal(sim->findings[0].cause, CAUSE_PCIE);
        assert_int_equal(count_status(sim, NODE_GOOD), width == 8 ? 3 : 4);
    }
}

static void qdr_is_held_to_its_data_rate(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 2, .rails = 1});

    for (size_t n = 0; n < 2; n++) { /* 196 Gb/s is 80% of this signal rate. */
        port(sim, n, 0)->gbps = 250;
        set_text(&port(sim, n, 0)->signalling, "QDR");
    }
    assert_findings(sim, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SIM_TEST(cards_of_two_models_find_their_rail_whatever_their_names),
        SIM_TEST(a_dead_card_among_two_models_is_still_the_only_one_named),
        SIM_TEST(like_nodes_whose_facts_agree_are_not_probed),
        SIM_TEST(guests_with_made_up_pci_addresses_share_their_rails),
        SIM_TEST(a_dead_card_on_the_first_guest_does_not_make_the_probes_queue),
        SIM_TEST(a_card_in_another_slot_counts_only_once_it_has_reached_the_rail),
        SIM_TEST(a_node_with_a_rail_that_no_other_has_is_not_good_unless_it_is_slower),
        SIM_TEST(each_of_several_fabrics_is_tested_within_itself),
        SIM_TEST(a_node_that_meets_nobody_is_bad_and_no_fabric_of_its_own),
        SIM_TEST(a_node_under_a_subnet_manager_of_its_own_is_untested),
        SIM_TEST(a_dead_spine_between_given_groups_is_a_fault_and_not_two_fabrics),
        SIM_TEST(routed_nodes_that_do_not_meet_are_a_fault_and_unrouted_ones_two_fabrics),
        SIM_TEST(a_slower_network_is_left_out_only_if_it_carries_ping_and_no_rdma),
        SIM_TEST(a_faster_port_is_never_passed_over),
        SIM_TEST(a_node_whose_better_cards_are_all_down_is_not_good),
        SIM_TEST(a_campaign_that_is_stopped_while_it_probes_is_incomplete),
        SIM_TEST(a_median_under_85_percent_of_the_ceiling_warns_unless_a_floor_is_set),
        SIM_TEST(a_link_that_trained_down_is_a_fault_only_where_it_holds_a_rail_back),
        SIM_TEST(qdr_is_held_to_its_data_rate),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
