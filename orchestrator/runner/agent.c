#include "runner/agent.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    LOG_TAIL_BYTES = 4096,
    REPLY_SLACK_MS = 15000, /* for the network and a busy node, on top of a request's own work */
};

#define ADVICE_HUNG "see whether the node is overloaded or a driver hangs (uptime, dmesg)"

struct request {
    int id;
    enum message_kind kind;
    int64_t left_ms;
    agent_reply_fn *on_reply;
    void *owner;
};

struct agent {
    enum {
        AGENT_LOGGING_IN,
        AGENT_READY,
        AGENT_GONE
    } state;
    struct link *link; /* NULL once it has closed */
    const struct agent_callbacks *callbacks;
    void *user;
    struct buffer input;
    struct request *requests; /* unanswered, oldest first */
    size_t request_count;
    int last_id;
    int silent_ms;
    bool has_sent;   /* since the last tick */
    int64_t sent_ms; /* the last tick at which that was so */
    size_t log_length;
    char log[LOG_TAIL_BYTES];
};

static void add_to_log(struct agent *agent, const char *text)
{
    size_t length = strlen(text), added = MIN(length, LOG_TAIL_BYTES);
    size_t kept = MIN(agent->log_length, LOG_TAIL_BYTES - added);

    memmove(agent->log, agent->log + agent->log_length - kept, kept);
    memcpy(agent->log + kept, text + length - added, added);
    agent->log_length = kept + added;
}

void agent_log_tail(const struct agent *agent, struct strings *out)
{
    char *copy = xstrndup(agent->log, agent->log_length), *rest = copy, *line;

    if (agent->log_length == LOG_TAIL_BYTES && strchr(rest, '\n')) /* The first line is cut. */
        rest = strchr(rest, '\n');
    while ((line = strsep(&rest, "\r\n")))
        if (*(line = text_trim(line)))
            strings_add(out, line);
    free(copy);
}

static struct request take_request(struct agent *agent)
{
    struct request first = agent->requests[0];

    memmove(agent->requests, agent->requests + 1, --agent->request_count * sizeof first);
    return first;
}

static void lose(struct agent *agent, const char *cause, const char *advice)
{
    struct strings log = {0};

    if (agent->state == AGENT_GONE)
        return;
    agent->state = AGENT_GONE;
    if (agent->link)
        link_abort(agent->link);
    agent_log_tail(agent, &log);
    agent->callbacks->on_lost(agent->user, &(struct node_loss){cause, advice, &log});
    strings_free(&log);
    while (agent->request_count) {
        struct request request = take_request(agent);

        if (request.on_reply)
            request.on_reply(request.owner, NULL);
    }
}

static bool is_expected(const struct agent *agent, const struct message *reply)
{
    return agent->request_count && reply->id == agent->requests[0].id &&
           (reply->kind == MESSAGE_REFUSED ||
            reply->kind == message_reply_kind(agent->requests[0].kind));
}

/* Takes over `message`. */
static int receive(struct agent *agent, struct message *message, struct error *err)
{
    int status = 0;

    if (message->kind == MESSAGE_LOG) {
        add_to_log(agent, message->body.note.text);
        add_to_log(agent, "\n");
    } else if (is_expected(agent, message)) {
        struct request request = take_request(agent);

        if (request.on_reply) {
            request.on_reply(request.owner, message);
            return 0;
        }
    } else if (message->kind != MESSAGE_HEARTBEAT) {
        status = error_set(err, "a %s message out of turn", message_kind_name(message->kind));
    }
    message_free(message);
    return status;
}

static void on_output(void *user, const char *bytes, size_t length)
{
    struct agent *agent = user;
    struct message message;
    struct error err;
    int status = 0;

    agent->silent_ms = 0;
    buffer_add(&agent->input, bytes, length);
    while (status >= 0 && agent->state == AGENT_READY &&
           (status = message_take(&agent->input, &message, &err)) > 0)
        status = receive(agent, &message, &err);
    if (status < 0) {
        error_prefix(&err, "the agent broke the protocol");
        lose(agent, err.text, "see whether the login starts something that writes to its output");
    }
    if (agent->input.length == 0)
        buffer_free(&agent->input);
}

