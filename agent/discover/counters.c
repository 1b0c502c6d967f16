/* A port's counters: those of the InfiniBand standard, and the driver's own. */
#include <errno.h>
#include <string.h>
#include <time.h>

#include "agent/discover/discover.h"
#include "agent/discover/sysfs.h"

enum {
    LIFESPAN_MAX_MS = 10000, /* the most that the kernel accepts */
    JIFFY_MAX_MS = 10,       /* it measures the cache's age in these */
};

static void outwait_cache(struct folder port)
{
    int lifespan_ms = sysfs_int(port, "hw_counters/lifespan");
    int wait_ms = (lifespan_ms > LIFESPAN_MAX_MS ? LIFESPAN_MAX_MS : lifespan_ms) + JIFFY_MAX_MS;
    struct timespec left = {.tv_sec = wait_ms / 1000, .tv_nsec = wait_ms % 1000 * 1000000L};

    while (lifespan_ms != UNKNOWN && nanosleep(&left, &left) < 0 && errno == EINTR)
        continue;
}

static void add_counter(struct counters *counters, const char *name, int64_t value)
{
    for (size_t i = 0; i < counters->count; i++) {
        if (strcmp(counters->items[i].name, name) != 0)
            continue;
        if (counters->items[i].value == UNKNOWN)
            counters->items[i].value = value;
        return;
    }
    *APPEND(counters->items, counters->count) = (struct counter){xstrdup(name), value};
}

static void read_group(struct folder port, const char *group, struct counters *counters)
{
    struct folder folder = sysfs_open(port, "%s", group);
    struct strings names = sysfs_list(folder, ".");

    for (size_t i = 0; i < names.count; i++)
        if (strcmp(names.items[i], "lifespan") != 0)
            add_counter(counters, names.items[i], sysfs_int64(folder, names.items[i]));
    strings_free(&names);
    sysfs_close(folder);
}

static int compare_counters(const void *a, const void *b)
{
    return text_compare_natural(((const struct counter *)a)->name,
                                ((const struct counter *)b)->name);
}

void discover_counters(const char *sysfs, const char *hca, int port, struct counters *out)
{
    struct folder root, folder;

    schema_init(&counters_schema, out);
    if (strchr(hca, '/'))
        return;
    root = sysfs_open_root(sysfs);
    folder = sysfs_open(root, "class/infiniband/%s/ports/%d", hca, port);
    outwait_cache(folder);
    read_group(folder, "counters", out);
    read_group(folder, "hw_counters", out);
    array_sort(out->items, out->count, sizeof *out->items, compare_counters);
    sysfs_close(folder);
    sysfs_close(root);
}
