#include "report/html_rails.h"

#include <math.h>
#include <stdlib.h>

#include "common/hostlist.h"
#include "common/statistics.h"
#include "report/ceilings.h"
#include "report/describe.h"
#include "report/markup.h"

enum {
    RAILS_MAX = 64,
    TABLE_NODES = 64, /* up to so many, the map is one table */
    STRIP_NODES = 256,
    STRIP_WIDTH = 1024,
    ROW_HEIGHT = 6,
    ATTENTION_SHOWN = 24,
    PLOT_WIDTH = 560,
    PLOT_EDGE = 16,
    CEILING_ROWS = 16,
    NAMES_WIDTH = 40,
};

struct map {
    FILE *out;
    const struct campaign_rows *rows;
    struct mentions mentions;
    struct strings rails; /* in natural order */
    size_t unplaced;      /* HCAs in use that have no column */
};

/* What the heat map says of a node on a rail, from the least urgent to the most. */
enum mark {
    MARK_ABSENT,
    MARK_UNUSED,
    MARK_EXCLUDED,
    MARK_GOOD,
    MARK_UNDER,
    MARK_UNTESTED,
    MARK_SLOW,
    MARK_SUSPECT,
    MARK_BAD,
    MARK_COUNT
};

struct mark_look {
    const char *class;
    const char *sign;
    const char *meaning; /* NULL leaves it out of the legend */
    const char *shape;   /* an SVG path around the current point; NULL fills the cell */
};

#define UNDER_RATIO 0.97

