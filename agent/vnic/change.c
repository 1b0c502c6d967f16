#include "agent/vnic/change.h"

#include <errno.h>
#include <linux/fib_rules.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>

#include "agent/os/netlink.h"
#include "common/address.h"

static const char *const kind_names[] = {"mtu",    "up",      "vlan", "address",
                                         "subnet", "gateway", "rule", NULL};
static const struct field change_fields[] = {
    ENUM_FIELD(struct change, kind, kind_names),
    FIELD(struct change, index),
    NAME_FIELD(struct change, name),
    FIELD(struct change, text),
    FIELD(struct change, number),
    FIELD(struct change, before),
};
static const struct schema change_schema = SCHEMA(struct change, change_fields);
static const struct field changes_fields[] = {
    LIST_FIELD(struct changes, items, count, change_schema)};
const struct schema changes_schema = SCHEMA(struct changes, changes_fields);

/* A change on its way to the kernel. */
struct request {
    const struct change *change;
    bool make; /* or else revert */
    int index;
    struct prefix prefix; /* `text`, where that is an address */
    struct netlink_query query;
};

static void begin(struct request *r, uint16_t to_make, uint16_t to_revert, const void *head,
                  size_t size)
{
    bool creates = r->make && to_make != RTM_SETLINK;

    r->query = (struct netlink_query){NETLINK_ROUTE, r->make ? to_make : to_revert,
                                      NLM_F_ACK | (creates ? NLM_F_CREATE | NLM_F_EXCL : 0)};
    buffer_add(&r->query.body, head, size);
}

static void add_number(struct request *r, uint16_t type, int number)
{
    netlink_add(&r->query.body, type, &number, sizeof number);
}

static void add_prefix(struct request *r, uint16_t type, struct prefix prefix)
{
    netlink_add(&r->query.body, type, prefix.bytes, prefix.size);
}

static void write_mtu(struct request *r)
{
    struct ifinfomsg head = {.ifi_index = r->index};

    begin(r, RTM_SETLINK, RTM_SETLINK, &head, sizeof head);
    add_number(r, IFLA_MTU, r->make ? r->change->number : r->change->before);
}

static void write_up(struct request *r)
{
    struct ifinfomsg head = {
        .ifi_index = r->index, .ifi_flags = r->make ? IFF_UP : 0, .ifi_change = IFF_UP};

    begin(r, RTM_SETLINK, RTM_SETLINK, &head, sizeof head);
}

static void write_vlan(struct request *r)
{
    const struct ifinfomsg head = {0};
    uint16_t vlan = (uint16_t)r->change->number;
    struct buffer about = {0}, data = {0};
    unsigned char mac[6];

    begin(r, RTM_NEWLINK, RTM_DELLINK, &head, sizeof head);
    netlink_add(&r->query.body, IFLA_IFNAME, r->change->name, strlen(r->change->name) + 1);
    if (!r->make)
        return;
    add_number(r, IFLA_LINK, r->index);
    if (mac_parse(r->change->text, mac))
        netlink_add(&r->query.body, IFLA_ADDRESS, mac, sizeof mac);
    netlink_add(&data, IFLA_VLAN_ID, &vlan, sizeof vlan);
    netlink_add(&about, IFLA_INFO_KIND, "vlan", sizeof "vlan");
    netlink_add(&about, IFLA_INFO_DATA, data.data, data.length);
    netlink_add(&r->query.body, IFLA_LINKINFO, about.data, about.length);
    buffer_free(&about);
    buffer_free(&data);
}

/* A route in the main table would draw the login's replies to the VNIC, if it came from there. */
static void write_address(struct request *r)
{
    struct ifaddrmsg head = {(unsigned char)r->prefix.family, (unsigned char)r->prefix.bits,
                             .ifa_index = (unsigned)r->index};

    begin(r, RTM_NEWADDR, RTM_DELADDR, &head, sizeof head);
    add_prefix(r, IFA_LOCAL, r->prefix);
    add_prefix(r, IFA_ADDRESS, r->prefix);
    add_number(r, IFA_FLAGS, IFA_F_NOPREFIXROUTE | IFA_F_NODAD);
}

