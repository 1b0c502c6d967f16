#include "campaign/preflight/arp.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

struct member {
    const struct netdev_facts *netdev;
    const struct fleet_port *hca;
    uint32_t address, mask;
    bool shares;
};

static bool answers_for_others(const struct arp_facts *sysctl, bool source_routing)
{
    /* arp_filter asks the routes, and they tell interfaces of a subnet apart only by source. */
    return sysctl->arp_ignore != UNKNOWN && sysctl->arp_ignore != 1 && sysctl->arp_ignore != 2 &&
           !(sysctl->arp_filter > 0 && source_routing);
}

static bool asks_as_others(const struct arp_facts *sysctl, bool source_routing)
{
    return sysctl->arp_announce == 0 && !(sysctl->arp_filter > 0 && source_routing);
}

static bool stays_silent(const struct arp_facts *sysctl, bool source_routing)
{
    return sysctl->arp_filter > 0 && !source_routing;
}

static bool drops_arrivals(const struct arp_facts *sysctl, bool source_routing)
{
    return sysctl->rp_filter == 1 && !source_routing;
}

static const struct rule {
    bool (*is_broken)(const struct arp_facts *sysctl, bool source_routing);
    const char *effect;
    const char *cure;
} rules[] = {
    {answers_for_others, "arp_ignore lets them answer for each other's addresses",
     "net.ipv4.conf.all.arp_ignore=1"},
    {asks_as_others, "arp_announce 0 lets them ask in each other's name",
     "net.ipv4.conf.all.arp_announce=2"},
    {stays_silent, "arp_filter without routes by source lets only one of them answer", NULL},
    {drops_arrivals, "strict rp_filter without routes by source drops what reaches all but one",
     "net.ipv4.conf.all.rp_filter=2"},
};

/* "198.18.1.1/24"; false for IPv6, whose neighbour discovery keeps to its interface. */
static bool parse_address(const char *text, struct member *member)
{
    size_t length = strcspn(text, "/");
    char *address = xstrndup(text, length);
    long bits = text[length] ? strtol(text + length + 1, NULL, 10) : 0;
    bool valid = inet_pton(AF_INET, address, &member->address) == 1 && bits > 0 && bits <= 32;

    free(address);
    member->mask = valid ? htonl(UINT32_MAX << (32 - bits)) : 0;
    return valid;
}

/* Interfaces in different VRFs do not see each other's addresses. */
static bool share_subnet(const struct member *a, const struct member *b)
{
    return a->hca != b->hca && text_equal(a->netdev->master, b->netdev->master) &&
           ((a->address ^ b->address) & a->mask & b->mask) == 0;
}

static struct member *list_members(const struct preflight *p, size_t place, size_t *count)
{
    const struct fleet_node *node = &p->fleet->nodes[place];
    const struct node_facts *facts = &node->report->facts;
    struct member *members = NULL;

    for (size_t i = 0; i < facts->netdev_count; i++) {
        struct member member = {&facts->netdevs[i], fleet_port_under(node, &facts->netdevs[i])};
        bool counts = preflight_is_ready(p, place, member.hca) && member.netdev->up;

        for (size_t a = 0; counts && a < member.netdev->addresses.count; a++)
            if (parse_address(member.netdev->addresses.items[a], &member))
                *APPEND(members, *count) = member;
    }
    for (size_t i = 0; i < *count; i++)
        for (size_t j = 0; j < *count && !members[i].shares; j++)
            members[i].shares = share_subnet(&members[i], &members[j]);
    return members;
}

/* The kernel takes the greater of `all` and the interface's own, so lowering one takes both. */
static void add_cure(const struct rule *rule, const struct strings *netdevs, struct strings *cures)
{
    strings_add(cures, rule->cure ? rule->cure : "net.ipv4.conf.all.arp_filter=0");
    for (size_t i = 0; !rule->cure && i < netdevs->count; i++)
        strings_addf(cures, "net/ipv4/conf/%s/arp_filter=0", netdevs->items[i]);
}

static void report(struct preflight *p, size_t node, const struct strings *evidence,
                   const struct strings *cures)
{
    struct finding *finding = finding_make(p->arena, FINDING_MISMATCH, SEVERITY_WARNING, node, NULL,
                                           "has rails in one subnet, and ARP settings that mix "
                                           "them up");
    char *settings = strings_join(cures, " ");

    strings_add_all(&finding->evidence, evidence);
    finding_advise(finding, "sysctl -w %s", settings);
    preflight_file(p, finding);
    free(settings);
}

void arp_judge(struct preflight *p, size_t place)
{
    bool source_routing = p->fleet->nodes[place].report->facts.source_routing;
    struct strings evidence = {0}, cures = {0};
    size_t count = 0;
    struct member *members = list_members(p, place, &count);

    for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
        struct strings netdevs = {0};

        for (size_t i = 0; i < count; i++)
            if (members[i].shares && rule->is_broken(&members[i].netdev->sysctl, source_routing))
                strings_add(&netdevs, members[i].netdev->name);
        if (netdevs.count) {
            strings_addf(&evidence, "on %s, %s", arena_fold(p->arena, &netdevs), rule->effect);
            add_cure(rule, &netdevs, &cures);
        }
        strings_free(&netdevs);
    }
    if (evidence.count)
        report(p, place, &evidence, &cures);
    strings_free(&evidence);
    strings_free(&cures);
    free(members);
}
