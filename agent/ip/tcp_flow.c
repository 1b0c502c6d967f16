#include "agent/ip/tcp_flow.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/os/procfs.h"
#include "common/alloc.h"
#include "common/clock.h"
#include "common/steady.h"

enum {
    HOST_BYTES = 256 << 10, /* it stays in a core's cache */
    GPU_BYTES = 1 << 20,    /* each copy has a fixed cost too */
    LOOK_MS = 10,           /* between two looks at what the threads have moved */
};

struct tcp_buffer {
    struct gpu_buffer *gpu;
    unsigned char *bytes; /* with `gpu`, its stage */
    size_t size;
    size_t at;
    bool sending;
};

/* Zeros would flatter a link that compresses. */
static void fill_with_noise(struct tcp_buffer *buffer)
{
    uint32_t noise = 1;

    for (size_t i = 0; i < buffer->size; i++) {
        noise = noise * 1664525 + 1013904223;
        buffer->bytes[i] = (unsigned char)(noise >> 24);
    }
}

static int fetch(struct tcp_buffer *buffer, struct error *err)
{
    return gpu_buffer_read(buffer->gpu, 0, buffer->bytes, buffer->size, err);
}

static int store(struct tcp_buffer *buffer, size_t length, struct error *err)
{
    return gpu_buffer_write(buffer->gpu, 0, buffer->bytes, length, err);
}

static int place_on_gpu(struct tcp_buffer *buffer, const struct gpu_choice *gpu, struct error *err)
{
    if (gpu_buffer_create(gpu, buffer->size, &buffer->gpu, err) < 0)
        return -1;
    buffer->bytes = gpu_buffer_stage(buffer->gpu, err);
    if (!buffer->bytes)
        return -1;
    if (!buffer->sending)
        return 0;
    fill_with_noise(buffer);
    return store(buffer, buffer->size, err) < 0 ? -1 : fetch(buffer, err);
}

int tcp_buffer_create(const struct gpu_choice *gpu, bool sending, struct tcp_buffer **out,
                      struct error *err)
{
    struct tcp_buffer *buffer = xcalloc(1, sizeof *buffer);

    *buffer = (struct tcp_buffer){.size = gpu ? GPU_BYTES : HOST_BYTES, .sending = sending};
    if (!gpu) {
        buffer->bytes = xcalloc(buffer->size, 1);
        fill_with_noise(buffer);
    } else if (place_on_gpu(buffer, gpu, err) < 0) {
        tcp_buffer_destroy(buffer);
        return error_prefix(err, "no GPU memory");
    }
    *out = buffer;
    return 0;
}

void *tcp_buffer_window(struct tcp_buffer *buffer, size_t *length)
{
    *length = buffer->size - buffer->at;
    return buffer->bytes + buffer->at;
}

int tcp_buffer_advance(struct tcp_buffer *buffer, size_t length, struct error *err)
{
    buffer->at = (buffer->at + length) % buffer->size;
    if (!buffer->gpu || buffer->at)
        return 0;
    return buffer->sending ? fetch(buffer, err) : store(buffer, buffer->size, err);
}

/* After the last receive: brings the remaining bytes to the GPU. */
static int tcp_buffer_finish(struct tcp_buffer *buffer, struct error *err)
{
    return buffer->gpu && !buffer->sending && buffer->at ? store(buffer, buffer->at, err) : 0;
}

const char *tcp_buffer_gpu(const struct tcp_buffer *buffer)
{
    return buffer->gpu ? gpu_buffer_pci(buffer->gpu) : NULL;
}

void tcp_buffer_destroy(struct tcp_buffer *buffer)
{
    if (!buffer->gpu)
        free(buffer->bytes);
    gpu_buffer_destroy(buffer->gpu);
    free(buffer);
}

struct flow_thread {
    struct tcp_flow *flow;
    struct tcp_buffer *buffer;
    struct pollfd streams[TCP_STREAMS];
    size_t stream_count, open_count;
    int64_t deadline_ms;
    pthread_t id;
    _Atomic int64_t bytes;
    atomic_bool ended;
    double cpu_seconds;
    int stream_errno;
    bool gpu_failed;
    struct error gpu_error;
};

static void move_some(struct flow_thread *thread, struct pollfd *stream)
{
    size_t length;
    void *window = tcp_buffer_window(thread->buffer, &length);
    ssize_t moved = thread->flow->sending ? send(stream->fd, window, length, MSG_NOSIGNAL)
                                          : recv(stream->fd, window, length, 0);

    if (moved > 0) {
        if (tcp_buffer_advance(thread->buffer, (size_t)moved, &thread->gpu_error) < 0) {
            thread->gpu_failed = true;
            thread->flow->stop = true;
        }
        thread->bytes += moved;
    } else if (moved == 0 || (errno != EAGAIN && errno != EINTR)) {
        thread->stream_errno = moved == 0 ? EPIPE : errno;
        thread->open_count--;
        stream->fd = -1;
    }
}

