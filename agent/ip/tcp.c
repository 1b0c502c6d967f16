#include "agent/ip/tcp.h"

#include <errno.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "agent/ip/ping.h"
#include "agent/ip/tcp_flow.h"
#include "common/clock.h"

enum {
    DURATION_LEAST_MS = 100,
    CONNECT_ALL_MS = 15000,
    ACKNOWLEDGE_STEP_MS = 10,
};

struct receiver {
    int listener; /* -1 once the peer has all of its streams */
    union ip_address peer;
    int64_t deadline_ms;
    pthread_t thread;
    struct tcp_flow flow;
    struct tcp_totals totals;
    int accept_errno;
};

static int duration_ms(const struct ip_path *path)
{
    return path->step->duration_ms > DURATION_LEAST_MS ? path->step->duration_ms
                                                       : DURATION_LEAST_MS;
}

static void accept_one(struct receiver *receiver)
{
    union ip_address from = {.v6 = {0}};
    socklen_t length = sizeof from;
    int fd = accept4(receiver->listener, &from.any, &length, SOCK_CLOEXEC | SOCK_NONBLOCK);

    if (fd >= 0 && ip_address_same_host(&from, &receiver->peer))
        receiver->flow.streams[receiver->flow.stream_count++] = fd;
    else if (fd >= 0)
        close(fd);
    else if (errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == ENOBUFS)
        receiver->accept_errno = errno;
}

static void *receive(void *argument)
{
    struct receiver *receiver = argument;
    struct tcp_flow *flow = &receiver->flow;

    while (flow->stream_count < TCP_STREAMS && !receiver->accept_errno &&
           clock_now_ms() < receiver->deadline_ms) {
        if (poll(&(struct pollfd){receiver->listener, POLLIN, 0}, 1, TCP_STEP_MS) > 0)
            accept_one(receiver);
        if (flow->stop)
            return NULL;
    }
    close(receiver->listener);
    receiver->listener = -1;
    if (flow->stream_count == TCP_STREAMS)
        receiver->totals = tcp_flow_run(flow);
    return NULL;
}

/* False with a symptom. */
static bool prepare(const struct ip_path *path, struct tcp_flow *flow, struct ip_result *out)
{
    const struct ip_lane *lane = path->lane;
    struct gpu_choice gpu = {.turn = lane->gpu_turn};
    struct error err;

    snprintf(gpu.pci, sizeof gpu.pci, "%s", lane->gpu ? lane->gpu : "");
    flow->duration_ms = duration_ms(path);
    flow->until_steady = path->step->until_steady;
    if (tcp_flow_prepare(flow, lane->on_gpu ? &gpu : NULL, &err) < 0) {
        ip_result_fail(out, IP_SETUP, "%s", err.text);
        return false;
    }
    out->gpu = xstrdup(tcp_buffer_gpu(flow->buffers[0]));
    return true;
}

static bool start_receiver(const struct ip_path *path, struct receiver *receiver,
                           struct ip_result *out)
{
    struct error err;
    int fd = ip_path_socket(path, &err), port = fd < 0 ? 0 : ip_socket_port(fd), failure;

    receiver->listener = fd;
    receiver->peer = path->peer;
    receiver->deadline_ms = clock_now_ms() + (int64_t)2 * IP_DRIVE_EXTRA_MS + IP_GPU_START_MS;
    if (fd >= 0) {
        failure = listen(fd, 2 * TCP_STREAMS) < 0
                      ? errno
                      : pthread_create(&receiver->thread, NULL, receive, receiver);
        if (!failure) {
            APPEND(out->listeners, out->listener_count)->port = port;
            return true;
        }
        error_errno(&err, failure, "cannot listen at %s", path->lane->address);
        close(fd);
    }
    ip_result_fail(out, IP_SETUP, "%s", err.text);
    return false;
}

static void *serve(const struct ip_path *path, struct ip_result *out)
{
    struct receiver *receiver = xcalloc(1, sizeof *receiver);

    if (prepare(path, &receiver->flow, out) && start_receiver(path, receiver, out))
        return receiver;
    tcp_flow_close(&receiver->flow);
    free(receiver);
    return NULL;
}

static void stop(void *server, struct ip_result *out)
{
    struct receiver *receiver = server;
    const struct tcp_totals *totals = &receiver->totals;

    receiver->flow.stop = true;
    pthread_join(receiver->thread, NULL);
    out->listening = receiver->listener >= 0;
    if (receiver->accept_errno || totals->thread_errno) {
        ip_result_fail(
            out, IP_SETUP, "cannot receive: %s",
            strerror(receiver->accept_errno ? receiver->accept_errno : totals->thread_errno));
    } else if (totals->gpu_failed) {
        ip_result_fail(out, IP_SETUP, "%s", totals->gpu_error.text);
    } else if (totals->bytes == 0) {
        ip_result_fail(out, IP_FAILED, "%zu streams connected, but no byte arrived",
                       receiver->flow.stream_count);
    } else {
        out->gbps = (double)totals->bytes * 8 / totals->seconds / 1e9;
        ip_result_note(out, IP_RECEIVED_BYTES, (double)totals->bytes);
        ip_result_note(out, IP_ELAPSED_MS, totals->seconds * 1000);
        ip_result_note(out, IP_RECEIVER_CPU_PERCENT, totals->cpu_percent);
        ip_result_note(out, IP_RECEIVER_CORE_PERCENT, totals->core_percent);
    }
    if (out->listening)
        close(receiver->listener);
    tcp_flow_close(&receiver->flow);
    free(receiver);
}

