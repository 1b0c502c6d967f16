/* Carries a link over the two connections that its task in the job step has made. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "transport/slurm/command.h"
#include "transport/slurm/step.h"
#include "transport/stream.h"

static void write_input(void *carrier, const char *bytes, size_t length)
{
    struct slurm_task *task = carrier;

    stream_write((uv_stream_t *)task->sockets[SLURM_STREAM_IO], bytes, length);
}

static void on_input_ended(uv_shutdown_t *request, int status)
{
    (void)status;
    free(request);
}

static void end_input(void *carrier)
{
    struct slurm_task *task = carrier;
    uv_shutdown_t *request = xcalloc(1, sizeof *request);

    if (uv_shutdown(request, (uv_stream_t *)task->sockets[SLURM_STREAM_IO], on_input_ended) < 0)
        free(request);
}

static void take_log(struct slurm_task *task, const char *bytes, size_t length)
{
    size_t logged = task->log_is_over ? 0 : strnlen(bytes, length);

    for (size_t i = logged, kept = strlen(task->ending); i < length; i++) {
        task->log_is_over = true;
        if (bytes[i] && kept < sizeof task->ending - 1)
            task->ending[kept++] = bytes[i];
    }
    if (logged)
        link_take_log(task->link, bytes, logged);
}

static void conclude(struct slurm_task *task)
{
    if (text_equal(task->ending, SLURM_TASK_ENDED))
        link_fail(task->link, TROUBLE_JOB_ENDED, "Slurm ended its task");
    else if (*task->ending)
        bootstrap_take_exit(task->link, (int)strtol(task->ending, NULL, 10), NULL);
    else
        link_fail(task->link, TROUBLE_JOB_ENDED,
                  "connection lost: its task was killed, or the node went down");
}

static void on_read(uv_stream_t *stream, ssize_t length, const uv_buf_t *buffer)
{
    struct slurm_task *task = stream->data;

    if (length < 0) {
        uv_read_stop(stream);
        if (++task->ended_streams == SLURM_STREAM_COUNT)
            conclude(task);
    } else if (length > 0 && stream == (uv_stream_t *)task->sockets[SLURM_STREAM_IO]) {
        link_take_output(task->link, buffer->base, (size_t)length);
    } else if (length > 0) {
        take_log(task, buffer->base, (size_t)length);
    }
    free(buffer->base);
}

/* The bootstrap asks for its upload at once, so this is what takes a place in the fanout. */
static void start_reading(void *argument)
{
    struct slurm_task *task = argument;

    for (int i = 0; i < SLURM_STREAM_COUNT; i++) {
        task->sockets[i]->data = task;
        uv_read_start((uv_stream_t *)task->sockets[i], stream_allocate, on_read);
    }
}

static void note_address(struct link *link, const uv_tcp_t *socket)
{
    struct sockaddr_in6 peer = {0};

    if (uv_tcp_getpeername(socket, (struct sockaddr *)&peer, &(int){sizeof peer}) < 0)
        snprintf(link->address, sizeof link->address, "%s", link->host);
    else if (peer.sin6_family == AF_INET)
        uv_ip4_name((struct sockaddr_in *)&peer, link->address, sizeof link->address);
    else if (IN6_IS_ADDR_V4MAPPED(&peer.sin6_addr))
        uv_inet_ntop(AF_INET, &peer.sin6_addr.s6_addr32[3], link->address, sizeof link->address);
    else
        uv_ip6_name(&peer, link->address, sizeof link->address);
}

void slurm_task_begin(struct slurm_task *task, const char *answer_key)
{
    char *line = xasprintf("%s\n", answer_key);

    uv_tcp_nodelay(task->sockets[SLURM_STREAM_IO], 1);
    note_address(task->link, task->sockets[SLURM_STREAM_IO]);
    write_input(task, line, strlen(line));
    free(line);
    link_set_phase(task->link, TROUBLE_SLOW, "waiting for its task to make a folder");
    link_wait(task->link, &task->link->transport->logins, start_reading, task);
}

static void *start(struct link *link)
{
    struct slurm_task *task = xcalloc(1, sizeof *task);

    task->link = link;
    uv_idle_init(link->transport->loop, &task->lifetime);
    task->lifetime.data = task;
    slurm_step_join(task);
    return task;
}

static void on_closed(uv_handle_t *handle)
{
    free(handle->data);
}

static void stop(void *carrier)
{
    struct slurm_task *task = carrier;

    slurm_step_leave(task);
    uv_close((uv_handle_t *)&task->lifetime, on_closed);
}

const struct carrier_ops carrier_slurm = {start, write_input, end_input, stop, SLURM_STREAM_COUNT};
