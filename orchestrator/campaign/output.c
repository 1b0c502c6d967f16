#include "campaign/output.h"

#include <stdlib.h>

#include "campaign/demands.h"
#include "campaign/ticket.h"

enum {
    NOTES_MAX = 100,
    LOG_LINES = 4,
};

#define NOTES_LEFT_OUT "further notes were left out, as there were too many"

void output_clear(struct campaign *c)
{
    arena_clear(c->arena);
    free(c->actions.records);
    free(c->actions.jobs);
    c->actions = (struct actions){0};
}

void output_record(struct campaign *c, struct record record)
{
    *APPEND(c->actions.records, c->actions.record_count) = record;
}

void output_note(struct campaign *c, const char *format, ...)
{
    va_list args;
    const char *note;

    va_start(args, format);
    note = arena_vtext(c->arena, format, args);
    va_end(args);
    /* What the campaign did not prove is said last, and must find room. */
    if (c->notes.count >= (c->ended || c->stopped ? 2 * NOTES_MAX : NOTES_MAX))
        note = NOTES_LEFT_OUT;
    if (strings_contain(&c->notes, note))
        return;
    strings_add(&c->notes, note);
    output_record(c, (struct record){RECORD_NOTE, .note = note});
}

void finding_add_log(struct finding *finding, const struct strings *log)
{
    for (size_t i = log->count > LOG_LINES ? log->count - LOG_LINES : 0; i < log->count; i++)
        strings_addf(&finding->evidence, "log: %s", log->items[i]);
}

static enum node_status consequence(const struct finding *finding)
{
    return finding_node_status(finding->kind, finding->severity, finding->harm);
}

static bool is_own_fault(const struct finding *finding)
{
    return finding_node_status(finding->kind, finding->severity, HARM_CERTAIN) == NODE_BAD;
}

static void worsen(enum node_status *status, const struct finding *finding)
{
    if (consequence(finding) > *status)
        *status = consequence(finding);
}

void finding_note_of_partners(struct campaign *c, const struct finding *finding)
{
    const char *hca = finding->hca ? arena_text(c->arena, "%s ", finding->hca) : "";

    if (finding->node != NONE)
        c->nodes[finding->node].unjudged_fault |= is_own_fault(finding);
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
            node->unjudged_fault |= is_own_fault(finding);
            return;
        }
        worsen(&node->condemned, finding);
        if (finding->harm == HARM_UNKNOWN)
            node_leave_untested(node, "a check that --checks names could not be made");
    }
    demands_complete(c, finding);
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
    demands_complete(c, finding);
    ticket_add(c, finding);
    output_record(c, (struct record){RECORD_VERDICT, .finding = finding});
}
