#include "provision/provider.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/stop_signals.h"
#include "model/secrets.h"
#include "protocol/provision.h"

enum {
    MIB = 1 << 20,
    STOP_GRACE_MS = 5000,  /* a call that ends by itself leaves no doubt about what it made */
    SAME_SIGNAL_MS = 1000, /* timeout(1) and sudo send one signal twice */
};

static const struct verb_spec {
    const char *name;
    int timeout_ms;
    size_t reply_bytes_max;
    bool undoes;
    int stop_grace_ms;
} verbs[] = {
    [VERB_RESOLVE] = {"resolve", 600000, (size_t)64 * MIB},
    [VERB_ATTACH] = {"attach", 600000, MIB, .stop_grace_ms = STOP_GRACE_MS},
    [VERB_LAUNCH] = {"launch", 3600000, (size_t)64 * MIB, .stop_grace_ms = STOP_GRACE_MS},
    [VERB_LIST] = {"list", 600000, (size_t)64 * MIB, true},
    [VERB_DETACH] = {"detach", 600000, MIB, true},
    [VERB_RELEASE] = {"release", 600000, MIB, true},
};

struct slot {
    struct provider *provider;
    struct call *call; /* NULL while it is free */
    size_t index;
};

struct provider {
    uv_loop_t loop;
    uv_signal_t signals[STOP_SIGNAL_COUNT];
    char *path;
    json_t *common; /* the keys of every request */
    int timeout_ms;
    int64_t deadline_at_ms;
    int signal;
    uint64_t signal_at_ms;
    bool given_up;
    struct slot *slots;
    size_t slot_count;

    /* The calls under way. */
    const struct verb_spec *verb;
    provider_answer_fn *on_answer;
    void *user;
    size_t running;
};

static bool is_stopped(const struct provider *p)
{
    return p->verb->undoes ? p->given_up : p->signal != 0;
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct provider *p = handle->data;

    if (!p->signal) {
        p->signal = number;
        p->signal_at_ms = uv_now(&p->loop);
    }
    p->given_up = uv_now(&p->loop) >= p->signal_at_ms + SAME_SIGNAL_MS;
    for (size_t i = 0; i < p->slot_count; i++)
        if (p->slots[i].call && is_stopped(p))
            call_cut_off(p->slots[i].call, p->given_up ? 0 : p->verb->stop_grace_ms,
                         "was stopped by a signal");
}

static void on_call_done(void *user, const struct answer *answer)
{
    struct slot *slot = user;
    struct provider *p = slot->provider;
    json_t *options = json_object_get(p->common, "options");
    char *cause = secrets_hide(options, answer->cause);
    struct answer shown = *answer;

    shown.cause = cause;
    secrets_hide_in_reply(options, answer->reply);
    slot->call = NULL;
    p->running--;
    p->on_answer(p->user, slot->index, &shown);
    free(cause);
}

static int64_t time_left_ms(const struct provider *p)
{
    return p->verb->undoes ? INT32_MAX : p->deadline_at_ms - clock_now_ms();
}

static int start_call(struct provider *p, struct slot *slot, json_t *request, struct error *err)
{
    int timeout_ms = p->timeout_ms > 0 ? p->timeout_ms : p->verb->timeout_ms;
    struct call_spec spec = {p->path,      p->verb->name, request, p->verb->reply_bytes_max,
                             on_call_done, slot};
    struct error why;

    uv_update_time(&p->loop);
    if (is_stopped(p) || time_left_ms(p) <= 0)
        return error_set(err, "%s was not called, because of %s", p->verb->name,
                         is_stopped(p) ? "a signal" : "--deadline");
    json_object_update(request, p->common);
    if (call_start(&p->loop, &spec, &slot->call, err) < 0)
        return -1;
    error_set(&why, "was not done within --provider-timeout (%g s)", timeout_ms / 1000.0);
    call_cut_off(slot->call, timeout_ms, why.text);
    if (time_left_ms(p) < timeout_ms)
        call_cut_off(slot->call, time_left_ms(p), "was not done within --deadline");
    p->running++;
    return 0;
}

