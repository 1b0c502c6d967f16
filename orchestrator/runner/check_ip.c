/* The checks of protocol/ip.h, as turns of serve, drive and stop. A lane that fails leaves the
 * later ones. */
#include <stdlib.h>
#include <string.h>

#include "runner/exchange.h"
#include "runner/ip_memory.h"
#include "runner/ip_sample.h"
#include "runner/rdma_class.h"

enum {
    BUSY_TRIES = 3
};

static const struct plan {
    enum test test;
    enum ip_test wire;
    int default_ms;
    bool both_ways;    /* at once */
    bool lane_by_lane; /* since they may share an interface, and do share the cores */
} plans[] = {
    {TEST_PING, IP_PING, .both_ways = true},
    {TEST_PING_MTU, IP_PING_MTU, .both_ways = true},
    {TEST_IPERF3, IP_IPERF3, TCP_DURATION_MS, .lane_by_lane = true},
    {TEST_TCP, IP_TCP, TCP_DURATION_MS, .lane_by_lane = true},
    {TEST_RPING, IP_RPING},
    {TEST_UCMATOSE, IP_UCMATOSE},
    {TEST_TAG_LAT, IP_TAG_LAT, 2000},
    {TEST_TAG_BW, IP_TAG_BW, 2000},
};

struct turn {
    const struct plan *plan;
    bool from[2]; /* the ends that drive */
    size_t first_lane, lane_count;
};

struct ip_state {
    struct turn *turns;
    size_t turn_count, at;
    int tries;
    bool failed[IP_LANES_MAX];
    struct ip_results served[2], driven[2]; /* by the end that the data comes from */
};

static exchange_step_fn serve;

static const struct turn *turn_of(const struct exchange *x)
{
    const struct ip_state *state = x->state;

    return &state->turns[state->at];
}

static char *bare_address(const char *address)
{
    return xstrndup(address, strcspn(address, "/"));
}

static void describe_lane(const struct job_lane *lane, int side, const struct ip_result *served,
                          struct ip_lane *out)
{
    const struct job_end *end = &lane->ends[side];

    out->active = !served || served->symptom == IP_FINE;
    out->netdev = xstrdup(end->netdev->name);
    out->address = bare_address(end->address);
    out->peer = bare_address(lane->ends[!side].address);
    if (lane->ends[!side].primary)
        out->peer_primary = bare_address(lane->ends[!side].primary);
    out->mtu_bytes = ip_lane_mtu_bytes(lane);
    out->link_gbps = ip_lane_gbps(lane);
    if (end->card) {
        out->hca = xstrdup(end->card->name);
        out->hca_port = end->port->port;
        out->gid_index = end->gid_index;
    }
    out->login_port = served ? served->login_port : UNKNOWN;
    for (size_t i = 0; served && i < served->listener_count; i++)
        *APPEND(out->listeners, out->listener_count) = served->listeners[i];
}

static void place_buffers(const struct exchange *x, size_t lane, int side, struct ip_lane *out)
{
    struct placement place = ip_memory_place(x->job, lane, side, x->settings->memory);

    out->on_gpu = place.on_gpu;
    out->gpu = xstrdup(place.gpu);
    out->gpu_turn = place.gpu_turn;
}

/* ip-drive if `served` is given, else ip-serve. */
static void ask(struct exchange *x, int side, const struct ip_results *served)
{
    const struct settings *settings = x->settings;
    const struct ip_state *state = x->state;
    const struct turn *turn = turn_of(x);
    struct message request = {.kind = served ? MESSAGE_IP_DRIVE : MESSAGE_IP_SERVE};
    struct ip_step *step = &request.body.ip_step;
    int gpu_ms = 0;

    *step = (struct ip_step){turn->plan->wire, turn->plan->default_ms, settings->tos, settings->sl,
                             settings->pkey};
    if (x->job->check == CHECK_RDMACM || x->job->check == CHECK_UCX) {
        step->tos = rdma_class_tos(x->job, settings, turn->first_lane, side);
        step->sl = rdma_class_sl(x->job, settings, side);
    }
    if (step->duration_ms && settings->duration_ms >= 0)
        step->duration_ms = settings->duration_ms;
    for (size_t i = 0; i < turn->lane_count; i++) {
        struct ip_lane *lane = APPEND(step->lanes, step->lane_count);

        schema_init(&ip_lane_schema, lane);
        if (!state->failed[turn->first_lane + i])
            describe_lane(&x->job->lanes[turn->first_lane + i], side,
                          served ? &served->lanes[i] : NULL, lane);
        if (lane->active && step->test == IP_TCP)
            place_buffers(x, turn->first_lane + i, side, lane);
        gpu_ms += lane->on_gpu ? IP_GPU_START_MS : 0;
    }
    exchange_ask(x, side, &request,
                 gpu_ms + (served ? step->duration_ms + IP_DRIVE_EXTRA_MS
                                  : (int)(turn->lane_count + 1) * IP_LANE_SETUP_MS));
    message_free(&request);
}

static void ask_stop(struct exchange *x, int side)
{
    exchange_ask(x, side, &(struct message){.kind = MESSAGE_IP_STOP},
                 (int)x->job->lane_count * IP_LANE_SETUP_MS);
}

/* The reply of that side, or NULL if the job broke. */
static struct ip_results *reply_of(struct exchange *x, int side)
{
    struct ip_results *reply = &exchange_reply(x, side, 0)->ip_results;

    if (reply->lane_count == turn_of(x)->lane_count)
        return reply;
    exchange_break(x, "an agent answered for another number of lanes");
    return NULL;
}

static bool keep_reply(struct exchange *x, int side, struct ip_results *kept)
{
    struct ip_results *reply = reply_of(x, side);

    if (!reply)
        return false;
    schema_free(&ip_results_schema, kept);
    *kept = *reply;
    *reply = (struct ip_results){0};
    return true;
}

