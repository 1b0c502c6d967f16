#include "campaign/preflight/ports_down.h"

#include <stdlib.h>

#include "campaign/fleet/census.h"
#include "common/number_text.h"

static bool is_cabled(const struct port_facts *port)
{
    return port->state == PORT_INIT || port->state == PORT_ARMED;
}

/*
 * Where only other models have the rail up, this port is the likelier to belong to it if its whole
 * card is down, and if no similar node shows the same.
 */
static int count_signs_from_other_models(const struct preflight *p, size_t place,
                                         const struct fleet_port *port)
{
    const struct fleet_node *node = &p->fleet->nodes[place];
    const struct census *census = fleet_census(p->fleet, node->kind, port->rail);

    if (census->active || !census_count_active(p->fleet, node->fabric, port->rail))
        return 0;
    return !fleet_card_is_active(node, port) + (census->holders == 1);
}

/* Why a port that is not active ought to be, or NULL. */
static const char *expectation(struct preflight *p, size_t node, const struct fleet_port *port)
{
    const struct census *census = fleet_census(p->fleet, p->fleet->nodes[node].kind, port->rail);

    if (census_expects_port(census))
        return arena_text(p->arena, "it is active on %s",
                          counted(census->active, "similar node").text);
    if (is_cabled(port->facts))
        return "it is cabled, but no subnet manager has brought it up";
    if (p->settings->hcas.count)
        return "--hca names it";
    if (port->worked_before)
        return "it was in use in this node's last campaign";
    if (count_signs_from_other_models(p, node, port) > 1)
        return "nodes of another model have one more rail that is active";
    return NULL;
}

static struct finding *describe(struct preflight *p, size_t node, const struct fleet_port *port,
                                const char *why)
{
    const char *physical = port->facts->physical_state;
    bool settled = p->settings->wait_ready_ms <= 0; /* A new node may still be setting it up. */
    struct finding *finding =
        finding_make(p->arena, settled ? FINDING_PORT_DOWN : FINDING_NOT_READY,
                     preflight_severity(p, node), node, port->label, "port is %s",
                     port->facts->state ? port_state_names[port->facts->state]
                                        : "in a state that cannot be read");

    preflight_port(p, node, port)->condemned = settled;
    strings_addf(&finding->evidence, "%s; its physical state is %s", why,
                 physical ? physical : "not known");
    if (is_cabled(port->facts))
        finding_advise(finding, "check the subnet manager (sminfo)");
    else if (text_equal(physical, "Disabled"))
        finding_advise(finding, "bring its interface up (ip link); if it is, check its cable");
    else
        finding_advise(finding, "check its cable, transceiver and switch port");
    return finding;
}

/* Whether nothing shows that the node can do without the port: it has no peer, and no count of
 * rails is known. */
static bool is_undecided(const struct preflight *p, size_t node, const struct fleet_port *port)
{
    size_t wanted =
        p->settings->rails > 0 ? (size_t)p->settings->rails : settings_expected_rails(p->settings);

    return !wanted && !port->facts->front_end &&
           !fleet_card_is_active(&p->fleet->nodes[node], port) &&
           fleet_census(p->fleet, p->fleet->nodes[node].kind, port->rail)->nodes == 1 &&
           !p->fleet->roster->nodes[node].partner;
}

static void report_undecided(struct preflight *p, size_t node, const struct fleet_port *port)
{
    struct finding *finding =
        describe(p, node, port, "no similar node shows whether it should be up");

    preflight_port(p, node, port)->condemned = false;
    finding->severity = SEVERITY_WARNING;
    finding_advise(finding, "check its cable; if it is not meant to be up, name it in "
                            "--exclude-hca, or give --expect rails=N");
    preflight_file(p, finding);
    preflight_leave_untested(p, node, "a port is down, and nothing shows whether it should be up");
}

/* `idle` is by rail, and gets the node where a whole card is down and nothing expects it up. */
static void judge_node(struct preflight *p, size_t place, struct strings *idle)
{
    const struct fleet_node *node = &p->fleet->nodes[place];
    struct finding **found = NULL;
    size_t count = 0;

    for (const struct fleet_port *port = node->ports; port < END_OF(node->ports, node->port_count);
         port++) {
        const char *why;

        if (preflight_port(p, place, port)->use != USE_DOWN)
            continue;
        why = expectation(p, place, port);
        if (why) {
            *APPEND(found, count) = describe(p, place, port, why);
            continue;
        }
        preflight_set_use(p, place, port, USE_UNUSED,
                          "its port is down, and nothing says that it should be up");
        if (count_signs_from_other_models(p, place, port))
            preflight_leave_untested(p, place,
                                     "a port is down, and other models have one more rail");
        if (is_undecided(p, place, port))
            report_undecided(p, place, port);
        else if (!fleet_card_is_active(node, port))
            strings_add(&idle[port->rail], fleet_node_id(p->fleet, place));
    }
    if (count)
        preflight_file_each(p, found, count,
                            preflight_count_use(p, place, USE_READY) ? NULL
                            : found[0]->kind == FINDING_PORT_DOWN    ? "has no active port"
                                                                  : "has no rail that is set up");
    free(found);
}

static void warn_of_idle(struct preflight *p, size_t kind, size_t rail, struct strings *nodes)
{
    const struct census *census = fleet_census(p->fleet, kind, rail);
    struct finding *finding = finding_make(
        p->arena, FINDING_PORT_DOWN, SEVERITY_WARNING, NONE, census->model->label,
        "is down on %s %s, and was not tested", census->active ? "nearly every" : "every",
        census->active < census_count_active(p->fleet, census->fabric, rail) ? "similar node"
                                                                             : "node that has it");

    strings_addf(&finding->evidence, "down on %s; it may be uncabled, or its switch may be off",
                 arena_fold(p->arena, nodes));
    finding_advise(finding, "if it is not meant to be up, name it in --exclude-hca");
    preflight_file(p, finding);
}

void ports_down_judge(struct preflight *p)
{
    const struct fleet *fleet = p->fleet;
    struct strings *idle = xcalloc(fleet->kind_count * fleet->rail_count, sizeof *idle);

    for (size_t n = 0; n < fleet->node_count; n++)
        judge_node(p, n, &idle[fleet->nodes[n].kind * fleet->rail_count]);
    for (size_t i = 0; i < fleet->kind_count * fleet->rail_count; i++) {
        if (idle[i].count)
            warn_of_idle(p, i / fleet->rail_count, i % fleet->rail_count, &idle[i]);
        strings_free(&idle[i]);
    }
    free(idle);
}
