#include "agent/tools/plan.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "agent/discover/pci.h"

/* An HCA, or a function that has none. */
struct target {
    const char *hca, *pci;
    const char *system_guid;
    bool nvidia, virtual_function, management, flash_recovery, lent;
    int card;
};

struct planner {
    struct target *targets;
    size_t target_count;
    struct tool_results *results;
    struct tool_plan *plan;
    const struct tool *tool; /* the one being planned */
    char *program;           /* its path, or NULL */
};

struct skip {
    enum tool_reason reason;
    const char *detail;
};

static const struct skip
    is_virtual = {TOOL_VIRTUAL_FUNCTION, "a virtual function gives no access to the firmware"},
    is_management = {TOOL_MANAGEMENT, "this device manages switches and carries no data"},
    is_lent = {TOOL_UNSUPPORTED, "the card is bound to VFIO, for a guest or a user-space driver"},
    is_odd = {TOOL_NOT_RUN, "the device's name or address is not safe to pass to a tool"},
    has_no_card = {TOOL_NO_CARD, "this node has no card that the tool is for"};

/* A Socket Direct card sits in two slots, and only its GUID shows that it is one. */
static bool on_one_card(const struct target *a, const struct target *b)
{
    const char *guid = a->system_guid;

    return pci_same_card(a->pci, b->pci) ||
           (guid && guid[strspn(guid, "0:")] && text_equal(guid, b->system_guid));
}

static void add_target(struct planner *planner, struct target target)
{
    target.card = planner->plan->card_count;
    for (size_t i = 0; i < planner->target_count; i++)
        if (on_one_card(&target, &planner->targets[i]))
            target.card = planner->targets[i].card;
    planner->plan->card_count += target.card == planner->plan->card_count;
    *APPEND(planner->targets, planner->target_count) = target;
}

static void list_targets(struct planner *planner, const struct node_facts *facts)
{
    for (size_t i = 0; i < facts->hca_count; i++) {
        const struct hca_facts *hca = &facts->hcas[i];

        add_target(planner, (struct target){.hca = hca->name,
                                            .pci = hca->pci,
                                            .system_guid = hca->system_guid,
                                            .nvidia = hca->pci_vendor == PCI_VENDOR_MELLANOX,
                                            .virtual_function = hca->virtual_function,
                                            .management = hca->management});
    }
    for (size_t i = 0; i < facts->bare_card_count; i++) {
        const struct bare_card_facts *card = &facts->bare_cards[i];

        add_target(planner, (struct target){.pci = card->pci,
                                            .nvidia = true,
                                            .virtual_function = card->virtual_function,
                                            .flash_recovery = card->flash_recovery,
                                            .lent = bare_card_is_lent(card)});
    }
}

/* Of the HCAs of one function, the first that carries data stands for it. */
static bool stands_for_function(const struct planner *planner, const struct target *target)
{
    for (size_t i = 0; i < planner->target_count; i++) {
        const struct target *other = &planner->targets[i];

        if (text_equal(other->pci, target->pci) &&
            (other->management == target->management ? other < target : target->management))
            return false;
    }
    return true;
}

static bool is_in_scope(const struct planner *planner, const struct target *target)
{
    if (planner->tool->scope == SCOPE_HCA)
        return target->hca != NULL;
    return target->nvidia && target->pci && stands_for_function(planner, target);
}

/* ibstatus is a script that leaves its argument unquoted. */
static bool is_plain_name(const char *name)
{
    for (const char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("_.-", *at))
            return false;
    return isalnum((unsigned char)*name);
}

static const struct skip *find_skip(const struct tool *tool, const struct target *target)
{
    if (tool->scope == SCOPE_DRIVERS)
        return NULL;
    if (target->management)
        return &is_management;
    if (tool->scope == SCOPE_HCA)
        return target->hca && is_plain_name(target->hca) ? NULL : &is_odd;
    if (target->virtual_function)
        return &is_virtual;
    if (target->lent)
        return &is_lent;
    return pci_address_is_valid(target->pci) ? NULL : &is_odd;
}

