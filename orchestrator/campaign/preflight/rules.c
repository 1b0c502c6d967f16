#include "campaign/preflight/rules.h"

#include "campaign/preflight/addresses.h"
#include "campaign/preflight/arp.h"
#include "campaign/preflight/bonds.h"
#include "campaign/preflight/cabling.h"
#include "campaign/preflight/default_route.h"
#include "campaign/preflight/device_files.h"
#include "campaign/preflight/drivers.h"
#include "campaign/preflight/duplicates.h"
#include "campaign/preflight/expect.h"
#include "campaign/preflight/gpudirect.h"
#include "campaign/preflight/idle_rails.h"
#include "campaign/preflight/lent.h"
#include "campaign/preflight/memlock.h"
#include "campaign/preflight/mismatch.h"
#include "campaign/preflight/missing.h"
#include "campaign/preflight/named.h"
#include "campaign/preflight/names.h"
#include "campaign/preflight/optics.h"
#include "campaign/preflight/passed_over.h"
#include "campaign/preflight/pcie.h"
#include "campaign/preflight/ports_down.h"
#include "campaign/preflight/programs.h"
#include "campaign/preflight/rail_count.h"
#include "campaign/preflight/recovery.h"
#include "campaign/preflight/setup.h"
#include "campaign/preflight/split.h"
#include "campaign/preflight/subnet_manager.h"
#include "campaign/preflight/switches.h"
#include "campaign/preflight/tool_words.h"
#include "campaign/preflight/tools.h"
#include "campaign/preflight/totals.h"
#include "campaign/preflight/unfit.h"
#include "campaign/preflight/unready.h"
#include "campaign/preflight/verbs.h"

/* Under which checks a rule applies. */
enum scope {
    ALWAYS,
    WITH_LINKS,
    WITH_RDMA,
    WITH_LINKS_OR_RDMA,
    WITH_RDMA_ALONE, /* and not with `links` */
    WITH_ANY_BUT_TOOLS,
};

/*
 * A rule sees only the ports that those above it have left in use. So the rules that explain a
 * port's state come before those that would take it for a bad card.
 */
// clang-format off
static const struct rule {
    enum scope scope;
    void (*judge_fleet)(struct preflight *p);
    void (*judge_node)(struct preflight *p, size_t node); /* for each node that is present */
} rules[] = {
    {ALWAYS, .judge_node = lent_judge},
    {ALWAYS, .judge_fleet = named_judge},
    {WITH_LINKS_OR_RDMA, .judge_fleet = subnet_manager_judge},
    {ALWAYS, .judge_fleet = unready_judge},
    {WITH_LINKS, .judge_fleet = switches_judge},
    {WITH_LINKS, .judge_fleet = ports_down_judge},
    {WITH_RDMA_ALONE, .judge_fleet = idle_rails_judge},
    {WITH_LINKS, .judge_node = missing_judge},
    {WITH_LINKS, .judge_node = device_files_judge},
    {WITH_LINKS, .judge_node = addresses_judge},
    {WITH_LINKS, .judge_node = recovery_judge},
    {WITH_LINKS, .judge_fleet = drivers_judge},
    {WITH_LINKS, .judge_node = bonds_judge},
    {WITH_LINKS, .judge_node = pcie_judge},
    {WITH_LINKS, .judge_fleet = mismatch_judge},
    {WITH_LINKS, .judge_node = names_judge},
    {WITH_LINKS, .judge_fleet = default_route_judge},
    {ALWAYS, .judge_node = expect_judge},
    {ALWAYS, .judge_node = setup_judge},
    {ALWAYS, .judge_fleet = memlock_judge},
    {ALWAYS, .judge_node = tool_words_judge},
    {WITH_ANY_BUT_TOOLS, .judge_fleet = duplicates_judge},
    {WITH_LINKS, .judge_node = arp_judge},
    {WITH_LINKS, .judge_fleet = cabling_judge},
    {WITH_LINKS, .judge_fleet = totals_judge},
    {ALWAYS, .judge_node = optics_judge},
    {ALWAYS, .judge_fleet = gpudirect_judge},
    {WITH_LINKS_OR_RDMA, .judge_node = verbs_judge},
    {WITH_RDMA, .judge_node = rail_count_judge},
    {WITH_LINKS_OR_RDMA, .judge_node = passed_over_judge},
    {ALWAYS, .judge_fleet = unfit_judge},
    {ALWAYS, .judge_fleet = split_judge},
    {ALWAYS, .judge_fleet = tools_judge},
    {ALWAYS, .judge_fleet = programs_judge},
};
// clang-format on

static bool applies(const struct settings *settings, enum scope scope)
{
    bool links = settings_want(settings, CHECK_LINKS), rdma = settings_want(settings, CHECK_RDMA);
    const bool by_scope[] = {
        [ALWAYS] = true,
        [WITH_LINKS] = links,
        [WITH_RDMA] = rdma,
        [WITH_LINKS_OR_RDMA] = links || rdma,
        [WITH_RDMA_ALONE] = rdma && !links,
        [WITH_ANY_BUT_TOOLS] = settings_chosen_checks(settings) != 1u << CHECK_TOOLS,
    };

    return by_scope[scope];
}

struct preflight *preflight_run(const struct fleet *fleet)
{
    struct preflight *p = preflight_create(fleet);

    for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
        if (!applies(fleet->settings, rule->scope))
            continue;
        if (rule->judge_fleet)
            rule->judge_fleet(p);
        for (size_t node = 0; rule->judge_node && node < fleet->node_count; node++)
            if (fleet->nodes[node].present)
                rule->judge_node(p, node);
    }
    return p;
}
