/* One engine holds both ends of two rails: standin0 with standin2, and standin1 with standin3. */
#include "tests/unit/unit.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>

#include "agent/rdma/engine.h"
#include "protocol/clock.h"
#include "tests/unit/rdma/standin.h"

enum {
    RAILS = 2,
    SIZE = 100001,
    PATIENT_MS = 30000
};

static struct standin_hca *const near = &standin_hcas[0], *const far = &standin_hcas[RAILS];
static struct engine *engine;
static struct buffer logged;
static struct rdma_open settings;
static struct rdma_outcomes opened[RDMA_SIDES], last;
static struct rdma_step_rail orders[RAILS];
static struct error refusal;

static PRINTF_LIKE(1, 2) void log_line(const char *format, ...)
{
    char line[2048];
    va_list args;

    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    buffer_printf(&logged, "%s\n", line);
}

static int set_up(void **state)
{
    (void)state;
    standin_reset();
    engine = engine_create(standin_load, log_line);
    schema_init(&rdma_open_schema, &settings);
    settings.size_bytes = SIZE;
    return 0;
}

/* A thread that was given up frees its endpoint in its own time. */
static int tear_down(void **state)
{
    int64_t deadline_ms = clock_now_ms() + PATIENT_MS;

    (void)state;
    engine_destroy(engine);
    for (size_t side = 0; side < RDMA_SIDES; side++)
        schema_free(&rdma_outcomes_schema, &opened[side]);
    schema_free(&rdma_outcomes_schema, &last);
    buffer_free(&logged);
    while (standin_objects && clock_now_ms() < deadline_ms)
        poll(NULL, 0, 5);
    return standin_objects;
}

static int send_open(enum message_kind kind, int side)
{
    struct message request = {.kind = kind, .body.rdma_open = settings};
    struct rdma_port ports[RAILS];

    for (int i = 0; i < RAILS; i++)
        ports[i] = (struct rdma_port){standin_hcas[side % 2 * RAILS + i].device.name, 1, 0};
    request.body.rdma_open.side = side;
    request.body.rdma_open.ports = ports;
    request.body.rdma_open.port_count = RAILS;
    schema_free(&rdma_outcomes_schema, &opened[side % 2]);
    return engine_answer(engine, &request, &opened[side % 2], &refusal);
}

/* Also readies `orders`, to be changed before the step is sent. */
static struct rdma_step step_for(int side, int64_t pattern)
{
    for (size_t i = 0; i < RAILS; i++) {
        orders[i] = (struct rdma_step_rail){.active = true, .pattern = pattern, .bytes = 4096};
        if (opened[!side].rails)
            orders[i].peer = opened[!side].rails[i].endpoint;
    }
    return (struct rdma_step){side, RDMA_READ, 40, PATIENT_MS, orders, RAILS};
}

static int send_step(enum message_kind kind, struct rdma_step step)
{
    schema_free(&rdma_outcomes_schema, &last);
    return engine_answer(engine, &(struct message){.kind = kind, .body.rdma_step = step}, &last,
                         &refusal);
}

static void assert_symptom(const struct rdma_outcomes *outcomes, enum symptom first,
                           const char *detail)
{
    assert_int_equal(outcomes->rail_count, RAILS);
    assert_int_equal(outcomes->rails[0].symptom, first);
    if (detail)
        assert_contains(outcomes->rails[0].detail, detail);
    assert_int_equal(outcomes->rails[1].symptom, SYMPTOM_NONE);
}

static void expect(enum message_kind kind, struct rdma_step step, enum symptom first,
                   const char *detail)
{
    assert_int_equal(send_step(kind, step), 0);
    assert_symptom(&last, first, detail);
}

static void expect_refusal(enum message_kind kind, struct rdma_step step, const char *why)
{
    assert_int_equal(send_step(kind, step), -1);
    assert_contains(refusal.text, why);
}

static void expect_open(enum message_kind kind, int side, enum symptom first, const char *detail)
{
    assert_int_equal(send_open(kind, side), 0);
    assert_symptom(&opened[side], first, detail);
}

