/* What is sent to nodes: an agent for each architecture, and the command that takes it in. */
#pragma once

#include "common/text.h"

/* Starts each line in which the command says how it is getting on. */
#define PAYLOAD_MARK "railcheck-bootstrap: "

struct program {
    char *machine; /* as `uname -m` prints it; NULL to try the program on any node */
    struct buffer bytes;
    char *greeting;
};

/* Zero it to start, and free it whether or not it loads. */
struct payload {
    struct program *programs; /* the default one is last */
    size_t count;
    char *command; /* for the login shell, whichever that is */
};

/* Without a `folder` of agents named railcheck-agent-MACHINE, all nodes get `path` as it is. */
int payload_load(struct payload *payload, const char *path, const char *folder, struct error *err);

/* The program that the command waits for, once it has said "send MACHINE". */
const struct program *payload_for(const struct payload *payload, const char *machine);

void payload_free(struct payload *payload);
