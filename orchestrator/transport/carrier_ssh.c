/*
 * Carries a link through a process of the system's ssh. A fanout place covers ssh's start, is given
 * back while the node is silent, and is taken again at the banner, with ssh stopped until then.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/alloc.h"
#include "transport/bastion.h"
#include "transport/child.h"
#include "transport/dial.h"
#include "transport/ssh_command.h"
#include "transport/ssh_log.h"

/* Behind a slow DNS server or a jump host, ssh does not say when it starts to wait for the node. */
enum {
    START_PLACE_MS = 2000
};

struct ssh_carrier {
    uv_idle_t lifetime; /* never started: closing it puts the free off until callbacks are over */
    struct link *link;
    struct child *child;
    struct ssh_log log;
    bool stopped_at_banner;
};

static void spawn(void *argument);

static void resume(void *argument)
{
    struct ssh_carrier *ssh = argument;

    if (ssh->stopped_at_banner)
        child_signal(ssh->child, SIGCONT);
    ssh->stopped_at_banner = false;
}

static void give_place_back(void *argument)
{
    link_leave(((struct ssh_carrier *)argument)->link);
}

static void wait_to_spawn(void *argument)
{
    struct ssh_carrier *ssh = argument;

    link_wait(ssh->link, &ssh->link->transport->logins, spawn, ssh);
}

static void on_output(void *user, const char *bytes, size_t length)
{
    struct ssh_carrier *ssh = user;

    link_take_output(ssh->link, bytes, length);
}

/* It got this far before the stop reached it, and must not stay stopped. */
static void go_on_regardless(struct ssh_carrier *ssh)
{
    if (ssh->stopped_at_banner) {
        link_leave(ssh->link);
        resume(ssh);
    }
}

static void on_log(void *user, const char *bytes, size_t length)
{
    struct ssh_carrier *ssh = user;
    struct link *link = ssh->link;
    enum ssh_stage before = ssh->log.stage;

    ssh_log_take(&ssh->log, link, bytes, length);
    if (link->serves)
        refusals_take_log(&link->serves->refusals, bytes, length);
    if (link->serves && link->state == LINK_LOGGING_IN && ssh->log.stage == SSH_LOGGED_IN) {
        go_on_regardless(ssh);
        link_greeted(link);
    }
    if (link->state != LINK_LOGGING_IN || link->bootstrap.uploaded || ssh->log.stage == before ||
        before >= SSH_GOT_BANNER)
        return;
    if (ssh->log.stage < SSH_GOT_BANNER) {
        link_leave(link);
        return;
    }
    link_wait(link, &link->transport->logins, resume, ssh);
    if (!link->ticket.admitted) {
        ssh->stopped_at_banner = true;
        child_signal(ssh->child, SIGSTOP);
    }
}

static void on_ssh_exit(void *user, int status, int signal_number)
{
    struct ssh_carrier *ssh = user;
    struct link *link = ssh->link;

    if (signal_number) {
        link_fail(link, TROUBLE_LOST, "connection lost: the local ssh was killed by signal %d",
                  signal_number);
    } else if (ssh_log_conclude(&ssh->log, link, status) && link->state == LINK_LOGGING_IN) {
        child_release(ssh->child);
        ssh->child = NULL;
        ssh_log_free(&ssh->log);
        link_set_phase(link, TROUBLE_DROPPED, DROPPED_PHASE);
        link_retry(link, wait_to_spawn, ssh);
    }
}

static void spawn(void *argument)
{
    static const struct child_callbacks callbacks = {on_output, on_log, on_ssh_exit};
    struct ssh_carrier *ssh = argument;
    struct link *link = ssh->link;
    struct strings command = {0};
    struct error err;

    ssh_command_for_login(link, ssh_keys_choose_agent(link), &command);
    if (child_start(link->transport->loop, &command, &callbacks, ssh, &ssh->child, &err) < 0)
        link_fail(link, TROUBLE_LOCAL, "cannot start ssh: %s", err.text);
    else
        link_later(link, START_PLACE_MS, give_place_back, ssh);
    strings_free(&command);
}

static void *start(struct link *link)
{
    struct ssh_carrier *ssh = xcalloc(1, sizeof *ssh);

    ssh->link = link;
    uv_idle_init(link->transport->loop, &ssh->lifetime);
    ssh->lifetime.data = ssh;
    link->retries = 0;
    snprintf(link->address, sizeof link->address, "%s", link->hostname);
    if (link->bastion || link->settings->has_proxy_command)
        link_set_phase(link, TROUBLE_JUMP, "waiting for the SSH banner through %s",
                       link->bastion ? link->bastion->name : "the ProxyCommand");
    else
        link_set_phase(link, TROUBLE_NAME, "resolving %s", link->hostname);
    wait_to_spawn(ssh);
    return ssh;
}

static void write_input(void *carrier, const char *bytes, size_t length)
{
    struct ssh_carrier *ssh = carrier;

    go_on_regardless(ssh);
    child_write(ssh->child, bytes, length);
}

static void end_input(void *carrier)
{
    child_end_input(((struct ssh_carrier *)carrier)->child);
}

static void on_closed(uv_handle_t *handle)
{
    struct ssh_carrier *ssh = handle->data;

    ssh_log_free(&ssh->log);
    free(ssh);
}

static void stop(void *carrier)
{
    struct ssh_carrier *ssh = carrier;

    child_release(ssh->child);
    uv_close((uv_handle_t *)&ssh->lifetime, on_closed);
}

const struct carrier_ops carrier_ssh = {start, write_input, end_input, stop, .files = CHILD_FILES};
