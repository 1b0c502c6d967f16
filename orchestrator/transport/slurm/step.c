/*
 * srun ends a step that it cannot launch on every node. So no task begins until all have called
 * in, and a step that falls short is launched again without the nodes that failed.
 */
#include "transport/slurm/step.h"

#include <stdlib.h>

#include "common/alloc.h"
#include "transport/slurm/srun.h"

enum {
    MORE_FAILURES_MS = 1000, /* srun names all failed nodes at once, and may then linger. */
};

struct slurm_step {
    uv_timer_t timer;
    struct transport *transport;
    struct slurm_job job;
    LIST_HEAD(, slurm_task) tasks;
    json_t *by_node;         /* NodeName -> the address of its task */
    struct gate waiting;     /* has no places */
    struct slurm_door *door; /* only during a launch */
    struct srun *srun;
    size_t missing_sockets, unstarted_tasks;
    bool doomed; /* srun has named a node on which the launch failed */
};

typedef void task_fn(struct slurm_task *task, const char *text);

/* `visit` may end the task. The step outlives its last one until the loop turns. */
static void for_each_task(struct slurm_step *step, task_fn *visit, const char *text)
{
    for (struct slurm_task *task = LIST_FIRST(&step->tasks), *next; task; task = next) {
        next = LIST_NEXT(task, entry);
        visit(task, text);
    }
}

static struct slurm_task *find_task(const struct slurm_step *step, const char *node)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): jansson is the hash table at hand. */
    return (struct slurm_task *)(intptr_t)json_integer_value(json_object_get(step->by_node, node));
}

static void hang_up(struct slurm_task *task, const char *unused)
{
    (void)unused;
    for (int i = 0; i < SLURM_STREAM_COUNT; i++) {
        task->step->missing_sockets += task->sockets[i] != NULL;
        slurm_hang_up(task->sockets[i]);
        task->sockets[i] = NULL;
    }
    task->step->unstarted_tasks += task->started;
    task->started = false;
}

static void end_launch(struct slurm_step *step)
{
    uv_timer_stop(&step->timer);
    slurm_door_close(step->door);
    step->door = NULL;
}

static void fail_launch(struct slurm_task *task, const char *cause)
{
    link_fail(task->link, TROUBLE_SLURM, "%s", cause);
}

static void fail_if_absent(struct slurm_task *task, const char *words)
{
    if (task->sockets[SLURM_STREAM_IO] && task->sockets[SLURM_STREAM_LOG])
        return;
    if (task->started)
        link_fail(task->link, TROUBLE_CALL_BACK,
                  "its task started, but did not connect to port %d of this host",
                  slurm_door_address(task->step->door)->port);
    else
        link_fail(task->link, TROUBLE_SLURM, "Slurm did not start its task%s", words);
}

static void launch(struct slurm_step *step);

/* Each time leaves at least one node out, so this comes to an end. */
static void launch_again(void *user)
{
    struct slurm_step *step = user;
    char *words;

    if (!step->door)
        return;
    words = srun_words(step->srun);
    if (!step->doomed)
        for_each_task(step, fail_if_absent, words);
    free(words);
    if (!LIST_EMPTY(&step->tasks))
        launch(step);
}

static void on_late(uv_timer_t *timer)
{
    launch_again(timer->data);
}

static void begin_or_wait(struct slurm_step *step)
{
    int64_t wait_ms =
        step->transport->connect_timeout_ms + (step->unstarted_tasks ? step->job.launch_ms : 0);

    if (!step->door)
        return;
    if (step->missing_sockets || step->doomed) {
        uv_update_time(step->timer.loop);
        uv_timer_start(&step->timer, on_late, step->doomed ? MORE_FAILURES_MS : (uint64_t)wait_ms,
                       0);
        return;
    }
    for_each_task(step, slurm_task_begin, slurm_door_address(step->door)->answer_key);
    end_launch(step);
    srun_halt(step->srun);
}

static void on_call(void *user, const char *node, enum slurm_stream stream, uv_tcp_t *socket)
{
    struct slurm_step *step = user;
    struct slurm_task *task = find_task(step, node);

    if (!task || task->sockets[stream]) {
        slurm_hang_up(socket);
        return;
    }
    task->sockets[stream] = socket;
    step->missing_sockets--;
    begin_or_wait(step);
}