static void explain_no_connection(const struct ip_path *path, size_t made, int errnum,
                                  struct ip_result *out)
{
    if (made) {
        ip_result_fail(out, IP_FAILED, "only %zu of %d streams connected: %s", made, TCP_STREAMS,
                       strerror(errnum));
        return;
    }
    ip_result_fail(out, IP_UNREACHABLE, "cannot connect: %s", strerror(errnum));
    ping_explain_no_connection(path, out);
}

static bool connect_streams(const struct ip_path *path, struct tcp_flow *flow,
                            struct ip_result *out)
{
    int64_t deadline_ms = clock_now_ms() + CONNECT_ALL_MS;

    for (size_t made = 0; made < TCP_STREAMS; made++) {
        struct error err;
        int fd = ip_path_socket(path, &err), errnum;

        if (fd < 0) {
            ip_result_fail(out, IP_SETUP, "%s", err.text);
            return false;
        }
        flow->streams[flow->stream_count++] = fd;
        errnum = clock_now_ms() < deadline_ms
                     ? ip_path_dial(path, fd, path->lane->listeners[0].port)
                     : ETIMEDOUT;
        if (!errnum)
            errnum = ip_socket_await(fd, IP_CONNECT_MS);
        if (errnum) {
            explain_no_connection(path, made, errnum, out);
            return false;
        }
    }
    return true;
}

/* Gives whether any payload has been acknowledged. */
static bool note_streams(const struct tcp_flow *flow, int64_t written_bytes, struct ip_result *out)
{
    int64_t retransmits = 0, queued_bytes = 0;

    for (size_t i = 0; i < flow->stream_count; i++) {
        struct tcp_info info = {0};
        socklen_t length = sizeof info;
        int queued = 0;

        if (getsockopt(flow->streams[i], IPPROTO_TCP, TCP_INFO, &info, &length) < 0 ||
            ioctl(flow->streams[i], SIOCOUTQ, &queued) < 0)
            return true;
        retransmits += info.tcpi_total_retrans;
        queued_bytes += queued;
        ip_result_note(out, IP_PATH_MTU_BYTES, info.tcpi_pmtu);
    }
    ip_result_note(out, IP_RETRANSMITS, (double)retransmits);
    return queued_bytes < written_bytes;
}

/* A short test on a slow link may be over before the first acknowledgement. */
static bool await_delivery(const struct tcp_flow *flow, int64_t written_bytes,
                           struct ip_result *out)
{
    int64_t deadline_ms = clock_now_ms() + IP_CONNECT_MS;
    bool delivered;

    while (!(delivered = note_streams(flow, written_bytes, out)) && clock_now_ms() < deadline_ms)
        poll(NULL, 0, ACKNOWLEDGE_STEP_MS);
    return delivered;
}

static void transmit(struct tcp_flow *flow, struct ip_result *out)
{
    struct tcp_totals totals = tcp_flow_run(flow);

    ip_result_note(out, IP_STREAMS, TCP_STREAMS);
    ip_result_note(out, IP_THREADS, (double)totals.threads);
    ip_result_note(out, IP_SENDER_CPU_PERCENT, totals.cpu_percent);
    ip_result_note(out, IP_SENDER_CORE_PERCENT, totals.core_percent);
    if (totals.thread_errno)
        ip_result_fail(out, IP_SETUP, "cannot start a thread: %s", strerror(totals.thread_errno));
    else if (totals.gpu_failed)
        ip_result_fail(out, IP_SETUP, "%s", totals.gpu_error.text);
    else if (totals.stream_errno)
        ip_result_fail(out, IP_FAILED, "a stream broke: %s", strerror(totals.stream_errno));
    else if (!await_delivery(flow, totals.bytes, out))
        ip_result_fail(out, IP_FAILED, "%d streams connected, but no byte arrived", TCP_STREAMS);
}

static void drive(const struct ip_path *path, struct ip_result *out)
{
    struct tcp_flow flow = {.sending = true};

    if (!path->bindable && out->detour)
        ip_result_fail(out, IP_MISROUTED,
                       "a socket cannot be bound to %s here, and the route to %s leaves by %s",
                       path->lane->netdev, path->lane->peer, out->detour);
    else if (prepare(path, &flow, out) && connect_streams(path, &flow, out))
        transmit(&flow, out);
    tcp_flow_close(&flow);
    if (out->symptom == IP_FAILED)
        ping_explain_stall(path, out);
}

const struct ip_ops tcp_ops = {.serve = serve, .stop = stop, .drive = drive};
