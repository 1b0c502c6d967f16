/* Reads what a node prints before its agent has greeted, and sends the agent when asked. */
#pragma once

#include "transport/payload.h"

struct link;

/* Zero it to start. */
struct bootstrap {
    struct buffer line;  /* of standard output, so far */
    struct buffer noise; /* the end of all else that was printed */
    size_t logged;
    const struct program *uploaded; /* NULL until the node has asked for one */
    char *verdict;                  /* the command's own word on why it gave up */
    char wanted_user[64];
};

/* Returns how many of the bytes it used: fewer than all only if the login is over. */
size_t bootstrap_take_output(struct link *link, const char *bytes, size_t length);
void bootstrap_take_noise(struct link *link, const char *bytes, size_t length);

/* Logs words that are not the node's, within the same bound as its noise. */
void bootstrap_log(struct link *link, const char *bytes, size_t length);

/* Logs a last line that had no newline. */
void bootstrap_flush(struct link *link);

/* The command has ended, by the signal so named ("KILL") or else with `status`. Ends the link. */
void bootstrap_take_exit(struct link *link, int status, const char *signal_name);

void bootstrap_free(struct bootstrap *bootstrap);
