/* The life of a link: its deadline, its place in the fanout, its carrier and its end. */
#include "transport/link.h"

#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/clock.h"
#include "transport/bastion.h"
#include "transport/lookup.h"

enum {
    CLOSE_WAIT_MS = 3000,
    FIRST_RETRY_MS = 50,
    RETRY_DOUBLINGS = 4
};

static void on_handle_closed(uv_handle_t *handle)
{
    struct link *link = handle->data;
    struct link_failure failure = {.cause = link->cause, .advice = link->advice};

    if (--link->open_handles)
        return;
    link->callbacks.on_closed(link->user, link->cause ? &failure : NULL);
    bootstrap_free(&link->bootstrap);
    free(link->host);
    free(link->login_user);
    free(link->jump);
    free(link->phase);
    free(link->cause);
    free(link->advice);
    free(link);
}

static void finish(struct link *link)
{
    if (link->state == LINK_ENDED)
        return;
    link->state = LINK_ENDED;
    link_stop_carrier(link);
    lookup_leave(link);
    gate_leave(&link->ticket);
    bastion_leave(link);
    if (!link->serves && --link->transport->node_links == 0) {
        bastions_close(link->transport);
        prompt_cancel(link->transport->keyring.prompt);
    }
    uv_close((uv_handle_t *)&link->deadline, on_handle_closed);
    uv_close((uv_handle_t *)&link->step_timer, on_handle_closed);
}

void link_fail_with(struct link *link, const char *cause, const char *advice)
{
    bootstrap_flush(link);
    if (link->state == LINK_LOGGING_IN || link->state == LINK_READY) {
        link->cause = text_printable(cause);
        link->advice = xstrdup(advice);
    }
    finish(link);
}

static void on_deadline(uv_timer_t *timer)
{
    struct link *link = timer->data;

    link_fail(link, link->phase_trouble, "timed out after %g s while %s",
              link->transport->connect_timeout_ms / 1000.0, link->phase);
}

static void start_timer(uv_timer_t *timer, uv_timer_cb callback, int64_t delay_ms)
{
    uv_update_time(timer->loop);
    uv_timer_start(timer, callback, delay_ms > 0 ? (uint64_t)delay_ms : 0, 0);
}

void link_start_deadline(struct link *link, int64_t delay_ms)
{
    start_timer(&link->deadline, on_deadline, delay_ms);
}

int64_t link_time_left_ms(const struct link *link)
{
    return uv_is_active((const uv_handle_t *)&link->deadline)
               ? (int64_t)uv_timer_get_due_in(&link->deadline)
               : link->left_ms;
}

void link_set_phase(struct link *link, enum trouble trouble, const char *format, ...)
{
    va_list args;

    free(link->phase);
    va_start(args, format);
    link->phase = xvasprintf(format, args);
    va_end(args);
    link->phase_trouble = trouble;
}

static void on_step(uv_timer_t *timer)
{
    struct link *link = timer->data;

    if (link->step)
        link->step(link->step_argument);
}

void link_later(struct link *link, int64_t delay_ms, link_step_fn *step, void *argument)
{
    link->step = step;
    link->step_argument = argument;
    start_timer(&link->step_timer, on_step, delay_ms);
}

void link_retry(struct link *link, link_step_fn *step, void *argument)
{
    int64_t pause_ms = (int64_t)FIRST_RETRY_MS
                       << (link->retries < RETRY_DOUBLINGS ? link->retries : RETRY_DOUBLINGS);

    link->retries++;
    link_leave(link);
    /* Links that were dropped together must not come back together. */
    link_later(link, pause_ms + clock_now_ns() / 1000 % pause_ms, step, argument);
}

static void on_admitted(void *user)
{
    struct link *link = user;

    start_timer(&link->deadline, on_deadline, link->left_ms);
    start_timer(&link->step_timer, on_step, 0);
}

