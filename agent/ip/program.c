#include "agent/ip/program.h"

#include <rdma/rdma_netlink.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/os/netlink.h"
#include "agent/os/procfs.h"
#include "common/clock.h"

enum {
    FOLLOW_STEP_MS = 250,
    LISTEN_MS = IP_LANE_SETUP_MS - 2 * PROCESS_STOP_MS,
    LISTEN_STEP_MS = 20,
    PORT_TRIES = 3,      /* another program may take a free port first */
    CM_STATE_LISTEN = 8, /* of the kernel's enum rdma_cm_state, which no header exports */
};

enum ip_symptom signs_find(const struct sign *signs, const char *text)
{
    for (; signs->text; signs++)
        if (strstr(text, signs->text))
            return signs->symptom;
    return IP_FINE;
}

void program_blame(const char *name, const struct process_result *ended, const struct sign *signs,
                   struct ip_result *out)
{
    char *printed = xasprintf("%s\n%s", ended->err, ended->out);
    char *description = process_describe(ended);
    enum ip_symptom symptom = signs_find(signs, printed);

    if (symptom == IP_FINE)
        symptom = ended->ending == PROCESS_TIMED_OUT ? IP_FAILED : IP_TOOL;
    ip_result_fail(out, symptom, "%s %s%s", name,
                   process_succeeded(ended) ? "gave no result, and " : "", description);
    free(description);
    free(printed);
}

void forget_failure(struct ip_result *result)
{
    free(result->detail);
    result->detail = NULL;
    result->symptom = IP_FINE;
}

void command_add(struct command *command, ...)
{
    const char *word;
    va_list words;

    va_start(words, command);
    while ((word = va_arg(words, const char *)))
        strings_add(&command->argv, word);
    va_end(words);
}

struct process *command_start(struct command *command, int limit_ms, struct ip_result *out)
{
    struct process_spec spec = {.limit_ms = limit_ms};
    struct process *process = NULL;
    struct error err;

    strings_add(&command->argv, NULL);
    strings_add(&command->environment, NULL);
    spec.argv = (const char *const *)command->argv.items;
    spec.environment = (const char *const *)command->environment.items;
    if (process_start(&spec, &process, &err) < 0)
        ip_result_fail(out, IP_TOOL, "%s", err.text);
    strings_free(&command->argv);
    strings_free(&command->environment);
    return process;
}

bool client_follow(struct process *client, int port,
                   bool (*enough)(const char *out, const struct ip_path *path),
                   const struct ip_path *path)
{
    enum tcp_call call = CALL_NONE;
    int64_t dialled_ms = clock_now_ms();

    while (!process_await_end(client, FOLLOW_STEP_MS)) {
        char *out = enough ? process_output(client) : NULL;

        if (out && enough(out, path))
            process_stop(client);
        free(out);
        if (call != CALL_CONNECTED)
            call = procfs_tcp_call(port);
        if (call != CALL_UNANSWERED) {
            dialled_ms = clock_now_ms();
        } else if (clock_now_ms() - dialled_ms >= IP_CONNECT_MS) {
            process_stop(client);
            return false;
        }
    }
    return true;
}

struct servers {
    const struct server_kind *kind;
    char *hca;
    struct process *processes[IP_LISTENERS_MAX];
    int ports[IP_LISTENERS_MAX];
    size_t count;
};

struct cm_search {
    int port;
    bool listens;
};

static void on_cm_ids(struct span payload, void *user)
{
    struct cm_search *search = user;
    struct span table = netlink_next(&payload, RDMA_NLDEV_ATTR_RES_CM_ID), entry;

    while ((entry = netlink_next(&table, RDMA_NLDEV_ATTR_RES_CM_ID_ENTRY)).at) {
        union ip_address address;
        uint8_t state;

        if (netlink_copy(entry, RDMA_NLDEV_ATTR_RES_STATE, &state, sizeof state) &&
            netlink_copy(entry, RDMA_NLDEV_ATTR_RES_SRC_ADDR, &address, sizeof address) &&
            state == CM_STATE_LISTEN && ntohs(address.v4.sin_port) == search->port)
            search->listens = true;
    }
}

/* 1 if the RDMA connection manager listens at that port of the HCA, else 0. Linux 4.17 on. */
static int cm_listens(const char *hca, int port, struct error *err)
{
    struct cm_search search = {port};
    int status = netlink_dump_rdma(hca, RDMA_NLDEV_CMD_RES_CM_ID_GET, on_cm_ids, &search);

    if (status != 0)
        return error_errno(err, status, "the kernel does not list the RDMA CM listeners of %s",
                           hca);
    return search.listens;
}

static int listens(const struct servers *servers, int port, struct error *err)
{
    return servers->kind->rdma_cm ? cm_listens(servers->hca, port, err)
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
    ip_result_fail(out, ip_symptom_is_local(out->symptom) ? out->symptom : IP_TOOL,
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
    forget_failure(out);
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
    if (said == IP_FINE ? process_crashed(ended) : ip_symptom_is_local(said))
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
