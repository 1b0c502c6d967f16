/* One lane of a request, checked, and the sockets on it. */
#pragma once

#include <netinet/in.h>

#include "protocol/ip.h"

enum {
    IP_CONNECT_MS = 4000 /* time for three SYNs */
};

union ip_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* It borrows from the request. Every text of `lane` is safe as an argument of a program. */
struct ip_path {
    const struct ip_step *step;
    const struct ip_lane *lane;
    union ip_address own, peer;
    bool bindable;       /* to its interface, which takes a privilege before Linux 5.7 */
    const char *scratch; /* a folder for temporary files, for a test that needs one */
};

int ip_path_read(const struct ip_step *step, const struct ip_lane *lane, struct ip_path *out,
                 struct error *err);

/* Looks at the interface and the route, and notes a detour. False with a symptom. */
bool ip_path_survey(struct ip_path *path, struct ip_result *out);

bool ip_path_is_v6(const struct ip_path *path);

/* Whether the two differ at most in their ports. */
bool ip_address_same_host(const union ip_address *a, const union ip_address *b);

/* A TCP socket that never blocks, on a free port of the lane's address and interface, or -1. */
int ip_path_socket(const struct ip_path *path, struct error *err);

int ip_socket_port(int fd);

/* Begins to connect to the peer. Gives 0 or an errno, as does the next. */
int ip_path_dial(const struct ip_path *path, int fd, int port);

/* How that came out: ETIMEDOUT if it has not within `timeout_ms`. */
int ip_socket_await(int fd, int timeout_ms);

/* How each test is carried out on one lane. What goes wrong is a symptom in `out`. */
struct ip_ops {
    const char *program; /* NULL if the agent does it itself */
    bool needs_rail;
    /* Gives what `stop` takes, or NULL with a symptom. Both are NULL where the kernel answers. */
    void *(*serve)(const struct ip_path *path, struct ip_result *out);
    void (*stop)(void *server, struct ip_result *out);
    void (*drive)(const struct ip_path *path, struct ip_result *out);
};
