#include "report/html.h"

#include <stdlib.h>

#include "common/hostlist.h"
#include "common/number_text.h"
#include "report/ceilings.h"
#include "report/describe.h"
#include "report/html_rails.h"
#include "report/html_trends.h"
#include "report/markup.h"

enum {
    GROUPS_OPEN = 6,
    FINDING_NAMES_WIDTH = 60,
    TRENDS_MAX = 48, /* each reads a card's measurements in many campaigns */
    NAMES_WIDTH = 96,
    ROWS_OPEN = 12, /* a longer list starts folded */
    CEILINGS_IN_HEADER = 2,
};

/* Colour only repeats what a word, a sign or a shape says. */
static const char html_style[] =
    ":root{--ink:#1c2128;--soft:#57606a;--rule:#d0d7de;--bad:#a40e26;--warn:#7d4e00;"
    "--good:#116329;--line:#0b5394}\n"
    "body{font:15px/1.45 system-ui,sans-serif;color:var(--ink);background:#fff;max-width:1120px;"
    "margin:0 auto;padding:20px;overflow-wrap:anywhere;print-color-adjust:exact}\n"
    "h1{font-size:22px;margin:0}\n"
    "h2{font-size:18px;margin:32px 0 8px;padding-bottom:4px;border-bottom:1px solid var(--rule)}\n"
    "h3{font-size:15px;margin:20px 0 0}article h3{margin:0}h3 .soft{float:right;font-weight:400}\n"
    "p,ul{margin:6px 0}a{color:var(--line)}code{font-size:13px;overflow-wrap:anywhere}\n"
    ".soft,figcaption{color:var(--soft);font-size:13px}\n"
    "header,article{border:1px solid var(--rule);border-left:8px solid var(--tone);"
    "border-radius:4px;padding:10px 14px;margin:10px 0}\n"
    "article{border-left-width:4px;break-inside:avoid}\n"
    ".fail,.fault{--tone:var(--bad)}.incomplete,.warning{--tone:var(--warn)}\n"
    ".pass{--tone:var(--good)}\n"
    ".tag{display:inline-block;margin-right:4px;padding:0 7px;border:2px solid var(--tone);"
    "border-radius:4px;color:var(--tone);font-size:.85em;font-weight:700;text-transform:uppercase}"
    "\n"
    ".fail>*>.tag,.fault>*>.tag{background:var(--tone);color:#fff}\n"
    "nav{display:flex;flex-wrap:wrap;gap:4px 18px}summary{cursor:pointer}\n"
    ".wide{overflow-x:auto}#ids+* tbody{white-space:nowrap}.id{font-family:monospace}\n"
    "table{border-collapse:collapse;font-size:13px;font-variant-numeric:tabular-nums;margin:6px "
    "0}\n"
    "th,td{padding:3px 10px;text-align:left;border-bottom:1px solid var(--rule);"
    "overflow-wrap:break-word}\n"
    "thead th{color:var(--soft);white-space:nowrap}.n{text-align:right}\n"
    ".map th{max-width:26em}\n"
    ".map td{text-align:center;white-space:nowrap;border:1px solid #fff;min-width:42px}\n"
    ".map td:last-child{text-align:left;white-space:normal;border-bottom-color:var(--rule)}\n"
    ".key span{display:inline-block;padding:1px 8px;margin:2px 4px 2px 0;font-size:13px}\n"
    ".g{background:#e4f1e8;fill:#d5e9db}.u{background:#bcd3ea;fill:#7fa8d1}\n"
    ".s{background:#f5b759;fill:#c26a00;font-weight:700}\n"
    ".q{background:#6f42a8;fill:#6f42a8;color:#fff;font-weight:700}\n"
    ".b{background:#7a0718;fill:#7a0718;color:#fff;font-weight:700}\n"
    ".t{background:#eee;fill:#57606a}.x,.o,.a{background:#fff;fill:#fff;color:var(--soft)}\n"
    ".block{margin:4px 0}.block svg{display:block;width:100%;margin:2px 0;overflow:visible}\n"
    "svg text{font-size:11px;fill:var(--soft)}td svg{display:block}\n"
    ".axis{stroke:var(--rule)}.tick{stroke:var(--line);stroke-width:1.5}\n"
    ".box{fill:#bcd3ea;stroke:var(--ink)}.mid{stroke:var(--ink);stroke-width:2}\n"
    ".line{fill:none;stroke:var(--line);stroke-width:2}.dot{fill:var(--line)}\n"
    "figure{display:inline-block;margin:6px 24px 0 0;max-width:100%}figure svg{max-width:100%}\n";

