#include "transport/slurm/srun.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "transport/capture.h"
#include "transport/child.h"

enum {
    LINE_LIMIT = 1024,
    TIDY_MS = 5000,
    CANCEL_MS = 2000
};

struct srun {
    uv_timer_t timer;
    struct child *child;                    /* NULL once it has exited */
    const struct srun_callbacks *callbacks; /* NULL once retired */
    void *user;
    struct buffer output_line, log_line, words;
};

static void take_output_line(struct srun *srun, char *line)
{
    char *rest = strstr(line, SLURM_TASK_MARK);
    const char *node;

    if (!rest)
        return;
    rest += strlen(SLURM_TASK_MARK);
    node = strsep(&rest, " ");
    if (rest)
        srun->callbacks->on_news(srun->user,
                                 text_equal(rest, SLURM_TASK_STARTED) ? SRUN_TASK_STARTED
                                                                      : SRUN_TASK_GAVE_UP,
                                 node, rest);
}

/* "srun: error: Task launch for StepId=2.0 failed on node n3: Communication connection failure" */
static void take_log_line(struct srun *srun, char *line)
{
    static const char before_node[] = " failed on node ";
    char *rest = strstr(line, "Task launch for ") ? strstr(line, before_node) : NULL;
    const char *node;

    if (!rest)
        return;
    rest += strlen(before_node);
    node = strsep(&rest, ":");
    if (rest)
        srun->callbacks->on_news(srun->user, SRUN_LAUNCH_FAILED, node, text_trim(rest));
}

static void take_lines(struct srun *srun, struct buffer *line, const char *bytes, size_t length,
                       void (*take)(struct srun *srun, char *line))
{
    for (size_t i = 0; i < length && srun->callbacks; i++) {
        if (bytes[i] != '\n' && line->length < LINE_LIMIT) {
            buffer_add(line, bytes + i, 1);
        } else if (bytes[i] == '\n' && line->length) {
            take(srun, line->data);
            buffer_free(line);
        }
    }
}

static void on_output(void *user, const char *bytes, size_t length)
{
    struct srun *srun = user;

    take_lines(srun, &srun->output_line, bytes, length, take_output_line);
}

static void on_log(void *user, const char *bytes, size_t length)
{
    struct srun *srun = user;

    capture_words(&srun->words, bytes, length);
    take_lines(srun, &srun->log_line, bytes, length, take_log_line);
}

static void on_closed(uv_handle_t *handle)
{
    struct srun *srun = handle->data;

    buffer_free(&srun->output_line);
    buffer_free(&srun->log_line);
    buffer_free(&srun->words);
    free(srun);
}

static void destroy(uv_timer_t *timer)
{
    child_release(((struct srun *)timer->data)->child);
    uv_close((uv_handle_t *)timer, on_closed);
}

static void on_srun_exit(void *user, int status, int signal_number)
{
    struct srun *srun = user;

    (void)status;
    (void)signal_number;
    child_release(srun->child);
    srun->child = NULL;
    if (srun->callbacks)
        srun->callbacks->on_exit(srun->user);
    else
        destroy(&srun->timer);
}

int srun_start(uv_loop_t *loop, struct slurm_launch *launch, const struct srun_callbacks *callbacks,
               void *user, struct srun **out, struct error *err)
{
    static const struct child_callbacks child_callbacks = {on_output, on_log, on_srun_exit};
    struct srun *srun = xcalloc(1, sizeof *srun);
    struct strings command = {0};
    char *keys;
    int status;

    slurm_command(launch, &command);
    status = child_start(loop, &command, &child_callbacks, srun, &srun->child, err);
    strings_free(&command);
    if (status < 0) {
        free(srun);
        return error_prefix(err, "cannot start srun");
    }
    keys = xasprintf("%s %s\n", launch->door->call_key, launch->door->answer_key);
    child_write(srun->child, keys, strlen(keys));
    free(keys);
    uv_timer_init(loop, &srun->timer);
    srun->timer.data = srun;
    srun->callbacks = callbacks;
    srun->user = user;
    *out = srun;
    return 0;
}

char *srun_words(const struct srun *srun)
{
    char *copy = xstrdup(buffer_text(&srun->words));
    const char *words = text_trim(copy);
    char *result = *words ? xasprintf(" (%s)", words) : xstrdup("");

    free(copy);
    return result;
}

void srun_halt(struct srun *srun)
{
    if (srun->child)
        child_signal(srun->child, SIGSTOP);
}

static void cancel(uv_timer_t *timer)
{
    child_signal(((struct srun *)timer->data)->child, SIGTERM);
    uv_timer_start(timer, destroy, CANCEL_MS, 0);
}

void srun_retire(struct srun *srun)
{
    if (!srun)
        return;
    srun->callbacks = NULL;
    if (!srun->child) {
        destroy(&srun->timer);
        return;
    }
    child_signal(srun->child, SIGCONT);
    uv_timer_start(&srun->timer, cancel, TIDY_MS, 0);
}
