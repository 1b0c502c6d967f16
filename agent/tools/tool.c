#include "agent/tools/tool.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "agent/os/limits.h"

enum {
    VALUE_MAX = 256,
    VALUES_MAX = 256,
    DETAIL_VALUES = 3
};

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/*
 * What a firmware tool prints when its failure is no fault of the card. The words are from
 * mstflint: m_err2str, mf_err2str, gcif_err_str, and the tools' own messages. The first match
 * counts.
 */
static const struct known_error {
    enum tool_reason reason;
    const char *meaning;
    const char *const *words;
} known_errors[] = {
    {TOOL_BUSY, "another program is using the card",
     WORDS("obtain Flash semaphore", "Semaphore locked", "SEM_LOCKED", "SEMAPHORE_TO",
           "take the ICMD semaphore", "trying to take semaphore", "device is busy", "DEV_BUSY",
           "Resource is busy", "register is busy", "interface busy", "interface is busy",
           "0x5: ICMD busy", "IF_BUSY", "HCR busy", "CMDIF_BUSY", "Temporarily busy")},
    {TOOL_UNSUPPORTED, "it does not support this card or machine",
     WORDS("not supported", "NOT_SUPP", "unsupported", "no supported reset-", "Please update FW",
           "debug token might be needed")},
    {TOOL_LOCKDOWN, "the kernel is locked down", WORDS("lockdown")},
    {TOOL_NEEDS_ROOT, "needs root with access to the card",
     WORDS("only root", "must be root", "permission denied", "operation not permitted")},
};

void tool_conclude(struct tool_result *result, enum tool_status status, enum tool_reason reason,
                   const char *format, ...)
{
    va_list args;
    char *detail;

    va_start(args, format);
    detail = xvasprintf(format, args);
    va_end(args);
    free(result->detail);
    result->detail = text_printable(detail);
    result->status = status;
    result->reason = reason;
    free(detail);
}

struct tool_value *tool_find_value(const struct tool_result *result, const char *name)
{
    for (size_t i = 0; i < result->value_count; i++)
        if (text_equal(result->values[i].name, name))
            return &result->values[i];
    return NULL;
}

void tool_keep(struct tool_result *result, const char *name, const char *value, size_t length)
{
    struct tool_value *kept = tool_find_value(result, name);
    char *raw = xstrndup(value, length > VALUE_MAX ? VALUE_MAX : length);
    char *text = text_printable(raw);

    free(raw);
    if (!kept && result->value_count < VALUES_MAX) {
        *APPEND(result->values, result->value_count) = (struct tool_value){xstrdup(name), text};
        return;
    }
    if (kept && strlen(kept->value) < VALUE_MAX) {
        char *joined = xasprintf("%s, %s", kept->value, text);

        free(kept->value);
        kept->value = joined;
    }
    free(text);
}

/* The tools pad their columns. */
static void keep_squeezed(struct tool_result *result, const char *name, const char *value,
                          size_t length)
{
    char squeezed[VALUE_MAX];
    size_t kept = 0;

    for (size_t i = 0; i < length && kept < sizeof squeezed; i++)
        if (value[i] != ' ' || value[i + 1] != ' ')
            squeezed[kept++] = value[i];
    tool_keep(result, name, squeezed, kept);
}

/* Returns whether the field is there. "N/A" is an answer, but no value. */
static bool read_value(const struct tool_field *field, const char *value,
                       struct tool_result *result)
{
    size_t length;

    value += strspn(value, " \t-");
    length = strcspn(value, field->first_word ? " \t\r\n" : "\r\n");
    while (length && isspace((unsigned char)value[length - 1]))
        length--;
    if (field->name && length && !text_starts_with(value, "N/A"))
        keep_squeezed(result, field->name, value, length);
    return !field->name || length;
}

static bool read_field(const struct tool_field *field, const char *output,
                       struct tool_result *result)
{
    bool found = false;

