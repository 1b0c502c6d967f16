#include <stdlib.h>

#include "cli/command.h"
#include "db/parent.h"
#include "model/record.h"

enum {
    SPARES_PER_NODE = 4, /* enough for three strikes, if one of them turns out bad */
    SPARE_REACH = 256,
};

enum role {
    ROLE_NONE,
    ROLE_SPARE,
    ROLE_TESTED,
};

static size_t place_of(const struct parent *parent, int64_t id)
{
    /* A campaign's nodes are stored in one transaction, so their ids have no gaps. */
    return (size_t)(id - parent->nodes[0].id);
}

static bool is_settled(const struct parent_node *node)
{
    return node->spare || node->status == NODE_GOOD;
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
 * still there, the rerun finds partners of its own. The pairs name the parent's places.
 */
static void choose_pairs(const struct parent *parent, enum role *roles, struct roster *roster)
{
    for (size_t i = 0; i < parent->pair_count; i++) {
        size_t a = place_of(parent, parent->pairs[i].a), b = place_of(parent, parent->pairs[i].b);
        bool both_taken = roles[a] == ROLE_TESTED && roles[b] == ROLE_TESTED;
        bool both_suspect =
            parent->nodes[a].status == NODE_SUSPECT && parent->nodes[b].status == NODE_SUSPECT;

        if (a == b || (parent->pairs[i].retest && !both_suspect) ||
            (both_taken && has_pair(roster, a, b)))
            continue;
        *APPEND(roster->pairs, roster->pair_count) = (struct roster_pair){a, b};
        roles[a] = roles[b] = ROLE_TESTED;
    }
}

static void choose_spares_near(const struct parent *parent, size_t node, enum role *roles)
{
    size_t found = 0;

    for (size_t step = 2; step < SPARE_REACH && found < SPARES_PER_NODE; step++) {
        size_t other = step % 2 ? node - step / 2 : node + step / 2; /* may wrap, out of range */

        if (other < parent->node_count && roles[other] != ROLE_TESTED) {
            roles[other] = ROLE_SPARE;
            found++;
        }
    }
}

static void choose_nodes(const struct parent *parent, enum role *roles)
{
    for (size_t i = 0; i < parent->node_count; i++)
        if (!is_settled(&parent->nodes[i]))
            roles[i] = ROLE_TESTED;
    for (size_t i = 0; i < parent->node_count; i++) {
        if (roles[i] == ROLE_TESTED)
            choose_spares_near(parent, i, roles);
        else if (parent->next_survey != UNKNOWN) /* The surveys that are left take every node. */
            roles[i] = ROLE_SPARE;
    }
}

static void build_roster(const struct parent *parent, struct roster *roster)
{
    enum role *roles = xcalloc(parent->node_count, sizeof *roles);
    size_t *places = xcalloc(parent->node_count, sizeof *places);

    *roster = (struct roster){.next_survey = (int)parent->next_survey};
    choose_pairs(parent, roles, roster);
    choose_nodes(parent, roles);
    for (size_t i = 0; i < parent->node_count; i++) {
        const struct parent_node *node = &parent->nodes[i];

        places[i] = roster->node_count;
        if (roles[i] != ROLE_NONE)
            *APPEND(roster->nodes, roster->node_count) = (struct roster_node){
                xstrdup(node->name), xstrdup(node->host),         xstrdup(node->user),
                node->port,          xstrdup(node->switch_group), roles[i] == ROLE_SPARE};
    }
    for (size_t i = 0; i < roster->pair_count; i++)
        roster->pairs[i] =
            (struct roster_pair){places[roster->pairs[i].a], places[roster->pairs[i].b]};
    free(places);
    free(roles);
}

static int rerun_parent(struct invocation *call, struct db *db, int campaign,
                        const struct parent *parent)
{
    struct given stored = {0};
    struct roster roster;
    struct error err;
    int status = EXIT_PASS;

    build_roster(parent, &roster);
    if (given_from_stored(&parent->options, &stored, &err) < 0 ||
        command_settle_options(call, &stored, &err) < 0) {
        status = command_fail(EXIT_USAGE, &err);
    } else if (roster.node_count) {
        status = command_conduct(&call->options, &roster, campaign);
    } else {
        fprintf(stderr, "nothing to run again: every node of campaign %d is good\n", campaign);
        if (report_campaign(db, campaign, &call->options.style, stdout, &err) < 0)
            status = command_fail(EXIT_INCOMPLETE, &err);
    }
    given_free(&stored);
    roster_free(&roster);
    return status;
}

int command_rerun(struct invocation *call)
{
    struct parent parent = {0};
    struct db *db = NULL;
    struct error err;
    int campaign, status = command_open_campaign(call, &db, &campaign);

    if (status == EXIT_PASS)
        status = parent_read(db, campaign, &parent, &err) < 0
                     ? command_fail(EXIT_INCOMPLETE, &err)
                     : rerun_parent(call, db, campaign, &parent);
    schema_free(&parent_schema, &parent);
    db_close(db);
    return status;
}
