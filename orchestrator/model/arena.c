#include "model/arena.h"

#include <stdlib.h>

#include "common/hostlist.h"

enum {
    FOLD_WIDTH = 60
};

void arena_clear(struct arena *arena)
{
    for (size_t i = 0; i < arena->finding_count; i++) {
        free(arena->findings[i]->hca);
        free(arena->findings[i]->message);
        free(arena->findings[i]->advice);
        free(arena->findings[i]->parts);
        strings_free(&arena->findings[i]->evidence);
        free(arena->findings[i]);
    }
    for (size_t i = 0; i < arena->list_count; i++) {
        strings_free(arena->lists[i]);
        free(arena->lists[i]);
    }
    strings_free(&arena->texts);
    free(arena->findings);
    free(arena->lists);
    *arena = (struct arena){0};
}

static const char *keep(struct arena *arena, char *text)
{
    *APPEND(arena->texts.items, arena->texts.count) = text;
    return text;
}

const char *arena_vtext(struct arena *arena, const char *format, va_list args)
{
    return keep(arena, xvasprintf(format, args));
}

const char *arena_text(struct arena *arena, const char *format, ...)
{
    va_list args;
    const char *text;

    va_start(args, format);
    text = arena_vtext(arena, format, args);
    va_end(args);
    return text;
}

struct strings *arena_list(struct arena *arena)
{
    struct strings *list = xcalloc(1, sizeof *list);

    *APPEND(arena->lists, arena->list_count) = list;
    return list;
}

const char *arena_join(struct arena *arena, const struct strings *list)
{
    return keep(arena, strings_join(list, ", "));
}

const char *arena_fold(struct arena *arena, struct strings *names)
{
    return keep(arena, hostlist_fold(names, FOLD_WIDTH));
}

struct finding *finding_make(struct arena *arena, enum finding_kind kind, enum severity severity,
                             size_t node, const char *hca, const char *format, ...)
{
    struct finding *finding = xcalloc(1, sizeof *finding);
    va_list args;

    *finding = (struct finding){severity, kind, node, xstrdup(hca), NONE};
    va_start(args, format);
    finding->message = xvasprintf(format, args);
    va_end(args);
    *APPEND(arena->findings, arena->finding_count) = finding;
    return finding;
}

void finding_add_part(struct finding *finding, size_t node, size_t hca)
{
    /* Parts come node by node, so a repeat is among the last. */
    for (size_t i = finding->part_count; i > 0 && finding->parts[i - 1].node == node; i--)
        if (finding->parts[i - 1].hca == hca)
            return;
    *APPEND(finding->parts, finding->part_count) = (struct finding_part){node, hca};
}

void finding_advise(struct finding *finding, const char *format, ...)
{
    va_list args;

    free(finding->advice);
    va_start(args, format);
    finding->advice = xvasprintf(format, args);
    va_end(args);
}
