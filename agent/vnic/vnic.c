#include "agent/vnic/vnic.h"

#include <poll.h>

#include "agent/vnic/plan.h"
#include "agent/vnic/root_helper.h"
#include "common/address.h"
#include "common/clock.h"

enum {
    LOOK_AGAIN_MS = 100
};

/* Each gives 1 when there is no more to wait for, 0 while there is, or -1. */
typedef int look_fn(const struct network *network, const struct vnic *vnic, struct changes *plan,
                    struct error *err);

static int has_link(const struct network *network, const struct vnic *vnic, struct changes *plan,
                    struct error *err)
{
    const struct interface *holder;
    struct prefix address;

    (void)plan;
    prefix_parse(vnic->address, &address);
    if (!(holder = network_holder(network, &address)))
        return error_set(err,
                         "something on the node took the address %s away again, as "
                         "NetworkManager does on interfaces that it manages",
                         vnic->address);
    return holder->running;
}

static int await(look_fn *look, int limit_ms, const struct vnic *vnic, struct changes *plan,
                 struct error *err)
{
    int64_t deadline_ms = clock_now_ms() + limit_ms;

    for (;;) {
        struct network network;
        int status = network_read(&network, err) < 0 ? -1 : look(&network, vnic, plan, err);

        network_free(&network);
        if (status != 0 || clock_now_ms() >= deadline_ms)
            return status;
        poll(NULL, 0, LOOK_AGAIN_MS);
    }
}

int vnic_configure(const struct node_setup *setup, struct strings *made, struct error *err)
{
    const struct vnic *vnic = &setup->vnic;
    struct root_helper_order order = {setup->keep ? ROOT_HELPER_LEAVE : ROOT_HELPER_HOLD,
                                      setup->tag};
    int status;

    if (vnic_check(vnic, err) < 0)
        return -1;
    status = await(plan_vnic, setup->appear_ms, vnic, &order.changes, err);
    if (status == 0)
        status = error_set(err, "no interface with the MAC %s%s%s appeared within %g s", vnic->mac,
                           vnic->parent_mac ? " or " : "", vnic->parent_mac ? vnic->parent_mac : "",
                           setup->appear_ms / 1000.0);
    if (status > 0)
        status = order.changes.count ? root_helper_ask(&order, setup->no_sudo, err) : 0;
    for (size_t i = 0; status == 0 && i < order.changes.count; i++)
        *APPEND(made->items, made->count) = change_describe(&order.changes.items[i]);
    if (status == 0 && (status = await(has_link, VNIC_CARRIER_MS, vnic, NULL, err)) == 0)
        status = error_set(err, "the interface with the MAC %s has no link after %d s", vnic->mac,
                           VNIC_CARRIER_MS / 1000);
    schema_free(&changes_schema, &order.changes);
    return status < 0 ? -1 : 0;
}

int vnic_revert(const struct node_setup *setup, struct strings *reverted, struct error *err)
{
    if (!root_helper_has_journal(setup->tag))
        return 0;
    if (root_helper_ask(&(struct root_helper_order){ROOT_HELPER_REVERT, setup->tag}, setup->no_sudo,
                        err) < 0)
        return -1;
    strings_add(reverted, "the VNIC's configuration");
    return 0;
}
