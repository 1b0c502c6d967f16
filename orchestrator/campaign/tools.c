/* The `tools` check. */
#include <stdlib.h>

#include "campaign/output.h"
#include "campaign/verdicts.h"
#include "model/figure.h"

/* One tool across the fleet. */
struct spread {
    const char *name;
    size_t holders;
    size_t last_holder;
    struct strings *lacking;
    struct strings *unmeasured;
    const char *why_unmeasured;
};

struct spreads {
    struct spread *items;
    size_t count;
};

void tools_record(struct campaign *c, size_t node)
{
    const struct tool_results *results = &c->nodes[node].report->tools;

    for (size_t i = 0; i < results->tool_count; i++)
        output_record(c, (struct record){RECORD_TOOL, .tool = {node, &results->tools[i]}});
}

static struct spread *spread_of(struct campaign *c, struct spreads *all, const char *name)
{
    for (size_t i = 0; i < all->count; i++)
        if (text_equal(all->items[i].name, name))
            return &all->items[i];
    *APPEND(all->items, all->count) =
        (struct spread){name, 0, NONE, output_list(c), output_list(c)};
    return &all->items[all->count - 1];
}

static bool is_excluded(const struct node *node, const char *card)
{
    for (size_t i = 0; card && i < node->hca_count; i++)
        if (text_equal(node->hcas[i].card->name, card) && node->hcas[i].use != USE_EXCLUDED)
            return false;
    return card && node->hca_count;
}

static const char *detail_of(const struct tool_result *result)
{
    return result->detail ? result->detail : tool_reason_names[result->reason];
}

static void file(struct campaign *c, struct finding *finding, const char *evidence,
                 const char *advice)
{
    strings_add(&finding->evidence, evidence);
    finding_advise(finding, "%s", advice);
    finding_file(c, finding);
}

static void judge_missing(struct campaign *c, size_t node, const struct tool_result *result,
                          struct spread *spread)
{
    if (!spread->holders && !settings_require(c->settings, CHECK_TOOLS)) {
        strings_add(spread->lacking, node_id(c, node));
    } else {
        file(c,
             finding_make(c, FINDING_TOOL, SEVERITY_FAULT, node, NULL, "has no %s", result->name),
             spread->holders
                 ? output_text(c, "it is on %s", counted(spread->holders, "other node").text)
                 : "--checks asks for tools",
             "install it as on the other nodes, or leave tools out of --checks");
    }
}

/*
 * RDMA may be off on a card on purpose; where its peers have it, `links` finds the fault. mlxlink
 * is an extra, and knows only some cards and firmware.
 */
static enum severity severity_of_failure(const struct tool_result *result)
{
    return result->reason == TOOL_NO_RDMA_DEVICE || text_equal(result->name, TOOL_MLXLINK)
               ? SEVERITY_WARNING
               : SEVERITY_FAULT;
}

static void judge_result(struct campaign *c, size_t node, const struct tool_result *result,
                         struct spread *spread)
{
    if (result->status == TOOL_MISSING) {
        judge_missing(c, node, result, spread);
    } else if (result->reason == TOOL_NOT_INSTALLED) { /* an optional tool */
        strings_add(spread->holders ? spread->unmeasured : spread->lacking, node_id(c, node));
        spread->why_unmeasured = tool_reason_names[result->reason];
    } else if (result->status == TOOL_FAIL) {
        file(c,
             finding_make(c, FINDING_TOOL, severity_of_failure(result), node, result->hca,
                          "fails %s", result->name),
             detail_of(result),
             "run it there by hand, and see dmesg; the tool, the driver or the card may be at "
             "fault");
    } else if (result->reason >= TOOL_NEEDS_ROOT && settings_require(c->settings, CHECK_TOOLS)) {
        file(c,
             finding_make(c, FINDING_TOOL, SEVERITY_FAULT, node, NULL,
                          "cannot run %s, and --checks asks for tools", result->name),
             detail_of(result),
             result->reason == TOOL_NEEDS_ROOT ? "allow sudo without a password, or log in as root"
                                               : "mend what the evidence names");
    } else if (result->reason >= TOOL_NEEDS_ROOT) {
        strings_add(spread->unmeasured, node_id(c, node));
        spread->why_unmeasured = tool_reason_names[result->reason];
    } else if (result->reason == TOOL_RESET_PENDING) {
        file(c,
             finding_make(c, FINDING_MISMATCH, SEVERITY_WARNING, node, result->hca,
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

static void note_skipped(struct campaign *c, const struct spreads *all)
{
    struct strings *absent = output_list(c), *unmeasured = output_list(c);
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
        output_note(c, "skipped, as no node has them: %s", output_join(c, absent));
    if (example)
        output_note(c, "skipped on %s (%s): %s", output_fold(c, example->unmeasured),
                    example->why_unmeasured, output_join(c, unmeasured));
}

void tools_judge(struct campaign *c)
{
    struct spreads all = {0};

    for (size_t n = 0; n < c->node_count; n++) {
        for (size_t i = 0;
             c->nodes[n].state == NODE_PRESENT && i < c->nodes[n].report->tools.tool_count; i++) {
            const struct tool_result *result = &c->nodes[n].report->tools.tools[i];
            struct spread *spread = spread_of(c, &all, result->name);

            if (result->program && spread->last_holder != n) {
                spread->holders++;
                spread->last_holder = n;
            }
        }
    }
    for (size_t n = 0; n < c->node_count; n++) {
        for (size_t i = 0;
             c->nodes[n].state == NODE_PRESENT && i < c->nodes[n].report->tools.tool_count; i++) {
            const struct tool_results *results = &c->nodes[n].report->tools;

            if (!repeats(results, i) && !is_excluded(&c->nodes[n], results->tools[i].hca))
                judge_result(c, n, &results->tools[i], spread_of(c, &all, results->tools[i].name));
        }
    }
    note_skipped(c, &all);
    free(all.items);
}
