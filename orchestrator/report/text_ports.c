#include "report/text_ports.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/hostlist.h"
#include "report/ceilings.h"

enum column {
    COLUMN_PORT,
    COLUMN_CHOSEN,
    COLUMN_RAIL,
    COLUMN_RATE,
    COLUMN_CEILING,
    COLUMN_WHY,
    COLUMN_COUNT
};

/* Nodes with equal keys share a block. */
struct entry {
    const struct node_row *node;
    char *key;
};

struct block {
    const struct entry *entries; /* in the order of the inventory */
    size_t count;
};

static void add_gbps(struct strings *cells, double gbps)
{
    strings_add(cells, isnan(gbps) ? "-" : figure(gbps).text);
}

static const char *why_left_out(const struct hca_row *hca)
{
    if (hca->reason)
        return hca->reason;
    return hca->status == HCA_BAD ? "it is bad; see its finding" : hca_status_names[hca->status];
}

/* Adds one row. PCI addresses are left out of the limit unless `exact`. */
static void add_port(struct strings *cells, const struct hca_row *hca, bool exact)
{
    char *limit = exact ? xstrdup(hca->ceiling) : ceilings_without_address(hca->ceiling);

    strings_addf(cells, "  %s", hca->label);
    strings_add(cells, hca->chosen ? "yes" : "no");
    strings_add(cells, hca->rail ? hca->rail : "-");
    add_gbps(cells, hca->gbps);
    add_gbps(cells, hca->ceiling_gbps);
    strings_add(cells, !hca->chosen ? why_left_out(hca) : limit ? limit : "-");
    free(limit);
}

static char *key_of(const struct node_row *node)
{
    struct strings cells = {0};
    char *key;

    for (size_t i = 0; i < node->hca_count; i++)
        add_port(&cells, &node->hcas[i], false);
    key = strings_join(&cells, "\n");
    strings_free(&cells);
    return key;
}

/* The count is compared too, as text from a node could make two keys look alike. */
static int compare_lists(const struct entry *a, const struct entry *b)
{
    size_t x = a->node->hca_count, y = b->node->hca_count;

    return x != y ? (x > y) - (x < y) : strcmp(a->key, b->key);
}

static int compare_entries(const void *x, const void *y)
{
    const struct entry *a = x, *b = y;
    int order = compare_lists(a, b);

    return order ? order : (a->node > b->node) - (a->node < b->node);
}

static int compare_blocks(const void *x, const void *y)
{
    const struct node_row *a = ((const struct block *)x)->entries[0].node;
    const struct node_row *b = ((const struct block *)y)->entries[0].node;

    return (a > b) - (a < b);
}

static bool limit_is_shared(const struct block *block, size_t hca)
{
    for (size_t i = 1; i < block->count; i++)
        if (!text_equal(block->entries[i].node->hcas[hca].ceiling,
                        block->entries[0].node->hcas[hca].ceiling))
            return false;
    return true;
}

static void add_heading(struct page *page, const struct block *block, const char *chosen_for)
{
    const struct node_row *node = block->entries[0].node;
    struct strings names = {0};
    size_t chosen = 0;
    char *folded;

    for (size_t i = 0; i < block->count; i++)
        strings_add(&names, block->entries[i].node->id);
    for (size_t i = 0; i < node->hca_count; i++)
        chosen += node->hcas[i].chosen;
    folded = hostlist_fold(&names, 0);
    page_add(page, (struct margin){0}, "Ports of %s: %zu of %zu %s", folded, chosen,
             node->hca_count, chosen_for);
    strings_free(&names);
    free(folded);
}

static void add_table(struct page *page, const struct block *block)
{
    static const char *const head[COLUMN_COUNT] = {
        [COLUMN_PORT] = "  port",     [COLUMN_CHOSEN] = "test",
        [COLUMN_RAIL] = "rail",       [COLUMN_RATE] = "Gb/s",
        [COLUMN_CEILING] = "ceiling", [COLUMN_WHY] = "what sets it, or why the port is left out"};
    const struct node_row *node = block->entries[0].node;
    struct strings cells = {0};

    for (size_t i = 0; i < COLUMN_COUNT; i++)
        strings_add(&cells, head[i]);
    for (size_t i = 0; i < node->hca_count; i++)
        add_port(&cells, &node->hcas[i], limit_is_shared(block, i));
    page_add_table(page, &cells, COLUMN_COUNT);
}

static bool ran_rdma(const struct campaign_rows *rows)
{
    for (size_t i = 0; i < rows->summary_count; i++)
        if (text_equal(rows->summary[i].check, check_names[CHECK_RDMA]))
            return true;
    return false;
}

void text_add_ports(struct page *page, const struct campaign_rows *rows)
{
    struct entry *entries = NULL;
    struct block *blocks = NULL;
    size_t count = 0, block_count = 0;

    for (size_t i = 0; i < rows->node_count; i++)
        if (rows->nodes[i].hca_count)
            *APPEND(entries, count) = (struct entry){&rows->nodes[i], key_of(&rows->nodes[i])};
    array_sort(entries, count, sizeof *entries, compare_entries);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_lists(&entries[first], &entries[end]) == 0)
            end++;
        *APPEND(blocks, block_count) = (struct block){entries + first, end - first};
    }
    array_sort(blocks, block_count, sizeof *blocks, compare_blocks);
    for (size_t i = 0; i < block_count; i++) {
        page_blank(page);
        add_heading(page, &blocks[i], ran_rdma(rows) ? "chosen for testing" : "would be tested");
        add_table(page, &blocks[i]);
    }
    for (size_t i = 0; i < count; i++)
        free(entries[i].key);
    free(entries);
    free(blocks);
}
