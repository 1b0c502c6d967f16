/* Two nodes of 8 GPUs and 16 rails on two sockets: rails 2n and 2n + 1 are nearest to GPU n. */
#include "tests/unit/unit.h"

#include <stdio.h>
#include <stdlib.h>

#include "campaign/job/routing.h"

enum {
    GPUS = 8,
    RAILS = 16,
    MOVED = 1000000
};

static struct machine {
    struct node_facts facts;
    struct gpu_facts gpus[GPUS];
    struct hca_facts hcas[RAILS];
    struct port_facts ports[RAILS];
    char gpu_names[GPUS][16];
    char hca_names[RAILS][16];
} machines[2];
static struct job_lane lanes[RAILS];
static struct job job;
static struct tally tallies[RAILS];

static void build(struct machine *m, int domain)
{
    *m = (struct machine){
        .facts = {.hcas = m->hcas, .hca_count = RAILS, .gpus = m->gpus, .gpu_count = GPUS}};
    for (int i = 0; i < GPUS; i++) {
        snprintf(m->gpu_names[i], sizeof m->gpu_names[i], "000%d:%d0:00.0", domain, i);
        m->gpus[i] = (struct gpu_facts){.pci = m->gpu_names[i], .numa = i / 4};
    }
    for (int i = 0; i < RAILS; i++) {
        snprintf(m->hca_names[i], sizeof m->hca_names[i], "mlx5_%d", i);
        m->hcas[i] = (struct hca_facts){.name = m->hca_names[i],
                                        .numa = i / 8,
                                        .gpu = m->gpu_names[i / 2],
                                        .ports = &m->ports[i],
                                        .port_count = 1};
    }
}

static int set_up(void **state)
{
    (void)state;
    job = (struct job){.nodes = {0, 1}, .lanes = lanes, .lane_count = RAILS};
    for (int side = 0; side < 2; side++) {
        build(&machines[side], side);
        job.facts[side] = &machines[side].facts;
        for (size_t i = 0; i < RAILS; i++)
            lanes[i].ends[side] =
                (struct job_end){&machines[side].hcas[i], &machines[side].ports[i]};
    }
    for (size_t i = 0; i < RAILS; i++)
        tallies[i] = (struct tally){MOVED, MOVED + MOVED / 50};
    return 0;
}

static void assert_place(enum memory memory, size_t lane, int side, const char *gpu, int numa)
{
    struct placement places[2];

    routing_place(&job, lane, memory, places);
    assert_int_equal(places[side].on_gpu, gpu != NULL);
    assert_string_equal(places[side].gpu ? places[side].gpu : "host", gpu ? gpu : "host");
    assert_int_equal(places[side].numa, numa);
}

static void gpu_to_gpu_stays_on_one_rail_with_two_rails_on_each_gpu(void **state)
{
    (void)state;
    for (size_t i = 0; i < RAILS; i++)
        for (int side = 0; side < 2; side++)
            assert_place(MEMORY_GPU, i, side, machines[side].gpu_names[i / 2], i >= 8);
}

static void host_buffers_stay_on_the_numa_node_of_their_own_nic(void **state)
{
    (void)state;
    lanes[3].ends[1].card = &machines[1].hcas[12]; /* cabled to the other socket */
    assert_place(MEMORY_HOST, 3, 0, NULL, 0);
    assert_place(MEMORY_HOST, 3, 1, NULL, 1);
    assert_place(MEMORY_GPU_HOST, 3, 0, "0000:10:00.0", 0);
    assert_place(MEMORY_GPU_HOST, 3, 1, NULL, 1);
    assert_place(MEMORY_GPU, 3, 1, "0001:60:00.0", 1);
}

static void a_card_with_no_pci_address_follows_its_peer_or_takes_its_turn(void **state)
{
    struct placement places[2];

    (void)state;
    machines[0].hcas[11].gpu = NULL;
    machines[0].hcas[11].numa = UNKNOWN;
    assert_place(MEMORY_GPU, 11, 0, "0000:50:00.0", UNKNOWN);
    assert_place(MEMORY_GPU_HOST, 11, 0, "0000:30:00.0", UNKNOWN);

    machines[0].facts.gpu_count = 0;
    job.lanes = &lanes[11];
    job.lane_count = 1;
    routing_gpu_host(&job, 0, places);
    assert_true(places[0].on_gpu);
    assert_null(places[0].gpu);
    assert_int_equal(places[0].gpu_turn, 11);
}

static int64_t counted(char *name, int64_t before, int64_t after, bool sent)
{
    return routing_counted_bytes(&(struct counters){&(struct counter){name, before}, 1},
                                 &(struct counters){&(struct counter){name, after}, 1}, sent, 1024);
}

