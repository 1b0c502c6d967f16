#include "tests/fleet/answers.h"

#include <math.h>
#include <stdlib.h>

#include "common/steady.h"
#include "tests/fleet/machine.h"
#include "tests/fleet/rails.h"

#define TCP_PAYLOAD_SHARE 0.98

enum {
    ROUND_TRIP_MS = 2,
    DISCOVERY_MS = 200,
    TOOLS_MS = 3000,
    BUSY_WATCH_MS = 2200, /* an agent that sees traffic looks again */
    PING_MS = 400,        /* three, 0.2 s apart; those of the full MTU go at once */
    PING_DEADLINE_MS = 2000,
    IPERF3_START_MS = 300,
    IPERF3_RAMP_MS = 1000,
    IPERF3_PROCESSES = 2,
    IPERF3_STREAMS = 40,
    SSH_PORT = 22, /* which an agent tells after a login by SSH, the usual way */
};

struct answers {
    const struct cluster *cluster;
    struct traffic *traffic;
    struct rails *rails;
    enum counter_set counters;
    struct service {
        size_t lane_count;
        uint64_t active; /* a bit for each lane */
    } * services;
};

struct answers *answers_create(const struct cluster *cluster, struct traffic *traffic,
                               enum counter_set counters)
{
    struct answers *answers = xcalloc(1, sizeof *answers);

    *answers =
        (struct answers){cluster, traffic, rails_create(cluster, traffic, counters), counters,
                         xcalloc((size_t)cluster->scenario.nodes, sizeof(struct service))};
    return answers;
}

void answers_destroy(struct answers *answers)
{
    rails_destroy(answers->rails);
    free(answers->services);
    free(answers);
}

void answers_drop(struct answers *answers, int node, double now_ms)
{
    rails_drop(answers->rails, node, now_ms);
}

static void read_port(const struct answers *answers, int node, const struct watch *watch, size_t i,
                      double now_ms, struct counters *out)
{
    double counts[COUNT_KINDS] = {0};
    int rail;

    if (!machine_find_hca(watch->ports[i].hca, &rail))
        return;
    if (rail != UNCABLED && rail != FRONT_END)
        traffic_counts(answers->traffic, node * RAILS + rail, now_ms, counts);
    mlx5_read(counts, NULL, watch->for_users ? COUNTERS_OF_TRAFFIC : answers->counters, out);
}

static double begin_watch(const struct answers *answers, int node, const struct watch *watch,
                          double now_ms, struct activity *out)
{
    bool sees_job = watch->for_users && answers->cluster->scenario.job > 0;

    if (sees_job)
        *APPEND(out->users, out->user_count) =
            (struct device_user){HOLDING_QUEUE_PAIRS, 4 * RAILS, 40000 + node, xstrdup("python3")};
    for (size_t i = 0; i < watch->port_count; i++) {
        struct port_window *window = APPEND(out->ports, out->port_count);

        window->elapsed_ms = -now_ms;
        read_port(answers, node, watch, i, now_ms, &window->before);
    }
    return watch->port_count ? watch->window_ms + (sees_job ? BUSY_WATCH_MS : 0) : 0;
}

static void finish_watch(const struct answers *answers, int node, const struct watch *watch,
                         double now_ms, struct activity *out)
{
    for (size_t i = 0; i < watch->port_count; i++) {
        out->ports[i].elapsed_ms += now_ms;
        read_port(answers, node, watch, i, now_ms, &out->ports[i].after);
    }
}

static void add_lanes(struct ip_results *out, size_t count)
{
    while (out->lane_count < count)
        schema_init(&ip_result_schema, APPEND(out->lanes, out->lane_count));
}

static bool is_ping(enum ip_test test)
{
    return test == IP_PING || test == IP_PING_MTU;
}

