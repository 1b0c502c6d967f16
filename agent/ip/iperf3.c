/* A server takes one client, and before 3.16 each has one thread, so a fast link gets several. */
#include "agent/ip/iperf3.h"

#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "agent/ip/ping.h"
#include "agent/ip/program.h"
#include "agent/os/procfs.h"
#include "agent/os/scratch.h"
#include "common/clock.h"

enum {
    STREAMS = 40,
    GBPS_PER_PROCESS = 20,
    UNKNOWN_LINK_GBPS = 100,       /* virtual interfaces state no speed */
    STREAM_FILE_BYTES = 128 << 10, /* its buffer is a file in $TMPDIR, of the size of a block */
    VERSION_MS = 5000,
    EXTRA_MS = 15000,
    RETRY_WITHIN_MS = 20000, /* later, a second run might not fit IP_DRIVE_EXTRA_MS */
    SERVER_RESET_MS = 500,   /* for a server to see that its client is gone, and listen again */
    SHORT_RUN_COSTS_S = STEADY_RUN_S + 1, /* with that pause */
    /* Up to this, a late client shows as a step in the intervals. Later, all might be inflated. */
    SKEW_MAX_MS = 500,
};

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

/* The sender's own intervals count what went into its buffers, and not what arrived. */
static void read_intervals(const json_t *json, double gbps[STEADY_INTERVALS])
{
    const json_t *intervals =
        json_object_get(json_object_get(json, "server_output_json"), "intervals");

    for (size_t i = 0; i < STEADY_INTERVALS; i++)
        gbps[i] =
            number(json_array_get(intervals, STEADY_FIRST_INTERVAL + i), "sum", "bits_per_second") /
            1e9;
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
    read_intervals(json, figures->interval_gbps);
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

/* By how much, at most, one client started after another. */
static double skew_seconds(const struct iperf3_figures *each, size_t count)
{
    double least = INFINITY, most = 0;

    for (size_t i = 0; i < count; i++) {
        least = fmin(least, each[i].idle_seconds);
        most = fmax(most, each[i].idle_seconds);
    }
    return most - least;
}

/*
 * A client that is slow to connect sends when the others have ended, and has the link to itself.
 * So their bytes count over the whole time in which any may have sent.
 */
static double overlap(const struct iperf3_figures *each, size_t count)
{
    double seconds = 0;

    for (size_t i = 0; i < count; i++)
        seconds = fmax(seconds, each[i].seconds);
    return seconds > 0 ? seconds / (seconds + skew_seconds(each, count)) : 1;
}

double iperf3_steady_gbps(const struct iperf3_figures *each, size_t count)
{
    double sums[STEADY_INTERVALS] = {0};

    for (size_t i = 0; i < count; i++)
        for (size_t n = 0; n < STEADY_INTERVALS; n++)
            sums[n] += each[i].interval_gbps[n];
    return skew_seconds(each, count) * 1000 <= SKEW_MAX_MS ? steady_mean(sums) : NAN;
}

void iperf3_add_up(const struct iperf3_figures *each, size_t count, struct ip_result *out)
{
    struct iperf3_figures sum = {0};

    for (size_t i = 0; i < count; i++) {
        sum.gbps += each[i].gbps;
        ip_result_note(out, IP_ELAPSED_MS, each[i].seconds * 1000);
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

struct receiver {
    struct servers *servers;
    struct core_times cores;
};

static const struct sign server_signs[] = {
    {"unable to create", IP_SETUP},
    {"Too many open files", IP_SETUP},
    {"Cannot assign requested address", IP_SETUP},
    {NULL},
};

/* 3.10 and 3.10.1 have --bind-dev too, but bind only the control connection and not the streams. */
static bool binds_to_netdev(const struct ip_path *path)
{
    struct process_spec spec = {(const char *[]){"iperf3", "--version", NULL},
                                .limit_ms = VERSION_MS};
    struct process_result version;
    struct error ignored;
    bool can;

    if (!path->bindable || process_run(&spec, &version, &ignored) < 0)
        return false;
    can = strstr(version.out, "bind to device") && !text_starts_with(version.out, "iperf 3.10");
    process_result_free(&version);
    return can;
}

/* Settles how iperf3 can run on the lane. False with a symptom. */
static bool prepare(struct ip_path *path, struct ip_result *out)
{
    struct error err;

    path->bindable = binds_to_netdev(path);
    if (scratch_find(path->step->lane_count * STREAMS * STREAM_FILE_BYTES, &path->scratch, &err) <
        0)
        ip_result_fail(out, IP_UNSUPPORTED, "iperf3 needs room for its buffers, and %s", err.text);
    return out->symptom == IP_FINE;
}

static void build_common(const struct ip_path *path, int port, struct command *command)
{
    strings_addf(&command->environment, "TMPDIR=%s", path->scratch);
    command_add(command, "iperf3", "--json", "--bind", path->lane->address, NULL);
    if (path->bindable)
        command_add(command, "--bind-dev", path->lane->netdev, NULL);
    command_add(command, "--port", NULL);
    strings_addf(&command->argv, "%d", port);
}

static void build_server(const struct ip_path *path, int port, struct command *command)
{
    build_common(path, port, command);
    command_add(command, "--server", "--interval", NULL);
    strings_addf(&command->argv, "%g", path->step->until_steady ? STEADY_INTERVAL_MS / 1000.0 : 0);
}

static size_t process_count(const struct ip_lane *lane)
{
    double gbps = lane->link_gbps > 0 ? lane->link_gbps : UNKNOWN_LINK_GBPS;
    size_t count = 1, cores = (size_t)cores_usable();

    while ((double)count * GBPS_PER_PROCESS < gbps && count < cores && count < IP_LISTENERS_MAX)
        count++;
    return count;
}

static void *serve(const struct ip_path *path, struct ip_result *out)
{
    static const struct server_kind kind = {"iperf3", false, build_server, server_signs};
    struct ip_path own = *path;
    struct receiver *receiver;
    struct servers *servers;

    servers =
        prepare(&own, out) ? servers_start(&kind, &own, process_count(path->lane), out) : NULL;
    if (!servers)
        return NULL;
    receiver = xcalloc(1, sizeof *receiver);
    *receiver = (struct receiver){servers, procfs_core_times()};
    return receiver;
}

static void stop(void *server, struct ip_result *out)
{
    struct receiver *receiver = server;

    ip_result_note(out, IP_RECEIVER_CORE_PERCENT,
                   core_times_busiest_percent(receiver->cores, procfs_core_times()));
    servers_stop(receiver->servers, out);
    free(receiver);
}

struct length {
    int seconds;
    bool trial; /* it gives a figure only if that is steady */
};

static struct process *start_client(const struct ip_path *path, size_t n, struct length length,
                                    struct ip_result *out)
{
    const struct ip_lane *lane = path->lane;
    struct command command = {0};

    build_common(path, lane->listeners[n].port, &command);
    command_add(&command, "--client", lane->peer, "--interval", "0", "--zerocopy", "--parallel",
                NULL);
    strings_addf(&command.argv, "%zu",
                 STREAMS / lane->listener_count + (n < STREAMS % lane->listener_count));
    command_add(&command, "--time", NULL);
    strings_addf(&command.argv, "%d", length.seconds);
    if (length.trial)
        command_add(&command, "--get-server-output", NULL);
    return command_start(&command, length.seconds * 1000 + EXTRA_MS, out);
}

/* The first failure ends them all. Returns whether one of them crashed. */
static bool run_clients(const struct ip_path *path, struct length length, struct ip_result *out)
{
    const struct ip_lane *lane = path->lane;
    struct iperf3_figures figures[IP_LISTENERS_MAX];
    struct process *clients[IP_LISTENERS_MAX];
    size_t count = 0;
    bool crashed = false;

    while (count < lane->listener_count &&
           (clients[count] = start_client(path, count, length, out)))
        count++;
    for (size_t i = 0; i < count; i++) {
        struct process_result ended;

        if (out->symptom != IP_FINE)
            process_stop(clients[i]);
        else if (!client_follow(clients[i], lane->listeners[i].port, NULL, path))
            ip_result_fail(out, IP_UNREACHABLE, "iperf3: unable to connect to server: no answer");
        process_finish(clients[i], &ended);
        if (out->symptom == IP_FINE)
            iperf3_read(&ended, &figures[i], out);
        crashed = crashed || process_crashed(&ended);
        process_result_free(&ended);
    }
    if (out->symptom == IP_FINE && !(length.trial && isnan(iperf3_steady_gbps(figures, count))))
        iperf3_add_up(figures, count, out);
    if (out->symptom == IP_FINE && length.trial)
        out->gbps = iperf3_steady_gbps(figures, count);
    return crashed;
}

/* 3.16 and 3.17 now and then crash as their threads end. */
static void run_or_retry(const struct ip_path *path, struct length length, int64_t began_ms,
                         struct ip_result *out)
{
    if (run_clients(path, length, out) && clock_now_ms() - began_ms < RETRY_WITHIN_MS) {
        forget_failure(out);
        poll(NULL, 0, SERVER_RESET_MS);
        run_clients(path, length, out);
    }
}

/* A client cannot be told to end early, so a short run comes first, and a long one if need be. */
static void measure(const struct ip_path *path, int64_t began_ms, struct ip_result *out)
{
    int seconds = path->step->duration_ms > 1000 ? (path->step->duration_ms + 999) / 1000 : 1;

    if (path->step->until_steady && seconds > SHORT_RUN_COSTS_S) {
        run_or_retry(path, (struct length){STEADY_RUN_S, .trial = true}, began_ms, out);
        if (out->symptom != IP_FINE || !isnan(out->gbps))
            return;
        poll(NULL, 0, SERVER_RESET_MS);
        seconds -= SHORT_RUN_COSTS_S;
    }
    run_or_retry(path, (struct length){seconds}, began_ms, out);
}

static void drive(const struct ip_path *path, struct ip_result *out)
{
    struct ip_path own = *path;
    struct core_times cores;
    int64_t began_ms = clock_now_ms();

    if (!prepare(&own, out))
        return;
    if (!own.bindable && out->detour) {
        ip_result_fail(out, IP_MISROUTED,
                       "iperf3 cannot be bound to %s here, and the route to %s leaves by %s",
                       path->lane->netdev, path->lane->peer, out->detour);
        return;
    }
    cores = procfs_core_times();
    measure(&own, began_ms, out);
    ip_result_note(out, IP_SENDER_CORE_PERCENT,
                   core_times_busiest_percent(cores, procfs_core_times()));
    ip_result_note(out, IP_STREAMS, STREAMS);
    if (out->symptom == IP_UNREACHABLE)
        ping_explain_no_connection(path, out);
    else if (out->symptom == IP_FAILED)
        ping_explain_stall(path, out);
}

const struct ip_ops iperf3_ops = {
    .program = "iperf3", .serve = serve, .stop = stop, .drive = drive};
