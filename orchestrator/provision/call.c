#include "provision/call.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "transport/child.h"
#include "transport/deadline.h"

enum {
    TERM_GRACE_MS = 3000,
    COMPLAINT_BYTES = 700, /* the end of standard error, where the cause is */
};

struct call {
    struct call_spec spec;
    struct child *child;
    struct deadline timer;
    char *why_cut_off;
    bool terminated;
    struct buffer reply;
    struct buffer complaint;
};

static void on_timer_closed(void *user)
{
    struct call *call = user;

    buffer_free(&call->reply);
    buffer_free(&call->complaint);
    free(call->why_cut_off);
    free(call);
}

static void finish(struct call *call, const struct answer *answer)
{
    child_release(call->child);
    deadline_close(&call->timer, on_timer_closed);
    call->spec.on_done(call->spec.user, answer);
}

/* Its standard error on one line. The caller frees it. */
static char *last_words(const struct buffer *complaint)
{
    char *text = text_valid_utf8(buffer_text(complaint), complaint->length), *rest = text, *word;
    struct buffer line = {0};

    while ((word = strsep(&rest, " \t\r\n")))
        if (*word)
            buffer_printf(&line, "%s%s", line.length ? " " : ": ", word);
    free(text);
    return buffer_take(&line);
}

static void fail(struct call *call, enum answer_outcome outcome, const char *what)
{
    char *words = last_words(&call->complaint);
    struct error cause;

    error_set(&cause, "%s %s %s%s", basename(call->spec.path), call->spec.verb, what, words);
    free(words);
    finish(call, &(struct answer){outcome, .cause = cause.text});
}

static void take_reply(struct call *call)
{
    json_error_t why;
    json_t *reply =
        json_loadb(buffer_text(&call->reply), call->reply.length, JSON_REJECT_DUPLICATES, &why);
    struct error what = {"printed a list, not a JSON object"};

    if (call->reply.length == 0)
        error_set(&what, "printed no reply");
    else if (!reply)
        error_set(&what, "printed what is not a JSON object (line %d: %s)", why.line, why.text);
    if (json_is_object(reply))
        finish(call, &(struct answer){ANSWER_GIVEN, reply});
    else
        fail(call, ANSWER_FAILED, what.text);
    json_decref(reply);
}

static bool made_nothing(const struct buffer *output)
{
    json_t *reply = json_loadb(buffer_text(output), output->length, 0, NULL);
    bool nothing = json_is_false(json_object_get(reply, "made"));

    json_decref(reply);
    return nothing;
}

static void on_child_exit(void *user, int status, int signal_number)
{
    struct call *call = user;
    struct error what;

    if (call->terminated && (status || signal_number || call->reply.length == 0)) {
        fail(call, ANSWER_CUT_OFF, call->why_cut_off);
    } else if (signal_number) {
        error_set(&what, "was killed by signal %d", signal_number);
        fail(call, ANSWER_CUT_OFF, what.text);
    } else if (status) {
        error_set(&what, "failed with status %d", status);
        fail(call, made_nothing(&call->reply) ? ANSWER_NOTHING_MADE : ANSWER_FAILED,
             call->complaint.length ? "failed" : what.text);
    } else {
        take_reply(call);
    }
}

static void on_output(void *user, const char *bytes, size_t length)
{
    struct call *call = user;
    struct error what;

    buffer_add(&call->reply, bytes, length);
    if (call->reply.length <= call->spec.reply_bytes_max)
        return;
    error_set(&what, "printed more than %zu MiB", call->spec.reply_bytes_max >> 20);
    fail(call, ANSWER_CUT_OFF, what.text);
}

static void on_log(void *user, const char *bytes, size_t length)
{
    struct buffer *complaint = &((struct call *)user)->complaint;

    buffer_add(complaint, bytes, length);
    if (complaint->length > COMPLAINT_BYTES)
        buffer_consume(complaint, complaint->length - COMPLAINT_BYTES);
}

static void on_time_up(void *user)
{
    struct call *call = user;

    if (call->terminated) {
        fail(call, ANSWER_CUT_OFF, call->why_cut_off);
        return;
    }
    call->terminated = true;
    child_signal(call->child, SIGTERM);
    deadline_start(&call->timer, TERM_GRACE_MS, on_time_up);
}

void call_cut_off(struct call *call, int64_t after_ms, const char *why)
{
    if (call->terminated || (call->why_cut_off && after_ms >= deadline_left_ms(&call->timer)))
        return;
    free(call->why_cut_off);
    call->why_cut_off = xstrdup(why);
    deadline_start(&call->timer, after_ms, on_time_up);
}

static void send_request(struct child *child, const json_t *request)
{
    char *text = json_dumps(request, 0);

    if (!text)
        abort();
    child_write(child, text, strlen(text), BYTES_BORROWED);
    child_write(child, "\n", 1, BYTES_LASTING);
    child_end_input(child);
    free(text);
}

int call_start(uv_loop_t *loop, const struct call_spec *spec, struct call **out, struct error *err)
{
    static const struct child_callbacks callbacks = {on_output, on_log, on_child_exit};
    struct call *call = xcalloc(1, sizeof *call);
    struct strings command = {0};
    int status;

    *call = (struct call){*spec};
    strings_add(&command, spec->path);
    strings_add(&command, spec->verb);
    status = child_start(loop, &command, &callbacks, call, &call->child, err);
    strings_free(&command);
    if (status < 0) {
        free(call);
        return error_prefix(err, "cannot start %s", spec->path);
    }
    deadline_init(&call->timer, loop, call);
    send_request(call->child, spec->request);
    *out = call;
    return 0;
}
