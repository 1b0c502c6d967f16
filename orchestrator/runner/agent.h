/* The conversation with one node's agent: requests, their deadlines, and the tail of its log. */
#pragma once

#include "campaign/campaign.h"
#include "protocol/message.h"
#include "runner/stopwatch.h"
#include "transport/transport.h"

#define AGENT_MISCOUNTED_PORTS "it answered for another number of ports"

struct agent;

/* Takes over `reply`, which is of the request's reply kind or MESSAGE_REFUSED. NULL when lost. */
typedef void agent_reply_fn(void *owner, struct message *reply);

struct agent_callbacks {
    void (*on_ready)(void *user, const char *address);
    /* At most once, before the replies that will never come. Not after agent_close. */
    void (*on_lost)(void *user, const struct node_loss *loss);
};

struct agent *agent_open(struct transport *transport, const struct roster_node *node,
                         const struct agent_callbacks *callbacks, void *user);

/* Whether it can be asked: it has greeted, and is neither lost nor closed. */
bool agent_is_ready(const struct agent *agent);

/*
 * Sends a request to an agent that is ready. It may take `work_ms` from the moment at which the
 * requests before it have been answered. `on_reply` is called exactly once, unless it is NULL or
 * the owner is forgotten or the agent closed.
 */
void agent_ask(struct agent *agent, struct message *request, int work_ms, agent_reply_fn *on_reply,
               void *owner);

/* Drops the replies that `owner` waits for. */
void agent_forget(struct agent *agent, const void *owner);

struct tick {
    int64_t now_ms; /* on the clock, by which heartbeats are sent */
    int64_t stopwatch_ms;
    int waited_ms; /* since the last tick; all that counts against an agent */
};

/* The tick before the first is all zeros. */
struct tick agent_next_tick(struct stopwatch *stopwatch, struct tick last);

/* Call it every TICK_MS. */
void agent_tick(struct agent *agent, struct tick tick, int silence_limit_ms);

/* Gives the agent up if it has been silent for so long, beyond the heartbeat of one that is idle.
 */
void agent_expect_life(struct agent *agent, int silence_limit_ms);

void agent_log_tail(const struct agent *agent, struct strings *out);

void agent_close(struct agent *agent);

/* Once the loop has run dry. Accepts NULL. */
void agent_destroy(struct agent *agent);
