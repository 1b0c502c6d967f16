#include "agent/rdma/engine.h"

#include <stdio.h>
#include <stdlib.h>

#include "agent/os/limits.h"
#include "agent/rdma/request.h"
#include "agent/rdma/task.h"
#include "common/clock.h"

struct rail {
    struct endpoint_spec spec;
    char name[IBV_SYSFS_NAME_MAX + sizeof ":-2147483648"];
    struct endpoint *endpoint; /* NULL while a task has it, and for good if that is given up */
    enum symptom failure;      /* what ended its use, and answers every later step */
    struct error why;
    struct watchdog *watchdog;
    struct watchdog_spec work;
};

struct side {
    struct rail *rails;
    size_t rail_count;
};

struct engine {
    verbs_load_fn *load;
    engine_log_fn *log;
    struct side sides[RDMA_SIDES];
};

static void add_outcomes(struct rdma_outcomes *out, size_t count)
{
    while (out->rail_count < count)
        schema_init(&rdma_outcome_schema, APPEND(out->rails, out->rail_count));
}

static void report_failure(const struct rail *rail, struct rdma_outcome *out)
{
    out->symptom = rail->failure;
    out->detail = xstrdup(rail->why.text);
}

/* The rail is out of use from now on. */
static void fail_rail(struct rail *rail, enum symptom symptom, const char *why)
{
    char *limited = limits_explain(why, symptom == SYMPTOM_SETUP);

    rail->failure = limited ? SYMPTOM_LIMITED : symptom;
    error_set(&rail->why, "%s", limited ? limited : why);
    free(limited);
}

static void start_task(struct rail *rail, struct task *task, struct rdma_outcome *out)
{
    struct error err;

    task->endpoint = rail->endpoint;
    rail->endpoint = NULL;
    rail->work = task_work(task);
    if (watchdog_start(rail->work, &rail->watchdog, &err) == 0)
        return;
    rail->endpoint = task->endpoint;
    task->endpoint = NULL;
    task_destroy(task);
    fail_rail(rail, SYMPTOM_SETUP, err.text);
    report_failure(rail, out);
}

static void finish_task(struct rail *rail, enum message_kind kind, struct rdma_outcome *out)
{
    struct task *task = rail->work.data;

    if (!watchdog_finish(rail->watchdog)) {
        rail->failure = SYMPTOM_STALLED;
        error_set(&rail->why, "the driver did not return within %d ms during %s",
                  rail->work.limit_ms, message_kind_name(kind));
        report_failure(rail, out);
        return;
    }
    *out = task->outcome;
    if (out->symptom != SYMPTOM_NONE && out->symptom != SYMPTOM_CORRUPT) {
        fail_rail(rail, out->symptom, out->detail);
        free(out->detail);
        report_failure(rail, out);
    }
    schema_init(&rdma_outcome_schema, &task->outcome);
    rail->endpoint = task->endpoint;
    task->endpoint = NULL;
    task_destroy(task);
}

/* Logs each new symptom, and one line for the rails that went well where that says something. */
static void finish_tasks(struct engine *engine, struct side *side, enum message_kind kind,
                         const char *label, struct rdma_outcomes *out)
{
    struct buffer well = {0};

    for (size_t i = 0; i < side->rail_count; i++) {
        struct rail *rail = &side->rails[i];
        struct rdma_outcome *outcome = &out->rails[i];

        if (!rail->watchdog)
            continue;
        finish_task(rail, kind, outcome);
        rail->watchdog = NULL;
        if (outcome->events)
            engine->log("%s: %s: %s", label, rail->name, outcome->events);
        if (outcome->symptom != SYMPTOM_NONE) {
            engine->log("%s: %s: %s", label, rail->name, outcome->detail);
            continue;
        }
        buffer_printf(&well, "%s%s", well.length ? ", " : "", rail->name);
        if (kind == MESSAGE_RDMA_RUN && outcome->round_trips == UNKNOWN)
            buffer_printf(&well, " %.4g Gb/s", outcome->gbps);
        else if (kind == MESSAGE_RDMA_RUN)
            buffer_printf(&well, " %.4g us a round trip", outcome->median_us);
        if (kind == MESSAGE_RDMA_OPEN)
            buffer_printf(&well, " (GID %s, MTU %d, %lld KiB)", outcome->endpoint.gid,
                          outcome->endpoint.mtu_bytes,
                          (long long)outcome->endpoint.size_bytes / 1024);
    }
    if (well.length && kind != MESSAGE_RDMA_FILL && kind != MESSAGE_RDMA_CLOSE)
        engine->log("%s ok: %s", label, buffer_text(&well));
    buffer_free(&well);
}

