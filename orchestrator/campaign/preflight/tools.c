#include "campaign/preflight/tools.h"

#include <stdlib.h>

#include "campaign/preflight/majority.h"
#include "common/number_text.h"

/* One tool across the fleet. */
struct spread {
    const char *name;
    struct majority have;
    size_t last_counted;
    struct strings *lacking;
    struct strings *unmeasured;
    const char *why_unmeasured;
};

struct spreads {
    struct spread *items;
    size_t count;
};

static struct spread *spread_of(struct preflight *p, struct spreads *all, const char *name)
{
    for (size_t i = 0; i < all->count; i++)
        if (text_equal(all->items[i].name, name))
            return &all->items[i];
    *APPEND(all->items, all->count) = (struct spread){name, majority_create(p->fleet), NONE,
                                                      arena_list(p->arena), arena_list(p->arena)};
    return &all->items[all->count - 1];
}

static bool is_excluded(const struct fleet_node *node, const char *card)
{
    for (size_t i = 0; card && i < node->port_count; i++)
        if (text_equal(node->ports[i].card->name, card) && !port_is_excluded(&node->ports[i]))
            return false;
    return card && node->port_count;
}

/* Whether the tool was run on a card that has RDMA ports, none of which is a rail in use. */
static bool is_off_the_rails(const struct preflight *p, size_t place, const char *card)
{
    const struct fleet_node *node = &p->fleet->nodes[place];
    const struct port_result *results = p->nodes[place].ports;
    bool found = false;

    for (size_t i = 0; card && i < node->port_count; i++) {
        if (!text_equal(node->ports[i].card->name, card))
            continue;
        if ((node->ports[i].role == ROLE_RAIL && results[i].use != USE_UNUSED) ||
            node->ports[i].role == ROLE_BEYOND_LIMIT)
            return false;
        found = true;
    }
    return found;
}

static const char *detail_of(const struct tool_result *result)
{
    return result->detail ? result->detail : tool_reason_names[result->reason];
}

static void file(struct preflight *p, struct finding *finding, const char *evidence,
                 const char *advice)
{
    strings_add(&finding->evidence, evidence);
    finding_advise(finding, "%s", advice);
    preflight_file(p, finding);
}

/* --expect narrows which tools --checks demands. */
static bool is_demanded(const struct preflight *p, const char *name)
{
    const struct strings *expected = &p->settings->expect.tools;

    return settings_require(p->settings, CHECK_TOOLS) &&
           (!expected->count || strings_contain(expected, name));
}

static void judge_missing(struct preflight *p, size_t node, const struct tool_result *result,
                          struct spread *spread)
{
    size_t holders = spread->have.holders;
    struct finding *finding;

    if (strings_contain(&p->settings->expect.tools, result->name))
        return; /* It has been filed as unmet. */
    if (!majority_holds(&spread->have, node) && !is_demanded(p, result->name)) {
        strings_add(holders ? spread->unmeasured : spread->lacking, fleet_node_id(p->fleet, node));
        spread->why_unmeasured = tool_reason_names[result->reason];
        return;
    }
    finding =
        finding_make(p->arena, FINDING_TOOL, SEVERITY_FAULT, node, NULL, "has no %s", result->name);
    finding->harm = is_demanded(p, result->name) ? HARM_CERTAIN : HARM_POSSIBLE;
    file(p, finding,
         holders ? arena_text(p->arena, "it is on %s", counted(holders, "other node").text)
                 : "--checks asks for tools",
         "install it as on the other nodes, or leave tools out of --checks");
}

/*
 * A card that is no rail does no work for jobs. RDMA may be off on a card on purpose; where its
 * peers have it, `links` finds the fault. mlxlink is an extra, and knows only some cards and
 * firmware.
 */
static void judge_failure(struct preflight *p, size_t node, const struct tool_result *result)
{
    bool harmless = result->reason == TOOL_NO_RDMA_DEVICE ||
                    text_equal(result->name, TOOL_MLXLINK) ||
                    is_off_the_rails(p, node, result->hca);
    struct finding *finding =
        finding_make(p->arena, FINDING_TOOL, harmless ? SEVERITY_WARNING : SEVERITY_FAULT, node,
                     result->hca, "fails %s", result->name);

    /* Only a failure on a rail's own card points at what jobs need. */
    if (!result->hca && result->reason != TOOL_FLASH_RECOVERY && !is_demanded(p, result->name))
        finding->harm = HARM_POSSIBLE;
    file(p, finding, detail_of(result),
         "run it there by hand, and see dmesg; the tool, the driver or the card may be at fault");
}

/* The tool applies, and could not be run. */
static void judge_skipped(struct preflight *p, size_t node, const struct tool_result *result,
                          struct spread *spread)
{
    bool demanded = is_demanded(p, result->name), busy = result->reason == TOOL_BUSY;
    struct finding *finding;

