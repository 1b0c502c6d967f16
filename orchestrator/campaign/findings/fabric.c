#include "campaign/findings/fabric.h"

#include <stdlib.h>

#include "campaign/findings/phrases.h"
#include "common/number_text.h"

static struct strings *nodes_of(const struct findings *f, const struct shared_fault *fault)
{
    struct strings *nodes = arena_list(f->arena);

    for (size_t i = 0; i < fault->end_count; i++)
        strings_add(nodes, node_id(f->e, fault->ends[i]->node));
    return nodes;
}

static const char *name_fabric(const struct findings *f, const struct shared_fault *fault)
{
    const struct fleet *fleet = f->e->fleet;
    size_t node = 0;

    while (fleet->nodes[node].fabric != f->e->lanes[fault->lane].fabric ||
           !fleet->nodes[node].report)
        node++;
    return fleet->fabric_count == 1
               ? "in the whole fleet"
               : arena_text(f->arena, "in the whole fabric of %s", node_id(f->e, node));
}

/* The leaf that every one of its paths leaves, or NULL. */
static const struct leaf *common_leaf(const struct shared_fault *fault)
{
    const struct leaf *leaves[2] = {fault->example->ends[0]->leaf, fault->example->ends[1]->leaf};

    for (size_t i = 0; i < fault->end_count; i++) {
        for (size_t r = 0; r < fault->ends[i]->result_count; r++) {
            const struct result *result = fault->ends[i]->results[r];

            for (int side = 0; side < 2 && result->account == ACCOUNT_SHARED && result->far; side++)
                if (result->ends[0]->leaf != leaves[side] && result->ends[1]->leaf != leaves[side])
                    leaves[side] = NULL;
        }
    }
    return leaves[0] && leaves[1] ? NULL : leaves[0] ? leaves[0] : leaves[1];
}

static const struct leaf *leaf_of(const struct shared_fault *fault)
{
    return fault->scope == SCOPE_SPINE ? common_leaf(fault) : fault->leaf;
}

static const char *name_place(const struct findings *f, const struct shared_fault *fault)
{
    const struct leaf *leaf = leaf_of(fault);
    const char *name =
        leaf ? arena_text(f->arena, "switch %s%s", leaf->given ? "group " : "", leaf->name)
             : arena_fold(f->arena, nodes_of(f, fault));

    if (fault->scope == SCOPE_LANE)
        return name_fabric(f, fault);
    if (fault->scope == SCOPE_LEAF)
        return arena_text(f->arena, "across %s%s", name,
                          fault->ends[0]->verdict.standing == STANDING_FABRIC ? "" : " at times");
    if (fault->scope == SCOPE_CROWD)
        return arena_text(f->arena, "on %s, which may share a switch", name);
    if (!leaf && fault->end_count * 2 > f->e->lanes[fault->lane].end_count)
        return "across the spine, and works nearby";
    return arena_text(f->arena, "from %s to distant nodes, and works nearby", name);
}

static bool is_of_crossings(const struct shared_fault *fault)
{
    return fault->scope == SCOPE_UPLINKS || fault->scope == SCOPE_SPINE;
}

static const char *advice_for(const struct shared_fault *fault)
{
    if (is_of_crossings(fault))
        return "check the uplinks of that switch, and the routes over them";
    if (fault->scope == SCOPE_CROWD)
        return "check the switch that they hang on, before any card; give their switch groups to "
               "tell the two apart";
    if (fault->scope == SCOPE_LEAF)
        return "check the switch that they hang on, before any card";
    return fault->trouble == TROUBLE_DEAD ? "check the switches, and the settings that all nodes "
                                            "share (GID, MTU, ToS, partitions, firewall)"
                                          : "check that the floor fits this hardware; then the "
                                            "switches, and what all nodes share";
}

static const char *what_they_did(const struct shared_fault *fault)
{
    if (is_of_crossings(fault))
        return "failed with a distant partner and passed with a near one";
    return fault->ends[0]->verdict.standing == STANDING_FABRIC
               ? "failed with every partner that they were given"
               : "failed at the same time, while others passed";
}

/* `faults` are those that have the same words. */
static void file(struct findings *f, const struct shared_fault *const *faults, size_t count,
                 const char *message)
{
    const struct shared_fault *fault = faults[0];
    struct strings *rails = arena_list(f->arena);
    bool crossings = is_of_crossings(fault),
         judged = crossings; /* It may be the judged node's own uplink. */
    enum severity severity = crossings ? SEVERITY_FAULT : SEVERITY_WARNING;
    struct finding *finding;

    for (size_t i = 0; i < count; i++) {
        size_t rail = f->e->lanes[faults[i]->lane].rail;

        if (rail != NONE && !strings_contain(rails, f->e->fleet->rails[rail].name))
            strings_add(rails, f->e->fleet->rails[rail].name);
    }
    for (size_t i = 0; i < fault->end_count; i++) {
        judged |= !node_is_partner(f->e, fault->ends[i]->node);
        if (filing_severity(f, fault->ends[i], fault->trouble) == SEVERITY_FAULT)
            severity = SEVERITY_FAULT;
    }
    finding = finding_make(f->arena, FINDING_FABRIC, severity, NONE,
                           rails->count == 1 ? rails->items[0] : NULL, "%s%s%s",
                           rails->count > 1 ? arena_fold(f->arena, rails) : "",
                           rails->count > 1 ? " each " : "", message);
    strings_addf(&finding->evidence, "%s, %s, %s", counted(fault->end_count, "node").text,
                 arena_fold(f->arena, nodes_of(f, fault)), what_they_did(fault));
    strings_addf(&finding->evidence, "for example, %s",
                 phrases_failure(f, fault->example, fault->example->ends[0]));
    phrases_add_logs(f, fault->example, finding);
    filing_demand(f, finding, fault->example);
    /* A crossing is proved only by a crossing, so one pair that failed stands for them all. */
    finding->demand.same_partner = crossings;
    for (int side = 0; crossings && side < 2; side++)
        filing_name_end(f, finding, fault->example->ends[side]);
    for (size_t i = 0; !crossings && i < count; i++)
        for (size_t j = 0; j < faults[i]->end_count; j++)
            filing_name_end(f, finding, faults[i]->ends[j]);
    finding_advise(finding, "%s", advice_for(fault));
    if (judged)
        filing_add_verdict(f, finding);
    else if (f->progress != PROGRESS_RUNNING)
        filing_note_of_partners(f, finding);
}

void fabric_draw(struct findings *f)
{
    size_t count = f->e->shared_count;
    const char **messages = xcalloc(count, sizeof *messages);
    const struct shared_fault **same = xcalloc(count, sizeof(void *));

    for (size_t i = 0; i < count; i++) {
        const struct shared_fault *fault = &f->e->shared[i];

        if (fault->example)
            messages[i] =
                arena_text(f->arena, "%s %s", phrases_trouble(f, fault->example, fault->trouble),
                           name_place(f, fault));
    }
    for (size_t i = 0; i < count; i++) {
        const char *message = messages[i];
        size_t found = 0;

        for (size_t j = i; message && j < count; j++) {
            if (text_equal(messages[j], message)) {
                same[found++] = &f->e->shared[j];
                messages[j] = NULL;
            }
        }
        if (message)
            file(f, same, found, message);
    }
    free(same);
    free(messages);
}
