#include "transport/ssh/openssh.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/alloc.h"
#include "transport/child.h"
#include "transport/ssh/jump_host.h"
#include "transport/ssh/keyring.h"
#include "transport/ssh/openssh_log.h"

/* Behind a slow DNS server or a jump host, ssh does not say when it starts to wait for the node. */
enum {
    START_PLACE_MS = 2000
};

struct ssh_carrier {
    struct ssh_login *login;
    struct child *child;
    struct ssh_log log;
    bool stopped_at_banner;
};

/* ssh takes one ssh-agent. Returns the socket of our own, or NULL to leave it the user's. */
static const char *choose_ssh_agent(struct ssh_login *login)
{
    const struct keyring *keyring = &login->client->keyring;
    bool ours = !login->keyring_refused && keyring_serves(login);

    login->keyring_keys = ours ? keyring->key_count : 0;
    return ours ? keyring->ssh_agent.path : NULL;
}

/* Quotes for ssh's % tokens, and then for the shell. ssh would misread a backslash. */
static void add_quoted(struct buffer *line, const char *word)
{
    buffer_printf(line, " '");
    for (; *word; word++) {
        if (*word == '\'')
            buffer_printf(line, "'\"'\"'");
        else
            buffer_add(line, *word == '%' ? "%%" : word, *word == '%' ? 2 : 1);
    }
    buffer_printf(line, "'");
}

/* Without its own ProxyCommand, that ssh would log in by itself if the master were gone. */
static void add_jump_host(struct strings *command, const struct ssh_login *login)
{
    char *socket = ssh_settings_escape(login->jump_host->socket);
    struct buffer line = {0};

    buffer_printf(&line, "-oProxyCommand=");
    add_quoted(&line, login->client->ssh_path);
    buffer_printf(&line, " -F/dev/null -oProxyCommand=false -S");
    add_quoted(&line, socket);
    buffer_printf(&line, " -W '[%%h]:%%p' jump-host");
    strings_add(command, line.data);
    buffer_free(&line);
    free(socket);
}

static void build_command(struct ssh_login *login, struct strings *command)
{
    /* The debugging output tells how far a login got, and with which keys. */
    static const char *const for_login[] = {"-oLogLevel=DEBUG1", "-oClearAllForwardings=yes",
                                            "-oControlPersist=no", "-enone", NULL};
    const char *ssh_agent = choose_ssh_agent(login);

    strings_add(command, "SSH_ASKPASS_REQUIRE=never");
    if (login->jump_host)
        strings_add(command, "SHELL=/bin/sh");
    login_start_command(login, command);
    child_add_words(command, for_login);
    strings_addf(command, "-oStrictHostKeyChecking=%s",
                 login->settings->strict_host_keys ? "yes" : "accept-new");
    if (*login->instance_name) {
        strings_addf(command, "-oHostKeyAlias=%s", login->instance_name);
        strings_add(command, "-oCheckHostIP=no");
    }
    strings_addf(command, "-S%s", login->serves ? login->serves->socket : "none");
    if (login->serves)
        strings_add(command, "-MN");
    if (login->jump_host)
        add_jump_host(command, login);
    if (ssh_agent) {
        login_add_path_option(command, "IdentityAgent", ssh_agent);
        strings_add(command, "-oIdentitiesOnly=no"); /* It would pass over a key with no .pub. */
    }
    login_add_target(login, command);
    if (!login->serves)
        strings_add(command, login->link.transport->payload.command);
}

static void spawn(void *argument);

static void resume(void *argument)
{
    struct ssh_carrier *ssh = argument;

    if (ssh->stopped_at_banner)
        child_signal(ssh->child, SIGCONT);
    ssh->stopped_at_banner = false;
}

static void wait_to_spawn(void *argument)
{
    struct ssh_carrier *ssh = argument;

    link_wait(&ssh->login->link, &ssh->login->link.transport->logins, spawn, ssh);
}

static void on_output(void *user, const char *bytes, size_t length)
{
    struct ssh_carrier *ssh = user;

    link_take_output(&ssh->login->link, bytes, length);
}

/* It got this far before the stop reached it, and must not stay stopped. */
static void go_on_regardless(struct ssh_carrier *ssh)
{
    if (ssh->stopped_at_banner) {
        link_leave(&ssh->login->link);
        resume(ssh);
    }
}

