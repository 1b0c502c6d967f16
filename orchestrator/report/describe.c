#include "report/describe.h"

#include <stdlib.h>

#include "common/hostlist.h"
#include "common/number_text.h"
#include "common/string_map.h"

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
    else if (rows->given_up)
        buffer_printf(&line, "; it stopped, since the database failed");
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
    return xasprintf("%s %s  %s at %s Gb/s, %.2f of its peers' median (%s)", card->node, card->hca,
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

const char *describe_status(const struct node_row *node)
{
    return node->partner ? "partner" : node_status_names[node->status];
}

static int compare_content(const struct finding_row *a, const struct finding_row *b)
{
    int order = (int)b->severity - (int)a->severity;

    if (!order)
        order = (int)a->kind - (int)b->kind;
    if (!order)
        order = rows_compare_text(a->hca, b->hca);
    if (!order)
        order = rows_compare_text(a->peer, b->peer);
    return order ? order : rows_compare_text(a->message, b->message);
}

static int compare_mentioned(const void *x, const void *y)
{
    const struct finding_row *a = ((const struct mention *)x)->finding;
    const struct finding_row *b = ((const struct mention *)y)->finding;
    int order = compare_content(a, b);

    return order ? order : (a > b) - (a < b);
}

/* Faults first; among them what is wrong with the fabric, which explains the most. */
static int compare_urgency(const void *x, const void *y)
{
    const struct finding_row *a = ((const struct group *)x)->members[0];
    const struct finding_row *b = ((const struct group *)y)->members[0];
    int order = (int)b->severity - (int)a->severity;

    if (!order)
        order = (b->kind == FINDING_FABRIC) - (a->kind == FINDING_FABRIC);
    return order ? order : (a > b) - (a < b);
}

static void group_free(struct group *group)
{
    free(group->members);
    strings_free(&group->nodes);
    strings_free(&group->hcas);
}

/* Equal for groups that differ in nothing but their HCA. The caller frees it. */
static char *key_without_hca(struct group *group)
{
    const struct finding_row *first = group->members[0];
    char *nodes = hostlist_fold(&group->nodes, 0);
    char *key = xasprintf("%d\n%s\n%s\n%s", first->kind, nodes, first->peer ? first->peer : "",
                          first->message);

    free(nodes);
    return key;
}

/* Each fault keeps its own HCA, since each is a part to repair. */
static void fold_warnings(struct groups *groups)
{
    struct string_map places = {0};
    size_t kept = 0;

    for (size_t i = 0; i < groups->count; i++) {
        struct group *group = &groups->items[i];
        size_t like = kept;

        if (group->members[0]->severity == SEVERITY_WARNING && group->hcas.count) {
            char *key = key_without_hca(group);

            like = string_map_get(&places, key, kept);
            string_map_set(&places, key, like);
            free(key);
        }
        if (like == kept) {
            groups->items[kept++] = *group;
            continue;
        }
        for (size_t j = 0; j < group->count; j++)
            *APPEND(groups->items[like].members, groups->items[like].count) = group->members[j];
        strings_add_all(&groups->items[like].hcas, &group->hcas);
        group_free(group);
    }
    groups->count = kept;
    string_map_free(&places);
}

struct groups groups_create(const struct campaign_rows *rows, bool fold)
{
    struct mention *sorted = xcalloc(rows->finding_count, sizeof *sorted);
    struct groups groups = {0};
    struct group *group = NULL;

    for (size_t i = 0; i < rows->finding_count; i++)
        sorted[i] = (struct mention){rows->findings[i].node, &rows->findings[i]};
    array_sort(sorted, rows->finding_count, sizeof *sorted, compare_mentioned);
    for (size_t i = 0; i < rows->finding_count; i++) {
        if (!group || !fold || compare_content(sorted[i - 1].finding, sorted[i].finding) != 0)
            group = APPEND(groups.items, groups.count);
        *APPEND(group->members, group->count) = sorted[i].finding;
        if (sorted[i].node)
            strings_add(&group->nodes, sorted[i].node);
        if (sorted[i].finding->hca && group->count == 1)
            strings_add(&group->hcas, sorted[i].finding->hca);
    }
    if (fold)
        fold_warnings(&groups);
    array_sort(groups.items, groups.count, sizeof *groups.items, compare_urgency);
    free(sorted);
    return groups;
}

char *group_subject(struct group *group, size_t width)
{
    const struct finding_row *first = group->members[0];
    char *nodes = hostlist_fold(&group->nodes, width), *hcas = hostlist_fold(&group->hcas, width);
    char *subject = describe_subject(first->kind, nodes, first->peer, first->hca ? hcas : NULL);

    free(nodes);
    free(hcas);
    return subject;
}

char *group_describe_member(const struct group *group, const struct finding_row *member)
{
    const char *node = group->count > group->hcas.count && group->count > 1 ? member->node : NULL;
    const char *hca = group->hcas.count > 1 ? member->hca : NULL;

    return xasprintf("%s%s%s", node ? node : "", node && hca ? " " : "", hca ? hca : "");
}

void groups_free(struct groups *groups)
{
    for (size_t i = 0; i < groups->count; i++)
        group_free(&groups->items[i]);
    free(groups->items);
}

static int compare_mentions(const void *x, const void *y)
{
    const struct mention *a = x, *b = y;
    int order = rows_compare_text(a->node, b->node);

    return order ? order : (a->finding > b->finding) - (a->finding < b->finding);
}

struct mentions mentions_create(const struct campaign_rows *rows)
{
    struct mentions all = {xcalloc(2 * rows->finding_count + 1, sizeof *all.items)};

    for (size_t i = 0; i < rows->finding_count; i++) {
        const struct finding_row *finding = &rows->findings[i];

        all.items[all.count++] = (struct mention){finding->node, finding};
        if (finding->peer)
            all.items[all.count++] = (struct mention){finding->peer, finding};
    }
    array_sort(all.items, all.count, sizeof *all.items, compare_mentions);
    return all;
}

struct mentions mentions_of(const struct mentions *all, const char *node)
{
    size_t first = 0, end = all->count;

    while (first < end) {
        size_t middle = (first + end) / 2;

        if (rows_compare_text(all->items[middle].node, node) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    while (end < all->count && text_equal(all->items[end].node, node))
        end++;
    return (struct mentions){all->items + first, end - first};
}
