#include "campaign/preflight/cabling.h"

#include <stdlib.h>

#include "common/number_text.h"
#include "common/string_map.h"

enum {
    PATTERN_LEAST = 3, /* nodes */
    OUTNUMBERED = 3,   /* times */
    AGREEING_LEAST = 2 /* rails that place a node in a pattern */
};

/* Each map has numbers as its values, and keys that start with the kind of node. */
struct fabric {
    struct preflight *p;
    struct string_map patterns; /* by the switches of all rails: how many nodes have it */
    struct string_map uses;     /* by switch and rail: how many ports */
    struct string_map models;   /* by switch: 1 + a node of the largest pattern that has it */
    size_t *peers;              /* by node: how many have its pattern */
};

const char *cabling_far_end(struct arena *arena, const struct port_facts *port)
{
    return arena_text(arena, "%s%s%s", port->switch_name ? port->switch_name : port->switch_id,
                      port->switch_port ? " port " : "",
                      port->switch_port ? port->switch_port : "");
}

static const char *switch_of(const struct preflight *p, size_t node, size_t rail)
{
    const struct fleet_port *hca =
        p->fleet->nodes[node].present ? fleet_port_on(&p->fleet->nodes[node], rail) : NULL;

    return hca && port_is_chosen(hca) ? hca->facts->switch_id : NULL;
}

/* Of the node's switch on `rail`: as used for that rail, or as such. The caller frees it. */
static char *key_of(const struct preflight *p, size_t node, size_t rail, bool for_rail)
{
    return xasprintf("%zu %zu %s", p->fleet->nodes[node].kind, for_rail ? rail + 1 : 0,
                     switch_of(p, node, rail));
}

static size_t look_up(const struct fabric *f, const struct string_map *map, size_t node,
                      size_t rail)
{
    char *key = key_of(f->p, node, rail, map == &f->uses);
    size_t number = string_map_get(map, key, 0);

    free(key);
    return number;
}

static void store(const struct fabric *f, struct string_map *map, size_t node, size_t rail,
                  size_t number)
{
    char *key = key_of(f->p, node, rail, map == &f->uses);

    string_map_set(map, key, number);
    free(key);
}

/* "" for a node that knows none of its switches. The caller frees it. */
static char *pattern_of(const struct preflight *p, size_t node)
{
    struct buffer key = {0};

    for (size_t rail = 0; rail < p->fleet->rail_count; rail++)
        if (switch_of(p, node, rail))
            buffer_printf(&key, "%zu %zu %s\n", p->fleet->nodes[node].kind, rail,
                          switch_of(p, node, rail));
    return buffer_take(&key);
}

static void count_patterns(struct fabric *f)
{
    struct strings keys = {0};

    for (size_t node = 0; node < f->p->fleet->node_count; node++) {
        *APPEND(keys.items, keys.count) = pattern_of(f->p, node);
        string_map_set(&f->patterns, keys.items[node],
                       string_map_get(&f->patterns, keys.items[node], 0) + 1);
    }
    for (size_t node = 0; node < keys.count; node++)
        f->peers[node] = string_map_get(&f->patterns, keys.items[node], 0);
    strings_free(&keys);
}

static void count_port(struct fabric *f, size_t node, size_t rail)
{
    size_t model = look_up(f, &f->models, node, rail);

    store(f, &f->uses, node, rail, look_up(f, &f->uses, node, rail) + 1);
    if (f->peers[node] >= PATTERN_LEAST && (!model || f->peers[node] > f->peers[model - 1]))
        store(f, &f->models, node, rail, node + 1);
}

/* The node that shows how the switch on this rail is meant to be used, or NONE. */
static size_t model_of(const struct fabric *f, size_t node, size_t rail)
{
    return switch_of(f->p, node, rail) ? look_up(f, &f->models, node, rail) - 1 : NONE;
}

static bool differs(const struct preflight *p, size_t node, size_t model, size_t rail)
{
    const char *own = switch_of(p, node, rail), *usual = switch_of(p, model, rail);

    return own && usual && !text_equal(own, usual);
}

/* The model of a switch that serves other rails than this one, or NONE. */
static size_t find_other_rail(const struct fabric *f, size_t node, size_t rail)
{
    size_t model = model_of(f, node, rail);

    if (model == NONE || !differs(f->p, node, model, rail))
        return NONE;
    return f->peers[model] >= OUTNUMBERED * look_up(f, &f->uses, node, rail) ? model : NONE;
}

/* A model from which the node differs in this rail alone, or NONE. */
static size_t find_sole_difference(const struct fabric *f, size_t node, size_t rail)
{
    size_t model = NONE, agreeing = 0;

    for (size_t other = 0; other < f->p->fleet->rail_count && model == NONE; other++)
        model = other == rail ? NONE : model_of(f, node, other);
    if (model == NONE || f->peers[model] < OUTNUMBERED * f->peers[node] ||
        !differs(f->p, node, model, rail))
        return NONE;
    for (size_t other = 0; other < f->p->fleet->rail_count; other++) {
        if (other != rail && differs(f->p, node, model, other))
            return NONE;
        agreeing += other != rail && switch_of(f->p, node, other) && switch_of(f->p, model, other);
    }
    return agreeing >= AGREEING_LEAST ? model : NONE;
}

static void report(const struct fabric *f, size_t node, size_t rail, size_t model)
{
    struct preflight *p = f->p;
    const struct fleet_port *hca = fleet_port_on(&p->fleet->nodes[node], rail);
    struct finding *finding = finding_make(p->arena, FINDING_MISMATCH, SEVERITY_WARNING, node,
                                           hca->label, "is cabled unlike its peers");
    const struct port_facts *usual = fleet_port_on(&p->fleet->nodes[model], rail)->facts;

    strings_addf(
        &finding->evidence,
        "it goes to %s; on %s that share a switch with it, such as %s, this rail goes to %s",
        cabling_far_end(p->arena, hca->facts), counted(f->peers[model], "similar node").text,
        fleet_node_id(p->fleet, model), usual->switch_name ? usual->switch_name : usual->switch_id);
    finding_advise(finding, "check its cable against the plan; two may have been swapped");
    if (!preflight_port(p, node, hca)->oddity)
        preflight_port(p, node, hca)->oddity =
            arena_text(p->arena, "it is cabled to %s, unlike its peers",
                       cabling_far_end(p->arena, hca->facts));
    preflight_file(p, finding);
}

static void judge_port(struct fabric *f, size_t node, size_t rail)
{
    size_t model = find_other_rail(f, node, rail);

    if (model == NONE)
        model = find_sole_difference(f, node, rail);
    if (model != NONE)
        report(f, node, rail, model);
}

static void visit_ports(struct fabric *f, void (*visit)(struct fabric *f, size_t node, size_t rail))
{
    for (size_t node = 0; node < f->p->fleet->node_count; node++)
        for (size_t rail = 0; rail < f->p->fleet->rail_count; rail++)
            if (switch_of(f->p, node, rail))
                visit(f, node, rail);
}

void cabling_judge(struct preflight *p)
{
    struct fabric f = {p, .peers = xcalloc(p->fleet->node_count, sizeof *f.peers)};

    count_patterns(&f);
    visit_ports(&f, count_port);
    visit_ports(&f, judge_port);
    string_map_free(&f.patterns);
    string_map_free(&f.uses);
    string_map_free(&f.models);
    free(f.peers);
}
