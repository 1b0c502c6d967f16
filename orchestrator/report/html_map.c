/*
 * The heat map. A large fleet is drawn as strips, each of which opens into its table: a browser
 * lays out no table that is closed, yet still searches it.
 */
#include <math.h>

#include "report/describe.h"
#include "report/html.h"

enum {
    TABLE_NODES = 64, /* up to so many, the map is one table */
    STRIP_NODES = 256,
    STRIP_WIDTH = 1024,
    ROW_HEIGHT = 6,
    ATTENTION_SHOWN = 24,
};

static void write_cell(const struct html *html, const struct node_row *node, const char *rail)
{
    const struct hca_row *hca = html_hca_on(node, rail);
    enum mark mark = html_mark(html, node, rail);

    markup(html->out, "<td class=%s", mark_looks[mark].class);
    if (hca && hca->reason)
        markup(html->out, " title=\"%s\"", hca->reason);
    markup(html->out, ">%s", mark_looks[mark].sign);
    if (hca && isfinite(hca->measured_gbps))
        markup(html->out, mark == MARK_UNUSED || mark == MARK_EXCLUDED ? " %g" : "%g",
               hca->measured_gbps);
    else if (mark == MARK_BAD || mark == MARK_GOOD)
        markup(html->out, "%s", mark == MARK_GOOD ? "ok" : hca ? "bad" : "missing");
    if (hca && !text_equal(hca->label, rail))
        markup(html->out, " <small>(%s)</small>", hca->label);
}

static void write_standing(const struct html *html, const struct node_row *node)
{
    struct mentions own = mentions_of(&html->mentions, node->id);
    bool plain = node->partner || node->status == NODE_GOOD;

    markup(html->out, plain ? "<td>%s" : "<td><b>%s</b>", describe_standing(node));
    for (size_t i = 0; i < own.count; i++)
        markup(html->out, "%s<a href=\"#f%zu\">%s</a>", i ? ", " : ": ",
               (size_t)(own.items[i].finding - html->rows->findings),
               finding_kind_names[own.items[i].finding->kind]);
    if (node->reason && !own.count)
        markup(html->out, ": %s", node->reason);
}

static void write_row(const struct html *html, const struct node_row *node)
{
    markup(html->out, "<tr><th>%s", node->id);
    if (node->name && !text_equal(node->name, node->id))
        markup(html->out, " <span class=soft>%s</span>", node->name);
    if (node->group)
        markup(html->out, " <span class=soft>%s</span>", node->group);
    for (size_t i = 0; i < html->rails.count; i++)
        write_cell(html, node, html->rails.items[i]);
    write_standing(html, node);
    markup(html->out, "\n");
}

static void open_table(const struct html *html)
{
    markup(html->out, "<div class=wide><table class=map><thead><tr><th>node");
    for (size_t i = 0; i < html->rails.count; i++)
        markup(html->out, "<th>%s", html->rails.items[i]);
    markup(html->out, "<th>status<tbody>\n");
}

static void write_table(const struct html *html, const struct node_row *nodes, size_t count)
{
    open_table(html);
    for (size_t i = 0; i < count; i++)
        write_row(html, &nodes[i]);
    markup(html->out, "</table></div>\n");
}

/* Adds one rail to the path of each mark. Neighbours that fill their cells share a rectangle. */
static void draw_rail(const struct html *html, const struct node_row *nodes, size_t count,
                      size_t rail, struct buffer paths[MARK_COUNT])
{
    size_t across = html->rows->node_count < STRIP_NODES ? html->rows->node_count : STRIP_NODES;
    size_t width = STRIP_WIDTH / across, top = rail * ROW_HEIGHT;

    for (size_t first = 0, end = 1; first < count; first = end++) {
        enum mark mark = html_mark(html, &nodes[first], html->rails.items[rail]);

        if (mark_looks[mark].shape) {
            buffer_printf(&paths[mark], "M%zu %zu%s", first * width + width / 2,
                          top + ROW_HEIGHT / 2, mark_looks[mark].shape);
            continue;
        }
        while (end < count && html_mark(html, &nodes[end], html->rails.items[rail]) == mark)
            end++;
        buffer_printf(&paths[mark], "M%zu %zuH%zuv%dH%zuz", first * width, top, end * width,
                      ROW_HEIGHT - 1, first * width);
    }
}

