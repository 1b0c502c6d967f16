/* Ports that are down, cards that are absent, and ports without an address. */
#include <stdlib.h>

#include "campaign/census.h"
#include "campaign/fleet.h"
#include "campaign/output.h"
#include "model/figure.h"

/* Why a port that is not active ought to be, or NULL. */
static const char *expectation(struct campaign *c, size_t node, const struct hca *hca,
                               const struct census *census)
{
    const struct strings *earlier = &c->roster->nodes[node].worked_before;

    if (census_expects_port(census))
        return output_text(c, "it is active on %s", counted(census->active, "like node").text);
    if (hca->port->state == PORT_INIT || hca->port->state == PORT_ARMED)
        return "it is cabled, but no subnet manager has brought it up";
    if (c->settings->hcas.count)
        return "--hca names it";
    if (hca->card->node_guid &&
        strings_contain(earlier, output_text(c, "%s/%d", hca->card->node_guid, hca->port->port)))
        return "it was in use in this node's last campaign";
    return NULL;
}

static bool card_has_active_port(const struct hca_facts *card)
{
    for (size_t i = 0; i < card->port_count; i++)
        if (card->ports[i].state == PORT_ACTIVE)
            return true;
    return false;
}

static struct finding *judge_down(struct campaign *c, size_t node, struct hca *hca,
                                  struct census *census)
{
    const char *why = expectation(c, node, hca, census), *physical = hca->port->physical_state;
    bool cabled = hca->port->state == PORT_INIT || hca->port->state == PORT_ARMED;
    struct finding *finding;

    if (!why) {
        c->rails[hca->rail].holders--;
        hca->use = USE_UNUSED;
        hca->reason = "its port is down, and nothing says that it should be up";
        if (!card_has_active_port(hca->card))
            strings_add(&census->idle, node_id(c, node));
        return NULL;
    }
    hca->condemned = c->settings->wait_ready_ms <= 0; /* A new node may still be setting it up. */
    finding = finding_make(c, hca->condemned ? FINDING_PORT_DOWN : FINDING_NOT_READY,
                           readiness_severity(c, node), node, hca->label, "port is %s",
                           hca->port->state ? port_state_names[hca->port->state]
                                            : "in a state that cannot be read");
    strings_addf(&finding->evidence, "%s; its physical state is %s", why,
                 physical ? physical : "not known");
    if (cabled)
        finding_advise(finding, "check the subnet manager (sminfo)");
    else if (text_equal(physical, "Disabled"))
        finding_advise(finding, "bring its interface up (ip link); if it is, check its cable");
    else
        finding_advise(finding, "check its cable, transceiver and switch port");
    return finding;
}

/* The card is in its slot, but in the other link layer or on the front end. */
static struct finding *judge_misplaced(struct campaign *c, size_t place, const struct hca *model)
{
    const struct node *node = &c->nodes[place];

    for (size_t i = 0; model->card->pci && i < node->hca_count; i++) {
        struct hca *hca = &node->hcas[i];
        bool layer = hca->port->link_layer != model->port->link_layer;
        struct finding *finding;

        if (!text_equal(hca->card->pci, model->card->pci) || hca->port->port != model->port->port ||
            hca->use == USE_EXCLUDED || !(layer || hca->port->front_end))
            continue;
        hca->use = USE_UNUSED;
        hca->condemned = true;
        finding = finding_make(c, FINDING_MISMATCH, readiness_severity(c, place), place, hca->label,
                               layer ? "has another link layer than its peers"
                                     : "carries the default route");
        strings_addf(&finding->evidence, "on like nodes the card at %s is a rail, over %s",
                     model->card->pci, link_layer_names[model->port->link_layer]);
        finding_advise(finding, layer ? "set its LINK_TYPE with mlxconfig"
                                      : "move the default route to the front-end NIC");
        return finding;
    }
    return NULL;
}

static struct finding *judge_absent(struct campaign *c, size_t node, size_t rail,
                                    const struct census *census)
{
    const struct node_facts *facts = &c->nodes[node].report->facts;
    struct finding *finding;

    /* With --hca, what is asked for by name and absent has been reported. */
    if (!census->active || census->holders * 2 < census->nodes || c->settings->hcas.count)
        return NULL;
    finding = judge_misplaced(c, node, census->model);
    if (finding)
        return finding;
    finding = finding_make(c, FINDING_MISSING, readiness_severity(c, node), node,
                           c->rails[rail].name, "is missing");
    strings_addf(&finding->evidence, "%zu of %zu like nodes have it%s%s", census->holders,
                 census->nodes, census->model->card->pci ? ", at PCI " : "",
                 census->model->card->pci ? census->model->card->pci : "");
    for (size_t i = 0; i < facts->bare_card_count; i++)
        if (!facts->bare_cards[i].bonded)
            strings_addf(&finding->evidence, "the card at %s has no RDMA device",
                         facts->bare_cards[i].pci);
    finding_advise(finding,
                   "look for it in lspci and dmesg; reload the driver, or reseat the card");
    return finding;
}

