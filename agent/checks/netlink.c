#include "agent/checks/netlink.h"

#include <errno.h>
#include <linux/rtnetlink.h>
#include <rdma/rdma_netlink.h>
#include <string.h>

#include "agent/discover/netlink_query.h"

enum {
    CM_STATE_LISTEN = 8 /* of the kernel's enum rdma_cm_state, which no header exports */
};

static void on_route(struct span payload, void *index)
{
    netlink_copy(netlink_skip(payload, sizeof(struct rtmsg)), RTA_OIF, index, sizeof(unsigned));
}

unsigned netlink_route(const union ip_address *from, const union ip_address *to)
{
    bool v4 = to->any.sa_family == AF_INET;
    unsigned char bits = v4 ? 32 : 128;
    struct rtmsg route = {(unsigned char)to->any.sa_family, bits, bits};
    struct netlink_query query = {NETLINK_ROUTE, RTM_GETROUTE, NLM_F_ACK};
    unsigned index = 0;

    buffer_add(&query.body, &route, sizeof route);
    netlink_add(&query.body, RTA_SRC, v4 ? (const void *)&from->v4.sin_addr : &from->v6.sin6_addr,
                bits / 8u);
    netlink_add(&query.body, RTA_DST, v4 ? (const void *)&to->v4.sin_addr : &to->v6.sin6_addr,
                bits / 8u);
    return netlink_ask(&query, on_route, &index) == 0 ? index : 0;
}

struct cm_search {
    const char *hca;
    int port;
    uint32_t device;
    bool device_found;
    bool listens;
};

static void on_device(struct span payload, void *user)
{
    struct cm_search *search = user;
    struct span rest = payload, name = netlink_next(&rest, RDMA_NLDEV_ATTR_DEV_NAME);

    if (name.at && name.length == strlen(search->hca) + 1 &&
        memcmp(name.at, search->hca, name.length) == 0)
        search->device_found = netlink_copy(payload, RDMA_NLDEV_ATTR_DEV_INDEX, &search->device,
                                            sizeof search->device);
}

static void on_cm_ids(struct span payload, void *user)
{
    struct cm_search *search = user;
    struct span table = netlink_next(&payload, RDMA_NLDEV_ATTR_RES_CM_ID), entry;

    while ((entry = netlink_next(&table, RDMA_NLDEV_ATTR_RES_CM_ID_ENTRY)).at) {
        union ip_address address;
        uint8_t state;

        if (netlink_copy(entry, RDMA_NLDEV_ATTR_RES_STATE, &state, sizeof state) &&
            netlink_copy(entry, RDMA_NLDEV_ATTR_RES_SRC_ADDR, &address, sizeof address) &&
            state == CM_STATE_LISTEN && ntohs(address.v4.sin_port) == search->port)
            search->listens = true;
    }
}

int netlink_cm_listens(const char *hca, int port, struct error *err)
{
    struct cm_search search = {hca, port};
    struct netlink_query devices = {
        NETLINK_RDMA, RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_GET), NLM_F_DUMP};
    struct netlink_query ids = {
        NETLINK_RDMA, RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_RES_CM_ID_GET), NLM_F_DUMP};
    int status = netlink_ask(&devices, on_device, &search);

    if (status == 0 && !search.device_found)
        status = ENODEV;
    if (status == 0) {
        netlink_add(&ids.body, RDMA_NLDEV_ATTR_DEV_INDEX, &search.device, sizeof search.device);
        status = netlink_ask(&ids, on_cm_ids, &search);
    }
    if (status != 0)
        return error_errno(err, status, "the kernel does not list the RDMA CM listeners of %s",
                           hca);
    return search.listens;
}
