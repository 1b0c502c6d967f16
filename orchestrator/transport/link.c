#include "transport/link.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/clock.h"
#include "transport/child.h"

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

enum {
    NAME_LIMIT = 255,
    CLOSE_WAIT_MS = 3000,
    FIRST_RETRY_MS = 50,
    FIRST_BOOT_RETRY_MS = 500,
    RETRY_DOUBLINGS = 4,
    SHELL_SIGNAL_BASE = 128,
    PROBE_COUNT = 2 * CHILD_FILES + 2 /* the files that the start of a process takes */
};

struct carrier {
    uv_idle_t lifetime; /* never started: closing it puts the free off until callbacks are over */
    const struct carrier_ops *ops;
    max_align_t state[];
};

size_t link_file_limit_for(size_t count)
{
    return (count + FILES_KEPT_BACK) * FILES_NAME_SHARE / (FILES_NAME_SHARE - 1) + 1;
}

bool link_files_are_out(void)
{
    int fds[PROBE_COUNT];
    size_t count = 0;
    bool out;

    while (count < COUNT_OF(fds) &&
           (fds[count] = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)) >= 0)
        count++;
    out = count < COUNT_OF(fds) && (errno == EMFILE || errno == ENFILE);
    while (count)
        close(fds[--count]);
    return out;
}

static bool is_name(const char *text, const char *allowed)
{
    size_t length = strlen(text);

    return length > 0 && length <= NAME_LIMIT && text[0] != '-' && strspn(text, allowed) == length;
}

int link_check_target(const char *host, const char *user, int port, struct error *err)
{
    if (host && !is_name(host, LETTERS_AND_DIGITS "._-+:%"))
        return error_set(err, "\"%.80s\" is not a host name or address", host);
    if (user && !is_name(user, LETTERS_AND_DIGITS "._-+@\\"))
        return error_set(err, "\"%.80s\" is not a user name", user);
    if (port < 0 || port > UINT16_MAX)
        return error_set(err, "%d is not a port: use 1 to %d", port, UINT16_MAX);
    return 0;
}

static void on_carrier_closed(uv_handle_t *handle)
{
    struct carrier *carrier = (struct carrier *)handle;

    if (carrier->ops->free)
        carrier->ops->free(carrier->state);
    free(carrier);
}

static void stop_carrier(struct link *link)
{
    if (link->carrier) {
        link->ops->stop(link->carrier->state);
        link->transport->files_left += link->ops->files;
        uv_close((uv_handle_t *)&link->carrier->lifetime, on_carrier_closed);
    }
    link->carrier = NULL;
    deadline_pause(&link->step_timer);
}

static void on_handle_closed(void *user)
{
    struct link *link = user;
    struct link_failure failure = {.cause = link->cause, .advice = link->advice};

    if (--link->open_handles)
        return;
    link->callbacks.on_closed(link->user, link->cause ? &failure : NULL);
    bootstrap_free(&link->bootstrap);
    free(link->host);
    free(link->login_user);
    free(link->id);
    free(link->phase);
    free(link->cause);
    free(link->advice);
    free(link);
}

void link_finish(struct link *link)
{
    const struct access_method *method = link->transport->options->method;

    if (link->state == LINK_ENDED)
        return;
    link->state = LINK_ENDED;
    stop_carrier(link);
    limiter_leave(&link->place);
    link->transport->node_links -= link->is_node;
    if (method->on_link_end)
        method->on_link_end(link);
    deadline_close(&link->deadline, on_handle_closed);
    deadline_close(&link->step_timer, on_handle_closed);
}

static void pass_log_on(struct link *link)
{
    struct buffer log = link->bootstrap.log;

    link->bootstrap.log = (struct buffer){0};
    if (log.length && link->state == LINK_LOGGING_IN)
        link->callbacks.on_log(link->user, log.data, log.length);
    buffer_free(&log);
}

