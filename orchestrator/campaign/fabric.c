#include <stdlib.h>

#include "campaign/demands.h"
#include "campaign/evidence.h"
#include "campaign/output.h"
#include "campaign/verdicts.h"
#include "common/number_text.h"

/* An area in words. Those with equal words are one finding. */
struct draft {
    const struct area *area;
    const struct end *end; /* one that shows it */
    const struct trial *trial;
    const char *message;
};

/* The first node of the area's fabric. */
static size_t first_of_fabric(const struct campaign *c, const struct area *area)
{
    size_t node = 0;

    while (c->nodes[node].fabric != c->lanes[area->lane].fabric || !c->nodes[node].report)
        node++;
    return node;
}

static const char *name_place(struct campaign *c, const struct area *area)
{
    struct strings *names = arena_list(c->arena);
    const char *last = NULL;
    size_t groups = 0;

    for (size_t i = 0; i < area->end_count && area->scope != AREA_FLEET; i++) {
        const struct roster_node *node = &c->roster->nodes[area->ends[i]->node];

        if (!node->group || !text_equal(node->group, last))
            strings_add(names, node->group ? node->group : node->id);
        groups += node->group && !text_equal(node->group, last);
        last = node->group;
    }
    switch (area->scope) {
    case AREA_FLEET:
        return c->fleet->fabric_count == 1 ? "in the whole fleet"
                                           : arena_text(c->arena, "in the whole fabric of %s",
                                                        node_id(c, first_of_fabric(c, area)));
    case AREA_GROUP:
        return arena_text(c->arena, "across switch group %s", arena_fold(c->arena, names));
    case AREA_RUN:
        return arena_text(c->arena, "on %s, neighbours that may share a switch",
                          arena_fold(c->arena, names));
    case AREA_BETWEEN:
        break;
    }
    if (groups ? groups * 2 > c->fleet->group_count : area->end_count * 2 > c->node_count)
        return "across the spine, and works nearby";
    return arena_text(c->arena, "from %s%s to distant nodes, and works nearby",
                      groups ? "switch group " : "", arena_fold(c->arena, names));
}

/* Shows the area by the trouble that most of its failures had. */
static struct draft draft_of(struct campaign *c, const struct area *area)
{
    struct draft of[TROUBLE_CORRUPT + 1] = {0};
    size_t counts[TROUBLE_CORRUPT + 1] = {0};
    enum trouble most = TROUBLE_SLOW;

    for (size_t i = 0; i < area->end_count; i++) {
        for (size_t t = 0; t < area->ends[i]->trial_count; t++) {
            const struct trial *trial = area->ends[i]->trials[t];

            if (trial->recovered || (area->scope == AREA_BETWEEN && trial->account != ACCOUNT_AREA))
                continue;
            if (counts[trial->trouble]++ == 0)
                of[trial->trouble] = (struct draft){area, area->ends[i], trial};
            most = counts[trial->trouble] > counts[most] ? trial->trouble : most;
        }
    }
    if (of[most].end)
        of[most].message = arena_text(c->arena, "%s %s", explain_trouble(c, of[most].end, most),
                                      name_place(c, area));
    return of[most];
}

static const char *advice_for(const struct draft *draft)
{
    if (draft->area->scope == AREA_BETWEEN)
        return draft->trial->trouble == TROUBLE_SLOW
                   ? "check the uplinks; if the spine is oversubscribed by design, use --pairing "
                     "within or --max-pairs"
                   : "check the uplinks of that switch, and the routes over them";
    if (draft->area->scope != AREA_FLEET)
        return "check the switch that they hang on, before any card";
    return draft->trial->trouble == TROUBLE_SLOW
               ? "check that the floor fits this hardware; then "
                 "the switches, and what all nodes share"
               : "check the switches, and the settings that all "
                 "nodes share (GID, MTU, ToS, partitions, firewall)";
}

/* A crossing is proved only by a crossing, so one pair that failed stands for them all. */
static void add_parts(struct campaign *c, const struct draft *like, size_t count,
                      struct finding *finding)
{
    finding->demand.same_partner = like->area->scope == AREA_BETWEEN;
    demands_add_trial(c, finding, like->trial);
    for (int side = 0; finding->demand.same_partner && side < 2; side++)
        demands_add_end(c, finding, like->trial->ends[side]);
    for (const struct draft *draft = like; !finding->demand.same_partner && draft < like + count;
         draft++)
        for (size_t i = 0; i < draft->area->end_count; i++)
            demands_add_end(c, finding, draft->area->ends[i]);
}

/* `draft` is the first of `count` that have the same words. */
static void file_area(struct campaign *c, const struct draft *draft, size_t count,
                      struct strings *rails)
{
    const struct area *area = draft->area;
    struct strings *nodes = arena_list(c->arena);
    enum severity severity = SEVERITY_WARNING;
    /* A crossing that fails may be the judged node's own uplink. */
    bool judged = area->scope == AREA_BETWEEN;
    struct finding *finding;

    for (size_t i = 0; i < area->end_count; i++) {
        judged |= !node_is_partner(c, area->ends[i]->node);
        strings_add(nodes, node_id(c, area->ends[i]->node));
        if (area->scope == AREA_BETWEEN ||
            verdicts_severity(c, area->ends[i], draft->trial->trouble) == SEVERITY_FAULT)
            severity = SEVERITY_FAULT;
    }
    finding = finding_make(c->arena, FINDING_FABRIC, severity, NONE,
                           rails->count == 1 ? rails->items[0] : NULL, "%s%s%s",
                           rails->count > 1 ? arena_fold(c->arena, rails) : "",
                           rails->count > 1 ? " each " : "", draft->message);
    strings_addf(&finding->evidence, "%s, %s, %s", counted(area->end_count, "node").text,
                 arena_fold(c->arena, nodes),
                 area->scope == AREA_BETWEEN
                     ? "kept failing with a distant partner and passed with a near one"
                     : "failed with every partner that they were given");
    strings_addf(&finding->evidence, "for example, %s", explain_trial(c, draft->trial, draft->end));
    explain_logs(c, draft->trial, finding);
    add_parts(c, draft, count, finding);
    finding_advise(finding, "%s", advice_for(draft));
    if (judged)
        finding_file_verdict(c, finding);
    else if (c->ended)
        finding_note_of_partners(c, finding);
}

void fabric_draw(struct campaign *c)
{
    struct draft *drafts = xcalloc(c->area_count, sizeof *drafts);
    struct draft *like = xcalloc(c->area_count, sizeof *like);

    for (size_t i = 0; i < c->area_count; i++)
        drafts[i] = draft_of(c, &c->areas[i]);
    for (size_t i = 0; i < c->area_count; i++) {
        struct draft first = drafts[i];
        struct strings *rails = arena_list(c->arena);
        size_t count = 0;

        for (size_t j = i; first.message && j < c->area_count; j++) {
            size_t rail = c->lanes[c->areas[j].lane].rail;

            if (!text_equal(drafts[j].message, first.message))
                continue;
            if (rail != NONE && !strings_contain(rails, c->fleet->rails[rail].name))
                strings_add(rails, c->fleet->rails[rail].name);
            like[count++] = drafts[j];
            drafts[j].message = NULL;
        }
        if (first.message)
            file_area(c, like, count, rails);
    }
    free(like);
    free(drafts);
}
