/*
 * A stand-in for ucx_perftest 1.13 with -v, for tag_lat and tag_bw on the one port that
 * UCX_NET_DEVICES names. The client connects through the twin's real network, as the real one does
 * to set itself up, and then reports the modelled figures for each modelled second.
 */
#include <errno.h>
#include <math.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "tests/twin/standin/cm.h"

enum {
    FAILED = 255,
    MODELLED_SECOND_MS = 50,
};

struct options {
    const char *server, *port, *test;
    int family;
    double iterations, size_bytes;
};

static void fail(const char *what, const char *why)
{
    printf("[%lld.000000] [twin:%d:0]        perftest.c:405  UCX  ERROR %s%s\n",
           (long long)time(NULL), (int)getpid(), what, why);
    exit(FAILED);
}

static struct cm_end own_end(void)
{
    const char *wanted = getenv("UCX_NET_DEVICES"), *gid = getenv("UCX_IB_GID_INDEX");
    const struct fleet *fleet = &model_get()->fleet;

    for (int i = 0; wanted && cm_has_devices() && i < fleet->port_count; i++) {
        struct cm_end end = {i, gid ? (int)(strtoul(gid, NULL, 10) % TABLE_LENGTH) : 0};
        char name[96];

        snprintf(name, sizeof name, "%s:%d", fleet->ports[i].device, (int)fleet->ports[i].number);
        if (fleet->ports[i].node == model_node() && strcmp(name, wanted) == 0)
            return end;
    }
    fail("no usable transports/devices", "");
    return (struct cm_end){NONE};
}

static int open_socket(const struct options *options, __typeof__(connect) *use)
{
    struct addrinfo wanted = {AI_PASSIVE, options->family, SOCK_STREAM}, *found;
    int fd = socket(options->family, SOCK_STREAM, 0), on = 1;

    if (getaddrinfo(options->server, options->port, &wanted, &found) != 0)
        fail("getaddrinfo() failed", "");
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) < 0 ||
        use(fd, found->ai_addr, found->ai_addrlen) < 0)
        fail(options->server ? "client failed. connect() failed: " : "bind() failed: ",
             strerror(errno));
    freeaddrinfo(found);
    return fd;
}

static void serve(const struct options *options)
{
    int listener = open_socket(options, bind), fd;
    struct cm_end own;

    puts("Waiting for connection...");
    if (listen(listener, 1) < 0 || (fd = accept(listener, NULL, NULL)) < 0) {
        fail("accept() failed: ", strerror(errno));
        return;
    }
    close(listener);
    own = own_end();
    send(fd, &own, sizeof own, MSG_NOSIGNAL);
    recv(fd, &own, 1, 0);
}

static double payload_gbps(const struct port *port)
{
    double gbps = INFINITY;

    for (int i = 0; i < PORT_LIMITS_MAX && port->limits[i] != NONE; i++)
        gbps = fmin(gbps, model_get()->fleet.limit_gbps[port->limits[i]]);
    return gbps;
}

/* UCX aborts on a request that completes with an error. */
static void require_reach(struct cm_end own, struct cm_end peer)
{
    const struct port *port = model_port(own.port);

    if (!cm_reach(own, peer).name)
        return;
    fprintf(stderr,
            "Transport retry count exceeded on %s:%d/%s (synd 0x15 vend 0x81 hw_synd 0/0)\n",
            port->device, (int)port->number, port->ethernet ? "RoCE" : "IB");
    abort();
}

static void report(const struct options *options, struct cm_end own, struct cm_end peer)
{
    const struct port *a = model_port(own.port), *b = model_port(peer.port);
    double wire_us = options->size_bytes * 8 / fmin(payload_gbps(a), payload_gbps(b)) / 1e3;
    bool round_trips = strcmp(options->test, "tag_lat") == 0;
    double us = wire_us + (round_trips ? (double)(a->latency_ns + b->latency_ns) / 2e3 : 0);
    double per_s = 1e6 / us, mib_per_s = per_s * options->size_bytes / (1 << 20), done = 0;

    puts("iterations,50.0_percentile_lat,avg_lat,overall_lat,avg_bw,overall_bw,avg_mr,overall_mr");
    while (done < options->iterations) {
        poll(NULL, 0, model_get()->fleet.real_time ? 1000 : MODELLED_SECOND_MS);
        require_reach(own, peer);
        done = fmin(done + per_s / (1 + round_trips), options->iterations);
        printf("%s%4.0f,%.3f,%.3f,%.3f,%.2f,%.2f,%.0f,%.0f\n",
               done < options->iterations ? "[thread 0]" : "", done, us, us, us, mib_per_s,
               mib_per_s, per_s, per_s);
    }
}

static void drive(const struct options *options)
{
    int fd = open_socket(options, connect);
    struct cm_end own = own_end(), peer = {NONE};

    if (recv(fd, &peer, sizeof peer, MSG_WAITALL) != sizeof peer)
        fail("recv() failed: ", strerror(ECONNRESET));
    report(options, own, peer);
}

int main(int argc, char **argv)
{
    struct options options = {NULL, "13337", "", AF_INET, 1000000, 8};
    bool known = true;

    setlinebuf(stdout);
    for (int option; (option = getopt(argc, argv, "p:t:n:s:w:c:v6")) != -1;) {
        if (option == 'p' || option == 't')
            *(option == 'p' ? &options.port : &options.test) = optarg;
        if (option == 'n' || option == 's')
            *(option == 'n' ? &options.iterations : &options.size_bytes) = strtod(optarg, NULL);
        if (option == '6')
            options.family = AF_INET6;
        known &= option != '?';
    }
    options.server = argv[optind];
    if (!known || (options.server && strcmp(options.test, "tag_lat") != 0 &&
                   strcmp(options.test, "tag_bw") != 0)) {
        puts("Usage: ucx_perftest [ server-hostname -t tag_lat|tag_bw ] [ options ]");
        return FAILED;
    }
    (options.server ? drive : serve)(&options);
    return 0;
}
