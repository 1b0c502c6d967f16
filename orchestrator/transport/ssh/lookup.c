#include "transport/ssh/lookup.h"

#include <limits.h>
#include <stdlib.h>

#include "common/alloc.h"
#include "transport/capture.h"

struct lookup {
    LIST_ENTRY(lookup) entry;
    LIST_HEAD(, ssh_login) waiters;
    struct ssh_client *client;
    char *key, *host;
    link_step_fn *next;
    struct place place;
    struct capture *capture;
    bool done;
    char *cause; /* of its failure, or NULL */
    enum failure kind;
    struct ssh_settings settings;
};

static void lookup_free(struct lookup *lookup)
{
    capture_cancel(lookup->capture);
    limiter_leave(&lookup->place);
    ssh_settings_free(&lookup->settings);
    free(lookup->cause);
    free(lookup->key);
    free(lookup->host);
    free(lookup);
}

void lookup_leave(struct ssh_login *login)
{
    struct lookup *lookup = login->lookup;

    if (!lookup)
        return;
    login->lookup = NULL;
    LIST_REMOVE(login, lookup_entry);
    if (!lookup->done && LIST_EMPTY(&lookup->waiters)) {
        LIST_REMOVE(lookup, entry);
        lookup_free(lookup);
    }
}

static void deliver(void *argument)
{
    struct ssh_login *login = argument;
    const struct lookup *lookup = login->lookup;
    const char *hostname = lookup->settings.hostname;

    if (lookup->cause) {
        link_fail(&login->link, lookup->kind, "`ssh -G` failed: %s", lookup->cause);
        return;
    }
    if (!text_equal(login->link.host, lookup->host) &&
        !ssh_config_gives_hostname(&login->client->ssh_config, hostname))
        hostname = login->link.host;
    login->settings = &lookup->settings;
    login->hostname = hostname;
    login->link.effective_user = lookup->settings.user;
    lookup->next(login);
}

static void on_done(void *user, enum capture_end end, struct buffer *output, const char *failure)
{
    struct lookup *lookup = user;
    struct error err;

    lookup->capture = NULL;
    lookup->done = true;
    lookup->kind = end == CAPTURE_NOT_STARTED ? FAILURE_LOCAL : FAILURE_SSH_CONFIG;
    if (end != CAPTURE_SUCCEEDED)
        lookup->cause = xstrdup(failure);
    else if (ssh_settings_parse(&lookup->settings, output->data, lookup->client->options, &err) < 0)
        lookup->cause = xstrdup(err.text);
    for (struct ssh_login *at = LIST_FIRST(&lookup->waiters); at; at = LIST_NEXT(at, lookup_entry))
        link_later(&at->link, 0, deliver, at);
    limiter_leave(&lookup->place);
}

/* It needs no deadline but those of its logins, with the last of which it is cancelled. */
static void on_admitted(void *user)
{
    struct lookup *lookup = user;
    const struct ssh_login *first = LIST_FIRST(&lookup->waiters);
    struct strings command = {0};

    free(lookup->host);
    lookup->host = xstrdup(first->link.host);
    login_start_command(first, &command);
    strings_add(&command, "-G");
    if (first->jump)
        strings_addf(&command, "-J%s", first->jump);
    login_add_target(first, &command);
    lookup->capture = capture_start(lookup->client->loop, &command, INT_MAX, on_done, lookup);
    strings_free(&command);
    for (struct ssh_login *at = LIST_FIRST(&lookup->waiters); at; at = LIST_NEXT(at, lookup_entry))
        deadline_resume(&at->link.deadline);
}

static struct lookup *find_or_add(struct ssh_login *login)
{
    struct ssh_client *client = login->client;
    char *class = login->serves
                      ? xasprintf("jump %s %s", login->link.host, login->jump ? login->jump : "")
                      : ssh_config_class(&client->ssh_config, login->link.host);
    char *key = xasprintf("%s %s %d", class, login->link.login_user ? login->link.login_user : "",
                          login->link.port);
    struct lookup *lookup = LIST_FIRST(&client->lookups);

    free(class);
    while (lookup && !text_equal(lookup->key, key))
        lookup = LIST_NEXT(lookup, entry);
    if (lookup) {
        free(key);
        return lookup;
    }
    lookup = xcalloc(1, sizeof *lookup);
    lookup->client = client;
    lookup->key = key;
    lookup->host = xstrdup(login->link.host);
    lookup->place = (struct place){.on_admitted = on_admitted, .user = lookup};
    LIST_INSERT_HEAD(&client->lookups, lookup, entry);
    return lookup;
}

void lookup_join(struct ssh_login *login, link_step_fn *next)
{
    struct ssh_client *client = login->client;
    struct lookup *lookup = find_or_add(login);
    struct link *link = &login->link;

    login->lookup = lookup;
    lookup->next = next;
    LIST_INSERT_HEAD(&lookup->waiters, login, lookup_entry);
    link_set_phase(link, FAILURE_SSH_CONFIG, "`ssh -G` read ssh_config");
    if (!lookup->done && !client->ssh_path) {
        ssh_settings_default(&lookup->settings, &client->ssh_config,
                             &(struct link_target){link->host, link->login_user, link->port},
                             client->options);
        lookup->done = true;
    }
    if (lookup->done)
        link_later(link, 0, deliver, login);
    else if (!lookup->capture)
        deadline_pause(&link->deadline);
    if (!lookup->done && !lookup->place.limiter)
        limiter_enter(&client->config_queries, &lookup->place);
}

void lookups_free(struct ssh_client *client)
{
    for (struct lookup *lookup = LIST_FIRST(&client->lookups), *next; lookup; lookup = next) {
        next = LIST_NEXT(lookup, entry);
        lookup_free(lookup);
    }
}
