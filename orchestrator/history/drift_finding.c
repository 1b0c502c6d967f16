/* A drift in words. */
#include <stdlib.h>

#include "common/number_text.h"
#include "history/changes.h"
#include "history/drift.h"

enum {
    CHANGES_SHOWN = 6
};

static bool bears_on(const struct change *change, const struct level *level)
{
    /* A network off the rails may run over any card. */
    return !text_equal(change->what, "name") &&
           (!change->hca || (level->label ? label_is_of(level->label, change->hca)
                                          : text_equal(change->what, "firmware") ||
                                                text_starts_with(change->what, "driver") ||
                                                text_equal(change->what, "card")));
}

int drift_describe_changes(struct db *db, struct subject subject, struct strings *out,
                           struct error *err)
{
    struct changes changes = {0};
    struct campaign_node then = {
        .id = subject.level->norm.latest, .name = subject.node->name, .reached = true};
    int status = changes_between(db, &then, subject.node, &changes, err);

    for (size_t i = 0; i < changes.count; i++) {
        const struct change *c = &changes.items[i];

        if (bears_on(c, subject.level))
            strings_addf(out, "changed since then: %s%s%s from %s to %s", c->hca ? c->hca : "",
                         c->hca ? " " : "", c->what, c->before ? c->before : "none",
                         c->after ? c->after : "none");
    }
    schema_free(&changes_schema, &changes);
    return status;
}

static void add_evidence(struct finding *finding, const struct level *level,
                         const struct strings *changes)
{
    const struct norm *norm = &level->norm;

    for (size_t i = 0; i < changes->count && i < CHANGES_SHOWN; i++)
        strings_add(&finding->evidence, changes->items[i]);
    strings_addf(&finding->evidence, "it %s %s to %s Gb/s in %s, the last of them campaign %d",
                 level->sent ? "sent" : "received", figure(norm->least_gbps).text,
                 figure(norm->most_gbps).text, counted(norm->count, "like campaign").text,
                 norm->campaign);
    if (!changes->count)
        strings_add(&finding->evidence,
                    "its kernel, drivers, firmware, cards and MTUs are as they were");
}

void drift_file(struct drifts *out, struct subject subject, const struct strings *changes,
                const struct campaign_node *witness, const struct campaign_node *peer)
{
    const struct level *level = subject.level;
    struct drift *drift = APPEND(out->items, out->count);
    struct finding *finding = &drift->finding;

    *drift = (struct drift){subject.node, level->hca, peer ? peer->id : UNKNOWN};
    *finding = (struct finding){SEVERITY_WARNING, FINDING_DRIFT, .hca = xstrdup(level->label)};
    finding->message =
        xasprintf("is slower than it used to be: %s fell from %s to %s Gb/s",
                  text_equal(level->test, "stream") ? check_names[level->check] : level->test,
                  figure(level->norm.median_gbps).text, figure(level->gbps).text);
    /* It is back when it is nearer to what it was than to what it fell to. */
    finding->demand =
        (struct demand){level->check, .gate_gbps = (level->norm.median_gbps + level->gbps) / 2};
    for (enum test test = 0; test < TEST_COUNT; test++)
        if (test_check(test) == level->check && text_equal(test_name(test), level->test))
            finding->demand.tests = 1u << test;
    add_evidence(finding, level, changes);
    if (witness)
        strings_addf(&finding->evidence, "its partner %s was faster with others", witness->name);
    if (peer)
        strings_addf(&finding->evidence,
                     "its partner %s fell too; either, or the way between, may be the cause",
                     peer->name);
    finding->advice = xasprintf("%s; railcheck diff %d %d shows all that differs",
                                changes->count ? "check what changed"
                                               : "check the cable, the switch port and other load",
                                level->norm.campaign, subject.node->campaign);
}

void drifts_free(struct drifts *drifts)
{
    for (size_t i = 0; i < drifts->count; i++) {
        struct finding *finding = &drifts->items[i].finding;

        free(finding->hca);
        free(finding->message);
        free(finding->advice);
        strings_free(&finding->evidence);
    }
    free(drifts->items);
}
