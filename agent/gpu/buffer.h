/*
 * A buffer in the memory of an NVIDIA GPU. Any thread may use it, one at a time. Any of these calls
 * may hang in the driver, and the first can take many seconds.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/error.h"

enum {
    GPU_PCI_BYTES = 32
};

struct gpu_choice {
    char pci[GPU_PCI_BYTES]; /* "0000:0f:00.0", such as the `gpu` of an HCA's facts */
    int turn; /* where `pci` is "": the driver's GPU of this number, wrapping round */
};

struct gpu_buffer;

/* Never uses another GPU than the one chosen. The caller owns `out`. */
int gpu_buffer_create(const struct gpu_choice *choice, size_t size, struct gpu_buffer **out,
                      struct error *err);

/* Accepts NULL. The GPU's context stays until the process ends, as it is slow to make. */
void gpu_buffer_destroy(struct gpu_buffer *buffer);

/*
 * Page-locked host memory of the buffer's size, which the GPU copies to and from without the CPU,
 * or NULL. It lasts as long as the buffer.
 */
void *gpu_buffer_stage(struct gpu_buffer *buffer, struct error *err);

/* Both return once the bytes have arrived. */
int gpu_buffer_write(struct gpu_buffer *buffer, size_t offset, const void *bytes, size_t length,
                     struct error *err);
int gpu_buffer_read(struct gpu_buffer *buffer, size_t offset, void *bytes, size_t length,
                    struct error *err);

/* Returns a dma-buf that starts with the buffer, which the caller closes, or -1. */
int gpu_buffer_export(struct gpu_buffer *buffer, struct error *err);

/* In the GPU's address space, which the CPU cannot read. */
uint64_t gpu_buffer_address(const struct gpu_buffer *buffer);

/* The PCI address of its GPU. */
const char *gpu_buffer_pci(const struct gpu_buffer *buffer);