static bool has_lane_left(const struct ip_state *state, const struct turn *turn)
{
    for (size_t i = 0; i < turn->lane_count; i++)
        if (!state->failed[turn->first_lane + i])
            return true;
    return false;
}

static void go_to_next_turn(struct exchange *x)
{
    struct ip_state *state = x->state;

    state->tries = 0;
    do
        state->at++;
    while (state->at < state->turn_count && !has_lane_left(state, turn_of(x)));
    if (state->at < state->turn_count)
        exchange_then(x, serve);
}

static void sample_lane(struct exchange *x, size_t i)
{
    struct ip_state *state = x->state;
    const struct turn *turn = turn_of(x);
    size_t lane = turn->first_lane + i;

    for (int from = 0; from < 2; from++) {
        struct ip_accounts accounts;
        struct sample *sample;

        if (!turn->from[from])
            continue;
        accounts = (struct ip_accounts){
            .lane = &x->job->lanes[lane],
            .served = &state->served[from].lanes[i],
            .driven = &state->driven[from].lanes[i],
            .stopped = &exchange_reply(x, !from, 0)->ip_results.lanes[i],
            .driven_back = turn->from[!from] ? &state->driven[!from].lanes[i] : NULL,
        };
        sample = exchange_sample(x, lane, turn->plan->test, from);
        ip_sample_fill(&accounts, sample);
        state->failed[lane] |= sample->outcome != OUTCOME_MEASURED;
    }
}

static bool met_a_stranger(const struct ip_state *state, const struct turn *turn)
{
    for (int from = 0; from < 2; from++)
        for (size_t i = 0; turn->from[from] && i < turn->lane_count; i++)
            if (state->driven[from].lanes[i].symptom == IP_BUSY)
                return true;
    return false;
}

/* Some servers take whoever comes first, such as a port scanner, and then listen no more. */
static bool lost_its_server(struct exchange *x)
{
    const struct ip_state *state = x->state;
    const struct turn *turn = turn_of(x);

    for (int from = 0; from < 2; from++)
        for (size_t i = 0; turn->from[from] && i < turn->lane_count; i++)
            if (state->served[from].lanes[i].listener_count &&
                state->driven[from].lanes[i].symptom == IP_CLOSED &&
                !exchange_reply(x, !from, 0)->ip_results.lanes[i].listening)
                return true;
    return false;
}

static void conclude(struct exchange *x)
{
    struct ip_state *state = x->state;
    const struct turn *turn = turn_of(x);

    for (int from = 0; from < 2; from++)
        if (turn->from[from] && !reply_of(x, !from))
            return;
    if (met_a_stranger(state, turn)) {
        if (++state->tries < BUSY_TRIES)
            exchange_then(x, serve);
        else
            exchange_break(x, "%d times, the %s server was busy with another client", BUSY_TRIES,
                           test_name(turn->plan->test));
        return;
    }
    if (lost_its_server(x) && ++state->tries < BUSY_TRIES) {
        exchange_then(x, serve);
        return;
    }
    for (size_t i = 0; i < turn->lane_count; i++)
        if (!state->failed[turn->first_lane + i])
            sample_lane(x, i);
    go_to_next_turn(x);
}

static void stop(struct exchange *x)
{
    struct ip_state *state = x->state;

    for (int from = 0; from < 2; from++)
        if (turn_of(x)->from[from] && keep_reply(x, from, &state->driven[from]))
            ask_stop(x, !from);
    exchange_then(x, conclude);
}

static void drive(struct exchange *x)
{
    struct ip_state *state = x->state;

    for (int from = 0; from < 2; from++)
        if (turn_of(x)->from[from] && keep_reply(x, !from, &state->served[from]))
            ask(x, from, &state->served[from]);
    exchange_then(x, stop);
}

static void serve(struct exchange *x)
{
    for (int from = 0; from < 2; from++)
        if (turn_of(x)->from[from])
            ask(x, !from, NULL);
    exchange_then(x, drive);
}

static void add_turns(struct ip_state *state, const struct job *job, const struct plan *plan)
{
    size_t width = plan->lane_by_lane ? 1 : job->lane_count;

    for (size_t lane = 0; lane < job->lane_count; lane += width) {
        *APPEND(state->turns, state->turn_count) =
            (struct turn){plan, {true, plan->both_ways && !job->one_way}, lane, width};
        if (!plan->both_ways && !job->one_way)
            *APPEND(state->turns, state->turn_count) =
                (struct turn){plan, {false, true}, lane, width};
    }
}

static void finish(struct exchange *x)
{
    struct ip_state *state = x->state;

    for (int side = 0; side < 2; side++) {
        ask_stop(x, side);
        schema_free(&ip_results_schema, &state->served[side]);
        schema_free(&ip_results_schema, &state->driven[side]);
    }
    free(state->turns);
}

static void start(struct exchange *x)
{
    struct ip_state *state = x->state;

    for (size_t i = 0; i < COUNT_OF(plans); i++)
        if (test_check(plans[i].test) == x->job->check && x->job->tests >> plans[i].test & 1)
            add_turns(state, x->job, &plans[i]);
    if (x->job->check == CHECK_IPERF3 && x->settings->memory != MEMORY_HOST)
        strings_add(&x->result.notes,
                    "iperf3 cannot use GPU memory, so it ran in host memory; the tcp check can");
    if (state->turn_count) {
        serve(x);
        return;
    }
    for (int side = 0; side < 2; side++) /* A job ends only with a reply. */
        ask_stop(x, side);
}

const struct check_ops ip_check_ops = {sizeof(struct ip_state), start, finish};