static struct finding *judge_address(struct campaign *c, size_t node, struct hca *hca,
                                     const struct census *census)
{
    struct finding *finding;

    if (hca->port->link_layer != LINK_ETHERNET || port_is_addressed(hca->port) ||
        c->settings->gid_index != UNKNOWN || census->addressed * 2 < census->active)
        return NULL;
    hca->use = USE_DOWN;
    hca->condemned = true;
    hca->reason = "it has no IP address";
    finding = finding_make(c, FINDING_NOT_READY, readiness_severity(c, node), node, hca->label,
                           "has no IP address, so no GID that its peers can reach");
    strings_addf(&finding->evidence, "it has one on %s",
                 counted(census->addressed, "like node").text);
    finding_advise(finding,
                   "configure its interface; on a new node, wait until the network is set up");
    return finding;
}

static void warn_of_extra(struct campaign *c, size_t node, const struct hca *hca,
                          const struct census *census)
{
    struct finding *finding = finding_make(c, FINDING_MISMATCH, SEVERITY_WARNING, node, hca->label,
                                           "is a card that most like nodes do not have");

    strings_addf(&finding->evidence, "%zu of %zu like nodes have it", census->holders,
                 census->nodes);
    finding_advise(finding, "if all should have it, name it in --hca to find those that lack it");
    finding_file(c, finding);
}

/* The same trouble on every rail of a node is one finding. */
static void file_node(struct campaign *c, struct finding **found, size_t count, bool every_rail)
{
    static const char *const messages[] = {
        [FINDING_PORT_DOWN] = "has no active port",
        [FINDING_MISSING] = "has none of the HCAs that its peers have",
        [FINDING_MISMATCH] = "has no HCA that is set up like its peers'",
        [FINDING_NOT_READY] = "has no rail that is set up",
    };

    for (size_t i = 1; i < count; i++)
        every_rail = every_rail && found[i]->kind == found[0]->kind;
    if (every_rail && count > 1) {
        struct finding *whole = finding_make(c, found[0]->kind, found[0]->severity, found[0]->node,
                                             NULL, "%s", messages[found[0]->kind]);

        for (size_t i = 0; i < count; i++)
            strings_addf(&whole->evidence, "%s %s: %s", found[i]->hca, found[i]->message,
                         output_join(c, &found[i]->evidence));
        finding_advise(whole, "%s", found[0]->advice);
        finding_file(c, whole);
        return;
    }
    for (size_t i = 0; i < count; i++)
        finding_file(c, found[i]);
}

static void judge_node(struct campaign *c, size_t place, struct census *of_kind)
{
    struct finding **found = NULL;
    size_t count = 0, ready = 0;

    for (size_t rail = 0; rail < c->rail_count; rail++) {
        struct hca *hca = rails_hca_of(&c->nodes[place], rail);
        struct census *census = &of_kind[rail];
        struct finding *finding = NULL;

        if (!hca)
            finding = judge_absent(c, place, rail, census);
        else if (hca->use == USE_DOWN)
            finding = judge_down(c, place, hca, census);
        else if (hca->use == USE_READY)
            finding = judge_address(c, place, hca, census);
        if (finding)
            *APPEND(found, count) = finding;
        if (hca && hca->use == USE_READY) {
            ready++;
            if (census->holders * 2 < census->nodes && !c->settings->hcas.count)
                warn_of_extra(c, place, hca, census);
        }
    }
    file_node(c, found, count, ready == 0);
    free(found);
}

static void warn_of_idle(struct campaign *c, size_t rail, struct census *census)
{
    struct finding *finding =
        finding_make(c, FINDING_PORT_DOWN, SEVERITY_WARNING, NONE, c->rails[rail].name,
                     "is down on %s node that has it, and was not tested",
                     census->active ? "nearly every" : "every");

    strings_addf(&finding->evidence, "down on %s; it may be uncabled, or its switch may be off",
                 output_fold(c, &census->idle));
    finding_advise(finding, "if it is not meant to be up, name it in --exclude-hca");
    finding_file(c, finding);
}

/* Nothing on the node shows it but PCI, so no peer is needed to tell. */
static void judge_flash_recovery(struct campaign *c, size_t place)
{
    const struct node_facts *facts = &c->nodes[place].report->facts;

    for (size_t i = 0; i < facts->bare_card_count; i++) {
        struct finding *finding;

        if (!facts->bare_cards[i].flash_recovery)
            continue;
        finding = finding_make(c, FINDING_MISSING, readiness_severity(c, place), place, NULL,
                               "has a card in flash recovery mode");
        strings_addf(&finding->evidence,
                     "the card at %s has no working firmware, so no RDMA device",
                     facts->bare_cards[i].pci);
        finding_advise(finding, "burn its firmware again, or replace the card");
        finding_file(c, finding);
    }
}

void links_judge(struct campaign *c)
{
    struct census *all = census_take(c);

    switches_judge(c, all);
    for (size_t i = 0; i < c->node_count; i++) {
        if (c->nodes[i].state != NODE_PRESENT)
            continue;
        judge_node(c, i, &all[c->nodes[i].kind * c->rail_count]);
        judge_flash_recovery(c, i);
    }
    for (size_t i = 0; i < c->kind_count * c->rail_count; i++) {
        if (all[i].idle.count)
            warn_of_idle(c, i % c->rail_count, &all[i]);
        strings_free(&all[i].idle);
    }
    free(all);
}
