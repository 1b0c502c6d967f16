#include "transport/capture.h"

#include <string.h>

#include "transport/child.h"

enum {
    OUTPUT_LIMIT = 256 << 20,
    WORDS_KEPT = 500,
    STATUS_NOT_FOUND = 127
};

struct capture {
    uv_timer_t deadline;
    struct child *child;
    struct buffer *output, words;
    int timeout_ms, result;
    struct error *err;
};

void capture_words(struct buffer *words, const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        buffer_add(words, bytes[i] && !strchr("\r\n", bytes[i]) ? bytes + i : " ", 1);
    if (words->length > WORDS_KEPT)
        buffer_consume(words, words->length - WORDS_KEPT);
}

static void finish(struct capture *capture, int result)
{
    capture->result = result;
    child_release(capture->child);
    uv_close((uv_handle_t *)&capture->deadline, NULL);
}

static void on_output(void *user, const char *bytes, size_t length)
{
    struct capture *capture = user;

    buffer_add(capture->output, bytes, length);
    if (capture->output->length > OUTPUT_LIMIT)
        finish(capture, error_set(capture->err, "it printed over %d MiB", OUTPUT_LIMIT >> 20));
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
        finish(capture, error_set(capture->err, "it was killed by signal %d", signal_number));
    else if (status == STATUS_NOT_FOUND)
        finish(capture, error_set(capture->err, "a program is not in PATH (%s)", words));
    else if (status && *words)
        finish(capture, error_set(capture->err, "%s", words));
    else if (status)
        finish(capture, error_set(capture->err, "it exited with status %d", status));
    else
        finish(capture, 0);
}

static void on_deadline(uv_timer_t *timer)
{
    struct capture *capture = timer->data;

    finish(capture, error_set(capture->err, "no answer in %g s", capture->timeout_ms / 1000.0));
}

int capture_output(const struct strings *command, int timeout_ms, struct buffer *out,
                   struct error *err)
{
    static const struct child_callbacks callbacks = {on_output, on_log, on_child_exit};
    struct capture capture = {.output = out, .timeout_ms = timeout_ms, .err = err};
    uv_loop_t loop;
    int code = uv_loop_init(&loop);

    if (code < 0)
        return error_set(err, "%s", uv_strerror(code));
    uv_timer_init(&loop, &capture.deadline);
    capture.deadline.data = &capture;
    uv_timer_start(&capture.deadline, on_deadline, (uint64_t)timeout_ms, 0);
    if (child_start(&loop, command, &callbacks, &capture, &capture.child, err) < 0)
        finish(&capture, -1);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
    buffer_free(&capture.words);
    return capture.result;
}
