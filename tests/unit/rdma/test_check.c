/*
 * Whole jobs: the runner's `rdma` check, with an engine for each node. Node 0 has standin0 and
 * standin1, and node 1 the other two. The agent_ functions here take the place of the runner's.
 */
#include "tests/unit/rdma/bench.h"

#include <sys/param.h>

#include "common/clock.h"
#include "runner/check_rdma.h"
#include "runner/rdma_results.h"

enum {
    WAITING_MAX = 8
};

struct agent {
    struct engine *engine;
    int asked[MESSAGE_KIND_COUNT];
};

static struct rig {
    struct agent agents[2];
    struct port_facts ports[STANDIN_HCAS];
    struct hca_facts cards[STANDIN_HCAS];
    struct node_facts facts[2];
    struct job_lane lanes[RDMA_RAILS_MAX];
    struct job job;
    struct settings settings;
    struct job_run *job_run;
    bool done;
    void (*before)(const struct message *request); /* called as each request is asked */
    int passes;
    int stall_ms;
    struct waiting {
        struct message reply;
        agent_reply_fn *on_reply;
        void *owner;
    } waiting[WAITING_MAX];
    size_t waiting_count;
} rig;

bool agent_is_ready(const struct agent *agent)
{
    return agent->engine != NULL;
}

void agent_ask(struct agent *agent, struct message *request, int work_ms, agent_reply_fn *on_reply,
               void *owner)
{
    struct waiting answer = {{.kind = MESSAGE_RDMA_OUTCOMES}, on_reply, owner};

    (void)work_ms;
    agent->asked[request->kind]++;
    if (rig.before)
        rig.before(request);
    if (engine_answer(agent->engine, request, &answer.reply.body.rdma_outcomes, &refusal) < 0)
        fail_msg("refused: %s", refusal.text);
    assert_true(rig.waiting_count < WAITING_MAX);
    rig.waiting[rig.waiting_count++] = answer;
}

void agent_forget(struct agent *agent, const void *owner)
{
    (void)agent, (void)owner;
}

void agent_log_tail(const struct agent *agent, struct strings *out)
{
    (void)agent, (void)out;
}

static PRINTF_LIKE(1, 2) void log_nothing(const char *format, ...)
{
    (void)format;
}

static void on_done(void *user, struct job_run *run)
{
    (void)user, (void)run;
    rig.done = true;
}

static int set_up_rig(void **state)
{
    static char names[2][3] = {"n0", "n1"};

    (void)state;
    standin_reset();
    rig = (struct rig){
        .job = {.check = CHECK_RDMA, .tests = check_tests(CHECK_RDMA), .lanes = rig.lanes}};
    rig.settings = (struct settings){.size_bytes = SIZE,
                                     .duration_ms = 40,
                                     .qps = UNKNOWN,
                                     .gid_index = UNKNOWN,
                                     .tos = UNKNOWN,
                                     .sl = UNKNOWN,
                                     .pkey = UNKNOWN};
    for (size_t i = 0; i < STANDIN_HCAS; i++) {
        schema_init(&port_facts_schema, &rig.ports[i]);
        schema_init(&hca_facts_schema, &rig.cards[i]);
        rig.ports[i].port = 1;
        rig.ports[i].link_layer = LINK_INFINIBAND;
        rig.cards[i].name = standin_hcas[i].device.name;
    }
    for (size_t side = 0; side < 2; side++) {
        rig.agents[side].engine = engine_create(standin_load, log_nothing);
        schema_init(&node_facts_schema, &rig.facts[side]);
        rig.facts[side].hostname = names[side];
        rig.facts[side].hcas = &rig.cards[side * RAILS];
        rig.facts[side].hca_count = RAILS;
        rig.job.facts[side] = &rig.facts[side];
    }
    return 0;
}

static int tear_down_rig(void **state)
{
    (void)state;
    if (rig.job_run)
        job_run_destroy(rig.job_run);
    for (size_t side = 0; side < 2; side++)
        engine_destroy(rig.agents[side].engine);
    return standin_objects;
}

static void add_lane(size_t a, size_t b)
{
    rig.lanes[rig.job.lane_count++] =
        (struct job_lane){{{&rig.cards[a], &rig.ports[a]}, {&rig.cards[b], &rig.ports[b]}}};
}