static const struct mark_look mark_looks[MARK_COUNT] = {
    [MARK_ABSENT] = {"a", ""},
    [MARK_UNUSED] = {"o", "unused"},
    [MARK_EXCLUDED] = {"x", "excluded"},
    [MARK_GOOD] = {"g", "", "no fault found"},
    [MARK_UNDER] = {"u", "\u25bd ", "under 0.97 of its peers' median"},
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

static const struct hca_row *hca_on(const struct node_row *node, const char *rail)
{
    const struct hca_row *found = NULL;

    for (size_t i = 0; i < node->hca_count; i++)
        if (text_equal(column_of(&node->hcas[i]), rail) &&
            (!found || node->hcas[i].status > found->status))
            found = &node->hcas[i];
    return found;
}

static void find_rails(struct map *map)
{
    for (size_t n = 0; n < map->rows->node_count; n++) {
        const struct node_row *node = &map->rows->nodes[n];

        for (size_t i = 0; i < node->hca_count; i++) {
            const char *rail = column_of(&node->hcas[i]);

            if (rail && !strings_contain(&map->rails, rail) && map->rails.count < RAILS_MAX)
                strings_add(&map->rails, rail);
            map->unplaced += rail && (!strings_contain(&map->rails, rail) ||
                                      hca_on(node, rail) != &node->hcas[i]);
        }
    }
    strings_sort(&map->rails);
}

static bool has_finding(const struct map *map, const struct node_row *node, enum finding_kind kind,
                        const char *hca)
{
    struct mentions own = mentions_of(&map->mentions, node->id);

    for (size_t i = 0; i < own.count; i++)
        if (own.items[i].finding->kind == kind && text_equal(own.items[i].finding->hca, hca))
            return true;
    return false;
}

static enum mark mark_of_gap(const struct map *map, const struct node_row *node, const char *rail)
{
    if (has_finding(map, node, FINDING_MISSING, rail))
        return MARK_BAD;
    return node->hca_count || node->partner ? MARK_ABSENT : MARK_UNTESTED;
}

static enum mark mark_of(const struct map *map, const struct node_row *node, const char *rail)
{
    static const enum mark marks[] = {[HCA_UNTESTED] = MARK_UNTESTED, [HCA_UNUSED] = MARK_UNUSED,
                                      [HCA_EXCLUDED] = MARK_EXCLUDED, [HCA_GOOD] = MARK_GOOD,
                                      [HCA_SUSPECT] = MARK_SUSPECT,   [HCA_BAD] = MARK_BAD};
    const struct hca_row *hca = hca_on(node, rail);

    if (!hca)
        return mark_of_gap(map, node, rail);
    if (node->partner)
        return MARK_ABSENT;
    if (hca->status < HCA_SUSPECT && has_finding(map, node, FINDING_SLOW, hca->label))
        return MARK_SLOW;
    return hca->status == HCA_GOOD && hca->ratio < UNDER_RATIO ? MARK_UNDER : marks[hca->status];
}

static void write_cell(const struct map *map, const struct node_row *node, const char *rail)
{
    const struct hca_row *hca = hca_on(node, rail);
    enum mark mark = mark_of(map, node, rail);

    markup(map->out, "<td class=%s", mark_looks[mark].class);
    if (hca && hca->reason)
        markup(map->out, " title=\"%s\"", hca->reason);
    markup(map->out, ">%s", mark_looks[mark].sign);
    if (hca && isfinite(hca->measured_gbps))
        markup(map->out, mark == MARK_UNUSED || mark == MARK_EXCLUDED ? " %g" : "%g",
               hca->measured_gbps);
    else if (mark == MARK_BAD || mark == MARK_GOOD)
        markup(map->out, "%s", mark == MARK_GOOD ? "ok" : hca ? "bad" : "missing");
    if (hca && !text_equal(hca->label, rail))
        markup(map->out, " <small>(%s)</small>", hca->label);
}

static void write_node_status(const struct map *map, const struct node_row *node)
{
    struct mentions own = mentions_of(&map->mentions, node->id);
    bool plain = node->partner || node->status == NODE_GOOD;

    markup(map->out, plain ? "<td>%s" : "<td><b>%s</b>", describe_status(node));
    for (size_t i = 0; i < own.count; i++)
        markup(map->out, "%s<a href=\"#f%zu\">%s</a>", i ? ", " : ": ",
               (size_t)(own.items[i].finding - map->rows->findings),
               finding_kind_names[own.items[i].finding->kind]);
    if (node->reason && !own.count)
        markup(map->out, ": %s", node->reason);
}

static void write_row(const struct map *map, const struct node_row *node)
{
    markup(map->out, "<tr><th>%s", node->id);
    if (node->name && !text_equal(node->name, node->id))
        markup(map->out, " <span class=soft>%s</span>", node->name);
    if (node->group)
        markup(map->out, " <span class=soft>%s</span>", node->group);
    for (size_t i = 0; i < map->rails.count; i++)
        write_cell(map, node, map->rails.items[i]);
    write_node_status(map, node);
    markup(map->out, "\n");
}

static void open_table(const struct map *map)
{
    markup(map->out, "<div class=wide><table class=map><thead><tr><th>node");
    for (size_t i = 0; i < map->rails.count; i++)
        markup(map->out, "<th>%s", map->rails.items[i]);
    markup(map->out, "<th>status<tbody>\n");
}

static void write_table(const struct map *map, const struct node_row *nodes, size_t count)
{
    open_table(map);
    for (size_t i = 0; i < count; i++)
        write_row(map, &nodes[i]);
    markup(map->out, "</table></div>\n");
}

/* Adds one rail to the path of each mark. Neighbours that fill their cells share a rectangle. */
static void draw_rail(const struct map *map, const struct node_row *nodes, size_t count,
                      size_t rail, struct buffer paths[MARK_COUNT])
{
    size_t across = map->rows->node_count < STRIP_NODES ? map->rows->node_count : STRIP_NODES;
    size_t width = STRIP_WIDTH / across, top = rail * ROW_HEIGHT;

    for (size_t first = 0, end = 1; first < count; first = end++) {
        enum mark mark = mark_of(map, &nodes[first], map->rails.items[rail]);

        if (mark_looks[mark].shape) {
            buffer_printf(&paths[mark], "M%zu %zu%s", first * width + width / 2,
                          top + ROW_HEIGHT / 2, mark_looks[mark].shape);
            continue;
        }
        while (end < count && mark_of(map, &nodes[end], map->rails.items[rail]) == mark)
            end++;
        buffer_printf(&paths[mark], "M%zu %zuH%zuv%dH%zuz", first * width, top, end * width,
                      ROW_HEIGHT - 1, first * width);
    }
}

static void draw_strip(const struct map *map, const struct node_row *nodes, size_t count)
{
    struct buffer paths[MARK_COUNT] = {0};

    for (size_t rail = 0; rail < map->rails.count; rail++)
        draw_rail(map, nodes, count, rail, paths);
    markup(map->out, "<svg viewBox=\"0 0 %d %zu\" aria-hidden=true>", STRIP_WIDTH,
           map->rails.count * ROW_HEIGHT);
    for (enum mark mark = 0; mark < MARK_COUNT; mark++) {
        if (paths[mark].length)
            markup(map->out, "<path class=%s d=\"%s\"/>", mark_looks[mark].class, paths[mark].data);
        buffer_free(&paths[mark]);
    }
    markup(map->out, "</svg>");
}

static void write_block(const struct map *map, const struct node_row *nodes, size_t count)
{
    size_t counts[NODE_BAD + 1] = {0};

    for (size_t i = 0; i < count; i++)
        counts[nodes[i].status] += !nodes[i].partner;
    markup(map->out, "<details class=block><summary class=soft>%s to %s", nodes[0].id,
           nodes[count - 1].id);
    for (size_t s = COUNT_OF(counts); s--;)
        if (counts[s] && s != NODE_GOOD)
            markup(map->out, " &middot; <b>%zu %s</b>", counts[s], node_status_names[s]);
    if (map->rails.count)
        draw_strip(map, nodes, count);
    markup(map->out, "</summary>");
    write_table(map, nodes, count);
    markup(map->out, "</details>\n");
}

static void write_attention(const struct map *map)
{
    static const enum node_status order[] = {NODE_BAD, NODE_SUSPECT, NODE_UNREACHABLE,
                                             NODE_UNTESTED};
    size_t count = 0;

    for (size_t s = 0; s < COUNT_OF(order); s++) {
        for (size_t i = 0; i < map->rows->node_count; i++) {
            const struct node_row *node = &map->rows->nodes[i];

            if (node->status != order[s] || node->partner || count++ >= ATTENTION_SHOWN)
                continue;
            if (count == 1)
                open_table(map);
            write_row(map, node);
        }
    }
    if (count)
        markup(map->out, "</table></div>\n");
    if (count > ATTENTION_SHOWN)
        markup(map->out, "<p class=soft>These are %d of the %zu nodes that are not good.</p>",
               ATTENTION_SHOWN, count);
}

static void write_key(const struct map *map)
{
    markup(map->out, "<p class=key>");
    for (enum mark mark = MARK_COUNT; mark--;)
        if (mark_looks[mark].meaning)
            markup(map->out, "<span class=%s>%s%s</span>", mark_looks[mark].class,
                   mark_looks[mark].sign, mark_looks[mark].meaning);
    markup(map->out, "</p><p class=soft>Figures are Gb/s: an HCA's best, in its weakest test and "
                     "direction.</p>\n");
    if (map->unplaced)
        markup(map->out, "<p>%zu more HCAs have no place here; the JSON report has them.</p>",
               map->unplaced);
}

/*
 * A large fleet is drawn as strips, each of which opens into its table: a browser lays out no table
 * that is closed, yet still searches it.
 */
static void write_map(const struct map *map)
{
    const struct node_row *nodes = map->rows->nodes;
    size_t count = map->rows->node_count;

    markup(map->out, "<h2 id=map>Nodes by rail</h2>\n");
    write_key(map);
    if (count <= TABLE_NODES) {
        write_table(map, nodes, count);
        return;
    }
    write_attention(map);
    markup(map->out, "<p>The whole fleet: nodes run across and rails down. Open a strip for its "
                     "figures.</p>\n");
    for (size_t first = 0; first < count; first += STRIP_NODES)
        write_block(map, nodes + first, count - first < STRIP_NODES ? count - first : STRIP_NODES);
}

/* The figures of one rail's HCAs. All rails are drawn on one scale, which starts at zero. */
struct spread {
    double *gbps; /* sorted */
    size_t count;
    double median_gbps;
};

static struct spread spread_of(const struct campaign_rows *rows, const char *rail)
{
    struct spread spread = {0};

    for (size_t i = 0; i < rows->node_count; i++) {
        const struct hca_row *hca = hca_on(&rows->nodes[i], rail);

        if (hca && isfinite(hca->measured_gbps) && !rows->nodes[i].partner)
            *APPEND(spread.gbps, spread.count) = hca->measured_gbps;
    }
    spread.median_gbps = statistics_median(spread.gbps, spread.count);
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
           low, high, low, place(spread->median_gbps, top));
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

static void write_rails(const struct map *map, double top)
{
    markup(map->out, "<p class=soft>Gb/s. A tick for each HCA that moved data, a box around the "
                     "middle half, and a bar at the median.</p>\n<div class=wide><table id=rails>"
                     "<thead><tr><th>rail<th class=n>HCAs<th class=n>least<th class=n>median"
                     "<th class=n>most<th>");
    draw_scale(map->out, top);
    markup(map->out, "<tbody>\n");
    for (size_t i = 0; i < map->rails.count; i++) {
        struct spread spread = spread_of(map->rows, map->rails.items[i]);

        markup(map->out, "<tr><th>%s<td class=n>%zu", map->rails.items[i], spread.count);
        if (spread.count) {
            markup(map->out, "<td class=n>%g<td class=n>%g<td class=n>%g<td>", quartile(&spread, 0),
                   spread.median_gbps, quartile(&spread, 4));
            draw_spread(map->out, &spread, top);
        } else {
            markup(map->out, "<td colspan=4>no figures");
        }
        free(spread.gbps);
    }
    markup(map->out, "</table></div>\n");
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
    markup(out,
           "<h3>The slowest rails</h3><div class=wide><table id=slowest><thead><tr><th>node"
           "<th>HCA<th>test<th class=n>Gb/s<th class=n>peers' median<th class=n>ratio<tbody>\n");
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

static void write_spread(const struct map *map)
{
    double top = top_of_scale(map->rows);
    struct ceiling_groups ceilings = ceilings_create(map->rows, CEILING_ROWS);

    markup(map->out, "<h2 id=figures>Figures by rail</h2>\n");
    if (top > 0)
        write_rails(map, top);
    else
        markup(map->out, "<p>No RDMA bandwidth between nodes was measured.</p>\n");
    if (ceilings.count)
        write_ceilings(map->out, &ceilings);
    ceilings_free(&ceilings);
    if (map->rows->slowest_count)
        write_slowest(map->out, map->rows);
    if (map->rows->summary_count)
        write_checks(map->out, map->rows);
}

void html_write_rails(FILE *out, const struct campaign_rows *rows)
{
    struct map map = {out, rows, mentions_create(rows)};

    find_rails(&map);
    write_map(&map);
    write_spread(&map);
    strings_free(&map.rails);
    free(map.mentions.items);
}
