#include "agent/checks/tcp_buffer.h"

#include <stdint.h>
#include <stdlib.h>

#include "common/alloc.h"

enum {
    HOST_BYTES = 256 << 10, /* it stays in a core's cache */
    GPU_BYTES = 1 << 20,    /* each copy has a fixed cost too */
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

int tcp_buffer_finish(struct tcp_buffer *buffer, struct error *err)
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
