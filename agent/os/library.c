#include "agent/os/library.h"

#include <dlfcn.h>
#include <string.h>

static int load(const struct library *library, struct error *err)
{
    void *handle = dlopen(library->file, RTLD_NOW);

    if (!handle)
        return error_set(err, "%s cannot be loaded (%s); install %s", library->title, dlerror(),
                         library->package);
    for (const struct symbol *symbol = library->symbols; symbol->name; symbol++) {
        void *address = symbol->version ? dlvsym(handle, symbol->name, symbol->version)
                                        : dlsym(handle, symbol->name);

        if (!address && !symbol->optional)
            return error_set(err, "%s lacks %s; update or reinstall %s", library->file,
                             symbol->name, library->package);
        memcpy((char *)library->functions + symbol->offset, &address, sizeof address);
    }
    return library->start ? library->start(err) : 0;
}

int library_load(struct library *library, struct error *err)
{
    pthread_mutex_lock(&library->lock);
    if (library->state == LIBRARY_UNTRIED)
        library->state = load(library, &library->failure) == 0 ? LIBRARY_LOADED : LIBRARY_FAILED;
    pthread_mutex_unlock(&library->lock);
    return library->state == LIBRARY_LOADED ? 0 : error_set(err, "%s", library->failure.text);
}