/* A receiver that fails resets its streams, and does not merely shut them. */
static bool has_enough(const struct pollfd *stream)
{
    return (stream->revents & (POLLRDHUP | POLLERR | POLLHUP)) == POLLRDHUP;
}

static bool goes_on(const struct flow_thread *thread)
{
    return thread->open_count && !thread->flow->stop && clock_now_ms() < thread->deadline_ms;
}

static void *move(void *argument)
{
    struct flow_thread *thread = argument;
    struct timespec used;

    do {
        if (poll(thread->streams, thread->stream_count, TCP_STEP_MS) <= 0)
            continue;
        for (size_t i = 0; i < thread->stream_count; i++)
            if (has_enough(&thread->streams[i]))
                thread->flow->stop = true;
            else if (thread->streams[i].revents)
                move_some(thread, &thread->streams[i]);
    } while (goes_on(thread));
    if (tcp_buffer_finish(thread->buffer, &thread->gpu_error) < 0)
        thread->gpu_failed = true;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    thread->cpu_seconds = (double)used.tv_sec + (double)used.tv_nsec / 1e9;
    thread->ended = true;
    return NULL;
}

static size_t share_out(struct tcp_flow *flow, struct flow_thread *threads)
{
    size_t count = MIN(flow->buffer_count, flow->stream_count);
    short events = flow->sending ? POLLOUT | POLLRDHUP : POLLIN;

    for (size_t i = 0; i < count; i++) {
        struct flow_thread *thread = &threads[i];

        *thread = (struct flow_thread){flow, flow->buffers[i]};
        for (size_t n = i; n < flow->stream_count; n += count)
            thread->streams[thread->stream_count++] = (struct pollfd){flow->streams[n], events, 0};
        thread->open_count = thread->stream_count;
    }
    return count;
}

static void add_to_totals(const struct flow_thread *thread, struct tcp_totals *totals)
{
    double percent = 100 * thread->cpu_seconds / totals->seconds;

    totals->bytes += thread->bytes;
    totals->cpu_percent += percent;
    if (!(totals->core_percent >= percent))
        totals->core_percent = percent;
    if (thread->stream_errno)
        totals->stream_errno = thread->stream_errno;
    if (thread->gpu_failed) {
        totals->gpu_failed = true;
        totals->gpu_error = thread->gpu_error;
    }
}

int tcp_flow_prepare(struct tcp_flow *flow, const struct gpu_choice *gpu, struct error *err)
{
    size_t cores = (size_t)cores_usable();

    for (; flow->buffer_count < MIN(cores, TCP_STREAMS); flow->buffer_count++)
        if (tcp_buffer_create(gpu, flow->sending, &flow->buffers[flow->buffer_count], err) < 0)
            return -1;
    return 0;
}

/* Returns false if a thread ends first. */
static bool await_steady(const struct flow_thread *threads, size_t count, int64_t start_ns)
{
    struct steady steady = {0};
    int64_t bytes;

    do {
        poll(NULL, 0, LOOK_MS);
        bytes = 0;
        for (size_t i = 0; i < count; i++) {
            if (threads[i].ended)
                return false;
            bytes += threads[i].bytes;
        }
    } while (!steady_add(&steady, bytes - steady.bytes, clock_now_ns() - start_ns));
    return true;
}

struct tcp_totals tcp_flow_run(struct tcp_flow *flow)
{
    struct flow_thread threads[TCP_STREAMS];
    size_t count = share_out(flow, threads);
    struct core_times cores = procfs_core_times();
    int64_t start_ns = clock_now_ns();
    struct tcp_totals totals = {0};
    bool steady;

    while (totals.threads < count && !totals.thread_errno) {
        struct flow_thread *thread = &threads[totals.threads];

        thread->deadline_ms = start_ns / 1000000 + flow->duration_ms;
        totals.thread_errno = pthread_create(&thread->id, NULL, move, thread);
        totals.threads += !totals.thread_errno;
    }
    steady = flow->until_steady && !flow->sending && totals.threads &&
             await_steady(threads, totals.threads, start_ns);
    if (steady)
        flow->stop = true;
    for (size_t i = 0; i < totals.threads; i++)
        pthread_join(threads[i].id, NULL);
    totals.seconds = (double)(clock_now_ns() - start_ns) / 1e9;
    totals.core_percent = core_times_busiest_percent(cores, procfs_core_times());
    for (size_t i = 0; i < count; i++)
        add_to_totals(&threads[i], &totals);
    for (size_t i = 0; steady && i < flow->stream_count; i++)
        shutdown(flow->streams[i], SHUT_WR);
    return totals;
}

void tcp_flow_close(struct tcp_flow *flow)
{
    const struct linger at_once = {1, 0};

    while (flow->stream_count) {
        int fd = flow->streams[--flow->stream_count];

        setsockopt(fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
        close(fd);
    }
    while (flow->buffer_count)
        tcp_buffer_destroy(flow->buffers[--flow->buffer_count]);
}
