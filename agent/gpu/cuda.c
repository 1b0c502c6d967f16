#include "agent/gpu/cuda.h"

#include "agent/os/library.h"

#define REQUIRED(name, parameters) {#name, offsetof(struct cuda, name)},
#define OPTIONAL(name, parameters) {#name, offsetof(struct cuda, name), .optional = true},

static struct cuda loaded;

int cuda_check(const struct cuda *cuda, int result, const char *what, struct error *err)
{
    const char *text = NULL;

    if (result == 0)
        return 0;
    cuda->cuGetErrorString(result, &text);
    return error_set(err, "%s: %s (CUDA error %d)", what, text ? text : "unknown", result);
}

static int start(struct error *err)
{
    return cuda_check(&loaded, loaded.cuInit(0), "the CUDA driver does not start (see nvidia-smi)",
                      err);
}

int cuda_load(const struct cuda **out, struct error *err)
{
    static const struct symbol symbols[] = {CUDA_FUNCTIONS(REQUIRED)
                                                CUDA_OPTIONAL_FUNCTIONS(OPTIONAL){NULL}};
    static struct library library = {
        "libcuda.so.1", "the CUDA driver",        "NVIDIA's driver", symbols, &loaded,
        start,          PTHREAD_MUTEX_INITIALIZER};

    *out = &loaded;
    return library_load(&library, err);
}