static const char *label_of(enum message_kind kind)
{
    return message_kind_name(kind) + sizeof "rdma-" - 1;
}

static const char *step_label(enum message_kind kind, const struct rdma_step *step)
{
    if (kind != MESSAGE_RDMA_RUN)
        return label_of(kind);
    return step->once        ? "untimed pass"
           : step->both_ways ? "both-ways"
                             : rdma_test_names[step->test];
}

/* `out` gets an outcome for each rail that was open, with its counters if `count` is set. */
static void close_side(struct engine *engine, struct side *side, bool count,
                       struct rdma_outcomes *out)
{
    add_outcomes(out, side->rail_count);
    for (size_t i = 0; i < side->rail_count; i++) {
        struct rail *rail = &side->rails[i];
        struct task *task = task_create(MESSAGE_RDMA_CLOSE, &rail->spec, NULL);

        task->count = count;
        start_task(rail, task, &out->rails[i]);
    }
    finish_tasks(engine, side, MESSAGE_RDMA_CLOSE, label_of(MESSAGE_RDMA_CLOSE), out);
    for (size_t i = 0; i < side->rail_count; i++)
        endpoint_destroy(side->rails[i].endpoint); /* left where no thread could be started */
    free(side->rails);
    *side = (struct side){0};
}

static void drop_side(struct engine *engine, struct side *side)
{
    struct rdma_outcomes unwanted = {0};

    close_side(engine, side, false, &unwanted);
    schema_free(&rdma_outcomes_schema, &unwanted);
}

static void open_side(struct engine *engine, struct side *side, const struct message *request,
                      struct rdma_outcomes *out)
{
    const struct rdma_open *open = &request->body.rdma_open;

    add_outcomes(out, open->port_count);
    for (size_t i = 0; i < open->port_count; i++) {
        struct rail *rail = APPEND(side->rails, side->rail_count);
        struct endpoint_spec spec = request_spec(request, i);
        struct task *task;

        rail->spec = spec;
        if (spec.port == 1)
            snprintf(rail->name, sizeof rail->name, "%s", spec.hca);
        else
            snprintf(rail->name, sizeof rail->name, "%s:%d", spec.hca, spec.port);
        task = task_create(request->kind, &spec, NULL);
        task->load = engine->load;
        task->count = request->kind == MESSAGE_RDMA_OPEN;
        start_task(rail, task, &out->rails[i]);
    }
    finish_tasks(engine, side, request->kind, label_of(request->kind), out);
}

static int answer_probe(struct engine *engine, const struct message *request,
                        struct rdma_outcomes *out, struct error *err)
{
    struct side side = {0};

    if (request_check_ports(&request->body.rdma_open, err) < 0)
        return -1;
    open_side(engine, &side, request, out);
    drop_side(engine, &side);
    return 0;
}

static int answer_open(struct engine *engine, const struct message *request,
                       struct rdma_outcomes *out, struct error *err)
{
    const struct rdma_open *open = &request->body.rdma_open;

    if (request_check_open(open, err) < 0)
        return -1;
    drop_side(engine, &engine->sides[open->side]);
    open_side(engine, &engine->sides[open->side], request, out);
    return 0;
}

