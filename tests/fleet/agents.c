#include "tests/fleet/agents.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "protocol/greeting.h"
#include "tests/fleet/machine.h"

enum {
    CONNECT_LIMIT_S = 120,
    STATUS_GAVE_UP = 3,
};

enum stage {
    STAGE_UNSTARTED,
    STAGE_AWAITING_KEY,
    STAGE_UPLOADING,
    STAGE_SERVING,
    STAGE_ENDED,
};

struct agent {
    struct agents *agents;
    int node;
    enum stage stage;
    uv_tcp_t socket;
    int log_fd;
    uv_timer_t work, heartbeat;
    struct buffer input;
    size_t uploaded_bytes;
    uint64_t heard_ms, quiet_since_ms;
    struct message *requests; /* the first is in hand */
    size_t request_count;
    struct message *reply;
};

struct agents {
    uv_loop_t *loop;
    const struct cluster *cluster;
    struct answers *answers;
    struct agents_options options;
    struct agents_tally tally;
    struct agent *items;
    int64_t start_ns;
    int running;
    char *answer_line, *greeting;
    size_t upload_bytes;
    void (*on_end)(void *user);
    void *user;
};

struct agents *agents_create(uv_loop_t *loop, const struct cluster *cluster,
                             struct answers *answers, const struct agents_options *options)
{
    struct agents *agents = xcalloc(1, sizeof *agents);

    *agents = (struct agents){loop, cluster, answers, *options, .start_ns = clock_now_ns()};
    agents->items = xcalloc((size_t)cluster->scenario.nodes, sizeof *agents->items);
    return agents;
}

static double model_now_ms(const struct agents *agents)
{
    return (double)(clock_now_ns() - agents->start_ns) / 1e6 * agents->options.speed;
}

static void capture(const struct agent *agent, const char *ending, const char *bytes, size_t length)
{
    char *name, *path;
    FILE *file;

    if (!agent->agents->options.capture)
        return;
    name = machine_name(agent->agents->cluster, agent->node);
    path = xasprintf("%s/%s.%s", agent->agents->options.capture, name, ending);
    file = fopen(path, "ae");
    if (!file || fwrite(bytes, 1, length, file) != length)
        perror(path);
    if (file)
        fclose(file);
    free(path);
    free(name);
}

static void on_written(uv_write_t *request, int status)
{
    (void)status; /* The reader meets the same failure. */
    free(request->data);
    free(request);
}

/* Empties `bytes`. */
static void send_bytes(struct agent *agent, struct buffer *bytes)
{
    uv_buf_t rest = uv_buf_init(bytes->data, (unsigned)bytes->length);
    int sent = uv_try_write((uv_stream_t *)&agent->socket, &rest, 1);
    uv_write_t *request;

    agent->quiet_since_ms = uv_now(agent->agents->loop);
    capture(agent, "out", bytes->data, bytes->length);
    if (agent->stage == STAGE_SERVING)
        agent->agents->tally.bytes_sent += (int64_t)bytes->length;
    if (sent == (int)bytes->length) {
        buffer_free(bytes);
        return;
    }
    if (sent > 0)
        rest = uv_buf_init(rest.base + sent, (unsigned)rest.len - (unsigned)sent);
    request = xcalloc(1, sizeof *request);
    request->data = buffer_take(bytes);
    if (uv_write(request, (uv_stream_t *)&agent->socket, &rest, 1, on_written) < 0)
        on_written(request, 0);
}

static void send_line(struct agent *agent, const char *line)
{
    struct buffer bytes = {0};

    buffer_printf(&bytes, "%s\n", line);
    send_bytes(agent, &bytes);
}

/* As from a real agent, the lines of `log`, which may be NULL, go in the same write. */
static void send_message(struct agent *agent, const struct strings *log,
                         const struct message *message)
{
    struct buffer bytes = {0};

    for (size_t i = 0; log && i < log->count; i++)
        message_encode(&(struct message){MESSAGE_LOG, .body.note.text = log->items[i]}, &bytes);
    message_encode(message, &bytes);
    send_bytes(agent, &bytes);
}

static void drop_reply(struct agent *agent)
{
    if (agent->reply)
        message_free(agent->reply);
    free(agent->reply);
    agent->reply = NULL;
}

