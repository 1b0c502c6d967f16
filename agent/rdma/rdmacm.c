#include "agent/rdma/rdmacm.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#include "common/alloc.h"

#define LIBRARY "librdmacm.so.1"
#define SYMBOL_ROW(name) {"rdma_" #name, offsetof(struct rdmacm, name)},

static const struct symbol {
    const char *name;
    size_t offset;
} symbols[] = {RDMACM_FUNCTIONS(SYMBOL_ROW)};

static struct rdmacm loaded;
static struct error load_error;
static int load_status;

static int load(struct error *err)
{
    void *library = dlopen(LIBRARY, RTLD_NOW);

    if (!library)
        return error_set(err,
                         "iWARP needs librdmacm, which cannot be loaded (%s); install rdma-core",
                         dlerror());
    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        void *address = dlsym(library, symbols[i].name);

        if (!address)
            return error_set(err, LIBRARY " lacks %s; reinstall rdma-core", symbols[i].name);
        memcpy((char *)&loaded + symbols[i].offset, &address, sizeof address);
    }
    return 0;
}

static void load_once(void)
{
    load_status = load(&load_error);
}

int rdmacm_load(const struct rdmacm **out, struct error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, load_once);
    if (load_status < 0)
        *err = load_error;
    else
        *out = &loaded;
    return load_status;
}
