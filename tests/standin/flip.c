/*
 * Preloaded into an agent, this makes the HCA that $STANDIN_FLIP names get one bit wrong: the first
 * byte that it reads in each transfer. All else is the real libibverbs.
 */
#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <stdlib.h>
#include <string.h>

static int (*real_post_send)(struct ibv_qp *, struct ibv_send_wr *, struct ibv_send_wr **);
static int (*real_poll_cq)(struct ibv_cq *, int, struct ibv_wc *);
static struct ibv_context *(*real_open_device)(struct ibv_device *);
static _Thread_local unsigned char *target;
static _Thread_local int flying;

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **refused)
{
    if (!target && wr->opcode == IBV_WR_RDMA_READ)
        memcpy(&target, &wr->sg_list->addr, sizeof target);
    flying++;
    return real_post_send(qp, wr, refused);
}

/* Each post ends in one completion. A later read may mend the byte, so it is spoilt anew. */
static int poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *out)
{
    static _Thread_local int spoilt = -1;
    int count = real_poll_cq(cq, most, out);

    flying -= count > 0 ? count : 0;
    if (count > 0 && flying == 0 && target) {
        spoilt = spoilt < 0 ? *target ^ 1 : spoilt;
        *target = (unsigned char)spoilt;
    }
    return count;
}

static struct ibv_context *open_device(struct ibv_device *device)
{
    struct ibv_context *context = real_open_device(device);
    const char *hca = getenv("STANDIN_FLIP");

    if (context && hca && strcmp(hca, device->name) == 0) {
        real_post_send = context->ops.post_send;
        real_poll_cq = context->ops.poll_cq;
        context->ops.post_send = post_send;
        context->ops.poll_cq = poll_cq;
    }
    return context;
}

/* The agent finds each verb with dlvsym, so a preloaded ibv_open_device would not be seen. */
void *dlvsym(void *restrict handle, const char *restrict name, const char *restrict version)
{
    void *(*real_dlvsym)(void *, const char *, const char *) = dlsym(RTLD_NEXT, "dlvsym");
    void *address = real_dlvsym(handle, name, version);

    if (!address || strcmp(name, "ibv_open_device") != 0)
        return address;
    real_open_device = address;
    return open_device;
}
