#include "tests/unit/rdma/bench.h"

#include <errno.h>
#include <math.h>

static void reads_and_writes_move_the_bytes_within_the_devices_limits(void **state)
{
    (void)state;
    near->limits.max_qp_wr = 8;
    near->limits.max_cqe = 20;
    far->limits.max_qp_rd_atom = 4;
    far->port.active_mtu = IBV_MTU_1024;
    far->port.max_msg_sz = 3000;
    connect_both();
    transfer(RDMA_READ, SYMPTOM_NONE, NULL);
    transfer(RDMA_WRITE, SYMPTOM_NONE, NULL);
    assert_in_range(near->longest_request, 1024, 3000);
    assert_int_equal(near->qps_used, 4);
    assert_int_equal(near->rtr.path_mtu, IBV_MTU_1024);
    assert_int_equal(near->rts.max_rd_atomic, 4);
    assert_int_equal(near->rtr.max_dest_rd_atomic, 16);
    assert_int_equal(far->rtr.max_dest_rd_atomic, 4);
    assert_int_equal(near->rtr.rq_psn, far->rts.sq_psn);
}

static void data_that_never_arrived_is_corrupt_and_the_rail_stays_in_use(void **state)
{
    (void)state;
    connect_both();
    near->loses_data = true;
    transfer(RDMA_WRITE, SYMPTOM_CORRUPT, "all stale");
    assert_contains(logged.data, "check: standin2: ");
    near->loses_data = false;
    transfer(RDMA_READ, SYMPTOM_NONE, NULL);
}

static void infiniband_goes_by_lid_and_pkey_value_with_a_grh_only_where_needed(void **state)
{
    (void)state;
    settings.pkey = 0x0012;
    settings.sl = 3;
    for (size_t i = 0; i < STANDIN_HCAS; i++)
        standin_hcas[i].pkeys[3] = 0x8012;
    near->pkeys[1] = 0x0012;
    far->pkeys[1] = 0x8012;
    connect_both();
    assert_int_equal(near->init.pkey_index, 3);
    assert_int_equal(far->init.pkey_index, 1);
    assert_int_equal(near->rtr.ah_attr.dlid, far->port.lid);
    assert_int_equal(near->rtr.ah_attr.sl, 3);
    assert_false(near->rtr.ah_attr.is_global);

    far->port.flags = IBV_QPF_GRH_REQUIRED;
    standin_hcas[3].gid.raw[7] = 9;
    connect_both();
    for (size_t i = 0; i < STANDIN_HCAS; i++)
        assert_true(standin_hcas[i].rtr.ah_attr.is_global);

    near->pkeys[3] = 0;
    expect_open(MESSAGE_RDMA_OPEN, 0, SYMPTOM_SETUP, "only a limited member of partition 0x8012");
}

static void give_pkeys(struct standin_hca *hca, const uint16_t pkeys[STANDIN_PKEYS])
{
    memcpy(hca->pkeys, pkeys, sizeof hca->pkeys);
}

static void without_a_pkey_both_ends_take_the_first_partition_in_which_they_can_talk(void **state)
{
    static const struct {
        uint16_t near[STANDIN_PKEYS], far[STANDIN_PKEYS];
        int near_index, far_index;
    } cases[] = {
        {{0xffff, 0x8001}, {0xffff, 0x8001}, 0, 0},
        {{0x7fff, 0x8001}, {0x7fff, 0, 0, 0x8001}, 1, 3},
        {{0x7fff, 0x8001, 0x8002}, {0x7fff, 0x8002, 0x8001}, 1, 2},
        {{0x7fff, 0x8001, 0x8002}, {0x8003, 0x8002}, 2, 1},
        {{0xffff, 0x8001}, {0x7fff, 0x8001}, 1, 1},
        {{0xffff}, {0x8001, 0x7fff}, 0, 1},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        give_pkeys(near, cases[i].near);
        give_pkeys(far, cases[i].far);
        connect_both();
        assert_int_equal(near->pkey_index, cases[i].near_index);
        assert_int_equal(far->pkey_index, cases[i].far_index);
    }
    near->status = IBV_WC_RETRY_EXC_ERR;
    expect(MESSAGE_RDMA_RUN, step_for(0, 0), SYMPTOM_COMPLETION,
           "partition keys in use are 0xffff here and 0x7fff at the peer");
}

