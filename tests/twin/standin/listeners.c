/* The answers are laid out as in Linux's drivers/infiniband/core/nldev.c. */
#include "tests/twin/standin/listeners.h"

#include <errno.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <rdma/rdma_netlink.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "tests/twin/standin/next.h"

enum {
    CM_LISTEN = 8, /* of enum rdma_cm_state */
    ANSWER_BYTES = 16384,
    ENTRY_BYTES = 256, /* more than one device or listener takes */
};

struct answer {
    size_t length;
    _Alignas(struct nlmsghdr) char bytes[ANSWER_BYTES];
};

/* This thread's latest RDMA netlink socket, which is really one that is connected to itself. */
static _Thread_local int own_fd = NONE;
static _Thread_local ino_t own_inode;

static void *append(struct answer *answer, const void *bytes, size_t length)
{
    char *at = answer->bytes + answer->length;

    memcpy(at, bytes, length);
    answer->length += NLMSG_ALIGN(length);
    return at;
}

static uint16_t bytes_since(const struct answer *answer, const void *start)
{
    return (uint16_t)(answer->bytes + answer->length - (const char *)start);
}

static struct nlattr *put(struct answer *answer, uint16_t type, const void *value, size_t length)
{
    struct nlattr head = {(uint16_t)(sizeof head + length), type};
    struct nlattr *placed = append(answer, &head, sizeof head);

    append(answer, value, length);
    return placed;
}

/* A device's index is that of its first port. */
static struct nlmsghdr *put_device(struct answer *answer, uint16_t type, uint32_t index)
{
    struct nlmsghdr head = {0, type, NLM_F_MULTI}, *placed = append(answer, &head, sizeof head);
    const char *name = model_port(index)->device;

    put(answer, RDMA_NLDEV_ATTR_DEV_INDEX, &index, sizeof index);
    put(answer, RDMA_NLDEV_ATTR_DEV_NAME, name, strlen(name) + 1);
    placed->nlmsg_len = bytes_since(answer, placed);
    return placed;
}

static bool is_own_device(int64_t index)
{
    return index < model_get()->fleet.port_count && model_port(index)->node == model_node() &&
           model_port(index)->device[0] && model_port(index)->number == 1;
}

static bool has_room(const struct answer *answer)
{
    return answer->length + ENTRY_BYTES < ANSWER_BYTES;
}

static void put_listener(struct answer *answer, uint16_t port)
{
    struct sockaddr_storage address = {0};
    struct nlattr *entry = put(answer, RDMA_NLDEV_ATTR_RES_CM_ID_ENTRY, "", 0);
    uint8_t state = CM_LISTEN;

    memcpy(&address, &(struct sockaddr_in){AF_INET, htons(port)}, sizeof(struct sockaddr_in));
    put(answer, RDMA_NLDEV_ATTR_RES_STATE, &state, sizeof state);
    put(answer, RDMA_NLDEV_ATTR_RES_SRC_ADDR, &address, sizeof address);
    entry->nla_len = bytes_since(answer, entry);
}

static void put_listeners(struct answer *answer, uint16_t type, uint32_t device)
{
    struct nlmsghdr *head = put_device(answer, type, device);
    struct nlattr *table = put(answer, RDMA_NLDEV_ATTR_RES_CM_ID, "", 0);
    FILE *sockets = fopen("/proc/net/unix", "re");
    char row[256];

    while (sockets && has_room(answer) && fgets(row, sizeof row, sockets)) {
        char *at = strstr(row, LISTENER_PREFIX);
        long index = at ? strtol(at + strlen(LISTENER_PREFIX), &at, 10) : NONE;

        if (at && index + 1 - model_port(index)->number == device)
            put_listener(answer, (uint16_t)strtol(at + 1, NULL, 10));
    }
    if (sockets)
        fclose(sockets);
    table->nla_len = bytes_since(answer, table);
    head->nlmsg_len = bytes_since(answer, head);
}

static void write_answer(const char *request, size_t length, struct answer *answer)
{
    struct {
        struct nlmsghdr head;
        struct nlattr attribute;
        uint32_t device;
    } asked = {0};
    struct {
        struct nlmsghdr head;
        int status;
    } end = {{sizeof end, NLMSG_DONE}};

    memcpy(&asked, request, length < sizeof asked ? length : sizeof asked);
    if (asked.head.nlmsg_type == RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_GET)) {
        for (uint32_t i = 0; i < model_get()->fleet.port_count && has_room(answer); i++)
            if (is_own_device(i))
                put_device(answer, asked.head.nlmsg_type, i);
    } else if (asked.head.nlmsg_type ==
                   RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_RES_CM_ID_GET) &&
               asked.attribute.nla_type == RDMA_NLDEV_ATTR_DEV_INDEX &&
               is_own_device(asked.device)) {
        put_listeners(answer, asked.head.nlmsg_type, asked.device);
    } else {
        end.head.nlmsg_type = NLMSG_ERROR;
        end.status = -EINVAL;
    }
    append(answer, &end, sizeof end);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int socket(int family, int type, int protocol)
{
    struct sockaddr_un name = {AF_UNIX};
    socklen_t length = sizeof name;
    struct stat file;
    int fd;

    FIND_NEXT(socket);
    if (family != AF_NETLINK || protocol != NETLINK_RDMA || access(NODE_FOLDER "/rdma-cm", F_OK))
        return next(family, type, protocol);
    fd = next(AF_UNIX, SOCK_DGRAM | (type & (SOCK_CLOEXEC | SOCK_NONBLOCK)), 0);
    if (fd < 0)
        return -1;
    if (bind(fd, (struct sockaddr *)&name, sizeof name.sun_family) < 0 ||
        getsockname(fd, (struct sockaddr *)&name, &length) < 0 ||
        connect(fd, (struct sockaddr *)&name, length) < 0 || fstat(fd, &file) < 0) {
        close(fd);
        return -1;
    }
    own_fd = fd;
    own_inode = file.st_ino;
    return fd;
}

static ssize_t answer_request(int fd, const void *request, size_t length)
{
    struct answer answer = {0};

    write_answer(request, length, &answer);
    return write(fd, answer.bytes, answer.length) < 0 ? -1 : (ssize_t)length;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
ssize_t send(int fd, const void *bytes, size_t length, int flags)
{
    struct stat file;

    FIND_NEXT(send);
    if (fd == own_fd && fstat(fd, &file) == 0 && file.st_ino == own_inode)
        return answer_request(fd, bytes, length);
    return next(fd, bytes, length, flags);
}
