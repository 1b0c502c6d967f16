#include "tests/fleet/truth.h"

#include <stdlib.h>

#include "tests/fleet/machine.h"

static json_t *take_text(char *text)
{
    json_t *json = json_string(text);

    free(text);
    return json;
}

static json_t *describe_card(const struct cluster *cluster, const struct traffic *traffic, int card,
                             const struct plant *fault)
{
    struct card_record record = traffic_record(traffic, card);

    return json_pack("{so, ss, ss, so, si, si, si, si}", "node",
                     take_text(machine_name(cluster, card / RAILS)), "hca",
                     machine_hca(card % RAILS), "fault", fault->name, "leaf",
                     take_text(machine_leaf_name(cluster_leaf_of(cluster, card))), "group",
                     cluster->nodes[card / RAILS].group, "connections", record.connections,
                     "timed_transfers", record.timed_transfers, "shown", record.shown);
}

json_t *truth_describe(const struct cluster *cluster, const struct traffic *traffic)
{
    json_t *cards = json_array(), *under_leaves = json_array();

    for (int card = 0; card < cluster->card_count; card++) {
        const struct plant *own = cluster->card_faults[card];
        const struct plant *of_leaf = cluster->leaf_faults[cluster_leaf_of(cluster, card)];

        if (own)
            json_array_append_new(cards, describe_card(cluster, traffic, card, own));
        if (of_leaf)
            json_array_append_new(under_leaves, describe_card(cluster, traffic, card, of_leaf));
    }
    return json_pack("{si, sb, sb, so, so}", "nodes", cluster->scenario.nodes, "dead_crossings",
                     cluster->scenario.dead_crossings > 0, "host_limit",
                     cluster->scenario.memory_gbps > 0 || cluster->scenario.uplink_gbps > 0,
                     "bad_cards", cards, "under_bad_leaves", under_leaves);
}