void link_wait(struct link *link, struct gate *gate, link_step_fn *step, void *argument)
{
    if (link->ticket.gate == gate && link->ticket.admitted) {
        link_later(link, 0, step, argument);
        return;
    }
    link_leave(link);
    link->left_ms = link_time_left_ms(link);
    uv_timer_stop(&link->deadline);
    uv_timer_stop(&link->step_timer);
    link->step = step;
    link->step_argument = argument;
    gate_enter(gate, &link->ticket);
}

void link_leave(struct link *link)
{
    if (link->ticket.gate && !link->ticket.admitted)
        start_timer(&link->deadline, on_deadline, link->left_ms);
    gate_leave(&link->ticket);
}

void link_greeted(struct link *link)
{
    link_leave(link);
    uv_timer_stop(&link->deadline);
    link->state = LINK_READY;
    link->callbacks.on_ready(link->user, link->address);
}

void link_take_output(struct link *link, const char *bytes, size_t length)
{
    size_t used = link->state == LINK_LOGGING_IN ? bootstrap_take_output(link, bytes, length) : 0;

    if (link->state == LINK_READY && used < length)
        link->callbacks.on_output(link->user, bytes + used, length - used);
}

void link_take_log(struct link *link, const char *bytes, size_t length)
{
    if (link->state == LINK_LOGGING_IN)
        bootstrap_take_noise(link, bytes, length);
    else if (link->state == LINK_READY && length)
        link->callbacks.on_log(link->user, bytes, length);
}

/* A scheduler's carrier needs no ssh_config, and its link has no `settings`. */
static void use_scheduler(struct link *link, const struct carrier_ops *ops)
{
    link_start_deadline(link, link->transport->connect_timeout_ms);
    link_use_carrier(link, ops);
}

static void begin(void *argument)
{
    struct link *link = argument;
    enum via via = link->transport->options->via;
    struct error err;

    if (settings_check_target(link->host, link->login_user, link->port, &err) < 0)
        link_fail(link, TROUBLE_BAD_TARGET, "%s", err.text);
    else if (via == VIA_SLURM || via == VIA_KUBECTL)
        use_scheduler(link, via == VIA_SLURM ? &carrier_slurm : &carrier_kubectl);
    else
        lookup_join(link);
}

struct link *link_create(struct transport *transport, const struct link_target *target,
                         const struct link_callbacks *callbacks, void *user)
{
    struct link *link = xcalloc(1, sizeof *link);

    link->transport = transport;
    link->callbacks = *callbacks;
    link->user = user;
    link->host = xstrdup(target->host);
    link->login_user = xstrdup(target->user);
    link->port = target->port;
    link->ticket = (struct ticket){.on_admitted = on_admitted, .user = link};
    uv_timer_init(transport->loop, &link->deadline);
    uv_timer_init(transport->loop, &link->step_timer);
    link->deadline.data = link->step_timer.data = link;
    link->open_handles = 2;
    link_set_phase(link, TROUBLE_SSH_CONFIG, "reading ssh_config");
    link_later(link, 0, begin, link);
    return link;
}

struct link *link_open(struct transport *transport, const struct link_target *target,
                       const struct link_callbacks *callbacks, void *user)
{
    const struct transport_options *options = transport->options;
    struct link_target filled = *target;
    struct link *link;

    filled.user = target->user ? target->user : options->user;
    filled.port = target->port ? target->port : options->port;
    link = link_create(transport, &filled, callbacks, user);
    link->jump = xstrdup(options->jump);
    if (++transport->node_links > transport->most_node_links)
        transport->most_node_links = transport->node_links;
    return link;
}

void link_write(struct link *link, const char *bytes, size_t length)
{
    if (link->state == LINK_READY && length)
        link->ops->write(link->carrier, bytes, length);
}

void link_close(struct link *link)
{
    if (link->state == LINK_LOGGING_IN) {
        finish(link);
    } else if (link->state == LINK_READY) {
        link->state = LINK_CLOSING;
        start_timer(&link->deadline, on_deadline, CLOSE_WAIT_MS);
        link->ops->end_input(link->carrier);
    }
}

void link_abort(struct link *link)
{
    finish(link);
}
