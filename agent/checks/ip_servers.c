/* The listening programs of one lane. */
#include <stdlib.h>
#include <unistd.h>

#include "agent/checks/ip_program.h"
#include "agent/checks/netlink.h"
#include "agent/checks/procfs.h"
#include "common/clock.h"

enum {
    LISTEN_MS = IP_LANE_SETUP_MS - 2 * PROCESS_STOP_MS,
    LISTEN_STEP_MS = 20,
    PORT_TRIES = 3, /* another program may take a free port first */
};

struct servers {
    const struct server_kind *kind;
    char *hca;
    struct process *processes[IP_LISTENERS_MAX];
    int ports[IP_LISTENERS_MAX];
    size_t count;
};

static int listens(const struct servers *servers, int port, struct error *err)
{
    return servers->kind->rdma_cm ? netlink_cm_listens(servers->hca, port, err)
                                  : procfs_tcp_listens(port, err);
}

/* Should the orchestrator never ask for the stop, they still end. */
static int lifetime_ms(const struct ip_step *step)
{
    return 2 * (int)step->lane_count * IP_LANE_SETUP_MS + step->duration_ms + 2 * IP_DRIVE_EXTRA_MS;
}

static int free_port(const struct ip_path *path, struct ip_result *out)
{
    struct error err;
    int fd = ip_path_socket(path, &err), port;

    if (fd < 0) {
        ip_result_fail(out, IP_SETUP, "%s", err.text);
        return -1;
    }
    port = ip_socket_port(fd);
    close(fd);
    return port;
}

/* A server has met nobody yet, so whatever stops it is this node's doing. */
static void give_up(const struct server_kind *kind, struct process *process, struct ip_result *out)
{
    struct process_result ended;

    process_stop(process);
    process_finish(process, &ended);
    program_blame(kind->name, &ended, kind->signs, out);
    ip_result_fail(out, out->symptom < IP_UNREACHABLE ? out->symptom : IP_TOOL,
                   "its server never listened: %s", out->detail);
    process_result_free(&ended);
}

static bool start_one(struct servers *servers, const struct ip_path *path, int64_t deadline_ms,
                      struct ip_result *out)
{
    struct command command = {0};
    struct process *process;
    struct error err;
    int port = free_port(path, out), state = port < 0 ? 0 : listens(servers, port, &err);

    if (state < 0)
        ip_result_fail(out, IP_UNSUPPORTED, "%s", err.text);
    if (state > 0)
        ip_result_fail(out, IP_SETUP, "port %d is in use", port);
    if (port < 0 || state != 0)
        return false;
    servers->kind->build(path, port, &command);
    process = command_start(&command, lifetime_ms(path->step), out);
    if (!process)
        return false;
    while (!process_await_end(process, LISTEN_STEP_MS) && clock_now_ms() < deadline_ms) {
        if (listens(servers, port, &err) > 0) {
            servers->processes[servers->count] = process;
            servers->ports[servers->count++] = port;
            return true;
        }
    }
    give_up(servers->kind, process, out);
    return false;
}

struct servers *servers_start(const struct server_kind *kind, const struct ip_path *path,
                              size_t count, struct ip_result *out)
{
    struct servers *servers = xcalloc(1, sizeof *servers);
    int64_t deadline_ms = clock_now_ms() + LISTEN_MS;
    struct ip_result ignored;

    *servers = (struct servers){kind, xstrdup(path->lane->hca)};
    for (int failures = 0; servers->count < count;) {
        if (start_one(servers, path, deadline_ms, out))
            continue;
        if (++failures == PORT_TRIES || clock_now_ms() >= deadline_ms) {
            schema_init(&ip_result_schema, &ignored);
            servers_stop(servers, &ignored);
            schema_free(&ip_result_schema, &ignored);
            return NULL;
        }
    }
    free(out->detail);
    out->detail = NULL;
    out->symptom = IP_FINE;
    for (size_t i = 0; i < count; i++)
        APPEND(out->listeners, out->listener_count)->port = servers->ports[i];
    return servers;
}

/* A server that merely exits with an error has, as a rule, only lost its client. */
static void judge_end(const struct server_kind *kind, const struct process_result *ended,
                      struct ip_result *out)
{
    enum ip_symptom said = signs_find(kind->signs, ended->err);

    if (said == IP_FINE)
        said = signs_find(kind->signs, ended->out);
    if (said == IP_FINE ? ended->ending == PROCESS_SIGNALLED : said < IP_UNREACHABLE)
        program_blame(kind->name, ended, kind->signs, out);
}

void servers_stop(void *argument, struct ip_result *out)
{
    struct servers *servers = argument;
    struct error ignored;

    out->listening = true;
    for (size_t i = 0; i < servers->count; i++) {
        out->listening = out->listening && listens(servers, servers->ports[i], &ignored) > 0;
        process_stop(servers->processes[i]);
    }
    for (size_t i = 0; i < servers->count; i++) {
        struct process_result ended;

        process_finish(servers->processes[i], &ended);
        judge_end(servers->kind, &ended, out);
        process_result_free(&ended);
    }
    free(servers->hca);
    free(servers);
}
