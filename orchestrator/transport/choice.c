/* Which carrier a link gets, and its change to another. */
#include <stdlib.h>

#include "common/alloc.h"
#include "transport/bastion.h"
#include "transport/tunnel.h"

void link_stop_carrier(struct link *link)
{
    if (link->carrier)
        link->ops->stop(link->carrier);
    link->carrier = NULL;
    link->transport->files.left += link->files;
    link->files = 0;
    uv_timer_stop(&link->step_timer);
}

void link_use_carrier(struct link *link, const struct carrier_ops *ops)
{
    size_t files = link->bastion && ops == &carrier_libssh2 ? TUNNEL_FILES : ops->files;

    link_stop_carrier(link);
    if (files > link->transport->files.left) {
        link_fail_for_files(link);
        return;
    }
    link->transport->files.left -= files;
    link->files = files;
    link->ops = ops;
    link->carrier = ops->start(link);
}

static bool may_use_ssh(const struct transport *transport)
{
    return transport->options->via != VIA_LIBSSH2 && transport->ssh_path;
}

void link_fall_back(struct link *link, const char *format, ...)
{
    va_list args;
    char *reason;

    if (may_use_ssh(link->transport)) {
        link_use_carrier(link, &carrier_ssh);
        return;
    }
    va_start(args, format);
    reason = xvasprintf(format, args);
    va_end(args);
    link_fail(link, TROUBLE_NEEDS_SSH, "libssh2 cannot log in: %s", reason);
    free(reason);
}

void link_choose_carrier(void *argument)
{
    struct link *link = argument;
    struct transport *transport = link->transport;

    link_leave(link);
    if (link->serves || transport->options->via == VIA_SSH ||
        (may_use_ssh(transport) && identities_need_ssh(&transport->identities, link)))
        link_use_carrier(link, &carrier_ssh);
    else if (link->settings->needs_ssh)
        link_fall_back(link, "this node is set up with %s", link->settings->needs_ssh);
    else
        link_use_carrier(link, &carrier_libssh2);
}

void link_start_carrier(struct link *link, int64_t spent_ms)
{
    link_start_deadline(link, link->transport->connect_timeout_ms - spent_ms);
    if (link->serves && bastion_borrow_master(link))
        link_greeted(link);
    else if (link->settings->jump)
        bastion_join(link);
    else
        link_choose_carrier(link);
}

static void restart_carrier(void *argument)
{
    struct link *link = argument;

    link_leave(link);
    link_use_carrier(link, link->ops);
}

void link_start_over(struct link *link)
{
    link_stop_carrier(link);
    link_leave(link);
    link_wait(link, &link->transport->logins, restart_carrier, link);
}