    for (const char *line = output; *line; line += strcspn(line, "\n")) {
        line += strspn(line, " \t\r\n");
        if (text_starts_with(line, field->label))
            found = read_value(field, line + strlen(field->label), result) || found;
    }
    return found;
}

/* Returns the label of the first required field that is absent, or NULL. */
static const char *read_fields(const struct tool *tool, const char *output,
                               struct tool_result *result)
{
    for (const struct tool_field *field = tool->fields; field->label; field++)
        if (!read_field(field, output, result) && field->required)
            return field->label;
    return NULL;
}

/* mlxfwreset's answer lists what the card does not support, in numbered lines that are no error. */
static bool complains_of(const char *output, const char *words)
{
    for (const char *at = output; (at = strcasestr(at, words)); at += strcspn(at, "\n")) {
        const char *before = memrchr(output, '\n', (size_t)(at - output));

        if (!isdigit((unsigned char)*(before ? before + 1 : output)))
            return true;
    }
    return false;
}

static const struct known_error *find_known_error(const struct process_result *run)
{
    for (const struct known_error *known = known_errors;
         known < known_errors + COUNT_OF(known_errors); known++)
        for (const char *const *words = known->words; *words; words++)
            if (complains_of(run->err, *words) || complains_of(run->out, *words))
                return known;
    return NULL;
}

void tool_fail(struct tool_result *result, enum tool_reason reason, const char *what)
{
    char *limited = limits_explain(what, reason != TOOL_TIMEOUT);

    tool_conclude(result, limited ? TOOL_SKIPPED : TOOL_FAIL, limited ? TOOL_LIMITED : reason, "%s",
                  limited ? limited : what);
    free(limited);
}

static void judge_failure(const struct tool *tool, const struct node_facts *facts,
                          const struct process_result *run, const char *absent,
                          struct tool_result *result)
{
    /* 126 and 127 say that the program itself cannot be loaded. */
    bool explainable =
        tool->needs_root && run->ending == PROCESS_EXITED && run->code != 126 && run->code != 127;
    const struct known_error *known = explainable ? find_known_error(run) : NULL;
    char *what = process_describe(run);

    if (explainable && facts->lockdown &&
        (known ? known->reason == TOOL_NEEDS_ROOT : run->code != 0))
        tool_conclude(result, TOOL_SKIPPED, TOOL_LOCKDOWN, "the kernel is locked down (it %s)",
                      what);
    else if (known)
        tool_conclude(result, TOOL_SKIPPED, known->reason, "%s (it %s)", known->meaning, what);
    else if (absent)
        tool_conclude(result, TOOL_FAIL, TOOL_BAD_OUTPUT, "printed no \"%s\", and %s", absent,
                      what);
    else
        tool_fail(result, run->ending == PROCESS_TIMED_OUT ? TOOL_TIMEOUT : TOOL_ERROR, what);
    free(what);
}

static void summarise(struct tool_result *result)
{
    struct buffer summary = {0};

    for (size_t i = 0; i < result->value_count && i < DETAIL_VALUES; i++)
        buffer_printf(&summary, "%s%s %s", i ? "; " : "", result->values[i].name,
                      result->values[i].value);
    tool_conclude(result, TOOL_PASS, TOOL_NO_REASON, "%s",
                  summary.data ? summary.data : "answered");
    buffer_free(&summary);
}

void tool_judge(const struct tool *tool, const struct node_facts *facts,
                const struct process_result *run, struct tool_result *result)
{
    bool ran = process_succeeded(run) || (tool->partial_answers && run->ending == PROCESS_EXITED);
    const char *absent = ran ? read_fields(tool, run->out, result) : NULL;

    if (absent || !ran) {
        judge_failure(tool, facts, run, process_succeeded(run) ? absent : NULL, result);
        return;
    }
    if (tool->read_more)
        tool->read_more(facts, run->out, result);
    if (!result->detail)
        summarise(result);
}
