#include "agent/checks/tcp_buffer.h"

#include <stdint.h>
#include <stdlib.h>

#include "protocol/alloc.h"

enum {
    BUFFER_BYTES = 256 << 10 /* it stays in a core's cache */
};

struct tcp_buffer {
    size_t at;
    unsigned char bytes[BUFFER_BYTES];
};

struct tcp_buffer *tcp_buffer_create(void)
{
    struct tcp_buffer *buffer = xcalloc(1, sizeof *buffer);
    uint32_t noise = 1; /* Zeros would flatter a link that compresses. */

    for (size_t i = 0; i < BUFFER_BYTES; i++) {
        noise = noise * 1664525 + 1013904223;
        buffer->bytes[i] = (unsigned char)(noise >> 24);
    }
    return buffer;
}

void *tcp_buffer_window(struct tcp_buffer *buffer, size_t *length)
{
    *length = BUFFER_BYTES - buffer->at;
    return buffer->bytes + buffer->at;
}

void tcp_buffer_advance(struct tcp_buffer *buffer, size_t length)
{
    buffer->at = (buffer->at + length) % BUFFER_BYTES;
}

void tcp_buffer_destroy(struct tcp_buffer *buffer)
{
    free(buffer);
}
