#include "model/roster.h"

#include <stdlib.h>

bool roster_node_is_visited(const struct roster_node *node, const struct settings *settings)
{
    for (size_t i = 0; i < node->exclusion_count && !settings->test_excluded; i++)
        if (!node->exclusions[i].hca)
            return false;
    return !node->provision_error;
}

void roster_node_free(struct roster_node *node)
{
    free(node->id);
    free(node->host);
    free(node->user);
    free(node->group);
    strings_free(&node->worked_before);
    free(node->name);
    free(node->shape);
    free(node->provision_error);
    free(node->vnic.id);
    free(node->vnic.mac);
    free(node->vnic.address);
    free(node->vnic.gateway);
    for (size_t i = 0; i < node->exclusion_count; i++) {
        free(node->exclusions[i].hca);
        free(node->exclusions[i].guid);
        free(node->exclusions[i].reason);
        free(node->exclusions[i].time);
    }
    free(node->exclusions);
    *node = (struct roster_node){0};
}

void roster_free(struct roster *roster)
{
    for (size_t i = 0; i < roster->node_count; i++)
        roster_node_free(&roster->nodes[i]);
    for (size_t i = 0; i < roster->median_count; i++)
        free(roster->medians[i].product);
    free(roster->medians);
    free(roster->nodes);
    free(roster->pairs);
    *roster = (struct roster){0};
}
