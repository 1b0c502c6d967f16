/* One run of a provider's script: a request in, and a JSON object or a cause out. */
#pragma once

#include <jansson.h>
#include <uv.h>

#include "common/error.h"

struct answer {
    enum answer_outcome {
        ANSWER_GIVEN,
        ANSWER_FAILED,       /* the script has ended by itself */
        ANSWER_CUT_OFF,      /* it was killed, so what it began may yet come about */
        ANSWER_NOTHING_MADE, /* it was not run, or failed and says that it made nothing */
    } outcome;
    json_t *reply;     /* an object, if it was given */
    const char *cause; /* otherwise */
};

struct call_spec {
    const char *path;
    const char *verb;
    const json_t *request;
    size_t reply_bytes_max;
    /* Exactly once, and last. The answer lives until it returns. */
    void (*on_done)(void *user, const struct answer *answer);
    void *user;
};

struct call;

/* The call runs until it ends or is cut off. Of `spec`, only `path` and `verb` must last. */
int call_start(uv_loop_t *loop, const struct call_spec *spec, struct call **out, struct error *err);

/*
 * Sends SIGTERM after `after_ms`, unless that is to happen sooner already, and kills a little
 * later. `why` completes "PROVIDER VERB ...".
 */
void call_cut_off(struct call *call, int64_t after_ms, const char *why);
