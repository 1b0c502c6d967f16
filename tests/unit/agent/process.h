/* A program under test, with its standard streams. Every wait fails the test at a deadline. */
#pragma once

#include <sys/types.h>

#include "protocol/message.h"

enum plumbing {
    OVER_PIPES,
    OVER_A_SOCKET
};

struct process {
    pid_t pid;
    int input;
    int output;
    int errors;
    struct buffer received;
    struct buffer complaints; /* its standard error, after process_wait */
};

/* Forks, and returns true in the child, whose standard streams now lead to `process`. */
bool process_fork(struct process *process, enum plumbing plumbing);

/* `argv` ends with NULL. */
void process_start(struct process *process, enum plumbing plumbing, char *const argv[]);

void process_write(struct process *process, const char *text);
void process_close_input(struct process *process);

/* The caller frees the line, which has no newline. */
char *process_line(struct process *process);

/* Skips messages of other kinds that are never answered. The caller frees `out`. */
void process_expect(struct process *process, enum message_kind kind, struct message *out);

/* Waits until nothing holds its standard error open, and gives its status as a shell would. */
int process_wait(struct process *process);

/* Its only child. */
pid_t process_child(const struct process *process);

/* Kills it if it still runs. Accepts a zeroed struct. */
void process_free(struct process *process);
