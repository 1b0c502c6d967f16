/* A rail's registered buffer, and how the memory that may be locked is shared among rails. */
#pragma once

#include "agent/gpu/buffer.h"
#include "agent/rdma/verbs.h"
#include "protocol/rdma.h"

/* It has either `bytes` or `gpu`. */
struct memory {
    void *bytes;
    struct gpu_buffer *gpu;
    void *staging; /* with `gpu`: as many bytes of host memory, through which it is copied */
    uint64_t address;
    size_t size;
    struct ibv_mr *region;
    enum registration registration;
    int64_t registration_ns;
};

/* What one rail may take. */
struct memory_share {
    int64_t buffer_bytes;
    int depth; /* of each queue pair, whose queues are locked memory too */
};

/* Half of the RAM, or of `ulimit -v`: the most for all buffers, or for the host's copies of those
 * on GPUs. */
int64_t memory_ram_budget(void);

/* How much this process may lock in all: its memlock limit, and never over memory_ram_budget. */
int64_t memory_budget(void);

/* Each side has half of the budget, as the other may be opened later, and its rails equal parts. */
struct memory_share memory_share(int64_t budget_bytes, size_t rails, int qps, int64_t wanted_bytes);

/* Registers `size` bytes for remote reads and writes, or fewer if no more can be locked. */
int memory_open(struct memory *memory, const struct verbs *verbs, struct ibv_pd *domain,
                size_t size, struct error *err);

/* The same on a GPU, by dma-buf or else nvidia-peermem, and never with fewer bytes. */
int memory_open_gpu(struct memory *memory, const struct verbs *verbs, struct ibv_pd *domain,
                    size_t size, const struct gpu_choice *choice, struct error *err);

/* Accepts a zeroed struct. */
void memory_close(struct memory *memory, const struct verbs *verbs);

/* As error_errno, and names the memlock limit where that may be the cause. */
int memory_error(struct error *err, int errnum, const char *what);
