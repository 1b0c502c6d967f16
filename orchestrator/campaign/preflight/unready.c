#include "campaign/preflight/unready.h"

#include <stdlib.h>

#include "campaign/fleet/arrival.h"
#include "common/number_text.h"

static const struct {
    const char *message, *of_all, *reason, *advice;
} words[] = {
    [LACK_LINK] = {"did not come up", "has no port that came up", "its port did not come up",
                   "see that its interface or subnet manager is up, then check its cable; if it is "
                   "not meant to be up, name it in --exclude-hca"},
    [LACK_DEVICE_FILE] = {"got no file in /dev/infiniband", "got no files in /dev/infiniband",
                          "it has no device file",
                          "check udev, or pass the devices into the container"},
    [LACK_ADDRESS] = {"got no IP address", "got no IP address on any rail", "it has no IP address",
                      "check what configures its interface; if it needs no address, name it in "
                      "--exclude-hca"},
    [LACK_SUPPLICANT] = {"has no 802.1X supplicant", "has no 802.1X supplicant on any rail",
                         "802.1X has not been started",
                         "start wpa_supplicant on it (on OCI: oci-cn-auth, or the RDMA "
                         "authentication plugin); on a new node, use --wait-ready"},
    [LACK_AUTHORIZATION] = {"is not authenticated by 802.1X",
                            "is not authenticated by 802.1X on any rail",
                            "802.1X has not let it in",
                            "see wpa_cli status and the supplicant's log, and check its "
                            "certificate; on a new node, use --wait-ready"},
};

struct verdict {
    const struct fleet_port *hca;
    enum lack lack;
};

/* What some node has on a rail. */
struct rail_sign {
    bool active;
    bool authorized;
};

/* The caller frees them. */
static struct rail_sign *read_signs(const struct preflight *p)
{
    struct rail_sign *signs = xcalloc(p->fleet->rail_count, sizeof *signs);

    for (const struct fleet_node *node = p->fleet->nodes;
         node < END_OF(p->fleet->nodes, p->fleet->node_count); node++) {
        for (size_t i = 0; i < node->port_count; i++) {
            const struct fleet_port *hca = &node->ports[i];

            if (hca->rail == NONE)
                continue;
            signs[hca->rail].active |= port_is_active(hca->facts);
            signs[hca->rail].authorized |= hca->facts->dot1x == DOT1X_AUTHORIZED;
        }
    }
    return signs;
}

static bool is_wanted(const struct preflight *p, size_t node, const struct fleet_port *hca)
{
    enum port_use use = preflight_port(p, node, hca)->use;

    return use == USE_READY || use == USE_DOWN || use == USE_BROKEN;
}

/* A port that is switched off, or down on every node, may be meant to be. ports_down.c decides
 * that. */
static bool was_link_due(const struct preflight *p, size_t node, const struct arrival *arrival,
                         const struct fleet_port *hca, struct rail_sign sign)
{
    return arrival->short_of_ports || p->settings->hcas.count ||
           (sign.active && !arrival_is_disabled(&p->fleet->nodes[node].report->facts, hca->facts));
}

/* What is to be held against the port here. */
static enum lack lack_of(const struct preflight *p, size_t node, const struct arrival *arrival,
                         const struct fleet_port *hca, struct rail_sign sign)
{
    enum lack lack = arrival_lack(p->settings, hca->card, hca->facts);

    if (lack == LACK_LINK)
        return !arrival->complete && was_link_due(p, node, arrival, hca, sign) ? lack : LACK_NONE;
    if (lack == LACK_SUPPLICANT)
        return sign.authorized ? lack : LACK_NONE;
    if (!arrival->complete)
        return lack;
    return hca->facts->dot1x == DOT1X_UNAUTHORIZED ? LACK_AUTHORIZATION : LACK_NONE;
}

static const char *describe(struct preflight *p, const struct verdict *verdict)
{
    const struct port_facts *port = verdict->hca->facts;

    if (verdict->lack == LACK_LINK)
        return arena_text(p->arena, "its port is %s, and its physical state %s",
                          port->state ? port_state_names[port->state] : "unreadable",
                          port->physical_state ? port->physical_state : "not known");
    if (verdict->lack == LACK_AUTHORIZATION)
        return arena_text(p->arena, "its port is active; the supplicant's state is %s",
                          port->dot1x_detail ? port->dot1x_detail : "not known");
    if (verdict->lack == LACK_SUPPLICANT)
        return "its port is active, and other nodes are authenticated on this rail";
    return "its port is active";
}

