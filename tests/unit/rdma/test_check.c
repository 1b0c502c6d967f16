/*
 * Whole jobs: the runner's `rdma` check, with an engine for each node. Node 0 has standin0 and
 * standin1, and node 1 the other two. The agent_ functions here take the place of the runner's.
 */
#include "tests/unit/rdma/bench.h"

#include <math.h>

#include "protocol/clock.h"
#include "runner/exchange.h"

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
    struct exchange *exchange;
    bool done;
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

static void on_done(void *user, struct exchange *x)
{
    (void)user, (void)x;
    rig.done = true;
}

static int set_up_rig(void **state)
{
    static char names[2][3] = {"n0", "n1"};

    (void)state;
    standin_reset();
    rig = (struct rig){.job = {.check = CHECK_RDMA, .tests = RDMA_TESTS, .lanes = rig.lanes}};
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
    if (rig.exchange)
        exchange_destroy(rig.exchange);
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

    if (rig.exchange)
        exchange_destroy(rig.exchange);
    rig.done = false;
    rig.exchange = exchange_start(&rig.job, &rig.settings, agents, on_done, NULL);
    while (rig.waiting_count) {
        struct waiting first = rig.waiting[0];

        memmove(rig.waiting, rig.waiting + 1, --rig.waiting_count * sizeof first);
        first.on_reply(first.owner, &first.reply);
    }
    assert_true(rig.done);
    assert_null(rig.exchange->result.broken);
    assert_int_equal(standin_objects, 0);
    return &rig.exchange->result;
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

#define JOB_TEST(name) cmocka_unit_test_setup_teardown(name, set_up_rig, tear_down_rig)

int main(void)
{
    const struct CMUnitTest tests[] = {
        JOB_TEST(a_reach_probe_says_once_of_each_lane_whether_its_ends_met),
        JOB_TEST(a_reach_probe_takes_the_least_whatever_the_settings),
        JOB_TEST(ports_that_cannot_be_opened_have_not_met),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
