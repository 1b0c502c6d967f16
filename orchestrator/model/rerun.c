#include "model/rerun.h"

#include <stdlib.h>

enum role {
    ROLE_SPARE,
    ROLE_TESTED,
    ROLE_LEFT_OUT,
};

static size_t place_of(const struct parent *parent, int64_t id)
{
    /* A campaign's nodes are stored in one transaction, so their ids have no gaps. */
    return (size_t)(id - parent->nodes[0].id);
}

size_t rerun_place_of(const struct parent *parent, const struct open_part *part,
                      const struct settings *settings)
{
    if (part->state != PART_OPEN || part->seen_node == UNKNOWN ||
        (part->excluded && !settings->test_excluded))
        return SIZE_MAX;
    return place_of(parent, part->seen_node);
}

static void add_pair_of(struct parent *parent, const struct open_finding *f)
{
    const struct open_part *first = f->parts;

    for (const struct open_part *other = first; other < f->parts + f->part_count; other++) {
        if (other->seen_node == first->seen_node)
            continue;
        if (first->seen_node != UNKNOWN && other->seen_node != UNKNOWN && !first->excluded &&
            !other->excluded)
            *APPEND(parent->pairs, parent->pair_count) =
                (struct parent_pair){first->seen_node, other->seen_node};
        return;
    }
}

void rerun_add_open_findings(struct parent *parent)
{
    for (size_t i = 0; i < parent->open.count; i++) {
        const struct open_finding *f = &parent->open.items[i];

        /* A warning on a whole fleet would make every rerun a survey. */
        if (open_finding_is_of_fleet(f) && f->severity == SEVERITY_WARNING)
            continue;
        for (const struct open_part *part = f->parts; part < END_OF(f->parts, f->part_count);
             part++) {
            size_t place = rerun_place_of(parent, part, &(struct settings){0});

            if (place != SIZE_MAX)
                parent->nodes[place].accused = true;
        }
        if (f->same_partner)
            add_pair_of(parent, f);
    }
}

static bool is_settled(const struct parent_node *node, const struct settings *settings)
{
    if (node->partner || (node->excluded && !settings->test_excluded))
        return true;
    if (node->accused)
        return false;
    if (node->spare)
        return true;
    if (node->released || (node->withheld && settings->test_excluded))
        return false;
    return node->status == NODE_GOOD &&
           !(node->untested_hcas && settings_want(settings, CHECK_RDMA));
}

/* Returns whether any of them is still to be tested. */
static bool leave_out(const struct parent *parent, const struct settings *settings,
                      enum role *roles)
{
    bool any_open = false;

    for (size_t i = 0; i < parent->node_count; i++) {
        const struct parent_node *node = &parent->nodes[i];
        bool open = !is_settled(node, settings);

        if (node->wish == WISH_LEFT_OUT || (node->wish == WISH_ASIDE && open)) {
            roles[i] = ROLE_LEFT_OUT;
            any_open |= open;
        }
    }
    return any_open;
}

static bool is_narrowed(const struct parent *parent)
{
    for (size_t i = 0; i < parent->node_count; i++)
        if (parent->nodes[i].wish == WISH_TESTED || parent->nodes[i].wish == WISH_ASIDE)
            return true;
    return false;
}

static bool is_unwanted(const struct parent_node *node)
{
    return node->partner || node->wish == WISH_ASIDE;
}

static bool has_pair(const struct roster *roster, size_t a, size_t b)
{
    for (size_t i = 0; i < roster->pair_count; i++)
        if ((roster->pairs[i].a == a && roster->pairs[i].b == b) ||
            (roster->pairs[i].a == b && roster->pairs[i].b == a))
            return true;
    return false;
}

/*
 * A pair that only served to convict or clear one of its nodes is not run again: if the fault is
 * still there, the rerun finds partners of its own.
 */
static void choose_pairs(const struct parent *parent, enum role *roles, struct roster *roster)
{
    for (size_t i = 0; i < parent->pair_count; i++) {
        size_t a = place_of(parent, parent->pairs[i].a), b = place_of(parent, parent->pairs[i].b);
        bool both_taken = roles[a] == ROLE_TESTED && roles[b] == ROLE_TESTED;
        bool both_suspect =
            parent->nodes[a].status == NODE_SUSPECT && parent->nodes[b].status == NODE_SUSPECT;

        if (roles[a] == ROLE_LEFT_OUT || roles[b] == ROLE_LEFT_OUT ||
            (is_unwanted(&parent->nodes[a]) && is_unwanted(&parent->nodes[b])))
            continue;
        if (a == b || (parent->pairs[i].retest && !both_suspect) ||
            (both_taken && has_pair(roster, a, b)))
            continue;
        *APPEND(roster->pairs, roster->pair_count) = (struct roster_pair){a, b};
        roles[a] = roles[b] = ROLE_TESTED;
    }
}