static void counters_are_read_in_their_units_or_not_at_all(void **state)
{
    (void)state;
    assert_int_equal(counted("port_xmit_data", 10, 110, true), 400);
    assert_int_equal(counted("port_rcv_data", UINT32_MAX - 1, UINT32_MAX + 9LL, false), 40);
    assert_int_equal(counted("tx_bytes", 10, 110, true), 100);
    assert_int_equal(counted("rcvd_pkts", 0, 3, false), 3072);
    assert_int_equal(counted("port_xmit_data", 7, 7, true), 0);
    assert_int_equal(counted("port_xmit_data", 10, 110, false), UNKNOWN);
    assert_int_equal(counted("port_xmit_data", 10, UINT32_MAX, true), UNKNOWN);
    assert_int_equal(counted("port_xmit_data", 110, 10, true), UNKNOWN);
    assert_int_equal(counted("port_xmit_data", 0, 0, true), UNKNOWN);
    assert_int_equal(counted("port_xmit_data", UNKNOWN, 10, true), UNKNOWN);
    assert_int_equal(counted("port_xmit_data", 0, INT64_MAX - 1, true), UNKNOWN);
}

static void divert(size_t lane, size_t onto)
{
    tallies[onto].counted_bytes += tallies[lane].counted_bytes;
    tallies[lane].counted_bytes = 0;
}

/* A letter for each lane: Unproven, proven (.), Shared or Collapsed. */
static void assert_routes(const char *expected)
{
    char seen[RAILS + 1] = "";

    job.lane_count = strlen(expected);
    routing_judge(&job, 0, tallies);
    for (size_t i = 0; i < job.lane_count; i++)
        seen[i] = "U.SC"[tallies[i].route];
    assert_string_equal(seen, expected);
}

static void one_shared_nic_in_eight_is_allowed_and_more_is_a_collapse(void **state)
{
    char *detail;

    (void)state;
    assert_routes("........");
    divert(3, 1);
    assert_routes("...S....");
    assert_routes("...C...");
    divert(6, 1);
    assert_routes("...C..C.");
    assert_routes("...S..S.........");
    detail = routing_describe(&job, 0, tallies, 6);
    assert_contains(detail, "the bytes of mlx5_6 went through mlx5_1");
    free(detail);
}

static void silent_counters_accuse_nothing_unless_another_nic_has_the_bytes(void **state)
{
    (void)state;
    for (size_t i = 0; i < RAILS; i++) /* the headers of the smallest MTU */
        tallies[i].counted_bytes = MOVED + MOVED / 3;
    tallies[0] = (struct tally){MOVED / 100, 0};
    tallies[1].counted_bytes = 0;
    tallies[2].counted_bytes = UNKNOWN;
    tallies[3].counted_bytes = MOVED / 2;
    tallies[4] = (struct tally){0, 9LL * MOVED}; /* failed, after many retries */
    assert_routes("UUUUU...");
}

static void bonds_vfs_planes_one_card_and_loopback_are_never_accused(void **state)
{
    struct machine *m = &machines[0];
    char *bond = "bond0";

    (void)state;
    divert(1, 0);
    assert_routes(".C");
    m->hcas[1].virtual_function = true;
    assert_routes(".U");
    m->hcas[1].virtual_function = false;
    m->hcas[1].name = "mlx5_bond_1";
    assert_routes(".U");
    m->hcas[1].name = m->hca_names[1];
    m->ports[1].netdevs = (struct strings){&bond, 1};
    assert_routes(".U");
    m->ports[1].netdevs.count = 0;
    m->hcas[1].port_count = 2;
    m->ports[2].unused = true;
    assert_routes(".U");
    m->hcas[1].port_count = 1;
    m->hcas[0].system_guid = m->hcas[1].system_guid = "b83f:d203:00a1:0030";
    assert_routes(".U");
    m->hcas[0].system_guid = NULL;
    job.nodes[1] = job.nodes[0];
    assert_routes(".U");
    job.nodes[1] = 1;
    assert_routes(".C");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(gpu_to_gpu_stays_on_one_rail_with_two_rails_on_each_gpu, set_up),
        cmocka_unit_test_setup(host_buffers_stay_on_the_numa_node_of_their_own_nic, set_up),
        cmocka_unit_test_setup(a_card_with_no_pci_address_follows_its_peer_or_takes_its_turn,
                               set_up),
        cmocka_unit_test(counters_are_read_in_their_units_or_not_at_all),
        cmocka_unit_test_setup(one_shared_nic_in_eight_is_allowed_and_more_is_a_collapse, set_up),
        cmocka_unit_test_setup(silent_counters_accuse_nothing_unless_another_nic_has_the_bytes,
                               set_up),
        cmocka_unit_test_setup(bonds_vfs_planes_one_card_and_loopback_are_never_accused, set_up),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
