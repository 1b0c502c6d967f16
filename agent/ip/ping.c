#include "agent/ip/ping.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/ip/program.h"
#include "common/clock.h"

enum {
    LIMIT_MS = 20000,     /* ping has a deadline of its own, so this is for one that hangs */
    FIRST_REPLY_MS = 700, /* then the login port is tried as well, while ping goes on */
    LOGIN_PORT_MS = 1300,
    PACKET_BYTES_MAX = 65535,
    SMALL_PAYLOAD_BYTES = 56,
};

static const struct sign signs[] = {
    {"Operation not permitted", IP_UNSUPPORTED},
    {"ermission denied", IP_UNSUPPORTED},
    {"Cannot assign requested address", IP_SETUP},
    {"No such device", IP_SETUP},
    {"unknown iface", IP_SETUP},
    {"Network is unreachable", IP_UNREACHABLE},
    {"No route to host", IP_UNREACHABLE},
    {NULL},
};

/* Of the errors that come in the place of replies. */
static const struct sign complaints[] = {
    {"Prohibited", IP_CLOSED},
    {"prohibited", IP_CLOSED},
    {"Packet filtered", IP_CLOSED},
    {"Port Unreachable", IP_CLOSED},
    {"Port unreachable", IP_CLOSED},
    {"sendmsg: Operation not permitted", IP_UNSUPPORTED},
    {NULL},
};

static const char *line_start(const char *text, const char *within)
{
    while (within > text && within[-1] != '\n')
        within--;
    return within;
}

/* "= 1.543/3.976/8.716/3.351 ms", where BusyBox lacks the last. */
static bool read_times(const char *text, struct ip_result *out)
{
    const char *label = strstr(text, "min/avg/max"), *at = label ? strchr(label, '=') : NULL;
    double ms[3];

    for (size_t i = 0; at && i < COUNT_OF(ms); i++) {
        char *end;

        ms[i] = strtod(at + 1, &end);
        at = end > at + 1 && *end && isfinite(ms[i]) ? end : NULL;
    }
    if (!at)
        return false;
    out->latency_us = ms[1] * 1000;
    ip_result_note(out, IP_MAX_LATENCY_US, ms[2] * 1000);
    return true;
}

static void explain_silence(const struct process_result *ended, long sent, struct ip_result *out)
{
    const char *from = strstr(ended->out, "\nFrom "), *said = from ? from + 1 : ended->err;
    char *line = xstrndup(said, strcspn(said, "\n"));
    enum ip_symptom symptom = signs_find(complaints, line);

    ip_result_fail(out, symptom == IP_FINE ? IP_UNREACHABLE : symptom, "no reply to %ld ping%s%s%s",
                   sent, sent == 1 ? "" : "s", *line ? ": " : "", line);
    free(line);
}

void ping_read(const struct process_result *ended, struct ip_result *out)
{
    static const char middle[] = " packets transmitted,";
    const char *summary = strstr(ended->out, middle);
    long sent = summary ? strtol(line_start(ended->out, summary), NULL, 10) : 0;
    long received = summary ? strtol(summary + strlen(middle), NULL, 10) : 0;

    if (sent <= 0 || received < 0 || received > sent || (received && !read_times(summary, out))) {
        program_blame("ping", ended, signs, out);
        if (out->symptom == IP_FAILED)
            out->symptom = IP_TOOL;
        return;
    }
    ip_result_note(out, IP_SENT_PACKETS, (double)sent);
    ip_result_note(out, IP_LOSS_PERCENT, 100.0 * (double)(sent - received) / (double)sent);
    if (received == 0)
        explain_silence(ended, sent, out);
}

static bool is_busybox(void)
{
    char *path = program_find("ping"), *real = path ? realpath(path, NULL) : NULL;
    bool is = real && text_starts_with(strrchr(real, '/'), "/busybox");

    free(real);
    free(path);
    return is;
}

static int header_bytes(const struct ip_path *path)
{
    return ip_path_is_v6(path) ? 48 : 28;
}

/* With a deadline, ping sends until it has its count of replies, so a lost ARP request is no loss.
 */
static struct process *start(const struct ip_path *path, int whole_bytes, struct ip_result *out)
{
    struct command command = {0};

    command_add(&command, "ping", "-n", "-c", "3", "-i", "0.2", "-w", "2", "-I", path->lane->netdev,
                NULL);
    if (!is_busybox()) /* Its second -I would replace the first. */
        command_add(&command, "-I", path->lane->address, NULL);
    if (whole_bytes) {
        /* The small ones have found the peer's MAC address, so these can all go at once. */
        command_add(&command, "-l", "3", "-M", "do", "-s", NULL);
        strings_addf(&command.argv, "%d", whole_bytes - header_bytes(path));
    }
    command_add(&command, path->lane->peer, NULL);
    return command_start(&command, LIMIT_MS, out);
}

