#include "campaign/preflight/tool_words.h"

#include <string.h>

#include "campaign/preflight/expect.h"

static bool says(const struct tool_result *result, const char *word)
{
    for (const struct tool_value *at = result->values;
         at < END_OF(result->values, result->value_count); at++)
        if (text_equal(at->name, word) || (at->value && strcasestr(at->value, word)))
            return true;
    return false;
}

static void judge_result(struct preflight *p, size_t node, const struct tool_result *result,
                         const char *wanted)
{
    size_t length = strlen(result->name);
    struct finding *finding;

    if (!text_starts_with(wanted, result->name) || wanted[length] != ':' ||
        says(result, wanted + length + 1))
        return;
    finding = finding_make(p->arena, FINDING_MISMATCH, SEVERITY_FAULT, node, NULL,
                           "%s does not say %s of %s", result->name, wanted + length + 1,
                           result->device ? result->device : "the node");
    finding->demand.check = CHECK_TOOLS;
    expect_file(p, finding, "tools", true,
                "see what it said with railcheck-agent tools on that node");
}

void tool_words_judge(struct preflight *p, size_t node)
{
    const struct tool_results *results = &p->fleet->nodes[node].report->tools;
    const struct strings *wanted = &p->settings->expect.tool_words;

    for (size_t i = 0; i < results->tool_count && !p->fleet->roster->nodes[node].partner; i++)
        for (size_t w = 0; w < wanted->count && results->tools[i].status == TOOL_PASS; w++)
            judge_result(p, node, &results->tools[i], wanted->items[w]);
}
