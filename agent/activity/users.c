#include "agent/activity/users.h"

#include <rdma/rdma_netlink.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/os/netlink.h"
#include "agent/os/process.h"

/* What threads hold, before their processes have been looked up. Zero it to start. */
struct holders {
    struct device_user *items;
    size_t count;
};

static struct device_user *entry_of(struct device_user *users, size_t count,
                                    enum device_holding holding, int pid)
{
    for (size_t i = count; i > 0; i--)
        if (users[i - 1].holding == holding && users[i - 1].pid == pid)
            return &users[i - 1];
    return NULL;
}

/* Counts one more for a thread, which may be UNKNOWN. */
static void holders_count(struct holders *holders, int thread)
{
    struct device_user *entry = entry_of(holders->items, holders->count, 0, thread);

    if (!entry)
        entry = APPEND(holders->items, holders->count);
    entry->pid = thread;
    entry->count++;
}

/* Whether a process, named as in /proc, has a file open whose name starts with `device`. */
static bool process_has_open(struct folder top, const char *process, const char *device)
{
    struct strings numbers = sysfs_list(top, "proc/%s/fd", process);
    bool found = false;

    for (size_t i = 0; i < numbers.count && !found; i++) {
        char *name = sysfs_link_name(top, "proc/%s/fd/%s", process, numbers.items[i]);

        found = name && text_starts_with(name, device);
        free(name);
    }
    strings_free(&numbers);
    return found;
}

/* The thread itself where its process cannot be told. */
static int process_of(struct folder top, int thread)
{
    char *status = sysfs_text(top, "proc/%d/status", thread);
    const char *line = status ? strstr(status, "\nTgid:") : NULL;
    int pid = line ? (int)strtol(line + strlen("\nTgid:"), NULL, 10) : thread;

    free(status);
    return pid > 0 ? pid : UNKNOWN;
}

/*
 * Adds them to `out` by process, without the agent's own, and frees them. Where what has no visible
 * owner `may_be_own`, it is left out as well, and `blind` says so.
 */
