/* One question to the kernel over netlink, and the attributes of its answers. */
#pragma once

#include <linux/netlink.h>
#include <stdint.h>

#include "common/text.h"

struct span {
    const char *at;
    size_t length;
};

struct netlink_query {
    int protocol;
    uint16_t type;
    uint16_t flags; /* NLM_F_DUMP or NLM_F_ACK, so that the answer has an end */
    struct buffer body;
};

typedef void netlink_answer_fn(struct span payload, void *user);

/* Pads the value to whole words. */
void netlink_add(struct buffer *body, uint16_t type, const void *value, size_t size);

/* Frees the body. Gives 0 or an errno. `on_answer` is called for each message of the answer. */
int netlink_ask(struct netlink_query *query, netlink_answer_fn *on_answer, void *user);

/* Lists all that a RTM_GET request gives, of every family. Gives 0 or an errno. */
int netlink_dump(uint16_t type, size_t head_size, netlink_answer_fn *on_answer, void *user);

/* Copies the fixed part of an answer, or zeros if it is too short, and gives its attributes. */
struct span netlink_head(struct span payload, void *head, size_t size);

/* What follows the first `length` bytes and their padding. */
struct span netlink_skip(struct span span, size_t length);

/* Moves `rest` past the next attribute of that type and gives its value, which is empty if none. */
struct span netlink_next(struct span *rest, int type);

/* The value of the first attribute of that type, which is empty if none. */
struct span netlink_find(struct span all, int type);

/* Whether there is an attribute of that type, with at least `size` bytes. */
bool netlink_copy(struct span all, int type, void *out, size_t size);

/*
 * Asks for a list of an RDMA device's resources, by an RDMA_NLDEV_CMD_RES_ command. Gives 0 or an
 * errno.
 */
int netlink_dump_rdma(const char *hca, int command, netlink_answer_fn *on_answer, void *user);
