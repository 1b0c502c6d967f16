#include "tests/standin/cuda.h"

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    SUCCESS = 0,
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    NOT_INITIALIZED = 3,
    INVALID_DEVICE = 101,
    INVALID_CONTEXT = 201,
    ECC_UNCORRECTABLE = 214,
    NOT_SUPPORTED = 801,
};

enum {
    ALLOCATIONS_MAX = 256
};

typedef unsigned long long device_pointer;

struct allocation {
    char *bytes;
    size_t size;
    int device;
};

struct standin_cuda standin_cuda;
static struct allocation allocations[ALLOCATIONS_MAX];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool started;
static int contexts[STANDIN_GPUS];
static _Thread_local int *current;

/* The allocation of the current context that holds the range, or NULL. */
static struct allocation *find(device_pointer pointer, size_t size)
{
    struct allocation *found = NULL;

    pthread_mutex_lock(&lock);
    for (struct allocation *a = allocations; a < allocations + ALLOCATIONS_MAX; a++)
        if (a->bytes && current == &contexts[a->device] && pointer >= (uintptr_t)a->bytes &&
            pointer + size <= (uintptr_t)a->bytes + a->size)
            found = a;
    pthread_mutex_unlock(&lock);
    return found;
}

static int check_device(int device)
{
    if (!started)
        return NOT_INITIALIZED;
    return device >= 0 && device < STANDIN_GPUS ? SUCCESS : INVALID_DEVICE;
}

int cuInit(unsigned flags)
{
    started = flags == 0;
    return started ? SUCCESS : INVALID_VALUE;
}

int cuGetErrorString(int result, const char **text)
{
    *text = result == OUT_OF_MEMORY ? "out of memory" : NULL;
    return *text ? SUCCESS : INVALID_VALUE;
}

int cuDeviceGetCount(int *count)
{
    *count = STANDIN_GPUS;
    return check_device(0);
}

int cuDeviceGet(int *device, int ordinal)
{
    *device = ordinal;
    return check_device(ordinal);
}

int cuDeviceGetPCIBusId(char *pci, int size, int device)
{
    snprintf(pci, (size_t)size, "0000:%XA:00.0", (unsigned)device);
    return check_device(device);
}

int cuDeviceGetByPCIBusId(int *device, const char *pci)
{
    char own[16];

    for (*device = 0; cuDeviceGetPCIBusId(own, sizeof own, *device) == SUCCESS; ++*device)
        if (strcasecmp(own, pci) == 0)
            break;
    return check_device(*device);
}

int cuDeviceGetAttribute(int *value, int attribute, int device)
{
    *value = attribute == 124 && !standin_cuda.lacks_dma_buf;
    return check_device(device);
}

int cuDevicePrimaryCtxRetain(void **context, int device)
{
    if (check_device(device) == SUCCESS)
        *context = &contexts[device];
    return check_device(device);
}

int cuCtxSetCurrent(void *context)
{
    current = context;
    return SUCCESS;
}

int cuCtxSynchronize(void)
{
    return current ? SUCCESS : INVALID_CONTEXT;
}

int cuMemAlloc_v2(device_pointer *pointer, size_t size)
{
    int result = OUT_OF_MEMORY;

    if (!current)
        return INVALID_CONTEXT;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < ALLOCATIONS_MAX && result != SUCCESS && !standin_cuda.is_full; i++) {
        char *bytes;

        if (allocations[i].bytes)
            continue;
        bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (bytes == MAP_FAILED)
            break;
        allocations[i] = (struct allocation){bytes, size, (int)(current - contexts)};
        standin_cuda.allocations[allocations[i].device]++;
        *pointer = (uintptr_t)bytes;
        result = SUCCESS;
    }
    pthread_mutex_unlock(&lock);
    return result;
}

int cuMemFree_v2(device_pointer pointer)
{
    struct allocation *a = find(pointer, 1);

    if (!a)
        return INVALID_VALUE;
    pthread_mutex_lock(&lock);
    munmap(a->bytes, a->size);
    standin_cuda.allocations[a->device]--;
    a->bytes = NULL;
    pthread_mutex_unlock(&lock);
    return SUCCESS;
}

int cuMemAllocHost_v2(void **bytes, size_t size)
{
    if (!current)
        return INVALID_CONTEXT;
    *bytes = malloc(size);
    standin_cuda.host_allocations += *bytes != NULL;
    return *bytes ? SUCCESS : OUT_OF_MEMORY;
}

int cuMemFreeHost(void *bytes)
{
    if (!current)
        return INVALID_CONTEXT;
    free(bytes);
    standin_cuda.host_allocations--;
    return SUCCESS;
}

int cuMemcpyHtoD_v2(device_pointer to, const void *from, size_t size)
{
    struct allocation *a = find(to, size);

    if (!a || standin_cuda.copies_fail)
        return a ? ECC_UNCORRECTABLE : INVALID_VALUE;
    memcpy(a->bytes + (to - (uintptr_t)a->bytes), from, size);
    standin_cuda.bytes_in += (long long)size;
    return SUCCESS;
}

int cuMemcpyDtoH_v2(void *to, device_pointer from, size_t size)
{
    struct allocation *a = find(from, size);

    if (!a || standin_cuda.copies_fail)
        return a ? ECC_UNCORRECTABLE : INVALID_VALUE;
    memcpy(to, a->bytes + (from - (uintptr_t)a->bytes), size);
    standin_cuda.bytes_out += (long long)size;
    return SUCCESS;
}

int cuPointerSetAttribute(const void *value, int attribute, device_pointer pointer)
{
    return value && attribute == 6 && find(pointer, 1) ? SUCCESS : INVALID_VALUE;
}

/* The handle is only a file of the range's size. */
int cuMemGetHandleForAddressRange(void *handle, device_pointer pointer, size_t size, int type,
                                  unsigned long long flags)
{
    int *fd = handle;

    if (standin_cuda.lacks_dma_buf)
        return NOT_SUPPORTED;
    if (type != 1 || flags || (pointer | size) % (size_t)getpagesize() || !find(pointer, size))
        return INVALID_VALUE;
    *fd = memfd_create("dma-buf", MFD_CLOEXEC);
    return *fd >= 0 && ftruncate(*fd, (off_t)size) == 0 ? SUCCESS : OUT_OF_MEMORY;
}
