#include "agent/gpu/cuda.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>

#include "common/alloc.h"

#define LIBRARY "libcuda.so.1"
#define REQUIRED_ROW(name, parameters) {#name, offsetof(struct cuda, name), true},
#define OPTIONAL_ROW(name, parameters) {#name, offsetof(struct cuda, name), false},

static const struct symbol {
    const char *name;
    size_t offset;
    bool required;
} symbols[] = {CUDA_FUNCTIONS(REQUIRED_ROW) CUDA_OPTIONAL_FUNCTIONS(OPTIONAL_ROW)};

static struct cuda loaded;
static struct error load_error;
static int load_status;

int cuda_check(const struct cuda *cuda, int result, const char *what, struct error *err)
{
    const char *text = NULL;

    if (result == 0)
        return 0;
    cuda->cuGetErrorString(result, &text);
    return error_set(err, "%s: %s (CUDA error %d)", what, text ? text : "unknown", result);
}

static int load(struct error *err)
{
    void *library = dlopen(LIBRARY, RTLD_NOW);

    if (!library)
        return error_set(err, "the CUDA driver cannot be loaded (%s); install NVIDIA's driver",
                         dlerror());
    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        void *address = dlsym(library, symbols[i].name);

        if (!address && symbols[i].required)
            return error_set(err, LIBRARY " lacks %s; update NVIDIA's driver", symbols[i].name);
        memcpy((char *)&loaded + symbols[i].offset, &address, sizeof address);
    }
    return cuda_check(&loaded, loaded.cuInit(0), "the CUDA driver does not start (see nvidia-smi)",
                      err);
}

static void load_once(void)
{
    load_status = load(&load_error);
}

int cuda_load(const struct cuda **out, struct error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, load_once);
    if (load_status < 0)
        *err = load_error;
    else
        *out = &loaded;
    return load_status;
}