static const struct job_result *run_job(void)
{
    struct agent *const agents[2] = {&rig.agents[0], &rig.agents[1]};

    if (rig.job_run)
        job_run_destroy(rig.job_run);
    rig.done = false;
    rig.job_run = job_run_start(&rig.job, &rdma_ops, &rig.settings, agents, on_done, NULL);
    while (rig.waiting_count) {
        struct waiting first = rig.waiting[0];

        memmove(rig.waiting, rig.waiting + 1, --rig.waiting_count * sizeof first);
        first.on_reply(first.owner, &first.reply);
    }
    assert_true(rig.done);
    assert_null(rig.job_run->result.broken);
    assert_int_equal(standin_objects, 0);
    return &rig.job_run->result;
}

/* Each port of one node against each of the other's, over and over. */
static void plan_reach(size_t lanes)
{
    rig.job.reach = rig.job.one_way = true;
    rig.job.tests = 1u << TEST_READ_COLD;
    for (size_t i = 0; i < lanes; i++)
        add_lane(i % RAILS, RAILS + i / RAILS % RAILS);
}

static void a_reach_probe_says_once_of_each_lane_whether_its_ends_met(void **state)
{
    int64_t start_ms = clock_now_ms();
    const struct job_result *result;
    uint64_t seen = 0;

    (void)state;
    standin_hcas[1].fabric = standin_hcas[2].fabric = 1;
    plan_reach(RDMA_RAILS_MAX);
    result = run_job();
    assert_true(clock_now_ms() - start_ms >= 1000);
    assert_int_equal(result->sample_count, RDMA_RAILS_MAX);
    for (size_t i = 0; i < result->sample_count; i++) {
        const struct sample *sample = &result->samples[i];
        bool joined = sample->lane % 4 == 1 || sample->lane % 4 == 2;

        seen |= UINT64_C(1) << sample->lane;
        assert_int_equal(sample->outcome, joined ? OUTCOME_MEASURED : OUTCOME_NO_TRAFFIC);
        if (!joined)
            assert_contains(sample->detail, "in 1000 ms");
    }
    assert_true(seen == UINT64_MAX);
}

static void a_reach_probe_takes_the_least_whatever_the_settings(void **state)
{
    const struct job_result *result;

    (void)state;
    rig.settings.memory = MEMORY_GPU;
    rig.settings.qps = 8;
    plan_reach(1);
    result = run_job();
    assert_int_equal(result->samples[0].outcome, OUTCOME_MEASURED);
    assert_int_equal(result->reading_count + result->notes.count, 0);
    assert_int_equal(far->qps_made, 1);
    assert_int_equal(far->depth, 1);
    assert_int_equal(far->registered_bytes, RDMA_SIZE_MIN);
    assert_int_equal(rig.agents[1].asked[MESSAGE_RDMA_FILL], 0);
    assert_int_equal(rig.agents[1].asked[MESSAGE_RDMA_CHECK], 0);
}

static void ports_that_cannot_be_opened_have_not_met(void **state)
{
    const struct job_result *result;

    (void)state;
    near->port.state = far->port.state = IBV_PORT_DOWN;
    plan_reach(1);
    result = run_job();
    assert_int_equal(result->sample_count, 1);
    assert_int_equal(result->samples[0].outcome, OUTCOME_NO_TRAFFIC);
    assert_contains(result->samples[0].detail, "DOWN");
}

static double figure(const struct sample *sample, const char *key)
{
    const json_t *value = json_object_get(sample->figures, key);

    assert_true(json_is_number(value));
    return json_number_value(value);
}

/* With a buffer of one packet, no pass can be cut short by a busy machine. */
static void each_read_and_write_says_how_much_of_it_was_compared(void **state)
{
    const struct job_result *result;
    double moved = 0;

    (void)state;
    rig.settings.size_bytes = RDMA_SIZE_MIN;
    add_lane(0, RAILS);
    result = run_job();
    assert_int_equal(result->sample_count, 10);
    for (size_t i = 0; i < result->sample_count; i++) {
        const struct sample *sample = &result->samples[i];
        double checked = figure(sample, "checked_bytes");

        assert_int_equal(sample->outcome, OUTCOME_MEASURED);
        if (sample->test == TEST_READ || sample->test == TEST_WRITE)
            assert_int_equal(checked, 3 * RDMA_SIZE_MIN);
        if (sample->test == TEST_BOTH_WAYS)
            assert_int_equal(checked, RDMA_SIZE_MIN / 2);
        assert_true(figure(sample, "checked_share") == checked / figure(sample, "moved_bytes"));
        moved += figure(sample, "moved_bytes");
    }
    assert_int_equal(moved, near->requested_bytes + far->requested_bytes);
}