static void serve(struct service *service, const struct ip_step *step, struct ip_results *out)
{
    *service = (struct service){step->lane_count};
    for (size_t i = 0; i < step->lane_count; i++) {
        struct ip_result *result = &out->lanes[i];

        if (!step->lanes[i].active)
            continue;
        service->active |= UINT64_C(1) << i;
        result->login_port = SSH_PORT;
        for (int n = 0; step->test == IP_IPERF3 && n < IPERF3_PROCESSES; n++)
            APPEND(result->listeners, result->listener_count)->port = 40721 + n;
    }
}

static void stop(struct service *service, struct ip_results *out)
{
    add_lanes(out, service->lane_count);
    for (size_t i = 0; i < service->lane_count; i++)
        out->lanes[i].listening = service->active >> i & 1;
    *service = (struct service){0};
}

/* The agent's own rule, on the model's ramp: the share of the full rate that it finds, or NAN. */
static double iperf3_steady_share(void)
{
    double shares[STEADY_INTERVALS];

    for (int i = 0; i < STEADY_INTERVALS; i++) {
        double from_ms = (STEADY_FIRST_INTERVAL + i) * STEADY_INTERVAL_MS;
        double to_ms = from_ms + STEADY_INTERVAL_MS;

        shares[i] = (to_ms * traffic_ramp_share(IPERF3_RAMP_MS, to_ms) -
                     from_ms * traffic_ramp_share(IPERF3_RAMP_MS, from_ms)) /
                    STEADY_INTERVAL_MS;
    }
    return steady_mean(shares);
}

/* Returns how long it takes. The front end has no faults. */
static double drive_lane(struct answers *answers, const struct ip_step *step,
                         const struct ip_lane *lane, double now_ms, struct ip_result *out)
{
    int node = 0, rail = FRONT_END, peer = 0, peer_rail = 0;
    bool reaches = machine_find_address(answers->cluster, lane->address, &node, &rail) &&
                   machine_find_address(answers->cluster, lane->peer, &peer, &peer_rail) &&
                   rail == peer_rail;
    bool steady = step->until_steady && !isnan(iperf3_steady_share());
    double seconds = steady ? STEADY_RUN_S : fmax(1, ceil(step->duration_ms / 1000.0));

    if (reaches && rail != FRONT_END)
        reaches =
            traffic_reaches(answers->traffic, node * RAILS + rail, peer * RAILS + rail, now_ms);
    if (is_ping(step->test)) {
        ip_result_note(out, IP_SENT_PACKETS, reaches ? 3 : 10);
        ip_result_note(out, IP_LOSS_PERCENT, reaches ? 0 : 100);
        ip_result_note(out, IP_SIZE_BYTES, step->test == IP_PING ? 84 : lane->mtu_bytes);
    }
    if (!reaches) {
        ip_result_fail(out, IP_UNREACHABLE, "no reply to 10 pings");
        return PING_DEADLINE_MS;
    }
    if (is_ping(step->test)) {
        out->latency_us = 20 + (node + peer + rail) % 20;
        ip_result_note(out, IP_MAX_LATENCY_US, out->latency_us + 9);
        return step->test == IP_PING ? PING_MS : 0;
    }
    out->gbps =
        lane->link_gbps * TCP_PAYLOAD_SHARE * traffic_ramp_share(IPERF3_RAMP_MS, seconds * 1000);
    ip_result_note(out, IP_ELAPSED_MS, seconds * 1000);
    ip_result_note(out, IP_PATH_MTU_BYTES, lane->mtu_bytes);
    ip_result_note(out, IP_SENDER_CORE_PERCENT, 25);
    ip_result_note(out, IP_RECEIVER_CORE_PERCENT, 50);
    ip_result_note(out, IP_PROCESSES, IPERF3_PROCESSES);
    ip_result_note(out, IP_RECEIVED_BYTES, round(out->gbps * 1e9 / 8 * seconds));
    ip_result_note(out, IP_RETRANSMITS, 0);
    ip_result_note(out, IP_SENDER_CPU_PERCENT, 50);
    ip_result_note(out, IP_RECEIVER_CPU_PERCENT, 100);
    ip_result_note(out, IP_STREAMS, IPERF3_STREAMS);
    if (steady)
        out->gbps = lane->link_gbps * TCP_PAYLOAD_SHARE * iperf3_steady_share();
    return seconds * 1000 + IPERF3_START_MS;
}

