/* One request's work on one rail. A task owns all it uses, since its thread may be given up. */
#pragma once

#include "agent/rdma/transfer.h"
#include "protocol/message.h"

struct task {
    enum message_kind kind;
    struct endpoint_spec spec;
    verbs_load_fn *load;           /* probe, open */
    struct rdma_step_rail order;   /* connect, fill, check */
    struct transfer_plan plan;     /* run, stall_ms for connect, and extent.offset for check */
    struct unsteady_part unsteady; /* run */
    bool confirm;                  /* connect */
    bool count;                    /* it reads the port's counters first */
    struct endpoint *endpoint;     /* made by open, and gone after close */
    struct rdma_outcome outcome;
};

/* `order` is copied, and may be NULL. */
struct task *task_create(enum message_kind kind, const struct endpoint_spec *spec,
                         const struct rdma_step_rail *order);

/* The work that carries the task out. */
struct watchdog_spec task_work(struct task *task);

/* Destroys the endpoint too, if the task still has it. */
void task_destroy(struct task *task);
