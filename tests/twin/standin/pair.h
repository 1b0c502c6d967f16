/* Reliable connected queue pairs, and their states. A queue pair's number is its slot. */
#pragma once

#include <infiniband/verbs.h>

#include "tests/twin/standin/model.h"

struct pair {
    struct ibv_qp verbs;
    struct qp_slot *slot;
    uint32_t depth, queued;
    uint32_t unsignalled; /* requests that are done, and leave the queue with a later completion */
    bool signals_all;
    int64_t ack_timeout_ns; /* 0 waits for ever */
    int retries;
};

/* This process's queue pair of that number, or NULL. */
struct ibv_qp *pair_find(uint32_t number);