    if (result->reason == TOOL_LIMITED) {
        preflight_leave_untested(p, node,
                                 arena_text(p->arena, "a limit of its login stopped %s: %s",
                                            result->name, detail_of(result)));
    } else if (demanded && !busy) {
        finding = finding_make(p->arena, FINDING_TOOL, SEVERITY_FAULT, node, NULL,
                               "cannot run %s, and --checks asks for tools", result->name);
        finding->harm = HARM_UNKNOWN;
        file(p, finding, detail_of(result),
             result->reason == TOOL_NEEDS_ROOT ? "allow sudo without a password, or log in as root"
                                               : "mend what the evidence names");
        return;
    } else if (demanded) {
        preflight_leave_untested(p, node, "another program kept a card's firmware tools busy");
    }
    strings_add(spread->unmeasured, fleet_node_id(p->fleet, node));
    spread->why_unmeasured = tool_reason_names[result->reason];
}

/* Whether a tool that applies was kept from running. */
static bool is_obstacle(enum tool_reason reason)
{
    return reason == TOOL_NEEDS_ROOT || reason == TOOL_LOCKDOWN || reason == TOOL_BUSY ||
           reason == TOOL_NOT_RUN || reason == TOOL_LIMITED;
}

static void judge_result(struct preflight *p, size_t node, const struct tool_result *result,
                         struct spread *spread)
{
    if (result->status == TOOL_MISSING) {
        judge_missing(p, node, result, spread);
    } else if (result->reason == TOOL_NOT_INSTALLED) { /* an optional tool */
        strings_add(spread->have.holders ? spread->unmeasured : spread->lacking,
                    fleet_node_id(p->fleet, node));
        spread->why_unmeasured = tool_reason_names[result->reason];
    } else if (result->status == TOOL_FAIL) {
        judge_failure(p, node, result);
    } else if (is_obstacle(result->reason)) {
        judge_skipped(p, node, result, spread);
    } else if (result->reason == TOOL_RESET_PENDING) {
        file(p,
             finding_make(p->arena, FINDING_MISMATCH, SEVERITY_WARNING, node, result->hca,
                          "has new firmware that waits for a reset"),
             detail_of(result), "reset the card or reboot the node");
    }
}

/* Whether an earlier result of the node has already led to the same words. */
static bool repeats(const struct tool_results *results, size_t at)
{
    const struct tool_result *result = &results->tools[at];

    for (const struct tool_result *earlier = results->tools; earlier < result; earlier++) {
        if (earlier->reason != result->reason)
            continue;
        if (result->reason == TOOL_RESET_PENDING
                ? text_equal(earlier->hca, result->hca)
                : result->status != TOOL_FAIL && text_equal(earlier->name, result->name))
            return true;
    }
    return false;
}

static void note_skipped(struct preflight *p, const struct spreads *all)
{
    struct strings *absent = arena_list(p->arena), *unmeasured = arena_list(p->arena);
    const struct spread *example = NULL;

    for (size_t i = 0; i < all->count; i++) {
        if (all->items[i].lacking->count)
            strings_add(absent, all->items[i].name);
        if (all->items[i].unmeasured->count) {
            strings_add(unmeasured, all->items[i].name);
            example = &all->items[i];
        }
    }
    if (absent->count)
        strings_addf(&p->notes, "skipped, as no node has them: %s", arena_join(p->arena, absent));
    if (example)
        strings_addf(&p->notes, "skipped on %s (%s): %s", arena_fold(p->arena, example->unmeasured),
                     example->why_unmeasured, arena_join(p->arena, unmeasured));
}

void tools_judge(struct preflight *p)
{
    struct spreads all = {0};

    for (size_t n = 0; n < p->fleet->node_count; n++) {
        for (size_t i = 0;
             p->fleet->nodes[n].present && i < p->fleet->nodes[n].report->tools.tool_count; i++) {
            const struct tool_result *result = &p->fleet->nodes[n].report->tools.tools[i];
            struct spread *spread = spread_of(p, &all, result->name);

            if (spread->last_counted != n && (result->program || result->status == TOOL_MISSING)) {
                majority_count(&spread->have, n, result->program != NULL);
                spread->last_counted = n;
            }
        }
    }
    for (size_t n = 0; n < p->fleet->node_count; n++) {
        for (size_t i = 0;
             p->fleet->nodes[n].present && i < p->fleet->nodes[n].report->tools.tool_count; i++) {
            const struct tool_results *results = &p->fleet->nodes[n].report->tools;

            if (!repeats(results, i) && !is_excluded(&p->fleet->nodes[n], results->tools[i].hca))
                judge_result(p, n, &results->tools[i], spread_of(p, &all, results->tools[i].name));
        }
    }
    note_skipped(p, &all);
    for (size_t i = 0; i < all.count; i++)
        majority_free(&all.items[i].have);
    free(all.items);
}
