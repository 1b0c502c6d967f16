#include "transport/lookup.h"

#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/clock.h"
#include "transport/child.h"
#include "transport/ssh_command.h"

enum {
    OUTPUT_LIMIT = 1 << 20,
    LOG_LIMIT = 512
};

struct lookup {
    LIST_ENTRY(lookup) entry;
    LIST_HEAD(, link) waiters;
    struct transport *transport;
    char *key, *host;
    struct strings command;
    struct ticket ticket;
    struct child *child;
    struct buffer output, log;
    int64_t started_ms, spent_ms;
    bool done;
    char *failure;
    enum trouble trouble;
    struct settings settings;
};

static void lookup_free(struct lookup *lookup)
{
    child_release(lookup->child);
    gate_leave(&lookup->ticket);
    settings_free(&lookup->settings);
    strings_free(&lookup->command);
    buffer_free(&lookup->output);
    buffer_free(&lookup->log);
    free(lookup->failure);
    free(lookup->key);
    free(lookup->host);
    free(lookup);
}

void lookup_leave(struct link *link)
{
    struct lookup *lookup = link->lookup;

    if (!lookup)
        return;
    link->lookup = NULL;
    LIST_REMOVE(link, lookup_entry);
    if (!lookup->done && LIST_EMPTY(&lookup->waiters)) {
        LIST_REMOVE(lookup, entry);
        lookup_free(lookup);
    }
}

static void deliver(void *argument)
{
    struct link *link = argument;
    const struct lookup *lookup = link->lookup;
    const char *hostname = lookup->settings.hostname;

    if (!lookup->done) {
        link_fail(link, TROUBLE_SSH_CONFIG, "timed out after %g s while `ssh -G` read ssh_config",
                  link->transport->connect_timeout_ms / 1000.0);
    } else if (lookup->failure) {
        link_fail(link, lookup->trouble, "`ssh -G` failed: %s", lookup->failure);
    } else {
        bool applies = text_equal(link->host, lookup->host) ||
                       ssh_config_gives_hostname(&link->transport->ssh_config, hostname);

        link->settings = &lookup->settings;
        link->hostname = applies ? hostname : link->host;
        link_start_carrier(link, lookup->spent_ms);
    }
}

static void deliver_after(struct lookup *lookup, int64_t delay_ms)
{
    for (struct link *link = LIST_FIRST(&lookup->waiters); link;
         link = LIST_NEXT(link, lookup_entry))
        link_later(link, delay_ms, deliver, link);
}

static void conclude(struct lookup *lookup, enum trouble trouble, const char *failure)
{
    lookup->done = true;
    lookup->spent_ms = clock_now_ms() - lookup->started_ms;
    lookup->trouble = trouble;
    lookup->failure = xstrdup(failure);
    child_release(lookup->child);
    lookup->child = NULL;
    buffer_free(&lookup->output);
    deliver_after(lookup, 0);
    gate_leave(&lookup->ticket);
}

static void on_output(void *user, const char *bytes, size_t length)
{
    struct lookup *lookup = user;

    buffer_add(&lookup->output, bytes, length);
    if (lookup->output.length > OUTPUT_LIMIT)
        conclude(lookup, TROUBLE_SSH_CONFIG, "it printed more than 1 MiB");
}

static void on_log(void *user, const char *bytes, size_t length)
{
    struct lookup *lookup = user;

    for (size_t i = 0; i < length && lookup->log.length < LOG_LIMIT; i++)
        if (bytes[i] != '\r')
            buffer_add(&lookup->log, bytes[i] == '\n' ? " " : bytes + i, 1);
}

static void on_ssh_exit(void *user, int status, int signal_number)
{
    struct lookup *lookup = user;
    struct error err;
    int result;

    if (status || signal_number)
        result = error_set(&err, "%s",
                           lookup->log.length ? text_trim(lookup->log.data) : "it gave no reason");
    else
        result = settings_parse(&lookup->settings, lookup->output.data, lookup->transport->options,
                                &err);
    conclude(lookup, TROUBLE_SSH_CONFIG, result < 0 ? err.text : NULL);
}

static void on_admitted(void *user)
{
    static const struct child_callbacks callbacks = {on_output, on_log, on_ssh_exit};
    struct lookup *lookup = user;
    struct error err;

    lookup->started_ms = clock_now_ms();
    if (child_start(lookup->transport->loop, &lookup->command, &callbacks, lookup, &lookup->child,
                    &err) < 0)
        conclude(lookup, TROUBLE_LOCAL, err.text);
    else
        deliver_after(lookup, lookup->transport->connect_timeout_ms);
}

static struct lookup *find_or_add(struct link *link)
{
    struct transport *transport = link->transport;
    char *class = link->serves ? xasprintf("jump %s %s", link->host, link->jump ? link->jump : "")
                               : ssh_config_class(&transport->ssh_config, link->host);
    char *key = xasprintf("%s %s %d", class, link->login_user ? link->login_user : "", link->port);
    struct lookup *lookup = LIST_FIRST(&transport->lookups);

    free(class);
    while (lookup && !text_equal(lookup->key, key))
        lookup = LIST_NEXT(lookup, entry);
    if (lookup) {
        free(key);
        return lookup;
    }
    lookup = xcalloc(1, sizeof *lookup);
    lookup->transport = transport;
    lookup->key = key;
    lookup->host = xstrdup(link->host);
    lookup->ticket = (struct ticket){.on_admitted = on_admitted, .user = lookup};
    LIST_INSERT_HEAD(&transport->lookups, lookup, entry);
    return lookup;
}

void lookup_join(struct link *link)
{
    struct transport *transport = link->transport;
    struct lookup *lookup = find_or_add(link);

    link->lookup = lookup;
    LIST_INSERT_HEAD(&lookup->waiters, link, lookup_entry);
    if (!lookup->done && !transport->ssh_path) {
        struct link_target target = {link->host, link->login_user, link->port};

        settings_default(&lookup->settings, &target, transport->options);
        lookup->done = true;
    }
    if (lookup->done || lookup->child) {
        link_later(link, lookup->done ? 0 : transport->connect_timeout_ms, deliver, link);
    } else if (!lookup->ticket.gate) {
        ssh_command_for_settings(link, &lookup->command);
        gate_enter(&transport->config_queries, &lookup->ticket);
    }
}

void lookups_free(struct transport *transport)
{
    for (struct lookup *lookup = LIST_FIRST(&transport->lookups), *next; lookup; lookup = next) {
        next = LIST_NEXT(lookup, entry);
        lookup_free(lookup);
    }
}
