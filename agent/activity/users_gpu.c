/* NVML can hang in a sick driver, and a program can be killed, so nvidia-smi does the asking. */
#include <stdlib.h>
#include <string.h>

#include "agent/activity/users.h"
#include "agent/os/process.h"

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
        struct folder process = sysfs_open(all, "%s", processes.items[i]);
        struct strings queues = sysfs_list(process, "queues");

        if (queues.count)
            holders_count(&holders, sysfs_index(processes.items[i]));
        strings_free(&queues);
        sysfs_close(process);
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
