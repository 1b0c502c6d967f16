#include "report/html_trends.h"

#include <math.h>
#include <stdlib.h>

#include "common/number_text.h"
#include "db/trend.h"
#include "report/markup.h"

enum {
    CHART_STEP = 32,
    CHART_TOP = 16,
    FLEET_HEIGHT = 80,
    CARD_HEIGHT = 32,
};

struct chart {
    const char *caption;
    const struct trend *trend;
    double (*value)(const struct trend_row *row);
    int height;
};

static double gbps_of(const struct trend_row *row)
{
    return row->gbps;
}

static double faults_of(const struct trend_row *row)
{
    return row->faults;
}

static int x_of(size_t place)
{
    return (int)place * CHART_STEP + CHART_STEP / 2;
}

/* The scale starts at zero, so that noise does not look like a fall. */
static int y_of(const struct chart *chart, double value)
{
    double most = 0;

    for (size_t i = 0; i < chart->trend->count; i++)
        most = fmax(most, chart->value(&chart->trend->rows[i]));
    return CHART_TOP + chart->height - (most > 0 ? (int)lround(value / most * chart->height) : 0);
}

static void draw_line(FILE *out, const struct chart *chart)
{
    bool joined = false;

    markup(out, "<path class=line d=\"");
    for (size_t i = 0; i < chart->trend->count; i++) {
        double value = chart->value(&chart->trend->rows[i]);

        if (isfinite(value))
            markup(out, "%s%d %d", joined ? "L" : "M", x_of(i), y_of(chart, value));
        joined = isfinite(value);
    }
    markup(out, "\"/>");
}

static void draw_chart(FILE *out, const struct chart *chart)
{
    int width = (int)chart->trend->count * CHART_STEP, floor = CHART_TOP + chart->height;

    markup(out,
           "<figure><figcaption>%s</figcaption><svg width=%d viewBox=\"0 0 %d %d\" "
           "text-anchor=middle overflow=visible><path class=axis d=\"M0 %dh%d\"/>",
           chart->caption, width, width, floor + 18, floor, width);
    draw_line(out, chart);
    for (size_t i = 0; i < chart->trend->count; i++) {
        const struct trend_row *row = &chart->trend->rows[i];
        double value = chart->value(row);

        if (isfinite(value))
            markup(out, "<circle class=dot cx=%d cy=%d r=\"3\"/><text x=%d y=%d>%g</text>", x_of(i),
                   y_of(chart, value), x_of(i), y_of(chart, value) - 6, value);
        markup(out, "<text x=%d y=%d>#%d</text>", x_of(i), floor + 15, row->campaign);
    }
    markup(out, "</svg></figure>\n");
}

static void write_campaigns(FILE *out, const struct trend *trend)
{
    markup(out, "<div class=wide><table id=earlier><thead><tr><th>campaign<th>started<th>status"
                "<th class=n>nodes<th class=n>faults<th class=n>warnings<th>label<tbody>\n");
    for (size_t i = trend->count; i--;) {
        const struct trend_row *row = &trend->rows[i];

        markup(out, "<tr><th>%d<td>%s<td>%s<td class=n>%d<td class=n>%d<td class=n>%d<td>%s\n",
               row->campaign, row->started, campaign_status_names[row->status], row->node_count,
               row->faults, row->warnings, row->label);
    }
    markup(out, "</table></div>\n");
}

/* An HCA of the kind that most are, where there is one (Boyer and Moore's vote). */
static const struct hca_row *usual_hca(const struct campaign_rows *rows,
                                       const struct node_row **its_node)
{
    const struct hca_row *usual = NULL;
    size_t lead = 0;

    for (size_t n = 0; n < rows->node_count; n++) {
        const struct node_row *node = &rows->nodes[n];

        for (size_t i = 0; i < node->hca_count; i++) {
            if (isnan(node->hcas[i].measured_gbps))
                continue;
            if (lead == 0) {
                usual = &node->hcas[i];
                *its_node = node;
            }
            if (usual == &node->hcas[i] || (usual->gbps == node->hcas[i].gbps &&
                                            text_equal((*its_node)->product, node->product)))
                lead++;
            else
                lead--;
        }
    }
    return usual;
}

