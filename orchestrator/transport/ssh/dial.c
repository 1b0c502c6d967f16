#include "transport/ssh/dial.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/alloc.h"
#include "transport/ssh/jump_host.h"

enum {
    BUSY_MASTER_MS = 20,
    BEFORE_BANNER_LIMIT = 8192,
    OTHER_TEXT_SHOWN = 60
};

struct query {
    char host[NI_MAXHOST];
    int port, family, fd;
};

static void resolve(const char *host, int port, int family, int flags, struct addresses *out)
{
    struct addrinfo hints = {.ai_family = family, .ai_socktype = SOCK_STREAM, .ai_flags = flags};
    struct addrinfo *found;
    char service[16];

    snprintf(service, sizeof service, "%d", port);
    memset(out, 0, sizeof *out);
    out->status = getaddrinfo(host, service, &hints, &found);
    if (out->status)
        return;
    for (const struct addrinfo *at = found; at && out->count < ADDRESS_LIMIT; at = at->ai_next)
        if (at->ai_addrlen <= sizeof(union address))
            memcpy(&out->items[out->count++], at->ai_addr, at->ai_addrlen);
    freeaddrinfo(found);
}

static void *answer(void *argument)
{
    struct query query = *(struct query *)argument;
    struct addresses addresses;

    free(argument);
    resolve(query.host, query.port, query.family, 0, &addresses);
    send(query.fd, &addresses, sizeof addresses, MSG_NOSIGNAL);
    close(query.fd);
    return NULL;
}

/*
 * Returns a socket on which one struct addresses will arrive, or -1. Each query has a thread that
 * nothing waits for: libuv's pool runs two at a time, and holds the loop open for a hung one.
 */
static int resolver_start(const char *host, int port, int family, struct error *err)
{
    struct query *query;
    sigset_t all, before;
    pthread_t thread;
    int ends[2], status;

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno(err, errno, "cannot open a socket");
    query = xcalloc(1, sizeof *query);
    *query = (struct query){.port = port, .family = family, .fd = ends[1]};
    snprintf(query->host, sizeof query->host, "%s", host);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    status = pthread_create(&thread, NULL, answer, query);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (status) {
        close(ends[0]);
        close(ends[1]);
        free(query);
        return error_errno(err, status, "cannot start a thread");
    }
    pthread_detach(thread);
    return ends[0];
}

static void try_next_address(void *argument);
static void ask_for_tunnel(void *argument);

void dial_free(struct dial *dial)
{
    watch_close(dial->socket);
    dial->socket = NULL;
    tunnel_close(&dial->tunnel);
    buffer_free(&dial->received);
    free(dial->other_text);
    dial->other_text = NULL;
    dial->skipped = 0;
}

static void note_error(struct dial *dial, int error_number)
{
    /* A refusal shows that the node is there, which says more than a missing route for IPv6. */
    if (dial->error_number != ECONNREFUSED)
        dial->error_number = error_number;
}

static void fail_to_connect(struct dial *dial)
{
    struct ssh_login *login = dial->login;
    int number = dial->error_number, port = login->settings->port;

    if (number == ECONNREFUSED)
        link_fail(&login->link, FAILURE_REFUSED, "connection refused on port %d", port);
    else if (number == ETIMEDOUT)
        link_fail(&login->link, FAILURE_SILENT, "timed out while connecting to port %d", port);
    else if (number == EMFILE || number == ENFILE || number == ENOMEM || number == ENOBUFS)
        link_fail(&login->link, FAILURE_LOCAL, "cannot open a socket: %s", strerror(number));
    else
        link_fail(&login->link, FAILURE_NO_ROUTE, "no route to %s: %s", login->link.address,
                  strerror(number));
}

static void dial_again(struct dial *dial)
{
    dial_free(dial);
    dial->next--;
    link_set_phase(&dial->login->link, FAILURE_DROPPED, DROPPED_PHASE);
    link_retry(&dial->login->link, dial->login->jump_host ? ask_for_tunnel : try_next_address,
               dial);
}

