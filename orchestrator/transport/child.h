/* A local process in a session of its own, which ends with all its children when we do. */
#pragma once

#include "common/text.h"
#include "transport/stream.h"

enum {
    CHILD_FILES = 4 /* that we hold for one */
};

struct child_callbacks {
    void (*on_output)(void *user, const char *bytes, size_t length);
    void (*on_log)(void *user, const char *bytes, size_t length);
    /* After the last output. `signal_number` is 0 if it exited by itself. */
    void (*on_exit)(void *user, int status, int signal_number);
};

struct child;

/* `command` is any NAME=VALUE settings, a program and its arguments. Never calls back at once. */
int child_start(uv_loop_t *loop, const struct strings *command,
                const struct child_callbacks *callbacks, void *user, struct child **out,
                struct error *err);

/* What the child does not live to read is lost. */
void child_write(struct child *child, const char *bytes, size_t length,
                 enum bytes_lifetime lifetime);
void child_end_input(struct child *child);
void child_signal(struct child *child, int signal_number);

/* Kills what still runs and makes no more callbacks. Needed after on_exit too. Accepts NULL. */
void child_release(struct child *child);

/* Adds words to a command, up to a NULL. */
void child_add_words(struct strings *command, const char *const *words);

/* The program's place in PATH, or NULL. The caller frees it. */
char *child_find_program(const char *program);
