/*
 * The `rdma` check, in the order of protocol/rdma.h. A rail that fails leaves the later steps. To
 * spare round trips, each transfer's fills go out with the connects or with the check before them.
 * A reach probe only opens, connects, reads once and closes.
 */
#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/clock.h"
#include "runner/rdma_class.h"
#include "runner/rdma_replies.h"

enum {
    /* Just longer than a ConnectX takes to give up by itself, which is 4.3 s at the least. */
    STALL_MS = 4500,
    REACH_STALL_MS = 1000,
    SETUP_BYTES_PER_MS = 32768,
    /*
     * A timed read or write leaves only its last pass through the buffer to be compared. So many
     * more follow it, each with a new pattern, and each in one of so many parts of --duration.
     */
    UNTIMED_PASSES = 2,
    PASS_DURATION_PARTS = 20,
};

static const struct transfer transfers[] = {
    {TEST_READ_COLD, RDMA_READ_COLD, 0, 10},
    {TEST_READ_COLD, RDMA_READ_COLD, 1, 10},
    {TEST_READ, RDMA_READ, 0, 1},
    {TEST_READ, RDMA_READ, 1, 1},
    {TEST_WRITE, RDMA_WRITE, 0, 1},
    {TEST_WRITE, RDMA_WRITE, 1, 1},
    {TEST_LATENCY, RDMA_LATENCY, 0, 20},
    {TEST_LATENCY, RDMA_LATENCY, 1, 20},
};

static exchange_step_fn on_ran;

static int64_t size_bytes(const struct exchange *x)
{
    return x->job->reach ? RDMA_SIZE_MIN : x->settings->size_bytes;
}

static int setup_ms(const struct exchange *x)
{
    return RDMA_SETUP_MS + (int)(size_bytes(x) / SETUP_BYTES_PER_MS);
}

static int duration_ms(const struct exchange *x, int parts)
{
    return MAX(1, (x->settings->duration_ms < 0 ? RDMA_DURATION_MS : x->settings->duration_ms) /
                      parts);
}

static int initiator_of(const struct transfer *transfer)
{
    return transfer->verb == RDMA_WRITE ? transfer->from : !transfer->from;
}

/* The first wanted transfer from `at` on, or NULL. */
static const struct transfer *seek(const struct exchange *x, const struct transfer *at)
{
    for (; at < transfers + COUNT_OF(transfers); at++)
        if (x->job->tests >> at->test & 1 && !(x->job->one_way && at->from))
            return at;
    return NULL;
}

static bool soak_goes_on(const struct exchange *x)
{
    const struct rdma_state *state = x->state;

    for (size_t i = 0; i < x->job->lane_count; i++)
        if (state->rails[i].active && x->job->lanes[i].soaking)
            return clock_now_ms() < state->soak_end_ms;
    return false;
}

/* A soak goes round the reads and writes, on the same connections. */
static const struct transfer *following(const struct exchange *x, const struct transfer *now)
{
    const struct transfer *next = seek(x, now + 1);

    if (!transfer_is_bandwidth(now) || (next && transfer_is_bandwidth(next)) || !soak_goes_on(x))
        return next;
    for (next = seek(x, transfers); !transfer_is_bandwidth(next);)
        next = seek(x, next + 1);
    return next;
}

static bool any_active(const struct exchange *x)
{
    const struct rdma_state *state = x->state;

    for (size_t i = 0; i < x->job->lane_count; i++)
        if (state->rails[i].active)
            return true;
    return false;
}

/* `step` holds what is particular to the request. */
static void ask(struct exchange *x, int side, enum message_kind kind, struct rdma_step step)
{
    struct rdma_state *state = x->state;

    step.side = side;
    step.stall_ms = x->job->reach ? REACH_STALL_MS : STALL_MS;
    step.rails = state->rails;
    step.rail_count = x->job->lane_count;
    exchange_ask(x, side, &(struct message){.kind = kind, .body.rdma_step = step},
                 kind == MESSAGE_RDMA_RUN ? step.duration_ms + 3 * STALL_MS : setup_ms(x));
}

static void ask_fill(struct exchange *x, int side, int64_t bytes, bool count)
{
    struct rdma_state *state = x->state;

    for (size_t i = 0; i < x->job->lane_count; i++) {
        state->rails[i].pattern = state->next_pattern++;
        state->rails[i].bytes = bytes;
    }
    ask(x, side, MESSAGE_RDMA_FILL, (struct rdma_step){.count = count});
}

/*
 * The source's pattern is new, so what was never moved cannot pass the check. The sink is filled
 * only the first time, so that such bytes can be told from altered ones.
 */
