#include "campaign/preflight/expect.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "campaign/fleet/exclusions.h"
#include "common/number_text.h"

/* A node's active rails, the fastest link first. */
struct holding {
    size_t node;
    const struct fleet_port **hcas;
    size_t count;
};

static int compare_links(const void *x, const void *y)
{
    const struct fleet_port *a = *(const struct fleet_port *const *)x,
                            *b = *(const struct fleet_port *const *)y;
    double first = fmax(a->facts->gbps, 0), second = fmax(b->facts->gbps, 0);

    if (first != second)
        return first > second ? -1 : 1;
    return text_compare_natural(a->label, b->label);
}

static struct holding take_holding(const struct preflight *p, size_t place)
{
    struct holding holding = {place};

    for (size_t i = 0; i < p->fleet->nodes[place].port_count; i++) {
        const struct fleet_port *hca = &p->fleet->nodes[place].ports[i];

        if (hca->rail != NONE && port_is_active(hca->facts) && hca->choice != CHOICE_WITHHELD)
            *APPEND(holding.hcas, holding.count) = hca;
    }
    array_sort(holding.hcas, holding.count, sizeof(void *), compare_links);
    return holding;
}

void expect_file(struct preflight *p, struct finding *finding, const char *subject, bool by_option,
                 const char *advice)
{
    finding->demand.subject = subject;
    if (by_option)
        strings_add(&finding->evidence, "--expect, or the shape, asks for it");
    else
        strings_addf(&finding->evidence, "so it was in the baseline, campaign %d",
                     p->settings->baseline.campaign);
    finding_advise(finding, "%s", advice);
    preflight_file(p, finding);
}

/* Those that the user has left out count, be they down. */
static size_t count_excused(const struct preflight *p, size_t place)
{
    size_t count = exclusions_count_rails(p->fleet, place);

    for (size_t i = 0; i < p->fleet->nodes[place].port_count; i++) {
        const struct fleet_port *hca = &p->fleet->nodes[place].ports[i];

        count += hca->choice == CHOICE_EXCLUDED && hca->rail != NONE && !port_is_active(hca->facts);
    }
    return count;
}

static void judge_count(struct preflight *p, const struct holding *holding)
{
    bool asked = p->settings->expect.rails;
    size_t wanted = settings_expected_rails(p->settings);
    struct finding *finding;

    if (holding->count + count_excused(p, holding->node) >= wanted || p->nodes[holding->node].lent)
        return;
    finding = finding_make(p->arena, FINDING_MISMATCH, preflight_severity(p, holding->node),
                           holding->node, NULL, "has %s, not %zu",
                           counted(holding->count, "active rail").text, wanted);
    preflight_add_inventory(p, holding->node, finding);
    finding->demand.load = (int)(wanted - holding->count - count_excused(p, holding->node));
    for (size_t i = 0; i < p->fleet->nodes[holding->node].port_count; i++)
        finding->demand.load += port_is_active(p->fleet->nodes[holding->node].ports[i].facts);
    expect_file(p, finding, "rails", asked, "look for the others in lspci, dmesg and ibstat");
}

/* The baseline's rail in the same place by link rate, or NULL for one more than it had. */
static const struct baseline_rail *counterpart(const struct preflight *p, size_t place)
{
    const struct baseline *baseline = &p->settings->baseline;

    return place < baseline->rail_count ? &baseline->rails[place] : NULL;
}

static void judge_rate(struct preflight *p, const struct holding *holding, size_t place)
{
    const struct fleet_port *hca = holding->hcas[place];
    double asked = p->settings->expect.rate_gbps, wanted = asked;
    /* Where rails are lacking, those that are left may be the slower ones. */
    size_t had = p->settings->baseline.rail_count;
    size_t lacking = had > holding->count ? had - holding->count : 0;

    if (!(asked > 0) && counterpart(p, place + lacking))
        wanted = counterpart(p, place + lacking)->link_gbps;
    if (wanted > 0 && isnan(hca->facts->gbps))
        preflight_leave_unreadable(p, holding->node);
    if (!(hca->facts->gbps < wanted) || preflight_port(p, holding->node, hca)->condemned)
        return;
    preflight_port(p, holding->node, hca)->condemned = true;
    expect_file(p,
                finding_make(p->arena, FINDING_MISMATCH, SEVERITY_FAULT, holding->node, hca->label,
                             "link rate is %s Gb/s, not %s", figure(hca->facts->gbps).text,
                             figure(wanted).text),
                "rate", asked > 0, "check its cable, transceiver and the switch port's speed");
}

bool expect_is_version(const char *version, const char *wanted)
{
    for (const char *at = version; at && (at = strstr(at, wanted)); at++)
        if ((at == version || !(isalnum((unsigned char)at[-1]) || at[-1] == '.')) &&
            !isalnum((unsigned char)at[strlen(wanted)]))
            return true;
    return false;
}

