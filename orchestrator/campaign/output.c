#include "campaign/output.h"

#include <stdlib.h>

#include "campaign/health.h"
#include "campaign/standing.h"
#include "model/hostlist.h"

enum {
    FOLD_WIDTH = 60,
    NOTES_MAX = 100,
    LOG_LINES = 4,
};

#define NOTES_LEFT_OUT "further notes were left out, as there were too many"

void output_clear(struct campaign *c)
{
    for (size_t i = 0; i < c->finding_count; i++) {
        free(c->findings[i]->hca);
        free(c->findings[i]->message);
        free(c->findings[i]->advice);
        strings_free(&c->findings[i]->evidence);
        free(c->findings[i]);
    }
    for (size_t i = 0; i < c->list_count; i++) {
        strings_free(c->lists[i]);
        free(c->lists[i]);
    }
    strings_free(&c->texts);
    free(c->findings);
    free(c->lists);
    free(c->actions.records);
    free(c->actions.jobs);
    c->findings = NULL;
    c->lists = NULL;
    c->finding_count = c->list_count = 0;
    c->actions = (struct actions){0};
}

void output_record(struct campaign *c, struct record record)
{
    *APPEND(c->actions.records, c->actions.record_count) = record;
}

static const char *keep(struct campaign *c, char *text)
{
    *APPEND(c->texts.items, c->texts.count) = text;
    return text;
}

const char *output_text(struct campaign *c, const char *format, ...)
{
    va_list args;
    char *text;

    va_start(args, format);
    text = xvasprintf(format, args);
    va_end(args);
    return keep(c, text);
}

struct strings *output_list(struct campaign *c)
{
    struct strings *list = xcalloc(1, sizeof *list);

    *APPEND(c->lists, c->list_count) = list;
    return list;
}

const char *output_join(struct campaign *c, const struct strings *list)
{
    return keep(c, strings_join(list, ", "));
}

const char *output_fold(struct campaign *c, struct strings *names)
{
    return keep(c, hostlist_fold(names, FOLD_WIDTH));
}

void output_note(struct campaign *c, const char *format, ...)
{
    va_list args;
    const char *note;

    va_start(args, format);
    note = keep(c, xvasprintf(format, args));
    va_end(args);
    /* What the campaign did not prove is said last, and must find room. */
    if (c->notes.count >= (c->ended || c->stopped ? 2 * NOTES_MAX : NOTES_MAX))
        note = NOTES_LEFT_OUT;
    if (strings_contain(&c->notes, note))
        return;
    strings_add(&c->notes, note);
    output_record(c, (struct record){RECORD_NOTE, .note = note});
}

struct finding *finding_make(struct campaign *c, enum finding_kind kind, enum severity severity,
                             size_t node, const char *hca, const char *format, ...)
{
    struct finding *finding = xcalloc(1, sizeof *finding);
    va_list args;

    *finding = (struct finding){severity, kind, node, xstrdup(hca), NONE};
    va_start(args, format);
    finding->message = xvasprintf(format, args);
    va_end(args);
    *APPEND(c->findings, c->finding_count) = finding;
    return finding;
}

void finding_advise(struct finding *finding, const char *format, ...)
{
    va_list args;

    free(finding->advice);
    va_start(args, format);
    finding->advice = xvasprintf(format, args);
    va_end(args);
}

void finding_add_log(struct finding *finding, const struct strings *log)
{
    for (size_t i = log->count > LOG_LINES ? log->count - LOG_LINES : 0; i < log->count; i++)
        strings_addf(&finding->evidence, "log: %s", log->items[i]);
}

/* What the finding makes of the nodes that it names. NODE_GOOD where it changes nothing. */
static enum node_status consequence(const struct finding *finding)
{
    switch (finding->kind) {
    case FINDING_PATH:
    case FINDING_AMBIGUOUS:
    case FINDING_FLAKY:
        return NODE_SUSPECT;
    case FINDING_UNREACHABLE:
        return NODE_UNREACHABLE;
    case FINDING_FABRIC:
    case FINDING_BLOCKED:
        return NODE_GOOD;
    default:
        return finding->severity == SEVERITY_FAULT ? NODE_BAD : NODE_GOOD;
    }
}

static void worsen(enum node_status *status, const struct finding *finding)
{
    if (consequence(finding) > *status)
        *status = consequence(finding);
}

void finding_note_of_partners(struct campaign *c, const struct finding *finding)
{
    const char *hca = finding->hca ? output_text(c, "%s ", finding->hca) : "";

    if (c->notes.count >= NOTES_MAX)
        output_note(c, NOTES_LEFT_OUT);
    else if (finding->node == NONE)
        output_note(c, "among the partners, %s%s", hca, finding->message);
    else
        output_note(c, "partner %s was not judged, but %s%s%s", node_id(c, finding->node),
                    *hca ? "its " : "", hca, finding->message);
}

void finding_file(struct campaign *c, struct finding *finding)
{
    if (standing_excuses(c, finding))
        return;
    if (node_is_partner(c, finding->node)) {
        finding_note_of_partners(c, finding);
        c->nodes[finding->node].shunned |= finding->severity == SEVERITY_FAULT;
        return;
    }
    if (finding->node != NONE) {
        struct node *node = &c->nodes[finding->node];

        if (node_is_spare(c, finding->node) && !node->paired_round) {
            if (finding->severity == SEVERITY_FAULT && !node->shunned)
                output_note(c, "%s is outside this rerun, and now has a fault: %s%s%s",
                            node_id(c, finding->node), finding->hca ? finding->hca : "",
                            finding->hca ? " " : "", finding->message);
            node->shunned |= finding->severity == SEVERITY_FAULT;
            return;
        }
        worsen(&node->condemned, finding);
    }
    c->faults += finding->severity == SEVERITY_FAULT;
    c->warnings += finding->severity == SEVERITY_WARNING;
    ticket_add(c, finding);
    output_record(c, (struct record){RECORD_FINDING, .finding = finding});
}

void finding_file_verdict(struct campaign *c, struct finding *finding)
{
    if (node_is_partner(c, finding->node)) {
        if (c->ended)
            finding_note_of_partners(c, finding);
        return;
    }
    if (finding->node != NONE)
        worsen(&c->nodes[finding->node].accused, finding);
    if (finding->peer != NONE)
        worsen(&c->nodes[finding->peer].accused, finding);
    c->verdict_faults += finding->severity == SEVERITY_FAULT;
    c->verdict_warnings += finding->severity == SEVERITY_WARNING;
    ticket_add(c, finding);
    output_record(c, (struct record){RECORD_VERDICT, .finding = finding});
}
