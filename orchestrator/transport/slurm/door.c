#include "transport/slurm/door.h"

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
    STRANGERS_MAX = 64
};

struct caller {
    uv_tcp_t socket; /* first, so that whoever closes it frees the caller */
    struct slurm_door *door;
    TAILQ_ENTRY(caller) entry;
    char line[LINE_LIMIT + 1];
    size_t length;
};

struct slurm_door {
    uv_tcp_t listener; /* first, likewise */
    struct slurm_door_address address;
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

static uv_tcp_t *let_go(struct caller *caller)
{
    TAILQ_REMOVE(&caller->door->silent, caller, entry);
    caller->door->silent_count--;
    uv_read_stop((uv_stream_t *)&caller->socket);
    return &caller->socket;
}

static void take_line(struct caller *caller)
{
    static const char *const streams[] = {
        [SLURM_STREAM_IO] = "io", [SLURM_STREAM_LOG] = "log", NULL};
    const struct slurm_door *door = caller->door;
    char *rest = caller->line;
    const char *key = strsep(&rest, " "), *name = strsep(&rest, " "), *node = strsep(&rest, "\n");
    int stream = node ? names_find(streams, name) : -1;

    if (stream >= 0 && strlen(key) == SLURM_KEY_DIGITS &&
        CRYPTO_memcmp(key, door->address.call_key, SLURM_KEY_DIGITS) == 0)
        door->on_call(door->user, node, (enum slurm_stream)stream, let_go(caller));
    else
        slurm_hang_up(let_go(caller));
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
        slurm_hang_up(let_go(caller));
    else if (memchr(buffer->base, '\n', (size_t)length))
        take_line(caller);
    else
        caller->length += (size_t)length;
}

static void on_connection(uv_stream_t *listener, int status)
{
    struct slurm_door *door = (struct slurm_door *)listener;
    struct caller *caller;

    if (status < 0)
        return;
    if (door->silent_count == door->silent_limit)
        slurm_hang_up(let_go(TAILQ_FIRST(&door->silent)));
    caller = xcalloc(1, sizeof *caller);
    caller->door = door;
    TAILQ_INSERT_TAIL(&door->silent, caller, entry);
    door->silent_count++;
    uv_tcp_init(listener->loop, &caller->socket);
    if (uv_accept(listener, (uv_stream_t *)&caller->socket) < 0 ||
        uv_read_start((uv_stream_t *)&caller->socket, on_allocate, on_read) < 0)
        slurm_hang_up(let_go(caller));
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

static int start_listening(struct slurm_door *door, struct port_range ports, struct error *err)
{
    struct sockaddr_in6 bound = {0}; /* The port is at the same place in both families. */
    int fd = -1, code;

    for (int port = ports.first; fd < 0 && port <= ports.last; port++)
        fd = listen_at(port);
    if (fd < 0)
        return error_errno(err, errno, "cannot listen at a port of SrunPortRange (%d-%d)",
                           ports.first, ports.last);
    if ((code = uv_tcp_open(&door->listener, fd)) < 0)
        close(fd);
    else if ((code = uv_listen((uv_stream_t *)&door->listener, SOMAXCONN, on_connection)) == 0)
        code = uv_tcp_getsockname(&door->listener, (struct sockaddr *)&bound, &(int){sizeof bound});
    door->address.port = ntohs(bound.sin6_port);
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

int slurm_door_open(uv_loop_t *loop, const struct slurm_job *job, slurm_call_fn *on_call,
                    void *user, struct slurm_door **out, struct error *err)
{
    struct slurm_door *door = xcalloc(1, sizeof *door);

    uv_tcp_init(loop, &door->listener);
    TAILQ_INIT(&door->silent);
    door->silent_limit = job->nodes.count * SLURM_STREAM_COUNT + STRANGERS_MAX;
    door->on_call = on_call;
    door->user = user;
    if (make_key(door->address.call_key, err) < 0 || make_key(door->address.answer_key, err) < 0 ||
        start_listening(door, job->ports, err) < 0) {
        slurm_door_close(door);
        return -1;
    }
    *out = door;
    return 0;
}

const struct slurm_door_address *slurm_door_address(const struct slurm_door *door)
{
    return &door->address;
}

void slurm_door_close(struct slurm_door *door)
{
    if (!door)
        return;
    while (!TAILQ_EMPTY(&door->silent))
        slurm_hang_up(let_go(TAILQ_FIRST(&door->silent)));
    slurm_hang_up(&door->listener);
}
