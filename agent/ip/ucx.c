/*
 * ucx_perftest takes a count and no time, and no count suits both 10 Mb/s and 400 Gb/s. So it gets
 * one that it cannot reach, and is stopped after enough of the reports that it makes each second.
 */
#include "agent/ip/ucx.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "agent/ip/ping.h"
#include "agent/ip/program.h"

enum {
    EXTRA_MS = 30000,
    LATENCY_BYTES = 8,
    BANDWIDTH_BYTES = 65536,
    REPORTS_MAX = 3600, /* more would not fit the output that is kept */
};

enum column {
    COLUMN_ITERATIONS,
    COLUMN_MEDIAN_US,
    COLUMN_MEAN_US, /* since the last report, as are the other two that are read */
    COLUMN_MESSAGES_PER_S = 6,
    COLUMN_MIB_PER_S = 4,
    COLUMN_COUNT = 8
};

static const struct sign signs[] = {
    {"invalid option -- '6'", IP_UNSUPPORTED},
    {"no usable transports", IP_TOOL},
    {"ibv_reg_mr", IP_SETUP},
    {"ibv_create_cq", IP_SETUP},
    {"connect() failed", IP_UNREACHABLE},
    {"client failed. connect", IP_UNREACHABLE},
    {"ibv_create_ah", IP_FAILED},
    {"etry count exceeded", IP_FAILED},
    {"etry counter exceeded", IP_FAILED},
    /* Any failed completion: mlx5's words differ between versions, but its syndrome follows them.
     */
    {" (synd 0x", IP_FAILED},
    {"completion with error", IP_FAILED},
    {"Endpoint timeout", IP_FAILED},
    {"unhandled timeout", IP_FAILED},
    {"Destination is unreachable", IP_FAILED},
    {"Connection reset", IP_FAILED},
    {"recv() failed", IP_FAILED},
    {"send() failed", IP_FAILED},
    {NULL},
};

/* "[thread 0]  16,294.000,52052.051,52052.051,1.20,1.20,19,19\n", with or without the thread. */
static bool read_report(const char *line, double columns[COLUMN_COUNT])
{
    const char *at = text_starts_with(line, "[thread ") ? line + strcspn(line, "]\n") : NULL;

    at = at && *at == ']' ? at + 1 : line;
    for (int i = 0; i < COLUMN_COUNT; i++) {
        char *end;

        columns[i] = strtod(at, &end);
        if (end == at || !isfinite(columns[i]) || columns[i] < 0 ||
            *end != (i + 1 < COLUMN_COUNT ? ',' : '\n'))
            return false;
        at = end + 1;
    }
    return true;
}

struct reports {
    int count;
    double mean[COLUMN_COUNT];
};

/* In its first second tag_bw also counts the window of messages that it has only posted. */
static struct reports read_reports(enum ip_test test, const char *text)
{
    struct reports reports = {0};
    int to_skip = test == IP_TAG_BW;

    for (const char *line = text; *line; line += strcspn(line, "\n"), line += *line == '\n') {
        double columns[COLUMN_COUNT];

        if (*line == '\n' || !read_report(line, columns) || to_skip-- > 0)
            continue;
        reports.count++;
        for (int i = 0; i < COLUMN_COUNT; i++)
            reports.mean[i] += (columns[i] - reports.mean[i]) / reports.count;
    }
    return reports;
}

static int reports_wanted(const struct ip_step *step)
{
    int seconds = step->test == IP_TAG_BW ? (step->duration_ms + 999) / 1000 : 1;

    return seconds < 1 ? 1 : seconds > REPORTS_MAX ? REPORTS_MAX : seconds;
}

static bool has_reported(const char *out, const struct ip_path *path)
{
    return read_reports(path->step->test, out).count >= reports_wanted(path->step);
}

void ucx_read(const struct ip_step *step, const struct process_result *ended, struct ip_result *out)
{
    struct reports reports = read_reports(step->test, ended->out);

    if (reports.count < reports_wanted(step)) {
        program_blame("ucx_perftest", ended, signs, out);
        return;
    }
    if (step->test == IP_TAG_BW) {
        out->gbps = reports.mean[COLUMN_MIB_PER_S] * (1 << 20) * 8 / 1e9;
    } else {
        out->latency_us = reports.mean[COLUMN_MEDIAN_US];
        ip_result_note(out, IP_MEAN_LATENCY_US, reports.mean[COLUMN_MEAN_US]);
    }
    ip_result_note(out, IP_MESSAGES_PER_S, reports.mean[COLUMN_MESSAGES_PER_S]);
    ip_result_note(out, IP_SIZE_BYTES, step->test == IP_TAG_BW ? BANDWIDTH_BYTES : LATENCY_BYTES);
}

/* With "rc" and one device, UCX has no way round the rail. The server learns the test from the
 * client. */
static void build_common(const struct ip_path *path, int port, struct command *command)
{
    const struct ip_step *step = path->step;
    struct strings *environment = &command->environment;

    strings_add(environment, "UCX_TLS=rc");
    strings_add(environment, "UCX_WARN_UNUSED_ENV_VARS=n");
    strings_addf(environment, "UCX_NET_DEVICES=%s:%d", path->lane->hca, path->lane->hca_port);
    if (path->lane->gid_index >= 0)
        strings_addf(environment, "UCX_IB_GID_INDEX=%d", path->lane->gid_index);
    if (step->tos >= 0)
        strings_addf(environment, "UCX_IB_TRAFFIC_CLASS=%d", step->tos);
    if (step->sl >= 0)
        strings_addf(environment, "UCX_IB_SL=%d", step->sl);
    if (step->pkey >= 0)
        strings_addf(environment, "UCX_IB_PKEY=0x%x", (unsigned)step->pkey & 0x7fff);
    command_add(command, "ucx_perftest", "-p", NULL);
    strings_addf(&command->argv, "%d", port);
    if (ip_path_is_v6(path))
        command_add(command, "-6", NULL);
}

static void *serve(const struct ip_path *path, struct ip_result *out)
{
    static const struct server_kind kind = {"ucx_perftest", false, build_common, signs};

    return servers_start(&kind, path, 1, out);
}

static struct process *start_client(const struct ip_path *path, struct ip_result *out)
{
    const struct ip_step *step = path->step;
    struct command command = {0};

    build_common(path, path->lane->listeners[0].port, &command);
    command_add(&command, "-v", "-w", "4", "-n", "1000000000000", "-t", ip_test_names[step->test],
                "-s", NULL);
    strings_addf(&command.argv, "%d", step->test == IP_TAG_BW ? BANDWIDTH_BYTES : LATENCY_BYTES);
    /* Its control connection cannot be bound to an address. The data keeps to the HCA. */
    command_add(&command, path->lane->peer_primary ? path->lane->peer_primary : path->lane->peer,
                NULL);
    return command_start(&command, reports_wanted(step) * 1000 + EXTRA_MS, out);
}

static void drive(const struct ip_path *path, struct ip_result *out)
{
    struct process *client = start_client(path, out);
    struct process_result ended;
    bool answered;

    if (!client)
        return;
    answered = client_follow(client, path->lane->listeners[0].port, has_reported, path);
    process_finish(client, &ended);
    if (answered)
        ucx_read(path->step, &ended, out);
    else
        ip_result_fail(out, IP_UNREACHABLE, "ucx_perftest cannot connect to its server: no answer");
    process_result_free(&ended);
    if (out->symptom == IP_UNREACHABLE)
        ping_explain_no_connection(path, out);
}

const struct ip_ops ucx_ops = {"ucx_perftest", true, serve, servers_stop, drive};
