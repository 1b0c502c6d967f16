#include "agent/gpu/buffer.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/param.h>

#include "agent/gpu/cuda.h"
#include "common/alloc.h"

enum {
    /* Smaller allocations share a page of the GPU, and a dma-buf must be of whole pages. */
    GPU_PAGE_BYTES = 2 << 20
};

struct gpu_buffer {
    const struct cuda *cuda;
    int device;
    void *context;
    cuda_pointer pointer;
    void *stage;
    size_t size;
    size_t allocated_bytes;
    char pci[GPU_PCI_BYTES];
};

static int find_device(struct gpu_buffer *buffer, const struct gpu_choice *choice,
                       struct error *err)
{
    const struct cuda *cuda = buffer->cuda;
    int count = 0;

    if (choice->pci[0]) {
        if (cuda_check(cuda, cuda->cuDeviceGetByPCIBusId(&buffer->device, choice->pci),
                       "check nvidia-smi and CUDA_VISIBLE_DEVICES", err) < 0)
            return error_prefix(err, "the CUDA driver does not show the GPU at %s", choice->pci);
        return 0;
    }
    if (cuda_check(cuda, cuda->cuDeviceGetCount(&count), "cannot count the GPUs", err) < 0)
        return -1;
    if (count < 1)
        return error_set(err, "the CUDA driver shows no GPU; check nvidia-smi");
    return cuda_check(cuda, cuda->cuDeviceGet(&buffer->device, MAX(choice->turn, 0) % count),
                      "cannot open a GPU", err);
}

static int name_device(struct gpu_buffer *buffer, struct error *err)
{
    const struct cuda *cuda = buffer->cuda;

    if (cuda_check(cuda, cuda->cuDeviceGetPCIBusId(buffer->pci, GPU_PCI_BYTES - 1, buffer->device),
                   "cannot read a GPU's PCI address", err) < 0)
        return -1;
    for (char *c = buffer->pci; *c; c++) /* as sysfs writes it */
        *c = (char)tolower((unsigned char)*c);
    return 0;
}

/* The current context belongs to the calling thread. */
static int enter(const struct gpu_buffer *buffer, struct error *err)
{
    return cuda_check(buffer->cuda, buffer->cuda->cuCtxSetCurrent(buffer->context),
                      "cannot use the GPU's context", err);
}

static int allocate(struct gpu_buffer *buffer, struct error *err)
{
    const struct cuda *cuda = buffer->cuda;
    const unsigned on = 1;

    if (cuda_check(cuda, cuda->cuDevicePrimaryCtxRetain(&buffer->context, buffer->device),
                   "cannot create a context", err) < 0 ||
        enter(buffer, err) < 0 ||
        cuda_check(cuda, cuda->cuMemAlloc_v2(&buffer->pointer, buffer->allocated_bytes),
                   "cannot allocate the buffer", err) < 0)
        return -1;
    /* GPUDirect RDMA asks for this. Where it is refused, gpu_buffer_write still waits. */
    cuda->cuPointerSetAttribute(&on, CUDA_POINTER_SYNC_MEMOPS, buffer->pointer);
    return 0;
}

int gpu_buffer_create(const struct gpu_choice *choice, size_t size, struct gpu_buffer **out,
                      struct error *err)
{
    struct gpu_buffer buffer = {.size = size,
                                .allocated_bytes = roundup(size, (size_t)GPU_PAGE_BYTES)};

    if (cuda_load(&buffer.cuda, err) < 0 || find_device(&buffer, choice, err) < 0 ||
        name_device(&buffer, err) < 0)
        return -1;
    if (allocate(&buffer, err) < 0)
        return error_prefix(err, "GPU %s", buffer.pci);
    *out = xcalloc(1, sizeof buffer);
    **out = buffer;
    return 0;
}

void gpu_buffer_destroy(struct gpu_buffer *buffer)
{
    struct error ignored;

    if (buffer && enter(buffer, &ignored) == 0) {
        buffer->cuda->cuMemFree_v2(buffer->pointer);
        if (buffer->stage)
            buffer->cuda->cuMemFreeHost(buffer->stage);
    }
    free(buffer);
}

void *gpu_buffer_stage(struct gpu_buffer *buffer, struct error *err)
{
    const struct cuda *cuda = buffer->cuda;
    void *stage = buffer->stage;

    if (!stage &&
        (enter(buffer, err) < 0 || cuda_check(cuda, cuda->cuMemAllocHost_v2(&stage, buffer->size),
                                              "cannot lock host memory for its copies", err) < 0)) {
        error_prefix(err, "GPU %s", buffer->pci);
        return NULL;
    }
    buffer->stage = stage;
    return stage;
}

static int enter_range(const struct gpu_buffer *buffer, size_t offset, size_t length,
                       struct error *err)
{
    if (offset > buffer->size || length > buffer->size - offset)
        return error_set(err, "%zu bytes at offset %zu do not fit a GPU buffer of %zu", length,
                         offset, buffer->size);
    return enter(buffer, err);
}

int gpu_buffer_write(struct gpu_buffer *buffer, size_t offset, const void *bytes, size_t length,
                     struct error *err)
{
    const struct cuda *cuda = buffer->cuda;

    /* A copy from pageable memory may return while its last part is on the way. */
    if (enter_range(buffer, offset, length, err) < 0 ||
        cuda_check(cuda, cuda->cuMemcpyHtoD_v2(buffer->pointer + offset, bytes, length),
                   "cannot copy to it", err) < 0 ||
        cuda_check(cuda, cuda->cuCtxSynchronize(), "cannot finish a copy to it", err) < 0)
        return error_prefix(err, "GPU %s", buffer->pci);
    return 0;
}

int gpu_buffer_read(struct gpu_buffer *buffer, size_t offset, void *bytes, size_t length,
                    struct error *err)
{
    const struct cuda *cuda = buffer->cuda;

    if (enter_range(buffer, offset, length, err) < 0 ||
        cuda_check(cuda, cuda->cuMemcpyDtoH_v2(bytes, buffer->pointer + offset, length),
                   "cannot copy from it", err) < 0)
        return error_prefix(err, "GPU %s", buffer->pci);
    return 0;
}

int gpu_buffer_export(struct gpu_buffer *buffer, struct error *err)
{
    const struct cuda *cuda = buffer->cuda;
    int supported = 0, fd = -1;

    if (!cuda->cuMemGetHandleForAddressRange ||
        cuda->cuDeviceGetAttribute(&supported, CUDA_DEVICE_DMA_BUF_SUPPORTED, buffer->device) ||
        !supported)
        return error_set(err, "the GPU's driver does not offer it");
    if (enter(buffer, err) < 0 ||
        cuda_check(cuda,
                   cuda->cuMemGetHandleForAddressRange(
                       &fd, buffer->pointer, buffer->allocated_bytes, CUDA_HANDLE_DMA_BUF_FD, 0),
                   "the GPU's driver refused", err) < 0)
        return -1;
    return fd;
}

uint64_t gpu_buffer_address(const struct gpu_buffer *buffer)
{
    return buffer->pointer;
}

const char *gpu_buffer_pci(const struct gpu_buffer *buffer)
{
    return buffer->pci;
}
