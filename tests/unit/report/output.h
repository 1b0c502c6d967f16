/* Reports as strings. */
#pragma once

#include "report/history.h"
#include "report/report.h"
#include "tests/unit/protocol/scratch.h"

/* The campaign's report, or with a `filter` the history. The caller frees it. */
static inline char *output_of(struct db *db, int campaign, const struct history_filter *filter,
                              struct report_style style)
{
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    struct error err;

    if ((filter ? history_write(db, filter, &style, out, &(bool){false}, &err)
                : report_campaign(db, campaign, &style, out, &err)) < 0)
        fail_msg("%s", err.text);
    fclose(out);
    return text;
}

/* Takes over `text`. */
static inline json_t *output_parse(char *text)
{
    json_error_t why;
    json_t *json = json_loads(text, JSON_REJECT_DUPLICATES, &why);

    if (!json)
        fail_msg("line %d: %s", why.line, why.text);
    free(text);
    return json;
}

static inline void assert_one_screen(const char *text)
{
    size_t lines = 0;

    for (const char *line = text; *line; line += strcspn(line, "\n") + 1) {
        if (++lines > 40 || strcspn(line, "\n") > 100) {
            fputs(text, stderr);
            fail_msg("line %zu, of %zu columns, is off the screen", lines, strcspn(line, "\n"));
        }
    }
}
