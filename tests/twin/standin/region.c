#include "tests/twin/standin/region.h"

#include <errno.h>
#include <infiniband/verbs.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#undef ibv_reg_mr

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
    struct ibv_pd *domain = calloc(1, sizeof *domain);

    *domain = (struct ibv_pd){context, ++model_get()->handles_made};
    return domain;
}

int ibv_dealloc_pd(struct ibv_pd *pd)
{
    free(pd);
    return 0;
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
                                unsigned int access)
{
    struct model *model = model_get();
    size_t before = (uintptr_t)addr % (size_t)getpagesize();
    uint32_t key;
    struct ibv_mr *region;

    if ((access & IBV_ACCESS_REMOTE_WRITE) && !(access & IBV_ACCESS_LOCAL_WRITE)) {
        errno = EINVAL;
        return NULL;
    }
    if (model->fleet.region_bytes_max && length > (uint64_t)model->fleet.region_bytes_max) {
        errno = ENOMEM;
        return NULL;
    }
    if (madvise((char *)addr - before, length + before, MADV_NORMAL) < 0) {
        errno = EFAULT;
        return NULL;
    }
    /* The other end copies the bytes itself, which Yama forbids unless this process allows it. */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    key = ++model->regions_made;
    model->regions[key % SLOTS] =
        (struct region_slot){getpid(), (int)pd->handle, (int)access, (uintptr_t)addr, iova, length};
    region = calloc(1, sizeof *region);
    *region = (struct ibv_mr){pd->context, pd, addr, length, key, key, key};
    return region;
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
    return ibv_reg_mr_iova2(pd, addr, length, (uintptr_t)addr, (unsigned)access);
}

int ibv_dereg_mr(struct ibv_mr *mr)
{
    model_get()->regions[mr->lkey % SLOTS].pid = 0;
    free(mr);
    return 0;
}
