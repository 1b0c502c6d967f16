#include "campaign/fleet/fabrics.h"

#include <stdio.h>
#include <stdlib.h>

#include "campaign/fleet/joins.h"
#include "common/string_map.h"

enum {
    FAILURES_TO_PART = 2, /* between two sets of nodes; one may be chance */
    LONE_TRIES = 5,       /* of a node that has met nobody, with others like it */
    LONE_FEW = 8,         /* so few of those all try each other */
    LOOK_AHEAD = 32,
    ROUNDS_MAX = 24,
    KEY_BYTES = 64,
};

struct member {
    size_t parent; /* towards the node that stands for its set */
    size_t size;   /* of the set, in that node */
    size_t next;   /* in a ring of the set's nodes */
    size_t failures;
    size_t lone_tries;
    int round; /* the latest in which it has a probe */
};

/* A probe in which no lane met. */
struct failure {
    size_t nodes[2];
};

struct fabrics {
    struct fleet *fleet;
    struct joins joins;
    struct member *members; /* by node */
    struct failure *failed;
    size_t failed_count;
    int round;
    bool complete; /* no set is left that could yet meet another */
};

static size_t root_of(struct fabrics *f, size_t node)
{
    while (f->members[node].parent != node)
        node = f->members[node].parent = f->members[f->members[node].parent].parent;
    return node;
}

static void join(struct fabrics *f, size_t x, size_t y)
{
    size_t a = root_of(f, x), b = root_of(f, y), next = f->members[a].next;

    if (a == b)
        return;
    f->members[a].next = f->members[b].next;
    f->members[b].next = next;
    f->members[a > b ? a : b].parent = a < b ? a : b;
    f->members[a < b ? a : b].size = f->members[a].size + f->members[b].size;
}

/* Each node is held against the latest node of each of the sets that were seen last. */
static void join_by_facts(struct fabrics *f)
{
    size_t recent[LOOK_AHEAD], count = 0;

    for (size_t node = 0; node < f->fleet->node_count; node++) {
        size_t kept = 0;

        if (!f->fleet->nodes[node].present)
            continue;
        for (size_t i = 0; i < count; i++) {
            if (joins_expect(&f->joins, recent[i], node))
                join(f, recent[i], node);
            else if (i || count < LOOK_AHEAD)
                recent[kept++] = recent[i];
        }
        recent[kept] = node;
        count = kept + 1;
    }
}

struct fabrics *fabrics_start(struct fleet *fleet)
{
    struct fabrics *f = xcalloc(1, sizeof *f);

    *f = (struct fabrics){fleet, joins_survey(fleet),
                          xcalloc(fleet->node_count, sizeof *f->members)};
    for (size_t node = 0; node < fleet->node_count; node++)
        f->members[node] = (struct member){node, 1, node};
    join_by_facts(f);
    return f;
}

/* One round in the making. */
struct plan {
    struct fabrics *f;
    struct probes *out;
    struct string_map failures; /* by pair of sets; a probe of this round counts as enough */
    size_t *sets[2];            /* of several nodes, and then of one */
    size_t counts[2];
};

static const char *key_of(size_t a, size_t b, char key[KEY_BYTES])
{
    snprintf(key, KEY_BYTES, "%zu %zu", a < b ? a : b, a < b ? b : a);
    return key;
}

static bool is_lone(const struct fabrics *f, size_t set)
{
    return f->members[set].size == 1;
}

/* A free node of the set, and one that has seldom failed; or NONE. */
static size_t pick_node(struct fabrics *f, size_t set)
{
    size_t best = NONE, node = set;

    for (size_t seen = 0; seen < f->members[set].size; seen++, node = f->members[node].next) {
        if (f->members[node].round == f->round || !probe_may_use_node(f->fleet, node))
            continue;
        if (best == NONE || f->members[node].failures < f->members[best].failures)
            best = node;
        if (!f->members[best].failures || seen >= LOOK_AHEAD)
            break;
    }
    return best;
}

static bool try_sets(struct plan *plan, size_t a, size_t b)
{
    struct fabrics *f = plan->f;
    size_t enough = is_lone(f, a) && is_lone(f, b) ? 1 : FAILURES_TO_PART;
    struct probe probe = {.check = CHECK_RDMA};
    const struct fleet_node *near, *far;
    char key[KEY_BYTES];

    if (a == b || string_map_get(&plan->failures, key_of(a, b, key), 0) >= enough ||
        (probe.nodes[0] = pick_node(f, a)) == NONE || (probe.nodes[1] = pick_node(f, b)) == NONE)
        return false;
    near = &f->fleet->nodes[probe.nodes[0]];
    far = &f->fleet->nodes[probe.nodes[1]];
    for (const struct fleet_port *port = near->ports; port < END_OF(near->ports, near->port_count);
         port++)
        if (port->fastest && probe_may_use_port(port) && port_is_chosen(port) &&
            probe_may_use_port(fleet_port_on(far, port->rail)))
            probe_add_lane(&probe, port, fleet_port_on(far, port->rail));
    if (!probes_add(plan->out, probe))
        return false;
    for (int side = 0; side < 2; side++) {
        f->members[probe.nodes[side]].round = f->round;
        f->members[probe.nodes[side]].lone_tries += enough == 1;
    }
    string_map_set(&plan->failures, key, FAILURES_TO_PART);
    return true;
}

/* Tries the sets of one list, from `first` on and round to its start. */
static bool try_list(struct plan *plan, size_t set, bool lone, size_t first)
{
    for (size_t step = 0; step < plan->counts[lone] && step < LOOK_AHEAD; step++)
        if (try_sets(plan, set, plan->sets[lone][(first + step) % plan->counts[lone]]))
            return true;
    return false;
}