static int answer_close(struct engine *engine, const struct rdma_step *step,
                        struct rdma_outcomes *out, struct error *err)
{
    if (request_check_step(MESSAGE_RDMA_CLOSE, step, err) < 0)
        return -1;
    if (step->rail_count == engine->sides[step->side].rail_count)
        close_side(engine, &engine->sides[step->side], true, out);
    else
        drop_side(engine, &engine->sides[step->side]);
    add_outcomes(out, step->rail_count);
    return 0;
}

static int check_rails(const struct side *side, enum message_kind kind,
                       const struct rdma_step *step, struct error *err)
{
    if (side->rail_count == 0)
        return error_set(err, "side %d is not open", step->side);
    if (step->rail_count != side->rail_count)
        return error_set(err, "%zu rails are listed, but %zu are open", step->rail_count,
                         side->rail_count);
    for (size_t i = 0; i < side->rail_count; i++) {
        const struct rail *rail = &side->rails[i];

        if (step->rails[i].active && rail->failure == SYMPTOM_NONE &&
            request_check_rail(kind, step, i, rail->endpoint, err) < 0)
            return error_prefix(err, "%s", rail->name);
    }
    return 0;
}

static void plan_task(struct task *task, const struct rail *rail, const struct rdma_step *step,
                      int64_t start_ns, struct unsteady_part unsteady)
{
    task->plan = (struct transfer_plan){.test = step->test,
                                        .start_ns = start_ns,
                                        .duration_ms = step->duration_ms,
                                        .stall_ms = step->stall_ms,
                                        .once_bytes = step->once ? task->order.bytes : 0};
    if (step->both_ways)
        task->plan.extent = endpoint_half(
            rail->endpoint, task->kind == MESSAGE_RDMA_RUN ? step->side : !step->side);
    if (unsteady.all) {
        task->unsteady = unsteady_join(unsteady);
        task->plan.unsteady = &task->unsteady;
    }
    task->confirm = step->confirm;
    task->count = task->kind == MESSAGE_RDMA_FILL && step->count;
}

static int answer_step(struct engine *engine, enum message_kind kind, const struct rdma_step *step,
                       struct rdma_outcomes *out, struct error *err)
{
    int64_t start_ns = clock_now_ns() + TRANSFER_WARM_UP_MS * NS_PER_MS;
    struct unsteady_part unsteady = {0};
    struct side *side;

    if (request_check_step(kind, step, err) < 0)
        return -1;
    side = &engine->sides[step->side];
    if (check_rails(side, kind, step, err) < 0)
        return -1;
    add_outcomes(out, side->rail_count);
    if (kind == MESSAGE_RDMA_RUN && step->until_steady)
        unsteady = unsteady_create();
    for (size_t i = 0; i < side->rail_count; i++) {
        struct rail *rail = &side->rails[i];

        if (step->rails[i].active && rail->failure != SYMPTOM_NONE) {
            report_failure(rail, &out->rails[i]);
        } else if (step->rails[i].active) {
            struct task *task = task_create(kind, &rail->spec, &step->rails[i]);

            plan_task(task, rail, step, start_ns, unsteady);
            start_task(rail, task, &out->rails[i]);
        }
    }
    unsteady_leave(&unsteady);
    finish_tasks(engine, side, kind, step_label(kind, step), out);
    return 0;
}

int engine_answer(struct engine *engine, const struct message *request, struct rdma_outcomes *out,
                  struct error *err)
{
    switch (request->kind) {
    case MESSAGE_RDMA_PROBE:
        return answer_probe(engine, request, out, err);
    case MESSAGE_RDMA_OPEN:
        return answer_open(engine, request, out, err);
    case MESSAGE_RDMA_CLOSE:
        return answer_close(engine, &request->body.rdma_step, out, err);
    default:
        return answer_step(engine, request->kind, &request->body.rdma_step, out, err);
    }
}

struct engine *engine_create(verbs_load_fn *load, engine_log_fn *log)
{
    struct engine *engine = xcalloc(1, sizeof *engine);

    engine->load = load;
    engine->log = log;
    return engine;
}

void engine_destroy(struct engine *engine)
{
    for (size_t i = 0; i < RDMA_SIDES; i++)
        drop_side(engine, &engine->sides[i]);
    free(engine);
}
