/* A server takes one client, and before 3.16 each has one thread, so a fast link gets several. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "agent/checks/ip_ops.h"
#include "agent/checks/ip_program.h"
#include "agent/checks/iperf3_output.h"
#include "agent/checks/ping.h"
#include "agent/checks/procfs.h"

enum {
    STREAMS = 40,
    GBPS_PER_PROCESS = 20,
    UNKNOWN_LINK_GBPS = 100, /* virtual interfaces state no speed */
    VERSION_MS = 5000,
    EXTRA_MS = 15000,
};

struct receiver {
    struct servers *servers;
    struct core_times cores;
};

static const struct sign server_signs[] = {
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

static void build_common(const struct ip_path *path, int port, struct command *command)
{
    command_add(command, "iperf3", "--json", "--interval", "0", "--bind", path->lane->address,
                NULL);
    if (path->bindable)
        command_add(command, "--bind-dev", path->lane->netdev, NULL);
    command_add(command, "--port", NULL);
    strings_addf(&command->argv, "%d", port);
}

static void build_server(const struct ip_path *path, int port, struct command *command)
{
    build_common(path, port, command);
    command_add(command, "--server", NULL);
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

    own.bindable = binds_to_netdev(path);
    servers = servers_start(&kind, &own, process_count(path->lane), out);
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

static struct process *start_client(const struct ip_path *path, size_t n, struct ip_result *out)
{
    const struct ip_lane *lane = path->lane;
    int seconds = path->step->duration_ms > 1000 ? (path->step->duration_ms + 999) / 1000 : 1;
    struct command command = {0};

    build_common(path, lane->listeners[n].port, &command);
    command_add(&command, "--client", lane->peer, "--zerocopy", "--parallel", NULL);
    strings_addf(&command.argv, "%zu",
                 STREAMS / lane->listener_count + (n < STREAMS % lane->listener_count));
    command_add(&command, "--time", NULL);
    strings_addf(&command.argv, "%d", seconds);
    return command_start(&command, seconds * 1000 + EXTRA_MS, out);
}

/* The first failure ends them all. */
static void run_clients(const struct ip_path *path, struct ip_result *out)
{
    const struct ip_lane *lane = path->lane;
    struct iperf3_figures figures[IP_LISTENERS_MAX];
    struct process *clients[IP_LISTENERS_MAX];
    size_t count = 0;

    while (count < lane->listener_count && (clients[count] = start_client(path, count, out)))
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
        process_result_free(&ended);
    }
    if (out->symptom == IP_FINE)
        iperf3_add_up(figures, count, out);
}

static void drive(const struct ip_path *path, struct ip_result *out)
{
    struct ip_path own = *path;
    struct core_times cores;

    own.bindable = binds_to_netdev(path);
    if (!own.bindable && out->detour) {
        ip_result_fail(out, IP_MISROUTED,
                       "iperf3 cannot be bound to %s here, and the route to %s leaves by %s",
                       path->lane->netdev, path->lane->peer, out->detour);
        return;
    }
    cores = procfs_core_times();
    run_clients(&own, out);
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