/* A task's log ends with NUL and the agent's exit status. */
static void end_agent(struct agent *agent, int status, const char *cause)
{
    struct agents *agents = agent->agents;

    if (agent->stage == STAGE_UNSTARTED || agent->stage == STAGE_ENDED)
        return;
    agent->stage = STAGE_ENDED;
    if (agent->log_fd >= 0) {
        dprintf(agent->log_fd, "%s%c%d", cause, 0, status);
        close(agent->log_fd);
    }
    uv_close((uv_handle_t *)&agent->socket, NULL);
    uv_close((uv_handle_t *)&agent->work, NULL);
    uv_close((uv_handle_t *)&agent->heartbeat, NULL);
    answers_drop(agents->answers, agent->node, model_now_ms(agents));
    for (size_t i = 0; i < agent->request_count; i++)
        message_free(&agent->requests[i]);
    free(agent->requests);
    drop_reply(agent);
    buffer_free(&agent->input);
    if (--agents->running == 0)
        agents->on_end(agents->user);
}

static void begin_request(struct agent *agent);

static void on_work_done(uv_timer_t *timer)
{
    struct agent *agent = timer->data;
    struct strings log = {0};

    answers_finish(agent->agents->answers, agent->node, agent->requests,
                   model_now_ms(agent->agents), agent->reply, &log);
    send_message(agent, &log, agent->reply);
    strings_free(&log);
    drop_reply(agent);
    message_free(agent->requests);
    memmove(agent->requests, agent->requests + 1, --agent->request_count * sizeof *agent->requests);
    begin_request(agent);
}

static void begin_request(struct agent *agent)
{
    struct agents *agents = agent->agents;
    double takes_ms;

    if (agent->reply || agent->request_count == 0)
        return;
    agent->reply = xcalloc(1, sizeof *agent->reply);
    takes_ms = answers_begin(agents->answers, agent->node, agent->requests, model_now_ms(agents),
                             agent->reply);
    uv_update_time(agents->loop);
    uv_timer_start(&agent->work, on_work_done, (uint64_t)ceil(takes_ms / agents->options.speed), 0);
}

static void on_heartbeat(uv_timer_t *timer)
{
    struct agent *agent = timer->data;

    if (agent->agents->options.patient || uv_now(timer->loop) - agent->heard_ms < SILENCE_MAX_MS) {
        if (uv_now(timer->loop) - agent->quiet_since_ms >=
            (agent->request_count ? HEARTBEAT_BUSY_MS : HEARTBEAT_IDLE_MS))
            send_message(agent, NULL, &(struct message){.kind = MESSAGE_HEARTBEAT});
        return;
    }
    agent->agents->tally.gave_up++;
    end_agent(agent, STATUS_GAVE_UP, "railcheck-agent: the orchestrator was silent\n");
}

static void take_requests(struct agent *agent, const char *bytes, size_t length)
{
    struct message message;
    struct error err;
    int taken;

    capture(agent, "in", bytes, length);
    agent->agents->tally.bytes_received += (int64_t)length;
    buffer_add(&agent->input, bytes, length);
    if (agent->request_count == 0)
        agent->quiet_since_ms = uv_now(agent->agents->loop);
    while ((taken = message_take(&agent->input, &message, &err)) > 0) {
        if (message.kind == MESSAGE_HEARTBEAT || message.kind == MESSAGE_LOG)
            message_free(&message);
        else
            *APPEND(agent->requests, agent->request_count) = message;
    }
    if (agent->input.length == 0)
        buffer_free(&agent->input);
    if (taken < 0)
        end_agent(agent, STATUS_GAVE_UP, err.text);
    else
        begin_request(agent);
}

static void take_key(struct agent *agent, const char *bytes, size_t length)
{
    buffer_add(&agent->input, bytes, length);
    if (!memchr(bytes, '\n', length))
        return;
    if (!text_equal(agent->input.data, agent->agents->answer_line)) {
        end_agent(agent, 0, "");
        return;
    }
    buffer_free(&agent->input);
    agent->stage = STAGE_UPLOADING;
    send_line(agent, "railcheck-bootstrap: send x86_64");
}

/* Every node gets the same file, so only the first is kept and summed. */
static void take_upload(struct agent *agent, const char *bytes, size_t length)
{
    struct agents *agents = agent->agents;

    if (!agents->greeting)
        buffer_add(&agent->input, bytes, length);
    agent->uploaded_bytes += length;
    if (agent->uploaded_bytes < agents->upload_bytes)
        return;
    if (!agents->greeting)
        agents->greeting = greeting_for(agent->input.data, agent->input.length);
    buffer_free(&agent->input);
    send_line(agent, agents->greeting);
    agent->stage = STAGE_SERVING;
    agents->tally.logins++;
    agents->tally.last_login_ms = clock_now_ms();
    uv_timer_start(&agent->heartbeat, on_heartbeat, TICK_MS, TICK_MS);
}

static void on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    static char bytes[1 << 18];

    (void)handle, (void)suggested;
    *buffer = uv_buf_init(bytes, sizeof bytes);
}

