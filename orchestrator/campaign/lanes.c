#include "campaign/lanes.h"

#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "campaign/networks.h"
#include "campaign/preflight/programs.h"

/* A lane in the making. */
struct draft {
    struct lane lane;
    size_t place;
    const char *first_address;
    bool shared; /* by two nodes, with different addresses */
};

struct drafts {
    void *tree;
    struct draft **all;
    size_t count;
};

static int compare_drafts(const void *x, const void *y)
{
    const struct lane *a = &((const struct draft *)x)->lane, *b = &((const struct draft *)y)->lane;

    if (a->fabric != b->fabric)
        return a->fabric < b->fabric ? -1 : 1;
    if (a->check != b->check)
        return a->check < b->check ? -1 : 1;
    if (a->rail != b->rail)
        return a->rail < b->rail ? -1 : 1;
    return strcmp(a->name, b->name);
}

static void add_end(struct campaign *c, struct drafts *drafts, struct lane lane, struct end end)
{
    struct node *node = &c->nodes[end.node];
    struct draft key = {.lane = {lane.check, lane.rail, lane.name, node->fabric}};
    struct draft *draft, **found = tfind(&key, &drafts->tree, compare_drafts);

    if (found) {
        draft = *found;
        /* docker0 and its like have one address on every node, and lead nowhere. */
        draft->shared |= !text_equal(draft->first_address, end.address);
    } else {
        draft = xcalloc(1, sizeof *draft);
        *draft = (struct draft){{lane.check, lane.rail, xstrdup(lane.name), node->fabric},
                                drafts->count,
                                end.address,
                                lane.check == CHECK_RDMA};
        *APPEND(drafts->all, drafts->count) = draft;
        if (!tsearch(draft, &drafts->tree, compare_drafts))
            abort();
    }
    end.lane = draft->place;
    *APPEND(node->ends, node->end_count) = end;
}

static size_t like_of(struct campaign *c, const struct node *node, const struct hca *hca)
{
    double gbps = isnan(hca->port->gbps) ? 0 : hca->port->gbps;
    struct like *like;

    for (size_t i = 0; i < c->like_count; i++)
        if (c->likes[i].kind == node->kind && c->likes[i].link_gbps == gbps)
            return i;
    like = APPEND(c->likes, c->like_count);
    *like = (struct like){node->kind,
                          fleet_model_of(c->fleet, (size_t)(node - c->nodes)),
                          gbps,
                          {NAN, NAN},
                          {NAN, NAN}};
    for (size_t i = 0; i < c->roster->median_count; i++) {
        const struct roster_median *earlier = &c->roster->medians[i];

        if (text_equal(earlier->product, like->product) && earlier->link_gbps == gbps) {
            like->median_gbps[0] = like->inherited_gbps[0] = earlier->read_gbps;
            like->median_gbps[1] = like->inherited_gbps[1] = earlier->write_gbps;
        }
    }
    return c->like_count - 1;
}

static void add_rails(struct campaign *c, struct drafts *drafts, size_t place)
{
    const struct node *node = &c->nodes[place];

    for (size_t i = 0; i < node->hca_count; i++)
        if (node->hcas[i].use == USE_READY)
            add_end(
                c, drafts, (struct lane){CHECK_RDMA, node->hcas[i].rail, (char[]){""}},
                (struct end){.node = place, .hca = i, .like = like_of(c, node, &node->hcas[i])});
}

static bool is_over_rdma(enum check check)
{
    return check_rows[check].traffic == TRAFFIC_RAIL_TOOL;
}

/*
 * Pings go to every address; TCP once over each interface off the rails; the rest once a rail. A
 * secondary VNIC has TCP and its port to itself, since it may share them with the primary.
 */
