/* --expect and --baseline: a reference from outside, for what is wrong on all nodes alike. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "campaign/fleet.h"
#include "campaign/output.h"
#include "campaign/standing.h"
#include "campaign/verdicts.h"
#include "model/figure.h"

/* A node's active rails, the fastest link first. */
struct holding {
    size_t node;
    struct hca **hcas;
    size_t count;
};

static int compare_links(const void *x, const void *y)
{
    const struct hca *a = *(struct hca *const *)x, *b = *(struct hca *const *)y;
    double first = fmax(a->port->gbps, 0), second = fmax(b->port->gbps, 0);

    if (first != second)
        return first > second ? -1 : 1;
    return text_compare_natural(a->label, b->label);
}

static struct holding take_holding(const struct campaign *c, size_t place)
{
    struct holding holding = {place};

    for (size_t i = 0; i < c->nodes[place].hca_count; i++) {
        struct hca *hca = &c->nodes[place].hcas[i];

        if (hca->rail != NONE && port_is_active(hca->port) && !standing_withholds_hca(hca))
            *APPEND(holding.hcas, holding.count) = hca;
    }
    array_sort(holding.hcas, holding.count, sizeof(void *), compare_links);
    return holding;
}

static void file_unmet(struct campaign *c, struct finding *finding, bool by_option,
                       const char *advice)
{
    if (by_option)
        strings_add(&finding->evidence, "--expect, or the shape, asks for it");
    else
        strings_addf(&finding->evidence, "so it was in the baseline, campaign %d",
                     c->settings->baseline.campaign);
    finding_advise(finding, "%s", advice);
    finding_file(c, finding);
}

/* Those that the user has left out count, be they down. */
static size_t count_excused(const struct campaign *c, size_t place)
{
    size_t count = standing_withheld_rails(c, place);

    for (size_t i = 0; i < c->nodes[place].hca_count; i++) {
        const struct hca *hca = &c->nodes[place].hcas[i];

        count += hca->use == USE_EXCLUDED && hca->rail != NONE && !port_is_active(hca->port) &&
                 !standing_withholds_hca(hca);
    }
    return count;
}

static void judge_count(struct campaign *c, const struct holding *holding)
{
    bool asked = c->settings->expect.rails;
    size_t wanted = settings_expected_rails(c->settings);
    struct finding *finding;

    if (holding->count + count_excused(c, holding->node) >= wanted)
        return;
    finding =
        finding_make(c, FINDING_MISMATCH, readiness_severity(c, holding->node), holding->node, NULL,
                     "has %s, not %zu", counted(holding->count, "active rail").text, wanted);
    readiness_add_inventory(c, &c->nodes[holding->node], finding);
    file_unmet(c, finding, asked, "look for the others in lspci, dmesg and ibstat");
}

/* The baseline's rail in the same place by link rate, or NULL for one more than it had. */
static const struct baseline_rail *counterpart(const struct campaign *c, size_t place)
{
    const struct baseline *baseline = &c->settings->baseline;

    return place < baseline->rail_count ? &baseline->rails[place] : NULL;
}

static void judge_rate(struct campaign *c, const struct holding *holding, size_t place)
{
    struct hca *hca = holding->hcas[place];
    double asked = c->settings->expect.rate_gbps, wanted = asked;
    /* Where rails are lacking, those that are left may be the slower ones. */
    size_t had = c->settings->baseline.rail_count;
    size_t lacking = had > holding->count ? had - holding->count : 0;

    if (!(asked > 0) && counterpart(c, place + lacking))
        wanted = counterpart(c, place + lacking)->link_gbps;
    if (wanted > 0 && isnan(hca->port->gbps))
        node_leave_untested(&c->nodes[holding->node],
                            "a link rate that is expected of it cannot be read");
    if (!(hca->port->gbps < wanted) || hca->condemned)
        return;
    hca->condemned = true;
    file_unmet(c,
               finding_make(c, FINDING_MISMATCH, SEVERITY_FAULT, holding->node, hca->label,
                            "link rate is %s Gb/s, not %s", figure(hca->port->gbps).text,
                            figure(wanted).text),
               asked > 0, "check its cable, transceiver and the switch port's speed");
}