/* NULL if some card can use the tool. */
static const struct skip *find_node_skip(const struct planner *planner)
{
    const struct skip *skip = &has_no_card;

    for (size_t i = 0; i < planner->target_count && skip; i++)
        if (is_in_scope(planner, &planner->targets[i]))
            skip = find_skip(planner->tool, &planner->targets[i]);
    return skip;
}

/* `target` is NULL for the whole node. */
static struct tool_result *add_result(struct planner *planner, const struct target *target)
{
    struct tool_result *result = APPEND(planner->results->tools, planner->results->tool_count);

    result->name = xstrdup(planner->tool->name);
    result->program = xstrdup(planner->program);
    if (target) {
        result->device = xstrdup(planner->tool->scope == SCOPE_HCA ? target->hca : target->pci);
        result->hca = xstrdup(target->hca);
    }
    return result;
}

static void add_job(struct planner *planner, const struct target *target)
{
    *APPEND(planner->plan->jobs, planner->plan->job_count) = (struct tool_job){
        planner->tool, planner->results->tool_count, target ? target->card : UNKNOWN};
    add_result(planner, target);
}

static void add_skip(struct planner *planner, const struct target *target, const struct skip *skip)
{
    tool_conclude(add_result(planner, target), TOOL_SKIPPED, skip->reason, "%s", skip->detail);
}

static void plan_devices(struct planner *planner)
{
    for (size_t i = 0; i < planner->target_count; i++) {
        const struct target *target = &planner->targets[i];
        const struct skip *skip;

        if (!is_in_scope(planner, target) || target->flash_recovery)
            continue;
        skip = find_skip(planner->tool, target);
        if (skip)
            add_skip(planner, target, skip);
        else
            add_job(planner, target);
    }
}

/* The card's ID says so, with or without a tool. */
static void report_recovery(struct planner *planner)
{
    for (size_t i = 0; i < planner->target_count; i++)
        if (planner->targets[i].flash_recovery)
            tool_conclude(add_result(planner, &planner->targets[i]), TOOL_FAIL, TOOL_FLASH_RECOVERY,
                          "the card is in flash recovery: it runs no firmware and has no RDMA "
                          "device; burn its firmware again or replace it");
}

static void plan_tool(struct planner *planner)
{
    const struct tool *tool = planner->tool;
    const struct skip *skip = find_node_skip(planner);
    size_t count_before = planner->results->tool_count;

    /* A node that shows no card at all may have lost them, so it should still have the tool. */
    if (!planner->program && (!skip || planner->target_count == 0))
        tool_conclude(add_result(planner, NULL), tool->optional ? TOOL_SKIPPED : TOOL_MISSING,
                      TOOL_NOT_INSTALLED, "not installed; it comes with %s", tool->package);
    else if (planner->program && (tool->scope == SCOPE_FUNCTION || tool->scope == SCOPE_HCA))
        plan_devices(planner);
    else if (planner->program && (tool->scope == SCOPE_DRIVERS || !skip))
        add_job(planner, NULL);
    if (tool->reports_recovery)
        report_recovery(planner);
    if (planner->results->tool_count == count_before)
        add_skip(planner, NULL, skip ? skip : &has_no_card);
}

void tool_plan_make(const struct node_facts *facts, struct tool_results *results,
                    struct tool_plan *plan)
{
    struct planner planner = {.results = results, .plan = plan};

    *plan = (struct tool_plan){0};
    list_targets(&planner, facts);
    for (size_t i = 0; i < tool_table_count; i++) {
        planner.tool = &tool_table[i];
        planner.program = program_find(planner.tool->name);
        if (!planner.program && planner.tool->other_name)
            planner.program = program_find(planner.tool->other_name);
        plan_tool(&planner);
        free(planner.program);
    }
    free(planner.targets);
}
