#include "transport/dial.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "transport/bastion.h"

enum {
    BUSY_MASTER_MS = 20
};

static void try_next_address(void *argument);
static void ask_for_tunnel(void *argument);

static void hang_up(struct dial *dial)
{
    watch_close(dial->socket);
    dial->socket = NULL;
    tunnel_close(&dial->tunnel);
    buffer_free(&dial->received);
    free(dial->stranger);
    dial->stranger = NULL;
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
    struct link *link = dial->link;
    int number = dial->error_number, port = link->settings->port;

    if (number == ECONNREFUSED)
        link_fail(link, TROUBLE_REFUSED, "connection refused on port %d", port);
    else if (number == ETIMEDOUT)
        link_fail(link, TROUBLE_SILENT, "timed out while connecting to port %d", port);
    else if (number == EMFILE || number == ENFILE || number == ENOMEM || number == ENOBUFS)
        link_fail(link, TROUBLE_LOCAL, "cannot open a socket: %s", strerror(number));
    else
        link_fail(link, TROUBLE_NO_ROUTE, "no route to %s: %s", link->address, strerror(number));
}

void dial_again(struct dial *dial)
{
    hang_up(dial);
    dial->next--;
    link_set_phase(dial->link, TROUBLE_DROPPED, DROPPED_PHASE);
    link_retry(dial->link, dial->link->bastion ? ask_for_tunnel : try_next_address, dial);
}

static void on_tunnel_answer(void *user)
{
    struct dial *dial = user;
    enum tunnel_answer answer = tunnel_read_answer(&dial->tunnel);

    if (answer == TUNNEL_PENDING)
        return;
    watch_for(dial->tunnel.control, 0, NULL, NULL);
    if (answer == TUNNEL_OPEN)
        dial_wait_for_banner(dial);
    else if (answer == TUNNEL_REFUSED)
        bastion_fail_refused(dial->link);
    else
        link_fail(dial->link, TROUBLE_JUMP, "the ssh to the jump host %s hung up",
                  dial->link->bastion->name);
}

static void ask_for_tunnel(void *argument)
{
    struct dial *dial = argument;
    struct link *link = dial->link;
    int number = tunnel_ask(&dial->tunnel, link->transport->loop, link->bastion->socket,
                            link->hostname, link->settings->port, &dial->socket);

    if (number == EAGAIN) {
        hang_up(dial);
        link_later(link, BUSY_MASTER_MS, ask_for_tunnel, dial);
    } else if (number) {
        link_fail(link, TROUBLE_JUMP, "cannot use the ssh to the jump host %s: %s",
                  link->bastion->name, strerror(number));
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
        dial_wait_for_banner(dial);
    }
}

/* Returns 0 or an errno. */
static int start_connecting(struct dial *dial, const union address *address)
{
    struct link *link = dial->link;
    socklen_t size = address->any.sa_family == AF_INET ? sizeof address->v4 : sizeof address->v6;
    int on = 1, fd;

    getnameinfo(&address->any, size, link->address, sizeof link->address, NULL, 0, NI_NUMERICHOST);
    fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return errno;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
    dial->socket = watch_create(link->transport->loop, fd);
    if (!dial->socket)
        return ENOMEM;
    if (connect(fd, &address->any, size) < 0 && errno != EINPROGRESS)
        return errno;
    if (!link->retries)
        link_set_phase(link, TROUBLE_SILENT, "connecting to %s port %d", link->address,
                       link->settings->port);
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

    while (dial->next < dial->addresses.count) {
        int left = dial->addresses.count - dial->next, number;

        hang_up(dial);
        number = start_connecting(dial, &dial->addresses.items[dial->next++]);
        if (number == 0) {
            link_later(dial->link, link_time_left_ms(dial->link) / left,
                       left > 1 ? give_up_on_address : NULL, dial);
            return;
        }
        note_error(dial, number);
    }
    fail_to_connect(dial);
}

static void on_resolved(void *user)
{
    struct dial *dial = user;
    struct link *link = dial->link;

    if (recv(watch_fd(dial->socket), &dial->addresses, sizeof dial->addresses, 0) <= 0)
        dial->addresses.status = EAI_SYSTEM;
    link_leave(link);
    if (dial->addresses.status)
        link_fail(link, TROUBLE_NAME, "the name %s does not resolve: %s", link->hostname,
                  gai_strerror(dial->addresses.status));
    else
        try_next_address(dial);
}

static void resolve_name(void *argument)
{
    struct dial *dial = argument;
    struct link *link = dial->link;
    struct error err = {"cannot watch a socket"};
    int fd =
        resolver_start(link->hostname, link->settings->port, link->settings->address_family, &err);

    dial->socket = fd < 0 ? NULL : watch_create(link->transport->loop, fd);
    if (dial->socket)
        watch_for(dial->socket, UV_READABLE, on_resolved, dial);
    else
        link_fail(link, TROUBLE_LOCAL, "%s", err.text);
}

void dial_start(struct dial *dial)
{
    struct link *link = dial->link;

    if (link->bastion) {
        snprintf(link->address, sizeof link->address, "%s", link->hostname);
        link_set_phase(link, TROUBLE_SILENT, "connecting through %s to port %d",
                       link->bastion->name, link->settings->port);
        link_later(link, 0, ask_for_tunnel, dial);
        return;
    }
    link_set_phase(link, TROUBLE_NAME, "resolving %s", link->hostname);
    resolver_parse(link->hostname, link->settings->port, link->settings->address_family,
                   &dial->addresses);
    if (dial->addresses.status == 0)
        link_later(link, 0, try_next_address, dial);
    else
        link_wait(link, &link->transport->name_queries, resolve_name, dial);
}

void dial_free(struct dial *dial)
{
    hang_up(dial);
}
