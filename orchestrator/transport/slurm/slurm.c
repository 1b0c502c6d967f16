#include "transport/slurm/slurm.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/string_map.h"
#include "transport/link.h"
#include "transport/slurm/srun.h"

enum {
    MORE_FAILURES_MS = 1000, /* srun names all failed nodes at once, and may then linger. */
};

/* The carrier of one link. */
struct slurm_task {
    struct link *link;
    struct slurm_step *step;
    LIST_ENTRY(slurm_task) entry;
    const char *node; /* its NodeName, once known */
    bool started;     /* it has said so through srun */
    uv_tcp_t *sockets[SLURM_STREAM_COUNT];
    int ended_streams;
    bool log_is_over;
    char ending[16]; /* what follows the log */
};

struct slurm_step {
    struct deadline timer;
    struct transport *transport;
    struct slurm_job job;
    LIST_HEAD(, slurm_task) tasks;
    struct string_map places; /* in the nodes of the job, by NodeName */
    struct slurm_task **by_place;
    struct slurm_listener *listener; /* only during a launch */
    struct srun *srun;
    size_t missing_sockets, unstarted_tasks;
    bool launch_failed; /* srun has named a node on which the launch failed */
};

static void write_input(void *carrier, const char *bytes, size_t length,
                        enum bytes_lifetime lifetime)
{
    struct slurm_task *task = carrier;

    stream_write((uv_stream_t *)task->sockets[SLURM_STREAM_IO], bytes, length, lifetime);
}

static void on_input_ended(uv_shutdown_t *request, int status)
{
    (void)status;
    free(request);
}

static void end_input(void *carrier)
{
    struct slurm_task *task = carrier;
    uv_shutdown_t *request = xcalloc(1, sizeof *request);

    if (uv_shutdown(request, (uv_stream_t *)task->sockets[SLURM_STREAM_IO], on_input_ended) < 0)
        free(request);
}

static void take_log(struct slurm_task *task, const char *bytes, size_t length)
{
    size_t logged = task->log_is_over ? 0 : strnlen(bytes, length);

    for (size_t i = logged, kept = strlen(task->ending); i < length; i++) {
        task->log_is_over = true;
        if (bytes[i] && kept < sizeof task->ending - 1)
            task->ending[kept++] = bytes[i];
    }
    if (logged)
        link_take_log(task->link, bytes, logged);
}

static void conclude(struct slurm_task *task)
{
    if (text_equal(task->ending, SLURM_TASK_ENDED))
        link_fail(task->link, FAILURE_JOB_ENDED, "Slurm ended its task");
    else if (*task->ending)
        link_take_exit(task->link, (int)strtol(task->ending, NULL, 10), NULL);
    else
        link_fail(task->link, FAILURE_JOB_ENDED,
                  "connection lost: its task was killed, or the node went down");
}

static void on_read(uv_stream_t *stream, ssize_t length, const uv_buf_t *buffer)
{
    struct slurm_task *task = stream->data;

    if (length < 0) {
        uv_read_stop(stream);
        if (++task->ended_streams == SLURM_STREAM_COUNT)
            conclude(task);
    } else if (length > 0 && stream == (uv_stream_t *)task->sockets[SLURM_STREAM_IO]) {
        link_take_output(task->link, buffer->base, (size_t)length);
    } else if (length > 0) {
        take_log(task, buffer->base, (size_t)length);
    }
}

/* The bootstrap asks for its upload at once, so this is what takes a place in the fanout. */
static void start_reading(void *argument)
{
    struct slurm_task *task = argument;

    for (int i = 0; i < SLURM_STREAM_COUNT; i++) {
        task->sockets[i]->data = task;
        uv_read_start((uv_stream_t *)task->sockets[i], stream_allocate, on_read);
    }
}

static void note_address(struct link *link, const uv_tcp_t *socket)
{
    struct sockaddr_in6 peer = {0};

    if (uv_tcp_getpeername(socket, (struct sockaddr *)&peer, &(int){sizeof peer}) < 0)
        snprintf(link->address, sizeof link->address, "%s", link->host);
    else if (peer.sin6_family == AF_INET)
        uv_ip4_name((struct sockaddr_in *)&peer, link->address, sizeof link->address);
    else if (IN6_IS_ADDR_V4MAPPED(&peer.sin6_addr))
        uv_inet_ntop(AF_INET, &peer.sin6_addr.s6_addr32[3], link->address, sizeof link->address);
    else
        uv_ip6_name(&peer, link->address, sizeof link->address);
}

static void begin_task(struct slurm_task *task, const char *answer_key)
{
    char *line = xasprintf("%s\n", answer_key);

    uv_tcp_nodelay(task->sockets[SLURM_STREAM_IO], 1);
    note_address(task->link, task->sockets[SLURM_STREAM_IO]);
    write_input(task, line, strlen(line), BYTES_BORROWED);
    free(line);
    link_set_phase(task->link, FAILURE_SLOW, "waiting for its task to make a folder");
    link_wait(task->link, &task->link->transport->logins, start_reading, task);
}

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
    size_t place = string_map_get(&step->places, node, SIZE_MAX);

    return place == SIZE_MAX ? NULL : step->by_place[place];
}

static void set_task(struct slurm_step *step, const char *node, struct slurm_task *task)
{
    step->by_place[string_map_get(&step->places, node, 0)] = task;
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
    deadline_pause(&step->timer);
    slurm_listener_close(step->listener);
    step->listener = NULL;
}

static void fail_launch(struct slurm_task *task, const char *cause)
{
    link_fail(task->link, FAILURE_SLURM, "%s", cause);
}

