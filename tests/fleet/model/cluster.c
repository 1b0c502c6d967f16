#include "tests/fleet/model/cluster.h"

#include <math.h>
#include <stdlib.h>

#include "common/alloc.h"
#include "common/random.h"

enum {
    STALL_LATEST_S = 6 /* so that it meets the first transfers of a campaign */
};

static int leaves_per_group(const struct cluster *cluster)
{
    return (RAILS + cluster->scenario.rails_per_leaf - 1) / cluster->scenario.rails_per_leaf;
}

int cluster_leaf_of(const struct cluster *cluster, int card)
{
    return cluster->nodes[card / RAILS].group * leaves_per_group(cluster) +
           card % RAILS / cluster->scenario.rails_per_leaf;
}

double cluster_port_gbps(const struct cluster *cluster, int node)
{
    return cluster->nodes[node].a100 ? 200 : 400;
}

double cluster_draw(const struct cluster *cluster, uint64_t a, uint64_t b, uint64_t c)
{
    uint64_t state = (uint64_t)cluster->scenario.seed;

    state = random_next(&state) ^ a;
    state = random_next(&state) ^ b;
    state = random_next(&state) ^ c;
    return (double)(random_next(&state) >> 11) / 0x1p53;
}

static void shuffle(int *items, size_t count, uint64_t *random)
{
    for (size_t left = count; left > 1; left--) {
        size_t chosen = random_below(random, left);
        int last = items[left - 1];

        items[left - 1] = items[chosen];
        items[chosen] = last;
    }
}

/* The A100 nodes fill the last groups, as when they were bought at another time. */
static void place_nodes(struct cluster *cluster, uint64_t random)
{
    const struct scenario *scenario = &cluster->scenario;
    int *order = xcalloc((size_t)scenario->nodes, sizeof *order);
    long h100_count = lround(scenario->nodes * (1 - scenario->a100 / 100));

    for (int i = 0; i < scenario->nodes; i++)
        order[i] = i;
    if (scenario->shuffled)
        shuffle(order, (size_t)scenario->nodes, &random);
    for (int i = 0; i < scenario->nodes; i++)
        cluster->nodes[order[i]] = (struct cluster_node){
            i / scenario->group_nodes, i % scenario->group_nodes, i >= h100_count};
    free(order);
}

static bool may_get(const struct cluster *cluster, const struct plant *plant, int card)
{
    return (plant->node == ANYWHERE || plant->node == card / RAILS) &&
           (plant->rail == ANYWHERE || plant->rail == card % RAILS) &&
           (plant->group == ANYWHERE || plant->group == cluster->nodes[card / RAILS].group);
}

static int plant_faults(struct cluster *cluster, const struct plant *plant, uint64_t *random,
                        struct error *err)
{
    bool of_leaves = plant->effect == EFFECT_LEAF_OUT;
    const struct plant **faults = of_leaves ? cluster->leaf_faults : cluster->card_faults;
    bool *seen = xcalloc((size_t)cluster->card_count, sizeof *seen);
    int *good = xcalloc((size_t)cluster->card_count, sizeof *good);
    size_t good_count = 0, all = 0, wanted;

    for (int card = 0; card < cluster->card_count; card++) {
        int part = of_leaves ? cluster_leaf_of(cluster, card) : card;

        if (!may_get(cluster, plant, card) || seen[part])
            continue;
        seen[part] = true;
        all++;
        if (!faults[part])
            good[good_count++] = part;
    }
    wanted = (size_t)lround(plant->count * (plant->count_is_share ? (double)all / 100 : 1));
    shuffle(good, good_count, random);
    for (size_t i = 0; i < wanted && i < good_count; i++)
        faults[good[i]] = plant;
    free(good);
    free(seen);
    if (wanted > good_count)
        return error_set(err, "%s: %zu parts are wanted, and %zu are left", plant->name, wanted,
                         good_count);
    return 0;
}

int cluster_create(const struct scenario *scenario, struct cluster **out, struct error *err)
{
    struct cluster *cluster = xcalloc(1, sizeof *cluster);
    uint64_t random = (uint64_t)scenario->seed;
    double stall_at_s = (double)random_below(&random, (size_t)STALL_LATEST_S * 1000) / 1000;

    cluster->scenario = *scenario;
    if (scenario->stall_at_s < 0)
        cluster->scenario.stall_at_s = stall_at_s;
    cluster->card_count = scenario->nodes * RAILS;
    cluster->group_count = (scenario->nodes + scenario->group_nodes - 1) / scenario->group_nodes;
    cluster->leaf_count = cluster->group_count * leaves_per_group(cluster);
    cluster->nodes = xcalloc((size_t)scenario->nodes, sizeof *cluster->nodes);
    cluster->card_faults = xcalloc((size_t)cluster->card_count, sizeof(const struct plant *));
    cluster->leaf_faults = xcalloc((size_t)cluster->leaf_count, sizeof(const struct plant *));
    place_nodes(cluster, random_next(&random));
    for (size_t i = 0; i < scenario->plant_count; i++) {
        if (plant_faults(cluster, &cluster->scenario.plants[i], &random, err) < 0) {
            cluster_destroy(cluster);
            return -1;
        }
    }
    *out = cluster;
    return 0;
}

void cluster_destroy(struct cluster *cluster)
{
    if (!cluster)
        return;
    free(cluster->nodes);
    free(cluster->card_faults);
    free(cluster->leaf_faults);
    free(cluster);
}
