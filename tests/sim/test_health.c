/* Cabling, mlxlink's figures, error totals, GPUDirect, and the parts that findings name. */
#include "common/random.h"
#include "tests/sim/expect.h"

static struct sim *looked_at(void **state, size_t nodes, size_t rails)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = nodes, .rails = rails});

    sim->settings.checks = 1u << CHECK_LINKS;
    return sim;
}

static void plug(struct sim *sim, size_t node, size_t rail, size_t leaf)
{
    struct port_facts *port = &card(sim, node, rail)->ports[0];

    free(port->switch_id);
    port->switch_id = xasprintf("leaf%zu", leaf);
}

/* 17 nodes of 4 rails, in groups of 8, so that the last is alone in its own. */
static struct sim *cabled(void **state, size_t rails_per_leaf)
{
    struct sim *sim = looked_at(state, 17, 4);

    for (size_t node = 0; node < 17; node++)
        for (size_t rail = 0; rail < 4; rail++)
            plug(sim, node, rail, node / 8 * 10 + rail / rails_per_leaf);
    return sim;
}

static void correct_fabrics_of_any_design_raise_nothing(void **state)
{
    struct sim *sim;

    for (size_t rails_per_leaf = 1; rails_per_leaf <= 4; rails_per_leaf++)
        assert_findings(cabled(state, rails_per_leaf), "");

    sim = cabled(state, 4); /* A switch that is full leaves half of a node to the next. */
    plug(sim, 7, 2, 10);
    plug(sim, 7, 3, 10);
    assert_findings(sim, "");

    sim = cabled(state, 1);
    set_text(&card(sim, 3, 1)->ports[0].switch_id, NULL);
    assert_findings(sim, "");

    for (uint64_t seed = 1; seed <= 20; seed++) {
        uint64_t random = seed;

        sim = looked_at(state, 32, 4);
        for (size_t i = 0; i < 128; i++)
            plug(sim, i / 4, i % 4, random_below(&random, 8));
        assert_findings(sim, "");
    }
}

static void swapped_and_stray_cables_are_found(void **state)
{
    struct sim *sim = cabled(state, 1);

    plug(sim, 2, 0, 1);
    plug(sim, 2, 1, 0);
    assert_findings(sim, "warning mismatch n2 mlx5_0; warning mismatch n2 mlx5_1");
    assert_told(sim, "it goes to leaf1; on 7 similar nodes");
    assert_told(sim, "this rail goes to leaf0");

    sim = cabled(state, 1); /* between groups */
    plug(sim, 2, 3, 13);
    plug(sim, 9, 3, 3);
    assert_findings(sim, "warning mismatch n2 mlx5_3; warning mismatch n9 mlx5_3");

    sim = cabled(state, 4);
    plug(sim, 5, 0, 99);
    assert_findings(sim, "warning mismatch n5 mlx5_0");
}

/* `values` are names and values in turn, and end with NULL. */
static void say_mlxlink(struct sim *sim, size_t node, const char *const *values)
{
    struct tool_results *all = &sim->nodes[node].report.tools;
    struct tool_result *result = APPEND(all->tools, all->tool_count);

    result->name = xstrdup(TOOL_MLXLINK);
    result->hca = xstrdup("mlx5_0");
    *APPEND(result->values, result->value_count) =
        (struct tool_value){xstrdup("state"), xstrdup("Active")};
    for (; *values; values += 2)
        *APPEND(result->values, result->value_count) =
            (struct tool_value){xstrdup(values[0]), xstrdup(values[1])};
}

#define MLXLINK(sim, node, ...) say_mlxlink(sim, node, (const char *const[]){__VA_ARGS__, NULL})

static void a_poor_signal_warns_and_a_sound_one_does_not(void **state)
{
    struct sim *sim = looked_at(state, 6, 1);

    MLXLINK(sim, 0, "raw_ber", "3E-7", "effective_ber", "15E-255", "temperature_c", "40 [0..0]",
            "rx_power_dbm", "1.250,-40,-40,-40 [-8..4]", "status_opcode", "0", "recommendation",
            "No issue was observed", "fec", "RS");
    MLXLINK(sim, 1, "effective_ber", "2E-9", "fec", "RS");
    MLXLINK(sim, 2, "rx_power_dbm", "1,-9.125 [-8.5..4.5]");
    MLXLINK(sim, 3, "temperature_c", "81 [-5..75]");
    MLXLINK(sim, 4, "status_opcode", "15", "recommendation", "Bad signal integrity");
    MLXLINK(sim, 5, "fec", "No FEC", "status_opcode", "15", "recommendation",
            "Bad signal integrity", "raw_ber", "2E-8");
    assert_findings(sim, "warning errors n1 mlx5_0; warning errors n2 mlx5_0; "
                         "warning errors n3 mlx5_0; warning errors n4 mlx5_0; "
                         "warning mismatch n5 mlx5_0");
    assert_told(sim, "received power is -9.125 dBm, where the module allows -8.5 to 4.5");
    assert_int_equal(sim->status, CAMPAIGN_PASS);
}

