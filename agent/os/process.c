/* Each program has a thread that collects its output, keeps its limit and reaps it. */
#include "agent/os/process.h"

#include <ctype.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/clock.h"
#include "common/text.h"

enum {
    /* Kernels before 5.3 have no descriptor that shows a child's exit, so it is polled for. */
    STEP_MS = 20,
    SILENT_STEP_MS = 2,
    COMPLAINT_MAX = 300,
};

struct process {
    struct spawned child;
    int64_t deadline_ms;
    pthread_t watcher;
    atomic_bool stop_wanted;

    bool reaped; /* these three are the watcher's until it ends */
    int wait_status;
    struct process_result result;

    pthread_mutex_t lock; /* for what follows */
    pthread_cond_t changed;
    struct buffer output[SPAWN_STREAMS];
    bool ended;
};

static void read_stream(struct process *process, size_t stream)
{
    size_t room = PROCESS_OUTPUT_MAX - process->output[stream].length;
    char block[16384];
    ssize_t got = TEMP_FAILURE_RETRY(read(process->child.streams[stream], block, sizeof block));

    if (got <= 0) {
        close(process->child.streams[stream]);
        process->child.streams[stream] = -1;
        return;
    }
    process->result.cut = process->result.cut || (size_t)got > room;
    pthread_mutex_lock(&process->lock);
    buffer_add(&process->output[stream], block, (size_t)got > room ? room : (size_t)got);
    pthread_cond_broadcast(&process->changed);
    pthread_mutex_unlock(&process->lock);
}

static bool is_silent(const struct process *process)
{
    return process->child.streams[SPAWN_OUT] < 0 && process->child.streams[SPAWN_ERR] < 0;
}

static void step(struct process *process)
{
    struct pollfd fds[SPAWN_STREAMS] = {{process->child.streams[SPAWN_OUT], POLLIN, 0},
                                        {process->child.streams[SPAWN_ERR], POLLIN, 0}};

    if (poll(fds, SPAWN_STREAMS, is_silent(process) ? SILENT_STEP_MS : STEP_MS) > 0)
        for (size_t i = 0; i < SPAWN_STREAMS; i++)
            if (fds[i].revents)
                read_stream(process, i);
    if (!process->reaped)
        process->reaped = waitpid(process->child.program, &process->wait_status, WNOHANG) != 0;
}

/* Many tools are scripts, whose children need the time too. Those hold its output open. */
static void await_exit(struct process *process, int limit_ms)
{
    int64_t deadline_ms = clock_now_ms() + limit_ms;

    while (!(process->reaped && is_silent(process)) && clock_now_ms() < deadline_ms)
        step(process);
}

/* Kills all that is left, and takes the last of the output. */
static void clear_away(struct process *process)
{
    struct spawned *child = &process->child;

    spawn_kill(child);
    if (!process->reaped)
        kill(child->program, SIGKILL); /* It may have left the group. */
    await_exit(process, PROCESS_KILL_MS);
    spawn_release(child);
    process->result.stuck = !process->reaped;
}

static void *watch(void *argument)
{
    struct process *process = argument;
    struct process_result *result = &process->result;
    int64_t began_ms = clock_now_ms();

    do
        step(process);
    while (!process->reaped && !process->stop_wanted && clock_now_ms() < process->deadline_ms);
    result->elapsed_ms = (int)(clock_now_ms() - began_ms);
    if (!process->reaped) {
        result->ending = process->stop_wanted ? PROCESS_STOPPED : PROCESS_TIMED_OUT;
        await_exit(process, spawn_stop(&process->child));
    } else if (WIFSIGNALED(process->wait_status)) {
        result->ending = PROCESS_SIGNALLED;
        result->code = WTERMSIG(process->wait_status);
    } else {
        result->ending = PROCESS_EXITED;
        result->code = WEXITSTATUS(process->wait_status);
    }
    clear_away(process);
    pthread_mutex_lock(&process->lock);
    process->ended = true;
    pthread_cond_broadcast(&process->changed);
    pthread_mutex_unlock(&process->lock);
    return NULL;
}

static struct process *create(const struct process_spec *spec)
{
    struct process *process = xcalloc(1, sizeof *process);
    pthread_condattr_t monotonic;

    process->deadline_ms = clock_now_ms() + spec->limit_ms;
    pthread_mutex_init(&process->lock, NULL);
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&process->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    return process;
}

static void destroy(struct process *process)
{
    for (size_t i = 0; i < SPAWN_STREAMS; i++)
        buffer_free(&process->output[i]);
    pthread_cond_destroy(&process->changed);
    pthread_mutex_destroy(&process->lock);
    free(process);
}

