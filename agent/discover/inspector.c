#include "agent/discover/inspector.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/os/process.h"
#include "common/clock.h"

enum {
    VALUE_MAX = 256
};

#define SEPARATOR "\036"

int inspect_access(const struct inspector *inspector, const char *format, ...)
{
    char *relative, *path;
    va_list args;
    int cause;

    va_start(args, format);
    relative = xvasprintf(format, args);
    va_end(args);
    path = xasprintf("%s%s", inspector->root, relative);
    cause = access(path, F_OK) == 0 ? 0 : errno;
    free(path);
    free(relative);
    return cause;
}

/* One shell serves all items, since sudo is slow and logs each call. */
static char *run_loop(struct inspector *inspector, const char *program, const char *line,
                      const struct strings *items)
{
    char *script = xasprintf("program=$1; shift; for item; do %s; printf '\\036'; done", line);
    const char *head[] = {"/bin/sh", "-c", script, "railcheck", program};
    const char **argv = xcalloc(COUNT_OF(head) + items->count + 1, sizeof *argv);
    struct error err;
    bool as_root =
        root_check_program(program, &err) == 0 && root_check(inspector->access, &err) == 0;
    struct process_spec spec = {argv, .limit_ms = INSPECT_PROGRAM_MS, .as_root = as_root};
    struct process_result run = {0};
    char *output;

    memcpy(argv, head, sizeof head);
    memcpy(argv + COUNT_OF(head), items->items, items->count * sizeof *argv);
    output = clock_now_ms() <= inspector->last_start_ms && process_run(&spec, &run, &err) == 0
                 ? xstrdup(run.out)
                 : NULL;
    process_result_free(&run);
    free(argv);
    free(script);
    return output;
}

struct strings inspect_each(struct inspector *inspector, const char *program, const char *line,
                            const struct strings *items)
{
    bool wanted = items->count && clock_now_ms() <= inspector->last_start_ms;
    char *path = wanted ? program_find(program) : NULL;
    char *output = path ? run_loop(inspector, path, line, items) : NULL;
    struct strings answers = {0};

    for (char *rest = output, *answer; (answer = strsep(&rest, SEPARATOR)) && rest;)
        strings_add(&answers, answer);
    if (answers.count > items->count) /* One holds a separator, so none is sure of its item. */
        strings_free(&answers);
    free(output);
    free(path);
    return answers;
}

char *inspect_value(const char *output, const char *label)
{
    for (const char *line = output; *line; line += strcspn(line, "\n"), line += *line == '\n') {
        char *raw, *value;
        size_t length;

        if (!text_starts_with(line, label))
            continue;
        line += strlen(label);
        line += strspn(line, "."); /* infiniband-diags fills its lines with dots. */
        length = strcspn(line, "\n");
        raw = xstrndup(line, length < VALUE_MAX ? length : VALUE_MAX);
        value = *text_trim(raw) ? text_printable(text_trim(raw)) : NULL;
        free(raw);
        return value;
    }
    return NULL;
}
