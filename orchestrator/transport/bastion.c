#include "transport/bastion.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "transport/local_socket.h"

enum {
    DEPTH_LIMIT = 16,
    USER_LIMIT = 900 /* The login's sshd holds a socket for each, and may usually hold 1,024. */
};

static void on_login_ready(void *user, const char *address)
{
    struct bastion *bastion = user;

    (void)address;
    bastion->state = BASTION_OPEN;
    gate_hold(&bastion->opened, false);
}

static void ignore_bytes(void *user, const char *bytes, size_t length)
{
    (void)user, (void)bytes, (void)length;
}

static void on_login_closed(void *user, const struct link_failure *failure)
{
    struct bastion *bastion = user;

    bastion->login = NULL;
    if (!failure || bastion->state == BASTION_GONE)
        return;
    bastion->cause = xasprintf("at the jump host %s: %s", bastion->name, failure->cause);
    bastion->advice =
        xstrdup(bastion->state == BASTION_OPEN ? trouble_advice(TROUBLE_JUMP) : failure->advice);
    bastion->state = bastion->state == BASTION_OPEN ? BASTION_GONE : BASTION_FAILED;
    while (!LIST_EMPTY(&bastion->users))
        link_fail_with(LIST_FIRST(&bastion->users), bastion->cause, bastion->advice);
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

static void log_in(struct transport *transport, struct bastion *bastion)
{
    static const struct link_callbacks callbacks = {on_login_ready, ignore_bytes, ignore_bytes,
                                                    on_login_closed};
    char *hop = xstrdup(bastion->name);
    struct link_target target = parse_hop(hop);

    bastion->login = link_create(transport, &target, &callbacks, bastion);
    bastion->login->serves = bastion;
    if (bastion->name != bastion->chain)
        bastion->login->jump =
            xstrndup(bastion->chain, (size_t)(bastion->name - bastion->chain) - 1);
    free(hop);
}

static struct bastion *find_or_add(struct transport *transport, const char *chain, int depth)
{
    struct bastion *bastion;
    size_t count = 0;

    for (bastion = LIST_FIRST(&transport->bastions); bastion;
         bastion = LIST_NEXT(bastion, entry), count++)
        if (bastion->state != BASTION_GONE && bastion->user_count < USER_LIMIT &&
            text_equal(bastion->chain, chain))
            return bastion;
    bastion = xcalloc(1, sizeof *bastion);
    bastion->chain = xstrdup(chain);
    bastion->name = strchr(chain, ',') ? strrchr(bastion->chain, ',') + 1 : bastion->chain;
    bastion->depth = depth;
    bastion->socket = xasprintf("%s/%zu", transport->folder.path, count);
    gate_init(&bastion->opened, INT_MAX);
    gate_hold(&bastion->opened, true);
    LIST_INSERT_HEAD(&transport->bastions, bastion, entry);
    log_in(transport, bastion);
    return bastion;
}

static bool leads_through(const struct bastion *bastion, const struct bastion *other)
{
    while (bastion && bastion != other)
        bastion = bastion->login ? bastion->login->bastion : NULL;
    return bastion != NULL;
}

static void join(struct link *link, struct bastion *bastion)
{
    if (bastion->state == BASTION_FAILED) {
        link_fail_with(link, bastion->cause, bastion->advice);
    } else if (leads_through(bastion, link->serves)) {
        link_fail(link, TROUBLE_SSH_CONFIG, "the jump hosts form a loop");
    } else {
        link->bastion = bastion;
        bastion->user_count++;
        LIST_INSERT_HEAD(&bastion->users, link, bastion_entry);
        link_wait(link, &bastion->opened, link_choose_carrier, link);
    }
}

void bastion_join(struct link *link)
{
    char *chain = settings_expand(link->settings, link->host, link->hostname, link->settings->jump);
    int depth = link->serves ? link->serves->depth + 1 : 1;
    struct error err;

    if (!chain)
        link_fail(link, TROUBLE_SSH_CONFIG, "ProxyJump %s has an unknown %% token",
                  link->settings->jump);
    else if (depth > DEPTH_LIMIT)
        link_fail(link, TROUBLE_SSH_CONFIG, "there are more than %d jump hosts", DEPTH_LIMIT);
    else if (keeper_make_folder(&link->transport->folder, &err) < 0)
        link_fail(link, TROUBLE_LOCAL_FOLDER, "%s", err.text);
    else
        join(link, find_or_add(link->transport, chain, depth));
    free(chain);
}

void bastion_leave(struct link *link)
{
    if (!link->bastion)
        return;
    LIST_REMOVE(link, bastion_entry);
    link->bastion->user_count--;
    link->bastion = NULL;
}

bool bastion_borrow_master(struct link *login)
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
    struct link *link = argument;
    const char *reason =
        refusals_find(&link->bastion->refusals, link->hostname, link->settings->port);

    link_fail(link, TROUBLE_JUMP, "the jump host %s cannot reach port %d of the node%s%s",
              link->bastion->name, link->settings->port, reason ? ": " : "", reason ? reason : "");
}

/* The master logs its reason before it answers, but the loop may hand us the two in any order. */
void bastion_fail_refused(struct link *link)
{
    link_later(link, 1, fail_refused, link);
}

bool bastion_is_lost(const struct link *link)
{
    return link->bastion && link->bastion->state == BASTION_OPEN &&
           local_socket_is_dead(link->bastion->socket);
}

void bastions_close(struct transport *transport)
{
    for (struct bastion *bastion = LIST_FIRST(&transport->bastions); bastion;
         bastion = LIST_NEXT(bastion, entry)) {
        bastion->state = BASTION_GONE;
        if (bastion->login)
            link_abort(bastion->login);
    }
}

void bastions_free(struct transport *transport)
{
    for (struct bastion *bastion = LIST_FIRST(&transport->bastions), *next; bastion;
         bastion = next) {
        next = LIST_NEXT(bastion, entry);
        refusals_free(&bastion->refusals);
        free(bastion->chain);
        free(bastion->socket);
        free(bastion->cause);
        free(bastion->advice);
        free(bastion);
    }
}