static bool is_due_pass(const struct message *request)
{
    return request->kind == MESSAGE_RDMA_RUN && request->body.rdma_step.once && --rig.passes == 0;
}

static void flip_in_a_pass(const struct message *request)
{
    if (is_due_pass(request))
        near->flips_at = near->requested_bytes + 100;
}

static void lose_a_pass(const struct message *request)
{
    near->loses_data = is_due_pass(request);
}

static void expect_corrupt_pass(int pass, const char *detail)
{
    const struct job_result *result;

    rig.passes = pass;
    result = run_job();
    assert_int_equal(result->sample_count, 2);
    assert_int_equal(result->samples[0].lane, 0);
    assert_int_equal(result->samples[0].outcome, OUTCOME_CORRUPT);
    assert_contains(result->samples[0].detail, detail);
    assert_int_equal(result->samples[1].outcome, OUTCOME_MEASURED);
}

static void what_goes_wrong_in_any_one_untimed_pass_is_found(void **state)
{
    (void)state;
    rig.job.tests = 1u << TEST_WRITE;
    rig.job.one_way = true;
    add_lane(0, RAILS);
    add_lane(1, RAILS + 1);
    for (int pass = 1; pass <= 2; pass++) {
        rig.before = flip_in_a_pass;
        expect_corrupt_pass(pass, "from offset 99 to 99 (altered");
        rig.before = lose_a_pass;
        expect_corrupt_pass(pass, "all stale");
        near->loses_data = false;
    }
}

static void lose_the_second_timed_read(const struct message *request)
{
    if (request->kind == MESSAGE_RDMA_RUN && request->body.rdma_step.side == 0)
        near->loses_data = true;
}

static void a_sink_that_is_not_filled_again_cannot_pass_on_its_old_bytes(void **state)
{
    const struct job_result *result;

    (void)state;
    rig.job.tests = 1u << TEST_READ;
    rig.before = lose_the_second_timed_read;
    add_lane(0, RAILS);
    result = run_job();
    assert_int_equal(result->sample_count, 2);
    assert_int_equal(result->samples[0].outcome, OUTCOME_MEASURED);
    assert_int_equal(result->samples[1].outcome, OUTCOME_CORRUPT);
    assert_contains(result->samples[1].detail, "all stale");
}

static void a_pass_is_the_whole_buffer_only_on_a_rail_that_has_time_for_it(void **state)
{
    struct rdma_figures timed = {.gbps = 400, .bytes = 16 << 20};

    (void)state;
    assert_int_equal(rdma_pass_bytes(&timed, 100), 16 << 20);
    timed.gbps = 0.5;
    assert_int_equal(rdma_pass_bytes(&timed, 100), 6250000);
    timed.gbps = 1e-6;
    assert_int_equal(rdma_pass_bytes(&timed, 100), RDMA_SIZE_MIN);
}

static void expect_both_ways(enum outcome from_0, enum outcome from_1)
{
    const struct job_result *result = run_job();
    const struct sample *last = &result->samples[result->sample_count - 1];

    assert_int_equal(result->sample_count, from_0 == from_1 ? 2 : 1);
    assert_int_equal(last->test, TEST_BOTH_WAYS);
    assert_int_equal(last->from, from_0 == OUTCOME_MEASURED);
    assert_int_equal(last->outcome, last->from ? from_1 : from_0);
}

