/* Every finding with all its evidence. Like ones share a heading, and the rest wait folded. */
#include <stdlib.h>

#include "common/number_text.h"
#include "report/html.h"

enum {
    GROUPS_OPEN = 6,
    NAMES_WIDTH = 60,
    TRENDS_MAX = 48, /* each reads a card's measurements in many campaigns */
};

static int write_evidence(const struct html *html, const struct finding_row *finding,
                          size_t *trends_left, struct error *err)
{
    markup(html->out, "<ul>");
    for (size_t i = 0; i < finding->evidence.count; i++)
        markup(html->out, "<li>%s", finding->evidence.items[i]);
    markup(html->out, "</ul><p><b>Next:</b> %s</p>\n", finding->advice);
    if (!finding->node || !finding->hca || *trends_left == 0)
        return 0;
    --*trends_left;
    return html_write_card_trend(html, finding, err);
}

static void write_heading(FILE *out, struct group *group)
{
    const struct finding_row *first = group->members[0];

    markup(out, "<h3><span class=tag>%s</span> ", severity_names[first->severity]);
    markup_take(out, "", group_subject(group, NAMES_WIDTH), ": ");
    markup(out, "%s <span class=soft>%s</span></h3>\n", first->message,
           finding_kind_names[first->kind]);
}

static int write_group(const struct html *html, struct group *group, size_t *trends_left,
                       struct error *err)
{
    markup(html->out, "<article class=%s>", severity_names[group->members[0]->severity]);
    write_heading(html->out, group);
    for (size_t i = 0; i < group->count; i++) {
        const struct finding_row *finding = group->members[i];
        char *member = group_describe_member(group, finding);

        if (i == 1)
            markup(html->out, "<details><summary>Evidence for %zu more</summary>",
                   group->count - 1);
        markup(html->out, "<div class=finding id=f%zu>", (size_t)(finding - html->rows->findings));
        if (*member)
            markup(html->out, "<p>On <b>%s</b>:</p>", member);
        free(member);
        if (write_evidence(html, finding, trends_left, err) < 0)
            return -1;
        markup(html->out, "</div>");
    }
    markup(html->out, group->count > 1 ? "</details></article>\n" : "</article>\n");
    return 0;
}

static void open_fold(FILE *out, const struct group *groups, size_t count)
{
    size_t counts[2] = {0};

    for (size_t i = 0; i < count; i++)
        counts[groups[i].members[0]->severity] += groups[i].count;
    markup(out, "<details><summary><b>More findings: %s, %s</b></summary>\n",
           counted(counts[SEVERITY_FAULT], "fault").text,
           counted(counts[SEVERITY_WARNING], "warning").text);
}

int html_write_findings(const struct html *html, struct error *err)
{
    struct groups groups = groups_create(html->rows, true);
    size_t trends_left = TRENDS_MAX;
    int status = 0;

    markup(html->out, "<h2 id=findings>Findings</h2>\n");
    if (groups.count == 0)
        markup(html->out, "<p>None.</p>\n");
    for (size_t i = 0; status == 0 && i < groups.count; i++) {
        if (i == GROUPS_OPEN)
            open_fold(html->out, groups.items + i, groups.count - i);
        status = write_group(html, &groups.items[i], &trends_left, err);
    }
    if (groups.count > GROUPS_OPEN)
        markup(html->out, "</details>\n");
    groups_free(&groups);
    return status;
}
