/* --wait-ready, 802.1X, and the addresses of rails. */
#include "campaign/fleet/arrival.h"
#include "tests/sim/expect.h"

static struct port_facts *port(struct sim *sim, size_t node, size_t rail)
{
    return &card(sim, node, rail)->ports[0];
}

static struct netdev_facts *netdev(struct sim *sim, size_t node, size_t rail)
{
    return &sim->nodes[node].report.facts.netdevs[rail + 1];
}

static void set_address(struct sim *sim, size_t node, size_t rail, const char *address)
{
    set_text(&netdev(sim, node, rail)->addresses.items[0], address);
}

/* Four nodes with two rails of RoCE, all set up. */
static struct sim *roce(void **state, int wait_ready_ms)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 4, .rails = 2, .networks = true});

    sim->settings.wait_ready_ms = wait_ready_ms;
    for (size_t i = 0; i < 8; i++) {
        struct port_facts *each = port(sim, i / 2, i % 2);

        each->link_layer = LINK_ETHERNET;
        APPEND(each->gids, each->gid_count)->gid = xstrdup("::ffff:10.1.0.1");
        strings_add(&each->netdevs, netdev(sim, i / 2, i % 2)->name);
    }
    return sim;
}

static void switch_off(struct sim *sim, size_t node, size_t rail)
{
    port(sim, node, rail)->state = PORT_DOWN;
    set_text(&port(sim, node, rail)->physical_state, "Disabled");
    strings_free(&netdev(sim, node, rail)->addresses);
}

static bool is_ready(struct sim *sim)
{
    return arrival_assess(&sim->settings, &sim->roster.nodes[0], &sim->nodes[0].report.facts)
        .complete;
}

static void only_ports_that_matter_hold_a_node_up(void **state)
{
    struct sim *sim = roce(state, 1);

    assert_true(is_ready(sim));
    switch_off(sim, 0, 1);
    assert_true(is_ready(sim));
    sim->settings.expect.rails = 2;
    assert_false(is_ready(sim));
    sim->settings.expect.rails = 0;
    netdev(sim, 0, 1)->enabled = true;
    assert_false(is_ready(sim));
    sim->settings.expect.rails = 1;
    assert_true(is_ready(sim));
    sim->settings.expect.rails = 0;
    port(sim, 0, 1)->front_end = true;
    assert_true(is_ready(sim));
    strings_add(&sim->settings.hcas, "mlx5_1");
    assert_false(is_ready(sim));
    strings_add(&sim->settings.excluded_hcas, "mlx5_1");
    assert_true(is_ready(sim));
    strings_add(&sim->settings.hcas, "mlx5_9");
    assert_false(is_ready(sim));
}

static void devices_files_and_supplicants_are_waited_for(void **state)
{
    struct sim *sim = roce(state, 1);
    struct node_facts *facts = &sim->nodes[0].report.facts;

    card(sim, 0, 0)->lacks_device_file = true;
    assert_false(is_ready(sim));
    card(sim, 0, 0)->lacks_device_file = false;
    port(sim, 0, 0)->dot1x = DOT1X_NOT_STARTED;
    assert_false(is_ready(sim));
    port(sim, 0, 0)->dot1x = DOT1X_AUTHORIZED;
    APPEND(facts->bare_cards, facts->bare_card_count)->pci = xstrdup("0000:99:00.0");
    assert_false(is_ready(sim));
    facts->bare_cards[0].bonded = true;
    assert_true(is_ready(sim));
    sim_break_node(sim, 0, FAULT_ABSENT);
    assert_false(is_ready(sim));
}

static void what_never_comes_is_not_ready_and_no_bad_card(void **state)
{
    struct sim *sim = roce(state, 90000);

    port(sim, 0, 1)->state = PORT_DOWN;
    set_text(&port(sim, 1, 0)->gids[0].gid, "fe80::1");
    switch_off(sim, 2, 0);
    sim_run(sim);
    assert_owned_text(sim_findings(sim), "fault not-ready n0 mlx5_1; fault not-ready n1 mlx5_0; "
                                         "fault not-ready n2 mlx5_0");
    assert_told(sim, "--wait-ready gave it 90 s");
    assert_int_equal(sim->nodes[0].hcas[1].status, HCA_UNTESTED);
    assert_int_equal(sim->nodes[1].hcas[0].status, HCA_UNTESTED);
    assert_int_equal(sim->nodes[2].hcas[0].status, HCA_UNTESTED);
}

static void a_whole_fleet_that_never_comes_up_does_not_pass(void **state)
{
    struct sim *sim = roce(state, 1);

    for (size_t i = 0; i < 8; i++)
        switch_off(sim, i / 2, i % 2);
    assert_findings(sim, "fault not-ready n0; fault not-ready n1; fault not-ready n2; "
                         "fault not-ready n3");

    sim = fleet(state, (struct fleet_spec){.nodes = 2, .rails = 1});
    sim->settings.wait_ready_ms = 1;
    sim_break_node(sim, 0, FAULT_ABSENT);
    sim_break_node(sim, 1, FAULT_ABSENT);
    assert_findings(sim, "fault not-ready n0; fault not-ready n1");
}

