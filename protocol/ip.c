#include "protocol/ip.h"

#include <math.h>
#include <stdlib.h>

const char *const ip_test_names[] = {"ping",     "ping-mtu", "iperf3", "tcp", "rping",
                                     "ucmatose", "tag_lat",  "tag_bw", NULL};

static const char *const symptom_words[] = {"",        "unsupported", "setup",       "tool",
                                            "limited", "misrouted",   "unreachable", "closed",
                                            "busy",    "failed",      "corrupt",     NULL};

const char *const ip_figure_names[] = {
    [IP_SENT_PACKETS] = "sent_packets",
    [IP_LOSS_PERCENT] = "loss_percent",
    [IP_SIZE_BYTES] = "size_bytes",
    [IP_MAX_LATENCY_US] = "max_latency_us",
    [IP_MEAN_LATENCY_US] = "mean_latency_us",
    [IP_STREAMS] = "streams",
    [IP_PROCESSES] = "processes",
    [IP_THREADS] = "threads",
    [IP_RECEIVED_BYTES] = "received_bytes",
    [IP_RETRANSMITS] = "retransmits",
    [IP_PATH_MTU_BYTES] = "path_mtu_bytes",
    [IP_SENDER_CPU_PERCENT] = "sender_cpu_percent",
    [IP_RECEIVER_CPU_PERCENT] = "receiver_cpu_percent",
    [IP_SENDER_CORE_PERCENT] = "sender_core_percent",
    [IP_RECEIVER_CORE_PERCENT] = "receiver_core_percent",
    [IP_CONNECTIONS] = "connections",
    [IP_MESSAGES] = "messages",
    [IP_MESSAGES_PER_S] = "messages_per_s",
    [IP_ELAPSED_MS] = "elapsed_ms",
    NULL,
};

static const struct field listener_fields[] = {FIELD(struct ip_listener, port)};
static const struct schema listener_schema = SCHEMA(struct ip_listener, listener_fields);

static const struct field lane_fields[] = {
    FIELD(struct ip_lane, active),
    FIELD(struct ip_lane, netdev),
    FIELD(struct ip_lane, address),
    FIELD(struct ip_lane, peer),
    FIELD(struct ip_lane, peer_primary),
    FIELD(struct ip_lane, mtu_bytes),
    GBPS_FIELD(struct ip_lane, link_gbps),
    FIELD(struct ip_lane, hca),
    FIELD(struct ip_lane, hca_port),
    FIELD(struct ip_lane, gid_index),
    LIST_FIELD(struct ip_lane, listeners, listener_count, listener_schema),
    FIELD(struct ip_lane, login_port),
    FIELD(struct ip_lane, on_gpu),
    FIELD(struct ip_lane, gpu),
    FIELD(struct ip_lane, gpu_turn),
};
const struct schema ip_lane_schema = SCHEMA(struct ip_lane, lane_fields);

static const struct field step_fields[] = {
    ENUM_FIELD(struct ip_step, test, ip_test_names),
    FIELD(struct ip_step, duration_ms),
    FIELD(struct ip_step, tos),
    FIELD(struct ip_step, sl),
    FIELD(struct ip_step, pkey),
    LIST_FIELD(struct ip_step, lanes, lane_count, ip_lane_schema),
    FIELD(struct ip_step, until_steady),
};
const struct schema ip_step_schema = SCHEMA(struct ip_step, step_fields);

static const struct field figure_fields[] = {
    ENUM_FIELD(struct ip_figure, name, ip_figure_names),
    FIELD(struct ip_figure, value),
};
static const struct schema figure_schema = SCHEMA(struct ip_figure, figure_fields);

static const struct field result_fields[] = {
    ENUM_FIELD(struct ip_result, symptom, symptom_words),
    FIELD(struct ip_result, detail),
    GBPS_FIELD(struct ip_result, gbps),
    FIELD(struct ip_result, latency_us),
    LIST_FIELD(struct ip_result, figures, figure_count, figure_schema),
    FIELD(struct ip_result, detour),
    LIST_FIELD(struct ip_result, listeners, listener_count, listener_schema),
    FIELD(struct ip_result, login_port),
    FIELD(struct ip_result, listening),
    FIELD(struct ip_result, gpu),
};
const struct schema ip_result_schema = SCHEMA(struct ip_result, result_fields);

static const struct field results_fields[] = {
    LIST_FIELD(struct ip_results, lanes, lane_count, ip_result_schema),
};
const struct schema ip_results_schema = SCHEMA(struct ip_results, results_fields);

static const struct field programs_fields[] = {FIELD(struct ip_programs, names)};
const struct schema ip_programs_schema = SCHEMA(struct ip_programs, programs_fields);

void ip_result_fail(struct ip_result *result, enum ip_symptom symptom, const char *format, ...)
{
    char *old = result->detail; /* It may be among the arguments. */
    va_list args;

    va_start(args, format);
    result->detail = xvasprintf(format, args);
    va_end(args);
    result->symptom = symptom;
    free(old);
}

bool ip_symptom_is_local(enum ip_symptom symptom)
{
    return symptom == IP_UNSUPPORTED || symptom == IP_SETUP || symptom == IP_TOOL ||
           symptom == IP_LIMITED || symptom == IP_MISROUTED;
}

void ip_result_note(struct ip_result *result, enum ip_figure_name name, double value)
{
    if (!isfinite(value))
        return;
    for (size_t i = 0; i < result->figure_count; i++) {
        if (result->figures[i].name == name) {
            if (value > result->figures[i].value)
                result->figures[i].value = value;
            return;
        }
    }
    *APPEND(result->figures, result->figure_count) = (struct ip_figure){name, value};
}

double ip_result_figure(const struct ip_result *result, enum ip_figure_name name)
{
    for (size_t i = 0; i < result->figure_count; i++)
        if (result->figures[i].name == name)
            return result->figures[i].value;
    return NAN;
}
