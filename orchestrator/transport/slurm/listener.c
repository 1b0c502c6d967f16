#include "transport/slurm/listener.h"

#include <errno.h>
#include <openssl/crypto.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

#include "common/alloc.h"

enum {
    LINE_LIMIT = 320,
    OTHER_CALLERS_MAX = 64
};

struct caller {
    uv_tcp_t socket; /* first, so that whoever closes it frees the caller */
    struct slurm_listener *listener;
    TAILQ_ENTRY(caller) entry;
    char line[LINE_LIMIT + 1];
    size_t length;
};

struct slurm_listener {
    uv_tcp_t socket; /* first, likewise */
    struct slurm_address address;
    TAILQ_HEAD(, caller) silent; /* oldest first */
    size_t silent_count, silent_limit;
    slurm_call_fn *on_call;
    void *user;
};

static void on_closed(uv_handle_t *handle)
{
    free(handle);
}

void slurm_hang_up(uv_tcp_t *socket)
{
    if (socket)
        uv_close((uv_handle_t *)socket, on_closed);
}

static uv_tcp_t *stop_reading(struct caller *caller)
{
    TAILQ_REMOVE(&caller->listener->silent, caller, entry);
    caller->listener->silent_count--;
    uv_read_stop((uv_stream_t *)&caller->socket);
    return &caller->socket;
}

static void take_line(struct caller *caller)
{
    static const char *const streams[] = {
        [SLURM_STREAM_IO] = "io", [SLURM_STREAM_LOG] = "log", NULL};
    const struct slurm_listener *listener = caller->listener;
    char *rest = caller->line;
    const char *key = strsep(&rest, " "), *name = strsep(&rest, " "), *node = strsep(&rest, "\n");
    int stream = node ? names_find(streams, name) : -1;

    if (stream >= 0 && strlen(key) == SLURM_KEY_DIGITS &&
        CRYPTO_memcmp(key, listener->address.call_key, SLURM_KEY_DIGITS) == 0)
        listener->on_call(listener->user, node, (enum slurm_stream)stream, stop_reading(caller));
    else
        slurm_hang_up(stop_reading(caller));
}

static void on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    struct caller *caller = (struct caller *)handle;

    (void)suggested;
    *buffer = uv_buf_init(caller->line + caller->length, (unsigned)(LINE_LIMIT - caller->length));
}

/* A full line gives libuv no room, which it reports as an error. */
static void on_read(uv_stream_t *stream, ssize_t length, const uv_buf_t *buffer)
{
    struct caller *caller = (struct caller *)stream;

    if (length < 0)
        slurm_hang_up(stop_reading(caller));
    else if (memchr(buffer->base, '\n', (size_t)length))
        take_line(caller);
    else
        caller->length += (size_t)length;
}

static void on_connection(uv_stream_t *server, int status)
{
    struct slurm_listener *listener = (struct slurm_listener *)server;
    struct caller *caller;

    if (status < 0)
        return;
    if (listener->silent_count == listener->silent_limit)
        slurm_hang_up(stop_reading(TAILQ_FIRST(&listener->silent)));
    caller = xcalloc(1, sizeof *caller);
    caller->listener = listener;
    TAILQ_INSERT_TAIL(&listener->silent, caller, entry);
    listener->silent_count++;
    uv_tcp_init(server->loop, &caller->socket);
    if (uv_accept(server, (uv_stream_t *)&caller->socket) < 0 ||
        uv_read_start((uv_stream_t *)&caller->socket, on_allocate, on_read) < 0)
        slurm_hang_up(stop_reading(caller));
}

/* Returns a listening socket, or -1 with errno set. */
static int listen_at(int port)
{
    struct sockaddr_in6 both = {.sin6_family = AF_INET6, .sin6_port = htons((uint16_t)port)};
    struct sockaddr_in old = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
    int fd = socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0), status;
    bool has_ipv6 = fd >= 0;

    if (has_ipv6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    else if ((fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) < 0)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    status = has_ipv6 ? bind(fd, (struct sockaddr *)&both, sizeof both)
                      : bind(fd, (struct sockaddr *)&old, sizeof old);
    if (status == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    status = errno;
    close(fd);
    errno = status;
    return -1;
}

static int start_listening(struct slurm_listener *listener, struct port_range ports,
                           struct error *err)
{
    struct sockaddr_in6 bound = {0}; /* The port is at the same place in both families. */
    int fd = -1, code;

    for (int port = ports.first; fd < 0 && port <= ports.last; port++)
        fd = listen_at(port);
    if (fd < 0)
        return error_errno(err, errno, "cannot listen at a port of SrunPortRange (%d-%d)",
                           ports.first, ports.last);
    if ((code = uv_tcp_open(&listener->socket, fd)) < 0)
        close(fd);
    else if ((code = uv_listen((uv_stream_t *)&listener->socket, SOMAXCONN, on_connection)) == 0)
        code =
            uv_tcp_getsockname(&listener->socket, (struct sockaddr *)&bound, &(int){sizeof bound});
    listener->address.port = ntohs(bound.sin6_port);
    return code < 0 ? error_set(err, "cannot listen: %s", uv_strerror(code)) : 0;
}

static int make_key(char *key, struct error *err)
{
    unsigned char bytes[SLURM_KEY_DIGITS / 2];
    int code = uv_random(NULL, NULL, bytes, sizeof bytes, 0, NULL);

    if (code < 0)
        return error_set(err, "cannot make a key: %s", uv_strerror(code));
    for (size_t i = 0; i < sizeof bytes; i++)
        snprintf(key + 2 * i, 3, "%02x", bytes[i]);
    return 0;
}

int slurm_listener_open(uv_loop_t *loop, const struct slurm_job *job, slurm_call_fn *on_call,
                        void *user, struct slurm_listener **out, struct error *err)
{
    struct slurm_listener *listener = xcalloc(1, sizeof *listener);

    uv_tcp_init(loop, &listener->socket);
    TAILQ_INIT(&listener->silent);
    listener->silent_limit = job->nodes.count * SLURM_STREAM_COUNT + OTHER_CALLERS_MAX;
    listener->on_call = on_call;
    listener->user = user;
    if (make_key(listener->address.call_key, err) < 0 ||
        make_key(listener->address.answer_key, err) < 0 ||
        start_listening(listener, job->ports, err) < 0) {
        slurm_listener_close(listener);
        return -1;
    }
    *out = listener;
    return 0;
}

const struct slurm_address *slurm_listener_address(const struct slurm_listener *listener)
{
    return &listener->address;
}

void slurm_listener_close(struct slurm_listener *listener)
{
    if (!listener)
        return;
    while (!TAILQ_EMPTY(&listener->silent))
        slurm_hang_up(stop_reading(TAILQ_FIRST(&listener->silent)));
    slurm_hang_up(&listener->socket);
}