static void finish(struct process *process, struct ip_result *out)
{
    struct process_result ended;

    process_finish(process, &ended);
    ping_read(&ended, out);
    process_result_free(&ended);
}

/* Where a firewall drops all else, the port of the login is still open. Gives a socket or -1. */
static int dial_login_port(const struct ip_path *path)
{
    struct error ignored;
    int fd = path->lane->login_port > 0 ? ip_path_socket(path, &ignored) : -1;

    if (fd >= 0 && ip_path_dial(path, fd, path->lane->login_port) != 0) {
        close(fd);
        return -1;
    }
    return fd;
}

static bool is_answered(int login_socket, int timeout_ms)
{
    int errnum = login_socket < 0 ? ETIMEDOUT : ip_socket_await(login_socket, timeout_ms);

    if (login_socket >= 0)
        close(login_socket);
    return errnum == 0 || errnum == ECONNREFUSED;
}

static void ping_small(const struct ip_path *path, struct ip_result *out)
{
    struct process *process = start(path, 0, out);
    int64_t deadline_ms, left_ms;
    int login_socket = -1;

    if (!process)
        return;
    if (!process_await_text(process, "bytes from", FIRST_REPLY_MS))
        login_socket = dial_login_port(path);
    deadline_ms = clock_now_ms() + LOGIN_PORT_MS;
    finish(process, out);
    left_ms = out->symptom == IP_UNREACHABLE ? deadline_ms - clock_now_ms() : 0;
    ip_result_note(out, IP_SIZE_BYTES, SMALL_PAYLOAD_BYTES + header_bytes(path));
    if (is_answered(login_socket, left_ms > 0 ? (int)left_ms : 0) && out->symptom == IP_UNREACHABLE)
        ip_result_fail(out, IP_CLOSED, "%s, though its SSH port answers", out->detail);
}

static void ping_whole(const struct ip_path *path, struct ip_result *out)
{
    int bytes = path->lane->mtu_bytes < PACKET_BYTES_MAX ? path->lane->mtu_bytes : PACKET_BYTES_MAX;
    struct process *process;

    if (bytes <= header_bytes(path) || is_busybox()) {
        ip_result_fail(out, IP_UNSUPPORTED, "%s",
                       bytes <= header_bytes(path) ? "the MTU is not known"
                                                   : "BusyBox's ping cannot forbid fragmenting");
        return;
    }
    process = start(path, bytes, out);
    if (!process)
        return;
    finish(process, out);
    ip_result_note(out, IP_SIZE_BYTES, bytes);
    if (out->symptom == IP_UNREACHABLE)
        ip_result_fail(out, IP_FAILED, "packets of the full MTU (%d bytes) do not get through: %s",
                       bytes, out->detail);
}

void ping_explain_no_connection(const struct ip_path *path, struct ip_result *failed)
{
    struct ip_result ping;

    if (strstr(failed->detail, "Connection refused")) {
        failed->symptom = IP_CLOSED;
        return;
    }
    schema_init(&ip_result_schema, &ping);
    ping_small(path, &ping);
    if (ping.symptom == IP_FINE)
        ip_result_fail(failed, IP_CLOSED, "%s, though the peer answers ping", failed->detail);
    else if (ping.symptom == IP_CLOSED || ping.symptom == IP_UNREACHABLE)
        ip_result_fail(failed, ping.symptom, "%s; %s", failed->detail, ping.detail);
    else if (is_answered(dial_login_port(path), IP_CONNECT_MS))
        ip_result_fail(failed, IP_CLOSED, "%s, though its SSH port answers", failed->detail);
    else
        failed->symptom = IP_UNREACHABLE;
    schema_free(&ip_result_schema, &ping);
}

void ping_explain_stall(const struct ip_path *path, struct ip_result *failed)
{
    struct ip_result whole, small;

    schema_init(&ip_result_schema, &whole);
    schema_init(&ip_result_schema, &small);
    ping_whole(path, &whole);
    if (whole.symptom == IP_FAILED) {
        ping_small(path, &small);
        if (small.symptom == IP_FINE)
            ip_result_fail(failed, failed->symptom, "%s; small pings pass, but %s", failed->detail,
                           whole.detail);
    }
    schema_free(&ip_result_schema, &whole);
    schema_free(&ip_result_schema, &small);
}

static void drive(const struct ip_path *path, struct ip_result *out)
{
    if (path->step->test == IP_PING)
        ping_small(path, out);
    else
        ping_whole(path, out);
}

const struct ip_ops ping_ops = {.program = "ping", .drive = drive};
