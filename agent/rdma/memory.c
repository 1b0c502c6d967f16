#include "agent/rdma/memory.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "protocol/rdma.h"

enum {
    ACCESS = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE,
    QUEUE_SHARE = 4,        /* queues get up to a quarter of a rail's share */
    QUEUE_SLOT_BYTES = 512, /* a generous guess at one request and its completion */
    SLOTS_MAX = 2048,       /* over all queue pairs of a rail */
    DEPTH_MIN = 16,
};

/* The limit in force, or INT64_MAX. */
static int64_t memlock_bytes(void)
{
    struct rlimit limit;
    size_t beyond;
    void *trial;

    if (getrlimit(RLIMIT_MEMLOCK, &limit) < 0 || limit.rlim_cur > INT64_MAX / 2)
        return INT64_MAX;
    /* CAP_IPC_LOCK lifts it, but not in a user namespace, so ask the kernel. This takes no RAM. */
    beyond = limit.rlim_cur + (size_t)getpagesize();
    trial = mmap(NULL, beyond, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
    if (trial == MAP_FAILED)
        return (int64_t)limit.rlim_cur;
    munmap(trial, beyond);
    return INT64_MAX;
}

int64_t memory_budget(void)
{
    int64_t limit = memlock_bytes(), ram = (int64_t)sysconf(_SC_PHYS_PAGES) * getpagesize();

    return ram > 0 ? MIN(limit, ram / 2) : limit;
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
    int64_t limit = errnum == ENOMEM || errnum == EPERM ? memlock_bytes() : INT64_MAX;

    if (limit == INT64_MAX)
        return error_errno(err, errnum, "%s", what);
    return error_errno(err, errnum, "%s with a memlock limit of %lld KiB (raise it: ulimit -l)",
                       what, (long long)limit / 1024);
}

/* Returns 0 or an errno. */
static int map_and_register(struct memory *memory, const struct verbs *verbs, struct ibv_pd *domain,
                            size_t size)
{
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct ibv_mr *region = NULL;

    if (bytes == MAP_FAILED)
        return errno;
    madvise(bytes, size, MADV_HUGEPAGE);
    madvise(bytes, size, MADV_DONTFORK); /* After a fork, the HCA could be left with a copy. */
    if (verbs->reg_mr_iova2)
        region = verbs->reg_mr_iova2(domain, bytes, size, (uintptr_t)bytes,
                                     ACCESS | IBV_ACCESS_RELAXED_ORDERING);
    if (!region)
        region = verbs->reg_mr(domain, bytes, size, ACCESS);
    if (!region) {
        int errnum = verbs_errno(-1);

        munmap(bytes, size);
        return errnum;
    }
    *memory = (struct memory){.bytes = bytes, .size = size, .region = region};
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

void memory_close(struct memory *memory, const struct verbs *verbs)
{
    if (!memory->region)
        return;
    verbs->dereg_mr(memory->region);
    munmap(memory->bytes, memory->size);
    *memory = (struct memory){0};
}
