#include "campaign/evidence/lanes.h"

#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "campaign/evidence/networks.h"
#include "campaign/fleet/ceilings.h"
#include "campaign/preflight/programs.h"
#include "common/string_map.h"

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

static void add_end(struct evidence *e, struct drafts *drafts, struct lane lane, struct end end)
{
    struct node_state *node = &e->nodes[end.node];
    struct draft key = {.lane = {lane.check, lane.rail, lane.name, node->of->fabric}};
    struct draft *draft, **found = tfind(&key, &drafts->tree, compare_drafts);

    if (found) {
        draft = *found;
        /* docker0 and its like have one address on every node, and lead nowhere. */
        draft->shared |= !text_equal(draft->first_address, end.address);
    } else {
        draft = xcalloc(1, sizeof *draft);
        *draft = (struct draft){{lane.check, lane.rail, xstrdup(lane.name), node->of->fabric},
                                drafts->count,
                                end.address,
                                lane.check == CHECK_RDMA};
        *APPEND(drafts->all, drafts->count) = draft;
        if (!tsearch(draft, &drafts->tree, compare_drafts))
            abort();
    }
    end.lane = draft->place;
    end.held_gbps = INFINITY;
    *APPEND(node->ends, node->end_count) = end;
}

static size_t class_of(struct evidence *e, size_t node, const struct fleet_port *port)
{
    const struct roster *roster = e->fleet->roster;
    double gbps = isnan(port->facts->gbps) ? 0 : port->facts->gbps;
    size_t kind = e->nodes[node].of->kind;
    struct peer_class *class;

    for (size_t i = 0; i < e->class_count; i++)
        if (e->classes[i].kind == kind && e->classes[i].link_gbps == gbps)
            return i;
    class = APPEND(e->classes, e->class_count);
    *class = (struct peer_class){kind, fleet_model_of(e->fleet, node), gbps, {NAN, NAN, NAN}};
    for (const struct roster_median *m = roster->medians;
         m < END_OF(roster->medians, roster->median_count); m++) {
        if (text_equal(m->product, class->product) && m->link_gbps == gbps) {
            class->inherited_gbps[RATED_READ] = m->read_gbps;
            class->inherited_gbps[RATED_WRITE] = m->write_gbps;
        }
    }
    memcpy(class->median_gbps, class->inherited_gbps, sizeof class->median_gbps);
    return e->class_count - 1;
}

struct rail_set lanes_full_load(const struct node_state *node)
{
    struct rail_set load = {0};

    for (size_t i = 0; i < node->of->port_count; i++)
        if (node->ports[i].use == USE_READY)
            rail_set_add(&load, node->ports[i].of->rail);
    return load;
}

static void add_rails(struct evidence *e, struct drafts *drafts, size_t place)
{
    const struct node_state *node = &e->nodes[place];
    struct rail_set load = lanes_full_load(node);

    for (size_t i = 0; i < node->of->port_count; i++) {
        const struct fleet_port *port = node->ports[i].of;

        if (node->ports[i].use == USE_READY)
            add_end(e, drafts, (struct lane){CHECK_RDMA, port->rail, (char[]){""}},
                    (struct end){.node = place,
                                 .port = i,
                                 .peer_class = class_of(e, place, port),
                                 .ceiling_gbps = (float)ceiling_gbps(node->of, port, load)});
    }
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

static void add_networks(struct evidence *e, struct drafts *drafts, size_t place, unsigned checks)
{
    const struct node_state *node = &e->nodes[place];
    size_t count;
    struct attachment *all = networks_of(node, &e->fleet->roster->nodes[place].setup.vnic, &count);

    for (enum check check = 0; check < CHECK_COUNT; check++) {
        if (check == CHECK_RDMA || !(checks >> check & 1) ||
            !programs_present(&e->fleet->nodes[place], check))
            continue;
        for (size_t i = 0; i < count; i++) {
            struct attachment *a = &all[i];
            size_t hca = is_over_rdma(check) ? a->rdma_hca : a->hca;

            if (applies(check, all, count, i))
                add_end(
                    e, drafts,
                    (struct lane){check, hca == NONE ? NONE : node->ports[hca].of->rail,
                                  a->network},
                    (struct end){
                        .node = place, .port = hca, .netdev = a->netdev, .address = a->address});
        }
    }
    free(all);
}

static int compare_ends(const void *x, const void *y)
{
    const struct end *a = x, *b = y;

    return (a->lane > b->lane) - (a->lane < b->lane);
}

struct end *lanes_end_of(const struct node_state *node, size_t lane)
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

struct end *lanes_counterpart(const struct node_state *node, const struct end *end)
{
    struct end *found = lanes_end_of(node, end->lane);

    return found && !(end->address && text_equal(end->address, found->address)) ? found : NULL;
}

/* Drops the ends of networks that lead nowhere. From here on, ends do not move. */
static void settle_ends(const struct evidence *e, const struct drafts *drafts,
                        struct node_state *node)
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
        for (size_t j = 0; j < count && !end_is_rdma(e, &kept[i]); j++)
            if (end_is_rdma(e, &kept[j]) && kept[j].port == kept[i].port)
                kept[i].rdma = &kept[j];
}

