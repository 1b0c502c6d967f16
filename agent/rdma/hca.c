#include "agent/rdma/hca.h"

#include <errno.h>
#include <limits.h>
#include <linux/mempolicy.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/os/sysfs.h"
#include "common/schema.h"

enum {
    NUMA_NODES_MAX = 1024,
    LONG_BITS = sizeof(long) * CHAR_BIT
};

/* The path that the HCA's device file should have, or NULL. The caller frees it. */
static char *find_device_file(const char *root, const char *hca)
{
    char *folder = xasprintf("%s/sys/class/infiniband_verbs", root), *found = NULL;
    struct strings names = sysfs_list(WORKING_FOLDER, "%s", folder);

    for (size_t i = 0; !found && i < names.count; i++) {
        char *owner = sysfs_text(WORKING_FOLDER, "%s/%s/ibdev", folder, names.items[i]);

        if (text_equal(owner, hca))
            found = xasprintf("%s/dev/infiniband/%s", root, names.items[i]);
        free(owner);
    }
    strings_free(&names);
    free(folder);
    return found;
}

static int check_device_file(const char *path, struct error *err)
{
    if (!path)
        return error_set(err, "the kernel offers no verbs device for it; load ib_uverbs");
    if (access(path, R_OK | W_OK) == 0)
        return 0;
    if (errno == ENOENT)
        return error_set(err, "%s is missing; check udev, or pass it to the container", path);
    return error_errno(err, errno, "this user needs to read and write %s", path);
}

int hca_check_files(const char *root, const char *hca, struct error *err)
{
    char *device_file = find_device_file(root, hca);
    int status = !sysfs_exists(WORKING_FOLDER, "%s/sys/class/infiniband/%s", root, hca)
                     ? error_set(err, "the node has no such RDMA device")
                     : check_device_file(device_file, err);

    free(device_file);
    return status;
}

/* Reads a list such as "0-3,8-11". */
static void parse_cpus(const char *list, cpu_set_t *cpus)
{
    while (*list >= '0' && *list <= '9') {
        char *end;
        unsigned long first = strtoul(list, &end, 10);
        unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : first;

        for (unsigned long cpu = first; cpu <= last && cpu < CPU_SETSIZE; cpu++)
            CPU_SET(cpu, cpus);
        list = *end == ',' ? end + 1 : end;
    }
}

static void read_cpus(const char *root, int node, cpu_set_t *cpus)
{
    char *text =
        sysfs_text(WORKING_FOLDER, "%s/sys/devices/system/node/node%d/cpulist", root, node);

    CPU_ZERO(cpus);
    if (text)
        parse_cpus(text, cpus);
    free(text);
}

int hca_numa_node(const char *root, const char *hca, cpu_set_t *cpus)
{
    int node = sysfs_int(WORKING_FOLDER, "%s/sys/class/infiniband/%s/device/numa_node", root, hca);

    CPU_ZERO(cpus);
    if (node == UNKNOWN || node >= NUMA_NODES_MAX)
        return UNKNOWN;
    read_cpus(root, node, cpus);
    return node;
}

bool hca_gid_is_roce_v2(const char *root, const char *hca, int port, int index)
{
    char *type =
        sysfs_text(WORKING_FOLDER, "%s/sys/class/infiniband/%s/ports/%d/gid_attrs/types/%d", root,
                   hca, port, index);
    bool is_v2 = text_equal(type, "RoCE v2");

    free(type);
    return is_v2;
}

void hca_move_near(const char *hca, int numa)
{
    unsigned long nodes[NUMA_NODES_MAX / LONG_BITS] = {0};
    cpu_set_t near, allowed;
    int node = numa == UNKNOWN ? hca_numa_node("", hca, &near) : numa;

    if (node == UNKNOWN || node >= NUMA_NODES_MAX)
        return;
    if (numa != UNKNOWN)
        read_cpus("", numa, &near);
    /* A scheduler or container may forbid either step, and the test is still worth running. */
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        CPU_AND(&near, &near, &allowed);
    if (CPU_COUNT(&near) > 0)
        sched_setaffinity(0, sizeof near, &near);
    nodes[node / LONG_BITS] = 1UL << (node % LONG_BITS);
    syscall(SYS_set_mempolicy, MPOL_PREFERRED, nodes, NUMA_NODES_MAX + 1UL);
}
