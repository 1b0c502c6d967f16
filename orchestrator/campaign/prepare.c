#include "campaign/prepare.h"

#include "campaign/coverage.h"
#include "campaign/evidence.h"
#include "campaign/fleet/ceilings.h"
#include "campaign/lanes.h"
#include "campaign/output.h"
#include "campaign/preflight/rules.h"

void prepare_admit(struct campaign *c, size_t place, const struct node_report *report)
{
    const struct fleet_node *admitted = &c->fleet->nodes[place];
    struct node *node = &c->nodes[place];

    fleet_admit(c->fleet, place, report);
    node->state = NODE_PRESENT;
    node->report = report;
    node->hcas = xcalloc(admitted->port_count, sizeof *node->hcas);
    output_record(c,
                  (struct record){RECORD_NODE, .node = {place, report->address, &report->facts}});
    for (; node->hca_count < admitted->port_count; node->hca_count++) {
        const struct fleet_port *port = &admitted->ports[node->hca_count];

        node->hcas[node->hca_count] =
            (struct hca){port, port->card, port->facts, port->label, NONE};
        output_record(
            c, (struct record){RECORD_HCA, .hca = {place, port->label, port->card, port->facts}});
    }
    for (size_t i = 0; i < report->tools.tool_count; i++)
        output_record(c, (struct record){RECORD_TOOL, .tool = {place, &report->tools.tools[i]}});
}

static void record_ceilings(struct campaign *c, size_t place)
{
    const struct fleet_node *node = &c->fleet->nodes[place];
    uint64_t load = 0;

    for (size_t i = 0; i < node->port_count; i++)
        if (preflight_is_ready(c->preflight, place, &node->ports[i]))
            load |= rail_bit(node->ports[i].rail);
    for (size_t i = 0; i < node->port_count; i++) {
        const struct fleet_port *port = &node->ports[i];
        double gbps;
        char *limit;

        if (port->rail == NONE || !port_is_active(port->facts))
            continue;
        gbps = ceiling_gbps(node, port, load);
        limit = ceiling_describe(node, port, load);
        if (limit)
            *APPEND(c->arena->texts.items, c->arena->texts.count) = limit;
        output_record(
            c, (struct record){RECORD_CEILING, .ceiling = {place, i, gbps, limit,
                                                           ceiling_floor_gbps(c->settings, gbps)}});
    }
}

static void adopt_node(struct campaign *c, size_t place)
{
    const struct fleet_node *known = &c->fleet->nodes[place];
    const struct node_result *result = &c->preflight->nodes[place];
    struct node *node = &c->nodes[place];

    node->kind = known->kind;
    node->fabric = known->fabric;
    node->group = known->group;
    node->place = known->place;
    if (known->alias_of != NONE) {
        node->state = NODE_GONE;
        node->reason = "the same machine as another node";
        output_note(c, "%s was not tested: it is the same machine as %s", node_id(c, place),
                    node_id(c, known->alias_of));
    }
    if (known->withheld)
        node->reason = "under a standing exclusion";
    node_leave_untested(node, result->reason);
    for (size_t i = 0; i < node->hca_count; i++) {
        struct hca *hca = &node->hcas[i];

        hca->rail = hca->of->rail;
        hca->owed = hca->of->owed;
        node->owed |= hca->owed;
        hca->use = result->ports[i].use;
        hca->reason = result->ports[i].reason;
        hca->oddity = result->ports[i].oddity;
        hca->condemned = result->ports[i].condemned;
        hca->slowed_by = result->ports[i].slowed_by;
        if (hca->rail == NONE)
            continue;
        c->holders[hca->rail].tested += hca->use != USE_UNUSED && hca->use != USE_EXCLUDED;
        c->holders[hca->rail].withheld += hca->of->choice == CHOICE_WITHHELD;
    }
    record_ceilings(c, place);
}

static void record_choices(struct campaign *c)
{
    const struct fleet *fleet = c->fleet;
    bool any_left = false;

    for (size_t i = 0; i < fleet->obeyed_count; i++)
        output_record(c, (struct record){RECORD_OBEYED, .obeyed = fleet->obeyed[i]});
    for (size_t i = 0; i < fleet->notes.count; i++)
        output_note(c, "%s", fleet->notes.items[i]);
    for (size_t n = 0; n < c->node_count; n++)
        any_left |= !node_is_spare(c, n) && !fleet->nodes[n].withheld;
    if (!any_left) {
        c->incomplete = true;
        output_note(c, "standing exclusions leave no node to test; --test-excluded ignores them");
    }
}

static void report_provision_errors(struct campaign *c)
{
    for (size_t i = 0; i < c->node_count; i++) {
        const char *cause = c->roster->nodes[i].provision_error;
        struct finding *finding;

        if (!cause || c->fleet->nodes[i].withheld)
            continue;
        finding = finding_make(c->arena, FINDING_PROVISION, SEVERITY_WARNING, i, NULL,
                               "could not be provisioned: %s", cause);
        strings_add(&finding->evidence, "it was not logged in to");
        finding_advise(finding, "check the ID and the provider's options, then railcheck rerun");
        finding_file(c, finding);
    }
}

static void file_preflight(struct campaign *c)
{
    const struct preflight *preflight = c->preflight;

    for (size_t i = 0; i < preflight->finding_count; i++) {
        if (preflight->findings[i].of_partners)
            finding_note_of_partners(c, preflight->findings[i].finding);
        else
            finding_file(c, preflight->findings[i].finding);
    }
    for (size_t i = 0; i < preflight->notes.count; i++)
        output_note(c, "%s", preflight->notes.items[i]);
}

void prepare_lanes(struct campaign *c)
{
    c->preflight = preflight_run(c->fleet);
    for (size_t n = 0; n < c->node_count; n++)
        adopt_node(c, n);
    record_choices(c);
    report_provision_errors(c);
    file_preflight(c);
    lanes_build(c, c->preflight->checks);
    coverage_judge(c, c->preflight->checks);
    evidence_calibrate(c);
    evidence_weigh(c);
}
