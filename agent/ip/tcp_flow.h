/* Moves bytes over connected streams for a time, on a thread for each core. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "agent/gpu/buffer.h"

/*
 * Where one thread of the tcp check takes the bytes that it sends, or puts those that it receives.
 * A socket cannot reach a GPU's memory, so every byte of such a buffer is copied through the
 * host's.
 */
struct tcp_buffer;

/* On that GPU and nowhere else, or in host memory for NULL. The caller owns `out`. */
int tcp_buffer_create(const struct gpu_choice *gpu, bool sending, struct tcp_buffer **out,
                      struct error *err);

/* Host memory for the next send or receive, valid until tcp_buffer_advance. Never empty. */
void *tcp_buffer_window(struct tcp_buffer *buffer, size_t *length);

/* That many bytes of the window were sent or filled. */
int tcp_buffer_advance(struct tcp_buffer *buffer, size_t length, struct error *err);

/* The PCI address of its GPU, or NULL. */
const char *tcp_buffer_gpu(const struct tcp_buffer *buffer);

void tcp_buffer_destroy(struct tcp_buffer *buffer);

enum {
    TCP_STREAMS = 40,
    TCP_STEP_MS = 20 /* how soon a thread sees that it is to stop */
};

struct tcp_flow {
    int streams[TCP_STREAMS];
    size_t stream_count;
    struct tcp_buffer *buffers[TCP_STREAMS]; /* one for each thread */
    size_t buffer_count;
    bool sending;
    int duration_ms;
    bool until_steady; /* the receiver ends it sooner, once its figure is steady */
    atomic_bool stop;
};

struct tcp_totals {
    int64_t bytes;
    double seconds;
    size_t threads;
    double cpu_percent;  /* of one core */
    double core_percent; /* of the busiest thread or core */
    int stream_errno;    /* why a stream broke, or 0 */
    int thread_errno;    /* why a thread did not start, or 0 */
    bool gpu_failed;
    struct error gpu_error;
};

/* Makes the buffers, on that GPU or in host memory for NULL. A GPU's driver may be slow to start.
 */
int tcp_flow_prepare(struct tcp_flow *flow, const struct gpu_choice *gpu, struct error *err);

/*
 * Returns when the time is over, `stop` is set, a GPU fails, or every stream has ended. A receiver
 * whose figure is steady sets `stop`, and tells the sender by shutting its own side of the streams.
 */
struct tcp_totals tcp_flow_run(struct tcp_flow *flow);

/* Resets the streams, so that no queued byte outlives the test, and frees the buffers. */
void tcp_flow_close(struct tcp_flow *flow);
