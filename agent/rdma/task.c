#include "agent/rdma/task.h"

#include <stdlib.h>

#include "agent/discover/counters.h"
#include "agent/rdma/cm.h"
#include "agent/rdma/endpoint.h"
#include "agent/rdma/hca.h"
#include "agent/rdma/latency.h"
#include "agent/rdma/path.h"
#include "agent/rdma/pattern.h"
#include "common/clock.h"

enum {
    SLOWEST_BYTES_PER_MS = 32 << 10, /* at which a buffer is registered, filled or checked */
    RUN_SLACK_MS = 500,              /* lets a transfer or RDMA CM report its own stall */
};

static enum symptom probe(struct task *task, struct watchdog *watchdog, struct error *err)
{
    const struct verbs *verbs;
    struct endpoint *endpoint = NULL;
    enum symptom symptom;

    (void)watchdog;
    if (task->load(&verbs, err) < 0)
        return SYMPTOM_SETUP;
    symptom = endpoint_open(verbs, &task->spec, &endpoint, err);
    if (endpoint)
        task->outcome.port_gbps = verbs_port_gbps(verbs, endpoint->context, task->spec.port);
    endpoint_destroy(endpoint);
    return symptom;
}

static enum symptom open_rail(struct task *task, struct watchdog *watchdog, struct error *err)
{
    const struct memory *memory;
    const struct verbs *verbs;
    enum symptom symptom;

    (void)watchdog;
    if (task->load(&verbs, err) < 0)
        return SYMPTOM_SETUP;
    symptom = endpoint_open(verbs, &task->spec, &task->endpoint, err);
    if (symptom != SYMPTOM_NONE)
        return symptom;
    if (path_offer(task->endpoint, &task->outcome.endpoint, err) < 0)
        return SYMPTOM_SETUP;
    memory = &task->endpoint->memory;
    task->outcome.registration = memory->registration;
    task->outcome.elapsed_ms = (double)memory->registration_ns / NS_PER_MS;
    task->outcome.gpu = memory->gpu ? xstrdup(gpu_buffer_pci(memory->gpu)) : NULL;
    return SYMPTOM_NONE;
}

/* On iWARP, the end that accepted may not send until the end that dialled has. */
static enum symptom confirm(struct task *task, struct watchdog *watchdog, struct error *err)
{
    if (!task->endpoint->unconfirmed)
        return SYMPTOM_NONE;
    task->endpoint->unconfirmed = false;
    if (cm_confirm(task->endpoint->cm, task->plan.stall_ms, err) < 0)
        return SYMPTOM_CONNECT;
    return latency_greet(task->endpoint, task->plan.stall_ms, watchdog, err);
}

static enum symptom connect_rail(struct task *task, struct watchdog *watchdog, struct error *err)
{
    int64_t start_ns = clock_now_ns();
    enum symptom symptom = SYMPTOM_NONE;

    if (task->confirm)
        symptom = confirm(task, watchdog, err);
    else if (path_connect(task->endpoint, &task->order.peer, task->plan.stall_ms, err) < 0)
        symptom = SYMPTOM_CONNECT;
    task->outcome.elapsed_ms = (double)(clock_now_ns() - start_ns) / NS_PER_MS;
    return symptom;
}

static enum symptom fill(struct task *task, struct watchdog *watchdog, struct error *err)
{
    const struct memory *memory = &task->endpoint->memory;
    size_t length = task->order.bytes == UNKNOWN ? memory->size : (size_t)task->order.bytes;

    (void)watchdog;
    if (length == 0)
        return SYMPTOM_NONE;
    pattern_fill(memory->gpu ? memory->staging : memory->bytes, length, task->order.pattern);
    pattern_remember(&task->endpoint->patterns, task->order.pattern);
    if (memory->gpu && gpu_buffer_write(memory->gpu, 0, memory->staging, length, err) < 0)
        return SYMPTOM_SETUP;
    return SYMPTOM_NONE;
}

static enum symptom run(struct task *task, struct watchdog *watchdog, struct error *err)
{
    enum symptom symptom;

    if (task->plan.test == RDMA_LATENCY)
        symptom = latency_run(task->endpoint, &task->plan, watchdog, &task->outcome, err);
    else
        symptom = transfer_run(task->endpoint, &task->plan, watchdog, &task->outcome, err);
    unsteady_leave(&task->unsteady);
    return symptom;
}

