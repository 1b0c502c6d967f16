#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/setup/journal.h"
#include "agent/setup/keeper.h"

static const char *const task_names[] = {"hold", "leave", "revert", NULL};
static const struct field order_fields[] = {
    ENUM_FIELD(struct keeper_order, task, task_names),
    NAME_FIELD(struct keeper_order, tag),
    OBJECT_FIELD(struct keeper_order, changes, changes_schema),
};
const struct schema keeper_order_schema = SCHEMA(struct keeper_order, order_fields);

/* The end of a login or of a Slurm step signals all of its processes. Gives what to poll. */
static int defer_signals(void)
{
    sigset_t endings;

    sigemptyset(&endings);
    sigaddset(&endings, SIGHUP);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    sigprocmask(SIG_BLOCK, &endings, NULL);
    signal(SIGPIPE, SIG_IGN);
    return signalfd(-1, &endings, SFD_CLOEXEC);
}

static int read_order(struct keeper_order *out, struct error *err)
{
    json_error_t why;
    json_t *json = json_loadfd(STDIN_FILENO, JSON_DISABLE_EOF_CHECK, &why);
    int status =
        json ? schema_decode(&keeper_order_schema, json, out, err) : error_set(err, "%s", why.text);

    json_decref(json);
    return status < 0 ? error_prefix(err, "cannot understand the order") : tag_check(out->tag, err);
}

static void answer(int status, const struct error *err)
{
    printf("%s%s\n", status < 0 ? KEEPER_FAILED : KEEPER_DONE, status < 0 ? err->text : "");
    fflush(stdout);
}

/* It has no deadline of its own: the agent has one for the orchestrator's silence. */
static void await_release(int signals)
{
    struct pollfd fds[] = {{STDIN_FILENO, POLLIN, 0}, {signals, POLLIN, 0}};
    char byte;

    while (TEMP_FAILURE_RETRY(poll(fds, COUNT_OF(fds), -1)) > 0 && !fds[1].revents &&
           read(STDIN_FILENO, &byte, 1) > 0)
        continue;
}

int keeper_serve(void)
{
    struct keeper_order order = {0};
    struct error err;
    int status = read_order(&order, &err), signals = defer_signals();

    prctl(PR_SET_NAME, "railcheck-vnic");
    umask(022);
    if (status == 0)
        status = order.task == KEEPER_REVERT ? journal_revert(order.tag, &err)
                                             : journal_apply(order.tag, &order.changes, &err);
    answer(status, &err);
    if (status == 0 && order.task == KEEPER_HOLD) {
        await_release(signals);
        status = journal_revert(order.tag, &err);
    }
    schema_free(&keeper_order_schema, &order);
    return status;
}