static void ask_fills(struct exchange *x, const struct transfer *transfer, bool count)
{
    struct rdma_state *state = x->state;
    int64_t bytes = transfer->verb == RDMA_LATENCY ? RDMA_LATENCY_BYTES : UNKNOWN;

    count |= transfer_is_bandwidth(transfer);
    ask_fill(x, !transfer->from, state->filled ? 0 : bytes, count);
    ask_fill(x, transfer->from, bytes, count); /* The check needs the last patterns. */
    state->filled = true;
    state->next = transfer;
}

static void ask_closes(struct exchange *x)
{
    struct rdma_state *state = x->state;

    for (int side = 0; side < 2; side++)
        ask(x, side, MESSAGE_RDMA_CLOSE, (struct rdma_step){0});
    state->next = NULL;
}

static void on_closed(struct exchange *x)
{
    struct rdma_outcome *const closed[2] = {rdma_reply(x, 0, 0), rdma_reply(x, 1, 0)};

    if (closed[0] && closed[1])
        rdma_take_closed(x, closed);
}

/* Runs the pass in hand on the rails that are left, or closes if there is none. */
static void start_run(struct exchange *x)
{
    const struct rdma_state *state = x->state;
    int parts = state->pass ? PASS_DURATION_PARTS : state->now->duration_parts;

    if (!any_active(x)) {
        ask_closes(x);
        exchange_then(x, on_closed);
        return;
    }
    ask(x, initiator_of(state->now), MESSAGE_RDMA_RUN,
        (struct rdma_step){.test = state->now->verb,
                           .duration_ms = duration_ms(x, parts),
                           .once = state->pass > 0});
    exchange_then(x, on_ran);
}

/* Takes the fills, which are each side's reply `at`, and runs their transfer. */
static void start_next(struct exchange *x, const size_t at[2])
{
    struct rdma_state *state = x->state;

    state->now = state->next;
    state->pass = 0;
    for (int side = 0; side < 2; side++) {
        if (!rdma_take_filled(x, side, at[side]))
            return;
    }
    start_run(x);
}

/* The sink has answered its check, and the source a fill. */
static void on_pass_filled(struct exchange *x)
{
    if (rdma_take(x, 0, 0) && rdma_take(x, 1, 0))
        start_run(x);
}

static void ask_pass_fill(struct exchange *x)
{
    struct rdma_state *state = x->state;

    state->pass++;
    for (size_t i = 0; i < x->job->lane_count; i++) {
        state->rails[i].pattern = state->next_pattern++;
        state->rails[i].bytes =
            rdma_lane_pass_bytes(&state->lanes[i], duration_ms(x, PASS_DURATION_PARTS));
    }
    ask(x, state->now->from, MESSAGE_RDMA_FILL, (struct rdma_step){0});
    exchange_then(x, on_pass_filled);
}

/* The sink has answered its check, and then both sides a fill or a close. */
static void on_checked(struct exchange *x)
{
    struct rdma_state *state = x->state;
    int sink = !state->now->from;
    const size_t at[2] = {sink == 0, sink == 1};
    struct rdma_outcome *const after[2] = {rdma_reply(x, 0, at[0]), rdma_reply(x, 1, at[1])};

    if (!after[0] || !after[1] || !rdma_take(x, sink, 0))
        return;
    rdma_add_samples(x, after);
    if (state->next)
        start_next(x, at);
    else
        rdma_take_closed(x, after);
}

/* A rail that shows no symptom has been measured. Without its figure, no gate could fail it. */
static bool has_figures(struct exchange *x, const struct rdma_outcome *ran)
{
    const struct rdma_state *state = x->state;

    for (size_t i = 0; i < x->job->lane_count; i++)
        if (state->rails[i].active &&
            isnan(state->now->verb == RDMA_LATENCY ? ran[i].median_us : ran[i].gbps))
            exchange_break(x, "an agent gave no figure for a transfer");
    return !x->result.broken;
}

static void on_ran(struct exchange *x)
{
    struct rdma_state *state = x->state;
    struct rdma_outcome *ran = rdma_take(x, initiator_of(state->now), 0);
    const struct transfer *next = following(x, state->now);

    if (!ran || !has_figures(x, ran))
        return;
    for (size_t i = 0; i < x->job->lane_count; i++) {
        state->rails[i].bytes = ran[i].bytes;
        if (state->pass)
            rdma_lane_add_pass(&state->lanes[i], &ran[i]);
        else
            rdma_lane_take_run(&state->lanes[i], &ran[i]);
    }
    ask(x, !state->now->from, MESSAGE_RDMA_CHECK, (struct rdma_step){0});
    if (transfer_is_bandwidth(state->now) && state->pass < UNTIMED_PASSES && any_active(x)) {
        ask_pass_fill(x);
        return;
    }
    if (next && any_active(x))
        ask_fills(x, next, transfer_is_bandwidth(state->now));
    else
        ask_closes(x);
    exchange_then(x, on_checked);
}

