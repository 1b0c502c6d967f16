/*
 * A stand-in for rdma-core's ucmatose, with its messages and exit statuses. It moves no bytes, and
 * says at once what the real one says when the connection manager gives up. Both ends need -b.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/twin/standin/cm.h"

static int serve(const char *address, int port)
{
    struct cm_end own = cm_find_own(address);

    if (own.port == NONE || cm_serve(own, port) < 0) {
        perror("cmatose: bind address failed");
        return -1;
    }
    puts("initiating data transfers\ncompleting sends\nreceiving data transfers\n"
         "data transfers complete\ncmatose: disconnecting\ndisconnected");
    return 0;
}

static int drive(const char *address, const char *server, int port)
{
    struct cm_end own = cm_find_own(address);
    struct cm_event event;

    if (own.port == NONE) {
        perror("cmatose: failure getting addr");
        return -1;
    }
    event = cm_connect(own, cm_find(server), port);
    if (event.name)
        printf("cmatose: event: %s, error: %d\n", event.name, event.status);
    else
        puts("receiving data transfers\nsending replies\ndata transfers complete");
    return event.status;
}

int main(int argc, char **argv)
{
    const char *address = NULL, *server = NULL;
    int port = 7471, status;

    for (int option; (option = getopt(argc, argv, "s:b:c:C:S:t:p:")) != -1;) {
        if (option == 's' || option == 'b')
            *(option == 's' ? &server : &address) = optarg;
        if (option == 'p')
            port = (int)strtol(optarg, NULL, 10);
        if (option == '?') {
            puts("usage: ucmatose [-s server_address] -b bind_address [-p port_number]");
            return 1;
        }
    }
    if (!cm_has_devices()) {
        fputs("No RDMA devices were detected\n", stderr);
        return 1;
    }
    puts(server ? "cmatose: starting client\ncmatose: connecting" : "cmatose: starting server");
    status = server ? drive(address, server, port) : serve(address, port);
    printf("test complete\nreturn status %d\n", status);
    return status;
}