/* A switch group that was given counts before the switch that a port reports. */
static void find_leaves(struct evidence *e, struct lane *lane)
{
    struct string_map places = {0};

    for (size_t i = 0; i < lane->end_count; i++) {
        struct end *end = lane->ends[i];
        const struct port_facts *port = end->port == NONE ? NULL : end_port(e, end)->facts;
        const char *group = e->fleet->roster->nodes[end->node].group;
        const char *key = group ? group : port ? port->switch_id : NULL;
        size_t place = key ? string_map_get(&places, key, lane->leaf_count) : NONE;

        if (!key)
            continue;
        if (place == lane->leaf_count) {
            struct leaf *leaf = xcalloc(1, sizeof *leaf);

            *leaf =
                (struct leaf){!group && port->switch_name ? port->switch_name : key, group != NULL};
            *APPEND(lane->leaves, lane->leaf_count) = leaf;
            string_map_set(&places, key, place);
        }
        end->leaf = lane->leaves[place];
        *APPEND(end->leaf->ends, end->leaf->end_count) = end;
    }
    string_map_free(&places);
}

static void list_ends(struct evidence *e)
{
    for (size_t place = 0; place < e->node_count; place++) {
        struct node_state *node = &e->nodes[e->fleet->order[place]];

        for (struct end *end = node->ends; end < END_OF(node->ends, node->end_count); end++) {
            struct lane *lane = &e->lanes[end->lane];

            *APPEND(lane->ends, lane->end_count) = end;
            e->end_counts[lane->check]++;
        }
    }
    for (size_t i = 0; i < e->lane_count; i++)
        find_leaves(e, &e->lanes[i]);
}

void lanes_build(struct evidence *e)
{
    unsigned checks = e->preflight->checks;
    struct drafts drafts = {0};

    for (size_t i = 0; i < e->node_count; i++) {
        struct node_state *node = &e->nodes[i];

        if (node->presence != NODE_PRESENT)
            continue;
        if (checks >> CHECK_RDMA & 1)
            add_rails(e, &drafts, i);
        add_networks(e, &drafts, i, checks);
        node->ends = xreallocarray(node->ends, node->end_count, sizeof *node->ends);
    }
    for (size_t i = 0; i < drafts.count; i++) {
        struct draft *draft = drafts.all[i];

        draft->place = draft->shared ? e->lane_count : NONE;
        if (draft->shared)
            *APPEND(e->lanes, e->lane_count) = draft->lane;
        else
            free(draft->lane.name);
    }
    for (size_t i = 0; drafts.all && i < e->node_count; i++)
        settle_ends(e, &drafts, &e->nodes[i]);
    tdestroy(drafts.tree, free);
    free(drafts.all);
    list_ends(e);
}

void lanes_free(struct evidence *e)
{
    for (struct lane *lane = e->lanes; lane < END_OF(e->lanes, e->lane_count); lane++) {
        for (size_t i = 0; i < lane->leaf_count; i++) {
            free(lane->leaves[i]->ends);
            free(lane->leaves[i]);
        }
        for (size_t i = 0; i < lane->end_count; i++)
            free(lane->ends[i]->results);
        free(lane->leaves);
        free(lane->ends);
        free(lane->name);
    }
    for (size_t i = 0; i < e->node_count; i++)
        free(e->nodes[i].ends);
    free(e->lanes);
    free(e->classes);
}
