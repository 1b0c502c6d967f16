/* Ports whose setting up has not finished. That says nothing about their cards. */
#include <stdlib.h>

#include "campaign/arrival.h"
#include "campaign/fleet.h"
#include "campaign/health.h"
#include "campaign/output.h"
#include "model/figure.h"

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
    struct hca *hca;
    enum lack lack;
};

/* What some node has on a rail. */
struct rail_sign {
    bool active;
    bool authorized;
};

/* The caller frees them. */
static struct rail_sign *read_signs(const struct campaign *c)
{
    struct rail_sign *signs = xcalloc(c->rail_count, sizeof *signs);

    for (const struct node *node = c->nodes; node < c->nodes + c->node_count; node++) {
        for (size_t i = 0; i < node->hca_count; i++) {
            const struct hca *hca = &node->hcas[i];

            if (hca->rail == NONE)
                continue;
            signs[hca->rail].active |= port_is_active(hca->port);
            signs[hca->rail].authorized |= hca->port->dot1x == DOT1X_AUTHORIZED;
        }
    }
    return signs;
}

static bool is_wanted(const struct hca *hca)
{
    return hca->rail != NONE &&
           (hca->use == USE_READY || hca->use == USE_DOWN || hca->use == USE_BROKEN);
}

/* A port that is switched off, or down on every node, may be meant to be. links.c decides that. */
static bool was_link_due(const struct campaign *c, size_t node, const struct arrival *arrival,
                         const struct hca *hca, struct rail_sign sign)
{
    return arrival->short_of_ports || c->settings->hcas.count ||
           (sign.active && !arrival_is_disabled(&c->nodes[node].report->facts, hca->port));
}

/* What is to be held against the port here. */
static enum lack lack_of(const struct campaign *c, size_t node, const struct arrival *arrival,
                         const struct hca *hca, struct rail_sign sign)
{
    enum lack lack = arrival_lack(c->settings, hca->card, hca->port);

    if (lack == LACK_LINK)
        return !arrival->complete && was_link_due(c, node, arrival, hca, sign) ? lack : LACK_NONE;
    if (lack == LACK_SUPPLICANT)
        return sign.authorized ? lack : LACK_NONE;
    if (!arrival->complete)
        return lack;
    return hca->port->dot1x == DOT1X_UNAUTHORIZED ? LACK_AUTHORIZATION : LACK_NONE;
}

static const char *describe(struct campaign *c, const struct verdict *verdict)
{
    const struct port_facts *port = verdict->hca->port;

    if (verdict->lack == LACK_LINK)
        return output_text(c, "its port is %s, and its physical state %s",
                           port->state ? port_state_names[port->state] : "unreadable",
                           port->physical_state ? port->physical_state : "not known");
    if (verdict->lack == LACK_AUTHORIZATION)
        return output_text(c, "its port is active; the supplicant's state is %s",
                           port->dot1x_detail ? port->dot1x_detail : "not known");
    if (verdict->lack == LACK_SUPPLICANT)
        return "its port is active, and other nodes are authenticated on this rail";
    return "its port is active";
}

static void add_wait(const struct campaign *c, struct finding *finding)
{
    if (c->settings->wait_ready_ms > 0)
        strings_addf(&finding->evidence, "--wait-ready gave it %s s",
                     figure(c->settings->wait_ready_ms / 1000.0).text);
}

/* One finding for `count` ports that lack the same. */
static void file(struct campaign *c, size_t node, const struct verdict *verdict, size_t count)
{
    struct finding *finding =
        finding_make(c, FINDING_NOT_READY, readiness_severity(c, node), node,
                     count > 1 ? NULL : verdict->hca->label, "%s",
                     count > 1 ? words[verdict->lack].of_all : words[verdict->lack].message);

    strings_addf(&finding->evidence, "%s%s%s", count > 1 ? verdict->hca->label : "",
                 count > 1 ? ", for one: " : "", describe(c, verdict));
    add_wait(c, finding);
    finding_advise(finding, "%s", words[verdict->lack].advice);
    finding_file(c, finding);
}

static void judge_ports(struct campaign *c, size_t place, const struct arrival *arrival,
                        const struct rail_sign *signs)
{
    const struct node *node = &c->nodes[place];
    struct verdict *found = NULL;
    size_t count = 0;
    bool all_alike = true;

    for (size_t i = 0; i < node->hca_count; i++) {
        struct hca *hca = &node->hcas[i];
        enum lack lack =
            is_wanted(hca) ? lack_of(c, place, arrival, hca, signs[hca->rail]) : LACK_NONE;

        if (lack == LACK_NONE) {
            all_alike &= !is_wanted(hca);
            continue;
        }
        *APPEND(found, count) = (struct verdict){hca, lack};
        all_alike &= lack == found[0].lack;
        hca->use = USE_UNTESTABLE;
        hca->reason = words[lack].reason;
    }
    for (size_t i = 0; i < count; i += all_alike ? count : 1)
        file(c, place, &found[i], all_alike ? count : 1);
    free(found);
}

static void judge_devices(struct campaign *c, size_t place, const struct arrival *arrival)
{
    size_t seen = arrival->ready + arrival->lacking + arrival->disabled + arrival->excluded;
    struct finding *finding;

    /* Ports that are there have findings of their own, and so have names in --hca. */
    if (!arrival->short_of_ports || (seen && seen >= settings_expected_rails(c->settings)))
        return;
    finding = finding_make(c, FINDING_NOT_READY, readiness_severity(c, place), place, NULL,
                           seen ? "did not get all its RDMA devices" : "got no RDMA device");
    readiness_add_inventory(c, &c->nodes[place], finding);
    add_wait(c, finding);
    finding_advise(finding, "see whether the driver has loaded (lspci -k, dmesg)");
    finding_file(c, finding);
}

static bool has_unstarted_port(const struct node *node)
{
    for (size_t i = 0; i < node->hca_count; i++)
        if (node->hcas[i].use == USE_READY && node->hcas[i].port->dot1x == DOT1X_NOT_STARTED)
            return true;
    return false;
}

void unready_judge(struct campaign *c)
{
    struct strings *unstarted = output_list(c), *bare = output_list(c);
    struct rail_sign *signs = read_signs(c);

    for (size_t i = 0; i < c->node_count; i++) {
        struct arrival arrival = {.complete = true};

        if (c->nodes[i].state != NODE_PRESENT)
            continue;
        if (c->settings->wait_ready_ms > 0)
            arrival = arrival_assess(c->settings, &c->roster->nodes[i], &c->nodes[i].report->facts);
        judge_ports(c, i, &arrival, signs);
        judge_devices(c, i, &arrival);
        if (has_unstarted_port(&c->nodes[i]))
            strings_add(unstarted, node_id(c, i));
        if (arrival.bare_card && !arrival.short_of_ports)
            strings_add(bare, node_id(c, i));
    }
    if (unstarted->count)
        output_note(c, "802.1X is set up on %s but has not been started; rails that need it fail",
                    output_fold(c, unstarted));
    if (bare->count)
        output_note(c, "--wait-ready ran out on %s, where a card got no RDMA device",
                    output_fold(c, bare));
    free(signs);
}
