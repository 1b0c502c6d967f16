/* The spread of the HCAs' figures on each rail, on one scale that starts at zero. */
#include <math.h>
#include <stdlib.h>

#include "common/hostlist.h"
#include "report/ceilings.h"
#include "report/html.h"

enum {
    PLOT_WIDTH = 560,
    PLOT_EDGE = 16,
    CEILING_ROWS = 16,
    NAMES_WIDTH = 40,
};

struct spread {
    double *gbps; /* sorted */
    size_t count;
};

static int compare_gbps(const void *x, const void *y)
{
    double a = *(const double *)x, b = *(const double *)y;

    return (a > b) - (a < b);
}

static struct spread spread_of(const struct campaign_rows *rows, const char *rail)
{
    struct spread spread = {0};

    for (size_t i = 0; i < rows->node_count; i++) {
        const struct hca_row *hca = html_hca_on(&rows->nodes[i], rail);

        if (hca && isfinite(hca->measured_gbps) && !rows->nodes[i].partner)
            *APPEND(spread.gbps, spread.count) = hca->measured_gbps;
    }
    array_sort(spread.gbps, spread.count, sizeof(double), compare_gbps);
    return spread;
}

static double quartile(const struct spread *spread, size_t which)
{
    return spread->gbps[which < 4 ? spread->count * which / 4 : spread->count - 1];
}

static int place(double gbps, double top)
{
    return PLOT_EDGE + (int)lround(gbps / top * PLOT_WIDTH);
}

static void draw_spread(FILE *out, const struct spread *spread, double top)
{
    int low = place(quartile(spread, 1), top), high = place(quartile(spread, 3), top);

    markup(out, "<svg width=%d height=22 aria-hidden=true><path class=axis d=\"M%d 11h%d\"/>",
           PLOT_WIDTH + 2 * PLOT_EDGE, PLOT_EDGE, PLOT_WIDTH);
    markup(out, "<path class=tick d=\"");
    for (size_t i = 0; i < spread->count; i++)
        if (i == 0 || place(spread->gbps[i], top) != place(spread->gbps[i - 1], top))
            markup(out, "M%d 5v12", place(spread->gbps[i], top));
    markup(out, "\"/><path class=box d=\"M%d 3H%dv16H%dz\"/><path class=mid d=\"M%d 0v22\"/></svg>",
           low, high, low, place(quartile(spread, 2), top));
}

static void draw_scale(FILE *out, double top)
{
    markup(out, "<svg width=%d height=14 role=img aria-label=\"Gb/s\">",
           PLOT_WIDTH + 2 * PLOT_EDGE);
    for (int i = 0; i <= 4; i++)
        markup(out, "<text x=%d y=11 text-anchor=middle>%g</text>", place(top * i / 4, top),
               top * i / 4);
    markup(out, "</svg>");
}

/* A round number that is above every figure; 0 where there is none. */
static double top_of_scale(const struct campaign_rows *rows)
{
    double most = 0, step;

    for (size_t n = 0; n < rows->node_count; n++)
        for (size_t i = 0; i < rows->nodes[n].hca_count; i++)
            most = fmax(most, rows->nodes[n].hcas[i].measured_gbps);
    step = pow(10, floor(log10(most))) * 0.4;
    return most > 0 && isfinite(most) ? ceil(most / step) * step : 0;
}

static void write_rails(const struct html *html, double top)
{
    markup(html->out, "<p class=soft>Gb/s. A tick for each HCA that moved data, a box around the "
                      "middle half, and a bar at the median.</p>\n<div class=wide><table id=rails>"
                      "<thead><tr><th>rail<th class=n>HCAs<th class=n>least<th class=n>median"
                      "<th class=n>most<th>");
    draw_scale(html->out, top);
    markup(html->out, "<tbody>\n");
    for (size_t i = 0; i < html->rails.count; i++) {
        struct spread spread = spread_of(html->rows, html->rails.items[i]);

        markup(html->out, "<tr><th>%s<td class=n>%zu", html->rails.items[i], spread.count);
        if (spread.count) {
            markup(html->out, "<td class=n>%g<td class=n>%g<td class=n>%g<td>",
                   quartile(&spread, 0), quartile(&spread, 2), quartile(&spread, 4));
            draw_spread(html->out, &spread, top);
        } else {
            markup(html->out, "<td colspan=4>no figures");
        }
        free(spread.gbps);
    }
    markup(html->out, "</table></div>\n");
}

