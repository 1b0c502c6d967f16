#include "campaign/fleet.h"
#include "campaign/output.h"
#include "campaign/standing.h"
#include "model/figure.h"

static size_t count_use(const struct node *node, enum hca_use use)
{
    size_t count = 0;

    for (size_t i = 0; i < node->hca_count; i++)
        count += node->hcas[i].use == use;
    return count;
}

enum severity readiness_severity(const struct campaign *c, size_t node)
{
    int needed = c->settings->rails;

    return needed > 0 && count_use(&c->nodes[node], USE_READY) >= (size_t)needed ? SEVERITY_WARNING
                                                                                 : SEVERITY_FAULT;
}

static void judge_probes(struct campaign *c, size_t place)
{
    struct node *node = &c->nodes[place];
    bool all = count_use(node, USE_BROKEN) > 1 && count_use(node, USE_READY) == 0, said = false;

    for (size_t i = 0; i < node->hca_count; i++) {
        struct hca *hca = &node->hcas[i];
        struct finding *finding;

        if (hca->use != USE_BROKEN)
            continue;
        hca->condemned = !all;
        if (all && said)
            continue;
        finding = finding_make(c, FINDING_NOT_READY, readiness_severity(c, place), place,
                               all ? NULL : hca->label,
                               all ? "cannot do RDMA on any HCA" : "cannot be used for RDMA");
        strings_add(&finding->evidence, hca->reason);
        finding_advise(finding, "mend that, and confirm with ibv_devinfo as the login user");
        finding_file(c, finding);
        said = true;
    }
}

void readiness_add_inventory(struct campaign *c, const struct node *node, struct finding *finding)
{
    struct strings *labels = output_list(c);

    for (size_t i = 0; i < node->hca_count; i++) {
        const struct hca *hca = &node->hcas[i];

        if (hca->reason)
            strings_addf(labels, "%s (%s)", hca->label, hca->reason);
        else
            strings_add(labels, hca->label);
    }
    strings_addf(&finding->evidence, "it has %s",
                 labels->count ? output_join(c, labels) : "no RDMA device");
}

/* Ports that are down or broken have findings of their own. */
static void judge_rail_count(struct campaign *c, size_t place)
{
    const struct node *node = &c->nodes[place];
    size_t ready = count_use(node, USE_READY);
    struct finding *finding;

    if (node->condemned == NODE_BAD)
        return;
    if (c->settings->rails > 0 && node->hca_count &&
        ready < (size_t)standing_rails_needed(c, place, NONE, ready))
        finding = finding_make(c, FINDING_MISSING, SEVERITY_FAULT, place, NULL,
                               "has %s, and --rails asks for %d",
                               counted(ready, "usable rail").text, c->settings->rails);
    else if (ready == 0 && settings_require(c->settings, CHECK_RDMA))
        finding = finding_make(c, FINDING_NOT_READY, SEVERITY_FAULT, place, NULL,
                               "has no usable RDMA device, and --checks asks for rdma");
    else
        return;
    readiness_add_inventory(c, node, finding);
    finding_advise(finding, "check the options; if they are right, see ibstatus and dmesg there");
    finding_file(c, finding);
}

/* Without the `links` check nothing else tells an uncabled port from one that ought to be up. */
static void drop_idle_rails(struct campaign *c)
{
    for (size_t rail = 0; rail < c->rail_count && !c->settings->hcas.count; rail++) {
        bool idle = true;

        for (size_t n = 0; idle && n < c->node_count; n++) {
            const struct hca *hca = rails_hca_of(&c->nodes[n], rail);

            idle = !hca || hca->port->state == PORT_DOWN;
        }
        for (size_t n = 0; idle && n < c->node_count; n++) {
            struct hca *hca = rails_hca_of(&c->nodes[n], rail);

            if (hca && hca->use == USE_DOWN) {
                hca->use = USE_UNUSED;
                hca->reason = "its port is down on every node";
            }
        }
    }
}

void readiness_judge(struct campaign *c)
{
    bool rdma = settings_want(c->settings, CHECK_RDMA);

    if (!rdma && !settings_want(c->settings, CHECK_LINKS))
        return;
    for (size_t i = 0; i < c->node_count; i++) {
        if (c->nodes[i].state != NODE_PRESENT)
            continue;
        judge_probes(c, i);
        if (rdma)
            judge_rail_count(c, i);
    }
    if (!settings_want(c->settings, CHECK_LINKS))
        drop_idle_rails(c);
}
