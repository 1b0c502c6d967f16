#include "transport/ssh/socket.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/alloc.h"

struct watch {
    uv_poll_t poll;
    int fd, events;
    struct watch *output; /* NULL where `fd` is written too */
    watch_fn *on_ready;
    void *user;
};

struct watch *watch_create(uv_loop_t *loop, int fd)
{
    struct watch *watch = xcalloc(1, sizeof *watch);

    if (uv_poll_init(loop, &watch->poll, fd) < 0) {
        close(fd);
        free(watch);
        return NULL;
    }
    watch->poll.data = watch;
    watch->fd = fd;
    return watch;
}

struct watch *watch_create_split(uv_loop_t *loop, int fd, int output_fd)
{
    struct watch *watch = watch_create(loop, fd), *output = watch_create(loop, output_fd);

    if (watch && output) {
        watch->output = output;
        return watch;
    }
    watch_close(watch);
    watch_close(output);
    return NULL;
}

int watch_output_fd(const struct watch *watch)
{
    return watch->output ? watch->output->fd : watch->fd;
}

int watch_fd(const struct watch *watch)
{
    return watch->fd;
}

static void on_poll(uv_poll_t *poll, int status, int events)
{
    struct watch *watch = poll->data;

    (void)events;
    if (status < 0)
        watch->events = 0; /* libuv stops watching after an error. */
    watch->on_ready(watch->user);
}

static void poll_for(struct watch *watch, int events, watch_fn *on_ready, void *user)
{
    watch->on_ready = on_ready;
    watch->user = user;
    if (events != watch->events)
        uv_poll_start(&watch->poll, events, on_poll);
    watch->events = events;
}

void watch_for(struct watch *watch, int events, watch_fn *on_ready, void *user)
{
    if (watch->output)
        poll_for(watch->output, events & UV_WRITABLE, on_ready, user);
    poll_for(watch, watch->output ? events & UV_READABLE : events, on_ready, user);
}

static void on_closed(uv_handle_t *handle)
{
    free(handle->data);
}

static void close_one(struct watch *watch)
{
    if (!watch)
        return;
    uv_close((uv_handle_t *)&watch->poll, on_closed);
    close(watch->fd);
}

void watch_close(struct watch *watch)
{
    close_one(watch ? watch->output : NULL);
    close_one(watch);
}

int local_socket_connect(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int fd;

    if (strlen(path) >= sizeof address.sun_path) {
        errno = ENOENT;
        return -1;
    }
    memcpy(address.sun_path, path, strlen(path));
    fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) == 0)
        return fd;
    close(fd);
    return -1;
}

bool local_socket_is_dead(const char *path)
{
    int fd = local_socket_connect(path);

    if (fd < 0)
        return errno != EAGAIN && errno != EMFILE && errno != ENFILE;
    close(fd);
    return false;
}