static void ports_that_cannot_talk_in_any_partition_name_their_keys(void **state)
{
    (void)state;
    give_pkeys(near, (uint16_t[STANDIN_PKEYS]){0x7fff});
    give_pkeys(far, (uint16_t[STANDIN_PKEYS]){0x7fff, 0x8002});
    for (int side = 0; side < RDMA_SIDES; side++)
        expect_open(MESSAGE_RDMA_OPEN, side, SYMPTOM_NONE, NULL);
    expect(MESSAGE_RDMA_CONNECT, step_for(0, 0), SYMPTOM_CONNECT,
           "no partition of which either is a full member: this one has 0x7fff (limited), and the "
           "peer has 0x7fff (limited), 0x8002;");
}

static void infiniband_crosses_a_router_by_the_peers_floating_lid(void **state)
{
    (void)state;
    for (size_t i = 0; i < STANDIN_HCAS; i++) {
        ports[i / RAILS][i % RAILS].gid_index = UNKNOWN;
        standin_hcas[i].second_gid =
            (union ibv_gid){.raw = {0xfe, 0xc0, [4] = 0x30, (uint8_t)i, 0, 1, [15] = 1}};
    }
    connect_both();
    assert_false(near->rtr.ah_attr.is_global);
    assert_int_equal(near->rtr.ah_attr.dlid, far->port.lid);

    far->second_gid.raw[7] = 2;
    connect_both();
    assert_true(near->rtr.ah_attr.is_global);
    assert_int_equal(near->rtr.ah_attr.dlid, 0x3002);
    assert_int_equal(far->rtr.ah_attr.dlid, 0x3000);
    assert_int_equal(near->rtr.ah_attr.grh.sgid_index, 1);

    /* An unused entry has the subnet's prefix and no GUID. */
    near->second_gid.raw[15] = 0;
    far->second_gid = (union ibv_gid){0};
    connect_both();
    assert_string_equal(opened[0].rails[0].endpoint.gid, "fe80::1");
    assert_false(near->rtr.ah_attr.is_global);
}

static void roce_goes_by_gid_with_its_traffic_class(void **state)
{
    (void)state;
    ports[0][0].tos = 41;
    near->port.link_layer = far->port.link_layer = IBV_LINK_LAYER_ETHERNET;
    connect_both();
    assert_true(near->rtr.ah_attr.is_global);
    assert_int_equal(near->rtr.ah_attr.grh.traffic_class, 41);
    assert_int_equal(near->rtr.ah_attr.grh.hop_limit, 255);
    assert_memory_equal(near->rtr.ah_attr.grh.dgid.raw, far->gid.raw, 16);

    near->gid = (union ibv_gid){.raw = {[10] = 0xff, 0xff, 198, 18, 0, 1}};
    expect_open(MESSAGE_RDMA_OPEN, 0, SYMPTOM_NONE, NULL);
    expect(MESSAGE_RDMA_CONNECT, step_for(0, 0), SYMPTOM_CONNECT, "IPv4");
    near->gid = (union ibv_gid){0};
    expect_open(MESSAGE_RDMA_OPEN, 0, SYMPTOM_SETUP, "no GID at index 0");
}

static void registration_falls_back_to_strict_ordering_and_a_smaller_buffer(void **state)
{
    (void)state;
    far->refuses_relaxed_ordering = true;
    far->lockable_bytes = 30000;
    connect_both();
    assert_true(near->access & IBV_ACCESS_RELAXED_ORDERING);
    assert_false(far->access & IBV_ACCESS_RELAXED_ORDERING);
    assert_in_range(opened[1].rails[0].endpoint.size_bytes, RDMA_SIZE_MIN, 30000);
    transfer(RDMA_WRITE, SYMPTOM_NONE, NULL);
    transfer(RDMA_READ, SYMPTOM_NONE, NULL);
}

