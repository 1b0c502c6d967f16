/* Words for a link's failure, which name this machine or a jump host where the node is not why. */
#include <stdlib.h>

#include "common/alloc.h"
#include "transport/bastion.h"
#include "transport/child.h"

/* Takes over `cause` and `advice`. */
static void fail(struct link *link, char *cause, char *advice)
{
    link_fail_with(link, cause, advice);
    free(cause);
    free(advice);
}

static char *advice_on_files(const struct transport *transport)
{
    return xasprintf("raise this machine's limit on open files (ulimit -Hn) from %zu; %zu nodes "
                     "may need %zu",
                     transport->files.limit, transport->most_node_links,
                     open_files_limit_for((transport->most_node_links + 1) * CHILD_FILES));
}

void link_fail_for_files(struct link *link)
{
    fail(link, xstrdup("not tried: this machine is out of open files"),
         advice_on_files(link->transport));
}

void link_fail(struct link *link, enum trouble trouble, const char *format, ...)
{
    va_list args;
    char *cause;

    va_start(args, format);
    cause = xvasprintf(format, args);
    va_end(args);
    if (link->state == LINK_LOGGING_IN && open_files_are_out())
        fail(link, xasprintf("this machine is out of open files (%s)", cause),
             advice_on_files(link->transport));
    else if (link->state != LINK_CLOSING && bastion_is_lost(link))
        fail(link, xasprintf("at the jump host %s: connection lost", link->bastion->name),
             xstrdup(trouble_advice(TROUBLE_JUMP)));
    else if (trouble == TROUBLE_OTHER_USER)
        fail(link, xstrdup(cause),
             xasprintf("log in as that user: -l %s", link->bootstrap.wanted_user));
    else
        link_fail_with(link, cause, trouble_advice(trouble));
    free(cause);
}
