#include "campaign/health.h"

struct hca *health_ready_hca(const struct node *node, const struct netdev_facts *netdev)
{
    for (size_t i = 0; netdev->hca && i < node->hca_count; i++) {
        struct hca *hca = &node->hcas[i];

        if (hca->port->port == netdev->port && text_equal(hca->card->name, netdev->hca))
            return hca->use == USE_READY ? hca : NULL;
    }
    return NULL;
}

const char *health_tool_value(const struct node *node, const struct hca *hca, const char *tool,
                              const char *name)
{
    const struct tool_results *results = &node->report->tools;
    const char *value = NULL;

    for (size_t i = 0; i < results->tool_count && !value; i++)
        if (text_equal(results->tools[i].hca, hca->card->name) &&
            (!tool || text_equal(results->tools[i].name, tool)))
            value = tool_result_value(&results->tools[i], name);
    return value;
}

void health_judge(struct campaign *c)
{
    if (c->settings->checks != 1u << CHECK_TOOLS) /* Any transfer would blame the wrong node. */
        duplicates_judge(c);
    if (settings_want(c->settings, CHECK_LINKS)) {
        arp_judge(c);
        cabling_judge(c);
        totals_judge(c);
    }
    optics_judge(c);
    gpudirect_judge(c);
}
