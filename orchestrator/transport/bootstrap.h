/* What runs on a node before the agent does, and the reading of what it prints. */
#pragma once

#include "protocol/text.h"

struct link;

/* The agent, and what follows from its bytes. */
struct payload {
    struct buffer program;
    char *greeting;
    char *command; /* for the login shell, whichever that is */
};

int payload_load(struct payload *payload, const char *path, struct error *err);
void payload_free(struct payload *payload);

/* Zero it to start. */
struct bootstrap {
    struct buffer line;  /* of standard output, so far */
    struct buffer noise; /* the end of all else that was printed */
    size_t logged;
    bool uploaded;
    char *verdict; /* the command's own word on why it gave up */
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