static void a_probe_names_the_cause_and_keeps_nothing(void **state)
{
    (void)state;
    near->port.state = IBV_PORT_DOWN;
    expect_open(MESSAGE_RDMA_PROBE, 0, SYMPTOM_NONE, NULL);
    near->lockable_bytes = 0;
    expect_open(MESSAGE_RDMA_PROBE, 0, SYMPTOM_SETUP, "cannot register memory");
    near->create_qp_errno = EOPNOTSUPP;
    expect_open(MESSAGE_RDMA_PROBE, 0, SYMPTOM_UNSUPPORTED, "(RC)");
    near->create_qp_errno = EINVAL;
    near->device.transport_type = IBV_TRANSPORT_UNSPECIFIED;
    expect_open(MESSAGE_RDMA_PROBE, 0, SYMPTOM_UNSUPPORTED, "(RC)");
    assert_int_equal(standin_objects, 0);
}

static void a_probe_gives_the_ports_speed_where_the_driver_tells_it(void **state)
{
    (void)state;
    near->speed = 8000;
    standin_hcas[1].speed = 25;
    expect_open(MESSAGE_RDMA_PROBE, 0, SYMPTOM_NONE, NULL);
    assert_true(opened[0].rails[0].port_gbps == 800 && opened[0].rails[1].port_gbps == 2.5);
    near->port_speed_errno = EOPNOTSUPP;
    standin_hcas[1].speed = 0;
    expect_open(MESSAGE_RDMA_PROBE, 0, SYMPTOM_NONE, NULL);
    assert_true(isnan(opened[0].rails[0].port_gbps) && isnan(opened[0].rails[1].port_gbps));
    assert_true(isnan(verbs_port_gbps(&(struct verbs){0}, NULL, 1))); /* an older library */
}

static void iwarp_passes_a_probe_but_opens_only_with_an_address(void **state)
{
    (void)state;
    near->device.transport_type = IBV_TRANSPORT_IWARP;
    expect_open(MESSAGE_RDMA_PROBE, 0, SYMPTOM_NONE, NULL);
    expect_open(MESSAGE_RDMA_OPEN, 0, SYMPTOM_SETUP, "iWARP needs an IP address");
    ports[0][0].cm_address = "198.18.0.1/24";
    assert_int_equal(send_open(MESSAGE_RDMA_OPEN, 0), -1);
    assert_contains(refusal.text, "cm_address");
}

static void a_gid_is_followed_to_its_new_index_unless_an_index_was_given(void **state)
{
    (void)state;
    near->port.link_layer = far->port.link_layer = IBV_LINK_LAYER_ETHERNET;
    near->gid_index = 5;
    expect_open(MESSAGE_RDMA_OPEN, 0, SYMPTOM_SETUP, "no GID at index 0");
    ports[0][0].gid = "fe80::1";
    connect_both();
    assert_int_equal(near->rtr.ah_attr.grh.sgid_index, 5);
    ports[0][0].roce_v2 = true;
    expect_open(MESSAGE_RDMA_OPEN, 0, SYMPTOM_SETUP, "lost its GID fe80::1");
    ports[0][0].roce_v2 = false;
    ports[0][0].gid = "fe80::9";
    expect_open(MESSAGE_RDMA_OPEN, 0, SYMPTOM_SETUP, "lost its GID fe80::9");
}

static void a_failed_rail_repeats_its_symptom_unless_left_alone(void **state)
{
    struct rdma_step step;

    (void)state;
    connect_both();
    near->status = IBV_WC_RETRY_EXC_ERR;
    expect(MESSAGE_RDMA_RUN, step_for(0, 0), SYMPTOM_COMPLETION, "the peer did not answer");
    assert_true(isnan(last.rails[0].gbps));
    step = step_for(0, 0);
    expect(MESSAGE_RDMA_FILL, step, SYMPTOM_COMPLETION, "retry counter exceeded");
    orders[0].active = false;
    expect(MESSAGE_RDMA_RUN, step, SYMPTOM_NONE, NULL);
    assert_true(isnan(last.rails[0].gbps));
    for (int again = 0; again < 2; again++)
        for (int side = 0; side < RDMA_SIDES; side++)
            expect(MESSAGE_RDMA_CLOSE, step_for(side, 0), SYMPTOM_NONE, NULL);
    assert_int_equal(standin_objects, 0);
}

static void expect_stall(const char *detail)
{
    struct rdma_step step = step_for(0, 0);

    step.stall_ms = 1000;
    expect(MESSAGE_RDMA_RUN, step, SYMPTOM_STALLED, detail);
    assert_true(last.rails[1].gbps > 0);
}

