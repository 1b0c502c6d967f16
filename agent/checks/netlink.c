#include "agent/checks/netlink.h"

#include <errno.h>
#include <linux/rtnetlink.h>
#include <rdma/rdma_netlink.h>
#include <string.h>
#include <unistd.h>

enum {
    ANSWER_S = 2,
    HEADER_BYTES = sizeof(struct nlmsghdr),
    ATTRIBUTE_BYTES = sizeof(struct nlattr),
    TYPE_BITS = 0x3fff,
    CM_STATE_LISTEN = 8 /* of the kernel's enum rdma_cm_state, which no header exports */
};

struct span {
    const char *at;
    size_t length;
};

typedef void answer_fn(struct span payload, void *user);

static struct span skip(struct span span, size_t length)
{
    size_t padded = (length + 3) / 4 * 4;

    return padded < span.length ? (struct span){span.at + padded, span.length - padded}
                                : (struct span){0};
}

/* Moves `rest` past the next attribute of that type and gives its value, which is empty if none. */
static struct span next_attribute(struct span *rest, int type)
{
    while (rest->length >= ATTRIBUTE_BYTES) {
        struct span here = *rest;
        struct nlattr head;

        memcpy(&head, here.at, sizeof head);
        if (head.nla_len < ATTRIBUTE_BYTES || head.nla_len > here.length)
            break;
        *rest = skip(here, head.nla_len);
        if ((head.nla_type & TYPE_BITS) == type)
            return (struct span){here.at + ATTRIBUTE_BYTES, head.nla_len - (size_t)ATTRIBUTE_BYTES};
    }
    return (struct span){0};
}

static bool copy_attribute(struct span all, int type, void *out, size_t size)
{
    struct span value = next_attribute(&all, type);

    if (!value.at || value.length < size)
        return false;
    memcpy(out, value.at, size);
    return true;
}

/* `size` is a multiple of 4. */
static void add_attribute(struct buffer *body, uint16_t type, const void *value, size_t size)
{
    struct nlattr head = {(uint16_t)(ATTRIBUTE_BYTES + size), type};

    buffer_add(body, &head, sizeof head);
    buffer_add(body, value, size);
}

/* Gives 0 or an errno at the end of the answer, and EAGAIN if more is to come. */
static int read_answers(struct span rest, answer_fn *on_answer, void *user)
{
    while (rest.length >= HEADER_BYTES) {
        struct nlmsghdr head;
        struct span payload;
        int status = 0;

        memcpy(&head, rest.at, sizeof head);
        if (head.nlmsg_len < HEADER_BYTES || head.nlmsg_len > rest.length)
            return EPROTO;
        payload = (struct span){rest.at + HEADER_BYTES, head.nlmsg_len - (size_t)HEADER_BYTES};
        if (head.nlmsg_type == NLMSG_DONE || head.nlmsg_type == NLMSG_ERROR) {
            if (payload.length >= sizeof status)
                memcpy(&status, payload.at, sizeof status);
            return -status;
        }
        on_answer(payload, user);
        rest = skip(rest, head.nlmsg_len);
    }
    return EAGAIN;
}

static int converse(int fd, const struct buffer *request, answer_fn *on_answer, void *user)
{
    const struct timeval limit = {ANSWER_S, 0};
    char block[32768];
    int status = EAGAIN;

    if (setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) < 0 ||
        send(fd, request->data, request->length, 0) < 0)
        return errno;
    while (status == EAGAIN) {
        ssize_t got = TEMP_FAILURE_RETRY(recv(fd, block, sizeof block, 0));

        if (got < 0)
            return errno;
        status = read_answers((struct span){block, (size_t)got}, on_answer, user);
    }
    return status;
}

struct query {
    int protocol;
    uint16_t type;
    uint16_t flags; /* NLM_F_DUMP or NLM_F_ACK, so that the answer has an end */
    struct buffer body;
};

/* Frees the body. Gives 0 or an errno. */
static int ask(struct query *query, answer_fn *on_answer, void *user)
{
    struct nlmsghdr head = {(uint32_t)(HEADER_BYTES + query->body.length), query->type,
                            (uint16_t)(query->flags | NLM_F_REQUEST)};
    struct buffer request = {0};
    int fd, status;

    buffer_add(&request, &head, sizeof head);
    buffer_add(&request, buffer_text(&query->body), query->body.length);
    fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, query->protocol);
    status = fd < 0 ? errno : converse(fd, &request, on_answer, user);
    if (fd >= 0)
        close(fd);
    buffer_free(&request);
    buffer_free(&query->body);
    return status;
}

static void on_route(struct span payload, void *index)
{
    copy_attribute(skip(payload, sizeof(struct rtmsg)), RTA_OIF, index, sizeof(unsigned));
}

unsigned netlink_route(const union ip_address *from, const union ip_address *to)
{
    bool v4 = to->any.sa_family == AF_INET;
    unsigned char bits = v4 ? 32 : 128;
    struct rtmsg route = {(unsigned char)to->any.sa_family, bits, bits};
    struct query query = {NETLINK_ROUTE, RTM_GETROUTE, NLM_F_ACK};
    unsigned index = 0;

    buffer_add(&query.body, &route, sizeof route);
    add_attribute(&query.body, RTA_SRC, v4 ? (const void *)&from->v4.sin_addr : &from->v6.sin6_addr,
                  bits / 8u);
    add_attribute(&query.body, RTA_DST, v4 ? (const void *)&to->v4.sin_addr : &to->v6.sin6_addr,
                  bits / 8u);
    return ask(&query, on_route, &index) == 0 ? index : 0;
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
    struct span rest = payload, name = next_attribute(&rest, RDMA_NLDEV_ATTR_DEV_NAME);

    if (name.at && name.length == strlen(search->hca) + 1 &&
        memcmp(name.at, search->hca, name.length) == 0)
        search->device_found = copy_attribute(payload, RDMA_NLDEV_ATTR_DEV_INDEX, &search->device,
                                              sizeof search->device);
}

static void on_cm_ids(struct span payload, void *user)
{
    struct cm_search *search = user;
    struct span table = next_attribute(&payload, RDMA_NLDEV_ATTR_RES_CM_ID), entry;

    while ((entry = next_attribute(&table, RDMA_NLDEV_ATTR_RES_CM_ID_ENTRY)).at) {
        union ip_address address;
        uint8_t state;

        if (copy_attribute(entry, RDMA_NLDEV_ATTR_RES_STATE, &state, sizeof state) &&
            copy_attribute(entry, RDMA_NLDEV_ATTR_RES_SRC_ADDR, &address, sizeof address) &&
            state == CM_STATE_LISTEN && ntohs(address.v4.sin_port) == search->port)
            search->listens = true;
    }
}

int netlink_cm_listens(const char *hca, int port, struct error *err)
{
    struct cm_search search = {hca, port};
    struct query devices = {NETLINK_RDMA, RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_GET),
                            NLM_F_DUMP};
    struct query ids = {NETLINK_RDMA, RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_RES_CM_ID_GET),
                        NLM_F_DUMP};
    int status = ask(&devices, on_device, &search);

    if (status == 0 && !search.device_found)
        status = ENODEV;
    if (status == 0) {
        add_attribute(&ids.body, RDMA_NLDEV_ATTR_DEV_INDEX, &search.device, sizeof search.device);
        status = ask(&ids, on_cm_ids, &search);
    }
    if (status != 0)
        return error_errno(err, status, "the kernel does not list the RDMA CM listeners of %s",
                           hca);
    return search.listens;
}