static void both_ways_gives_each_direction_its_figure_and_its_failures(void **state)
{
    const struct sample *samples;

    (void)state;
    rig.job.tests = 1u << TEST_BOTH_WAYS;
    add_lane(0, RAILS);
    expect_both_ways(OUTCOME_MEASURED, OUTCOME_MEASURED);
    samples = rig.job_run->result.samples;
    assert_int_equal(figure(&samples[0], "moved_bytes"), near->requested_bytes);
    assert_int_equal(figure(&samples[1], "moved_bytes"), far->requested_bytes);
    assert_true(samples[0].gbps > 0 && samples[1].gbps > 0);

    near->loses_data = true;
    expect_both_ways(OUTCOME_CORRUPT, OUTCOME_MEASURED);
    near->loses_data = false;
    far->loses_data = true;
    expect_both_ways(OUTCOME_MEASURED, OUTCOME_CORRUPT);
    assert_contains(rig.job_run->result.samples[0].detail, "all stale");
    far->status = IBV_WC_RETRY_EXC_ERR;
    expect_both_ways(OUTCOME_MEASURED, OUTCOME_NO_TRAFFIC);
}

static void a_small_buffer_takes_the_place_of_the_size_without_a_note(void **state)
{
    const struct job_result *result;

    (void)state;
    rig.settings.size_bytes = 16 << 20;
    rig.job.tests = 1u << TEST_WRITE;
    rig.job.small_buffer = rig.job.one_way = true;
    add_lane(0, RAILS);
    result = run_job();
    assert_int_equal(result->sample_count, 1);
    assert_int_equal(figure(&result->samples[0], "buffer_bytes"), 1 << 20);
    for (size_t i = 0; i < result->notes.count; i++)
        assert_null(strstr(result->notes.items[i], "--size"));
}

static void note_stall_limit(const struct message *request)
{
    if (request->kind == MESSAGE_RDMA_RUN)
        rig.stall_ms = request->body.rdma_step.stall_ms;
}

static void a_connectx_runs_out_of_retries_just_before_the_stall_limit(void **state)
{
    double give_up_ms;

    (void)state;
    rig.job.tests = 1u << TEST_READ_COLD;
    rig.before = note_stall_limit;
    add_lane(0, RAILS);
    run_job();
    /* It raises the timeout to 16, and waits twice as long for each try. */
    give_up_ms = 4.096e-3 * (1 << MAX(near->rts.timeout, 16)) * 2 * (near->rts.retry_cnt + 1);
    assert_in_range(rig.stall_ms, give_up_ms + 100, give_up_ms * 1.1);
    /* A card whose timer is exact must still outlast a short break in a soak. */
    assert_true(4.096e-3 * (1 << near->rts.timeout) * (near->rts.retry_cnt + 1) > 2000);
}

static void raise_event(struct standin_hca *hca, enum ibv_event_type type, int port)
{
    hca->events[hca->event_count++] =
        (struct ibv_async_event){.element.port_num = port, .event_type = type};
}

static void a_failure_names_the_events_of_each_end_that_had_any(void **state)
{
    const struct job_result *result;

    (void)state;
    rig.job.tests = 1u << TEST_WRITE;
    rig.job.one_way = true;
    add_lane(0, RAILS);
    add_lane(1, RAILS + 1);
    near->status = IBV_WC_REM_ACCESS_ERR;
    raise_event(near, IBV_EVENT_PORT_ERR, 1);
    raise_event(near, IBV_EVENT_PORT_ACTIVE, 1);
    raise_event(far, IBV_EVENT_DEVICE_FATAL, 0);
    raise_event(far, IBV_EVENT_QP_ACCESS_ERR, 0);
    raise_event(far, IBV_EVENT_PORT_ERR, 2);
    raise_event(&standin_hcas[1], IBV_EVENT_GID_CHANGE, 1);
    result = run_job();
    assert_int_equal(result->sample_count, 2);
    assert_int_equal(result->samples[0].outcome, OUTCOME_NO_TRAFFIC);
    assert_string_equal(strchr(result->samples[0].detail, ';'),
                        "; on n0 standin0, the port went down; on n1 standin2, the device failed "
                        "(see the kernel log), and the HCA refused its peer access to the buffer");
    assert_int_equal(result->samples[1].outcome, OUTCOME_MEASURED);
    assert_null(result->samples[1].detail);
}

