/*
 * The part of the CUDA driver API that buffers need, loaded at run time. The prototypes are those
 * of NVIDIA's <cuda.h> for 64-bit hosts, so that building needs no toolkit. Each returns a
 * CUresult, which is 0 on success.
 */
#pragma once

#include <stddef.h>

#include "common/error.h"

typedef unsigned long long cuda_pointer; /* CUdeviceptr */

enum {
    CUDA_DEVICE_DMA_BUF_SUPPORTED = 124,
    CUDA_POINTER_SYNC_MEMOPS = 6,
    CUDA_HANDLE_DMA_BUF_FD = 1,
};

/* Where <cuda.h> maps a name to its _v2, the plain symbol is the old one with 32-bit sizes. */
#define CUDA_FUNCTIONS(X)                                                                          \
    X(cuInit, (unsigned flags))                                                                    \
    X(cuGetErrorString, (int result, const char **text))                                           \
    X(cuDeviceGetCount, (int *count))                                                              \
    X(cuDeviceGet, (int *device, int ordinal))                                                     \
    X(cuDeviceGetByPCIBusId, (int *device, const char *pci))                                       \
    X(cuDeviceGetPCIBusId, (char *pci, int size, int device))                                      \
    X(cuDeviceGetAttribute, (int *value, int attribute, int device))                               \
    X(cuDevicePrimaryCtxRetain, (void **context, int device))                                      \
    X(cuCtxSetCurrent, (void *context))                                                            \
    X(cuCtxSynchronize, (void))                                                                    \
    X(cuMemAlloc_v2, (cuda_pointer * pointer, size_t size))                                        \
    X(cuMemFree_v2, (cuda_pointer pointer))                                                        \
    X(cuMemAllocHost_v2, (void **bytes, size_t size))                                              \
    X(cuMemFreeHost, (void *bytes))                                                                \
    X(cuMemcpyHtoD_v2, (cuda_pointer to, const void *from, size_t size))                           \
    X(cuMemcpyDtoH_v2, (void *to, cuda_pointer from, size_t size))                                 \
    X(cuPointerSetAttribute, (const void *value, int attribute, cuda_pointer pointer))

/* NULL in drivers before CUDA 11.7. */
#define CUDA_OPTIONAL_FUNCTIONS(X)                                                                 \
    X(cuMemGetHandleForAddressRange,                                                               \
      (void *handle, cuda_pointer pointer, size_t size, int type, unsigned long long flags))

/* NOLINTNEXTLINE(bugprone-macro-parentheses): `parameters` brings its own. */
#define CUDA_MEMBER(name, parameters) int(*name) parameters;

struct cuda {
    CUDA_FUNCTIONS(CUDA_MEMBER)
    CUDA_OPTIONAL_FUNCTIONS(CUDA_MEMBER)
};

/* Loads and starts the driver, once and for good. Any thread may call it. */
int cuda_load(const struct cuda **out, struct error *err);

/* Returns 0 for a result of 0, and otherwise fails with "WHAT: the driver's words". */
int cuda_check(const struct cuda *cuda, int result, const char *what, struct error *err);