/* Returns how many nodes are to be tested, those of the pairs included. */
static size_t choose_nodes(const struct parent *parent, const struct settings *settings,
                           enum role *roles)
{
    size_t tested = 0;

    for (size_t i = 0; i < parent->node_count; i++) {
        if (roles[i] != ROLE_LEFT_OUT &&
            (parent->nodes[i].wish == WISH_TESTED || !is_settled(&parent->nodes[i], settings)))
            roles[i] = ROLE_TESTED;
        tested += roles[i] == ROLE_TESTED;
    }
    return tested;
}

/* Returns whether there is anything to test. */
static bool choose_roles(const struct parent *parent, const struct settings *settings,
                         enum role *roles, struct roster *roster)
{
    bool accounted_for = leave_out(parent, settings, roles) || parent->passed;
    size_t tested;

    if (is_narrowed(parent))
        roster->next_survey = UNKNOWN;
    choose_pairs(parent, roles, roster);
    tested = choose_nodes(parent, settings, roles);
    /* What no node can be blamed for takes the whole campaign again. */
    if (tested == 0 && !is_narrowed(parent) && roster->next_survey == UNKNOWN &&
        (!accounted_for || parent->fleet_findings || parent->outdated))
        roster->next_survey = 0;
    /* A survey takes every node, and none as a spare, whose absence would go unreported. */
    for (size_t i = 0; roster->next_survey != UNKNOWN && i < parent->node_count; i++)
        if (roles[i] != ROLE_LEFT_OUT)
            roles[i] = ROLE_TESTED;
    return tested || roster->next_survey != UNKNOWN;
}

void rerun_list_nodes(const struct parent *parent, struct roster *out)
{
    for (size_t i = 0; i < parent->node_count; i++) {
        const struct parent_node *node = &parent->nodes[i];

        *APPEND(out->nodes, out->node_count) = (struct roster_node){
            .id = xstrdup(node->name),
            .host = xstrdup(node->host),
            .user = xstrdup(node->user),
            .port = node->port,
            .group = xstrdup(node->switch_group),
            .name = xstrdup(node->display_name),
            .shape = xstrdup(node->shape),
            .partner = node->partner,
        };
    }
}

static void add_owed(const struct parent *parent, const struct settings *settings,
                     struct roster *out)
{
    for (size_t i = 0; i < parent->open.count; i++) {
        const struct open_finding *f = &parent->open.items[i];

        for (const struct open_part *p = f->parts; p < END_OF(f->parts, f->part_count); p++) {
            size_t place = rerun_place_of(parent, p, settings);

            if (place != SIZE_MAX && p->hca && p->role != PART_IN_FLEET)
                *APPEND(out->owed, out->owed_count) =
                    (struct roster_owed){p->role == PART_CARD ? xstrdup(p->guid) : NULL,
                                         place,
                                         xstrdup(p->pci),
                                         xstrdup(p->hca),
                                         p->port,
                                         f->connections};
        }
    }
    for (size_t i = 0; i < parent->loose_card_count; i++)
        *APPEND(out->owed, out->owed_count) = (struct roster_owed){
            xstrdup(parent->loose_cards[i].guid), SIZE_MAX, .port = parent->loose_cards[i].port};
}

void rerun_choose(const struct parent *parent, const struct settings *settings, struct roster *out)
{
    enum role *roles = xcalloc(parent->node_count, sizeof *roles);
    bool any;

    /* A campaign whose checks need no pairs passes without having begun a survey. */
    *out = (struct roster){.next_survey = parent->passed ? UNKNOWN : (int)parent->next_survey};
    any = choose_roles(parent, settings, roles, out);
    /* All the others come along as spares: among themselves, the bad nodes would look normal. */
    if (any) {
        rerun_list_nodes(parent, out);
        add_owed(parent, settings, out);
    }
    for (size_t i = 0; i < out->node_count; i++) {
        out->nodes[i].spare = roles[i] != ROLE_TESTED;
        out->nodes[i].left_out = roles[i] == ROLE_LEFT_OUT;
    }
    for (size_t i = 0; i < parent->median_count; i++) {
        struct roster_median *median = APPEND(out->medians, out->median_count);

        *median = parent->medians[i];
        median->product = xstrdup(median->product);
    }
    free(roles);
}
