/* Runs a local program for its output. */
#pragma once

#include <uv.h>

#include "common/text.h"

enum capture_end {
    CAPTURE_SUCCEEDED,
    CAPTURE_NOT_STARTED,
    CAPTURE_FAILED,
    CAPTURE_TIMED_OUT,
};

/* `failure` has the program's own words, where it gave any. `output` may be taken over. */
typedef void capture_fn(void *user, enum capture_end end, struct buffer *output,
                        const char *failure);

struct capture;

/* Runs `command` as child_start does. Calls back once, from the loop, unless it is cancelled. */
struct capture *capture_start(uv_loop_t *loop, const struct strings *command, int timeout_ms,
                              capture_fn *on_done, void *user);

/* Accepts NULL. */
void capture_cancel(struct capture *capture);

/* The same on a loop of its own. `out` starts empty, and the caller frees it either way. */
int capture_output(const struct strings *command, int timeout_ms, struct buffer *out,
                   struct error *err);

/* Keeps what a program says of its failure: one line, of bounded length, from its last bytes. */
void capture_words(struct buffer *words, const char *bytes, size_t length);
