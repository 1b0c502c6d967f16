/*
 * Completion queues and the data path, for RDMA reads and writes. Requests wait in their completion
 * queue, in order. A poll carries out those that fall due within a step, and moves the thread's
 * clock on to the last of them.
 */
#pragma once

#include "tests/twin/standin/pair.h"

enum {
    QUEUE_REQUESTS_MAX = 32768,
    QUEUE_COMPLETIONS_MAX = 4194303,
};

int queue_post(struct ibv_qp *qp, struct ibv_send_wr *list, struct ibv_send_wr **refused);
int queue_poll(struct ibv_cq *cq, int room, struct ibv_wc *out);
int queue_arm(struct ibv_cq *cq, int solicited_only);

/* Drops the queue pair's requests. */
void queue_forget(struct pair *pair);
