/*
 * A stand-in for libcuda.so.1 with eight GPUs, whose memory is the host's so that Soft-RoCE can
 * register it. As the driver does, it insists on cuInit, a context on the calling thread, and
 * ranges within one allocation.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

enum {
    STANDIN_GPUS = 8 /* at 0000:0A:00.0, 0000:1A:00.0... */
};

/* For a test that links it. All zero is a sound driver. */
extern struct standin_cuda {
    bool lacks_dma_buf;
    bool is_full;
    atomic_bool copies_fail;
    atomic_int allocations[STANDIN_GPUS]; /* made and not yet freed */
    atomic_int host_allocations;
    atomic_llong bytes_in, bytes_out; /* copied to and from all GPUs */
} standin_cuda;