static int write_evidence(const struct report *report, const struct campaign_rows *rows,
                          const struct finding_row *finding, size_t *trends_left, struct error *err)
{
    markup(report->out, "<ul>");
    for (size_t i = 0; i < finding->evidence.count; i++)
        markup(report->out, "<li>%s", finding->evidence.items[i]);
    markup(report->out, "</ul><p><b>Next:</b> %s</p>\n", finding->advice);
    if (!finding->node || !finding->hca || *trends_left == 0)
        return 0;
    --*trends_left;
    return html_write_card_trend(report, rows, finding, err);
}

static void write_heading(FILE *out, struct group *group)
{
    const struct finding_row *first = group->members[0];

    markup(out, "<h3><span class=tag>%s</span> ", severity_names[first->severity]);
    markup_take(out, "", group_subject(group, FINDING_NAMES_WIDTH), ": ");
    markup(out, "%s <span class=soft>%s</span></h3>\n", first->message,
           finding_kind_names[first->kind]);
}

static int write_group(const struct report *report, const struct campaign_rows *rows,
                       struct group *group, size_t *trends_left, struct error *err)
{
    markup(report->out, "<article class=%s>", severity_names[group->members[0]->severity]);
    write_heading(report->out, group);
    for (size_t i = 0; i < group->count; i++) {
        const struct finding_row *finding = group->members[i];
        char *member = group_describe_member(group, finding);

        if (i == 1)
            markup(report->out, "<details><summary>Evidence for %zu more</summary>",
                   group->count - 1);
        markup(report->out, "<div class=finding id=f%zu>", (size_t)(finding - rows->findings));
        if (*member)
            markup(report->out, "<p>On <b>%s</b>:</p>", member);
        free(member);
        if (write_evidence(report, rows, finding, trends_left, err) < 0)
            return -1;
        markup(report->out, "</div>");
    }
    markup(report->out, group->count > 1 ? "</details></article>\n" : "</article>\n");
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

/* Every finding with all its evidence. Like ones share a heading, and the rest wait folded. */
static int write_findings(const struct report *report, const struct campaign_rows *rows,
                          struct error *err)
{
    struct groups groups = groups_create(rows, true);
    size_t trends_left = TRENDS_MAX;
    int status = 0;

