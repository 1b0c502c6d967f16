/* The table of `mst status -v`: DEVICE_TYPE, MST, PCI, RDMA, NET, NUMA and, in later versions,
 * more. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/checks/tool_output.h"
#include "agent/discover/pci.h"

/* An empty column leaves no trace, so the word after the address may be from NET or NUMA. */
static bool is_rdma_name(const char *word)
{
    return word[strspn(word, "-0123456789")] && !text_starts_with(word, "net-") &&
           !text_equal(word, "NA");
}

/* The table also has rows that rightly lack one: GPUs, virtual functions, half of a LAG. */
static bool should_have_rdma_device(const struct node_facts *facts, const char *pci)
{
    for (size_t i = 0; i < facts->bare_card_count; i++) {
        const struct bare_card_facts *card = &facts->bare_cards[i];

        if (text_equal(card->pci, pci))
            return !card->bonded && !card->virtual_function && !card->flash_recovery &&
                   !bare_card_is_lent(card);
    }
    return false;
}

static void read_row(const struct node_facts *facts, const char *row, struct tool_result *result,
                     struct strings *lost)
{
    char address[32], next[64] = "";
    char *pci;

    if (sscanf(row, "%*s %*s %31s %63s", address, next) < 1)
        return;
    pci = xasprintf("%s%s", pci_address_is_valid(address) ? "" : "0000:", address);
    if (pci_address_is_valid(pci) && is_rdma_name(next))
        tool_keep(result, pci, next, strlen(next));
    else if (should_have_rdma_device(facts, pci))
        strings_add(lost, pci);
    free(pci);
}

void tool_read_mst(const struct node_facts *facts, const char *output, struct tool_result *result)
{
    char *rows = xstrdup(output), *rest = NULL;
    struct strings lost = {0};
    char *names;

    for (char *row = strtok_r(rows, "\n", &rest); row; row = strtok_r(NULL, "\n", &rest))
        read_row(facts, row, result, &lost);
    names = strings_join(&lost, ", ");
    if (!strcasestr(output, "PCI devices") && !strcasestr(output, "MST devices"))
        tool_conclude(result, TOOL_FAIL, TOOL_BAD_OUTPUT, "printed no list of devices");
    else if (lost.count)
        tool_conclude(result, TOOL_FAIL, TOOL_NO_RDMA_DEVICE, "no RDMA device on %s", names);
    else if (strcasestr(output, "No devices were found"))
        tool_conclude(result, TOOL_SKIPPED, TOOL_UNSUPPORTED, "it supports none of the cards");
    else
        tool_conclude(result, TOOL_PASS, TOOL_NO_REASON, "functions with an RDMA device: %zu",
                      result->value_count);
    free(names);
    strings_free(&lost);
    free(rows);
}
