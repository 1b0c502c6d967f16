/* One file to attach to a ticket: the verdict and its causes first, then the figures. */
#include "report/html.h"

#include <stdlib.h>

#include "common/hostlist.h"
#include "report/ceilings.h"
#include "report/describe.h"
#include "report/format.h"

enum {
    NAMES_WIDTH = 96,
    ROWS_OPEN = 12, /* a longer list starts folded */
    CEILINGS_IN_HEADER = 2,
};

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

static void write_standings(FILE *out, const struct campaign_rows *rows)
{
    static const char *const words[] = {"bad",      "suspect", "unreachable",
                                        "untested", "good",    "partner"};

    markup(out, "<table id=standings>");
    for (size_t w = 0; w < COUNT_OF(words); w++) {
        struct strings names = {0};

        for (size_t i = 0; i < rows->node_count; i++)
            if (text_equal(describe_standing(&rows->nodes[i]), words[w]))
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
    write_standings(out, rows);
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

static int write_sections(const struct html *html, struct error *err)
{
    if (html_write_findings(html, err) < 0)
        return -1;
    if (html->rows->followup_count)
        write_followups(html->out, html->rows);
    write_notes(html->out, html->rows);
    if (html->rows->obeyed_count)
        write_obeyed(html->out, html->rows);
    html_write_map(html);
    html_write_spread(html);
    if (html_write_trends(html, err) < 0)
        return -1;
    if (html->names->count)
        write_ids(html->out, html->names);
    return 0;
}

static int write_campaign(const struct report *report, const struct campaign_rows *rows,
                          struct error *err)
{
    struct html html = {report->out, report->db, rows, mentions_create(rows), report->names};
    int status;

    html_find_rails(&html);
    write_head(html.out, &rows->campaign);
    write_verdict(html.out, rows);
    status = write_sections(&html, err);
    markup(html.out, "</body></html>\n");
    strings_free(&html.rails);
    free(html.mentions.items);
    return status;
}

const struct format_ops html_format = {write_campaign, .for_people = true};