static void a_conviction_names_the_parts_and_the_signal(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 4, .rails = 2});

    sim_break(sim, 1, 0, FAULT_DEAD);
    set_text(&card(sim, 1, 0)->serial, "MT1");
    set_text(&sim->nodes[1].report.facts.serial, "N1");
    plug(sim, 1, 0, 7);
    MLXLINK(sim, 1, "raw_ber", "1E-3", "cable_serial", "C1");
    sim_run(sim);
    assert_told(sim, "parts of n1: PCI 0000:0a:00.0, card serial MT1, cable serial C1, "
                     "switch leaf7, node serial N1");
    assert_told(sim, "likely cause: a poor link (raw bit error rate is 1E-3");
    assert_told(sim, "mlxlink: state Active; raw BER 1E-3");
}

static void a_missing_card_is_not_given_the_parts_of_its_namesake(void **state)
{
    struct sim *sim = looked_at(state, 4, 2);

    sim_break(sim, 0, 0, FAULT_ABSENT);
    set_text(&sim->nodes[0].report.facts.serial, "N0");
    assert_findings(sim, "fault missing n0 mlx5_0");
    assert_told(sim, "parts of n0: node serial N0");
}

static void totals_warn_when_uncorrectable_or_far_above_the_peers(void **state)
{
    struct sim *sim = looked_at(state, 4, 1);

    for (size_t i = 0; i < 4; i++) {
        card(sim, i, 0)->aer_correctable = 500;
        card(sim, i, 0)->ports[0].link_downs = 2;
    }
    card(sim, 0, 0)->aer_correctable = 4000;
    card(sim, 0, 0)->aer_uncorrectable = UNKNOWN;
    card(sim, 1, 0)->aer_uncorrectable = 1;
    card(sim, 2, 0)->aer_correctable = INT64_MAX;
    card(sim, 3, 0)->ports[0].link_downs = 30;
    assert_findings(sim, "warning errors n1 mlx5_0; warning errors n2 mlx5_0; "
                         "warning errors n3 mlx5_0");
}

static void a_narrow_uplink_is_a_fault_and_a_narrow_card_only_one(void **state)
{
    struct sim *sim = looked_at(state, 5, 1);

    for (size_t i = 0; i < 5; i++)
        card(sim, i, 0)->pcie_gbps = i < 2 ? 113 : 227;
    card(sim, 0, 0)->pcie_width = 8;
    assert_findings(sim, "fault mismatch n0 mlx5_0; fault mismatch n1 mlx5_0");
    assert_told(sim, "PCIe path to the host is 113 Gb/s, not 227 Gb/s");
}

static struct sim *with_gpus(void **state, enum acs acs, bool guest)
{
    struct sim *sim = looked_at(state, 4, 1);

    for (size_t i = 0; i < 4; i++) {
        struct node_facts *facts = &sim->nodes[i].report.facts;

        *APPEND(facts->gpus, facts->gpu_count) = (struct gpu_facts){xstrdup("gpu"), .acs = acs};
        facts->gpudirect =
            (struct gpudirect_facts){IOMMU_PASSTHROUGH, SUPPORT_PRESENT, SUPPORT_ABSENT};
        facts->machine = xstrdup("x86_64");
        facts->guest = guest;
    }
    return sim;
}

static void gpudirect_s_state_is_told_and_warns_where_it_is_odd_or_harmful(void **state)
{
    struct sim *sim = with_gpus(state, ACS_OFF, false);

    sim->nodes[0].report.facts.gpus[0].acs = ACS_UNKNOWN;
    assert_findings(sim, "");
    assert_told(sim, "GPUDirect on n[1-3]: ACS off; IOMMU in passthrough; nvidia-peermem");
    assert_told(sim, "GPUDirect on n0: ACS not known");

    sim = with_gpus(state, ACS_OFF, false);
    sim->nodes[1].report.facts.gpudirect.iommu = IOMMU_OFF;
    sim->nodes[2].report.facts.gpudirect.peermem = SUPPORT_ABSENT;
    assert_findings(sim, "warning mismatch n1; warning mismatch n2");
    assert_told(sim, "has IOMMU off, unlike its peers");
    assert_told(sim, "modprobe nvidia-peermem");

    sim = with_gpus(state, ACS_REDIRECTING, false);
    sim->nodes[3].report.facts.gpus[0].acs = ACS_OFF;
    assert_findings(sim, "warning mismatch n0; warning mismatch n1; warning mismatch n2");
    assert_findings(with_gpus(state, ACS_REDIRECTING, true), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SIM_TEST(correct_fabrics_of_any_design_raise_nothing),
        SIM_TEST(swapped_and_stray_cables_are_found),
        SIM_TEST(a_poor_signal_warns_and_a_sound_one_does_not),
        SIM_TEST(a_conviction_names_the_parts_and_the_signal),
        SIM_TEST(a_missing_card_is_not_given_the_parts_of_its_namesake),
        SIM_TEST(totals_warn_when_uncorrectable_or_far_above_the_peers),
        SIM_TEST(a_narrow_uplink_is_a_fault_and_a_narrow_card_only_one),
        SIM_TEST(gpudirect_s_state_is_told_and_warns_where_it_is_odd_or_harmful),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
