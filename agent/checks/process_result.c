/* How a program ended, in words. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "agent/checks/process.h"
#include "common/text.h"

enum {
    COMPLAINT_MAX = 300
};

bool process_succeeded(const struct process_result *result)
{
    return result->ending == PROCESS_EXITED && result->code == 0;
}

static size_t trimmed_length(const char *text)
{
    size_t length = strlen(text);

    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    return length;
}

/* The reason for a failure comes last, and some programs give it on standard output. */
static void add_complaint(struct buffer *line, const struct process_result *result)
{
    const char *text = trimmed_length(result->err) ? result->err : result->out;
    size_t length = trimmed_length(text);
    size_t start = length > COMPLAINT_MAX ? length - COMPLAINT_MAX : 0;

    while ((text[start] & 0xc0) == 0x80) /* Start between characters. */
        start++;
    if (length)
        buffer_printf(line, start ? ": ..." : ": ");
    for (size_t i = start; i < length; i++) {
        if (!isspace((unsigned char)text[i]))
            buffer_add(line, text + i, 1);
        else if (line->data[line->length - 1] != ' ')
            buffer_add(line, " ", 1);
    }
}

char *process_describe(const struct process_result *result)
{
    struct buffer line = {0};
    char *printable;

    switch (result->ending) {
    case PROCESS_EXITED:
        buffer_printf(&line, "exited with status %d", result->code);
        break;
    case PROCESS_SIGNALLED:
        buffer_printf(&line, "died of signal %d", result->code);
        break;
    case PROCESS_TIMED_OUT:
        buffer_printf(&line, "did not finish in time");
        break;
    case PROCESS_STOPPED:
        buffer_printf(&line, "was stopped");
        break;
    }
    if (result->stuck)
        buffer_printf(&line, ", and could not be killed");
    add_complaint(&line, result);
    printable = text_printable(buffer_text(&line));
    buffer_free(&line);
    return printable;
}

void process_result_free(struct process_result *result)
{
    free(result->out);
    free(result->err);
    *result = (struct process_result){0};
}