static void holders_report(struct folder top, struct holders *holders, enum device_holding holding,
                           bool may_be_own, struct activity *out)
{
    bool left_out = false;

    for (size_t i = 0; i < holders->count; i++) {
        int pid = process_of(top, holders->items[i].pid), count = holders->items[i].count;
        struct device_user *known = entry_of(out->users, out->user_count, holding, pid);
        char *name = known ? NULL : sysfs_text(top, "proc/%d/comm", pid);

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

/* Queue pairs, from the kernel's resource tracker, which any user may read from Linux 4.16 on. */

#define DEVICE_FILE "uverbs"

/* Those of the kernel (GSI, IPoIB, storage clients) carry the name of their module. */
static void on_queue_pairs(struct span payload, void *holders)
{
    struct span table = netlink_next(&payload, RDMA_NLDEV_ATTR_RES_QP), entry;

    while ((entry = netlink_next(&table, RDMA_NLDEV_ATTR_RES_QP_ENTRY)).at) {
        int thread = UNKNOWN;

        netlink_copy(entry, RDMA_NLDEV_ATTR_RES_PID, &thread, sizeof thread);
        if (!netlink_next(&entry, RDMA_NLDEV_ATTR_RES_KERN_NAME).at)
            holders_count(holders, thread);
    }
}

static void find_open_devices(struct folder top, struct activity *out)
{
    struct strings processes = sysfs_list(top, "proc");
    struct holders holders = {0};

    for (size_t i = 0; i < processes.count; i++)
        if (sysfs_index(processes.items[i]) != UNKNOWN &&
            process_has_open(top, processes.items[i], DEVICE_FILE))
            holders_count(&holders, sysfs_index(processes.items[i]));
    holders_report(top, &holders, HOLDING_VERBS, false, out);
    strings_free(&processes);
    if (geteuid() != 0)
        strings_add(&out->blind, "the kernel does not list queue pairs, and only root sees the "
                                 "RDMA processes of other users");
}

void users_of_rdma(struct folder top, const struct strings *ignored_hcas, struct activity *out)
{
    struct strings hcas = sysfs_list(top, "sys/class/infiniband");
    struct holders holders = {0};
    int status = 0;

    for (size_t i = 0; i < hcas.count && status == 0; i++)
        if (!strings_contain(ignored_hcas, hcas.items[i]))
            status = netlink_dump_rdma(hcas.items[i], RDMA_NLDEV_CMD_RES_QP_GET, on_queue_pairs,
                                       &holders);
    holders_report(top, &holders, HOLDING_QUEUE_PAIRS,
                   holders.count && process_has_open(top, "self", DEVICE_FILE), out);
    if (status != 0)
        find_open_devices(top, out);
    strings_free(&hcas);
}

/* NVML can hang in a sick driver, and a program can be killed, so nvidia-smi does the asking. */

enum {
    SMI_LIMIT_MS = 15000,    /* without persistence mode it first starts every GPU */
    CONTEXT_MIB_LEAST = 256, /* of a GPU's memory, that any program takes */
};

/* The kernel gives the machine's own PID namespace this number. */
#define HOST_PID_NAMESPACE "pid:[4026531836]"

/* Calls `take` for each number that the query gives. */
static int ask_nvidia_smi(const char *query, void (*take)(struct holders *, int),
                          struct holders *holders, struct error *err)
{
    const char *const argv[] = {"nvidia-smi", query, "--format=csv,noheader,nounits", NULL};
    struct process_result result;
    char *failure, *rest;
    int status;

    if (process_run(&(struct process_spec){argv, .limit_ms = SMI_LIMIT_MS}, &result, err) < 0)
        return -1;
    failure = process_succeeded(&result) ? NULL : process_describe(&result);
    status = failure ? error_set(err, "nvidia-smi %s", failure) : 0;
    for (rest = result.out; rest;) {
        int number = sysfs_index(text_trim(strsep(&rest, "\n")));

        if (number != UNKNOWN)
            take(holders, number);
    }
    process_result_free(&result);
    free(failure);
    return status;
}

static void take_used_memory(struct holders *holders, int mib)
{
    if (mib >= CONTEXT_MIB_LEAST)
        holders_count(holders, UNKNOWN);
}

static bool is_in_container(struct folder top)
{
    char *namespace = sysfs_link_name(top, "proc/self/ns/pid");
    bool inside = namespace && !text_equal(namespace, HOST_PID_NAMESPACE);

    free(namespace);
    return inside;
}

/* The driver lists no process from outside a container, but does show the memory that it takes. */
static void find_nvidia(struct folder top, struct activity *out)
{
    struct holders holders = {0};
    struct error err;
    int status;

    if (!sysfs_exists(top, "dev/nvidiactl"))
        return;
    status = ask_nvidia_smi("--query-compute-apps=pid", holders_count, &holders, &err);
    if (status == 0 && holders.count == 0 && is_in_container(top))
        status = ask_nvidia_smi("--query-gpu=memory.used", take_used_memory, &holders, &err);
    if (status < 0)
        strings_addf(&out->blind, "GPU processes cannot be listed: %s", err.text);
    holders_report(top, &holders, HOLDING_GPUS,
                   is_in_container(top) && process_has_open(top, "self", "nvidia"), out);
}

/* Monitors open AMD's compute device too, but make no queues. */
static void find_amd(struct folder top, struct activity *out)
{
    struct folder all = sysfs_open(top, "sys/class/kfd/kfd/proc");
    struct strings processes = sysfs_list(all, ".");
    struct holders holders = {0};

    for (size_t i = 0; i < processes.count; i++) {
        struct strings queues = sysfs_list(all, "%s/queues", processes.items[i]);

        if (queues.count)
            holders_count(&holders, sysfs_index(processes.items[i]));
        strings_free(&queues);
    }
    holders_report(top, &holders, HOLDING_GPUS, false, out);
    strings_free(&processes);
    sysfs_close(all);
}

void users_of_gpus(struct folder top, struct activity *out)
{
    find_nvidia(top, out);
    find_amd(top, out);
}