static void a_silent_rail_stalls_alone(void **state)
{
    (void)state;
    connect_both();
    near->silent = true;
    expect_stall("no read completed in 1000 ms: the peer did not answer; check the link");
}

static void a_call_that_hangs_is_given_up_and_cleans_up_if_it_returns(void **state)
{
    static sem_t release;

    (void)state;
    connect_both();
    sem_init(&release, 0, 0);
    near->post_waits_for = &release;
    near->loses_data = true; /* The peer's buffer may be gone when the call returns. */
    expect_stall("the driver did not return");
    expect(MESSAGE_RDMA_CLOSE, step_for(0, 0), SYMPTOM_NONE, NULL);
    for (int i = 0; i < 100; i++)
        sem_post(&release);
}

static void nonsense_is_refused_and_changes_nothing(void **state)
{
    struct rdma_step step;

    (void)state;
    expect_refusal(MESSAGE_RDMA_FILL, step_for(0, 0), "side 0 is not open");
    assert_int_equal(send_open(MESSAGE_RDMA_OPEN, 2), -1);
    assert_contains(refusal.text, "side must be from 0 to 1");
    expect_open(MESSAGE_RDMA_OPEN, 0, SYMPTOM_NONE, NULL);
    expect_open(MESSAGE_RDMA_OPEN, 1, SYMPTOM_NONE, NULL);
    expect_refusal(MESSAGE_RDMA_RUN, step_for(0, 0), "standin0: it is not connected");
    expect_refusal(MESSAGE_RDMA_FILL, step_for(0, UNKNOWN), "pattern");
    step = step_for(0, 0);
    orders[0].bytes = 1;
    orders[1].peer.qp_count--;
    expect_refusal(MESSAGE_RDMA_CONNECT, step, "standin1: peer: qps");
    orders[1].bytes = SIZE + 1;
    expect_refusal(MESSAGE_RDMA_CHECK, step, "standin1: bytes must be from 1");
    expect_refusal(MESSAGE_RDMA_FILL, step, "standin1: bytes must be from 0");
    step.confirm = true;
    expect_refusal(MESSAGE_RDMA_CONNECT, step, "no connection to confirm");
    step.rail_count = 1;
    expect_refusal(MESSAGE_RDMA_FILL, step, "1 rails are listed, but 2 are open");
    step.duration_ms = UNKNOWN;
    expect_refusal(MESSAGE_RDMA_RUN, step, "duration_ms");
    expect(MESSAGE_RDMA_CONNECT, step_for(0, 0), SYMPTOM_NONE, NULL);
    expect_refusal(MESSAGE_RDMA_CONNECT, step_for(0, 0), "connected already");
    settings.qps = RDMA_QPS_MAX + 1;
    assert_int_equal(send_open(MESSAGE_RDMA_OPEN, 0), -1);
    expect(MESSAGE_RDMA_FILL, step_for(0, 0), SYMPTOM_NONE, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(reads_and_writes_move_the_bytes_within_the_devices_limits),
        TEST(data_that_never_arrived_is_corrupt_and_the_rail_stays_in_use),
        TEST(infiniband_goes_by_lid_and_pkey_value_with_a_grh_only_where_needed),
        TEST(without_a_pkey_both_ends_take_the_first_partition_in_which_they_can_talk),
        TEST(ports_that_cannot_talk_in_any_partition_name_their_keys),
        TEST(infiniband_crosses_a_router_by_the_peers_floating_lid),
        TEST(roce_goes_by_gid_with_its_traffic_class),
        TEST(registration_falls_back_to_strict_ordering_and_a_smaller_buffer),
        TEST(a_probe_names_the_cause_and_keeps_nothing),
        TEST(a_probe_gives_the_ports_speed_where_the_driver_tells_it),
        TEST(iwarp_passes_a_probe_but_opens_only_with_an_address),
        TEST(a_gid_is_followed_to_its_new_index_unless_an_index_was_given),
        TEST(a_failed_rail_repeats_its_symptom_unless_left_alone),
        TEST(a_silent_rail_stalls_alone),
        TEST(a_call_that_hangs_is_given_up_and_cleans_up_if_it_returns),
        TEST(nonsense_is_refused_and_changes_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
