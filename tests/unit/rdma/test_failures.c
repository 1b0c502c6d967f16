/* What the engine says when a card fails a request, and when a request makes no sense. */
#include "tests/unit/rdma/bench.h"

static void run_to_failure(enum rdma_test test, enum symptom symptom, const char *detail)
{
    struct rdma_step step = step_for(0, 0);

    step.test = test;
    if (symptom == SYMPTOM_STALLED) {
        step.stall_ms = 50;
        orders[1].active = false; /* So short a limit might fail a healthy rail. */
    }
    expect(MESSAGE_RDMA_RUN, step, symptom, detail);
    assert_false(last.rails[0].gbps > 0 || last.rails[0].median_us > 0);
}

static void each_error_completion_names_where_to_look(void **state)
{
    static const struct {
        enum rdma_test test;
        enum ibv_wc_status status;
        const char *advice;
    } cases[] = {
        {RDMA_READ, IBV_WC_REM_ACCESS_ERR, "the peer refused access"},
        {RDMA_WRITE, IBV_WC_REM_OP_ERR, "the peer's kernel log"},
        {RDMA_READ_COLD, IBV_WC_LOC_PROT_ERR, "check the IOMMU and ACS"},
        {RDMA_LATENCY, IBV_WC_WR_FLUSH_ERR, "the queue pair was shut down"},
        {RDMA_READ, IBV_WC_GENERAL_ERR, "): see the kernel log"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        near->status = IBV_WC_SUCCESS;
        connect_both();
        near->status = cases[i].status;
        run_to_failure(cases[i].test, SYMPTOM_COMPLETION, cases[i].advice);
    }
}

static void a_card_that_falls_silent_gives_no_latency(void **state)
{
    (void)state;
    connect_both();
    near->silent = true;
    run_to_failure(RDMA_LATENCY, SYMPTOM_STALLED, "did not complete in 50 ms");
}

static void refuse_open(const char *why)
{
    assert_int_equal(send_open(MESSAGE_RDMA_OPEN, 0), -1);
    assert_contains(refusal.text, why);
    assert_int_equal(standin_objects, 0);
}

/* Each fault is added to the last, and is checked before it. */
static void an_open_that_makes_no_sense_opens_nothing(void **state)
{
    (void)state;
    ports[0][1].gid_index = 256;
    refuse_open("standin1: gid_index must be");
    ports[0][1].hca = "..";
    refuse_open("hca must be a device's name");
    ports[0][1].gpu = "0000:0c:00.0 and a good deal more than an address has";
    refuse_open("gpu must be a PCI address");
    ports[0][1].gid = "fe80::zz";
    refuse_open("gid must be written as an IP address");
    settings.pkey = 0x8000;
    refuse_open("names no partition");
}

static void a_peer_that_makes_no_sense_is_not_connected_to(void **state)
{
    struct rdma_endpoint *peer = &orders[0].peer;
    struct rdma_step step;

    (void)state;
    for (int side = 0; side < RDMA_SIDES; side++)
        expect_open(MESSAGE_RDMA_OPEN, side, SYMPTOM_NONE, NULL);
    step = step_for(0, 0);
    peer->mtu_bytes = 1500;
    expect_refusal(MESSAGE_RDMA_CONNECT, step, "mtu_bytes must be a power of two");
    peer->rkey = INT64_C(1) << 32;
    expect_refusal(MESSAGE_RDMA_CONNECT, step, "rkey must be");
    peer->qps[0].number = 1 << 24;
    expect_refusal(MESSAGE_RDMA_CONNECT, step, "a queue pair's number must be");
    peer->gid = NULL;
    expect_refusal(MESSAGE_RDMA_CONNECT, step, "gid must be written");
    assert_int_equal(near->rtr.path_mtu, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(each_error_completion_names_where_to_look),
        TEST(a_card_that_falls_silent_gives_no_latency),
        TEST(an_open_that_makes_no_sense_opens_nothing),
        TEST(a_peer_that_makes_no_sense_is_not_connected_to),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
