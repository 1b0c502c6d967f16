#include "runner/check_ip.h"

#include <stdlib.h>
#include <string.h>

#include "runner/ip_sample.h"
#include "runner/traffic_class.h"

enum {
    BUSY_TRIES = 3
};

static const struct plan {
    enum test test;
    enum ip_test agent_test;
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

static job_run_step_fn serve;

static const struct turn *turn_of(const struct job_run *run)
{
    const struct ip_state *state = run->state;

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

static const struct hca_facts *card_under(const struct node_facts *node,
                                          const struct netdev_facts *netdev)
{
    static const struct hca_facts plain_nic = {.numa = UNKNOWN};

    for (size_t i = 0; netdev->hca && i < node->hca_count; i++)
        if (text_equal(node->hcas[i].name, netdev->hca))
            return &node->hcas[i];
    return &plain_nic;
}

struct placement check_ip_place(const struct job *job, size_t lane, int side, enum memory memory)
{
    struct job_lane network = job->lanes[lane];
    struct node_facts nodes[2];
    struct placement places[2];

    for (int end = 0; end < 2; end++) {
        network.ends[end].card = card_under(job->facts[end], network.ends[end].netdev);
        nodes[end] = *job->facts[end];
        nodes[end].hca_count = 0; /* Networks run one at a time, so GPUs need not be dealt out. */
    }
    routing_place(
        &(struct job){.facts = {&nodes[0], &nodes[1]}, .lanes = &network, .lane_count = 1}, 0,
        memory, places);
    return places[side];
}

static void place_buffers(const struct job_run *run, size_t lane, int side, struct ip_lane *out)
{
    struct placement place = check_ip_place(run->job, lane, side, run->settings->memory);

    out->on_gpu = place.on_gpu;
    out->gpu = xstrdup(place.gpu);
    out->gpu_turn = place.gpu_turn;
}

/* ip-drive if `served` is given, else ip-serve. */
static void ask(struct job_run *run, int side, const struct ip_results *served)
{
    const struct settings *settings = run->settings;
    const struct ip_state *state = run->state;
    const struct turn *turn = turn_of(run);
    struct message request = {.kind = served ? MESSAGE_IP_DRIVE : MESSAGE_IP_SERVE};
    struct ip_step *step = &request.body.ip_step;
    int gpu_ms = 0;

    *step = (struct ip_step){turn->plan->agent_test, turn->plan->default_ms, settings->tos,
                             settings->sl, settings->pkey};
    if (check_rows[run->job->check].traffic == TRAFFIC_RAIL_TOOL) {
        step->tos = traffic_class_tos(run->job, settings, turn->first_lane, side);
        step->sl = traffic_class_sl(run->job, settings, side);
    }
    if (step->duration_ms && settings->duration_ms >= 0)
        step->duration_ms = settings->duration_ms;
    else
        step->until_steady = check_rows[run->job->check].traffic == TRAFFIC_STREAM;
    for (size_t i = 0; i < turn->lane_count; i++) {
        struct ip_lane *lane = APPEND(step->lanes, step->lane_count);

        schema_init(&ip_lane_schema, lane);
        if (!state->failed[turn->first_lane + i])
            describe_lane(&run->job->lanes[turn->first_lane + i], side,
                          served ? &served->lanes[i] : NULL, lane);
        if (lane->active && step->test == IP_TCP)
            place_buffers(run, turn->first_lane + i, side, lane);
        gpu_ms += lane->on_gpu ? IP_GPU_START_MS : 0;
    }
    job_run_ask(run, side, &request,
                gpu_ms + (served ? step->duration_ms + IP_DRIVE_EXTRA_MS
                                 : (int)(turn->lane_count + 1) * IP_LANE_SETUP_MS));
    message_free(&request);
}

static void ask_stop(struct job_run *run, int side)
{
    job_run_ask(run, side, &(struct message){.kind = MESSAGE_IP_STOP},
                (int)run->job->lane_count * IP_LANE_SETUP_MS);
}

/* The reply of that side, or NULL if the job broke. */
static struct ip_results *reply_of(struct job_run *run, int side)
{
    struct ip_results *reply = &job_run_reply(run, side, 0)->ip_results;

    if (reply->lane_count == turn_of(run)->lane_count)
        return reply;
    job_run_break(run, "an agent answered for another number of lanes");
    return NULL;
}

static bool keep_reply(struct job_run *run, int side, struct ip_results *kept)
{
    struct ip_results *reply = reply_of(run, side);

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

static void go_to_next_turn(struct job_run *run)
{
    struct ip_state *state = run->state;

    state->tries = 0;
    do
        state->at++;
    while (state->at < state->turn_count && !has_lane_left(state, turn_of(run)));
    if (state->at < state->turn_count)
        job_run_then(run, serve);
}

static void sample_lane(struct job_run *run, size_t i)
{
    struct ip_state *state = run->state;
    const struct turn *turn = turn_of(run);
    size_t lane = turn->first_lane + i;

    for (int from = 0; from < 2; from++) {
        struct ip_replies replies;
        struct sample *sample;

        if (!turn->from[from])
            continue;
        replies = (struct ip_replies){
            .lane = &run->job->lanes[lane],
            .served = &state->served[from].lanes[i],
            .driven = &state->driven[from].lanes[i],
            .stopped = &job_run_reply(run, !from, 0)->ip_results.lanes[i],
            .driven_back = turn->from[!from] ? &state->driven[!from].lanes[i] : NULL,
        };
        sample = job_run_sample(run, lane, turn->plan->test, from);
        ip_sample_fill(&replies, sample);
        state->failed[lane] |= sample->outcome != OUTCOME_MEASURED;
    }
}

static bool server_was_busy(const struct ip_state *state, const struct turn *turn)
{
    for (int from = 0; from < 2; from++)
        for (size_t i = 0; turn->from[from] && i < turn->lane_count; i++)
            if (state->driven[from].lanes[i].symptom == IP_BUSY)
                return true;
    return false;
}

/* Some servers take whoever comes first, such as a port scanner, and then listen no more. */
static bool lost_its_server(struct job_run *run)
{
    const struct ip_state *state = run->state;
    const struct turn *turn = turn_of(run);

    for (int from = 0; from < 2; from++)
        for (size_t i = 0; turn->from[from] && i < turn->lane_count; i++)
            if (state->served[from].lanes[i].listener_count &&
                state->driven[from].lanes[i].symptom == IP_CLOSED &&
                !job_run_reply(run, !from, 0)->ip_results.lanes[i].listening)
                return true;
    return false;
}

static void conclude(struct job_run *run)
{
    struct ip_state *state = run->state;
    const struct turn *turn = turn_of(run);

    for (int from = 0; from < 2; from++)
        if (turn->from[from] && !reply_of(run, !from))
            return;
    if (server_was_busy(state, turn)) {
        if (++state->tries < BUSY_TRIES)
            job_run_then(run, serve);
        else
            job_run_break(run, "%d times, the %s server was busy with another client", BUSY_TRIES,
                          test_name(turn->plan->test));
        return;
    }
    if (lost_its_server(run) && ++state->tries < BUSY_TRIES) {
        job_run_then(run, serve);
        return;
    }
    for (size_t i = 0; i < turn->lane_count; i++)
        if (!state->failed[turn->first_lane + i])
            sample_lane(run, i);
    go_to_next_turn(run);
}

static void stop(struct job_run *run)
{
    struct ip_state *state = run->state;

    for (int from = 0; from < 2; from++)
        if (turn_of(run)->from[from] && keep_reply(run, from, &state->driven[from]))
            ask_stop(run, !from);
    job_run_then(run, conclude);
}

static void drive(struct job_run *run)
{
    struct ip_state *state = run->state;

    for (int from = 0; from < 2; from++)
        if (turn_of(run)->from[from] && keep_reply(run, !from, &state->served[from]))
            ask(run, from, &state->served[from]);
    job_run_then(run, stop);
}

static void serve(struct job_run *run)
{
    for (int from = 0; from < 2; from++)
        if (turn_of(run)->from[from])
            ask(run, !from, NULL);
    job_run_then(run, drive);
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

static void finish(struct job_run *run)
{
    struct ip_state *state = run->state;

    for (int side = 0; side < 2; side++) {
        ask_stop(run, side);
        schema_free(&ip_results_schema, &state->served[side]);
        schema_free(&ip_results_schema, &state->driven[side]);
    }
    free(state->turns);
    free(state);
}

static void start(struct job_run *run)
{
    struct ip_state *state = run->state = xcalloc(1, sizeof *state);

    for (size_t i = 0; i < COUNT_OF(plans); i++)
        if (test_check(plans[i].test) == run->job->check && run->job->tests >> plans[i].test & 1)
            add_turns(state, run->job, &plans[i]);
    if (run->job->check == CHECK_IPERF3 && run->settings->memory != MEMORY_HOST)
        strings_add(&run->result.notes,
                    "iperf3 cannot use GPU memory, so it ran in host memory; the tcp check can");
    if (state->turn_count) {
        serve(run);
        return;
    }
    for (int side = 0; side < 2; side++) /* A job ends only with a reply. */
        ask_stop(run, side);
}

const struct check_ops ip_check_ops = {start, finish};
