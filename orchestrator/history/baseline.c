#include "history/baseline.h"

#include <math.h>
#include <stdlib.h>

#include "common/number_text.h"
#include "history/fleet_figures.h"
#include "history/fleets.h"

enum {
    CHANGES_SHOWN = 4 /* under each heading */
};

enum omission {
    OMITTED_CONGESTED,
    OMITTED_NOT_MEASURED,
    OMITTED_NOT_IN_BASELINE,
    OMITTED_UNLIKE,
    OMITTED_NOT,
};

static enum omission omission_of(const struct fleet_figure *f)
{
    if (isnan(f->before))
        return OMITTED_NOT_IN_BASELINE;
    if (isnan(f->after))
        return f->congested ? OMITTED_CONGESTED : OMITTED_NOT_MEASURED;
    return f->alike ? OMITTED_NOT : OMITTED_UNLIKE;
}

static void note_omissions(const struct fleet_difference *d, struct strings *notes)
{
    static const char *const reasons[] = {
        [OMITTED_CONGESTED] = "no figure was free of congestion",
        [OMITTED_NOT_MEASURED] = "this campaign has no such figure",
        [OMITTED_NOT_IN_BASELINE] = "it has no such figure",
        [OMITTED_UNLIKE] = "its links were faster or of another kind",
    };

    for (enum omission why = 0; why < OMITTED_NOT; why++) {
        struct buffer names = {0};

        for (size_t i = 0; i < d->figure_count; i++) {
            char *name = fleet_figure_name(&d->figures[i]);

            if (omission_of(&d->figures[i]) == why)
                buffer_printf(&names, "%s%s", names.length ? "; " : "", name);
            free(name);
        }
        if (names.length)
            strings_addf(notes, "not held against the baseline, as %s: %s", reasons[why],
                         names.data);
        buffer_free(&names);
    }
    if (d->unknown.count)
        strings_add(notes, "the baseline is of an earlier release, which stored fewer facts; make "
                           "a new one to hold nodes to them all");
}

static void add_heading(const struct fleet_difference *d, enum heading heading,
                        struct strings *evidence)
{
    struct buffer line = {0};
    size_t count = 0;

    for (const struct fleet_change *c = d->changes; c && c < d->changes + d->change_count; c++)
        if (c->heading == heading && count++ < CHANGES_SHOWN)
            buffer_printf(&line, "%s%s %s -> %s", count > 1 ? "; " : "", c->what,
                          c->before ? c->before : "none", c->after ? c->after : "none");
    if (count > CHANGES_SHOWN)
        buffer_printf(&line, "; and %zu more, which railcheck diff lists", count - CHANGES_SHOWN);
    if (count || heading != HEADING_OPTIONS)
        strings_addf(evidence, "%s: %s", heading_names[heading],
                     count ? line.data : "nothing that both stored has changed");
    buffer_free(&line);
}

static int store_fall(struct db *db, const struct review *review, const struct fleet_difference *d,
                      const struct fleet_figure *f, struct error *err)
{
    double ratio = review->settings->min_ratio;
    char *name = fleet_figure_name(f);
    struct finding finding = {
        SEVERITY_FAULT,
        FINDING_MISMATCH,
        .node = NONE,
        .peer = NONE,
        .message = xasprintf("%s has a median of %s %s, not %s", name, figure(f->after).text,
                             f->unit, figure(f->before).text),
        .advice = xstrdup(fleets_next_campaign(d)),
        .demand = {test_check(f->measured), 1u << f->measured},
    };
    int status;

    if (summary_is_latency(f->measured)) {
        finding.demand.limit_us = fleet_figures_limit_us(f->before, ratio);
        strings_addf(&finding.evidence,
                     "that is over the %s us that the baseline, campaign %d, allows",
                     figure(finding.demand.limit_us).text, d->before.campaign);
    } else {
        finding.demand.gate_gbps = f->before * ratio;
        strings_addf(&finding.evidence, "that is under %s of the baseline, campaign %d",
                     figure(ratio).text, d->before.campaign);
    }
    for (enum heading heading = 0; heading < HEADING_COUNT; heading++)
        add_heading(d, heading, &finding.evidence);
    status = amend_fleet_finding(db, review->campaign, &finding, err);
    strings_free(&finding.evidence);
    free(finding.message);
    free(finding.advice);
    free(name);
    return status;
}

static int store_outcome(struct db *db, struct review *review, const struct fleet_difference *d,
                         struct error *err)
{
    struct strings notes = {0};
    int status = 0;

    if (amend_begin(db, err) < 0)
        return -1;
    for (size_t i = 0; status == 0 && i < d->figure_count; i++) {
        const struct fleet_figure *f = &d->figures[i];

        review->outcome.incomplete |= omission_of(f) == OMITTED_CONGESTED;
        if (omission_of(f) == OMITTED_NOT && f->fallen)
            status = store_fall(db, review, d, f, err);
    }
    note_omissions(d, &notes);
    for (size_t i = 0; status == 0 && i < notes.count; i++)
        status = amend_note(db, review->campaign, notes.items[i], err);
    strings_free(&notes);
    return amend_end(db, status, err);
}

int baseline_review(struct db *db, struct review *review, struct error *err)
{
    const struct baseline *baseline = &review->settings->baseline;
    struct fleet_difference difference;
    struct fleet_summary now;
    int result;

    if (!baseline->summary || review->outcome.interrupted)
        return 0;
    result = summary_of_campaign(db, review->campaign, &now, err);
    if (result == 0) {
        fleets_compare(baseline->summary, &now, review->settings->min_ratio,
                       &baseline->figure_options, &difference);
        result = store_outcome(db, review, &difference, err);
        schema_free(&fleet_difference_schema, &difference);
    }
    summary_free(&now);
    return result;
}