static void draw_reads(FILE *out, const struct trend *trend, const struct hca_row *usual)
{
    char *caption = isfinite(usual->gbps) ? xasprintf("Median read in Gb/s, on %s Gb/s links",
                                                      figure(usual->gbps).text)
                                          : xstrdup("Median read in Gb/s");

    draw_chart(out, &(struct chart){caption, trend, gbps_of, FLEET_HEIGHT});
    free(caption);
}

/* Draws nothing if none of the campaigns has a figure of it. It replaces the trend's figures. */
static int draw_streams(const struct report *report, struct trend *trend, enum check check,
                        struct error *err)
{
    char *caption = xasprintf("Median %s in Gb/s", check_names[check]);
    int status = query_check_trend(report->db, check, trend, err);
    bool any = false;

    for (size_t i = 0; status == 0 && i < trend->count; i++)
        any |= isfinite(trend->rows[i].gbps);
    if (any)
        draw_chart(report->out, &(struct chart){caption, trend, gbps_of, FLEET_HEIGHT});
    free(caption);
    return status;
}

static int write_fleet(const struct report *report, struct trend *trend,
                       const struct hca_row *usual, struct error *err)
{
    markup(report->out, "<p class=soft>The latest campaigns %s.</p>\n",
           trend->of_shape ? "on nodes of this shape, since none had these nodes"
                           : "that share a node with this one");
    draw_chart(report->out, &(struct chart){"Faults", trend, faults_of, FLEET_HEIGHT});
    if (usual)
        draw_reads(report->out, trend, usual);
    for (enum check check = 0; check < CHECK_COUNT; check++)
        if (check_rows[check].traffic == TRAFFIC_STREAM &&
            draw_streams(report, trend, check, err) < 0)
            return -1;
    write_campaigns(report->out, trend);
    return 0;
}

int html_write_trends(const struct report *report, const struct campaign_rows *rows,
                      struct error *err)
{
    const struct node_row *node = NULL;
    const struct hca_row *usual = usual_hca(rows, &node);
    struct trend trend;
    int status = query_fleet_trend(report->db, rows->campaign.id, node, usual, &trend, err);

    markup(report->out, "<h2 id=trends>Trends</h2>\n");
    if (status == 0 && trend.count > 1)
        status = write_fleet(report, &trend, usual, err);
    else
        markup(report->out, "<p>No earlier campaign had any of these nodes.</p>\n");
    schema_free(&trend_schema, &trend);
    return status;
}

int html_write_card_trend(const struct report *report, const struct campaign_rows *rows,
                          const struct finding_row *finding, struct error *err)
{
    struct trend trend = {0};
    int status = 0;

    for (size_t n = 0; finding->kind != FINDING_MISSING && n < rows->node_count; n++) {
        const struct node_row *node = &rows->nodes[n];
        struct node_row stored = {0};

        if (!text_equal(node->id, finding->node))
            continue;
        stored.id = xstrdup(short_names_id(report->names, node->id));
        for (size_t i = 0; i < node->hca_count; i++)
            if (status == 0 && !trend.count && text_equal(node->hcas[i].label, finding->hca))
                status = query_card_trend(report->db, rows->campaign.id, &stored, &node->hcas[i],
                                          &trend, err);
        free(stored.id);
    }
    if (trend.count && trend.rows[0].campaign != rows->campaign.id)
        draw_chart(report->out, &(struct chart){"This card in Gb/s by campaign; 0 where it failed",
                                                &trend, gbps_of, CARD_HEIGHT});
    schema_free(&trend_schema, &trend);
    return status;
}