static void fail_if_absent(struct slurm_task *task, const char *words)
{
    if (task->sockets[SLURM_STREAM_IO] && task->sockets[SLURM_STREAM_LOG])
        return;
    if (task->started)
        link_fail(task->link, FAILURE_CALL_BACK,
                  "its task started, but did not connect to port %d of this host",
                  slurm_listener_address(task->step->listener)->port);
    else
        link_fail(task->link, FAILURE_SLURM, "Slurm did not start its task%s", words);
}

static void launch(struct slurm_step *step);

/*
 * srun ends a step that it cannot launch on every node. So no task begins until all have called in,
 * and a step that falls short is launched again. Each time leaves at least one node out.
 */
static void launch_again(void *user)
{
    struct slurm_step *step = user;
    char *words;

    if (!step->listener)
        return;
    words = srun_words(step->srun);
    if (!step->launch_failed)
        for_each_task(step, fail_if_absent, words);
    free(words);
    if (!LIST_EMPTY(&step->tasks))
        launch(step);
}

static void begin_or_wait(struct slurm_step *step)
{
    int64_t wait_ms =
        step->transport->connect_timeout_ms + (step->unstarted_tasks ? step->job.launch_ms : 0);

    if (!step->listener)
        return;
    if (step->missing_sockets || step->launch_failed) {
        deadline_start(&step->timer, step->launch_failed ? MORE_FAILURES_MS : wait_ms,
                       launch_again);
        return;
    }
    for_each_task(step, begin_task, slurm_listener_address(step->listener)->answer_key);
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
    struct slurm_task *task = step->listener ? find_task(step, node) : NULL;

    if (!task)
        return;
    step->unstarted_tasks -= !task->started;
    task->started = true;
    step->launch_failed |= news == SRUN_LAUNCH_FAILED;
    if (news == SRUN_LAUNCH_FAILED)
        link_fail(task->link, FAILURE_SLURM, "Slurm could not start its task: %s", why);
    else if (news == SRUN_TASK_GAVE_UP)
        link_fail(task->link, FAILURE_CALL_BACK, "its task %s", why);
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
    srun_release(step->srun);
    step->srun = NULL;
    step->launch_failed = false;
    LIST_FOREACH(task, &step->tasks, entry)
    strings_add(&plan.nodes, task->node);
    if (slurm_listener_open(loop, &step->job, on_call, step, &step->listener, &err) == 0)
        plan.listener = slurm_listener_address(step->listener);
    if (plan.listener && srun_start(loop, &plan, &callbacks, step, &step->srun, &err) == 0)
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
        link_fail(task->link, FAILURE_NOT_ALLOCATED, "it is not a node of Slurm job %s", job_id);
    } else if (find_task(step, node)) {
        link_fail(task->link, FAILURE_BAD_TARGET, "it is another name for the node %s", node);
    } else {
        task->node = node;
        set_task(step, node, task);
    }
}

/* No agent runs yet, so the loop can wait for Slurm's answers. */
static void on_all_joined(void *user)
{
    struct slurm_step *step = user;
    struct error err;

    step->transport->method_state = NULL;
    if (slurm_job_read(step->transport->options, &step->job, &err) < 0)
        for_each_task(step, fail_launch, err.text);
    step->by_place = xcalloc(step->job.nodes.count, sizeof(struct slurm_task *));
    for (size_t i = 0; i < step->job.nodes.count; i++)
        string_map_set(&step->places, step->job.nodes.items[i], i);
    for_each_task(step, place_task, step->job.id);
    if (!LIST_EMPTY(&step->tasks))
        launch(step);
}

/* Joins the step that is about to be launched. The link's deadline is paused until it is. */
static void join_step(void *carrier, struct link *link)
{
    struct slurm_task *task = carrier;
    struct transport *transport = link->transport;
    struct slurm_step *step = transport->method_state;

    if (!step) {
        step = transport->method_state = xcalloc(1, sizeof *step);
        step->transport = transport;
        deadline_init(&step->timer, transport->loop, step);
    }
    task->link = link;
    task->step = step;
    LIST_INSERT_HEAD(&step->tasks, task, entry);
    step->missing_sockets += SLURM_STREAM_COUNT;
    step->unstarted_tasks++;
    deadline_pause(&link->deadline);
    /* Links that were opened together join from timers that are due already, and so before this. */
    deadline_start(&step->timer, 1, on_all_joined);
}

static void on_closed(void *user)
{
    struct slurm_step *step = user;

    slurm_job_free(&step->job);
    string_map_free(&step->places);
    free(step->by_place);
    free(step);
}

/* The step ends when its last task has left. */
static void leave_step(void *carrier)
{
    struct slurm_task *task = carrier;
    struct slurm_step *step = task->step;

    hang_up(task, NULL);
    step->missing_sockets -= SLURM_STREAM_COUNT;
    step->unstarted_tasks--;
    if (task->node)
        set_task(step, task->node, NULL);
    LIST_REMOVE(task, entry);
    if (!LIST_EMPTY(&step->tasks))
        return;
    if (step->transport->method_state == step)
        step->transport->method_state = NULL;
    end_launch(step);
    srun_release(step->srun);
    deadline_close(&step->timer, on_closed);
}

static void start(struct link *link)
{
    static const struct carrier_ops carrier = {sizeof(struct slurm_task),
                                               SLURM_STREAM_COUNT,
                                               join_step,
                                               write_input,
                                               end_input,
                                               leave_step};

    link_use_carrier(link, &carrier);
}

const struct access_method slurm_method = {start, "srun", CONNECTION_PLAIN, SLURM_STREAM_COUNT};
