/* One link as a test sees it: all that its callbacks were given. */
#pragma once

#include "tests/unit/transport/site.h"
#include "tests/unit/unit.h"

struct node {
    struct link *link;
    bool ready, closed;
    bool abort_on_log, close_on_ready;
    const char *address, *cause, *advice;
    struct buffer output, log; /* freed when it closes, into `log_text` */
    const char *log_text;
};

/* Creates the site's transport if need be. */
void node_open(struct node *node, const char *host, int port);

void node_wait_ready(struct node *node);
void node_wait_closed(struct node *node);

/* Sends one of the echo agent's orders, and returns the line that answers it. */
const char *node_ask(struct node *node, const char *order);
void node_ask_pids(struct node *node, pid_t *agent, pid_t *sshd);

/* Waits for the agent, has it echo, and closes the link. */
void node_assert_works(struct node *node);
void node_assert_fails(struct node *node, const char *cause, const char *advice);

/* The same for one login to the site's last sshd, with a transport of its own. */
struct node assert_login_works(void);
struct node assert_login_fails(const char *cause, const char *advice);

/* How many connections the site's servers have had from each client. */
void assert_connections(size_t libssh2, size_t ssh);

/* Opens PREFIX0, PREFIX1 and so on at once, with a transport of their own. */
void assert_fleet_works(const char *prefix, int count);

/* A process that opens one link to the site's last sshd, and runs until it is killed. */
pid_t start_orchestrator(void);
void kill_orchestrator(pid_t pid);
