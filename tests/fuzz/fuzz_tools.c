/* What the OFED and firmware tools print, as read for each of them. */
#include "agent/tools/table.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bare_card_facts card = {.pci = "0000:0d:00.0"};
    const struct node_facts facts = {.bare_cards = &card, .bare_card_count = 1};
    char *text = fuzz_text(data, size);

    for (size_t i = 0; i < tool_table_count; i++) {
        for (int code = 0; code < 2; code++) {
            struct process_result run = {PROCESS_EXITED, code, text, code ? text : ""};
            struct tool_result result = {.name = xstrdup(tool_table[i].name)};

            tool_judge(&tool_table[i], &facts, &run, &result);
            fuzz_assert_sendable(&tool_result_schema, &result);
        }
    }
    free(text);
    return 0;
}
