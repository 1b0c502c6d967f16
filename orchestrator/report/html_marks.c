/* Where each HCA goes on the heat map, and how it is marked. */
#include <math.h>

#include "report/html.h"

#define UNDER_RATIO 0.97

const struct mark_look mark_looks[MARK_COUNT] = {
    [MARK_ABSENT] = {"a", ""},
    [MARK_UNUSED] = {"o", "unused"},
    [MARK_EXCLUDED] = {"x", "excluded"},
    [MARK_GOOD] = {"g", "", "no fault found"},
    [MARK_UNDER] = {"u", "\u25bd ", "under 0.97 of its like median"},
    [MARK_UNTESTED] = {"t", "\u2013 ", "not tested", "m-2-1h4v2h-4z"},
    [MARK_SLOW] = {"s", "\u25bc ", "slow", "m-4-3h8l-4 7z"},
    [MARK_SUSPECT] = {"q", "\u25c6 ", "suspect", "m-4 0l4-4 4 4-4 4z"},
    [MARK_BAD] = {"b", "\u2716 ", "bad", "m-4-3l1-1 3 2 3-2 1 1-2 3 2 3-1 1-3-2-3 2-1-1 2-3z"},
};

/* A campaign that was killed early has given its HCAs no rails. */
static const char *column_of(const struct hca_row *hca)
{
    return hca->rail ? hca->rail : hca->status == HCA_UNUSED ? NULL : hca->label;
}

const struct hca_row *html_hca_on(const struct node_row *node, const char *rail)
{
    const struct hca_row *found = NULL;

    for (size_t i = 0; i < node->hca_count; i++)
        if (text_equal(column_of(&node->hcas[i]), rail) &&
            (!found || node->hcas[i].status > found->status))
            found = &node->hcas[i];
    return found;
}

void html_find_rails(struct html *html)
{
    for (size_t n = 0; n < html->rows->node_count; n++) {
        const struct node_row *node = &html->rows->nodes[n];

        for (size_t i = 0; i < node->hca_count; i++) {
            const char *rail = column_of(&node->hcas[i]);

            if (rail && !strings_contain(&html->rails, rail) && html->rails.count < HTML_RAILS_MAX)
                strings_add(&html->rails, rail);
            html->unplaced += rail && (!strings_contain(&html->rails, rail) ||
                                       html_hca_on(node, rail) != &node->hcas[i]);
        }
    }
    strings_sort(&html->rails);
}

static bool has_finding(const struct html *html, const struct node_row *node,
                        enum finding_kind kind, const char *hca)
{
    struct mentions own = mentions_of(&html->mentions, node->id);

    for (size_t i = 0; i < own.count; i++)
        if (own.items[i].finding->kind == kind && text_equal(own.items[i].finding->hca, hca))
            return true;
    return false;
}

static enum mark mark_of_gap(const struct html *html, const struct node_row *node, const char *rail)
{
    if (has_finding(html, node, FINDING_MISSING, rail))
        return MARK_BAD;
    return node->hca_count || node->partner ? MARK_ABSENT : MARK_UNTESTED;
}

enum mark html_mark(const struct html *html, const struct node_row *node, const char *rail)
{
    static const enum mark marks[] = {[HCA_UNTESTED] = MARK_UNTESTED, [HCA_UNUSED] = MARK_UNUSED,
                                      [HCA_EXCLUDED] = MARK_EXCLUDED, [HCA_GOOD] = MARK_GOOD,
                                      [HCA_SUSPECT] = MARK_SUSPECT,   [HCA_BAD] = MARK_BAD};
    const struct hca_row *hca = html_hca_on(node, rail);

    if (!hca)
        return mark_of_gap(html, node, rail);
    if (node->partner)
        return MARK_ABSENT;
    if (hca->status < HCA_SUSPECT && has_finding(html, node, FINDING_SLOW, hca->label))
        return MARK_SLOW;
    return hca->status == HCA_GOOD && hca->ratio < UNDER_RATIO ? MARK_UNDER : marks[hca->status];
}
