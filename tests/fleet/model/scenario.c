#include "tests/fleet/model/scenario.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/text.h"

static const struct plant faults[] = {
    {"dead", EFFECT_DEAD},
    {"failing-transfers", EFFECT_DEAD, OCCASION_SOME_TRANSFERS, .chance = 30},
    {"failing-connections", EFFECT_DEAD, OCCASION_SOME_CONNECTIONS, .chance = 30},
    {"corrupt", EFFECT_CORRUPT},
    {"corrupt-once", EFFECT_CORRUPT, OCCASION_ONCE},
    {"slow", EFFECT_SLOW, .rate = 50},
    {"slow-sending", EFFECT_SLOW, OCCASION_SENDING, .rate = 50},
    {"slow-receiving", EFFECT_SLOW, OCCASION_RECEIVING, .rate = 50},
    {"slow-loaded", EFFECT_SLOW, OCCASION_FULL_LOAD, .rate = 50},
    {"slow-transfers", EFFECT_SLOW, OCCASION_SOME_TRANSFERS, .rate = 50, .chance = 30},
    {"lossy", EFFECT_LOSS, .rate = 97, .loss = 1},
    {"latency", EFFECT_LATENCY, .times = 10},
    {"dead-leaf", EFFECT_LEAF_OUT, .for_s = INFINITY},
    {"blinking-leaf", EFFECT_LEAF_OUT, .for_s = 60},
};

struct setting {
    const char *name;
    enum {
        SETTING_REAL,
        SETTING_WHOLE,
        SETTING_FLAG
    } type;
    size_t offset;
    double least, most;
};

// clang-format off
#define SETTING(T, name, member, least, most)                                                      \
    {name, _Generic(((T *)0)->member, double: SETTING_REAL, int: SETTING_WHOLE, bool: SETTING_FLAG), \
     offsetof(T, member), least, most}
// clang-format on

static const struct setting fleet_settings[] = {
    SETTING(struct scenario, "nodes", nodes, 1, NODES_MAX),
    SETTING(struct scenario, "seed", seed, 0, INT_MAX),
    SETTING(struct scenario, "group-nodes", group_nodes, 1, NODES_MAX),
    SETTING(struct scenario, "rails-per-leaf", rails_per_leaf, 1, RAILS),
    SETTING(struct scenario, "shuffled", shuffled, 0, 1),
    SETTING(struct scenario, "a100", a100, 0, 100),
    SETTING(struct scenario, "spread", spread, 0, 100),
    SETTING(struct scenario, "collisions", collisions, 0, 100),
    SETTING(struct scenario, "dead-crossings", dead_crossings, 0, 100),
    SETTING(struct scenario, "spine", spine, 1, 100),
    SETTING(struct scenario, "stall", stall_s, 0, 1e6),
    SETTING(struct scenario, "stall-at", stall_at_s, 0, 1e6),
    SETTING(struct scenario, "stall-every", stall_every_s, 0, 1e6),
    SETTING(struct scenario, "memory-gbps", memory_gbps, 0, 1e6),
    SETTING(struct scenario, "uplink-gbps", uplink_gbps, 0, 1e6),
    SETTING(struct scenario, "job", job, 0, 99),
    {NULL},
};

static const struct setting plant_settings[] = {
    SETTING(struct plant, "rate", rate, 1, 100),
    SETTING(struct plant, "chance", chance, 0, 100),
    SETTING(struct plant, "loss", loss, 0, 100),
    SETTING(struct plant, "times", times, 1, 1e6),
    SETTING(struct plant, "at", at_s, 0, 1e6),
    SETTING(struct plant, "for", for_s, 0, 1e6),
    SETTING(struct plant, "every", every_s, 0, 1e6),
    SETTING(struct plant, "node", node, 0, NODES_MAX - 1),
    SETTING(struct plant, "rail", rail, 0, RAILS - 1),
    SETTING(struct plant, "group", group, 0, NODES_MAX - 1),
    {NULL},
};

struct scenario scenario_default(int nodes)
{
    return (struct scenario){.nodes = nodes,
                             .seed = 1,
                             .group_nodes = 16,
                             .rails_per_leaf = 1,
                             .spine = 1,
                             .stall_at_s = -1};
}

static int apply(const struct setting *setting, void *object, const char *name, const char *text,
                 struct error *err)
{
    char *end, *at;
    double value = strtod(text, &end);

    while (setting->name && !text_equal(setting->name, name))
        setting++;
    if (!setting->name)
        return error_set(err, "there is no setting \"%s\"", name);
    if (end == text || *end || !(value >= setting->least && value <= setting->most) ||
        (setting->type != SETTING_REAL && value != floor(value)))
        return error_set(err, "%s takes a %snumber from %g to %g", name,
                         setting->type == SETTING_REAL ? "" : "whole ", setting->least,
                         setting->most);
    at = (char *)object + setting->offset;
    if (setting->type == SETTING_REAL)
        *(double *)at = value;
    else if (setting->type == SETTING_WHOLE)
        *(int *)at = (int)value;
    else
        *(bool *)at = value > 0;
    return 0;
}

/* `rest` is "COUNT[%][,NAME=VALUE]...". */
static int add_plant(struct scenario *scenario, struct plant plant, char *rest, struct error *err)
{
    char *count = strsep(&rest, ","), *end;

    plant.node = plant.rail = plant.group = ANYWHERE;
    plant.count = strtod(count, &end);
    plant.count_is_share = text_equal(end, "%");
    if (end == count || (*end && !plant.count_is_share) ||
        !(plant.count >= 0 && plant.count <= NODES_MAX * RAILS))
        return error_set(err, "%s takes a count, or a share such as 1%%", plant.name);
    for (char *value; (value = strsep(&rest, ","));) {
        const char *name = strsep(&value, "=");

        if (apply(plant_settings, &plant, name, value ? value : "", err) < 0)
            return -1;
    }
    if (scenario->plant_count == PLANTS_MAX)
        return error_set(err, "more than %d kinds of fault", PLANTS_MAX);
    scenario->plants[scenario->plant_count++] = plant;
    return 0;
}

static int set_leaves(struct scenario *scenario, const char *value, struct error *err)
{
    static const char *const names[] = {
        [LEAVES_REPORTED] = "reported", [LEAVES_GIVEN] = "given", [LEAVES_HIDDEN] = "hidden", NULL};
    int found = names_find(names, value);

    if (found < 0)
        return error_set(err, "leaves are reported, given or hidden");
    scenario->leaves = (enum leaves)found;
    return 0;
}

static int set(struct scenario *scenario, char *value, struct error *err)
{
    const char *name = strsep(&value, "=");

    if (!value)
        return error_set(err, "\"%s\" is not NAME=VALUE", name);
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        if (text_equal(faults[i].name, name))
            return add_plant(scenario, faults[i], value, err);
    if (text_equal(name, "leaves"))
        return set_leaves(scenario, value, err);
    return apply(fleet_settings, scenario, name, value, err);
}

int scenario_set(struct scenario *scenario, const char *word, struct error *err)
{
    char *copy = xstrdup(word);
    int status = set(scenario, copy, err);

    free(copy);
    return status;
}