/* "24.10" is in "MLNX_OFED_LINUX-24.10-1.1.4.0", and "4.10" and "24.1" are not. */
static bool is_version(const char *version, const char *wanted)
{
    for (const char *at = version; at && (at = strstr(at, wanted)); at++)
        if ((at == version || !(isalnum((unsigned char)at[-1]) || at[-1] == '.')) &&
            !isalnum((unsigned char)at[strlen(wanted)]))
            return true;
    return false;
}

/* The version that there should be in place of this one, or NULL where it will do. */
static const char *version_wanted(struct campaign *c, const char *version, const char *asked,
                                  const struct strings *earlier)
{
    if (asked)
        return is_version(version, asked) ? NULL : asked;
    if (earlier->count == 0 || (version && strings_contain(earlier, version)))
        return NULL;
    return output_join(c, earlier);
}

static void judge_firmware(struct campaign *c, const struct holding *holding)
{
    const char *asked = c->settings->expect.firmware, *wanted = NULL, *found = NULL;
    struct strings *labels = output_list(c);
    struct finding *finding;

    for (size_t i = 0; i < holding->count; i++) {
        const char *version = holding->hcas[i]->card->firmware;
        const char *other = version_wanted(c, version, asked, &c->settings->baseline.firmware);

        if (!other || holding->hcas[i]->use == USE_EXCLUDED || holding->hcas[i]->use == USE_UNUSED)
            continue;
        if (!version) {
            node_leave_untested(&c->nodes[holding->node],
                                "a firmware version that is expected cannot be read");
            continue;
        }
        strings_add(labels, holding->hcas[i]->label);
        wanted = other;
        found = version;
    }
    if (!wanted)
        return;
    finding = finding_make(c, FINDING_MISMATCH, SEVERITY_FAULT, holding->node,
                           labels->count == 1 ? labels->items[0] : NULL, "firmware is %s, not %s",
                           found, wanted);
    strings_addf(&finding->evidence, "it differs on %s", output_fold(c, labels));
    file_unmet(c, finding, asked, "burn that version, or accept this one with --expect firmware=");
}

static void judge_ofed(struct campaign *c, size_t node)
{
    const char *version = c->nodes[node].report->facts.ofed, *asked = c->settings->expect.ofed;
    const char *wanted = version_wanted(c, version, asked, &c->settings->baseline.ofed);

    if (wanted)
        file_unmet(c,
                   finding_make(c, FINDING_MISMATCH, SEVERITY_FAULT, node, NULL,
                                "OFED is %s, not %s", version ? version : "absent", wanted),
                   asked, "install that version, or accept this one with --expect ofed=");
}

static void judge_tools(struct campaign *c, size_t node)
{
    const struct tool_results *results = &c->nodes[node].report->tools;
    struct strings *lost = output_list(c);

    for (size_t i = 0; i < results->tool_count; i++) {
        const struct tool_result *tool = &results->tools[i];

        if (tool->reason == TOOL_NOT_INSTALLED && !strings_contain(lost, tool->name) &&
            strings_contain(&c->settings->baseline.tools, tool->name))
            strings_add(lost, tool->name);
    }
    if (lost->count)
        file_unmet(c,
                   finding_make(c, FINDING_MISMATCH, SEVERITY_FAULT, node, NULL,
                                "lacks %s, which should be installed", output_join(c, lost)),
                   false, "install the packages that the earlier image had");
}

static bool is_held_to_it(const struct campaign *c, size_t node)
{
    const struct settings *settings = c->settings;
    const struct expectation *expect = &settings->expect;

    return c->nodes[node].state == NODE_PRESENT && !node_is_partner(c, node) &&
           (settings->baseline.rail_count || expect->rails || expect->rate_gbps > 0 ||
            expect->firmware || expect->ofed);
}

void expect_judge(struct campaign *c)
{
    for (size_t n = 0; n < c->node_count; n++) {
        struct holding holding;

        if (!is_held_to_it(c, n))
            continue;
        holding = take_holding(c, n);
        judge_count(c, &holding);
        for (size_t i = 0; i < holding.count; i++)
            if (holding.hcas[i]->use != USE_EXCLUDED && holding.hcas[i]->use != USE_UNUSED)
                judge_rate(c, &holding, i);
        judge_firmware(c, &holding);
        judge_ofed(c, n);
        judge_tools(c, n);
        free(holding.hcas);
    }
}
