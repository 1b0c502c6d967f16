#include "model/roster.h"

#include <stdlib.h>

void roster_free(struct roster *roster)
{
    for (size_t i = 0; i < roster->node_count; i++) {
        free(roster->nodes[i].id);
        free(roster->nodes[i].host);
        free(roster->nodes[i].user);
        free(roster->nodes[i].group);
        strings_free(&roster->nodes[i].worked_before);
    }
    for (size_t i = 0; i < roster->median_count; i++)
        free(roster->medians[i].product);
    free(roster->medians);
    free(roster->nodes);
    free(roster->pairs);
    *roster = (struct roster){0};
}
