#include "transport/ssh/jump_host.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"

enum {
    DEPTH_LIMIT = 16,
    USER_LIMIT = 900 /* The login's sshd holds a socket for each, and may usually hold 1,024. */
};

static void on_login_ready(void *user, const char *address)
{
    struct jump_host *jump_host = user;

    (void)address;
    jump_host->state = JUMP_HOST_OPEN;
    limiter_hold(&jump_host->opened, false);
}

static void ignore_bytes(void *user, const char *bytes, size_t length)
{
    (void)user, (void)bytes, (void)length;
}

static void on_login_closed(void *user, const struct link_failure *failure)
{
    struct jump_host *jump_host = user;

    jump_host->login = NULL;
    if (!failure || jump_host->state == JUMP_HOST_GONE)
        return;
    jump_host->cause = xasprintf("at the jump host %s: %s", jump_host->name, failure->cause);
    jump_host->advice = xstrdup(jump_host->state == JUMP_HOST_OPEN ? failure_advice(FAILURE_JUMP)
                                                                   : failure->advice);
    jump_host->state = jump_host->state == JUMP_HOST_OPEN ? JUMP_HOST_GONE : JUMP_HOST_FAILED;
    while (!LIST_EMPTY(&jump_host->users))
        link_fail_with(&LIST_FIRST(&jump_host->users)->link, jump_host->cause, jump_host->advice);
}

/* `ssh -G` prints the last host of a chain as [USER@]HOST[:PORT], with an address in brackets. */
static struct link_target parse_hop(char *hop)
{
    char *at = strrchr(hop, '@'), *host = at ? at + 1 : hop;
    char *bracket = host[0] == '[' ? strchr(host, ']') : NULL;
    char *colon = strchr(bracket ? bracket : host, ':');

    if (at)
        *at = '\0';
    if (bracket)
        *bracket = '\0';
    if (colon)
        *colon = '\0';
    return (struct link_target){.host = bracket ? host + 1 : host,
                                .user = at ? hop : NULL,
                                .port = colon ? (int)strtol(colon + 1, NULL, 10) : 0};
}

static void log_in(struct ssh_client *client, struct jump_host *jump_host)
{
    static const struct link_callbacks callbacks = {on_login_ready, ignore_bytes, ignore_bytes,
                                                    on_login_closed};
    char *hop = xstrdup(jump_host->name);
    struct link_target target = parse_hop(hop);

    jump_host->login =
        (struct ssh_login *)link_create(client->transport, &target, &callbacks, jump_host);
    jump_host->login->serves = jump_host;
    if (jump_host->name != jump_host->chain)
        jump_host->before =
            xstrndup(jump_host->chain, (size_t)(jump_host->name - jump_host->chain) - 1);
    jump_host->login->jump = jump_host->before;
    free(hop);
}

static struct jump_host *find_or_add(struct ssh_client *client, const char *chain, int depth)
{
    struct jump_host *jump_host;
    size_t count = 0;

    for (jump_host = LIST_FIRST(&client->jump_hosts); jump_host;
         jump_host = LIST_NEXT(jump_host, entry), count++)
        if (jump_host->state != JUMP_HOST_GONE && jump_host->user_count < USER_LIMIT &&
            text_equal(jump_host->chain, chain))
            return jump_host;
    jump_host = xcalloc(1, sizeof *jump_host);
    jump_host->chain = xstrdup(chain);
    jump_host->name = strchr(chain, ',') ? strrchr(jump_host->chain, ',') + 1 : jump_host->chain;
    jump_host->depth = depth;
    jump_host->socket = xasprintf("%s/%zu", client->folder.path, count);
    limiter_init(&jump_host->opened, INT_MAX);
    limiter_hold(&jump_host->opened, true);
    LIST_INSERT_HEAD(&client->jump_hosts, jump_host, entry);
    log_in(client, jump_host);
    return jump_host;
}

static bool leads_through(const struct jump_host *jump_host, const struct jump_host *other)
{
    while (jump_host && jump_host != other)
        jump_host = jump_host->login ? jump_host->login->jump_host : NULL;
    return jump_host != NULL;
}

static void join(struct ssh_login *login, struct jump_host *jump_host, link_step_fn *next)
{
    if (jump_host->state == JUMP_HOST_FAILED) {
        link_fail_with(&login->link, jump_host->cause, jump_host->advice);
    } else if (leads_through(jump_host, login->serves)) {
        link_fail(&login->link, FAILURE_SSH_CONFIG, "the jump hosts form a loop");
    } else {
        login->jump_host = jump_host;
        jump_host->user_count++;
        LIST_INSERT_HEAD(&jump_host->users, login, jump_host_entry);
        link_wait(&login->link, &jump_host->opened, next, login);
    }
}

void jump_host_join(struct ssh_login *login, link_step_fn *next)
{
    char *chain = login_expand(login, login->settings->jump);
    int depth = login->serves ? login->serves->depth + 1 : 1;
    struct error err;

    if (!chain)
        link_fail(&login->link, FAILURE_SSH_CONFIG, "ProxyJump %s has an unknown %% token",
                  login->settings->jump);
    else if (depth > DEPTH_LIMIT)
        link_fail(&login->link, FAILURE_SSH_CONFIG, "there are more than %d jump hosts",
                  DEPTH_LIMIT);
    else if (cleanup_guard_make_folder(&login->client->folder, &err) < 0)
        link_fail(&login->link, FAILURE_LOCAL_FOLDER, "%s", err.text);
    else
        join(login, find_or_add(login->client, chain, depth), next);
    free(chain);
}

void jump_host_leave(struct ssh_login *login)
{
    if (!login->jump_host)
        return;
    LIST_REMOVE(login, jump_host_entry);
    login->jump_host->user_count--;
    login->jump_host = NULL;
}

bool jump_host_borrow_master(struct ssh_login *login)
{
    const char *path = login->settings->control_path;

    if (!path || local_socket_is_dead(path))
        return false;
    free(login->serves->socket);
    login->serves->socket = xstrdup(path);
    return true;
}

static void fail_refused(void *argument)
{
    struct ssh_login *login = argument;
    const char *reason =
        refusals_find(&login->jump_host->refusals, login->hostname, login->settings->port);

    link_fail(&login->link, FAILURE_JUMP, "the jump host %s cannot reach port %d of the node%s%s",
              login->jump_host->name, login->settings->port, reason ? ": " : "",
              reason ? reason : "");
}

/* The master logs its reason before it answers, but the loop may hand us the two in any order. */
void jump_host_fail_refused(struct ssh_login *login)
{
    link_later(&login->link, 1, fail_refused, login);
}

bool jump_host_is_lost(const struct ssh_login *login)
{
    return login->jump_host && login->jump_host->state == JUMP_HOST_OPEN &&
           local_socket_is_dead(login->jump_host->socket);
}

void jump_hosts_close(struct ssh_client *client)
{
    for (struct jump_host *jump_host = LIST_FIRST(&client->jump_hosts); jump_host;
         jump_host = LIST_NEXT(jump_host, entry)) {
        jump_host->state = JUMP_HOST_GONE;
        if (jump_host->login)
            link_finish(&jump_host->login->link);
    }
}

void jump_hosts_free(struct ssh_client *client)
{
    for (struct jump_host *jump_host = LIST_FIRST(&client->jump_hosts), *next; jump_host;
         jump_host = next) {
        next = LIST_NEXT(jump_host, entry);
        refusals_free(&jump_host->refusals);
        free(jump_host->chain);
        free(jump_host->before);
        free(jump_host->socket);
        free(jump_host->cause);
        free(jump_host->advice);
        free(jump_host);
    }
}
