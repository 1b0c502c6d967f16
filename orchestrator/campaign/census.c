#include "campaign/census.h"

#include "campaign/fleet.h"

struct census *census_take(const struct campaign *c)
{
    struct census *all = xcalloc(c->kind_count * c->rail_count, sizeof *all);

    for (size_t n = 0; n < c->node_count; n++) {
        const struct node *node = &c->nodes[n];

        for (size_t rail = 0; node->state == NODE_PRESENT && rail < c->rail_count; rail++) {
            struct census *census = &all[node->kind * c->rail_count + rail];
            const struct hca *hca = rails_hca_of(node, rail);

            census->nodes++;
            if (!hca || hca->use == USE_EXCLUDED || hca->use == USE_UNUSED)
                continue;
            census->model = hca;
            census->holders++;
            census->active += port_is_active(hca->port);
            census->addressed += port_is_active(hca->port) && port_is_addressed(hca->port);
        }
    }
    return all;
}

/* A few nodes with one more cable must not convict all the others. */
bool census_expects_port(const struct census *census)
{
    return census->active && census->active * 4 >= census->holders;
}