static void on_log(void *user, const char *bytes, size_t length)
{
    struct ssh_carrier *ssh = user;
    struct ssh_login *login = ssh->login;
    enum ssh_stage before = ssh->log.stage;

    ssh_log_take(&ssh->log, login, bytes, length);
    if (login->serves)
        refusals_take_log(&login->serves->refusals, bytes, length);
    if (login->serves && login->link.state == LINK_LOGGING_IN && ssh->log.stage == SSH_LOGGED_IN) {
        go_on_regardless(ssh);
        link_set_ready(&login->link);
    }
    if (login->link.state != LINK_LOGGING_IN || login->link.bootstrap.uploaded ||
        ssh->log.stage == before || before >= SSH_GOT_BANNER)
        return;
    if (ssh->log.stage < SSH_GOT_BANNER) {
        link_leave(&login->link);
        return;
    }
    link_wait(&login->link, &login->link.transport->logins, resume, ssh);
    if (!login->link.place.admitted) {
        ssh->stopped_at_banner = ssh->log.waited_at_banner = true;
        child_signal(ssh->child, SIGSTOP);
    }
}

static void on_ssh_exit(void *user, int status, int signal_number)
{
    struct ssh_carrier *ssh = user;
    struct ssh_login *login = ssh->login;

    if (signal_number) {
        link_fail(&login->link, FAILURE_LOST,
                  "connection lost: the local ssh was killed by signal %d", signal_number);
    } else if (ssh_log_conclude(&ssh->log, login, status) && login->link.state == LINK_LOGGING_IN) {
        child_release(ssh->child);
        ssh->child = NULL;
        ssh_log_free(&ssh->log);
        link_set_phase(&login->link, FAILURE_DROPPED, DROPPED_PHASE);
        link_retry(&login->link, wait_to_spawn, ssh);
    }
}

static void spawn(void *argument)
{
    static const struct child_callbacks callbacks = {on_output, on_log, on_ssh_exit};
    struct ssh_carrier *ssh = argument;
    struct ssh_login *login = ssh->login;
    struct strings command = {0};
    struct error err;

    build_command(login, &command);
    if (child_start(login->client->loop, &command, &callbacks, ssh, &ssh->child, &err) < 0)
        link_fail(&login->link, FAILURE_LOCAL, "cannot start ssh: %s", err.text);
    else
        link_leave_after(&login->link, START_PLACE_MS);
    strings_free(&command);
}

static void start(void *carrier, struct link *link)
{
    struct ssh_carrier *ssh = carrier;
    struct ssh_login *login = (struct ssh_login *)link;

    ssh->login = login;
    snprintf(login->link.address, sizeof login->link.address, "%s", login->hostname);
    if (login->jump_host || login->settings->has_proxy_command)
        link_set_phase(&login->link, FAILURE_JUMP, "waiting for the SSH banner through %s",
                       login->jump_host ? login->jump_host->name : "the ProxyCommand");
    else
        link_set_phase(&login->link, FAILURE_NAME, "resolving %s", login->hostname);
    wait_to_spawn(ssh);
}

static void write_input(void *carrier, const char *bytes, size_t length,
                        enum bytes_lifetime lifetime)
{
    struct ssh_carrier *ssh = carrier;

    go_on_regardless(ssh);
    child_write(ssh->child, bytes, length, lifetime);
}

static void end_input(void *carrier)
{
    child_end_input(((struct ssh_carrier *)carrier)->child);
}

static void stop(void *carrier)
{
    child_release(((struct ssh_carrier *)carrier)->child);
}

static void free_carrier(void *carrier)
{
    ssh_log_free(&((struct ssh_carrier *)carrier)->log);
}

const struct carrier_ops openssh_carrier = {
    sizeof(struct ssh_carrier), CHILD_FILES, start, write_input, end_input, stop, free_carrier};

bool openssh_is_allowed(const struct ssh_client *client)
{
    return client->options->via != VIA_LIBSSH2 && client->ssh_path;
}

void openssh_take_over(struct ssh_login *login, const char *format, ...)
{
    va_list args;
    char *reason;

    if (openssh_is_allowed(login->client)) {
        link_use_carrier(&login->link, &openssh_carrier);
        return;
    }
    va_start(args, format);
    reason = xvasprintf(format, args);
    va_end(args);
    link_fail(&login->link, FAILURE_NEEDS_SSH, "libssh2 cannot log in: %s", reason);
    free(reason);
}
