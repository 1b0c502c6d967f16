/* Queue pairs, from the kernel's resource tracker, which any user may read from Linux 4.16 on. */
#include <errno.h>
#include <rdma/rdma_netlink.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/activity/users.h"
#include "agent/os/netlink.h"

#define DEVICE_FILE "uverbs"

struct devices {
    const struct strings *ignored;
    size_t listed;
    uint32_t *indexes;
    size_t count;
};

static void on_device(struct span payload, void *user)
{
    struct devices *devices = user;
    struct span rest = payload, name = netlink_next(&rest, RDMA_NLDEV_ATTR_DEV_NAME);
    char *text = xstrndup(name.at ? name.at : "", name.length);
    uint32_t index;

    devices->listed++;
    if (netlink_copy(payload, RDMA_NLDEV_ATTR_DEV_INDEX, &index, sizeof index) &&
        !strings_contain(devices->ignored, text))
        *APPEND(devices->indexes, devices->count) = index;
    free(text);
}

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

static struct netlink_query dump_of(int command)
{
    return (struct netlink_query){NETLINK_RDMA, (uint16_t)RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command),
                                  NLM_F_DUMP};
}

/* Gives 0 or an errno. */
static int list_queue_pairs(const struct strings *ignored, struct holders *holders)
{
    struct netlink_query query = dump_of(RDMA_NLDEV_CMD_GET);
    struct devices devices = {ignored};
    int status = netlink_ask(&query, on_device, &devices);

    if (status == 0 && devices.listed == 0)
        status = ENODEV;
    for (size_t i = 0; status == 0 && i < devices.count; i++) {
        query = dump_of(RDMA_NLDEV_CMD_RES_QP_GET);
        netlink_add(&query.body, RDMA_NLDEV_ATTR_DEV_INDEX, &devices.indexes[i], sizeof(uint32_t));
        status = netlink_ask(&query, on_queue_pairs, holders);
    }
    free(devices.indexes);
    return status;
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
    int status = hcas.count ? list_queue_pairs(ignored_hcas, &holders) : 0;

    holders_report(top, &holders, HOLDING_QUEUE_PAIRS,
                   holders.count && process_has_open(top, "self", DEVICE_FILE), out);
    if (status != 0)
        find_open_devices(top, out);
    strings_free(&hcas);
}
