/*
 * Rails that are cabled unlike their peers'. Nothing is assumed about the fabric's design: nodes
 * whose rails go to the same switches form a pattern, and only a pattern that several nodes share
 * says what is right. So a fabric without order raises nothing.
 */
#include <stdlib.h>

#include "campaign/fleet.h"
#include "campaign/health.h"
#include "campaign/output.h"
#include "model/figure.h"

enum {
    PATTERN_LEAST = 3, /* nodes */
    OUTNUMBERED = 3,   /* times */
    AGREEING_LEAST = 2 /* rails that place a node in a pattern */
};

/* Each map has numbers as its values, and keys that start with the kind of node. */
struct fabric {
    struct campaign *c;
    json_t *patterns; /* by the switches of all rails: how many nodes have it */
    json_t *uses;     /* by switch and rail: how many ports */
    json_t *models;   /* by switch: 1 + a node of the largest pattern that has it */
    size_t *peers;    /* by node: how many have its pattern */
};

static size_t get(const json_t *map, const char *key)
{
    return (size_t)json_integer_value(json_object_get(map, key));
}

static void set(json_t *map, const char *key, size_t number)
{
    json_object_set_new_nocheck(map, key, json_integer((json_int_t)number));
}

static const char *switch_of(const struct campaign *c, size_t node, size_t rail)
{
    const struct hca *hca =
        c->nodes[node].state == NODE_PRESENT ? rails_hca_of(&c->nodes[node], rail) : NULL;

    return hca && hca->use != USE_EXCLUDED && hca->use != USE_UNUSED ? hca->port->switch_id : NULL;
}

/* Of the node's switch on `rail`: as used for that rail, or as such. The caller frees it. */
static char *key_of(const struct campaign *c, size_t node, size_t rail, bool for_rail)
{
    return xasprintf("%zu %zu %s", c->nodes[node].kind, for_rail ? rail + 1 : 0,
                     switch_of(c, node, rail));
}

static size_t look_up(const struct fabric *f, const json_t *map, size_t node, size_t rail)
{
    char *key = key_of(f->c, node, rail, map == f->uses);
    size_t number = get(map, key);

    free(key);
    return number;
}

static void store(const struct fabric *f, json_t *map, size_t node, size_t rail, size_t number)
{
    char *key = key_of(f->c, node, rail, map == f->uses);

    set(map, key, number);
    free(key);
}

/* "" for a node that knows none of its switches. The caller frees it. */
static char *pattern_of(const struct campaign *c, size_t node)
{
    struct buffer key = {0};

    for (size_t rail = 0; rail < c->rail_count; rail++)
        if (switch_of(c, node, rail))
            buffer_printf(&key, "%zu %zu %s\n", c->nodes[node].kind, rail,
                          switch_of(c, node, rail));
    return buffer_take(&key);
}

static void count_patterns(struct fabric *f)
{
    struct strings keys = {0};

    for (size_t node = 0; node < f->c->node_count; node++) {
        *APPEND(keys.items, keys.count) = pattern_of(f->c, node);
        set(f->patterns, keys.items[node], get(f->patterns, keys.items[node]) + 1);
    }
    for (size_t node = 0; node < keys.count; node++)
        f->peers[node] = get(f->patterns, keys.items[node]);
    strings_free(&keys);
}

static void count_port(struct fabric *f, size_t node, size_t rail)
{
    size_t model = look_up(f, f->models, node, rail);

    store(f, f->uses, node, rail, look_up(f, f->uses, node, rail) + 1);
    if (f->peers[node] >= PATTERN_LEAST && (!model || f->peers[node] > f->peers[model - 1]))
        store(f, f->models, node, rail, node + 1);
}

/* The node that shows how the switch on this rail is meant to be used, or NONE. */
static size_t model_of(const struct fabric *f, size_t node, size_t rail)
{
    return switch_of(f->c, node, rail) ? look_up(f, f->models, node, rail) - 1 : NONE;
}

static bool differs(const struct campaign *c, size_t node, size_t model, size_t rail)
{
    const char *own = switch_of(c, node, rail), *usual = switch_of(c, model, rail);

    return own && usual && !text_equal(own, usual);
}

/* The model of a switch that serves other rails than this one, or NONE. */
static size_t find_other_rail(const struct fabric *f, size_t node, size_t rail)
{
    size_t model = model_of(f, node, rail);

    if (model == NONE || !differs(f->c, node, model, rail))
        return NONE;
    return f->peers[model] >= OUTNUMBERED * look_up(f, f->uses, node, rail) ? model : NONE;
}

/* A model from which the node differs in this rail alone, or NONE. */
static size_t find_sole_difference(const struct fabric *f, size_t node, size_t rail)
{
    size_t model = NONE, agreeing = 0;

    for (size_t other = 0; other < f->c->rail_count && model == NONE; other++)
        model = other == rail ? NONE : model_of(f, node, other);
    if (model == NONE || f->peers[model] < OUTNUMBERED * f->peers[node] ||
        !differs(f->c, node, model, rail))
        return NONE;
    for (size_t other = 0; other < f->c->rail_count; other++) {
        if (other != rail && differs(f->c, node, model, other))
            return NONE;
        agreeing += other != rail && switch_of(f->c, node, other) && switch_of(f->c, model, other);
    }
    return agreeing >= AGREEING_LEAST ? model : NONE;
}

static void report(const struct fabric *f, size_t node, size_t rail, size_t model)
{
    struct campaign *c = f->c;
    struct hca *hca = rails_hca_of(&c->nodes[node], rail);
    struct finding *finding = finding_make(c, FINDING_MISMATCH, SEVERITY_WARNING, node, hca->label,
                                           "is cabled unlike its peers");
    const struct port_facts *usual = rails_hca_of(&c->nodes[model], rail)->port;

    strings_addf(
        &finding->evidence,
        "it goes to %s; on %s that share a switch with it, such as %s, this rail goes to %s",
        ticket_switch(c, hca->port), counted(f->peers[model], "like node").text, node_id(c, model),
        usual->switch_name ? usual->switch_name : usual->switch_id);
    finding_advise(finding, "check its cable against the plan; two may have been swapped");
    if (!hca->oddity)
        hca->oddity =
            xasprintf("it is cabled to %s, unlike its peers", ticket_switch(c, hca->port));
    finding_file(c, finding);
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
    for (size_t node = 0; node < f->c->node_count; node++)
        for (size_t rail = 0; rail < f->c->rail_count; rail++)
            if (switch_of(f->c, node, rail))
                visit(f, node, rail);
}

void cabling_judge(struct campaign *c)
{
    struct fabric f = {c, json_object(), json_object(), json_object(),
                       xcalloc(c->node_count, sizeof *f.peers)};

    count_patterns(&f);
    visit_ports(&f, count_port);
    visit_ports(&f, judge_port);
    json_decref(f.patterns);
    json_decref(f.uses);
    json_decref(f.models);
    free(f.peers);
}
