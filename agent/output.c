#include "agent/output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "protocol/frames.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int stream_fd = -1;
static int stream_errno;
static bool framed;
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
static int send_and_free(struct buffer *bytes, struct error *err)
{
    int errnum;

    if (framed)
        frames_encode(bytes);
    pthread_mutex_lock(&lock);
    for (size_t sent = 0; sent < bytes->length && !stream_errno;) {
        ssize_t count = write(stream_fd, bytes->data + sent,
                              MIN(bytes->length - sent, framed ? FRAME_BYTES_MAX : SIZE_MAX));

        if (count >= 0)
            sent += (size_t)count;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){stream_fd, POLLOUT, 0}, 1, HEARTBEAT_MS);
        else if (errno != EINTR)
            stream_errno = errno;
    }
    errnum = stream_errno;
    pthread_mutex_unlock(&lock);
    buffer_free(bytes);
    return errnum ? error_errno(err, errnum, "cannot write to the orchestrator") : 0;
}

int output_send_line(const char *line, struct error *err)
{
    struct buffer bytes = {0};

    buffer_printf(&bytes, "%s\n", line);
    return send_and_free(&bytes, err);
}

int output_send(const struct message *message, struct error *err)
{
    struct buffer bytes = {0};

    message_encode(message, &bytes);
    return send_and_free(&bytes, err);
}

void output_copy_log(int fd)
{
    log_fd = fd;
}

void agent_log(const char *format, ...)
{
    struct message message;
    struct error ignored; /* The next heartbeat meets the same failure. */
    va_list args;

    message_init(&message, MESSAGE_LOG);
    va_start(args, format);
    message.body.note.text = xvasprintf(format, args);
    va_end(args);
    if (log_fd >= 0)
        dprintf(log_fd, "%s\n", message.body.note.text);
    output_send(&message, &ignored);
    message_free(&message);
}
