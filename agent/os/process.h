/*
 * Runs other programs for the checks. A program gets its arguments as they are, the C locale and
 * an empty standard input. Its output is collected and its time limit kept whether or not anybody
 * waits for it. It and its descendants are stopped as its spec says, at its limit, on request, and
 * when the agent dies of whatever cause. What it leaves running when it exits is killed. Only a
 * descendant that leaves its process group escapes.
 *
 * All of this may be called from any thread.
 */
#pragma once

#include "agent/os/spawn.h"

enum {
    PROCESS_OUTPUT_MAX = 1 << 20,                         /* bytes kept of each stream */
    PROCESS_KILL_MS = 2000,                               /* from SIGKILL to giving up */
    PROCESS_STOP_MS = STOP_PROMPTLY_MS + PROCESS_KILL_MS, /* the longest that ending one takes */
    PROCESS_GENTLE_STOP_MS = STOP_GENTLY_MS + PROCESS_KILL_MS,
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

/* After a start that succeeds, process_finish must be called exactly once. */
int process_start(const struct process_spec *spec, struct process **out, struct error *err);

/*
 * Whether `text` came on either stream before the program ended and within `timeout_ms`. Mind that
 * most programs hold back standard output while it is a pipe, unless told not to. NULL stands for
 * the end.
 */
bool process_await_text(struct process *process, const char *text, int timeout_ms);

/* Whether the program ended within `timeout_ms`, which may be 0. */
bool process_await_end(struct process *process, int timeout_ms);

/* Its standard output so far, as valid UTF-8. The caller frees it. */
char *process_output(struct process *process);

/* Begins to end the program. Harmless if it has ended. */
void process_stop(struct process *process);

/* Waits for the end and frees `process`. The caller frees `out` with process_result_free. */
void process_finish(struct process *process, struct process_result *out);

/* process_start and process_finish. It takes at most `limit_ms` and the time to stop it. */
int process_run(const struct process_spec *spec, struct process_result *out, struct error *err);

bool process_succeeded(const struct process_result *result);

/* Whether a signal ended it unasked, or ended the program of the shell script that it is. */
bool process_crashed(const struct process_result *result);

/* "exited with status 1: " and its complaint, on one printable line. The caller frees it. */
char *process_describe(const struct process_result *result);

void process_result_free(struct process_result *result);