/* Where SIGCHLD is ignored, which a program inherits, the kernel keeps no exit status. */
static void keep_exit_statuses(void)
{
    struct sigaction action;

    if (sigaction(SIGCHLD, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
        signal(SIGCHLD, SIG_DFL);
}

int process_start(const struct process_spec *spec, struct process **out, struct error *err)
{
    struct process *process = create(spec);
    int failure;

    keep_exit_statuses();
    if (spawn_guarded(spec, &process->child, err) < 0) {
        destroy(process);
        return -1;
    }
    failure = pthread_create(&process->watcher, NULL, watch, process);
    if (failure) {
        clear_away(process);
        destroy(process);
        error_errno(err, failure, "cannot start a thread for %s", spec->argv[0]);
        return -1;
    }
    *out = process;
    return 0;
}

static bool has_happened(const struct process *process, const char *text)
{
    if (!text)
        return process->ended;
    for (size_t i = 0; i < SPAWN_STREAMS; i++)
        if (memmem(buffer_text(&process->output[i]), process->output[i].length, text, strlen(text)))
            return true;
    return false;
}

bool process_await_text(struct process *process, const char *text, int timeout_ms)
{
    int64_t deadline_ms = clock_now_ms() + timeout_ms;
    struct timespec deadline = {deadline_ms / 1000, deadline_ms % 1000 * 1000000};
    bool happened;

    pthread_mutex_lock(&process->lock);
    while (!(happened = has_happened(process, text)) && !process->ended &&
           clock_now_ms() < deadline_ms)
        pthread_cond_timedwait(&process->changed, &process->lock, &deadline);
    pthread_mutex_unlock(&process->lock);
    return happened;
}

bool process_await_end(struct process *process, int timeout_ms)
{
    return process_await_text(process, NULL, timeout_ms);
}

void process_stop(struct process *process)
{
    process->stop_wanted = true;
}

static char *as_text(const struct buffer *output)
{
    return text_valid_utf8(buffer_text(output), output->length);
}

char *process_output(struct process *process)
{
    char *text;

    pthread_mutex_lock(&process->lock);
    text = as_text(&process->output[SPAWN_OUT]);
    pthread_mutex_unlock(&process->lock);
    return text;
}

void process_finish(struct process *process, struct process_result *out)
{
    pthread_join(process->watcher, NULL);
    *out = process->result;
    out->out = as_text(&process->output[SPAWN_OUT]);
    out->err = as_text(&process->output[SPAWN_ERR]);
    destroy(process);
}

int process_run(const struct process_spec *spec, struct process_result *out, struct error *err)
{
    struct process *process;

    if (process_start(spec, &process, err) < 0)
        return -1;
    process_finish(process, out);
    return 0;
}

bool process_succeeded(const struct process_result *result)
{
    return result->ending == PROCESS_EXITED && result->code == 0;
}

bool process_crashed(const struct process_result *result)
{
    return result->ending == PROCESS_SIGNALLED ||
           (result->ending == PROCESS_EXITED && result->code > 128 && result->code < 128 + NSIG);
}

static size_t trimmed_length(const char *text)
{
    size_t length = strlen(text);

    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    return length;
}

/* The reason for a failure comes last, and some programs give it on standard output. */
static void add_complaint(struct buffer *line, const struct process_result *result)
{
    const char *text = trimmed_length(result->err) ? result->err : result->out;
    size_t length = trimmed_length(text);
    size_t start = length > COMPLAINT_MAX ? length - COMPLAINT_MAX : 0;

    while ((text[start] & 0xc0) == 0x80) /* Start between characters. */
        start++;
    if (length)
        buffer_printf(line, start ? ": ..." : ": ");
    for (size_t i = start; i < length; i++) {
        if (!isspace((unsigned char)text[i]))
            buffer_add(line, text + i, 1);
        else if (line->data[line->length - 1] != ' ')
            buffer_add(line, " ", 1);
    }
}

char *process_describe(const struct process_result *result)
{
    struct buffer line = {0};
    char *printable;

    switch (result->ending) {
    case PROCESS_EXITED:
        buffer_printf(&line, "exited with status %d", result->code);
        break;
    case PROCESS_SIGNALLED:
        buffer_printf(&line, "died of signal %d", result->code);
        break;
    case PROCESS_TIMED_OUT:
        buffer_printf(&line, "did not finish in time");
        break;
    case PROCESS_STOPPED:
        buffer_printf(&line, "was stopped");
        break;
    }
    if (result->stuck)
        buffer_printf(&line, ", and could not be killed");
    add_complaint(&line, result);
    printable = text_printable(buffer_text(&line));
    buffer_free(&line);
    return printable;
}

void process_result_free(struct process_result *result)
{
    free(result->out);
    free(result->err);
    *result = (struct process_result){0};
}