static void on_place(void *argument)
{
    struct dial *dial = argument;
    char byte;
    ssize_t got = recv(watch_fd(dial->socket), &byte, 1, MSG_PEEK);

    /* A long wait for the place outlasts the server's LoginGraceTime. */
    if (got == 0 || (got < 0 && errno != EAGAIN))
        dial_again(dial);
    else
        dial->on_connected(dial->user);
}

static void note_other_text(struct dial *dial)
{
    const char *text = buffer_text(&dial->received);
    size_t length = strcspn(text, "\r\n");

    if (dial->other_text || !dial->received.length || server_is_busy(text) ||
        strncmp(text, "SSH-", dial->received.length < 4 ? dial->received.length : 4) == 0)
        return;
    dial->other_text = xstrndup(text, length < OTHER_TEXT_SHOWN ? length : OTHER_TEXT_SHOWN);
    link_set_phase(&dial->login->link, FAILURE_NOT_SSH,
                   "waiting for the banner of what is not an SSH server: it said \"%s\"",
                   dial->other_text);
}

/* A server may send other lines first. */
static bool has_banner(struct dial *dial)
{
    struct buffer *received = &dial->received;

    while (received->length) {
        const char *newline = memchr(received->data, '\n', received->length);

        note_other_text(dial);
        if (!newline)
            break;
        if (text_starts_with(received->data, "SSH-"))
            return true;
        dial->skipped += (size_t)(newline - received->data) + 1;
        buffer_consume(received, (size_t)(newline - received->data) + 1);
    }
    return false;
}

static void on_readable(void *user)
{
    struct dial *dial = user;
    struct ssh_login *login = dial->login;
    char block[1024];
    ssize_t got = recv(watch_fd(dial->socket), block, sizeof block, 0);

    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (got > 0)
        buffer_add(&dial->received, block, (size_t)got);
    if (has_banner(dial)) {
        watch_for(dial->socket, 0, NULL, NULL);
        link_wait(&login->link, &login->link.transport->logins, on_place, dial);
    } else if (dial->skipped + dial->received.length > BEFORE_BANNER_LIMIT ||
               (got <= 0 && dial->other_text)) {
        link_fail(&login->link, FAILURE_NOT_SSH, "not an SSH server on port %d: it said \"%s\"",
                  login->settings->port, dial->other_text ? dial->other_text : "SSH-...");
    } else if (got <= 0) {
        dial_again(dial);
    } else {
        watch_for(dial->socket, UV_READABLE, on_readable, dial);
    }
}

static void wait_for_banner(struct dial *dial)
{
    if (!dial->login->link.retries)
        link_set_phase(&dial->login->link, FAILURE_SILENT, "waiting for the SSH banner on port %d",
                       dial->login->settings->port);
    watch_for(dial->socket, UV_READABLE, on_readable, dial);
}

static void on_tunnel_answer(void *user)
{
    struct dial *dial = user;
    enum tunnel_answer answer = tunnel_read_answer(&dial->tunnel);

    if (answer == TUNNEL_PENDING)
        return;
    watch_for(dial->tunnel.control, 0, NULL, NULL);
    if (answer == TUNNEL_OPEN)
        wait_for_banner(dial);
    else if (answer == TUNNEL_REFUSED)
        jump_host_fail_refused(dial->login);
    else
        link_fail(&dial->login->link, FAILURE_JUMP, "the ssh to the jump host %s hung up",
                  dial->login->jump_host->name);
}

static void ask_for_tunnel(void *argument)
{
    struct dial *dial = argument;
    struct ssh_login *login = dial->login;
    int number = tunnel_ask(&dial->tunnel, login->client->loop, login->jump_host->socket,
                            login->hostname, login->settings->port, &dial->socket);

    if (number == EAGAIN) {
        dial_free(dial);
        link_later(&login->link, BUSY_MASTER_MS, ask_for_tunnel, dial);
    } else if (number) {
        link_fail(&login->link, FAILURE_JUMP, "cannot use the ssh to the jump host %s: %s",
                  login->jump_host->name, strerror(number));
    } else {
        watch_for(dial->tunnel.control, UV_READABLE, on_tunnel_answer, dial);
    }
}