static double begin_ip(struct answers *answers, int node, const struct message *request,
                       double now_ms, struct ip_results *out, struct error *err)
{
    const struct ip_step *step = &request->body.ip_step;
    double longest_ms = 0;

    if (step->lane_count > IP_LANES_MAX)
        return error_set(err, "more than %d lanes", IP_LANES_MAX);
    if (!is_ping(step->test) && step->test != IP_IPERF3)
        return error_set(err, "the scripted fleet has only ping and iperf3");
    add_lanes(out, step->lane_count);
    if (request->kind == MESSAGE_IP_SERVE)
        serve(&answers->services[node], step, out);
    for (size_t i = 0; request->kind == MESSAGE_IP_DRIVE && i < step->lane_count; i++)
        if (step->lanes[i].active)
            longest_ms = fmax(longest_ms,
                              drive_lane(answers, step, &step->lanes[i], now_ms, &out->lanes[i]));
    return longest_ms;
}

static double begin(struct answers *answers, int node, const struct message *request, double now_ms,
                    union message_body *reply, struct error *err)
{
    switch (request->kind) {
    case MESSAGE_DISCOVER:
        return DISCOVERY_MS + fmax(0, request->body.discovery_request.pause_ms);
    case MESSAGE_TOOLS:
        return TOOLS_MS;
    case MESSAGE_PROGRAMS:
        strings_add(&reply->ip_programs.names, "ping");
        strings_add(&reply->ip_programs.names, "iperf3");
        return 0;
    case MESSAGE_WATCH:
        return begin_watch(answers, node, &request->body.watch, now_ms, &reply->activity);
    case MESSAGE_IP_SERVE:
    case MESSAGE_IP_DRIVE:
        return begin_ip(answers, node, request, now_ms, &reply->ip_results, err);
    case MESSAGE_IP_STOP:
        stop(&answers->services[node], &reply->ip_results);
        return 0;
    default:
        if (message_reply_kind(request->kind) == MESSAGE_RDMA_OUTCOMES)
            return rails_begin(answers->rails, node, request, now_ms, err);
        return error_set(err, "the scripted fleet does not play it");
    }
}

double answers_begin(struct answers *answers, int node, const struct message *request,
                     double now_ms, struct message *reply)
{
    struct error err;
    double work_ms;

    message_init(reply, message_reply_kind(request->kind));
    work_ms = begin(answers, node, request, now_ms, &reply->body, &err);
    if (work_ms < 0) {
        message_free(reply);
        message_init(reply, MESSAGE_REFUSED);
        reply->body.note.text = xasprintf("%s: %s", message_kind_name(request->kind), err.text);
    }
    reply->id = request->id;
    return fmax(0, work_ms) + ROUND_TRIP_MS;
}

void answers_finish(struct answers *answers, int node, const struct message *request, double now_ms,
                    struct message *reply, struct strings *log)
{
    switch (reply->kind) {
    case MESSAGE_FACTS:
        machine_facts(answers->cluster, node, &reply->body.facts);
        strings_addf(log, "discover: %zu HCAs", reply->body.facts.hca_count);
        break;
    case MESSAGE_TOOL_RESULTS:
        machine_tools(answers->cluster, node, &reply->body.tool_results);
        break;
    case MESSAGE_ACTIVITY:
        finish_watch(answers, node, &request->body.watch, now_ms, &reply->body.activity);
        break;
    case MESSAGE_RDMA_OUTCOMES:
        rails_finish(answers->rails, node, request, now_ms, &reply->body.rdma_outcomes, log);
        break;
    default:
        break;
    }
}