static void write_route(struct request *r)
{
    bool direct = r->change->kind == CHANGE_SUBNET;
    struct rtmsg head = {.rtm_family = (unsigned char)r->prefix.family,
                         .rtm_dst_len = direct ? (unsigned char)r->prefix.bits : 0,
                         .rtm_protocol = RTPROT_STATIC,
                         .rtm_scope = direct ? RT_SCOPE_LINK : RT_SCOPE_UNIVERSE,
                         .rtm_type = RTN_UNICAST,
                         .rtm_flags = direct ? 0 : RTNH_F_ONLINK};

    begin(r, RTM_NEWROUTE, RTM_DELROUTE, &head, sizeof head);
    add_prefix(r, direct ? RTA_DST : RTA_GATEWAY, prefix_subnet(&r->prefix));
    add_number(r, RTA_OIF, r->index);
    add_number(r, RTA_TABLE, r->change->number);
}

/* Without a priority, the kernel puts it ahead of every rule but that for local addresses. */
static void write_rule(struct request *r)
{
    struct fib_rule_hdr head = {.family = (unsigned char)r->prefix.family,
                                .src_len = (unsigned char)(8 * r->prefix.size),
                                .action = FR_ACT_TO_TBL};

    begin(r, RTM_NEWRULE, RTM_DELRULE, &head, sizeof head);
    add_prefix(r, FRA_SRC, r->prefix);
    add_number(r, FRA_TABLE, r->change->number);
}

/* Gives 0 or an errno. */
static int carry_out(const struct change *change, bool make)
{
    static void (*const writers[])(struct request *) = {
        [CHANGE_MTU] = write_mtu,      [CHANGE_UP] = write_up,
        [CHANGE_VLAN] = write_vlan,    [CHANGE_ADDRESS] = write_address,
        [CHANGE_SUBNET] = write_route, [CHANGE_GATEWAY] = write_route,
        [CHANGE_RULE] = write_rule,
    };
    struct request r = {change, make,
                        change->index > 0 ? change->index : (int)if_nametoindex(change->name)};

    if (change->kind >= CHANGE_ADDRESS && !prefix_parse(change->text, &r.prefix))
        return EINVAL;
    if (r.index == 0 && change->kind != CHANGE_RULE) /* A rule outlives its interface. */
        return ENODEV;
    writers[change->kind](&r);
    return netlink_ask(&r.query, NULL, NULL);
}

static int fail(const char *verb, const struct change *change, int errnum, struct error *err)
{
    char *what = change_describe(change);

    error_errno(err, errnum, "cannot %s %s", verb, what);
    free(what);
    return -1;
}

int change_make(const struct change *change, struct error *err)
{
    int errnum = carry_out(change, true);

    return errnum ? fail("set", change, errnum, err) : 0;
}

int change_revert(const struct change *change, struct error *err)
{
    int errnum = carry_out(change, false);

    if (errnum == ENODEV || errnum == ENOENT || errnum == ESRCH || errnum == EADDRNOTAVAIL)
        return 0;
    return errnum ? fail("take back", change, errnum, err) : 0;
}

char *change_describe(const struct change *change)
{
    const char *name = change->name, *text = change->text ? change->text : "";

    switch (change->kind) {
    case CHANGE_MTU:
        return xasprintf("the MTU %d of %s", change->number, name);
    case CHANGE_UP:
        return xasprintf("the link of %s", name);
    case CHANGE_VLAN:
        return xasprintf("the interface %s for VLAN %d", name, change->number);
    case CHANGE_ADDRESS:
        return xasprintf("the address %s of %s", text, name);
    case CHANGE_SUBNET:
        return xasprintf("the route to the subnet of %s", name);
    case CHANGE_GATEWAY:
        return xasprintf("the route through %s", text);
    case CHANGE_RULE:
        break;
    }
    return xasprintf("the rule for packets from %.*s", (int)strcspn(text, "/"), text);
}