void link_fail_with(struct link *link, const char *cause, const char *advice)
{
    bootstrap_flush(&link->bootstrap);
    pass_log_on(link);
    if (link->state == LINK_LOGGING_IN || link->state == LINK_READY) {
        link->cause = text_printable(cause);
        link->advice = xstrdup(advice);
    }
    link_finish(link);
}

static void fail_for_files(struct link *link, const char *cause)
{
    const struct transport *transport = link->transport;
    struct error advice;

    error_set(
        &advice,
        "raise this machine's limit on open files (ulimit -Hn) from %zu; %zu nodes may need %zu",
        transport->file_limit, transport->most_node_links,
        link_file_limit_for((transport->most_node_links + 1) * CHILD_FILES));
    link_fail_with(link, cause, advice.text);
}

void link_use_carrier(struct link *link, const struct carrier_ops *ops)
{
    stop_carrier(link);
    if (ops->files > link->transport->files_left) {
        fail_for_files(link, "not tried: this machine is out of open files");
        return;
    }
    link->transport->files_left -= ops->files;
    link->ops = ops;
    link->retries = 0;
    link->carrier = xcalloc(1, sizeof *link->carrier + ops->size);
    link->carrier->ops = ops;
    uv_idle_init(link->transport->loop, &link->carrier->lifetime);
    ops->start(link->carrier->state, link);
}

static void restart_carrier(void *argument)
{
    struct link *link = argument;

    link_leave(link);
    link_use_carrier(link, link->ops);
}

void link_start_over(struct link *link)
{
    stop_carrier(link);
    link_leave(link);
    link_wait(link, &link->transport->logins, restart_carrier, link);
}

/* Links that failed together must not come back together. */
static int64_t retry_pause_ms(int64_t first_ms, unsigned retries)
{
    int64_t pause_ms = first_ms << MIN(retries, RETRY_DOUBLINGS);

    return pause_ms + clock_now_ns() / 1000 % pause_ms;
}

static void log_in_again(void *argument)
{
    struct link *link = argument;

    bootstrap_free(&link->bootstrap);
    link->framing = FRAMING_UNKNOWN;
    link->frames = (struct frame_reader){0};
    link_start_deadline(link, link->transport->connect_timeout_ms);
    restart_carrier(link);
}

/* False once the boot timeout is used up. */
static bool wait_for_boot(struct link *link)
{
    int64_t pause_ms = retry_pause_ms(FIRST_BOOT_RETRY_MS, link->boot_retries++), left_ms;

    link->boot_waited_ms += link->transport->connect_timeout_ms - deadline_left_ms(&link->deadline);
    left_ms = link->transport->options->boot_timeout_ms - link->boot_waited_ms;
    if (left_ms <= 0)
        return false;
    link->boot_waited_ms += MIN(pause_ms, left_ms);
    stop_carrier(link);
    link_leave(link);
    deadline_pause(&link->deadline);
    link_later(link, MIN(pause_ms, left_ms), log_in_again, link);
    return true;
}

void link_fail(struct link *link, enum failure kind, const char *format, ...)
{
    const struct transport_options *options = link->transport->options;
    bool logging_in = link->state == LINK_LOGGING_IN;
    const char *jump_host = link->state != LINK_CLOSING && options->method->lost_jump_host
                                ? options->method->lost_jump_host(link)
                                : NULL;
    char *cause, *fuller = NULL;
    va_list args;

    va_start(args, format);
    cause = xvasprintf(format, args);
    va_end(args);
    if (logging_in && link_files_are_out()) {
        fuller = xasprintf("this machine is out of open files (%s)", cause);
        fail_for_files(link, fuller);
    } else if (jump_host) {
        fuller = xasprintf("at the jump host %s: connection lost", jump_host);
        link_fail_with(link, fuller, failure_advice(FAILURE_JUMP));
    } else if (!logging_in || !link->launched || !link->carrier || !failure_fits_booting(kind)) {
        link_fail_with(link, cause, failure_advice(kind));
    } else if (!wait_for_boot(link)) {
        fuller = xasprintf("%s, still %g s after its launch (--boot-timeout)", cause,
                           options->boot_timeout_ms / 1000.0);
        link_fail_with(link, fuller, failure_advice(kind));
    }
    free(fuller);
    free(cause);
}

