#include "agent/checks/tool_output.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "agent/discover/host.h"

enum {
    VALUE_MAX = 256,
    VALUES_MAX = 256,
    DETAIL_VALUES = 3
};

/* Words of a firmware tool which show that its failure is no fault of the card. */
static const struct excuse {
    const char *words;
    enum tool_reason reason;
    const char *meaning;
} excuses[] = {
    {"unsupported device", TOOL_UNSUPPORTED, "it does not support this card"},
    {"MFE_UNSUPPORTED_DEVICE", TOOL_UNSUPPORTED, "it does not support this card"},
    {"not supported by this tool", TOOL_UNSUPPORTED, "it does not support this card"},
    {"is not supported on", TOOL_UNSUPPORTED, "it does not support this machine"},
    {"Please update FW", TOOL_UNSUPPORTED, "it does not support this firmware"},
    {"Device is not supported", TOOL_UNSUPPORTED, "it does not support this card"},
    {"MFE_SEM_LOCKED", TOOL_BUSY, "another program holds the card's flash"},
    {"lockdown", TOOL_LOCKDOWN, "the kernel is locked down"},
    {"only root", TOOL_NEEDS_ROOT, "needs root"},
    {"must be root", TOOL_NEEDS_ROOT, "needs root"},
    {"permission denied", TOOL_NEEDS_ROOT, "needs root with access to the card"},
    {"operation not permitted", TOOL_NEEDS_ROOT, "needs root with access to the card"},
};

static const struct excuse locked_down = {NULL, TOOL_LOCKDOWN, "the kernel is locked down"};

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

static struct tool_value *find_value(const struct tool_result *result, const char *name)
{
    for (size_t i = 0; i < result->value_count; i++)
        if (text_equal(result->values[i].name, name))
            return &result->values[i];
    return NULL;
}

void tool_keep(struct tool_result *result, const char *name, const char *value, size_t length)
{
    struct tool_value *kept = find_value(result, name);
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

static const struct excuse *find_excuse(const struct node_facts *facts,
                                        const struct process_result *run)
{
    /* 126 and 127 say that the program itself cannot be loaded. */
    if (run->ending != PROCESS_EXITED || run->code == 126 || run->code == 127)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(excuses); i++)
        if (strcasestr(run->err, excuses[i].words) || strcasestr(run->out, excuses[i].words))
            return facts->lockdown && excuses[i].reason == TOOL_NEEDS_ROOT ? &locked_down
                                                                           : &excuses[i];
    return facts->lockdown && run->code != 0 ? &locked_down : NULL;
}

static void judge_failure(const struct tool *tool, const struct node_facts *facts,
                          const struct process_result *run, const char *absent,
                          struct tool_result *result)
{
    const struct excuse *excuse = tool->needs_root ? find_excuse(facts, run) : NULL;
    char *what = process_describe(run);

    if (excuse)
        tool_conclude(result, TOOL_SKIPPED, excuse->reason, "%s (it %s)", excuse->meaning, what);
    else if (absent)
        tool_conclude(result, TOOL_FAIL, TOOL_BAD_OUTPUT, "printed no \"%s\", and %s", absent,
                      what);
    else
        tool_conclude(result, TOOL_FAIL,
                      run->ending == PROCESS_TIMED_OUT ? TOOL_TIMEOUT : TOOL_ERROR, "%s", what);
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

static void rename_value(struct tool_value *value, const char *name)
{
    free(value->name);
    value->name = xstrdup(name);
}

/* The tools name the running version apart only when the flash holds another. */
void tool_read_firmware(const struct node_facts *facts, const char *output,
                        struct tool_result *result)
{
    struct tool_value *flashed = find_value(result, "firmware");
    struct tool_value *running = find_value(result, "running_firmware");

    (void)facts, (void)output;
    if (!flashed || !running || text_equal(flashed->value, running->value))
        return;
    rename_value(flashed, "pending_firmware");
    rename_value(running, "firmware");
    tool_conclude(result, TOOL_PASS, TOOL_RESET_PENDING,
                  "firmware %s waits for a reset; %s is running", flashed->value, running->value);
}

void tool_read_ofed(const struct node_facts *facts, const char *output, struct tool_result *result)
{
    char *release = host_ofed_release(output);

    (void)facts;
    if (release)
        tool_keep(result, "ofed", release, strlen(release));
    else
        tool_conclude(result, TOOL_FAIL, TOOL_BAD_OUTPUT, "printed no OFED release");
    free(release);
}
