/* Where one thread of the tcp check takes the bytes that it sends, or puts those that it receives.
 */
#pragma once

#include <stddef.h>

struct tcp_buffer;

struct tcp_buffer *tcp_buffer_create(void);

/* Host memory for the next send or receive, valid until tcp_buffer_advance. Never empty. */
void *tcp_buffer_window(struct tcp_buffer *buffer, size_t *length);

/* That many bytes of the window were sent or filled. */
void tcp_buffer_advance(struct tcp_buffer *buffer, size_t length);

void tcp_buffer_destroy(struct tcp_buffer *buffer);