static void on_deadline(void *user)
{
    struct link *link = user;

    link_fail(link, link->phase_failure, "timed out after %g s while %s",
              link->transport->connect_timeout_ms / 1000.0, link->phase);
}

void link_start_deadline(struct link *link, int64_t delay_ms)
{
    deadline_start(&link->deadline, delay_ms, on_deadline);
}

void link_set_phase(struct link *link, enum failure kind, const char *format, ...)
{
    va_list args;

    free(link->phase);
    va_start(args, format);
    link->phase = xvasprintf(format, args);
    va_end(args);
    link->phase_failure = kind;
}

static void on_step(void *user)
{
    struct link *link = user;

    link->step(link->step_argument);
}

void link_later(struct link *link, int64_t delay_ms, link_step_fn *step, void *argument)
{
    link->step = step;
    link->step_argument = argument;
    deadline_start(&link->step_timer, delay_ms, on_step);
}

void link_retry(struct link *link, link_step_fn *step, void *argument)
{
    link_leave(link);
    link_later(link, retry_pause_ms(FIRST_RETRY_MS, link->retries++), step, argument);
}

static void on_admitted(void *user)
{
    struct link *link = user;

    deadline_resume(&link->deadline);
    deadline_start(&link->step_timer, 0, on_step);
}

void link_wait(struct link *link, struct limiter *limiter, link_step_fn *step, void *argument)
{
    if (link->place.limiter == limiter && link->place.admitted) {
        link_later(link, 0, step, argument);
        return;
    }
    link_leave(link);
    deadline_pause(&link->deadline);
    deadline_pause(&link->step_timer);
    link->step = step;
    link->step_argument = argument;
    limiter_enter(limiter, &link->place);
}

void link_leave(struct link *link)
{
    if (link->place.limiter && !link->place.admitted)
        deadline_resume(&link->deadline);
    limiter_leave(&link->place);
}

static void leave(void *link)
{
    link_leave(link);
}

void link_leave_after(struct link *link, int64_t delay_ms)
{
    link_later(link, delay_ms, leave, link);
}

void link_send(struct link *link, const char *bytes, size_t length, enum bytes_lifetime lifetime)
{
    link->ops->write(link->carrier->state, bytes, length, lifetime);
}

void link_end_input(struct link *link)
{
    link->state = LINK_CLOSING;
    link_start_deadline(link, CLOSE_WAIT_MS);
    link->ops->end_input(link->carrier->state);
}

void link_set_ready(struct link *link)
{
    link_leave(link);
    deadline_pause(&link->deadline);
    buffer_free(&link->bootstrap.noise);
    if (link->framing == FRAMING_UNKNOWN)
        link->framing = FRAMING_OFF;
    link->state = LINK_READY;
    link->callbacks.on_ready(link->user, link->address);
}

static void fail_for_user(struct link *link)
{
    struct error cause, advice;

    error_set(&cause, "the node asks for the user \"%s\" rather than \"%s\"",
              link->bootstrap.wanted_user, link->effective_user);
    error_set(&advice, "%s %s", failure_advice(FAILURE_OTHER_USER), link->bootstrap.wanted_user);
    link_fail_with(link, cause.text, advice.text);
}

static void follow_bootstrap(struct link *link, enum bootstrap_news news)
{
    const struct program *program = link->bootstrap.uploaded;

    pass_log_on(link);
    if (link->state != LINK_LOGGING_IN)
        return;
    if (link->bootstrap.wanted_user && link->effective_user) {
        fail_for_user(link);
    } else if (news == BOOTSTRAP_WANTS_UPLOAD) {
        link_set_phase(link, FAILURE_SLOW, "uploading and starting the agent");
        link_send(link, program->bytes.data, program->bytes.length, BYTES_LASTING);
    } else if (news == BOOTSTRAP_GREETED) {
        link_set_ready(link);
    } else if (news == BOOTSTRAP_WRONG_GREETING) {
        link_fail(link, FAILURE_UPLOAD,
                  "the upload was damaged: the agent said \"%.80s\", not \"%s\"",
                  link->bootstrap.reason, program->greeting);
    }
}

