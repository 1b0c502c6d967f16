#include "report/describe.h"

#include <stdlib.h>

#include "common/number_text.h"

static void add_fleet(struct buffer *line, const struct campaign_rows *rows)
{
    size_t partners = 0;

    for (size_t i = 0; i < rows->node_count; i++)
        partners += rows->nodes[i].partner;
    buffer_printf(line, " in %s", counted(rows->node_count - partners, "node").text);
    if (partners)
        buffer_printf(line, " (with %s)", counted(partners, "partner").text);
}

char *describe_verdict(const struct campaign_rows *rows)
{
    static const char *const verbs[] = {[CAMPAIGN_INCOMPLETE] = "is incomplete",
                                        [CAMPAIGN_PASS] = "passed",
                                        [CAMPAIGN_FAIL] = "failed"};
    const struct campaign_row *campaign = &rows->campaign;
    struct buffer line = {0};

    buffer_printf(&line, "Campaign %d", campaign->id);
    if (campaign->label)
        buffer_printf(&line, " \"%s\"", campaign->label);
    if (campaign->parent != UNKNOWN)
        buffer_printf(&line, " (rerun of %d)", campaign->parent);
    buffer_printf(&line, " %s: %s", verbs[campaign->status],
                  campaign->faults ? counted((size_t)campaign->faults, "fault").text : "no faults");
    if (campaign->warnings)
        buffer_printf(&line, " and %s", counted((size_t)campaign->warnings, "warning").text);
    add_fleet(&line, rows);
    buffer_printf(&line, ", %s", counted((size_t)campaign->rounds, "round").text);
    if (campaign->finished)
        buffer_printf(&line, ", %d s", campaign->seconds);
    else
        buffer_printf(&line, "; it is still running, or was killed");
    return buffer_take(&line);
}

/* Adds `text` after `lead`, unless it is NULL. */
static void add_known(struct buffer *line, const char *lead, const char *text)
{
    if (text)
        buffer_printf(line, "%s%s", lead, text);
}

char *describe_subject(enum finding_kind kind, const char *node, const char *peer, const char *hca)
{
    struct buffer line = {0};
    const char *whole =
        finding_kind_rows[kind].subject ? finding_kind_rows[kind].subject : "fabric";

    add_known(&line, "", node && *node ? node : whole);
    add_known(&line, " and ", peer);
    add_known(&line, " ", hca);
    return buffer_take(&line);
}

char *describe_slow(const struct card_row *card)
{
    return xasprintf("%s %s  %s at %s Gb/s, %.2f of its like median (%s)", card->node, card->hca,
                     card->test, figure(card->gbps).text, card->ratio,
                     figure(card->median_gbps).text);
}

char *describe_followup(const struct followup_row *followup)
{
    char *subject = describe_subject(followup->kind, followup->node, NULL, followup->hca);
    char *line = xasprintf("%s  %s", subject, followup->message);

    free(subject);
    return line;
}

char *describe_obeyed(const struct obeyed_row *exclusion)
{
    struct buffer line = {0};

    add_known(&line, "", exclusion->node);
    add_known(&line, " ", exclusion->hca);
    add_known(&line, "  since ", exclusion->time);
    add_known(&line, ": ", exclusion->reason);
    return buffer_take(&line);
}

const char *describe_next(const struct campaign_rows *rows)
{
    if (rows->campaign.status == CAMPAIGN_PASS || rows->node_count == 0)
        return NULL;
    return rows->campaign.status == CAMPAIGN_FAIL ? "After the repair" : "To test what is left";
}

bool describe_wanted(const struct campaign_rows *rows, enum check check)
{
    const json_t *checks = json_object_get(rows->setup.options, "checks");

    for (size_t i = 0; i < json_array_size(checks); i++)
        if (text_equal(json_string_value(json_array_get(checks, i)), check_names[check]))
            return true;
    return false;
}

const char *describe_standing(const struct node_row *node)
{
    return node->partner ? "partner" : node_status_names[node->status];
}

void describe_nodes(const struct campaign_rows *rows, unsigned statuses, struct strings *out)
{
    for (size_t i = 0; i < rows->node_count; i++)
        if (!rows->nodes[i].partner && statuses >> rows->nodes[i].status & 1)
            strings_add(out, rows->nodes[i].id);
}
