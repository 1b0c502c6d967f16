/* The `rdma` check, in the order of protocol/rdma.h. A rail that fails leaves the later steps. */
#include <stdlib.h>

#include "runner/exchange.h"

enum {
    DEFAULT_DURATION_MS = 2000,
    STALL_MS = 3000,
    SETUP_BYTES_PER_MS = 32768,
};

static const struct transfer {
    enum test test;
    enum rdma_test verb;
    int from;
} transfers[] = {
    {TEST_READ, RDMA_READ, 0},
    {TEST_READ, RDMA_READ, 1},
    {TEST_WRITE, RDMA_WRITE, 0},
    {TEST_WRITE, RDMA_WRITE, 1},
};

struct rdma_state {
    size_t at; /* in `transfers` */
    struct rdma_step_rail rails[RDMA_RAILS_MAX];
    double gbps[RDMA_RAILS_MAX];
    int64_t next_pattern;
};

static exchange_step_fn fill;

static int setup_ms(const struct exchange *x)
{
    return RDMA_SETUP_MS + (int)(x->settings->size_bytes / SETUP_BYTES_PER_MS);
}

static void ask_step(struct exchange *x, int side, enum message_kind kind)
{
    struct rdma_state *state = x->state;
    int duration_ms = x->settings->duration_ms < 0 ? DEFAULT_DURATION_MS : x->settings->duration_ms;
    struct message request = {.kind = kind};

    request.body.rdma_step = (struct rdma_step){
        .side = side,
        .test = transfers[state->at].verb,
        .duration_ms = duration_ms,
        .stall_ms = STALL_MS,
        .rails = state->rails,
        .rail_count = x->job->lane_count,
    };
    exchange_ask(x, side, &request,
                 kind == MESSAGE_RDMA_RUN ? duration_ms + STALL_MS : setup_ms(x));
}

static enum outcome outcome_of(enum symptom symptom)
{
    switch (symptom) {
    case SYMPTOM_UNSUPPORTED:
        return OUTCOME_NOT_TESTABLE;
    case SYMPTOM_SETUP:
        return OUTCOME_NOT_READY;
    case SYMPTOM_CORRUPT:
        return OUTCOME_CORRUPT;
    default:
        return OUTCOME_NO_TRAFFIC;
    }
}

/* Reads one side's reply, and ends each rail that shows a symptom. NULL if the job broke. */
static const struct rdma_outcome *take_outcomes(struct exchange *x, int side)
{
    const struct rdma_outcomes *reply = &exchange_reply(x, side, 0)->rdma_outcomes;
    struct rdma_state *state = x->state;
    const struct transfer *transfer = &transfers[state->at];

    if (reply->rail_count != x->job->lane_count) {
        exchange_break(x, "an agent answered for another number of rails");
        return NULL;
    }
    for (size_t i = 0; i < reply->rail_count; i++) {
        const struct rdma_outcome *outcome = &reply->rails[i];
        struct sample *sample;

        if (!state->rails[i].active || outcome->symptom == SYMPTOM_NONE)
            continue;
        state->rails[i].active = false;
        sample = exchange_sample(x, i, transfer->test, transfer->from);
        sample->outcome = outcome_of(outcome->symptom);
        sample->side = side;
        sample->detail =
            xstrdup(outcome->detail ? outcome->detail : symptom_names[outcome->symptom]);
    }
    return reply->rails;
}

static int initiator_of(const struct transfer *transfer)
{
    return transfer->verb == RDMA_WRITE ? transfer->from : !transfer->from;
}

/* Goes on with the first transfer from `at` that is wanted, while any rail is left. */
static void seek_transfer(struct exchange *x, size_t at)
{
    struct rdma_state *state = x->state;

    while (at < COUNT_OF(transfers) &&
           (!(x->job->tests >> transfers[at].test & 1) || (x->job->one_way && transfers[at].from)))
        at++;
    for (size_t i = 0; at < COUNT_OF(transfers) && i < x->job->lane_count; i++) {
        if (state->rails[i].active) {
            state->at = at;
            exchange_then(x, fill);
        }
    }
}

