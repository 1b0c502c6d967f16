#include "runner/check_rdma.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "campaign/job/routing.h"
#include "common/clock.h"
#include "runner/rdma_results.h"
#include "runner/traffic_class.h"

enum {
    /* Just longer than a ConnectX takes to give up by itself, which is 4.3 s at the least. */
    STALL_MS = 4500,
    REACH_STALL_MS = 1000,
    SETUP_BYTES_PER_MS = 32768,
    SMALL_BUFFER_BYTES = 1 << 20,
    BOTH_WAYS_FIRST_PARTS = 4, /* of the duration, where no transfer has shown how long is enough */
    /*
     * A timed read or write in one direction leaves only its last pass through the buffer to be
     * compared. So many more follow it, each with a new pattern, and each in one of so many parts
     * of --duration.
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
    {TEST_BOTH_WAYS, RDMA_WRITE, 0, 1},
    {TEST_LATENCY, RDMA_LATENCY, 0, 20},
    {TEST_LATENCY, RDMA_LATENCY, 1, 20},
};

static job_run_step_fn on_ran;

static int64_t size_bytes(const struct job_run *run)
{
    if (run->job->reach)
        return RDMA_SIZE_MIN;
    return run->job->small_buffer ? SMALL_BUFFER_BYTES : run->settings->size_bytes;
}

static int setup_ms(const struct job_run *run)
{
    return RDMA_SETUP_MS + (int)(size_bytes(run) / SETUP_BYTES_PER_MS);
}

static int duration_ms(const struct job_run *run, int parts)
{
    return MAX(1, (run->settings->duration_ms < 0 ? RDMA_DURATION_MS : run->settings->duration_ms) /
                      parts);
}

/* Of the transfer in hand, for the data from that end. */
static int initiator_of(const struct rdma_state *state, int from)
{
    return state->now->verb == RDMA_WRITE ? from : !from;
}

/* The first wanted transfer from `at` on, or NULL. */
static const struct transfer *seek(const struct job_run *run, const struct transfer *at)
{
    for (; at < transfers + COUNT_OF(transfers); at++)
        if (run->job->tests >> at->test & 1 && !(run->job->one_way && transfer_last_from(at)))
            return at;
    return NULL;
}

static bool soak_goes_on(const struct job_run *run)
{
    const struct rdma_state *state = run->state;

    for (size_t i = 0; i < run->job->lane_count; i++)
        if (state->rails[i].active && run->job->lanes[i].soaking)
            return clock_now_ms() < state->soak_end_ms;
    return false;
}

/* A soak goes round the reads and writes, on the same connections. */
static const struct transfer *following(const struct job_run *run, const struct transfer *now)
{
    const struct transfer *next = seek(run, now + 1);

    if (!transfer_is_bandwidth(now) || (next && transfer_is_bandwidth(next)) || !soak_goes_on(run))
        return next;
    for (next = seek(run, transfers); !transfer_is_bandwidth(next);)
        next = seek(run, next + 1);
    return next;
}

static bool any_active(const struct job_run *run)
{
    const struct rdma_state *state = run->state;

    for (size_t i = 0; i < run->job->lane_count; i++)
        if (state->rails[i].active)
            return true;
    return false;
}

/* `step` holds what is particular to the request. */
static void ask(struct job_run *run, int side, enum message_kind kind, struct rdma_step step)
{
    struct rdma_state *state = run->state;

    step.side = side;
    step.stall_ms = run->job->reach ? REACH_STALL_MS : STALL_MS;
    step.rails = state->rails;
    step.rail_count = run->job->lane_count;
    job_run_ask(run, side, &(struct message){.kind = kind, .body.rdma_step = step},
                kind == MESSAGE_RDMA_RUN ? step.duration_ms + 3 * STALL_MS : setup_ms(run));
}

static void ask_fill(struct job_run *run, int side, int64_t bytes, bool count)
{
    struct rdma_state *state = run->state;

    for (size_t i = 0; i < run->job->lane_count; i++) {
        state->rails[i].pattern = state->lanes[i].ends[side].pattern = state->next_pattern++;
        state->rails[i].bytes = bytes;
    }
    ask(run, side, MESSAGE_RDMA_FILL, (struct rdma_step){.count = count});
}

/*
 * The source's pattern is new, so what was never moved cannot pass the check. The sink is filled
 * only the first time, so that such bytes can be told from altered ones.
 */
static void ask_fills(struct job_run *run, const struct transfer *transfer, bool count)
{
    struct rdma_state *state = run->state;
    int64_t bytes = transfer->verb == RDMA_LATENCY ? RDMA_LATENCY_BYTES : UNKNOWN;

    count |= transfer_is_bandwidth(transfer);
    ask_fill(run, !transfer->from, state->filled && !transfer_is_both_ways(transfer) ? 0 : bytes,
             count);
    ask_fill(run, transfer->from, bytes, count);
    state->filled = true;
    state->next = transfer;
}

static void ask_closes(struct job_run *run)
{
    struct rdma_state *state = run->state;

    for (int side = 0; side < 2; side++)
        ask(run, side, MESSAGE_RDMA_CLOSE, (struct rdma_step){0});
    state->next = NULL;
}

static void on_closed(struct job_run *run)
{
    struct rdma_outcome *const closed[2] = {rdma_reply(run, 0, 0), rdma_reply(run, 1, 0)};

    if (closed[0] && closed[1])
        rdma_take_closed(run, closed);
}

/*
 * Two agents cannot agree on when both are steady, and the one that went on would have the link to
 * itself. So both ways take as long as the longest transfer before them.
 */
static struct rdma_step describe_run(const struct job_run *run)
{
    const struct rdma_state *state = run->state;
    int parts = state->pass ? PASS_DURATION_PARTS : state->now->duration_parts;
    struct rdma_step step = {.test = state->now->verb,
                             .duration_ms = duration_ms(run, parts),
                             .once = state->pass > 0,
                             .both_ways = transfer_is_both_ways(state->now)};

