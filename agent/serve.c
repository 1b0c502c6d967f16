#include "agent/serve.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/connection.h"
#include "agent/output.h"
#include "agent/self.h"
#include "agent/supervisor.h"
#include "agent/vnic/root_helper.h"
#include "agent/worker.h"
#include "common/clock.h"

struct input {
    int fd;
    struct buffer bytes;
    int64_t heard_ms;
    bool ended;
};

/* Leaves /dev/null as standard input, so that no child can eat a request. */
static int take_input(struct input *input, struct error *err)
{
    int null = open("/dev/null", O_RDONLY | O_CLOEXEC);

    if (null < 0)
        return error_errno(err, errno, "cannot open /dev/null");
    input->fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    if (input->fd < 0 || dup2(null, STDIN_FILENO) < 0)
        return error_errno(err, errno, "cannot take standard input");
    close(null);
    return 0;
}

static int greet(struct error *err)
{
    char *greeting;
    int status;

    if (self_greeting(&greeting, err) < 0)
        return -1;
    status = output_send_line(greeting, err);
    free(greeting);
    return status;
}

static int pass_on_requests(struct input *input, struct error *err)
{
    struct message message;
    int taken;

    while ((taken = message_take(&input->bytes, &message, err)) > 0) {
        if (message.kind == MESSAGE_HEARTBEAT || message.kind == MESSAGE_LOG) {
            message_free(&message);
            continue;
        }
        output_owe_reply();
        if (worker_submit(&message, err) < 0)
            return -1;
    }
    return taken < 0 ? error_prefix(err, "cannot understand the input") : 0;
}

/* An orchestrator that is slow or stopped may come back, so silence alone is borne for long. */
static int check_silence(const struct input *input, struct error *err)
{
    int64_t silent_ms = clock_now_ms() - input->heard_ms;

    if (silent_ms >= SILENCE_MAX_MS)
        return error_set(err, "the orchestrator was silent for %d s", SILENCE_MAX_MS / 1000);
    if (silent_ms >= SILENCE_CUT_OFF_MS &&
        connection_is_dead(input->fd, getenv("SSH_CONNECTION"), "/proc/net"))
        return error_set(err, "the orchestrator's machine no longer answers");
    return 0;
}

static int receive(struct input *input, int timeout_ms, struct error *err)
{
    char chunk[16384];
    ssize_t count;

    if (poll(&(struct pollfd){input->fd, POLLIN, 0}, 1, timeout_ms) <= 0)
        return check_silence(input, err);
    count = read(input->fd, chunk, sizeof chunk);
    if (count < 0 && (errno == EINTR || errno == EAGAIN))
        return 0;
    if (count < 0)
        return error_errno(err, errno, "cannot read from the orchestrator");
    input->ended = count == 0;
    input->heard_ms = clock_now_ms();
    buffer_add(&input->bytes, chunk, (size_t)count);
    return pass_on_requests(input, err);
}

int serve(struct error *err)
{
    struct input input = {.heard_ms = clock_now_ms()};
    int64_t tick_ms = input.heard_ms + TICK_MS;
    int status = 0;

    if (take_input(&input, err) < 0 || output_open(err) < 0 || greet(err) < 0 ||
        worker_start(err) < 0)
        return -1;
    while (status == 0 && !input.ended) {
        int64_t now_ms = clock_now_ms();

        if (now_ms < tick_ms) {
            status = receive(&input, (int)(tick_ms - now_ms), err);
        } else {
            supervisor_pulse();
            status = output_tick(err);
            tick_ms = clock_now_ms() + TICK_MS;
        }
    }
    root_helper_release();
    buffer_free(&input.bytes);
    return status;
}