    markup(report->out, "<h2 id=findings>Findings</h2>\n");
    if (groups.count == 0)
        markup(report->out, "<p>None.</p>\n");
    for (size_t i = 0; status == 0 && i < groups.count; i++) {
        if (i == GROUPS_OPEN)
            open_fold(report->out, groups.items + i, groups.count - i);
        status = write_group(report, rows, &groups.items[i], &trends_left, err);
    }
    if (groups.count > GROUPS_OPEN)
        markup(report->out, "</details>\n");
    groups_free(&groups);
    return status;
}

/* The policy is a second defence: a browser would run and fetch nothing that got past markup(). */
static void write_head(FILE *out, const struct campaign_row *campaign)
{
    markup(out,
           "<!DOCTYPE html>\n<html lang=en><head><meta charset=utf-8>\n"
           "<meta http-equiv=Content-Security-Policy"
           " content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
           "<meta name=viewport content=\"width=device-width,initial-scale=1\">\n"
           "<title>railcheck campaign %d: %s</title>\n<style>\n",
           campaign->id, campaign_status_names[campaign->status]);
    fputs(html_style, out);
    markup(out, "</style></head><body>\n");
}

static void write_statuses(FILE *out, const struct campaign_rows *rows)
{
    static const char *const words[] = {"bad",      "suspect", "unreachable",
                                        "untested", "good",    "partner"};

    markup(out, "<table id=standings>");
    for (size_t w = 0; w < COUNT_OF(words); w++) {
        struct strings names = {0};

        for (size_t i = 0; i < rows->node_count; i++)
            if (text_equal(describe_status(&rows->nodes[i]), words[w]))
                strings_add(&names, rows->nodes[i].id);
        if (names.count) {
            markup(out, "<tr><th>%s<td class=n>%zu", words[w], names.count);
            markup_take(out, "<td><code>", hostlist_fold(&names, NAMES_WIDTH), "</code>\n");
        }
        strings_free(&names);
    }
    markup(out, "</table>\n");
}

static void write_ceilings(FILE *out, const struct campaign_rows *rows)
{
    struct strings lines = {0};

    ceilings_describe(rows, CEILINGS_IN_HEADER, SIZE_MAX, &lines);
    for (size_t i = 0; i < lines.count; i++)
        markup(out, "<p class=ceiling><b>Ceiling</b> %s</p>\n", lines.items[i]);
    strings_free(&lines);
}

static void write_verdict(FILE *out, const struct campaign_rows *rows)
{
    const struct campaign_row *campaign = &rows->campaign;
    const char *status = campaign_status_names[campaign->status];

    markup(out, "<header class=%s><h1><span class=tag>%s</span> ", status, status);
    markup_take(out, "", describe_verdict(rows), "</h1>\n");
    write_statuses(out, rows);
    write_ceilings(out, rows);
    markup(out, "<p class=soft>Started %s.", campaign->started);
    if (describe_next(rows))
        markup(out, " %s: <code>railcheck rerun %d</code>", describe_next(rows), campaign->id);
    markup(out,
           "</p></header>\n<nav><a href=#findings>Findings</a>"
           "<a href=#notes>Not proved (%zu)</a><a href=#map>Nodes by rail</a>"
           "<a href=#figures>Figures by rail</a><a href=#trends>Trends</a></nav>\n",
           rows->notes.count);
}

/* `columns` is markup. */
static void open_list(FILE *out, const char *id, const char *title, size_t count,
                      const char *columns)
{
    markup(out, "<h2 id=%s>%s</h2><details%s><summary class=soft>%zu in all</summary>", id, title,
           count <= ROWS_OPEN ? " open" : "", count);
    fprintf(out, "<div class=wide><table><thead><tr>%s<tbody>\n", columns);
}

static void close_list(FILE *out)
{
    markup(out, "</table></div></details>\n");
}

static void write_followups(FILE *out, const struct campaign_rows *rows)
{
    open_list(out, "followups", "What the rerun showed", rows->followup_count,
              "<th>outcome<th>severity<th>where<th>finding");
    for (enum followup_outcome outcome = 0; outcome < FOLLOWUP_COUNT; outcome++) {
        for (size_t i = 0; i < rows->followup_count; i++) {
            const struct followup_row *row = &rows->followups[i];

            if (row->outcome != outcome)
                continue;
            markup(out, "<tr><th>%s<td>%s", followup_outcome_names[outcome],
                   severity_names[row->severity]);
            markup_take(out, "<td>", describe_subject(row->kind, row->node, NULL, row->hca),
                        "<td>");
            markup(out, "%s\n", row->message);
        }
    }
    close_list(out);
}

static void write_obeyed(FILE *out, const struct campaign_rows *rows)
{
    open_list(out, "exclusions", "Standing exclusions obeyed", rows->obeyed_count,
              "<th>node<th>HCA<th>since<th>reason");
    for (size_t i = 0; i < rows->obeyed_count; i++) {
        const struct obeyed_row *row = &rows->obeyed[i];

        markup(out, "<tr><th>%s<td>%s<td>%s<td>%s\n", row->node, row->hca ? row->hca : "all",
               row->time, row->reason);
    }
    close_list(out);
}

static void write_ids(FILE *out, const struct short_names *names)
{
    open_list(out, "ids", "The nodes' IDs", names->count, "<th>node<th>ID");
    for (size_t i = 0; i < names->count; i++)
        markup(out, "<tr><th>%s<td class=id>%s\n", names->items[i].name, names->items[i].id);
    close_list(out);
}

static void write_notes(FILE *out, const struct campaign_rows *rows)
{
    size_t unfinished = 0;

    markup(out, "<h2 id=notes>" NOTES_HEADING "</h2><ul>\n");
    for (size_t i = 0; i < rows->notes.count; i++)
        markup(out, "<li>%s\n", rows->notes.items[i]);
    for (size_t i = 0; i < rows->pair_count; i++)
        unfinished += rows->pairs[i].status == PAIR_UNFINISHED;
    if (unfinished)
        markup(out, "<li>%zu of %zu pairs did not finish\n", unfinished, rows->pair_count);
    markup(out, rows->notes.count || unfinished ? "</ul>\n" : "</ul><p>It left no notes.</p>\n");
}

static int write_sections(const struct report *report, const struct campaign_rows *rows,
                          struct error *err)
{
    if (write_findings(report, rows, err) < 0)
        return -1;
    if (rows->followup_count)
        write_followups(report->out, rows);
    write_notes(report->out, rows);
    if (rows->obeyed_count)
        write_obeyed(report->out, rows);
    html_write_rails(report->out, rows);
    if (html_write_trends(report, rows, err) < 0)
        return -1;
    if (report->names->count)
        write_ids(report->out, report->names);
    return 0;
}

int html_write_campaign(const struct report *report, const struct campaign_rows *rows,
                        struct error *err)
{
    int status;

    write_head(report->out, &rows->campaign);
    write_verdict(report->out, rows);
    status = write_sections(report, rows, err);
    markup(report->out, "</body></html>\n");
    return status;
}
