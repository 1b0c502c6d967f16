#include "agent/checks/tcp_flow.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/checks/procfs.h"
#include "common/clock.h"

struct mover {
    struct tcp_flow *flow;
    struct tcp_buffer *buffer;
    struct pollfd streams[TCP_STREAMS];
    size_t stream_count, open_count;
    int64_t deadline_ms;
    pthread_t thread;
    int64_t bytes;
    double cpu_seconds;
    int stream_errno;
    bool gpu_failed;
    struct error gpu_error;
};

static void move_some(struct mover *mover, struct pollfd *stream)
{
    size_t length;
    void *window = tcp_buffer_window(mover->buffer, &length);
    ssize_t moved = mover->flow->sending ? send(stream->fd, window, length, MSG_NOSIGNAL)
                                         : recv(stream->fd, window, length, 0);

    if (moved > 0) {
        if (tcp_buffer_advance(mover->buffer, (size_t)moved, &mover->gpu_error) < 0) {
            mover->gpu_failed = true;
            mover->flow->stop = true;
        }
        mover->bytes += moved;
    } else if (moved == 0 || (errno != EAGAIN && errno != EINTR)) {
        mover->stream_errno = moved == 0 ? EPIPE : errno;
        mover->open_count--;
        stream->fd = -1;
    }
}

static bool goes_on(const struct mover *mover)
{
    return mover->open_count && !mover->flow->stop && clock_now_ms() < mover->deadline_ms;
}

static void *move(void *argument)
{
    struct mover *mover = argument;
    struct timespec used;

    do {
        if (poll(mover->streams, mover->stream_count, TCP_STEP_MS) <= 0)
            continue;
        for (size_t i = 0; i < mover->stream_count; i++)
            if (mover->streams[i].revents)
                move_some(mover, &mover->streams[i]);
    } while (goes_on(mover));
    if (tcp_buffer_finish(mover->buffer, &mover->gpu_error) < 0)
        mover->gpu_failed = true;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    mover->cpu_seconds = (double)used.tv_sec + (double)used.tv_nsec / 1e9;
    return NULL;
}

static size_t share_out(struct tcp_flow *flow, struct mover *movers)
{
    size_t count = MIN(flow->buffer_count, flow->stream_count);

    for (size_t i = 0; i < count; i++) {
        struct mover *mover = &movers[i];

        *mover = (struct mover){flow, flow->buffers[i]};
        for (size_t n = i; n < flow->stream_count; n += count)
            mover->streams[mover->stream_count++] =
                (struct pollfd){flow->streams[n], flow->sending ? POLLOUT : POLLIN, 0};
        mover->open_count = mover->stream_count;
    }
    return count;
}

static void add_to_tally(const struct mover *mover, struct tcp_tally *tally)
{
    double percent = 100 * mover->cpu_seconds / tally->seconds;

    tally->bytes += mover->bytes;
    tally->cpu_percent += percent;
    if (!(tally->core_percent >= percent))
        tally->core_percent = percent;
    if (mover->stream_errno)
        tally->stream_errno = mover->stream_errno;
    if (mover->gpu_failed) {
        tally->gpu_failed = true;
        tally->gpu_error = mover->gpu_error;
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

struct tcp_tally tcp_flow_run(struct tcp_flow *flow)
{
    struct mover movers[TCP_STREAMS];
    size_t count = share_out(flow, movers);
    struct core_times cores = procfs_core_times();
    int64_t start_ns = clock_now_ns();
    struct tcp_tally tally = {0};

    while (tally.threads < count && !tally.thread_errno) {
        struct mover *mover = &movers[tally.threads];

        mover->deadline_ms = start_ns / 1000000 + flow->duration_ms;
        tally.thread_errno = pthread_create(&mover->thread, NULL, move, mover);
        tally.threads += !tally.thread_errno;
    }
    for (size_t i = 0; i < tally.threads; i++)
        pthread_join(movers[i].thread, NULL);
    tally.seconds = (double)(clock_now_ns() - start_ns) / 1e9;
    tally.core_percent = core_times_busiest_percent(cores, procfs_core_times());
    for (size_t i = 0; i < count; i++)
        add_to_tally(&movers[i], &tally);
    return tally;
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