static void on_news(void *user, enum srun_news news, const char *node, const char *why)
{
    struct slurm_step *step = user;
    struct slurm_task *task = step->door ? find_task(step, node) : NULL;

    if (!task)
        return;
    step->unstarted_tasks -= !task->started;
    task->started = true;
    step->doomed |= news == SRUN_LAUNCH_FAILED;
    if (news == SRUN_LAUNCH_FAILED)
        link_fail(task->link, TROUBLE_SLURM, "Slurm could not start its task: %s", why);
    else if (news == SRUN_TASK_GAVE_UP)
        link_fail(task->link, TROUBLE_CALL_BACK, "its task %s", why);
    begin_or_wait(step);
}

static void launch(struct slurm_step *step)
{
    static const struct srun_callbacks callbacks = {on_news, launch_again};
    struct slurm_launch plan = {.job = &step->job, .bootstrap = step->transport->payload.command};
    uv_loop_t *loop = step->transport->loop;
    struct slurm_task *task;
    struct error err;

    end_launch(step);
    for_each_task(step, hang_up, NULL);
    srun_retire(step->srun);
    step->srun = NULL;
    step->doomed = false;
    LIST_FOREACH(task, &step->tasks, entry)
    strings_add(&plan.nodes, task->node);
    if (slurm_door_open(loop, &step->job, on_call, step, &step->door, &err) == 0)
        plan.door = slurm_door_address(step->door);
    if (plan.door && srun_start(loop, &plan, &callbacks, step, &step->srun, &err) == 0)
        begin_or_wait(step);
    else
        for_each_task(step, fail_launch, err.text);
    strings_free(&plan.nodes);
}

static void place_task(struct slurm_task *task, const char *job_id)
{
    struct slurm_step *step = task->step;
    const char *node = slurm_job_find(&step->job, task->link->host);

    if (!node) {
        link_fail(task->link, TROUBLE_NOT_ALLOCATED, "it is not a node of Slurm job %s", job_id);
    } else if (find_task(step, node)) {
        link_fail(task->link, TROUBLE_BAD_TARGET, "it is another name for the node %s", node);
    } else {
        task->node = node;
        json_object_set_new(step->by_node, node, json_integer((intptr_t)task));
    }
}

/* No agent runs yet, so the loop can wait for Slurm's answers. */
static void on_all_joined(uv_timer_t *timer)
{
    struct slurm_step *step = timer->data;
    struct error err;

    step->transport->slurm_step = NULL;
    if (slurm_job_read(step->transport->options, &step->job, &err) < 0)
        for_each_task(step, fail_launch, err.text);
    for_each_task(step, place_task, step->job.id);
    if (!LIST_EMPTY(&step->tasks))
        launch(step);
}

void slurm_step_join(struct slurm_task *task)
{
    struct transport *transport = task->link->transport;
    struct slurm_step *step = transport->slurm_step;

    if (!step) {
        step = transport->slurm_step = xcalloc(1, sizeof *step);
        step->transport = transport;
        step->by_node = json_object();
        gate_init(&step->waiting, 0);
        uv_timer_init(transport->loop, &step->timer);
        step->timer.data = step;
    }
    task->step = step;
    LIST_INSERT_HEAD(&step->tasks, task, entry);
    step->missing_sockets += SLURM_STREAM_COUNT;
    step->unstarted_tasks++;
    link_wait(task->link, &step->waiting, NULL, NULL);
    /* Links that were opened together join from timers that are due already, and so before this. */
    uv_timer_start(&step->timer, on_all_joined, 1, 0);
}

static void on_closed(uv_handle_t *handle)
{
    struct slurm_step *step = handle->data;

    slurm_job_free(&step->job);
    json_decref(step->by_node);
    free(step);
}

void slurm_step_leave(struct slurm_task *task)
{
    struct slurm_step *step = task->step;

    hang_up(task, NULL);
    step->missing_sockets -= SLURM_STREAM_COUNT;
    step->unstarted_tasks--;
    if (task->node)
        json_object_del(step->by_node, task->node);
    LIST_REMOVE(task, entry);
    if (!LIST_EMPTY(&step->tasks))
        return;
    if (step->transport->slurm_step == step)
        step->transport->slurm_step = NULL;
    end_launch(step);
    srun_retire(step->srun);
    uv_close((uv_handle_t *)&step->timer, on_closed);
}
