#include "transport/capture.h"

#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "transport/child.h"
#include "transport/deadline.h"

enum {
    OUTPUT_LIMIT = 256 << 20,
    WORDS_KEPT = 500,
    STATUS_NOT_FOUND = 127
};

struct capture {
    struct deadline deadline;
    struct child *child;
    struct buffer output, words;
    struct error failure;
    capture_fn *on_done;
    void *user;
};

void capture_words(struct buffer *words, const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        buffer_add(words, bytes[i] && !strchr("\r\n", bytes[i]) ? bytes + i : " ", 1);
    if (words->length > WORDS_KEPT)
        buffer_consume(words, words->length - WORDS_KEPT);
}

static void on_closed(void *user)
{
    struct capture *capture = user;

    buffer_free(&capture->output);
    buffer_free(&capture->words);
    free(capture);
}

void capture_cancel(struct capture *capture)
{
    if (!capture)
        return;
    child_release(capture->child);
    deadline_close(&capture->deadline, on_closed);
}

static void finish(struct capture *capture, enum capture_end end)
{
    capture_cancel(capture);
    capture->on_done(capture->user, end, &capture->output, capture->failure.text);
}

static void on_output(void *user, const char *bytes, size_t length)
{
    struct capture *capture = user;

    buffer_add(&capture->output, bytes, length);
    if (capture->output.length <= OUTPUT_LIMIT)
        return;
    error_set(&capture->failure, "it printed over %d MiB", OUTPUT_LIMIT >> 20);
    finish(capture, CAPTURE_FAILED);
}

static void on_log(void *user, const char *bytes, size_t length)
{
    capture_words(&((struct capture *)user)->words, bytes, length);
}

static void on_child_exit(void *user, int status, int signal_number)
{
    struct capture *capture = user;
    const char *words = capture->words.length ? text_trim(capture->words.data) : "";

    if (signal_number)
        error_set(&capture->failure, "it was killed by signal %d", signal_number);
    else if (status == STATUS_NOT_FOUND)
        error_set(&capture->failure, "a program is not in PATH (%s)", words);
    else if (*words)
        error_set(&capture->failure, "%s", words);
    else
        error_set(&capture->failure, "it exited with status %d", status);
    finish(capture, status || signal_number ? CAPTURE_FAILED : CAPTURE_SUCCEEDED);
}

static void on_deadline(void *user)
{
    struct capture *capture = user;

    finish(capture, capture->child ? CAPTURE_TIMED_OUT : CAPTURE_NOT_STARTED);
}

struct capture *capture_start(uv_loop_t *loop, const struct strings *command, int timeout_ms,
                              capture_fn *on_done, void *user)
{
    static const struct child_callbacks callbacks = {on_output, on_log, on_child_exit};
    struct capture *capture = xcalloc(1, sizeof *capture);

    *capture = (struct capture){.on_done = on_done, .user = user};
    error_set(&capture->failure, "no answer in %g s", timeout_ms / 1000.0);
    child_start(loop, command, &callbacks, capture, &capture->child, &capture->failure);
    deadline_init(&capture->deadline, loop, capture);
    deadline_start(&capture->deadline, capture->child ? timeout_ms : 0, on_deadline);
    return capture;
}

struct result {
    struct buffer *output;
    struct error *err;
    int status;
};

static void keep_result(void *user, enum capture_end end, struct buffer *output,
                        const char *failure)
{
    struct result *result = user;

    *result->output = *output;
    *output = (struct buffer){0};
    result->status = end == CAPTURE_SUCCEEDED ? 0 : error_set(result->err, "%s", failure);
}

int capture_output(const struct strings *command, int timeout_ms, struct buffer *out,
                   struct error *err)
{
    struct result result = {out, err};
    uv_loop_t loop;
    int code = uv_loop_init(&loop);

    if (code < 0)
        return error_set(err, "%s", uv_strerror(code));
    capture_start(&loop, command, timeout_ms, keep_result, &result);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
    return result.status;
}
