#include "tests/twin/standin/cm.h"

#include <arpa/inet.h>
#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "tests/twin/standin/listeners.h"
#include "tests/twin/standin/route.h"

enum {
    REJECT_INVALID_SERVICE_ID = 8 /* of enum ib_cm_rej_reason: nobody listens there */
};

/* RDMA CM takes RoCE v2, whose GID is the later one. IPoIB's addresses are in no GID. */
struct cm_end cm_find(const char *address)
{
    const struct fleet *fleet = &model_get()->fleet;
    uint8_t raw[16] = {[10] = 0xff, [11] = 0xff};
    struct cm_end end = {NONE};

    if (!address || (!inet_pton(AF_INET, address, raw + 12) && !inet_pton(AF_INET6, address, raw)))
        return end;
    for (int i = 0; i < fleet->port_count; i++)
        for (int a = 0; a < ADDRESSES_MAX; a++)
            if (fleet->ports[i].device[0] && !memcmp(fleet->ports[i].addresses[a], raw, sizeof raw))
                end.port = i;
    for (int i = 0; end.port != NONE && i < TABLE_LENGTH; i++)
        if (!memcmp(fleet->ports[end.port].gids[i].raw, raw, sizeof raw))
            end.gid_index = i;
    return end;
}

struct cm_end cm_find_own(const char *address)
{
    struct cm_end end = cm_find(address);

    if (end.port != NONE && model_port(end.port)->node == model_node())
        return end;
    errno = end.port == NONE ? ENODEV : EADDRNOTAVAIL;
    return (struct cm_end){NONE};
}

static struct qp_slot slot_of(struct cm_end own, struct cm_end peer)
{
    const struct port *a = model_port(own.port), *b = model_port(peer.port);
    struct qp_slot slot = {
        .port = own.port,
        .gid_index = own.gid_index,
        .peer_lid = (int)b->lid,
        .mtu_bytes = (int)(a->mtu_bytes < b->mtu_bytes ? a->mtu_bytes : b->mtu_bytes),
    };

    memcpy(slot.peer_gid, b->gids[peer.gid_index].raw, sizeof slot.peer_gid);
    return slot;
}

struct cm_event cm_reach(struct cm_end source, struct cm_end target)
{
    const struct cm_event unresolved = {"RDMA_CM_EVENT_ADDR_ERROR", -ETIMEDOUT};
    struct qp_slot from, to;

    if (target.port == NONE)
        return unresolved;
    from = slot_of(source, target);
    to = slot_of(target, source);
    if (model_port(source.port)->ethernet && route_resolve(&from) != 0)
        return unresolved;
    if (!route_joins(&from, &to))
        return (struct cm_event){"RDMA_CM_EVENT_UNREACHABLE", -ETIMEDOUT, true};
    return (struct cm_event){.resolved = true};
}

static struct sockaddr_un name_of(struct cm_end end, int port)
{
    struct sockaddr_un name = {AF_UNIX};

    snprintf(name.sun_path, sizeof name.sun_path, LISTENER_PREFIX "%d-%d", end.port, port);
    return name;
}

int cm_serve(struct cm_end own, int port)
{
    struct sockaddr_un name = name_of(own, port);
    int listener = socket(AF_UNIX, SOCK_STREAM, 0), client = -1;

    unlink(name.sun_path);
    if (listener >= 0 && bind(listener, (struct sockaddr *)&name, sizeof name) == 0 &&
        listen(listener, 1) == 0)
        client = accept(listener, NULL, NULL);
    if (client < 0)
        return -1;
    close(client);
    close(listener);
    return unlink(name.sun_path);
}

struct cm_event cm_connect(struct cm_end source, struct cm_end target, int port)
{
    struct cm_event event = cm_reach(source, target);
    struct sockaddr_un name = name_of(target, port);
    int fd = event.name ? -1 : socket(AF_UNIX, SOCK_STREAM, 0);

    if (fd < 0)
        return event;
    if (connect(fd, (struct sockaddr *)&name, sizeof name) < 0)
        event = (struct cm_event){"RDMA_CM_EVENT_REJECTED", REJECT_INVALID_SERVICE_ID, true};
    close(fd);
    return event;
}

bool cm_corrupts(struct cm_end source, struct cm_end target, int64_t bytes)
{
    int64_t a = model_port(source.port)->corrupt_every, b = model_port(target.port)->corrupt_every;

    return (a && a <= bytes) || (b && b <= bytes);
}

bool cm_has_devices(void)
{
    glob_t found;
    bool any = glob("/dev/infiniband/uverbs*", 0, NULL, &found) == 0;

    globfree(&found);
    return any;
}
