#include "agent/output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/clock.h"
#include "protocol/frames.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int stream_fd = -1;
static int stream_errno;
static bool framed;
static struct buffer unsent;
static int replies_owed;
static int64_t quiet_since_ms; /* the last write, or the request that ended an idle time */
static int log_fd = -1;

int output_open(struct error *err)
{
    framed = getenv(FRAMES_VARIABLE) != NULL;
    unsetenv(FRAMES_VARIABLE);
    stream_fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (stream_fd < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return error_errno(err, errno, "cannot take standard output");
    return 0;
}

/* A write that blocks for good stops the pulse, so the supervisor holds its deadline. */
static int flush_and_unlock(struct error *err)
{
    int errnum;

    if (framed)
        frames_encode(&unsent);
    for (size_t sent = 0; sent < unsent.length && !stream_errno;) {
        ssize_t count = write(stream_fd, unsent.data + sent,
                              MIN(unsent.length - sent, framed ? FRAME_BYTES_MAX : SIZE_MAX));

        if (count >= 0)
            sent += (size_t)count;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){stream_fd, POLLOUT, 0}, 1, TICK_MS);
        else if (errno != EINTR)
            stream_errno = errno;
    }
    errnum = stream_errno;
    if (unsent.length)
        quiet_since_ms = clock_now_ms();
    buffer_free(&unsent);
    pthread_mutex_unlock(&lock);
    return errnum ? error_errno(err, errnum, "cannot write to the orchestrator") : 0;
}

int output_send_line(const char *line, struct error *err)
{
    pthread_mutex_lock(&lock);
    buffer_printf(&unsent, "%s\n", line);
    return flush_and_unlock(err);
}

void output_owe_reply(void)
{
    pthread_mutex_lock(&lock);
    if (replies_owed++ == 0)
        quiet_since_ms = clock_now_ms();
    pthread_mutex_unlock(&lock);
}

int output_reply(const struct message *reply, struct error *err)
{
    pthread_mutex_lock(&lock);
    replies_owed--;
    message_encode(reply, &unsent);
    return flush_and_unlock(err);
}

int output_tick(struct error *err)
{
    /* The write to a reader that has gone tells why it fails. */
    bool hung_up = poll(&(struct pollfd){stream_fd, 0, 0}, 1, 0) > 0;
    int period_ms;

    pthread_mutex_lock(&lock);
    period_ms = replies_owed ? HEARTBEAT_BUSY_MS : HEARTBEAT_IDLE_MS;
    if (!unsent.length && (hung_up || clock_now_ms() - quiet_since_ms >= period_ms))
        message_encode(&(struct message){.kind = MESSAGE_HEARTBEAT}, &unsent);
    return flush_and_unlock(err);
}

void output_copy_log(int fd)
{
    log_fd = fd;
}

void agent_log(const char *format, ...)
{
    struct message message;
    va_list args;

    message_init(&message, MESSAGE_LOG);
    va_start(args, format);
    message.body.note.text = xvasprintf(format, args);
    va_end(args);
    if (log_fd >= 0)
        dprintf(log_fd, "%s\n", message.body.note.text);
    pthread_mutex_lock(&lock);
    message_encode(&message, &unsent);
    pthread_mutex_unlock(&lock);
    message_free(&message);
}