static void add_wait(const struct preflight *p, struct finding *finding)
{
    if (p->settings->wait_ready_ms > 0)
        strings_addf(&finding->evidence, "--wait-ready gave it %s s",
                     figure(p->settings->wait_ready_ms / 1000.0).text);
}

/* One finding for `count` ports that lack the same. */
static void file(struct preflight *p, size_t node, const struct verdict *verdict, size_t count)
{
    struct finding *finding =
        finding_make(p->arena, FINDING_NOT_READY, preflight_severity(p, node), node,
                     count > 1 ? NULL : verdict->hca->label, "%s",
                     count > 1 ? words[verdict->lack].of_all : words[verdict->lack].message);

    strings_addf(&finding->evidence, "%s%s%s", count > 1 ? verdict->hca->label : "",
                 count > 1 ? ", for one: " : "", describe(p, verdict));
    for (size_t i = 0; i < count; i++)
        finding_add_part(finding, node, (size_t)(verdict[i].hca - p->fleet->nodes[node].ports));
    add_wait(p, finding);
    finding_advise(finding, "%s", words[verdict->lack].advice);
    preflight_file(p, finding);
}

static void judge_ports(struct preflight *p, size_t place, const struct arrival *arrival,
                        const struct rail_sign *signs)
{
    const struct fleet_node *node = &p->fleet->nodes[place];
    struct verdict *found = NULL;
    size_t count = 0;
    bool all_alike = true;

    for (size_t i = 0; i < node->port_count; i++) {
        const struct fleet_port *hca = &node->ports[i];
        enum lack lack = is_wanted(p, place, hca)
                             ? lack_of(p, place, arrival, hca, signs[hca->rail])
                             : LACK_NONE;

        if (lack == LACK_NONE) {
            all_alike &= !is_wanted(p, place, hca);
            continue;
        }
        *APPEND(found, count) = (struct verdict){hca, lack};
        all_alike &= lack == found[0].lack;
        preflight_set_use(p, place, hca, USE_UNTESTABLE, words[lack].reason);
    }
    for (size_t i = 0; i < count; i += all_alike ? count : 1)
        file(p, place, &found[i], all_alike ? count : 1);
    free(found);
}

static void judge_devices(struct preflight *p, size_t place, const struct arrival *arrival)
{
    size_t seen = arrival->ready + arrival->lacking + arrival->disabled + arrival->excluded;
    struct finding *finding;

    /* Ports that are there have findings of their own, and so have names in --hca. */
    if (!arrival->short_of_ports || p->nodes[place].lent ||
        (seen && seen >= settings_expected_rails(p->settings)))
        return;
    finding = finding_make(p->arena, FINDING_NOT_READY, preflight_severity(p, place), place, NULL,
                           seen ? "did not get all its RDMA devices" : "got no RDMA device");
    preflight_add_inventory(p, place, finding);
    add_wait(p, finding);
    finding_advise(finding, "see whether the driver has loaded (lspci -k, dmesg)");
    preflight_file(p, finding);
}

static bool has_unstarted_port(const struct preflight *p, size_t place)
{
    const struct fleet_node *node = &p->fleet->nodes[place];

    for (size_t i = 0; i < node->port_count; i++)
        if (preflight_is_ready(p, place, &node->ports[i]) &&
            node->ports[i].facts->dot1x == DOT1X_NOT_STARTED)
            return true;
    return false;
}

void unready_judge(struct preflight *p)
{
    struct strings *unstarted = arena_list(p->arena), *bare = arena_list(p->arena);
    struct rail_sign *signs = read_signs(p);

    for (size_t i = 0; i < p->fleet->node_count; i++) {
        struct arrival arrival = {.complete = true};

        if (!p->fleet->nodes[i].present)
            continue;
        if (p->settings->wait_ready_ms > 0)
            arrival = arrival_assess(p->settings, &p->fleet->roster->nodes[i],
                                     &p->fleet->nodes[i].report->facts);
        judge_ports(p, i, &arrival, signs);
        judge_devices(p, i, &arrival);
        if (has_unstarted_port(p, i))
            strings_add(unstarted, fleet_node_id(p->fleet, i));
        if (arrival.bare_card && !arrival.short_of_ports)
            strings_add(bare, fleet_node_id(p->fleet, i));
    }
    if (unstarted->count)
        strings_addf(&p->notes,
                     "802.1X is set up on %s but has not been started; rails that need it fail",
                     arena_fold(p->arena, unstarted));
    if (bare->count)
        strings_addf(&p->notes, "--wait-ready ran out on %s, where a card got no RDMA device",
                     arena_fold(p->arena, bare));
    free(signs);
}
