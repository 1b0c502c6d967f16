/* NVML can hang in a sick driver, and a program can be killed, so nvidia-smi does the asking. */
#include <stdlib.h>
#include <string.h>

#include "agent/activity/users.h"
#include "agent/checks/process.h"

enum {
    SMI_LIMIT_MS = 20000 /* without persistence mode it first starts every GPU */
};

/* A line for each process on each GPU. */
static void count_lines(char *text, struct holders *holders)
{
    for (char *line; (line = strsep(&text, "\n"));) {
        int pid = sysfs_index(text_trim(line));

        if (pid != UNKNOWN)
            holders_count(holders, pid);
    }
}

static int ask_nvidia_smi(struct holders *holders, struct error *err)
{
    static const char *const argv[] = {"nvidia-smi", "--query-compute-apps=pid",
                                       "--format=csv,noheader", NULL};
    struct process_result result;
    char *failure;
    int status;

    if (process_run(&(struct process_spec){argv, .limit_ms = SMI_LIMIT_MS}, &result, err) < 0)
        return -1;
    failure = process_succeeded(&result) ? NULL : process_describe(&result);
    status = failure ? error_set(err, "nvidia-smi %s", failure) : 0;
    count_lines(result.out, holders);
    process_result_free(&result);
    free(failure);
    return status;
}

static void find_nvidia(struct folder top, struct activity *out)
{
    struct holders holders = {0};
    struct error err;

    if (!sysfs_exists(top, "dev/nvidiactl"))
        return;
    if (ask_nvidia_smi(&holders, &err) < 0)
        strings_addf(&out->blind, "GPU processes cannot be listed: %s", err.text);
    holders_report(top, &holders, HOLDING_GPUS, "nvidia", out);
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
    holders_report(top, &holders, HOLDING_GPUS, "kfd", out);
    strings_free(&processes);
    sysfs_close(all);
}

void users_of_gpus(struct folder top, struct activity *out)
{
    find_nvidia(top, out);
    find_amd(top, out);
}
