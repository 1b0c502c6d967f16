#include "agent/os/limits.h"

#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/text.h"

enum {
    OPEN_FILES_LEAST = 20,
    OPEN_FILES_ENOUGH = 65536,    /* some programs close every descriptor up to the limit */
    THREAD_STACK_BYTES = 2 << 20, /* glibc's own choice where the stack has no limit */
    ERRORS_MAX = 4,
};

/* What strerror, the loader and common programs print when they meet a limit. */
#define NO_MEMORY "Cannot allocate memory", "out of memory", "failed to map segment"
#define NO_THREAD "Resource temporarily unavailable"

static const struct limit {
    int resource;
    const char *name;
    rlim_t unit;  /* of bash's ulimit */
    rlim_t low;   /* under this, ordinary programs fail in ways of their own */
    rlim_t ample; /* from this on, its errors have some other cause */
    const char *errors[ERRORS_MAX + 1];
} limits[] = {
    {RLIMIT_NOFILE,
     "open files (ulimit -n",
     1,
     256,
     RLIM_INFINITY,
     {"Too many open files", "Error 24"}},
    {RLIMIT_AS, "virtual memory (ulimit -v", 1024, 1 << 30, RLIM_INFINITY, {NO_MEMORY, NO_THREAD}},
    {RLIMIT_DATA, "data (ulimit -d", 1024, 1 << 30, RLIM_INFINITY, {NO_MEMORY, NO_THREAD}},
    {RLIMIT_NPROC, "processes (ulimit -u", 1, 128, 16384, {NO_THREAD, "Cannot fork"}},
    {RLIMIT_FSIZE, "file size (ulimit -f", 1024, 1 << 20, RLIM_INFINITY, {"File too large"}},
    {RLIMIT_CPU, "CPU time (ulimit -t", 1, 60, RLIM_INFINITY, {NULL}},
};

static rlim_t limit_of(int resource)
{
    struct rlimit limit;

    return getrlimit((unsigned)resource, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

static void raise_to(int resource, rlim_t enough)
{
    struct rlimit limit;

    if (getrlimit((unsigned)resource, &limit) == 0 && limit.rlim_cur < enough) {
        limit.rlim_cur = MIN(limit.rlim_max, enough);
        setrlimit((unsigned)resource, &limit);
    }
}

/* Left alone, each thread reserves as much as `ulimit -s` for its stack, and 64 MiB for malloc. */
static void spare_address_space(void)
{
    pthread_attr_t attributes;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
    pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);
    if (limit_of(RLIMIT_AS) != RLIM_INFINITY)
        mallopt(M_ARENA_MAX, 1);
}

int limits_raise(struct error *err)
{
    raise_to(RLIMIT_MEMLOCK, RLIM_INFINITY);
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        raise_to(limits[i].resource,
                 limits[i].resource == RLIMIT_NOFILE ? OPEN_FILES_ENOUGH : RLIM_INFINITY);
    spare_address_space();
    if (limit_of(RLIMIT_NOFILE) >= OPEN_FILES_LEAST)
        return 0;
    return error_set(err, "the login's limit on open files (ulimit -n %d) is too low to run",
                     (int)limit_of(RLIMIT_NOFILE));
}

static bool gives_error_of(const struct limit *limit, const char *failure)
{
    for (const char *const *error = limit->errors; *error; error++)
        if (strcasestr(failure, *error))
            return true;
    return false;
}

char *limits_explain(const char *failure, bool local)
{
    const struct limit *best = NULL;
    int best_weight = 0;

    for (const struct limit *limit = limits; limit < limits + COUNT_OF(limits); limit++) {
        rlim_t value = limit_of(limit->resource);
        /* Sockets give the other errors too, when the network is at fault. */
        bool named = (local || limit->resource == RLIMIT_NOFILE) && value < limit->ample &&
                     gives_error_of(limit, failure);
        int weight = 2 * named + (local && value < limit->low);

        if (weight > best_weight) {
            best = limit;
            best_weight = weight;
        }
    }
    return best ? xasprintf("stopped by the login's limit on %s %ju): %s", best->name,
                            (uintmax_t)(limit_of(best->resource) / best->unit), failure)
                : NULL;
}

int64_t limits_memlock_bytes(void)
{
    struct rlimit limit;
    size_t beyond;
    void *probe;

    if (getrlimit(RLIMIT_MEMLOCK, &limit) < 0 || limit.rlim_cur > INT64_MAX / 2)
        return INT64_MAX;
    /* CAP_IPC_LOCK lifts it, but not in a user namespace, so ask the kernel. This takes no RAM. */
    beyond = limit.rlim_cur + (size_t)getpagesize();
    probe = mmap(NULL, beyond, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
    if (probe == MAP_FAILED)
        return (int64_t)limit.rlim_cur;
    munmap(probe, beyond);
    return INT64_MAX;
}
