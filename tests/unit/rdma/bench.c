#include "tests/unit/rdma/bench.h"

#include <poll.h>
#include <stdio.h>

#include "common/clock.h"

struct standin_hca *const near = &standin_hcas[0], *const far = &standin_hcas[RAILS];
struct buffer logged;
struct rdma_open settings;
struct rdma_port ports[RDMA_SIDES][RAILS];
struct rdma_outcomes opened[RDMA_SIDES], last;
struct rdma_step_rail orders[RAILS];
struct error refusal;
static struct engine *engine;

static PRINTF_LIKE(1, 2) void log_line(const char *format, ...)
{
    char line[2048];
    va_list args;

    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    buffer_printf(&logged, "%s\n", line);
}

int set_up(void **state)
{
    (void)state;
    standin_reset();
    engine = engine_create(standin_load, log_line);
    schema_init(&rdma_open_schema, &settings);
    settings.size_bytes = SIZE;
    for (int i = 0; i < STANDIN_HCAS; i++)
        ports[i / RAILS][i % RAILS] = (struct rdma_port){
            .hca = standin_hcas[i].device.name, .port = 1, .numa = UNKNOWN, .gpu_turn = UNKNOWN};
    return 0;
}

/* A thread that was given up frees its endpoint in its own time. */
int tear_down(void **state)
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

int send_open(enum message_kind kind, int side)
{
    struct message request = {.kind = kind, .body.rdma_open = settings};

    request.body.rdma_open.side = side;
    request.body.rdma_open.ports = ports[side % 2];
    request.body.rdma_open.port_count = RAILS;
    schema_free(&rdma_outcomes_schema, &opened[side % 2]);
    return engine_answer(engine, &request, &opened[side % 2], &refusal);
}

struct rdma_step step_for(int side, int64_t pattern)
{
    for (size_t i = 0; i < RAILS; i++) {
        orders[i] = (struct rdma_step_rail){.active = true, .pattern = pattern, .bytes = UNKNOWN};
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

void expect(enum message_kind kind, struct rdma_step step, enum symptom first, const char *detail)
{
    assert_int_equal(send_step(kind, step), 0);
    assert_symptom(&last, first, detail);
}

void expect_refusal(enum message_kind kind, struct rdma_step step, const char *why)
{
    assert_int_equal(send_step(kind, step), -1);
    assert_contains(refusal.text, why);
}

void expect_open(enum message_kind kind, int side, enum symptom first, const char *detail)
{
    assert_int_equal(send_open(kind, side), 0);
    assert_symptom(&opened[side], first, detail);
}

void connect_both(void)
{
    for (int side = 0; side < RDMA_SIDES; side++)
        expect_open(MESSAGE_RDMA_OPEN, side, SYMPTOM_NONE, NULL);
    for (int side = 0; side < RDMA_SIDES; side++)
        expect(MESSAGE_RDMA_CONNECT, step_for(side, 0), SYMPTOM_NONE, NULL);
}

struct rdma_outcome transfer(enum rdma_test test, enum symptom symptom, const char *detail)
{
    int sink = test == RDMA_WRITE;
    struct rdma_outcome ran;
    struct rdma_step step;

    expect(MESSAGE_RDMA_FILL, step_for(!sink, 10 + test), SYMPTOM_NONE, NULL);
    expect(MESSAGE_RDMA_FILL, step_for(sink, 20 + test), SYMPTOM_NONE, NULL);
    step = step_for(0, 0);
    step.test = test;
    if (test == RDMA_READ_COLD || test == RDMA_LATENCY) /* They end by themselves. */
        step.duration_ms = PATIENT_MS;
    expect(MESSAGE_RDMA_RUN, step, SYMPTOM_NONE, NULL);
    step = step_for(sink, 10 + test);
    for (size_t i = 0; i < RAILS; i++) {
        assert_true(test == RDMA_LATENCY || last.rails[i].gbps > 0);
        orders[i].bytes = last.rails[i].bytes;
    }
    ran = last.rails[0];
    expect(MESSAGE_RDMA_CHECK, step, symptom, detail);
    return ran;
}
