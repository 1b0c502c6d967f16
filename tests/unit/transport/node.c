#include "tests/unit/transport/node.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/alloc.h"

static void on_ready(void *user, const char *address)
{
    struct node *node = user;

    assert_false(node->ready || node->closed);
    node->ready = true;
    node->address = text("%s", address);
    if (node->close_on_ready)
        link_close(node->link);
}

static void on_output(void *user, const char *bytes, size_t length)
{
    struct node *node = user;

    assert_true(node->ready && !node->closed);
    buffer_add(&node->output, bytes, length);
}

static void on_log(void *user, const char *bytes, size_t length)
{
    struct node *node = user;

    assert_false(node->closed || (node->abort_on_log && node->log.length));
    buffer_add(&node->log, bytes, length);
    if (node->abort_on_log)
        link_abort(node->link);
}

static void on_closed(void *user, const struct link_failure *failure)
{
    struct node *node = user;

    assert_false(node->closed);
    node->closed = true;
    node->cause = failure ? text("%s", failure->cause) : NULL;
    node->advice = failure ? text("%s", failure->advice) : NULL;
    node->log_text = text("%s", buffer_text(&node->log));
    buffer_free(&node->output);
    buffer_free(&node->log);
}

void node_open(struct node *node, const char *host, int port)
{
    static const struct link_callbacks callbacks = {on_ready, on_output, on_log, on_closed};
    struct link_target target = {
        .host = host, .port = port, .id = site.id, .launched = site.launched};
    struct error err;

    if (!site.transport && transport_create(&site.loop, &site.options, &site.transport, &err) < 0)
        fail_msg("%s", err.text);
    *node = (struct node){0};
    node->link = link_open(site.transport, &target, &callbacks, node);
    assert_false(node->closed);
}

static void turn(void)
{
    assert_true(uv_loop_alive(&site.loop));
    uv_run(&site.loop, UV_RUN_ONCE);
}

void node_wait_ready(struct node *node)
{
    while (!node->ready && !node->closed)
        turn();
    if (!node->ready)
        fail_msg("no login: %s\n%s", node->cause, node->log_text);
}

void node_wait_closed(struct node *node)
{
    while (!node->closed)
        turn();
}

const char *node_ask(struct node *node, const char *order)
{
    const char *answer;

    node_wait_ready(node);
    link_write(node->link, order, strlen(order));
    while (!node->closed && !strchr(buffer_text(&node->output), '\n'))
        turn();
    assert_false(node->closed);
    answer = text("%s", buffer_text(&node->output));
    buffer_free(&node->output);
    return answer;
}

void node_ask_pids(struct node *node, pid_t *agent, pid_t *sshd)
{
    char *rest;

    *agent = (pid_t)strtol(node_ask(node, "!pids"), &rest, 10);
    *sshd = (pid_t)strtol(rest, NULL, 10);
    assert_true(*agent > 1 && *sshd > 1);
    assert_contains(read_text(text("/proc/%d/comm", *sshd)), "sshd");
}

void node_assert_works(struct node *node)
{
    assert_string_equal(node_ask(node, "hello\n"), "hello\n");
    link_close(node->link);
    node_wait_closed(node);
    assert_null(node->cause);
}

void node_assert_fails(struct node *node, const char *cause, const char *advice)
{
    bool was_ready = node->ready;

    while (!node->closed && node->ready == was_ready)
        turn();
    if (!node->closed) {
        link_abort(node->link);
        node_wait_closed(node);
        fail_msg("the login worked");
    }
    assert_contains(node->cause, cause);
    assert_contains(node->advice, advice);
}

struct node assert_login_works(void)
{
    struct node node;

    node_open(&node, "127.0.0.1", site.port);
    node_assert_works(&node);
    site_end_transport();
    return node;
}

struct node assert_login_fails(const char *cause, const char *advice)
{
    struct node node;

    node_open(&node, "127.0.0.1", site.port);
    node_assert_fails(&node, cause, advice);
    site_end_transport();
    return node;
}

void assert_connections(size_t libssh2, size_t ssh)
{
    assert_int_equal(count_in_file("sshd.log", "remote software version libssh2"), libssh2);
    assert_int_equal(count_in_file("sshd.log", "remote software version OpenSSH"), ssh);
}

pid_t start_orchestrator(void)
{
    pid_t pid = fork();
    struct node node;

    assert_true(pid >= 0);
    if (pid)
        return pid;
    uv_loop_fork(&site.loop);
    node_open(&node, "127.0.0.1", site.port);
    uv_run(&site.loop, UV_RUN_DEFAULT);
    _exit(1);
}

void kill_orchestrator(pid_t pid)
{
    int status;

    kill(pid, SIGKILL);
    assert_int_equal(waitpid(pid, &status, 0), pid);
    assert_true(WIFSIGNALED(status));
}

void assert_fleet_works(const char *prefix, int count)
{
    struct node *nodes = xcalloc((size_t)count, sizeof *nodes);

    for (int i = 0; i < count; i++)
        node_open(&nodes[i], text("%s%d", prefix, i), site.port);
    for (int i = 0; i < count; i++)
        node_assert_works(&nodes[i]);
    site_end_transport();
    free(nodes);
}