static void write_figure(FILE *out, double value)
{
    markup(out, "<td class=n>");
    if (isfinite(value))
        markup(out, "%g", value);
}

static void write_checks(FILE *out, const struct campaign_rows *rows)
{
    markup(out, "<h3>Measurements</h3><div class=wide><table><thead><tr><th>check<th class=n>passed"
                "<th class=n>failed<th class=n>least Gb/s passed<th class=n>most Gb/s"
                "<th class=n>worst latency, &micro;s<tbody>\n");
    for (size_t i = 0; i < rows->summary_count; i++) {
        const struct summary_row *row = &rows->summary[i];

        markup(out, "<tr><th>%s %s<td class=n>%d<td class=n>%d", row->check, row->rail, row->passed,
               row->failed);
        write_figure(out, row->least_gbps);
        write_figure(out, row->most_gbps);
        write_figure(out, row->most_latency_us);
    }
    markup(out, "</table></div>\n");
}

static void write_slowest(FILE *out, const struct campaign_rows *rows)
{
    markup(out, "<h3>The slowest rails</h3><div class=wide><table id=slowest><thead><tr><th>node"
                "<th>HCA<th>test<th class=n>Gb/s<th class=n>like median<th class=n>ratio<tbody>\n");
    for (size_t i = 0; i < rows->slowest_count; i++) {
        const struct card_row *card = &rows->slowest[i];

        markup(out, "<tr><th>%s<td>%s<td>%s<td class=n>%g<td class=n>%g", card->node, card->hca,
               card->test, card->gbps, card->median_gbps);
        fprintf(out, "<td class=n>%.2f\n", card->ratio);
    }
    markup(out, "</table></div>\n");
}

static void write_ceilings(FILE *out, struct ceiling_groups *groups)
{
    markup(out, "<h3>Ceilings</h3><p class=soft>Gb/s. A ceiling is the most that an HCA can carry "
                "with all of its node's rails loaded. Less than the floor is a fault.</p>\n"
                "<div class=wide><table id=ceilings><thead><tr><th>nodes<th>HCAs<th class=n>count"
                "<th class=n>ceiling<th>set by<th class=n>floor<th class=n>reached"
                "<th class=n>share<tbody>\n");
    for (size_t i = 0; i < groups->count; i++) {
        struct ceiling_group *group = &groups->items[i];

        markup_take(out, "<tr><th>", hostlist_fold(&group->nodes, NAMES_WIDTH), "");
        markup_take(out, "<td>", hostlist_fold(&group->hcas, NAMES_WIDTH), "");
        markup(out,
               "<td class=n>%zu<td class=n>%s<td>%s<td class=n>%s<td class=n>%s<td class=n>%s\n",
               group->count, ceilings_gbps(group->ceiling_gbps).text, group->limit,
               ceilings_gbps(group->floor_gbps).text, ceilings_gbps(group->reached_gbps).text,
               ceilings_percent(group->share).text);
    }
    markup(out, "</table></div>\n");
}

void html_write_spread(const struct html *html)
{
    double top = top_of_scale(html->rows);
    struct ceiling_groups ceilings = ceilings_create(html->rows, CEILING_ROWS);

    markup(html->out, "<h2 id=figures>Figures by rail</h2>\n");
    if (top > 0)
        write_rails(html, top);
    else
        markup(html->out, "<p>No RDMA bandwidth between nodes was measured.</p>\n");
    if (ceilings.count)
        write_ceilings(html->out, &ceilings);
    ceilings_free(&ceilings);
    if (html->rows->slowest_count)
        write_slowest(html->out, html->rows);
    if (html->rows->summary_count)
        write_checks(html->out, html->rows);
}