/* The first lane is RoCE, and the second InfiniBand with a global route header. */
static void plan_mixed_job(void)
{
    rig.job.tests = 1u << TEST_READ_COLD;
    rig.job.one_way = true;
    near->port.link_layer = far->port.link_layer = IBV_LINK_LAYER_ETHERNET;
    rig.ports[0].link_layer = rig.ports[RAILS].link_layer = LINK_ETHERNET;
    standin_hcas[1].port.flags = IBV_QPF_GRH_REQUIRED;
    add_lane(0, RAILS);
    add_lane(1, RAILS + 1);
}

static void assert_class(const struct standin_hca *hca, size_t lane, const char *end, int tos,
                         int sl)
{
    const json_t *figures = json_object_get(rig.job_run->result.samples[lane].figures, end);
    int told_tos, told_sl;

    assert_int_equal(hca->rtr.ah_attr.grh.traffic_class, tos);
    assert_int_equal(hca->rtr.ah_attr.sl, sl);
    assert_int_equal(json_unpack((json_t *)figures, "{s:i, s:i}", "tos", &told_tos, "sl", &told_sl),
                     0);
    assert_int_equal(told_tos, tos);
    assert_int_equal(told_sl, sl);
}

static void each_end_takes_its_class_from_its_nccl_conf_unless_an_option_gives_one(void **state)
{
    const struct job_result *result;

    (void)state;
    plan_mixed_job();
    rig.facts[0].nccl = (struct nccl_facts){.tos = 106, .sl = 3};
    rig.facts[1].nccl = (struct nccl_facts){.tos = 41, .sl = UNKNOWN};
    result = run_job();
    assert_class(near, 0, "from", 106, 3);
    assert_class(far, 0, "to", 41, 0);
    assert_class(&standin_hcas[1], 1, "from", 0, 3);
    assert_int_equal(result->notes.count, 3);
    assert_contains(result->notes.items[0],
                    "class 106 was taken from NCCL_IB_TC in /etc/nccl.conf");
    assert_contains(result->notes.items[1], "level 3 was taken from NCCL_IB_SL");
    assert_contains(result->notes.items[2], "class 41 was taken");

    rig.settings.tos = rig.settings.sl = 0;
    assert_int_equal(run_job()->notes.count, 0);
    assert_class(near, 0, "from", 0, 0);
}

static void roce_in_a_class_that_nothing_chose_gets_a_note(void **state)
{
    const struct job_result *result;

    (void)state;
    plan_mixed_job();
    rig.facts[0].nccl = (struct nccl_facts){.tos = 256, .sl = 16};
    result = run_job();
    assert_class(near, 0, "from", 0, 0);
    assert_int_equal(result->notes.count, 1);
    assert_contains(result->notes.items[0],
                    "traffic class 0: if jobs use another, give it with --tos");
    rig.job.reach = true;
    assert_int_equal(run_job()->notes.count, 0);
    rig.job.reach = false;
    rig.lanes[0] = rig.lanes[--rig.job.lane_count];
    assert_int_equal(run_job()->notes.count, 0);
}

#define JOB_TEST(name) cmocka_unit_test_setup_teardown(name, set_up_rig, tear_down_rig)

int main(void)
{
    const struct CMUnitTest tests[] = {
        JOB_TEST(a_reach_probe_says_once_of_each_lane_whether_its_ends_met),
        JOB_TEST(a_reach_probe_takes_the_least_whatever_the_settings),
        JOB_TEST(ports_that_cannot_be_opened_have_not_met),
        JOB_TEST(each_read_and_write_says_how_much_of_it_was_compared),
        JOB_TEST(what_goes_wrong_in_any_one_untimed_pass_is_found),
        JOB_TEST(a_sink_that_is_not_filled_again_cannot_pass_on_its_old_bytes),
        cmocka_unit_test(a_pass_is_the_whole_buffer_only_on_a_rail_that_has_time_for_it),
        JOB_TEST(both_ways_gives_each_direction_its_figure_and_its_failures),
        JOB_TEST(a_small_buffer_takes_the_place_of_the_size_without_a_note),
        JOB_TEST(a_connectx_runs_out_of_retries_just_before_the_stall_limit),
        JOB_TEST(a_failure_names_the_events_of_each_end_that_had_any),
        JOB_TEST(each_end_takes_its_class_from_its_nccl_conf_unless_an_option_gives_one),
        JOB_TEST(roce_in_a_class_that_nothing_chose_gets_a_note),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