/* The version that there should be in place of this one, or NULL where it will do. */
static const char *version_wanted(struct preflight *p, const char *version, const char *asked,
                                  const struct strings *earlier)
{
    if (asked)
        return expect_is_version(version, asked) ? NULL : asked;
    if (earlier->count == 0 || (version && strings_contain(earlier, version)))
        return NULL;
    return arena_join(p->arena, earlier);
}

static void judge_firmware(struct preflight *p, const struct holding *holding)
{
    const char *asked = p->settings->expect.firmware, *wanted = NULL, *found = NULL;
    struct strings *labels = arena_list(p->arena);
    struct finding *finding;

    for (size_t i = 0; i < holding->count; i++) {
        const char *version = holding->hcas[i]->card->firmware;
        const char *other = version_wanted(p, version, asked, &p->settings->baseline.firmware);

        if (!other || !port_is_chosen(holding->hcas[i]))
            continue;
        if (!version) {
            preflight_leave_unreadable(p, holding->node);
            continue;
        }
        strings_add(labels, holding->hcas[i]->label);
        wanted = other;
        found = version;
    }
    if (!wanted)
        return;
    finding = finding_make(p->arena, FINDING_MISMATCH, SEVERITY_FAULT, holding->node,
                           labels->count == 1 ? labels->items[0] : NULL, "firmware is %s, not %s",
                           found, wanted);
    strings_addf(&finding->evidence, "it differs on %s", arena_fold(p->arena, labels));
    preflight_name_ports(p, finding, labels);
    expect_file(p, finding, "firmware", asked,
                "burn that version, or accept this one with --expect firmware=");
}

static void judge_ofed(struct preflight *p, size_t node)
{
    const char *version = p->fleet->nodes[node].report->facts.ofed,
               *asked = p->settings->expect.ofed;
    const char *wanted = version_wanted(p, version, asked, &p->settings->baseline.ofed);

    if (wanted)
        expect_file(p,
                    finding_make(p->arena, FINDING_MISMATCH, SEVERITY_FAULT, node, NULL,
                                 "OFED is %s, not %s", version ? version : "absent", wanted),
                    "ofed", asked, "install that version, or accept this one with --expect ofed=");
}

/* TOOL_MISSING where it is not installed, TOOL_SKIPPED where it never ran, and else TOOL_PASS. */
static enum tool_status presence_of(const struct tool_results *results, const char *name)
{
    enum tool_status status = TOOL_SKIPPED;

    for (const struct tool_result *tool = results->tools;
         tool < END_OF(results->tools, results->tool_count); tool++) {
        if (!text_equal(tool->name, name))
            continue;
        if (tool->reason == TOOL_NOT_INSTALLED)
            return TOOL_MISSING;
        if (tool->status != TOOL_SKIPPED) /* A failure has a finding of its own. */
            status = TOOL_PASS;
    }
    return status;
}

static void judge_tools(struct preflight *p, size_t node)
{
    const struct tool_results *results = &p->fleet->nodes[node].report->tools;
    bool asked = p->settings->expect.tools.count;
    const struct strings *wanted =
        asked ? &p->settings->expect.tools : &p->settings->baseline.tools;
    struct strings *lost = arena_list(p->arena);
    struct finding *finding;

    for (size_t i = 0; i < wanted->count; i++) {
        enum tool_status status =
            results->tool_count ? presence_of(results, wanted->items[i]) : TOOL_SKIPPED;

        if (status == TOOL_MISSING)
            strings_add(lost, wanted->items[i]);
        else if (status == TOOL_SKIPPED && asked)
            preflight_leave_untested(p, node, "a tool that --expect asks for was not run");
    }
    if (!lost->count)
        return;
    finding = finding_make(p->arena, FINDING_MISMATCH, SEVERITY_FAULT, node, NULL,
                           "lacks %s, which should be installed", arena_join(p->arena, lost));
    finding->demand.check = CHECK_TOOLS;
    expect_file(p, finding, "tools", asked, "install the packages that have them");
}

static bool is_held_to_it(const struct preflight *p, size_t node)
{
    const struct settings *settings = p->settings;
    const struct expectation *expect = &settings->expect;

    return !p->fleet->roster->nodes[node].partner &&
           (settings->baseline.rail_count || expect->rails || expect->rate_gbps > 0 ||
            expect->firmware || expect->ofed || expect->tools.count);
}

void expect_judge(struct preflight *p, size_t node)
{
    struct holding holding;

    if (!is_held_to_it(p, node))
        return;
    holding = take_holding(p, node);
    judge_count(p, &holding);
    for (size_t i = 0; i < holding.count; i++)
        if (port_is_chosen(holding.hcas[i]))
            judge_rate(p, &holding, i);
    judge_firmware(p, &holding);
    judge_ofed(p, node);
    judge_tools(p, node);
    free(holding.hcas);
}
