/*
 * A stand-in for iperf3 3.12 with --json. A client connects through the twin's real network, and
 * then reports the modelled rate without sending it. The servers at one address share that rate.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <netdb.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "tests/twin/standin/model.h"

enum {
    SERVERS_MAX = 64
};

struct options {
    const char *client, *address, *interface, *port;
    bool server, server_output;
    int streams, seconds;
    double interval_s;
};

static void fail(const char *what, int status)
{
    printf("{\n\t\"start\":\t{\"connected\": [], \"version\": \"iperf 3.12\"},\n"
           "\t\"intervals\":\t[],\n\t\"end\":\t{},\n\t\"error\":\t\"%s: %s\"\n}\n",
           what, strerror(errno));
    exit(status);
}

static struct addrinfo *resolve(const char *address, const char *port)
{
    struct addrinfo wanted = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_PASSIVE}, *found;

    if (getaddrinfo(address, port, &wanted, &found) == 0)
        return found;
    errno = EADDRNOTAVAIL;
    return NULL;
}

static int open_socket(const struct options *options, int family, const struct addrinfo *own)
{
    const char *interface = options->interface;
    int fd = socket(family, SOCK_STREAM, 0), on = 1;

    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) < 0 ||
        (interface && setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, interface,
                                 (socklen_t)strlen(interface) + 1) < 0) ||
        (own && bind(fd, own->ai_addr, own->ai_addrlen) < 0))
        return -1;
    return fd;
}

/* What TCP gets through the interface that has the socket's own address. */
static double modelled_gbps(int fd)
{
    const struct fleet *fleet = &model_get()->fleet;
    struct sockaddr_in6 own = {0};
    socklen_t length = sizeof own;
    uint8_t raw[16] = {[10] = 0xff, [11] = 0xff};

    getsockname(fd, (struct sockaddr *)&own, &length);
    if (own.sin6_family == AF_INET)
        memcpy(raw + 12, (char *)&own + offsetof(struct sockaddr_in, sin_addr), 4);
    else
        memcpy(raw, &own.sin6_addr, sizeof raw);
    for (int i = 0; i < fleet->port_count; i++)
        for (int a = 0; a < ADDRESSES_MAX; a++)
            if (memcmp(fleet->ports[i].addresses[a], raw, sizeof raw) == 0)
                return fleet->ports[i].tcp_gbps;
    return NAN;
}

/* Each server holds an abstract socket of its address and a number. Returns one that it opened. */
static int use_name(const char *address, int number, __typeof__(connect) *use)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    int fd = socket(AF_UNIX, SOCK_DGRAM, 0);

    snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "iperf3 %s %d", address, number);
    if (use(fd, (const struct sockaddr *)&name, sizeof name) == 0)
        return fd;
    close(fd);
    return -1;
}

static int count_servers(const char *address)
{
    int count = 0;

    for (int number = 0; number < SERVERS_MAX; number++) {
        int fd = use_name(address, number, connect);

        if (fd >= 0) {
            count++;
            close(fd);
        }
    }
    return count;
}

static void interrupted(int signal)
{
    (void)signal;
    _exit(1);
}

static void serve(const struct options *options)
{
    const char *address = options->address ? options->address : "::";
    struct addrinfo *own = resolve(address, options->port);
    int listener = own ? open_socket(options, own->ai_family, own) : -1;

    signal(SIGTERM, interrupted);
    for (int number = 0; number < SERVERS_MAX && use_name(address, number, bind) < 0; number++)
        continue;
    if (listener < 0 || listen(listener, SERVERS_MAX) < 0)
        fail("error - unable to start listener for connections", 1);
    for (int fd; (fd = accept(listener, NULL, NULL)) >= 0; close(fd)) {
        double answer[] = {modelled_gbps(fd), count_servers(address), options->interval_s};

        send(fd, answer, sizeof answer, MSG_NOSIGNAL);
    }
}

/* An interval of 0 stands for the whole test. */
static void print_server_output(const struct options *options, double gbps, double interval_s)
{
    double length_s = interval_s > 0 ? interval_s : options->seconds;

    printf("\t\"server_output_json\":\t{\"intervals\": [");
    for (int i = 0; i < lround(options->seconds / length_s); i++)
        printf("%s{\"sum\": {\"start\": %g, \"end\": %g, \"seconds\": %g, \"bytes\": %.0f, "
               "\"bits_per_second\": %.0f, \"sender\": false}}",
               i ? ", " : "", i * length_s, (i + 1) * length_s, length_s, gbps * 1e9 / 8 * length_s,
               gbps * 1e9);
    printf("]},\n");
}

