#include "campaign/job/output.h"

#include <stdlib.h>

enum {
    NOTES_MAX = 100
};

struct output *output_create(void)
{
    struct output *out = xcalloc(1, sizeof *out);

    out->arena = xcalloc(1, sizeof *out->arena);
    return out;
}

void output_destroy(struct output *out)
{
    output_clear(out);
    strings_free(&out->notes);
    free(out->arena);
    free(out);
}

void output_clear(struct output *out)
{
    arena_clear(out->arena);
    free(out->actions.records);
    free(out->actions.jobs);
    out->actions = (struct actions){0};
}

void output_record(struct output *out, struct record record)
{
    *APPEND(out->actions.records, out->actions.record_count) = record;
}

void output_job(struct output *out, const struct job *job)
{
    *APPEND(out->actions.jobs, out->actions.job_count) = job;
}

static void add_note(struct output *out, const char *note, size_t most)
{
    if (out->notes.count >= most)
        note = "further notes were left out, as there were too many";
    if (strings_contain(&out->notes, note))
        return;
    strings_add(&out->notes, note);
    output_record(out, (struct record){RECORD_NOTE, .note = note});
}

void output_note(struct output *out, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    add_note(out, arena_vtext(out->arena, format, args), out->closing ? 2 * NOTES_MAX : NOTES_MAX);
    va_end(args);
}

void output_minor_note(struct output *out, const char *note)
{
    add_note(out, note, NOTES_MAX);
}
