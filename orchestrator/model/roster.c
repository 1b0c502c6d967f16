#include "model/roster.h"

#include <stdlib.h>

bool roster_node_is_visited(const struct roster_node *node, const struct settings *settings)
{
    for (size_t i = 0; i < node->exclusion_count && !settings->test_excluded; i++)
        if (!node->exclusions[i].hca)
            return false;
    return !node->provision_error && !node->left_out;
}

static void free_exclusions(struct roster_exclusion *all, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        free(all[i].hca);
        free(all[i].guid);
        free(all[i].reason);
        free(all[i].node);
        free(all[i].pci);
    }
    free(all);
}

void roster_node_free(struct roster_node *node)
{
    free(node->id);
    free(node->host);
    free(node->user);
    free(node->group);
    strings_free(&node->worked_before);
    strings_free(&node->judged_before);
    free(node->name);
    free(node->shape);
    free(node->image);
    free(node->provision_error);
    schema_free(&node_setup_schema, &node->setup);
    free_exclusions(node->exclusions, node->exclusion_count);
    *node = (struct roster_node){0};
}

void roster_free(struct roster *roster)
{
    for (size_t i = 0; i < roster->owed_count; i++) {
        free(roster->owed[i].guid);
        free(roster->owed[i].pci);
        free(roster->owed[i].hca);
    }
    free(roster->owed);
    for (size_t i = 0; i < roster->node_count; i++)
        roster_node_free(&roster->nodes[i]);
    for (size_t i = 0; i < roster->median_count; i++)
        free(roster->medians[i].product);
    free_exclusions(roster->strays, roster->stray_count);
    strings_free(&roster->unmatched);
    free(roster->medians);
    free(roster->nodes);
    free(roster->pairs);
    *roster = (struct roster){0};
}