static bool applies(enum check check, const struct attachment *all, size_t count, size_t at)
{
    bool rdma = is_over_rdma(check);

    if (check == CHECK_PING)
        return true;
    if (rdma && all[at].rdma_hca == NONE)
        return false;
    for (size_t i = 0; i < count; i++)
        if (all[i].vnic && (!rdma || all[i].rdma_hca == all[at].rdma_hca))
            return i == at;
    for (size_t i = 0; i < at; i++)
        if (rdma ? all[i].rdma_hca == all[at].rdma_hca : all[i].netdev == all[at].netdev)
            return false;
    return rdma || all[at].hca == NONE;
}

static void add_networks(struct campaign *c, struct drafts *drafts, size_t place, unsigned checks)
{
    const struct node *node = &c->nodes[place];
    size_t count;
    struct attachment *all = networks_of(node, &c->roster->nodes[place].setup.vnic, &count);

    for (enum check check = CHECK_RDMA + 1; check < CHECK_COUNT; check++) {
        if (!(checks >> check & 1) || !programs_present(&c->fleet->nodes[place], check))
            continue;
        for (size_t i = 0; i < count; i++) {
            struct attachment *a = &all[i];
            size_t hca = is_over_rdma(check) ? a->rdma_hca : a->hca;

            if (applies(check, all, count, i))
                add_end(c, drafts,
                        (struct lane){check, hca == NONE ? NONE : node->hcas[hca].rail, a->network},
                        (struct end){
                            .node = place, .hca = hca, .netdev = a->netdev, .address = a->address});
        }
    }
    free(all);
}

static int compare_ends(const void *x, const void *y)
{
    const struct end *a = x, *b = y;

    return (a->lane > b->lane) - (a->lane < b->lane);
}

struct end *lanes_end_of(const struct node *node, size_t lane)
{
    size_t low = 0, high = node->end_count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (node->ends[middle].lane < lane)
            low = middle + 1;
        else
            high = middle;
    }
    return low < node->end_count && node->ends[low].lane == lane ? &node->ends[low] : NULL;
}

struct end *lanes_counterpart(const struct node *node, const struct end *end)
{
    struct end *found = lanes_end_of(node, end->lane);

    return found && !(end->address && text_equal(end->address, found->address)) ? found : NULL;
}

/* Drops the ends of networks that lead nowhere. From here on, ends do not move. */
static void settle_ends(const struct campaign *c, const struct drafts *drafts, struct node *node)
{
    struct end *kept = node->ends;
    size_t count = 0;

    for (size_t i = 0; i < node->end_count; i++) {
        kept[count] = node->ends[i];
        kept[count].lane = drafts->all[kept[count].lane]->place;
        count += kept[count].lane != NONE;
    }
    array_sort(kept, count, sizeof *kept, compare_ends);

    node->end_count = count;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < count && !end_is_rdma(c, &kept[i]); j++)
            if (end_is_rdma(c, &kept[j]) && kept[j].hca == kept[i].hca)
                kept[i].rdma = &kept[j];
}

void lanes_build(struct campaign *c, unsigned checks)
{
    struct drafts drafts = {0};

    for (size_t i = 0; i < c->node_count; i++) {
        if (c->nodes[i].state != NODE_PRESENT)
            continue;
        if (checks >> CHECK_RDMA & 1)
            add_rails(c, &drafts, i);
        add_networks(c, &drafts, i, checks);
        c->nodes[i].ends =
            xreallocarray(c->nodes[i].ends, c->nodes[i].end_count, sizeof(struct end));
    }
    for (size_t i = 0; i < drafts.count; i++) {
        struct draft *draft = drafts.all[i];

        draft->place = draft->shared ? c->lane_count : NONE;
        if (draft->shared)
            *APPEND(c->lanes, c->lane_count) = draft->lane;
        else
            free(draft->lane.name);
    }
    for (size_t i = 0; drafts.all && i < c->node_count; i++)
        settle_ends(c, &drafts, &c->nodes[i]);
    tdestroy(drafts.tree, free);
    free(drafts.all);
    c->crossings = xcalloc(c->fleet->group_count * c->lane_count, sizeof *c->crossings);
}