    if (run->settings->duration_ms >= 0 || run->job->soak_ms || step.once ||
        !transfer_is_bandwidth(state->now))
        return step;
    if (!step.both_ways)
        step.until_steady = true;
    else if (state->longest_ms > 0)
        step.duration_ms = (int)fmin(ceil(state->longest_ms), step.duration_ms);
    else
        step.duration_ms /= BOTH_WAYS_FIRST_PARTS;
    return step;
}

/* Runs the pass in hand on the rails that are left, or closes if there is none. */
static void start_run(struct job_run *run)
{
    const struct rdma_state *state = run->state;

    if (!any_active(run)) {
        ask_closes(run);
        job_run_then(run, on_closed);
        return;
    }
    for (int from = state->now->from; from <= transfer_last_from(state->now); from++)
        ask(run, initiator_of(state, from), MESSAGE_RDMA_RUN, describe_run(run));
    job_run_then(run, on_ran);
}

/* Takes the fills, which are each side's reply `at`, and runs their transfer. */
static void start_next(struct job_run *run, const size_t at[2])
{
    struct rdma_state *state = run->state;

    state->now = state->next;
    state->from = state->now->from;
    state->pass = 0;
    for (int side = 0; side < 2; side++) {
        if (!rdma_take_filled(run, side, at[side]))
            return;
    }
    start_run(run);
}

/* The sink has answered its check, and the source a fill. */
static void on_pass_filled(struct job_run *run)
{
    if (rdma_take(run, 0, 0) && rdma_take(run, 1, 0))
        start_run(run);
}

static void ask_pass_fill(struct job_run *run)
{
    struct rdma_state *state = run->state;

    state->pass++;
    for (size_t i = 0; i < run->job->lane_count; i++) {
        struct rdma_end *source = &state->lanes[i].ends[state->from];

        state->rails[i].pattern = source->pattern = state->next_pattern++;
        state->rails[i].bytes =
            rdma_pass_bytes(&source->measured, duration_ms(run, PASS_DURATION_PARTS));
    }
    ask(run, state->now->from, MESSAGE_RDMA_FILL, (struct rdma_step){0});
    job_run_then(run, on_pass_filled);
}

/* Each sink has answered its check, and then both sides a fill or a close. */
static void on_checked(struct job_run *run)
{
    struct rdma_state *state = run->state;
    const size_t at[2] = {transfer_last_from(state->now) == 1, state->now->from == 0};
    struct rdma_outcome *const after[2] = {rdma_reply(run, 0, at[0]), rdma_reply(run, 1, at[1])};

    if (!after[0] || !after[1])
        return;
    for (int from = state->now->from; from <= transfer_last_from(state->now); from++) {
        state->from = from;
        if (!rdma_take(run, !from, 0))
            return;
    }
    rdma_add_samples(run, after);
    if (state->next)
        start_next(run, at);
    else
        rdma_take_closed(run, after);
}

/* A rail that shows no symptom has been measured. Without its figure, no gate could fail it. */
static bool has_figures(struct job_run *run, const struct rdma_outcome *ran)
{
    const struct rdma_state *state = run->state;

    for (size_t i = 0; i < run->job->lane_count; i++)
        if (state->rails[i].active &&
            isnan(state->now->verb == RDMA_LATENCY ? ran[i].median_us : ran[i].gbps))
            job_run_break(run, "an agent gave no figure for a transfer");
    return !run->result.broken;
}

static bool take_runs(struct job_run *run)
{
    struct rdma_state *state = run->state;

    for (int from = state->now->from; from <= transfer_last_from(state->now); from++) {
        const struct rdma_outcome *ran;

        state->from = from;
        ran = rdma_take(run, initiator_of(state, from), 0);
        if (!ran || !has_figures(run, ran))
            return false;
        rdma_take_run(run, ran);
    }
    return true;
}

static void ask_checks(struct job_run *run)
{
    struct rdma_state *state = run->state;

    for (int from = state->now->from; from <= transfer_last_from(state->now); from++) {
        for (size_t i = 0; i < run->job->lane_count; i++) {
            state->rails[i].pattern = state->lanes[i].ends[from].pattern;
            state->rails[i].bytes = state->lanes[i].ends[from].measured.pass_bytes;
        }
        ask(run, !from, MESSAGE_RDMA_CHECK,
            (struct rdma_step){.both_ways = transfer_is_both_ways(state->now)});
    }
}

static void on_ran(struct job_run *run)
{
    struct rdma_state *state = run->state;
    const struct transfer *next;

    if (!take_runs(run))
        return;
    next = following(run, state->now);
    ask_checks(run);
    if (transfer_is_bandwidth(state->now) && !transfer_is_both_ways(state->now) &&
        state->pass < UNTIMED_PASSES && any_active(run)) {
        ask_pass_fill(run);
        return;
    }
    if (next && any_active(run))
        ask_fills(run, next, transfer_is_bandwidth(state->now));
    else
        ask_closes(run);
    job_run_then(run, on_checked);
}

static void on_reached(struct job_run *run)
{
    struct rdma_state *state = run->state;

    if (!rdma_take(run, initiator_of(state, state->from), 0))
        return;
    for (size_t i = 0; i < run->job->lane_count; i++)
        if (state->rails[i].active)
            rdma_add_sample(run, i);
}

/* Whatever the duration, the first request is posted and waited for, and that is enough. */
static void start_reach(struct job_run *run)
{
    const struct rdma_state *state = run->state;

    if (!any_active(run))
        return;
    ask(run, initiator_of(state, state->from), MESSAGE_RDMA_RUN,
        (struct rdma_step){.test = state->now->verb, .duration_ms = 1});
    job_run_then(run, on_reached);
}

static void on_connected(struct job_run *run)
{
    struct rdma_state *state = run->state;
    const size_t connects[2] = {state->confirming ? 2 : 1, 1};

    for (int side = 0; side < 2; side++) {
        for (size_t n = 0; n < connects[side]; n++) {
            const struct rdma_outcome *connected = rdma_take(run, side, n);

            if (!connected)
                return;
            for (size_t i = 0; i < run->job->lane_count; i++)
                state->lanes[i].ends[side].connect_ms += connected[i].elapsed_ms;
        }
    }
    if (run->job->reach)
        start_reach(run);
    else
        start_next(run, connects);
}

static void on_opened(struct job_run *run)
{
    struct rdma_outcome *const opened[2] = {rdma_reply(run, 0, 0), rdma_reply(run, 1, 0)};
    struct rdma_state *state = run->state;

    if (!opened[0] || !opened[1])
        return;
    for (size_t i = 0; i < run->job->lane_count; i++)
        for (int side = 0; side < 2; side++)
            rdma_take_opened(run, i, side, &opened[side][i]);
    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; i < run->job->lane_count; i++)
            state->rails[i].peer = state->lanes[i].ends[!side].endpoint;
        ask(run, side, MESSAGE_RDMA_CONNECT, (struct rdma_step){0});
    }
    for (size_t i = 0; i < run->job->lane_count; i++) /* They were borrowed. */
        schema_init(&rdma_endpoint_schema, &state->rails[i].peer);
    if (state->confirming)
        ask(run, 0, MESSAGE_RDMA_CONNECT, (struct rdma_step){.confirm = true});
    if (!run->job->reach)
        ask_fills(run, state->now, false);
    job_run_then(run, on_connected);
}

