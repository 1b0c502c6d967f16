/*
 * Where one thread of the tcp check takes the bytes that it sends, or puts those that it receives.
 * A socket cannot reach a GPU's memory, so every byte of such a buffer is copied through the
 * host's.
 */
#pragma once

#include <stdbool.h>

#include "agent/memory/gpu.h"

struct tcp_buffer;

/* On that GPU and nowhere else, or in host memory for NULL. The caller owns `out`. */
int tcp_buffer_create(const struct gpu_choice *gpu, bool sending, struct tcp_buffer **out,
                      struct error *err);

/* Host memory for the next send or receive, valid until tcp_buffer_advance. Never empty. */
void *tcp_buffer_window(struct tcp_buffer *buffer, size_t *length);

/* That many bytes of the window were sent or filled. */
int tcp_buffer_advance(struct tcp_buffer *buffer, size_t length, struct error *err);

/* After the last receive: brings the remaining bytes to the GPU. */
int tcp_buffer_finish(struct tcp_buffer *buffer, struct error *err);

/* The PCI address of its GPU, or NULL. */
const char *tcp_buffer_gpu(const struct tcp_buffer *buffer);

void tcp_buffer_destroy(struct tcp_buffer *buffer);
