#include "agent/rdma/memory.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "agent/os/limits.h"
#include "common/clock.h"

enum {
    ACCESS = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE,
    QUEUE_SHARE = 4,        /* queues get up to a quarter of a rail's share */
    QUEUE_SLOT_BYTES = 512, /* a generous guess at one request and its completion */
    SLOTS_MAX = 2048,       /* over all queue pairs of a rail */
    DEPTH_MIN = 16,
};

int64_t memory_ram_budget(void)
{
    int64_t ram = (int64_t)sysconf(_SC_PHYS_PAGES) * getpagesize();
    struct rlimit space;

    if (getrlimit(RLIMIT_AS, &space) == 0 && ram > 0 && space.rlim_cur < (rlim_t)ram)
        ram = (int64_t)space.rlim_cur;
    return ram > 0 ? ram / 2 : INT64_MAX;
}

int64_t memory_budget(void)
{
    int64_t limit = limits_memlock_bytes(), ram = memory_ram_budget();

    return MIN(limit, ram);
}

struct memory_share memory_share(int64_t budget_bytes, size_t rails, int qps, int64_t wanted_bytes)
{
    int64_t share = budget_bytes / RDMA_SIDES / (int64_t)rails;
    int64_t slots = MIN(share / QUEUE_SHARE / QUEUE_SLOT_BYTES, SLOTS_MAX);
    int64_t room = (share - slots * QUEUE_SLOT_BYTES) / RDMA_SIZE_MIN * RDMA_SIZE_MIN;

    return (struct memory_share){.buffer_bytes = MIN(wanted_bytes, MAX(room, RDMA_SIZE_MIN)),
                                 .depth = (int)MAX(slots / qps, DEPTH_MIN)};
}

int memory_error(struct error *err, int errnum, const char *what)
{
    int64_t limit = errnum == ENOMEM || errnum == EPERM ? limits_memlock_bytes() : INT64_MAX;

    if (limit == INT64_MAX)
        return error_errno(err, errnum, "%s", what);
    return error_errno(err, errnum, "%s with a memlock limit of %lld KiB (raise it: ulimit -l)",
                       what, (long long)limit / 1024);
}

/* With relaxed ordering where the device takes it. */
static struct ibv_mr *register_range(const struct verbs *verbs, struct ibv_pd *domain, void *start,
                                     size_t size)
{
    struct ibv_mr *region = NULL;

    if (verbs->reg_mr_iova2)
        region = verbs->reg_mr_iova2(domain, start, size, (uintptr_t)start,
                                     ACCESS | IBV_ACCESS_RELAXED_ORDERING);
    return region ? region : verbs->reg_mr(domain, start, size, ACCESS);
}

/* Returns 0 or an errno. */
static int map_and_register(struct memory *memory, const struct verbs *verbs, struct ibv_pd *domain,
                            size_t size)
{
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int64_t start_ns = clock_now_ns();
    struct ibv_mr *region;

    if (bytes == MAP_FAILED)
        return errno;
    madvise(bytes, size, MADV_HUGEPAGE);
    madvise(bytes, size, MADV_DONTFORK); /* After a fork, the HCA could be left with a copy. */
    region = register_range(verbs, domain, bytes, size);
    if (!region) {
        int errnum = verbs_errno(-1);

        munmap(bytes, size);
        return errnum;
    }
    *memory = (struct memory){.bytes = bytes,
                              .address = (uintptr_t)bytes,
                              .size = size,
                              .region = region,
                              .registration_ns = clock_now_ns() - start_ns};
    return 0;
}

int memory_open(struct memory *memory, const struct verbs *verbs, struct ibv_pd *domain,
                size_t size, struct error *err)
{
    int errnum;

    while ((errnum = map_and_register(memory, verbs, domain, size)) == ENOMEM &&
           size / 2 >= RDMA_SIZE_MIN)
        size = size / 2 / RDMA_SIZE_MIN * RDMA_SIZE_MIN;
    return errnum ? memory_error(err, errnum, "cannot register memory") : 0;
}

static int register_dma_buf(struct memory *memory, const struct verbs *verbs, struct ibv_pd *domain,
                            struct error *err)
{
    const int accesses[] = {ACCESS | IBV_ACCESS_RELAXED_ORDERING, ACCESS};
    int fd;

    if (!verbs->reg_dmabuf_mr)
        return error_set(err, "libibverbs is too old");
    fd = gpu_buffer_export(memory->gpu, err);
    if (fd < 0)
        return -1;
    for (size_t i = 0; i < COUNT_OF(accesses) && !memory->region; i++)
        memory->region =
            verbs->reg_dmabuf_mr(domain, 0, memory->size, memory->address, fd, accesses[i]);
    if (!memory->region)
        error_errno(err, verbs_errno(-1), "the HCA's driver refused");
    close(fd); /* The region holds its own reference. */
    memory->registration = REGISTRATION_DMA_BUF;
    return memory->region ? 0 : -1;
}

static int register_peermem(struct memory *memory, const struct verbs *verbs, struct ibv_pd *domain,
                            struct error *err)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it names the GPU's memory and is never read. */
    memory->region = register_range(verbs, domain, (void *)memory->address, memory->size);
    memory->registration = REGISTRATION_PEERMEM;
    return memory->region ? 0 : memory_error(err, verbs_errno(-1), "the HCA's driver refused");
}

int memory_open_gpu(struct memory *memory, const struct verbs *verbs, struct ibv_pd *domain,
                    size_t size, const struct gpu_choice *choice, struct error *err)
{
    struct error dma_buf, peermem;
    int64_t start_ns;

    if (gpu_buffer_create(choice, size, &memory->gpu, err) < 0)
        return error_prefix(err, "no GPU memory");
    memory->address = gpu_buffer_address(memory->gpu);
    memory->size = size;
    start_ns = clock_now_ns();
    if (register_dma_buf(memory, verbs, domain, &dma_buf) < 0 &&
        register_peermem(memory, verbs, domain, &peermem) < 0)
        return error_set(err,
                         "cannot register the memory of GPU %s by dma-buf (%s) or by peermem (%s); "
                         "use NVIDIA's open kernel modules, or load nvidia-peermem",
                         gpu_buffer_pci(memory->gpu), dma_buf.text, peermem.text);
    memory->registration_ns = clock_now_ns() - start_ns;
    memory->staging = xcalloc(size, 1);
    return 0;
}

void memory_close(struct memory *memory, const struct verbs *verbs)
{
    if (memory->region)
        verbs->dereg_mr(memory->region);
    if (memory->bytes)
        munmap(memory->bytes, memory->size);
    gpu_buffer_destroy(memory->gpu);
    free(memory->staging);
    *memory = (struct memory){0};
}