/* The first address of the port's interfaces in one family, with its prefix length, or NULL. */
static const char *find_address(const struct job *job, size_t lane, int side, bool ipv6)
{
    const struct node_facts *node = job->facts[side];
    const struct port_facts *port = job->lanes[lane].ends[side].port;

    for (size_t i = 0; i < node->netdev_count; i++) {
        const struct netdev_facts *netdev = &node->netdevs[i];

        for (size_t a = 0; a < netdev->addresses.count; a++)
            if (strings_contain(&port->netdevs, netdev->name) &&
                (strchr(netdev->addresses.items[a], ':') != NULL) == ipv6)
                return netdev->addresses.items[a];
    }
    return NULL;
}

/* Both ends get one, of the same family, or neither does. */
static char *cm_address(const struct job *job, size_t lane, int side)
{
    const struct job_end *ends = job->lanes[lane].ends;

    for (int ipv6 = 0; ipv6 < 2 && ends[0].card->iwarp && ends[1].card->iwarp; ipv6++) {
        const char *own = find_address(job, lane, side, ipv6);

        if (own && find_address(job, lane, !side, ipv6))
            return xstrndup(own, strcspn(own, "/"));
    }
    return NULL;
}

/* It borrows from the job, but the caller frees `cm_address`. */
static struct rdma_port describe_port(const struct job *job, const struct settings *settings,
                                      size_t lane, int side, bool *on_gpu)
{
    const struct job_end *end = &job->lanes[lane].ends[side];
    bool by_index = settings->gid_index != UNKNOWN;
    struct rdma_port port = {.hca = end->card->name,
                             .port = end->port->port,
                             .gid_index = by_index ? settings->gid_index : end->gid_index,
                             .cm_address = cm_address(job, lane, side),
                             .tos = traffic_class_tos(job, settings, lane, side)};
    struct placement places[2];

    if (!by_index && end->port->link_layer == LINK_INFINIBAND)
        port.gid_index = UNKNOWN; /* The agent looks for a GID that routers know. */
    for (size_t i = 0; i < end->port->gid_count && !by_index; i++) {
        const struct gid_facts *gid = &end->port->gids[i];

        if (gid->index == end->gid_index &&
            (gid->type == GID_ROCE_V1 || gid->type == GID_ROCE_V2)) {
            port.gid = gid->gid;
            port.roce_v2 = gid->type == GID_ROCE_V2;
        }
    }
    routing_place(job, lane, job->reach ? MEMORY_HOST : settings->memory, places);
    port.numa = places[side].numa;
    port.gpu = places[side].gpu;
    port.gpu_turn = places[side].gpu_turn;
    *on_gpu = places[side].on_gpu;
    return port;
}

