#include "agent/activity/users.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct device_user *entry_of(struct device_user *users, size_t count,
                                    enum device_holding holding, int pid)
{
    for (size_t i = count; i > 0; i--)
        if (users[i - 1].holding == holding && users[i - 1].pid == pid)
            return &users[i - 1];
    return NULL;
}

void holders_count(struct holders *holders, int thread)
{
    struct device_user *entry = entry_of(holders->items, holders->count, 0, thread);

    if (!entry)
        entry = APPEND(holders->items, holders->count);
    entry->pid = thread;
    entry->count++;
}

bool process_has_open(struct folder top, const char *process, const char *device)
{
    struct folder files = sysfs_open(top, "proc/%s/fd", process);
    struct strings numbers = sysfs_list(files, ".");
    bool found = false;

    for (size_t i = 0; i < numbers.count && !found; i++) {
        char *name = sysfs_link_name(files, numbers.items[i]);

        found = name && text_starts_with(name, device);
        free(name);
    }
    strings_free(&numbers);
    sysfs_close(files);
    return found;
}

/* The thread itself where its process cannot be told. */
static int process_of(struct folder top, int thread)
{
    struct folder folder = sysfs_open(top, "proc/%d", thread);
    char *status = sysfs_text(folder, "status");
    const char *line = status ? strstr(status, "\nTgid:") : NULL;
    int pid = line ? (int)strtol(line + strlen("\nTgid:"), NULL, 10) : thread;

    free(status);
    sysfs_close(folder);
    return pid > 0 ? pid : UNKNOWN;
}

static char *name_of(struct folder top, int pid)
{
    struct folder folder = sysfs_open(top, "proc/%d", pid);
    char *name = sysfs_text(folder, "comm");

    sysfs_close(folder);
    return name;
}

void holders_report(struct folder top, struct holders *holders, enum device_holding holding,
                    bool may_be_own, struct activity *out)
{
    bool left_out = false;

    for (size_t i = 0; i < holders->count; i++) {
        int pid = process_of(top, holders->items[i].pid), count = holders->items[i].count;
        struct device_user *known = entry_of(out->users, out->user_count, holding, pid);
        char *name = known ? NULL : name_of(top, pid);

        if (known)
            known->count += count;
        else if (!name && may_be_own)
            left_out = true;
        else if (pid != getpid())
            *APPEND(out->users, out->user_count) =
                (struct device_user){holding, count, pid, xstrdup(name)};
        free(name);
    }
    if (left_out)
        strings_addf(&out->blind,
                     "a job that this login cannot see may be taken for the agent, "
                     "which holds %s too",
                     holding == HOLDING_GPUS ? "a GPU" : "an RDMA device");
    free(holders->items);
    *holders = (struct holders){0};
}
