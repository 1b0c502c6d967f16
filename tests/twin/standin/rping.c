/*
 * A stand-in for rdma-core's rping, with its messages and exit statuses. It moves no bytes, and
 * says at once what the real one says when the connection manager gives up. A client needs -I.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/twin/standin/cm.h"

enum {
    STATE_IDLE = 1, /* of its enum test_state */
    STATE_ROUTE_RESOLVED = 4,
    FAILED = 255,
    SIZE_MAX_BYTES = 65535,
    SIZE_MIN_BYTES = 25,
};

struct options {
    const char *address, *source;
    bool server, client, verbose, validate;
    int port, count, size_bytes;
};

static int refuse(const char *call)
{
    perror(call);
    return FAILED;
}

static void print_ping(int number, int size_bytes)
{
    const int letters = 'z' - 'A' + 1;
    int length = printf("ping data: rdma-ping-%d: ", number) - (int)strlen("ping data: ");

    for (int i = 0; length + i < size_bytes - 1; i++)
        putchar('A' + (number + i) % letters);
    putchar('\n');
}

static int drive(const struct options *options)
{
    struct cm_end source = cm_find_own(options->source), target;
    struct cm_event event;

    if (source.port == NONE)
        return refuse("rdma_resolve_addr");
    target = cm_find(options->address);
    event = cm_connect(source, target, options->port);
    if (event.name) {
        fprintf(stderr, "cma event %s, error %d\n", event.name, event.status);
        fprintf(stderr,
                event.resolved ? "wait for CONNECTED state %d\nconnect error -1\n"
                               : "waiting for addr/route resolution state %d\n",
                event.resolved ? STATE_ROUTE_RESOLVED : STATE_IDLE);
        return FAILED;
    }
    for (int number = 0; number < options->count; number++) {
        if (options->validate &&
            cm_corrupts(source, target, 2LL * (number + 1) * options->size_bytes)) {
            fputs("data mismatch!\nrping client failed: -1\n", stderr);
            return FAILED;
        }
        if (options->verbose)
            print_ping(number, options->size_bytes);
    }
    fputs("client DISCONNECT EVENT...\n", stderr);
    return 0;
}

static int serve(const struct options *options)
{
    struct cm_end own = cm_find_own(options->address);

    if (own.port == NONE || cm_serve(own, options->port) < 0)
        return refuse("rdma_bind_addr");
    fputs("server DISCONNECT EVENT...\nwait for RDMA_READ_ADV state 10\n", stderr);
    return 0;
}

int main(int argc, char **argv)
{
    struct options options = {.port = 7174, .size_bytes = 64};
    bool known = true;

    for (int option; (option = getopt(argc, argv, "a:I:p:C:S:scvV")) != -1;) {
        int *number = option == 'p'   ? &options.port
                      : option == 'C' ? &options.count
                      : option == 'S' ? &options.size_bytes
                                      : NULL;

        if (number)
            *number = (int)strtol(optarg, NULL, 10);
        else if (option == 'a' || option == 'I')
            *(option == 'a' ? &options.address : &options.source) = optarg;
        options.server |= option == 's';
        options.client |= option == 'c';
        options.verbose |= option == 'v';
        options.validate |= option == 'V';
        known &= option != '?';
    }
    if (!known || options.server == options.client || (options.client && options.count < 1) ||
        options.size_bytes < SIZE_MIN_BYTES || options.size_bytes > SIZE_MAX_BYTES) {
        puts("rping -s [-vV] [-S size] [-C count] -a addr [-p port]\n"
             "rping -c [-vV] [-S size] -C count -I addr -a addr [-p port]");
        return EINVAL;
    }
    if (!cm_has_devices()) {
        fputs("No RDMA devices were detected\n", stderr);
        return ENODEV;
    }
    return (options.server ? serve : drive)(&options);
}