static void ask_open(struct job_run *run, int side)
{
    const struct settings *settings = run->settings;
    struct rdma_port ports[RDMA_RAILS_MAX];
    struct rdma_open open = {.side = side,
                             .size_bytes = size_bytes(run),
                             .qps = run->job->reach ? 1 : settings->qps,
                             .sl = traffic_class_sl(run->job, settings, side),
                             .pkey = settings->pkey,
                             .ports = ports,
                             .port_count = run->job->lane_count,
                             .reach = run->job->reach};

    for (size_t i = 0; i < open.port_count; i++)
        ports[i] = describe_port(run->job, settings, i, side, &open.on_gpu);
    job_run_ask(run, side, &(struct message){.kind = MESSAGE_RDMA_OPEN, .body.rdma_open = open},
                setup_ms(run) + (open.on_gpu ? RDMA_GPU_START_MS : 0));
    for (size_t i = 0; i < open.port_count; i++)
        free(ports[i].cm_address);
}

static void start(struct job_run *run)
{
    struct rdma_state *state = run->state = rdma_state_create(run->job->lane_count);
    uint64_t seed = uv_hrtime();

    state->now = state->next = seek(run, transfers);
    assert(state->now && run->job->lane_count <= RDMA_RAILS_MAX);
    uv_random(NULL, NULL, &seed, sizeof seed, 0, NULL);
    state->soak_end_ms = clock_now_ms() + run->job->soak_ms;
    state->next_pattern = (int64_t)(seed >> 2);
    for (int side = 0; side < 2; side++)
        ask_open(run, side);
    job_run_then(run, on_opened);
}

static void finish(struct job_run *run)
{
    struct rdma_state *state = run->state;

    if (state->next)
        ask_closes(run);
    rdma_add_figures(run);
    rdma_state_destroy(state, run->job->lane_count);
}

const struct check_ops rdma_ops = {start, finish};
