/* What the tests share that run a program at both ends. */
#pragma once

#include "agent/ip/path.h"
#include "agent/os/process.h"

/* What it means when a program has printed `text`. A list of them ends with a NULL text. */
struct sign {
    const char *text;
    enum ip_symptom symptom;
};

/* The symptom of the first sign that `text` shows, or IP_FINE. */
enum ip_symptom signs_find(const struct sign *signs, const char *text);

/*
 * Fails `out` for a program that did not do its work, by the first sign that it printed. With none,
 * running out of time is IP_FAILED, and all else IP_TOOL.
 */
void program_blame(const char *name, const struct process_result *ended, const struct sign *signs,
                   struct ip_result *out);

/* Takes back a failure, for a further try. */
void forget_failure(struct ip_result *result);

/* Zero it to start. */
struct command {
    struct strings argv, environment;
};

/* Adds arguments, up to a NULL. */
void command_add(struct command *command, ...) __attribute__((sentinel));

/* Frees what `command` holds. NULL with a symptom. */
struct process *command_start(struct command *command, int limit_ms, struct ip_result *out);

/*
 * Waits for a client's end, and stops it once `enough` (if not NULL) says so of its output. False
 * if it had to be stopped because nothing answered its SYNs to `port` for IP_CONNECT_MS.
 */
bool client_follow(struct process *client, int port,
                   bool (*enough)(const char *out, const struct ip_path *path),
                   const struct ip_path *path);

struct server_kind {
    const char *name;
    bool rdma_cm; /* it listens there, and not on TCP */
    void (*build)(const struct ip_path *path, int port, struct command *command);
    const struct sign *signs;
};

struct servers;

/* Starts `count` on free ports, which go into `out`, and waits until they listen. NULL with a
 * symptom. */
struct servers *servers_start(const struct server_kind *kind, const struct ip_path *path,
                              size_t count, struct ip_result *out);

/* Takes a `struct servers`. Gives a symptom only for a failure that was this node's own. */
void servers_stop(void *argument, struct ip_result *out);