static void on_read(uv_stream_t *stream, ssize_t length, const uv_buf_t *buffer)
{
    struct agent *agent = stream->data;

    if (length < 0)
        end_agent(agent, 0, "");
    if (length <= 0)
        return;
    agent->heard_ms = uv_now(stream->loop);
    if (agent->stage == STAGE_AWAITING_KEY)
        take_key(agent, buffer->base, (size_t)length);
    else if (agent->stage == STAGE_UPLOADING)
        take_upload(agent, buffer->base, (size_t)length);
    else
        take_requests(agent, buffer->base, (size_t)length);
}

/*
 * Makes one of a task's connections. The logs go to a second loopback address, which doubles the
 * ports to call from. A log that is to be dropped sends its line and its end in one packet.
 */
static int call(const struct step *step, const char *stream, const char *node, bool ends,
                struct error *err)
{
    struct sockaddr_in to = {
        AF_INET, htons((uint16_t)step->port), {htonl(INADDR_LOOPBACK + text_equal(stream, "log"))}};
    struct timeval limit = {CONNECT_LIMIT_S};
    char *line = xasprintf("%s %s %s\n", step->call_key, stream, node);
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) < 0 ||
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) < 0 ||
        connect(fd, (struct sockaddr *)&to, sizeof to) < 0 ||
        send(fd, line, strlen(line), ends ? MSG_MORE : 0) < 0 ||
        (ends && shutdown(fd, SHUT_WR) < 0)) {
        error_errno(err, errno, "%s cannot connect", node);
        if (fd >= 0)
            close(fd);
        fd = -1;
    }
    free(line);
    return fd;
}

/* Now and then it waits until the orchestrator has let go of one, so that they do not pile up. */
static int call_and_drop_logs(const struct step *step, struct error *err)
{
    for (size_t i = 0; i < step->nodes.count; i++) {
        int fd = call(step, "log", step->nodes.items[i], true, err);
        bool waits = i % 1024 == 1023 || i + 1 == step->nodes.count;
        int status = fd < 0 ? -1 : 0;

        if (status == 0 && waits && recv(fd, &(char){0}, 1, 0) < 0)
            status = error_errno(err, errno, "the orchestrator holds on to the logs");
        if (fd >= 0)
            close(fd);
        if (status < 0)
            return -1;
    }
    return 0;
}

static int start_agent(struct agents *agents, const struct step *step, const char *name,
                       struct error *err)
{
    int node = machine_named(agents->cluster, name), fd, log_fd = -1;
    struct agent *agent;

    if (node == UNKNOWN || agents->items[node].stage != STAGE_UNSTARTED)
        return error_set(err, "%s is no node of the fleet, or has had its task", name);
    if (!agents->options.drops_logs && (log_fd = call(step, "log", name, false, err)) < 0)
        return -1;
    if ((fd = call(step, "io", name, false, err)) < 0) {
        if (log_fd >= 0)
            close(log_fd);
        return -1;
    }
    agent = &agents->items[node];
    *agent = (struct agent){agents, node, STAGE_AWAITING_KEY, .log_fd = log_fd};
    uv_tcp_init(agents->loop, &agent->socket);
    uv_timer_init(agents->loop, &agent->work);
    uv_timer_init(agents->loop, &agent->heartbeat);
    agent->socket.data = agent->work.data = agent->heartbeat.data = agent;
    uv_tcp_open(&agent->socket, fd);
    uv_tcp_nodelay(&agent->socket, 1);
    uv_read_start((uv_stream_t *)&agent->socket, on_allocate, on_read);
    agents->running++;
    return 0;
}

int agents_launch(struct agents *agents, const struct step *step, void (*on_end)(void *user),
                  void *user, struct error *err)
{
    if (agents->answer_line)
        return error_set(err, "the fleet plays only one step");
    agents->answer_line = xasprintf("%s\n", step->answer_key);
    agents->upload_bytes = step->upload_bytes;
    agents->on_end = on_end;
    agents->user = user;
    if (agents->options.drops_logs && call_and_drop_logs(step, err) < 0)
        return -1;
    for (size_t i = 0; i < step->nodes.count; i++)
        if (start_agent(agents, step, step->nodes.items[i], err) < 0)
            return -1;
    return 0;
}

struct agents_tally agents_tally(const struct agents *agents)
{
    return agents->tally;
}

void agents_stop(struct agents *agents)
{
    for (int i = 0; i < agents->cluster->scenario.nodes; i++)
        end_agent(&agents->items[i], 0, "");
}

void agents_destroy(struct agents *agents)
{
    free(agents->answer_line);
    free(agents->greeting);
    free(agents->items);
    free(agents);
}