static void a_port_that_is_uncabled_everywhere_stays_a_warning(void **state)
{
    struct sim *sim = roce(state, 1);

    for (size_t i = 0; i < 4; i++)
        port(sim, i, 1)->state = PORT_DOWN;
    sim_run(sim);
    assert_int_equal(sim->finding_count, 1);
    assert_int_equal(sim->status, CAMPAIGN_PASS);
}

static void an_unauthenticated_port_is_not_ready_without_the_option_too(void **state)
{
    struct sim *sim = roce(state, 0);

    port(sim, 0, 0)->dot1x = DOT1X_AUTHORIZED;
    port(sim, 1, 0)->dot1x = DOT1X_UNAUTHORIZED;
    port(sim, 2, 0)->dot1x = DOT1X_NOT_STARTED;
    port(sim, 3, 1)->dot1x = DOT1X_NOT_STARTED;
    sim_break(sim, 1, 0, FAULT_DEAD);
    assert_findings(sim, "fault not-ready n1 mlx5_0; fault not-ready n2 mlx5_0");
    assert_told(sim, "802.1X is set up on n3 but has not been started");
}

static void both_holders_of_an_address_are_named_and_not_tested(void **state)
{
    struct sim *sim = roce(state, 0);

    set_address(sim, 3, 1, "10.2.0.2/24");
    assert_findings(sim, "fault not-ready n1 mlx5_1; fault not-ready n3 mlx5_1");
    assert_told(sim, "has the address 10.2.0.2, and so has n3");
    assert_int_equal(sim->nodes[1].hcas[1].passes + sim->nodes[1].hcas[1].failures, 0);
    assert_int_equal(sim->nodes[1].hcas[0].status, HCA_GOOD);
}

/* Only node 0 has its two rails in one subnet. */
static struct sim *shared_subnet(void **state, struct arp_facts sysctl)
{
    struct sim *sim = roce(state, 0);

    sim->settings.checks = 1u << CHECK_LINKS;
    set_address(sim, 0, 1, "10.1.9.1/16");
    netdev(sim, 0, 0)->sysctl = netdev(sim, 0, 1)->sysctl = sysctl;
    return sim;
}

static void arp_settings_are_judged_where_rails_share_a_subnet(void **state)
{
    struct sim *sim = shared_subnet(state, (struct arp_facts){.rp_filter = 1});

    assert_findings(sim, "warning mismatch n0");
    assert_told(sim, "sysctl -w net.ipv4.conf.all.arp_ignore=1 net.ipv4.conf.all.arp_announce=2 "
                     "net.ipv4.conf.all.rp_filter=2\n");
    assert_findings(shared_subnet(state, (struct arp_facts){1, 2, 0, 2}), "");
    assert_findings(shared_subnet(state, (struct arp_facts){UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN}),
                    "");

    sim = shared_subnet(state, (struct arp_facts){1, 2, 1, 0});
    assert_findings(sim, "warning mismatch n0");
    assert_told(sim, "net/ipv4/conf/eth2/arp_filter=0");

    sim = shared_subnet(state, (struct arp_facts){0, 0, 1, 1});
    sim->nodes[0].report.facts.source_routing = true;
    assert_findings(sim, "");

    sim = shared_subnet(state, (struct arp_facts){0});
    set_text(&netdev(sim, 0, 0)->master, "vrf0");
    assert_findings(sim, "");
}

static void the_rails_of_the_baseline_are_waited_for(void **state)
{
    struct baseline_rail earlier[3] = {{200}, {200}, {200}};
    struct sim *sim = roce(state, 60000);

    for (size_t rails = 2; rails <= 3; rails++) {
        sim->settings.baseline = (struct baseline){7, earlier, rails};
        assert_int_equal(
            arrival_assess(&sim->settings, sim->roster.nodes, &sim->nodes[0].report.facts).complete,
            rails == 2);
    }
    sim_run(sim);
    assert_told(sim, "did not get all its RDMA devices");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SIM_TEST(only_ports_that_matter_hold_a_node_up),
        SIM_TEST(devices_files_and_supplicants_are_waited_for),
        SIM_TEST(what_never_comes_is_not_ready_and_no_bad_card),
        SIM_TEST(a_whole_fleet_that_never_comes_up_does_not_pass),
        SIM_TEST(a_port_that_is_uncabled_everywhere_stays_a_warning),
        SIM_TEST(an_unauthenticated_port_is_not_ready_without_the_option_too),
        SIM_TEST(both_holders_of_an_address_are_named_and_not_tested),
        SIM_TEST(arp_settings_are_judged_where_rails_share_a_subnet),
        SIM_TEST(the_rails_of_the_baseline_are_waited_for),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