static void draw_strip(const struct html *html, const struct node_row *nodes, size_t count)
{
    struct buffer paths[MARK_COUNT] = {0};

    for (size_t rail = 0; rail < html->rails.count; rail++)
        draw_rail(html, nodes, count, rail, paths);
    markup(html->out, "<svg viewBox=\"0 0 %d %zu\" aria-hidden=true>", STRIP_WIDTH,
           html->rails.count * ROW_HEIGHT);
    for (enum mark mark = 0; mark < MARK_COUNT; mark++) {
        if (paths[mark].length)
            markup(html->out, "<path class=%s d=\"%s\"/>", mark_looks[mark].class,
                   paths[mark].data);
        buffer_free(&paths[mark]);
    }
    markup(html->out, "</svg>");
}

static void write_block(const struct html *html, const struct node_row *nodes, size_t count)
{
    size_t counts[NODE_BAD + 1] = {0};

    for (size_t i = 0; i < count; i++)
        counts[nodes[i].status] += !nodes[i].partner;
    markup(html->out, "<details class=block><summary class=soft>%s to %s", nodes[0].id,
           nodes[count - 1].id);
    for (size_t s = COUNT_OF(counts); s--;)
        if (counts[s] && s != NODE_GOOD)
            markup(html->out, " &middot; <b>%zu %s</b>", counts[s], node_status_names[s]);
    if (html->rails.count)
        draw_strip(html, nodes, count);
    markup(html->out, "</summary>");
    write_table(html, nodes, count);
    markup(html->out, "</details>\n");
}

static void write_attention(const struct html *html)
{
    static const enum node_status order[] = {NODE_BAD, NODE_SUSPECT, NODE_UNREACHABLE,
                                             NODE_UNTESTED};
    size_t count = 0;

    for (size_t s = 0; s < COUNT_OF(order); s++) {
        for (size_t i = 0; i < html->rows->node_count; i++) {
            const struct node_row *node = &html->rows->nodes[i];

            if (node->status != order[s] || node->partner || count++ >= ATTENTION_SHOWN)
                continue;
            if (count == 1)
                open_table(html);
            write_row(html, node);
        }
    }
    if (count)
        markup(html->out, "</table></div>\n");
    if (count > ATTENTION_SHOWN)
        markup(html->out, "<p class=soft>These are %d of the %zu nodes that are not good.</p>",
               ATTENTION_SHOWN, count);
}

static void write_key(const struct html *html)
{
    markup(html->out, "<p class=key>");
    for (enum mark mark = MARK_COUNT; mark--;)
        if (mark_looks[mark].meaning)
            markup(html->out, "<span class=%s>%s%s</span>", mark_looks[mark].class,
                   mark_looks[mark].sign, mark_looks[mark].meaning);
    markup(html->out, "</p><p class=soft>Figures are Gb/s: an HCA's best, in its weakest test and "
                      "direction.</p>\n");
    if (html->unplaced)
        markup(html->out, "<p>%zu more HCAs have no place here; the JSON report has them.</p>",
               html->unplaced);
}

void html_write_map(const struct html *html)
{
    const struct node_row *nodes = html->rows->nodes;
    size_t count = html->rows->node_count;

    markup(html->out, "<h2 id=map>Nodes by rail</h2>\n");
    write_key(html);
    if (count <= TABLE_NODES) {
        write_table(html, nodes, count);
        return;
    }
    write_attention(html);
    markup(html->out, "<p>The whole fleet: nodes run across and rails down. Open a strip for its "
                      "figures.</p>\n");
    for (size_t first = 0; first < count; first += STRIP_NODES)
        write_block(html, nodes + first, count - first < STRIP_NODES ? count - first : STRIP_NODES);
}
