/*
 * Starting the agent on a node: the program for each architecture, the shell command that takes
 * one in, and the reading of what that command prints.
 */
#pragma once

#include "common/text.h"
#include "transport/failure.h"

struct program {
    char *machine; /* as `uname -m` prints it; NULL to try the program on any node */
    struct buffer bytes;
    char *greeting;
};

enum connection_kind {
    CONNECTION_PRIVATE, /* The connection is authenticated, and only the command writes to it. */
    CONNECTION_LOGIN,   /* What the login's rc files have started may write to it too. */
    CONNECTION_PLAIN,   /* Only the command itself comes by a trusted way, so it holds a SHA-256. */
};

/* Zero it to start, and free it whether or not it loads. */
struct payload {
    struct program *programs; /* the default one is last */
    size_t count;
    char *command; /* for the login shell, whichever that is */
};

/* Without a `folder` of agents named railcheck-agent-MACHINE, all nodes get `path` as it is. */
int payload_load(struct payload *payload, const char *path, const char *folder,
                 enum connection_kind connection, struct error *err);

void payload_free(struct payload *payload);

enum bootstrap_news {
    BOOTSTRAP_NO_NEWS,
    BOOTSTRAP_WANTS_UPLOAD,
    BOOTSTRAP_GREETED,
    BOOTSTRAP_WRONG_GREETING,
};

/* Reads what one node prints before its agent has greeted. Zero it to start. */
struct bootstrap {
    struct buffer line;  /* of standard output, so far */
    struct buffer noise; /* the end of all else that was printed */
    struct buffer log;   /* for the owner to pass on and empty */
    size_t logged;
    const struct program *uploaded; /* NULL until the node has asked for one */
    char *reason;                   /* the command's word on why it gave up, or a wrong greeting */
    char *wanted_user;              /* whom the node asks for in place of root, or NULL */
};

/* Takes bytes off the front of standard output, up to the end of a line. */
enum bootstrap_news bootstrap_take_output(struct bootstrap *bootstrap,
                                          const struct payload *payload, const char **bytes,
                                          size_t *length);
void bootstrap_take_noise(struct bootstrap *bootstrap, const char *bytes, size_t length);

/* Logs words that are not the node's, within the same bound as its noise. */
void bootstrap_add_to_log(struct bootstrap *bootstrap, const char *bytes, size_t length);

/* Takes a last line that had no newline as noise. */
void bootstrap_flush(struct bootstrap *bootstrap);

/* Why the command did not start the agent. `end` is like "exited with status 1". */
enum failure bootstrap_explain(struct bootstrap *bootstrap, const char *agent_folder,
                               const char *end, struct error *cause);

/* Leaves it zeroed. */
void bootstrap_free(struct bootstrap *bootstrap);
