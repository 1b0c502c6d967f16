/*
 * Runs other programs for the checks. A program gets its arguments as they are, the C locale and
 * an empty standard input. Its output is collected and its time limit kept whether or not anybody
 * waits for it. It and its descendants are killed when it ends, when it is stopped, and when the
 * agent dies of whatever cause. Only a descendant that leaves its process group escapes.
 *
 * All of this may be called from any thread.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/error.h"

enum {
    PROCESS_OUTPUT_MAX = 1 << 20,
    PROCESS_GRACE_MS = 2000,                /* from SIGTERM to SIGKILL, and again to giving up */
    PROCESS_STOP_MS = 2 * PROCESS_GRACE_MS, /* the longest that ending a program takes */
};

struct process_spec {
    const char *const *argv;        /* ends with NULL; the first is looked up by process_find */
    const char *const *environment; /* "NAME=value" to add, ending with NULL; sudo drops them */
    int limit_ms;
    size_t output_max; /* bytes kept of each stream; PROCESS_OUTPUT_MAX if 0 */
    bool as_root;      /* through `sudo -n`, unless the agent is root; see process_check_root */
};

enum process_ending {
    PROCESS_EXITED,    /* `code` is its exit status */
    PROCESS_SIGNALLED, /* `code` is the signal */
    PROCESS_TIMED_OUT,
    PROCESS_STOPPED, /* by process_stop */
};

struct process_result {
    enum process_ending ending;
    int code;
    char *out, *err; /* valid UTF-8, never NULL */
    int elapsed_ms;
    bool cut;   /* it printed more than was kept */
    bool stuck; /* SIGKILL did not end it, as when it waits in a driver */
};

struct process;

/*
 * The path of a program on PATH or in an sbin folder, or NULL. The caller frees it. An absolute
 * path stands for itself; relative folders of PATH do not count.
 */
char *process_find(const char *name);

/* Whether `as_root` works here. The error says what sudo said. */
int process_check_root(int limit_ms, struct error *err);

/* After a start that succeeds, process_finish must be called exactly once. */
int process_start(const struct process_spec *spec, struct process **out, struct error *err);

/*
 * Whether `text` came on either stream before the program ended and within `timeout_ms`. Mind that
 * most programs hold back standard output while it is a pipe, unless told not to.
 */
bool process_await_text(struct process *process, const char *text, int timeout_ms);

/* Whether the program ended within `timeout_ms`, which may be 0. */
bool process_await_end(struct process *process, int timeout_ms);

/* Its standard output so far, as valid UTF-8. The caller frees it. */
char *process_output(struct process *process);

/* Begins to end the program, with SIGTERM and then SIGKILL. Harmless if it has ended. */
void process_stop(struct process *process);

/* Waits for the end and frees `process`. The caller frees `out` with process_result_free. */
void process_finish(struct process *process, struct process_result *out);

/* process_start and process_finish. It takes at most `limit_ms` + PROCESS_STOP_MS. */
int process_run(const struct process_spec *spec, struct process_result *out, struct error *err);

bool process_succeeded(const struct process_result *result);

/* "exited with status 1: " and its complaint, on one printable line. The caller frees it. */
char *process_describe(const struct process_result *result);

void process_result_free(struct process_result *result);
