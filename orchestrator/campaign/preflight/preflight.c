#include "campaign/preflight/preflight.h"

#include <stdlib.h>

static struct port_result first_result(const struct fleet_port *port)
{
    const struct rdma_outcome *probe = port->probe;

    if (fleet_why_left_out(port) && port_is_excluded(port))
        return (struct port_result){USE_EXCLUDED, fleet_why_left_out(port)};
    if (fleet_why_left_out(port))
        return (struct port_result){port->role == ROLE_BEYOND_LIMIT ? USE_UNTESTABLE : USE_UNUSED,
                                    fleet_why_left_out(port)};
    if (!port_is_active(port->facts))
        return (struct port_result){USE_DOWN, "its port is not active"};
    if (probe->symptom == SYMPTOM_NONE)
        return (struct port_result){USE_READY};
    return (struct port_result){
        probe->symptom == SYMPTOM_UNSUPPORTED || probe->symptom == SYMPTOM_LIMITED ? USE_UNTESTABLE
                                                                                   : USE_BROKEN,
        probe->detail ? probe->detail : "the probe failed"};
}

struct preflight *preflight_create(const struct fleet *fleet)
{
    struct preflight *p = xcalloc(1, sizeof *p);

    *p = (struct preflight){fleet, fleet->settings, xcalloc(fleet->node_count, sizeof *p->nodes),
                            .arena = xcalloc(1, sizeof *p->arena)};
    for (size_t n = 0; n < fleet->node_count; n++) {
        const struct fleet_node *node = &fleet->nodes[n];

        p->nodes[n].ports = xcalloc(node->port_count, sizeof *p->nodes[n].ports);
        for (size_t i = 0; i < node->port_count; i++)
            p->nodes[n].ports[i] =
                node->present || fleet_why_left_out(&node->ports[i])
                    ? first_result(&node->ports[i])
                    : (struct port_result){USE_UNTESTABLE, "its node was not tested"};
    }
    return p;
}

void preflight_destroy(struct preflight *p)
{
    if (!p)
        return;
    for (size_t n = 0; n < p->fleet->node_count; n++)
        free(p->nodes[n].ports);
    arena_clear(p->arena);
    strings_free(&p->notes);
    free(p->arena);
    free(p->findings);
    free(p->nodes);
    free(p);
}

struct port_result *preflight_port(const struct preflight *p, size_t node,
                                   const struct fleet_port *port)
{
    return &p->nodes[node].ports[port - p->fleet->nodes[node].ports];
}

bool preflight_is_ready(const struct preflight *p, size_t node, const struct fleet_port *port)
{
    return port && preflight_port(p, node, port)->use == USE_READY;
}

size_t preflight_count_use(const struct preflight *p, size_t node, enum port_use use)
{
    size_t count = 0;

    for (size_t i = 0; i < p->fleet->nodes[node].port_count; i++)
        count += p->nodes[node].ports[i].use == use;
    return count;
}

void preflight_set_use(struct preflight *p, size_t node, const struct fleet_port *port,
                       enum port_use use, const char *reason)
{
    preflight_port(p, node, port)->use = use;
    preflight_port(p, node, port)->reason = reason;
}

void preflight_leave_untested(struct preflight *p, size_t node, const char *reason)
{
    if (!p->nodes[node].reason)
        p->nodes[node].reason = reason;
}

void preflight_leave_unreadable(struct preflight *p, size_t node)
{
    p->nodes[node].unreadable = true;
    preflight_leave_untested(p, node, REASON_UNREADABLE);
}

enum severity severity_with_spares(const struct settings *settings, size_t ready)
{
    return settings->rails > 0 && ready >= (size_t)settings->rails ? SEVERITY_WARNING
                                                                   : SEVERITY_FAULT;
}

enum severity preflight_severity(const struct preflight *p, size_t node)
{
    return severity_with_spares(p->settings, preflight_count_use(p, node, USE_READY));
}

enum severity preflight_demote(struct preflight *p, size_t node, const struct fleet_port *port)
{
    if (p->settings->rails > 0 && p->settings->retry_on == RETRY_ON_ANY)
        preflight_set_use(p, node, port, USE_DOWN, "its link is below what it should be");
    return preflight_severity(p, node);
}

void preflight_file(struct preflight *p, struct finding *finding)
{
    *APPEND(p->findings, p->finding_count) = (struct filed){finding};
    if (finding->node != NONE && finding->severity == SEVERITY_FAULT)
        p->nodes[finding->node].has_fault = true;
}

void preflight_name_ports(struct preflight *p, struct finding *finding,
                          const struct strings *labels)
{
    const struct fleet_node *node = &p->fleet->nodes[finding->node];

    for (size_t i = 0; i < node->port_count; i++)
        if (strings_contain(labels, node->ports[i].label))
            finding_add_part(finding, finding->node, i);
}

void preflight_file_each(struct preflight *p, struct finding **found, size_t count,
                         const char *whole)
{
    struct finding *merged;

    if (!whole || count < 2) {
        for (size_t i = 0; i < count; i++)
            preflight_file(p, found[i]);
        return;
    }
    merged = finding_make(p->arena, found[0]->kind, found[count - 1]->severity, found[0]->node,
                          NULL, "%s", whole);
    merged->cause = found[0]->cause;
    for (size_t i = 0; i < count; i++)
        strings_addf(&merged->evidence, "%s %s: %s", found[i]->hca, found[i]->message,
                     arena_join(p->arena, &found[i]->evidence));
    for (size_t i = 0; i < count && merged->kind != FINDING_MISSING; i++)
        preflight_name_ports(p, merged, &(struct strings){&found[i]->hca, 1});
    finding_advise(merged, "%s", found[0]->advice);
    preflight_file(p, merged);
}

void preflight_add_inventory(struct preflight *p, size_t node, struct finding *finding)
{
    struct strings *labels = arena_list(p->arena);

    for (size_t i = 0; i < p->fleet->nodes[node].port_count; i++) {
        const char *label = p->fleet->nodes[node].ports[i].label;

        if (p->nodes[node].ports[i].reason)
            strings_addf(labels, "%s (%s)", label, p->nodes[node].ports[i].reason);
        else
            strings_add(labels, label);
    }
    strings_addf(&finding->evidence, "it has %s",
                 labels->count ? arena_join(p->arena, labels) : "no RDMA device");
}