static struct slot *await_slot(struct provider *p)
{
    struct slot *slot = p->slots;

    while (p->running == p->slot_count)
        uv_run(&p->loop, UV_RUN_ONCE);
    while (slot->call)
        slot++;
    return slot;
}

void provider_ask(struct provider *provider, enum verb verb, json_t *requests,
                  provider_answer_fn *on_answer, void *user)
{
    struct provider *p = provider;
    struct error err;

    p->verb = &verbs[verb];
    p->on_answer = on_answer;
    p->user = user;
    provider_signal(p);
    for (size_t i = 0; i < json_array_size(requests); i++) {
        struct slot *slot = await_slot(p);

        *slot = (struct slot){p, .index = i};
        if (start_call(p, slot, json_array_get(requests, i), &err) < 0)
            on_answer(user, i, &(struct answer){ANSWER_NOTHING_MADE, .cause = err.text});
    }
    while (p->running)
        uv_run(&p->loop, UV_RUN_ONCE);
    json_decref(requests);
}

int provider_signal(struct provider *provider)
{
    uv_run(&provider->loop, UV_RUN_NOWAIT);
    return provider->signal;
}

void provider_set_deadline(struct provider *provider, int64_t at_ms)
{
    provider->deadline_at_ms = at_ms;
}

static int check_script(const char *path, struct error *err)
{
    struct stat about;

    if (stat(path, &about) < 0)
        return error_errno(err, errno, "the provider %s", path);
    if (!S_ISREG(about.st_mode) || access(path, X_OK) < 0)
        return error_set(err, "the provider %s is not an executable file; see chmod +x", path);
    return 0;
}

static int add_options(json_t *object, const struct strings *options, struct error *err)
{
    for (size_t i = 0; i < options->count; i++) {
        const char *option = options->items[i], *equals = strchrnul(option, '=');
        char *key = text_valid_utf8(option, (size_t)(equals - option));

        if (*equals)
            json_object_set_new(object, key, json_text(equals + 1));
        free(key);
        if (!*equals || equals == option)
            return error_set(err, "--provider-option: '%.80s' is not KEY=VALUE", option);
    }
    return secrets_check_given(object, err);
}

int provider_create(const char *path, const char *tag, const struct provision_request *request,
                    struct provider **out, struct error *err)
{
    json_t *common = json_pack("{s:s, s:{}}", "campaign", tag, "options");
    struct provider *p = xcalloc(1, sizeof *p);
    int code = 0;

    if (check_script(path, err) < 0 ||
        add_options(json_object_get(common, "options"), &request->options, err) < 0 ||
        (code = uv_loop_init(&p->loop)) < 0) {
        json_decref(common);
        free(p);
        return code ? error_set(err, "cannot start an event loop: %s", uv_strerror(code)) : -1;
    }
    p->path = xstrdup(path);
    p->common = common;
    p->timeout_ms = request->timeout_ms;
    p->deadline_at_ms = INT64_MAX;
    p->slot_count = (size_t)request->fanout;
    p->slots = xcalloc(p->slot_count, sizeof *p->slots);
    for (size_t i = 0; i < COUNT_OF(p->signals); i++) {
        uv_signal_init(&p->loop, &p->signals[i]);
        p->signals[i].data = p;
        if (stop_signal_at(i))
            uv_signal_start(&p->signals[i], on_signal, stop_signal_at(i));
    }
    *out = p;
    return 0;
}

void provider_destroy(struct provider *provider)
{
    if (!provider)
        return;
    for (size_t i = 0; i < COUNT_OF(provider->signals); i++)
        uv_close((uv_handle_t *)&provider->signals[i], NULL);
    uv_run(&provider->loop, UV_RUN_DEFAULT);
    uv_loop_close(&provider->loop);
    json_decref(provider->common);
    free(provider->slots);
    free(provider->path);
    free(provider);
}

char *provider_new_tag(void)
{
    uint64_t number;

    if (uv_random(NULL, NULL, &number, sizeof number, 0, NULL) < 0)
        abort();
    return xasprintf(TAG_PREFIX "%0*" PRIx64, TAG_DIGITS, number);
}
