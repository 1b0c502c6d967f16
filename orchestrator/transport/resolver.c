#include "transport/resolver.h"

#include <errno.h>
#include <netdb.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/alloc.h"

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

void resolver_parse(const char *host, int port, int family, struct addresses *out)
{
    resolve(host, port, family, AI_NUMERICHOST, out);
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

int resolver_start(const char *host, int port, int family, struct error *err)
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
