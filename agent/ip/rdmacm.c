/* The addresses of the two ends choose the HCAs. */
#include "agent/ip/rdmacm.h"

#include <string.h>

#include "agent/ip/program.h"
#include "common/clock.h"

enum {
    LIMIT_MS = 10000,   /* on a dead rail, the connection manager would try for over a minute */
    RPING_BYTES = 8192, /* more than any RDMA MTU */
    UCMATOSE_CONNECTIONS = 2,
    UCMATOSE_MESSAGES = 10,
    UCMATOSE_BYTES = 1024,
};

static const struct sign signs[] = {
    {"data mismatch", IP_CORRUPT},
    {"event channel", IP_SETUP},
    {"event_channel", IP_SETUP},
    {"No RDMA devices", IP_SETUP},
    {"rdma_bind_addr", IP_SETUP},
    {"bind address failed", IP_SETUP},
    {"rdma_resolve_addr", IP_SETUP},
    {"failure getting addr", IP_SETUP},
    {"reg_mr failed", IP_SETUP},
    {"failed to reg MR", IP_SETUP},
    {"setup_qp failed", IP_SETUP},
    {"unable to create", IP_SETUP},
    {"unable to allocate", IP_SETUP},
    {"RDMA_CM_EVENT_", IP_FAILED},
    {"cq completion failed", IP_FAILED},
    {"wait for ", IP_FAILED},
    {"resolve_route", IP_FAILED},
    {"resolve route failed", IP_FAILED},
    {"rdma_connect", IP_FAILED},
    {"failure connecting", IP_FAILED},
    {NULL},
};

/* It also exits 0 when the peer hangs up early, so the pings are counted. */
void rping_read(const struct process_result *ended, struct ip_result *out)
{
    static const char mark[] = "ping data: rdma-ping-";
    int count = 0;

    for (const char *at = strstr(ended->out, mark); at; at = strstr(at + 1, mark))
        count++;
    if (count != RPING_COUNT || !process_succeeded(ended) || strstr(ended->err, "data mismatch")) {
        program_blame("rping", ended, signs, out);
        return;
    }
    ip_result_note(out, IP_MESSAGES, count);
    ip_result_note(out, IP_SIZE_BYTES, RPING_BYTES);
}

void ucmatose_read(const struct process_result *ended, struct ip_result *out)
{
    if (!process_succeeded(ended) || !strstr(ended->out, "data transfers complete")) {
        program_blame("ucmatose", ended, signs, out);
        return;
    }
    ip_result_note(out, IP_CONNECTIONS, UCMATOSE_CONNECTIONS);
    ip_result_note(out, IP_MESSAGES, UCMATOSE_CONNECTIONS * UCMATOSE_MESSAGES);
    ip_result_note(out, IP_SIZE_BYTES, UCMATOSE_BYTES);
}

static void add_number(struct command *command, const char *option, int number)
{
    strings_add(&command->argv, option);
    strings_addf(&command->argv, "%d", number);
}

static void build_rping(int port, struct command *command)
{
    command_add(command, "rping", "-V", NULL);
    add_number(command, "-p", port);
    add_number(command, "-C", RPING_COUNT);
    add_number(command, "-S", RPING_BYTES);
}

static void build_rping_server(const struct ip_path *path, int port, struct command *command)
{
    build_rping(port, command);
    command_add(command, "-s", "-a", path->lane->address, NULL);
}

/* Without -s it is the server. */
static void build_ucmatose(const struct ip_path *path, int port, struct command *command)
{
    command_add(command, "ucmatose", "-b", path->lane->address, NULL);
    add_number(command, "-p", port);
    add_number(command, "-c", UCMATOSE_CONNECTIONS);
    add_number(command, "-C", UCMATOSE_MESSAGES);
    add_number(command, "-S", UCMATOSE_BYTES);
    if (path->step->tos >= 0)
        add_number(command, "-t", path->step->tos);
}

static void *serve(const struct ip_path *path, struct ip_result *out)
{
    static const struct server_kind rping = {"rping", true, build_rping_server, signs};
    static const struct server_kind ucmatose = {"ucmatose", true, build_ucmatose, signs};

    return servers_start(path->step->test == IP_RPING ? &rping : &ucmatose, path, 1, out);
}

static void run_client(struct command *command,
                       void (*read)(const struct process_result *, struct ip_result *),
                       struct ip_result *out)
{
    int64_t start_ms = clock_now_ms();
    struct process *client = command_start(command, LIMIT_MS, out);
    struct process_result ended;

    if (!client)
        return;
    process_finish(client, &ended);
    read(&ended, out);
    ip_result_note(out, IP_ELAPSED_MS, (double)(clock_now_ms() - start_ms));
    process_result_free(&ended);
}

static void drive_rping(const struct ip_path *path, struct ip_result *out)
{
    struct command command = {0};

    build_rping(path->lane->listeners[0].port, &command);
    command_add(&command, "-c", "-v", "-I", path->lane->address, "-a", path->lane->peer, NULL);
    run_client(&command, rping_read, out);
}

static void drive_ucmatose(const struct ip_path *path, struct ip_result *out)
{
    struct command command = {0};

    build_ucmatose(path, path->lane->listeners[0].port, &command);
    command_add(&command, "-s", path->lane->peer, NULL);
    run_client(&command, ucmatose_read, out);
}

const struct ip_ops rping_ops = {"rping", true, serve, servers_stop, drive_rping};
const struct ip_ops ucmatose_ops = {"ucmatose", true, serve, servers_stop, drive_ucmatose};