static void connect_both(void)
{
    for (int side = 0; side < RDMA_SIDES; side++)
        expect_open(MESSAGE_RDMA_OPEN, side, SYMPTOM_NONE, NULL);
    for (int side = 0; side < RDMA_SIDES; side++)
        expect(MESSAGE_RDMA_CONNECT, step_for(side, 0), SYMPTOM_NONE, NULL);
}

/* Side 0 runs the test, and the sink's check must give this symptom. */
static void transfer(enum rdma_test test, enum symptom symptom, const char *detail)
{
    int sink = test == RDMA_WRITE;
    struct rdma_step step;

    expect(MESSAGE_RDMA_FILL, step_for(!sink, 10 + test), SYMPTOM_NONE, NULL);
    expect(MESSAGE_RDMA_FILL, step_for(sink, 20 + test), SYMPTOM_NONE, NULL);
    step = step_for(0, 0);
    step.test = test;
    expect(MESSAGE_RDMA_RUN, step, SYMPTOM_NONE, NULL);
    step = step_for(sink, 10 + test);
    for (size_t i = 0; i < RAILS; i++) {
        assert_true(last.rails[i].gbps > 0);
        orders[i].bytes = last.rails[i].bytes;
    }
    expect(MESSAGE_RDMA_CHECK, step, symptom, detail);
}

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

static void roce_goes_by_gid_with_its_traffic_class(void **state)
{
    (void)state;
    settings.tos = 41;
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
    near->device.transport_type = IBV_TRANSPORT_IWARP;
    expect_open(MESSAGE_RDMA_PROBE, 0, SYMPTOM_UNSUPPORTED, "iWARP");
    assert_int_equal(standin_objects, 0);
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
    expect_stall("no read completed in 1000 ms");
}

static void a_call_that_hangs_is_given_up_and_cleans_up_if_it_returns(void **state)
{
    static sem_t release;

    (void)state;
    connect_both();
    sem_init(&release, 0, 0);
    near->post_waits_for = &release;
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
    orders[1].peer.qp_count--;
    expect_refusal(MESSAGE_RDMA_CONNECT, step, "standin1: peer: qps");
    orders[1].bytes = SIZE + 1;
    expect_refusal(MESSAGE_RDMA_CHECK, step, "bytes must be from 1");
    step.rail_count = 1;
    expect_refusal(MESSAGE_RDMA_FILL, step, "1 rails are listed, but 2 are open");
    step.duration_ms = UNKNOWN;
    expect_refusal(MESSAGE_RDMA_RUN, step, "duration_ms");
    step.test = RDMA_LATENCY;
    expect_refusal(MESSAGE_RDMA_RUN, step, "cannot run the test latency");
    expect(MESSAGE_RDMA_CONNECT, step_for(0, 0), SYMPTOM_NONE, NULL);
    expect_refusal(MESSAGE_RDMA_CONNECT, step_for(0, 0), "connected already");
    settings.qps = RDMA_QPS_MAX + 1;
    assert_int_equal(send_open(MESSAGE_RDMA_OPEN, 0), -1);
    expect(MESSAGE_RDMA_FILL, step_for(0, 0), SYMPTOM_NONE, NULL);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(reads_and_writes_move_the_bytes_within_the_devices_limits),
        TEST(data_that_never_arrived_is_corrupt_and_the_rail_stays_in_use),
        TEST(infiniband_goes_by_lid_and_pkey_value_with_a_grh_only_where_needed),
        TEST(roce_goes_by_gid_with_its_traffic_class),
        TEST(registration_falls_back_to_strict_ordering_and_a_smaller_buffer),
        TEST(a_probe_names_the_cause_and_keeps_nothing),
        TEST(a_failed_rail_repeats_its_symptom_unless_left_alone),
        TEST(a_silent_rail_stalls_alone),
        TEST(a_call_that_hangs_is_given_up_and_cleans_up_if_it_returns),
        TEST(nonsense_is_refused_and_changes_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