static enum symptom check(struct task *task, struct watchdog *watchdog, struct error *err)
{
    const struct memory *memory = &task->endpoint->memory;
    struct extent part = {task->plan.extent.offset, (size_t)task->order.bytes};
    int status;

    (void)watchdog;
    if (memory->gpu && gpu_buffer_read(memory->gpu, part.offset,
                                       (char *)memory->staging + part.offset, part.length, err) < 0)
        return SYMPTOM_SETUP;
    status = pattern_check(memory->gpu ? memory->staging : memory->bytes, part, task->order.pattern,
                           &task->endpoint->patterns, err);
    pattern_remember(&task->endpoint->patterns, task->order.pattern);
    return status < 0 ? SYMPTOM_CORRUPT : SYMPTOM_NONE;
}

static enum symptom close_rail(struct task *task, struct watchdog *watchdog, struct error *err)
{
    (void)watchdog, (void)err;
    if (task->endpoint)
        task->outcome.events = endpoint_take_events(task->endpoint);
    endpoint_destroy(task->endpoint);
    task->endpoint = NULL;
    return SYMPTOM_NONE;
}

static enum symptom (*const steps[MESSAGE_KIND_COUNT])(struct task *, struct watchdog *,
                                                       struct error *) = {
    [MESSAGE_RDMA_PROBE] = probe,
    [MESSAGE_RDMA_OPEN] = open_rail,
    [MESSAGE_RDMA_CONNECT] = connect_rail,
    [MESSAGE_RDMA_FILL] = fill,
    [MESSAGE_RDMA_RUN] = run,
    [MESSAGE_RDMA_CHECK] = check,
    [MESSAGE_RDMA_CLOSE] = close_rail,
};

static void carry_out(void *data, struct watchdog *watchdog)
{
    struct task *task = data;
    struct error err;

    if (!task->spec.reach)
        hca_move_near(task->spec.hca, task->spec.numa);
    if (task->count && !task->spec.reach)
        discover_fresh_counters("", task->spec.hca, task->spec.port, &task->outcome.counters);
    task->outcome.symptom = steps[task->kind](task, watchdog, &err);
    if (task->outcome.symptom == SYMPTOM_NONE)
        return;
    task->outcome.detail = xstrdup(err.text);
    if (task->endpoint)
        task->outcome.events = endpoint_take_events(task->endpoint);
}

static void discard(void *task)
{
    task_destroy(task);
}

static int limit_ms(const struct task *task)
{
    int buffer_ms = (int)(task->spec.share.buffer_bytes / SLOWEST_BYTES_PER_MS);

    switch (task->kind) {
    case MESSAGE_RDMA_OPEN:
        return RDMA_SETUP_MS + buffer_ms + (task->spec.on_gpu ? RDMA_GPU_START_MS : 0);
    case MESSAGE_RDMA_CONNECT:
    case MESSAGE_RDMA_RUN:
        return task->plan.stall_ms + RUN_SLACK_MS;
    case MESSAGE_RDMA_CLOSE:
        return RDMA_CLOSE_MS + buffer_ms;
    default:
        return RDMA_SETUP_MS + buffer_ms;
    }
}

struct watchdog_spec task_work(struct task *task)
{
    return (struct watchdog_spec){
        .run = carry_out, .discard = discard, .data = task, .limit_ms = limit_ms(task)};
}

struct task *task_create(enum message_kind kind, const struct endpoint_spec *spec,
                         const struct rdma_step_rail *order)
{
    struct task *task = xcalloc(1, sizeof *task);

    task->kind = kind;
    task->spec = *spec;
    schema_init(&rdma_outcome_schema, &task->outcome);
    if (order) {
        struct rdma_endpoint *peer = &task->order.peer;

        task->order = *order;
        peer->gid = xstrdup(order->peer.gid);
        peer->qps = xcalloc(peer->qp_count + 1, sizeof *peer->qps);
        for (size_t i = 0; i < peer->qp_count; i++)
            peer->qps[i] = order->peer.qps[i];
        peer->pkeys = xcalloc(peer->pkey_count + 1, sizeof *peer->pkeys);
        for (size_t i = 0; i < peer->pkey_count; i++)
            peer->pkeys[i] = order->peer.pkeys[i];
    }
    return task;
}

void task_destroy(struct task *task)
{
    unsteady_leave(&task->unsteady);
    endpoint_destroy(task->endpoint);
    schema_free(&rdma_step_rail_schema, &task->order);
    schema_free(&rdma_outcome_schema, &task->outcome);
    free(task);
}
