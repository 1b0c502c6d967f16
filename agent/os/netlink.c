#include "agent/os/netlink.h"

#include <errno.h>
#include <rdma/rdma_netlink.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

enum {
    ANSWER_S = 2,
    HEADER_BYTES = sizeof(struct nlmsghdr),
    ATTRIBUTE_BYTES = sizeof(struct nlattr),
    TYPE_BITS = 0x3fff,
};

struct span netlink_skip(struct span span, size_t length)
{
    size_t padded = (length + 3) / 4 * 4;

    return padded < span.length ? (struct span){span.at + padded, span.length - padded}
                                : (struct span){0};
}

struct span netlink_next(struct span *rest, int type)
{
    while (rest->length >= ATTRIBUTE_BYTES) {
        struct span here = *rest;
        struct nlattr head;

        memcpy(&head, here.at, sizeof head);
        if (head.nla_len < ATTRIBUTE_BYTES || head.nla_len > here.length)
            break;
        *rest = netlink_skip(here, head.nla_len);
        if ((head.nla_type & TYPE_BITS) == type)
            return (struct span){here.at + ATTRIBUTE_BYTES, head.nla_len - (size_t)ATTRIBUTE_BYTES};
    }
    return (struct span){0};
}

struct span netlink_head(struct span payload, void *head, size_t size)
{
    memset(head, 0, size);
    if (payload.length >= size)
        memcpy(head, payload.at, size);
    return netlink_skip(payload, size);
}

struct span netlink_find(struct span all, int type)
{
    return netlink_next(&all, type);
}

bool netlink_copy(struct span all, int type, void *out, size_t size)
{
    struct span value = netlink_next(&all, type);

    if (!value.at || value.length < size)
        return false;
    memcpy(out, value.at, size);
    return true;
}

void netlink_add(struct buffer *body, uint16_t type, const void *value, size_t size)
{
    struct nlattr head = {(uint16_t)(ATTRIBUTE_BYTES + size), type};

    buffer_add(body, &head, sizeof head);
    buffer_add(body, value, size);
    buffer_add(body, (char[4]){0}, -size % 4);
}

/* Gives 0 or an errno at the end of the answer, and EAGAIN if more is to come. */
static int read_answers(struct span rest, netlink_answer_fn *on_answer, void *user)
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
        rest = netlink_skip(rest, head.nlmsg_len);
    }
    return EAGAIN;
}

static int converse(int fd, const struct buffer *request, netlink_answer_fn *on_answer, void *user)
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

int netlink_ask(struct netlink_query *query, netlink_answer_fn *on_answer, void *user)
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

int netlink_dump(uint16_t type, size_t head_size, netlink_answer_fn *on_answer, void *user)
{
    struct netlink_query query = {NETLINK_ROUTE, type, NLM_F_DUMP};

    while (query.body.length < head_size)
        buffer_add(&query.body, "", 1);
    return netlink_ask(&query, on_answer, user);
}

struct device_search {
    const char *name;
    uint32_t index;
    bool found;
};

static void on_device(struct span payload, void *user)
{
    struct device_search *search = user;
    struct span name = netlink_find(payload, RDMA_NLDEV_ATTR_DEV_NAME);

    if (name.at && name.length == strlen(search->name) + 1 &&
        memcmp(name.at, search->name, name.length) == 0)
        search->found =
            netlink_copy(payload, RDMA_NLDEV_ATTR_DEV_INDEX, &search->index, sizeof search->index);
}

int netlink_dump_rdma(const char *hca, int command, netlink_answer_fn *on_answer, void *user)
{
    struct netlink_query query = {NETLINK_RDMA, RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_GET),
                                  NLM_F_DUMP};
    struct device_search search = {hca};
    int status = netlink_ask(&query, on_device, &search);

    if (status != 0 || !search.found)
        return status ? status : ENODEV;
    query.type = (uint16_t)RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command);
    netlink_add(&query.body, RDMA_NLDEV_ATTR_DEV_INDEX, &search.index, sizeof search.index);
    return netlink_ask(&query, on_answer, user);
}