static void on_log(void *user, const char *bytes, size_t length)
{
    char *text = text_valid_utf8(bytes, length);

    add_to_log(user, text);
    free(text);
}

static void on_ready(void *user, const char *address)
{
    struct agent *agent = user;

    agent->state = AGENT_READY;
    agent->has_sent = true;
    agent->callbacks->on_ready(agent->user, address);
}

static void on_closed(void *user, const struct link_failure *failure)
{
    struct agent *agent = user;

    agent->link = NULL;
    if (failure)
        lose(agent, failure->cause, failure->advice);
}

struct agent *agent_open(struct transport *transport, const struct roster_node *node,
                         const struct agent_callbacks *callbacks, void *user)
{
    static const struct link_callbacks link_callbacks = {on_ready, on_output, on_log, on_closed};
    struct link_target target = {node->host, node->user, node->port, node->id, node->launched};
    struct agent *agent = xcalloc(1, sizeof *agent);

    agent->callbacks = callbacks;
    agent->user = user;
    agent->link = link_open(transport, &target, &link_callbacks, agent);
    return agent;
}

bool agent_is_ready(const struct agent *agent)
{
    return agent->state == AGENT_READY;
}

static void send_message(struct agent *agent, const struct message *message)
{
    static struct buffer line; /* kept, since to grow it anew costs as much as to fill it */

    line.length = 0;
    message_encode(message, &line);
    link_write(agent->link, line.data, line.length);
    agent->has_sent = true;
}

void agent_ask(struct agent *agent, struct message *request, int work_ms, agent_reply_fn *on_reply,
               void *owner)
{
    if (agent->request_count == 0)
        agent->silent_ms = 0;
    request->id = ++agent->last_id;
    *APPEND(agent->requests, agent->request_count) = (struct request){
        request->id, request->kind, (int64_t)work_ms + REPLY_SLACK_MS, on_reply, owner};
    send_message(agent, request);
}

void agent_forget(struct agent *agent, const void *owner)
{
    for (size_t i = 0; i < agent->request_count; i++)
        if (agent->requests[i].owner == owner)
            agent->requests[i].on_reply = NULL;
}

void agent_expect_life(struct agent *agent, int silence_limit_ms)
{
    int due_ms = agent->request_count ? 0 : HEARTBEAT_IDLE_MS;
    struct error cause;

    if (agent->state != AGENT_READY || agent->silent_ms - due_ms <= silence_limit_ms)
        return;
    error_set(&cause, "the agent stopped answering (silent for %d s)", silence_limit_ms / 1000);
    lose(agent, cause.text, ADVICE_HUNG);
}

struct tick agent_next_tick(struct stopwatch *stopwatch, struct tick last)
{
    int64_t total_ms = stopwatch_ms(stopwatch);

    /* An agent that was heard just before a long turn of the loop has not been silent since. */
    return (struct tick){(int64_t)uv_now(stopwatch->loop), total_ms,
                         (int)MIN(total_ms - last.stopwatch_ms, TICK_MS)};
}

void agent_tick(struct agent *agent, struct tick tick, int silence_limit_ms)
{
    struct error cause;

    if (agent->state != AGENT_READY)
        return;
    if (!agent->has_sent && tick.now_ms - agent->sent_ms >= HEARTBEAT_ORCHESTRATOR_MS)
        send_message(agent, &(struct message){.kind = MESSAGE_HEARTBEAT});
    if (agent->has_sent)
        agent->sent_ms = tick.now_ms;
    agent->has_sent = false;
    if (agent->request_count && (agent->requests[0].left_ms -= tick.waited_ms) < 0) {
        error_set(&cause, "the agent hangs: it lives, but did not answer %s in time",
                  message_kind_name(agent->requests[0].kind));
        lose(agent, cause.text, ADVICE_HUNG);
    }
    agent->silent_ms += tick.waited_ms;
    agent_expect_life(agent, silence_limit_ms);
}

void agent_close(struct agent *agent)
{
    agent->state = AGENT_GONE;
    agent->request_count = 0;
    if (agent->link)
        link_close(agent->link);
}

void agent_destroy(struct agent *agent)
{
    if (!agent)
        return;
    buffer_free(&agent->input);
    free(agent->requests);
    free(agent);
}
