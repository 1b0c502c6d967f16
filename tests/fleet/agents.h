/* Every node's task and agent, on one loop: its connection, its login, its turns and heartbeats. */
#pragma once

#include <uv.h>

#include "tests/fleet/answers.h"

struct agents_options {
    double speed;        /* of the model's clock; heartbeats keep real time */
    bool drops_logs;     /* each task closes its log's connection at once, to save a file */
    bool patient;        /* no agent gives up on a silent orchestrator */
    const char *capture; /* a folder for each node's NAME.in and NAME.out, or NULL */
};

struct agents_tally {
    int logins;
    int gave_up;                        /* on an orchestrator that was silent */
    int64_t bytes_sent, bytes_received; /* after the logins */
    int64_t last_login_ms;              /* by clock_now_ms */
};

/* What srun was asked for. */
struct step {
    struct strings nodes;
    int port;
    const char *call_key, *answer_key;
    size_t upload_bytes;
};

struct agents *agents_create(uv_loop_t *loop, const struct cluster *cluster,
                             struct answers *answers, const struct agents_options *options);

/* Starts a task on each node of the step, and calls `on_end` once all have ended. */
int agents_launch(struct agents *agents, const struct step *step, void (*on_end)(void *user),
                  void *user, struct error *err);

struct agents_tally agents_tally(const struct agents *agents);

/* Ends every task. Call agents_destroy once the loop has run out. */
void agents_stop(struct agents *agents);
void agents_destroy(struct agents *agents);
