/*
 * What the orchestrator and an agent say to each other after the greeting: one JSON object a line.
 * The agent answers requests one at a time, in order, each with the request's id.
 */
#pragma once

#include "protocol/activity.h"
#include "protocol/facts.h"
#include "protocol/ip.h"
#include "protocol/provision.h"
#include "protocol/rdma.h"
#include "protocol/tools.h"

enum {
    MESSAGE_BYTES_MAX = 1 << 20,
    TOOLS_ANSWER_MS = 374000, /* the longest that MESSAGE_TOOLS takes */
    TICK_MS = 1000,           /* how often each end looks at its deadlines */
    /* Each end sends a heartbeat when it has sent nothing for so long. */
    HEARTBEAT_BUSY_MS = 2000,  /* an agent that owes a reply */
    HEARTBEAT_IDLE_MS = 10000, /* one that does not */
    HEARTBEAT_ORCHESTRATOR_MS = 20000,
    /* An agent ends itself when it has heard nothing for so long. */
    SILENCE_CUT_OFF_MS = 60000, /* and its connection is dead */
    SILENCE_MAX_MS = 3600000,   /* in any case */
};

enum message_kind {
    /* Never answered. */
    MESSAGE_HEARTBEAT,
    MESSAGE_LOG, /* note: a line of the agent's log */

    /* Requests, with their bodies. */
    MESSAGE_SET_UP,    /* node_setup */
    MESSAGE_TEAR_DOWN, /* node_setup, of which only `tag` and `no_sudo` count */
    MESSAGE_DISCOVER,  /* discovery_request */
    MESSAGE_TOOLS,     /* tools_request */
    MESSAGE_PROGRAMS,
    MESSAGE_WATCH,    /* watch */
    MESSAGE_IP_SERVE, /* ip_step */
    MESSAGE_IP_DRIVE, /* ip_step */
    MESSAGE_IP_STOP,
    MESSAGE_RDMA_PROBE,   /* rdma_open */
    MESSAGE_RDMA_OPEN,    /* rdma_open */
    MESSAGE_RDMA_CONNECT, /* rdma_step, as are the following */
    MESSAGE_RDMA_FILL,
    MESSAGE_RDMA_RUN,
    MESSAGE_RDMA_CHECK,
    MESSAGE_RDMA_CLOSE,

    /* Replies. */
    MESSAGE_REFUSED, /* note: why the request as a whole could not be carried out */
    MESSAGE_DONE,
    MESSAGE_TORN_DOWN,
    MESSAGE_FACTS,
    MESSAGE_TOOL_RESULTS,
    MESSAGE_ACTIVITY,
    MESSAGE_IP_PROGRAMS,
    MESSAGE_IP_RESULTS,
    MESSAGE_RDMA_OUTCOMES,

    MESSAGE_KIND_COUNT
};

struct note {
    char *text;
};

struct message {
    enum message_kind kind;
    int id; /* 0 for those that are never answered */
    union message_body {
        struct note note;
        struct node_setup node_setup;
        struct node_teardown node_teardown;
        struct discovery_request discovery_request;
        struct node_facts facts;
        struct tools_request tools_request;
        struct tool_results tool_results;
        struct watch watch;
        struct activity activity;
        struct ip_programs ip_programs;
        struct ip_step ip_step;
        struct ip_results ip_results;
        struct rdma_open rdma_open;
        struct rdma_step rdma_step;
        struct rdma_outcomes rdma_outcomes;
    } body;
};

const char *message_kind_name(enum message_kind kind);

/* The kind that answers a request, unless it is refused. MESSAGE_REFUSED for what is no request. */
enum message_kind message_reply_kind(enum message_kind request);

/* Starts a message with every field of its body unknown. */
void message_init(struct message *message, enum message_kind kind);

/* Frees the body. Not for a message whose body borrows its strings and lists. */
void message_free(struct message *message);

/* Appends the message's line, newline included. */
void message_encode(const struct message *message, struct buffer *out);

/*
 * Takes the first whole line out of `input`, the bytes received so far. Returns 1 with a message
 * that the caller frees, 0 when more bytes are needed, or -1 when the stream is beyond use.
 */
int message_take(struct buffer *input, struct message *out, struct error *err);