void fabrics_plan(struct fabrics *f, struct probes *out)
{
    struct plan plan = {f, out};
    char key[KEY_BYTES];

    if (++f->round > ROUNDS_MAX)
        return;
    for (size_t i = 0; i < f->failed_count; i++) {
        key_of(root_of(f, f->failed[i].nodes[0]), root_of(f, f->failed[i].nodes[1]), key);
        string_map_set(&plan.failures, key, string_map_get(&plan.failures, key, 0) + 1);
    }
    for (size_t node = 0; node < f->fleet->node_count; node++)
        if (f->fleet->nodes[node].present && root_of(f, node) == node)
            *APPEND(plan.sets[is_lone(f, node)], plan.counts[is_lone(f, node)]) = node;
    for (size_t i = 0; i < plan.counts[0]; i++)
        try_list(&plan, plan.sets[0][i], false, i + 1);
    for (size_t i = 0; i < plan.counts[1]; i++)
        if (!try_list(&plan, plan.sets[1][i], false, i) &&
            (f->members[plan.sets[1][i]].lone_tries < LONE_TRIES || plan.counts[1] <= LONE_FEW))
            try_list(&plan, plan.sets[1][i], true, i + 1);
    f->complete = !out->count;
    string_map_free(&plan.failures);
    free(plan.sets[0]);
    free(plan.sets[1]);
}

void fabrics_take(struct fabrics *f, const struct probes *probes)
{
    for (const struct probe *probe = probes->items; probe < END_OF(probes->items, probes->count);
         probe++) {
        if (probe_has_met(probe)) {
            join(f, probe->nodes[0], probe->nodes[1]);
            continue;
        }
        for (int side = 0; side < 2; side++)
            f->members[probe->nodes[side]].failures++;
        *APPEND(f->failed, f->failed_count) = (struct failure){{probe->nodes[0], probe->nodes[1]}};
    }
}

/* A set that could not be probed has not been shown to be apart. */
static bool is_fabric(struct fabrics *f, size_t set)
{
    return !is_lone(f, set) && pick_node(f, set) != NONE;
}

/* The fabrics that have been found so far. */
struct found {
    size_t *firsts; /* a node of each */
    size_t count;
    struct string_map lids; /* the keys of lid_key that are taken */
};

static const char *lid_key(size_t fabric, const struct fleet_port *port, char key[KEY_BYTES])
{
    snprintf(key, KEY_BYTES, "%zu %zu %d", fabric, port->rail, port->facts->lid);
    return key;
}

static void settle(struct fabrics *f, struct found *found, size_t place, size_t fabric)
{
    struct fleet_node *node = &f->fleet->nodes[place];
    char key[KEY_BYTES];

    node->fabric = fabric;
    if (fabric == found->count)
        *APPEND(found->firsts, found->count) = place;
    for (size_t i = 0; i < node->port_count && f->joins.addresses_clash; i++)
        if (joins_has_lid(&node->ports[i]))
            string_map_set(&found->lids, lid_key(fabric, &node->ports[i], key), true);
}

static bool may_be_on(const struct fabrics *f, struct found *found, size_t place, size_t fabric)
{
    const struct fleet_node *node = &f->fleet->nodes[place];
    char key[KEY_BYTES];

    for (size_t i = 0; i < node->port_count; i++)
        if (joins_has_lid(&node->ports[i]) &&
            string_map_get(&found->lids, lid_key(fabric, &node->ports[i], key), false))
            return false;
    return !joins_rule_out(f->fleet, found->firsts[fabric], place);
}

static size_t count_common_rails(const struct fleet_node *a, const struct fleet_node *b)
{
    size_t count = 0;

    for (size_t i = 0; i < a->port_count; i++)
        count += a->ports[i].rail != NONE && fleet_port_on(b, a->ports[i].rail);
    return count;
}

/*
 * A node that has met nobody may have dead cards, so it is tested on the most like fabric that its
 * facts allow. Where each has another subnet manager, or has its LID already, it starts a new one.
 */
static size_t adopt(const struct fabrics *f, struct found *found, size_t place)
{
    const struct fleet_node *node = &f->fleet->nodes[place];
    size_t best = found->count, least = SIZE_MAX;

    for (size_t fabric = 0; fabric < found->count && least; fabric++) {
        const struct fleet_node *first = &f->fleet->nodes[found->firsts[fabric]];
        size_t unlike = count_common_rails(node, node) + count_common_rails(first, first) -
                        2 * count_common_rails(node, first);

        if (unlike < least && may_be_on(f, found, place, fabric)) {
            best = fabric;
            least = unlike;
        }
    }
    return best;
}

static void number_fabrics(struct fabrics *f)
{
    struct fleet *fleet = f->fleet;
    struct found found = {0};

    f->round++;
    for (size_t node = 0; node < fleet->node_count; node++) {
        size_t set = root_of(f, node);

        fleet->nodes[node].fabric = fleet->nodes[node].present ? NONE : 0;
        if (set == node ? is_fabric(f, set) : fleet->nodes[set].fabric != NONE)
            settle(f, &found, node, set == node ? found.count : fleet->nodes[set].fabric);
    }
    for (size_t i = 1; i < found.count; i++)
        fleet->split_unexplained |=
            !joins_explain_split(&f->joins, found.firsts[0], found.firsts[i]);
    for (size_t node = 0; node < fleet->node_count; node++)
        if (fleet->nodes[node].fabric == NONE)
            settle(f, &found, node, adopt(f, &found, node));
    fleet->fabric_count = found.count ? found.count : 1;
    string_map_free(&found.lids);
    free(found.firsts);
}

void fabrics_finish(struct fabrics *f)
{
    if (!f)
        return;
    if (f->complete)
        number_fabrics(f);
    free(f->members);
    free(f->failed);
    free(f);
}