static void on_checked(struct exchange *x)
{
    struct rdma_state *state = x->state;
    const struct transfer *transfer = &transfers[state->at];

    if (!take_outcomes(x, !transfer->from))
        return;
    for (size_t i = 0; i < x->job->lane_count; i++)
        if (state->rails[i].active)
            exchange_sample(x, i, transfer->test, transfer->from)->gbps = state->gbps[i];
    seek_transfer(x, state->at + 1);
}

static void check(struct exchange *x)
{
    struct rdma_state *state = x->state;
    const struct transfer *transfer = &transfers[state->at];
    const struct rdma_outcome *outcomes = take_outcomes(x, initiator_of(transfer));

    if (!outcomes)
        return;
    for (size_t i = 0; i < x->job->lane_count; i++) {
        state->gbps[i] = outcomes[i].gbps;
        state->rails[i].bytes = outcomes[i].bytes;
    }
    ask_step(x, !transfer->from, MESSAGE_RDMA_CHECK);
    exchange_then(x, on_checked);
}

static void run(struct exchange *x)
{
    struct rdma_state *state = x->state;

    if (!take_outcomes(x, 0) || !take_outcomes(x, 1))
        return;
    ask_step(x, initiator_of(&transfers[state->at]), MESSAGE_RDMA_RUN);
    exchange_then(x, check);
}

/* The receiver gets bytes of its own first, so that what was never moved cannot pass the check. */
static void fill(struct exchange *x)
{
    struct rdma_state *state = x->state;
    int from = transfers[state->at].from;
    const int sides[] = {!from, from};

    for (size_t turn = 0; turn < COUNT_OF(sides); turn++) {
        for (size_t i = 0; i < x->job->lane_count; i++)
            state->rails[i].pattern = state->next_pattern++;
        ask_step(x, sides[turn], MESSAGE_RDMA_FILL);
    }
    exchange_then(x, run);
}

static void on_connected(struct exchange *x)
{
    if (take_outcomes(x, 0) && take_outcomes(x, 1))
        seek_transfer(x, 0);
}

static void connect_ends(struct exchange *x)
{
    struct rdma_state *state = x->state;
    const struct rdma_outcome *opened[2] = {take_outcomes(x, 0), take_outcomes(x, 1)};

    if (!opened[0] || !opened[1])
        return;
    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; i < x->job->lane_count; i++)
            state->rails[i].peer = opened[!side][i].endpoint;
        ask_step(x, side, MESSAGE_RDMA_CONNECT);
    }
    for (size_t i = 0; i < x->job->lane_count; i++) /* They were borrowed from the replies. */
        schema_init(&rdma_endpoint_schema, &state->rails[i].peer);
    exchange_then(x, on_connected);
}

static void open_ends(struct exchange *x)
{
    const struct settings *settings = x->settings;
    struct rdma_state *state = x->state;
    struct rdma_port ports[RDMA_RAILS_MAX];
    struct message request = {.kind = MESSAGE_RDMA_OPEN};

    state->next_pattern = (int64_t)(uv_hrtime() >> 2);
    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; i < x->job->lane_count; i++) {
            const struct job_end *end = &x->job->lanes[i].ends[side];

            ports[i] = (struct rdma_port){
                .hca = end->card->name, .port = end->port->port, .gid_index = end->gid_index};
            state->rails[i].active = true;
        }
        request.body.rdma_open = (struct rdma_open){
            .side = side,
            .size_bytes = settings->size_bytes,
            .qps = settings->qps,
            .tos = settings->tos,
            .sl = settings->sl,
            .pkey = settings->pkey,
            .ports = ports,
            .port_count = x->job->lane_count,
        };
        exchange_ask(x, side, &request, setup_ms(x));
    }
    exchange_then(x, connect_ends);
}

static void close_ends(struct exchange *x)
{
    for (int side = 0; side < 2; side++)
        ask_step(x, side, MESSAGE_RDMA_CLOSE);
}

const struct check_ops rdma_ops = {sizeof(struct rdma_state), open_ends, close_ends};