static void print_figures(const struct options *options, double gbps, int mtu_bytes,
                          double server_interval_s)
{
    char sum[200];

    snprintf(sum, sizeof sum,
             "\"start\": 0, \"end\": %d, \"seconds\": %d, \"bytes\": %.0f, "
             "\"bits_per_second\": %.0f, \"sender\": true",
             options->seconds, options->seconds, gbps * 1e9 / 8 * options->seconds, gbps * 1e9);
    printf("{\n\t\"start\":\t{\"version\": \"iperf 3.12\", \"test_start\": {\"protocol\": \"TCP\", "
           "\"num_streams\": %d, \"duration\": %d}},\n",
           options->streams, options->seconds);
    printf("\t\"intervals\":\t[{\"streams\": [{\"pmtu\": %d}], \"sum\": {%s}}],\n", mtu_bytes, sum);
    if (options->server_output)
        print_server_output(options, gbps, server_interval_s);
    printf("\t\"end\":\t{\"sum_sent\": {%s, \"retransmits\": 0}, \"sum_received\": {%s},\n"
           "\t\t\"cpu_utilization_percent\": {\"host_total\": 25, \"remote_total\": 50}}\n}\n",
           sum, sum);
}

/* This version exits 0 when its client fails under --json. */
static void drive(const struct options *options)
{
    struct addrinfo *peer = resolve(options->client, options->port);
    struct addrinfo *own = options->address ? resolve(options->address, "0") : NULL;
    int fd = peer ? open_socket(options, peer->ai_family, own) : -1, mtu_bytes = 0;
    socklen_t length = sizeof mtu_bytes;
    double answer[3], gbps;

    if (fd < 0 || connect(fd, peer->ai_addr, peer->ai_addrlen) < 0)
        fail("unable to connect to server", 0);
    if (recv(fd, answer, sizeof answer, MSG_WAITALL) != sizeof answer)
        fail("unable to receive control message", 0);
    gbps = fmin(answer[0], modelled_gbps(fd)) / answer[1];
    if (isnan(gbps)) {
        errno = EADDRNOTAVAIL;
        fail("the twin has no rate for these addresses", 1);
    }
    if (getsockopt(fd, IPPROTO_IP, IP_MTU, &mtu_bytes, &length) < 0)
        getsockopt(fd, IPPROTO_IPV6, IPV6_MTU, &mtu_bytes, &length);
    if (model_get()->fleet.real_time)
        sleep((unsigned)options->seconds);
    print_figures(options, gbps, mtu_bytes, answer[2]);
}

static int usage(FILE *to)
{
    fputs(
        "Usage: iperf3 [-s|-c host] [options]\n"
        "The twin's stand-in, which reports a modelled rate as JSON. It takes --port, --bind,\n"
        "--bind-dev, --parallel, --time, --interval, --zerocopy, --get-server-output and --json.\n",
        to);
    return to == stderr;
}

int main(int argc, char **argv)
{
    static const struct option known[] = {
        {"server", no_argument, NULL, 's'},         {"client", required_argument, NULL, 'c'},
        {"port", required_argument, NULL, 'p'},     {"bind", required_argument, NULL, 'B'},
        {"bind-dev", required_argument, NULL, 'D'}, {"parallel", required_argument, NULL, 'P'},
        {"time", required_argument, NULL, 't'},     {"interval", required_argument, NULL, 'i'},
        {"zerocopy", no_argument, NULL, 'Z'},       {"get-server-output", no_argument, NULL, 'G'},
        {"json", no_argument, NULL, 'J'},           {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},        {NULL},
    };
    struct options options = {.port = "5201", .streams = 1, .seconds = 10, .interval_s = 1};

    for (int option; (option = getopt_long(argc, argv, "sc:p:B:P:t:i:ZJhv", known, NULL)) != -1;) {
        const char **text = option == 'c'   ? &options.client
                            : option == 'p' ? &options.port
                            : option == 'B' ? &options.address
                            : option == 'D' ? &options.interface
                                            : NULL;

        if (text)
            *text = optarg;
        else if (option == 'P' || option == 't')
            *(option == 'P' ? &options.streams : &options.seconds) = (int)strtol(optarg, NULL, 10);
        else if (option == 'i')
            options.interval_s = strtod(optarg, NULL);
        else if (option == 'G')
            options.server_output = true;
        else if (option == 's')
            options.server = true;
        else if (option == 'v')
            return puts("iperf 3.12 (the twin's stand-in)") < 0;
        else if (option == 'h' || option == '?')
            return usage(option == 'h' ? stdout : stderr);
    }
    if (options.server == (options.client != NULL))
        return usage(stderr);
    (options.server ? serve : drive)(&options);
    return 0;
}