static void on_reached(struct exchange *x)
{
    struct rdma_state *state = x->state;

    if (!rdma_take(x, initiator_of(state->now), 0))
        return;
    for (size_t i = 0; i < x->job->lane_count; i++)
        if (state->rails[i].active)
            exchange_sample(x, i, state->now->test, state->now->from);
}

/* Whatever the duration, the first request is posted and waited for, and that is enough. */
static void start_reach(struct exchange *x)
{
    const struct rdma_state *state = x->state;

    if (!any_active(x))
        return;
    ask(x, initiator_of(state->now), MESSAGE_RDMA_RUN,
        (struct rdma_step){.test = state->now->verb, .duration_ms = 1});
    exchange_then(x, on_reached);
}

static void on_connected(struct exchange *x)
{
    struct rdma_state *state = x->state;
    const size_t connects[2] = {state->confirming ? 2 : 1, 1};

    for (int side = 0; side < 2; side++) {
        for (size_t n = 0; n < connects[side]; n++) {
            const struct rdma_outcome *connected = rdma_take(x, side, n);

            if (!connected)
                return;
            for (size_t i = 0; i < x->job->lane_count; i++)
                state->lanes[i].connect_ms[side] += connected[i].elapsed_ms;
        }
    }
    if (x->job->reach)
        start_reach(x);
    else
        start_next(x, connects);
}

static void on_opened(struct exchange *x)
{
    struct rdma_outcome *const opened[2] = {rdma_reply(x, 0, 0), rdma_reply(x, 1, 0)};
    struct rdma_state *state = x->state;

    if (!opened[0] || !opened[1])
        return;
    for (size_t i = 0; i < x->job->lane_count; i++)
        for (int side = 0; side < 2; side++)
            rdma_take_opened(x, i, side, &opened[side][i]);
    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; i < x->job->lane_count; i++)
            state->rails[i].peer = state->lanes[i].opened[!side].endpoint;
        ask(x, side, MESSAGE_RDMA_CONNECT, (struct rdma_step){0});
    }
    for (size_t i = 0; i < x->job->lane_count; i++) /* They were borrowed. */
        schema_init(&rdma_endpoint_schema, &state->rails[i].peer);
    if (state->confirming)
        ask(x, 0, MESSAGE_RDMA_CONNECT, (struct rdma_step){.confirm = true});
    if (!x->job->reach)
        ask_fills(x, state->now, false);
    exchange_then(x, on_connected);
}

static void ask_open(struct exchange *x, int side)
{
    const struct settings *settings = x->settings;
    struct rdma_port ports[RDMA_RAILS_MAX];
    struct rdma_open open = {.side = side,
                             .size_bytes = size_bytes(x),
                             .qps = x->job->reach ? 1 : settings->qps,
                             .sl = rdma_class_sl(x->job, settings, side),
                             .pkey = settings->pkey,
                             .ports = ports,
                             .port_count = x->job->lane_count,
                             .reach = x->job->reach};

    for (size_t i = 0; i < open.port_count; i++)
        ports[i] = rdma_lane_port(x->job, settings, i, side, &open.on_gpu);
    exchange_ask(x, side, &(struct message){.kind = MESSAGE_RDMA_OPEN, .body.rdma_open = open},
                 setup_ms(x) + (open.on_gpu ? RDMA_GPU_START_MS : 0));
    for (size_t i = 0; i < open.port_count; i++)
        free(ports[i].cm_address);
}

static void start(struct exchange *x)
{
    struct rdma_state *state = x->state;
    uint64_t seed = uv_hrtime();

    state->now = state->next = seek(x, transfers);
    assert(state->now && x->job->lane_count <= RDMA_RAILS_MAX);
    uv_random(NULL, NULL, &seed, sizeof seed, 0, NULL);
    state->soak_end_ms = clock_now_ms() + x->job->soak_ms;
    state->next_pattern = (int64_t)(seed >> 2);
    for (size_t i = 0; i < x->job->lane_count; i++)
        state->rails[i].active = true;
    for (int side = 0; side < 2; side++)
        ask_open(x, side);
    exchange_then(x, on_opened);
}

static void finish(struct exchange *x)
{
    struct rdma_state *state = x->state;

    if (state->next)
        ask_closes(x);
    for (size_t i = 0; i < x->job->lane_count; i++)
        rdma_lane_free(&state->lanes[i]);
}

const struct check_ops rdma_ops = {sizeof(struct rdma_state), start, finish};