static void on_writable(void *user)
{
    struct dial *dial = user;
    int number = 0;
    socklen_t size = sizeof number;

    getsockopt(watch_fd(dial->socket), SOL_SOCKET, SO_ERROR, &number, &size);
    if (number == ECONNRESET || number == EPIPE) {
        dial_again(dial);
    } else if (number) {
        note_error(dial, number);
        try_next_address(dial);
    } else {
        wait_for_banner(dial);
    }
}

/* Returns 0 or an errno. */
static int start_connecting(struct dial *dial, const union address *address)
{
    struct ssh_login *login = dial->login;
    socklen_t size = address->any.sa_family == AF_INET ? sizeof address->v4 : sizeof address->v6;
    int on = 1, fd;

    getnameinfo(&address->any, size, login->link.address, sizeof login->link.address, NULL, 0,
                NI_NUMERICHOST);
    fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return errno;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
    dial->socket = watch_create(login->client->loop, fd);
    if (!dial->socket)
        return ENOMEM;
    if (connect(fd, &address->any, size) < 0 && errno != EINPROGRESS)
        return errno;
    if (!login->link.retries)
        link_set_phase(&login->link, FAILURE_SILENT, "connecting to %s port %d",
                       login->link.address, login->settings->port);
    watch_for(dial->socket, UV_WRITABLE, on_writable, dial);
    return 0;
}

static void give_up_on_address(void *argument)
{
    note_error(argument, ETIMEDOUT);
    try_next_address(argument);
}

/* The addresses share the time that is left, so that a silent one cannot hide the next. */
static void try_next_address(void *argument)
{
    struct dial *dial = argument;
    struct link *link = &dial->login->link;

    while (dial->next < dial->addresses.count) {
        int left = dial->addresses.count - dial->next, number;

        dial_free(dial);
        number = start_connecting(dial, &dial->addresses.items[dial->next++]);
        if (number == 0) {
            deadline_pause(&link->step_timer);
            if (left > 1)
                link_later(link, deadline_left_ms(&link->deadline) / left, give_up_on_address,
                           dial);
            return;
        }
        note_error(dial, number);
    }
    fail_to_connect(dial);
}

static void on_resolved(void *user)
{
    struct dial *dial = user;
    struct ssh_login *login = dial->login;

    if (recv(watch_fd(dial->socket), &dial->addresses, sizeof dial->addresses, 0) <= 0)
        dial->addresses.status = EAI_SYSTEM;
    link_leave(&login->link);
    if (dial->addresses.status)
        link_fail(&login->link, FAILURE_NAME, "the name %s does not resolve: %s", login->hostname,
                  gai_strerror(dial->addresses.status));
    else
        try_next_address(dial);
}

static void resolve_name(void *argument)
{
    struct dial *dial = argument;
    struct ssh_login *login = dial->login;
    struct error err = {"cannot watch a socket"};
    int fd = resolver_start(login->hostname, login->settings->port, login->settings->address_family,
                            &err);

    dial->socket = fd < 0 ? NULL : watch_create(login->client->loop, fd);
    if (dial->socket)
        watch_for(dial->socket, UV_READABLE, on_resolved, dial);
    else
        link_fail(&login->link, FAILURE_LOCAL, "%s", err.text);
}

void dial_start(struct dial *dial)
{
    struct ssh_login *login = dial->login;

    if (login->jump_host) {
        snprintf(login->link.address, sizeof login->link.address, "%s", login->hostname);
        link_set_phase(&login->link, FAILURE_SILENT, "connecting through %s to port %d",
                       login->jump_host->name, login->settings->port);
        link_later(&login->link, 0, ask_for_tunnel, dial);
        return;
    }
    link_set_phase(&login->link, FAILURE_NAME, "resolving %s", login->hostname);
    resolve(login->hostname, login->settings->port, login->settings->address_family, AI_NUMERICHOST,
            &dial->addresses);
    if (dial->addresses.status == 0)
        link_later(&login->link, 0, try_next_address, dial);
    else
        link_wait(&login->link, &login->client->name_queries, resolve_name, dial);
}
