#include "agent/checks/iperf3_output.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "agent/checks/ip_program.h"

static const struct sign signs[] = {
    {"server is busy", IP_BUSY},
    {"Cannot assign requested address", IP_SETUP},
    {"No such device", IP_SETUP},
    {"unable to connect to server", IP_UNREACHABLE},
    {"unable to connect stream", IP_FAILED},
    {"control socket", IP_FAILED},
    {"control message", IP_FAILED},
    {"Connection reset", IP_FAILED},
    {"Connection timed out", IP_FAILED},
    {"Broken pipe", IP_FAILED},
    {"No route to host", IP_FAILED},
    {"idle timeout", IP_FAILED},
    {"unable to receive results", IP_FAILED},
    {NULL},
};

/* Warnings may come before it, and a second object after it. */
static json_t *find_json(const char *text)
{
    const char *start = *text == '{' ? text : strstr(text, "\n{");

    return start ? json_loads(start, JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL, NULL) : NULL;
}

static double number(const json_t *parent, const char *object, const char *key)
{
    const json_t *value = json_object_get(object ? json_object_get(parent, object) : parent, key);

    return json_is_number(value) && json_number_value(value) >= 0 ? json_number_value(value) : NAN;
}

static bool is_threaded(const char *version)
{
    const char *minor = version ? strstr(version, "iperf 3.") : NULL;

    return !minor || strtol(minor + strlen("iperf 3."), NULL, 10) >= 16;
}

static struct iperf3_figures read_figures(const json_t *json)
{
    const json_t *end = json_object_get(json, "end"),
                 *intervals = json_object_get(json, "intervals");
    const json_t *last = json_array_get(intervals, json_array_size(intervals) - 1);

    return (struct iperf3_figures){
        .gbps = number(end, "sum_received", "bits_per_second") / 1e9,
        .received_bytes = number(end, "sum_received", "bytes"),
        .seconds = number(end, "sum_received", "seconds"),
        .retransmits = number(end, "sum_sent", "retransmits"),
        .path_mtu_bytes = number(json_array_get(json_object_get(last, "streams"), 0), NULL, "pmtu"),
        .sender_cpu_percent = number(end, "cpu_utilization_percent", "host_total"),
        .receiver_cpu_percent = number(end, "cpu_utilization_percent", "remote_total"),
        .threaded = is_threaded(
            json_string_value(json_object_get(json_object_get(json, "start"), "version"))),
    };
}

/* Some versions exit 0 on an error, and some give figures with it. */
bool iperf3_read(const struct process_result *ended, struct iperf3_figures *figures,
                 struct ip_result *out)
{
    json_t *json = find_json(ended->out);
    const char *error = json_string_value(json_object_get(json, "error"));
    enum ip_symptom said = error ? signs_find(signs, error) : IP_FINE;
    bool fine = false;

    *figures = read_figures(json);
    figures->idle_seconds = fmax(ended->elapsed_ms / 1000.0 - figures->seconds, 0);
    if (ended->ending == PROCESS_TIMED_OUT)
        ip_result_fail(out, IP_FAILED, "iperf3 did not finish in time");
    else if (error)
        ip_result_fail(out, said == IP_FINE ? IP_TOOL : said, "iperf3: %s", error);
    else if (!process_succeeded(ended) || isnan(figures->gbps) || isnan(figures->received_bytes))
        program_blame("iperf3", ended, signs, out);
    else
        fine = true;
    json_decref(json);
    return fine;
}

/*
 * A client that is slow to connect sends when the others have ended, and has the link to itself.
 * So their bytes count over the whole time in which any may have sent.
 */
static double overlap(const struct iperf3_figures *each, size_t count)
{
    double seconds = 0, least = INFINITY, most = 0;

    for (size_t i = 0; i < count; i++) {
        seconds = fmax(seconds, each[i].seconds);
        least = fmin(least, each[i].idle_seconds);
        most = fmax(most, each[i].idle_seconds);
    }
    return seconds > 0 ? seconds / (seconds + most - least) : 1;
}

void iperf3_add_up(const struct iperf3_figures *each, size_t count, struct ip_result *out)
{
    struct iperf3_figures sum = {0};

    for (size_t i = 0; i < count; i++) {
        sum.gbps += each[i].gbps;
        sum.received_bytes += each[i].received_bytes;
        sum.retransmits += each[i].retransmits;
        sum.sender_cpu_percent += each[i].sender_cpu_percent;
        sum.receiver_cpu_percent += each[i].receiver_cpu_percent;
        ip_result_note(out, IP_PATH_MTU_BYTES, each[i].path_mtu_bytes);
        if (each[i].threaded)
            continue;
        /* A thread that wanders between cores fills none of them. */
        ip_result_note(out, IP_SENDER_CORE_PERCENT, each[i].sender_cpu_percent);
        if (each[i].receiver_cpu_percent <= 101) /* More would be a server with threads. */
            ip_result_note(out, IP_RECEIVER_CORE_PERCENT, each[i].receiver_cpu_percent);
    }
    if (sum.received_bytes == 0) {
        ip_result_fail(out, IP_FAILED, "iperf3 connected, but no byte arrived");
        return;
    }
    out->gbps = sum.gbps * overlap(each, count);
    ip_result_note(out, IP_PROCESSES, (double)count);
    ip_result_note(out, IP_RECEIVED_BYTES, sum.received_bytes);
    ip_result_note(out, IP_RETRANSMITS, sum.retransmits);
    ip_result_note(out, IP_SENDER_CPU_PERCENT, sum.sender_cpu_percent);
    ip_result_note(out, IP_RECEIVER_CPU_PERCENT, sum.receiver_cpu_percent);
}