static void take_own_output(struct link *link, const char *bytes, size_t length)
{
    while (length && link->state == LINK_LOGGING_IN)
        follow_bootstrap(link, bootstrap_take_output(&link->bootstrap, &link->transport->payload,
                                                     &bytes, &length));
    if (length && link->state == LINK_READY)
        link->callbacks.on_output(link->user, bytes, length);
}

void link_take_output(struct link *link, const char *bytes, size_t length)
{
    while (length && link->framing != FRAMING_OFF) {
        struct frame_piece piece = frames_take(&link->frames, &bytes, &length);

        if (piece.framed)
            link->framing = FRAMING_ON;
        if (link->framing == FRAMING_ON && !piece.framed)
            link_take_log(link, piece.bytes, piece.length);
        else
            take_own_output(link, piece.bytes, piece.length);
    }
    take_own_output(link, bytes, length);
}

void link_take_log(struct link *link, const char *bytes, size_t length)
{
    if (link->state == LINK_LOGGING_IN) {
        bootstrap_take_noise(&link->bootstrap, bytes, length);
        follow_bootstrap(link, BOOTSTRAP_NO_NEWS);
    } else if (link->state == LINK_READY && length) {
        link->callbacks.on_log(link->user, bytes, length);
    }
}

void link_log_own(struct link *link, const char *bytes, size_t length)
{
    bootstrap_add_to_log(&link->bootstrap, bytes, length);
    pass_log_on(link);
}

/* The shell reports the signal that ended the agent as a status. */
static char *describe_end(int status, const char *signal_name)
{
    int number = status - SHELL_SIGNAL_BASE;

    if (signal_name)
        return xasprintf("was killed by signal %.30s", signal_name);
    if (number > 0 && number < NSIG)
        return xasprintf("was killed by signal %d (%s)", number, strsignal(number));
    return xasprintf("exited with status %d", status);
}

void link_take_exit(struct link *link, int status, const char *signal_name)
{
    char *end = describe_end(status, signal_name);
    enum failure kind = FAILURE_AGENT_ENDED;
    struct error cause;

    bootstrap_flush(&link->bootstrap);
    follow_bootstrap(link, BOOTSTRAP_NO_NEWS);
    if (link->state == LINK_LOGGING_IN)
        kind = bootstrap_explain(&link->bootstrap, link->transport->options->agent_folder, end,
                                 &cause);
    else
        error_set(&cause, "the agent %s", end);
    link_fail(link, kind, "%s", cause.text);
    free(end);
}

static void begin(void *argument)
{
    struct link *link = argument;
    struct error err;

    link_start_deadline(link, link->transport->connect_timeout_ms);
    if (link_check_target(link->host, link->login_user, link->port, &err) < 0)
        link_fail(link, FAILURE_BAD_TARGET, "%s", err.text);
    else
        link->transport->options->method->start(link);
}

struct link *link_create(struct transport *transport, const struct link_target *target,
                         const struct link_callbacks *callbacks, void *user)
{
    struct link *link = xcalloc(1, MAX(sizeof *link, transport->options->method->link_size));

    *link = (struct link){transport,
                          *callbacks,
                          user,
                          .id = xstrdup(target->id),
                          .host = xstrdup(target->host),
                          .login_user = xstrdup(target->user),
                          .port = target->port,
                          .launched = target->launched,
                          .open_handles = 2,
                          .place = {on_admitted, link}};
    deadline_init(&link->deadline, transport->loop, link);
    deadline_init(&link->step_timer, transport->loop, link);
    link_later(link, 0, begin, link);
    return link;
}
