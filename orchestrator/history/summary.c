#include "history/summary.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "db/nodes.h"
#include "db/query.h"
#include "protocol/provision.h"

/* read-cold counts the time to connect, and ping's three packets are too few to compare. */
static const enum test summed[] = {TEST_READ, TEST_WRITE,  TEST_LATENCY, TEST_IPERF3,
                                   TEST_TCP,  TEST_TAG_BW, TEST_TAG_LAT};

bool summary_is_reached(const struct summary_node *node)
{
    return node->row.kernel || node->row.hca_count;
}

bool summary_is_latency(enum test test)
{
    return test == TEST_LATENCY || test == TEST_TAG_LAT;
}

bool summary_is_of_earlier_release(const struct fleet_summary *summary)
{
    bool reached = false;

    for (size_t i = 0; i < summary->node_count; i++) {
        if (summary->nodes[i].details.image.settings)
            return false;
        reached |= summary_is_reached(&summary->nodes[i]);
    }
    return reached;
}

bool summary_is_rail(const struct hca_row *hca, bool in_use)
{
    return hca->rail && hca->state && text_starts_with(hca->state, "ACTIVE") &&
           !(in_use && hca->status == HCA_UNUSED);
}

struct summary_node *summary_find(const struct fleet_summary *summary, const char *id)
{
    size_t place = id ? string_map_get(&summary->places, id, SIZE_MAX) : SIZE_MAX;

    return place == SIZE_MAX ? NULL : &summary->nodes[place];
}

const struct device_details *summary_device(const struct summary_node *node,
                                            const struct hca_row *hca)
{
    for (size_t i = 0; i < node->details.device_count; i++)
        if (text_equal(node->details.devices[i].name, hca->name))
            return &node->details.devices[i];
    return NULL;
}

const struct netdev_facts *summary_netdev(const struct summary_node *node,
                                          const struct hca_row *hca)
{
    for (size_t i = 0; hca->name && i < node->details.netdev_count; i++)
        if (text_equal(node->details.netdevs[i].hca, hca->name) &&
            node->details.netdevs[i].port == hca->port)
            return &node->details.netdevs[i];
    return NULL;
}

const struct netdev_facts *summary_primary(const struct summary_node *node)
{
    return netdev_with_default_route(node->details.netdevs, node->details.netdev_count);
}

int summary_prefix_bits(const struct netdev_facts *netdev)
{
    struct prefix prefix;

    return netdev && netdev->addresses.count && prefix_parse(netdev->addresses.items[0], &prefix)
               ? prefix.bits
               : 0;
}

static const struct netdev_facts *find_holder(const struct summary_node *node, const char *address)
{
    for (size_t i = 0; address && i < node->details.netdev_count; i++)
        if (strings_contain(&node->details.netdevs[i].addresses, address))
            return &node->details.netdevs[i];
    return NULL;
}

static struct summary_figure *figure_of(struct summary_node *node, enum test test, const char *hca,
                                        const char *address)
{
    struct summary_figure key = {test, OVER_OFF_RAILS, .best = {NAN, NAN}};

    for (size_t i = 0; hca && !key.rail && i < node->row.hca_count; i++)
        if (text_equal(node->row.hcas[i].label, hca))
            key.rail = &node->row.hcas[i];
    if (key.rail)
        key.over = OVER_RAIL;
    else if ((key.netdev = find_holder(node, address)) && summary_primary(node))
        key.over = key.netdev->default_route ? OVER_PRIMARY : OVER_SECONDARY;
    for (struct summary_figure *f = node->figures; f && f < node->figures + node->figure_count; f++)
        if (f->test == test && f->over == key.over && f->rail == key.rail)
            return f;
    *APPEND(node->figures, node->figure_count) = key;
    return &node->figures[node->figure_count - 1];
}

static void add_figure(struct summary_figure *figure, enum direction direction, double value,
                       bool congested)
{
    double *best = &figure->best[direction];

    figure->congested |= congested;
    if (!congested)
        *best = summary_is_latency(figure->test) ? fmin(*best, value) : fmax(*best, value);
}

/* A figure that failed a gate counts too, since that is where a fall shows most. */
static void add_measurement(struct fleet_summary *summary, const struct measurement_view *m,
                            bool congested)
{
    for (size_t i = 0; i < COUNT_OF(summed); i++) {
        enum test test = summed[i];
        double value = summary_is_latency(test) ? m->latency_us : m->gbps;
        struct summary_node *from, *to;

        if (!(value > 0) || !text_equal(m->test, test_name(test)) ||
            !text_equal(m->check, check_names[test_check(test)]) ||
            text_equal(m->status, "skipped") || text_equal(m->from, m->to))
            continue;
        if ((from = summary_find(summary, m->from)))
            add_figure(figure_of(from, test, m->from_hca, m->from_address), DIRECTION_SENT, value,
                       congested);
        if ((to = summary_find(summary, m->to)))
            add_figure(figure_of(to, test, m->to_hca, m->to_address), DIRECTION_RECEIVED, value,
                       congested);
    }
}

static void list_node(struct fleet_summary *summary, struct summary_node *node)
{
    node->counted = !node->row.partner && summary_is_reached(node);
    if (node->row.id)
        string_map_set(&summary->places, node->row.id, (size_t)(node - summary->nodes));
}

static void take_stored(void *summary, const struct measurement_view *m)
{
    add_measurement(summary, m, m->figures && strstr(m->figures, "\"congested\":true"));
}

int summary_of_campaign(struct db *db, int campaign, struct fleet_summary *out, struct error *err)
{
    struct campaign_rows rows;
    int status = query_campaign(db, campaign, &rows, err);

    *out = (struct fleet_summary){campaign, .options = json_incref(rows.setup.options),
                                  .findings = rows.findings, rows.finding_count};
    rows.findings = NULL;
    rows.finding_count = 0;
    for (size_t i = 0; status == 0 && i < rows.node_count; i++) {
        struct summary_node *node = APPEND(out->nodes, out->node_count);

        node->row = rows.nodes[i];
        schema_init(&node_row_schema, &rows.nodes[i]);
        status = node_details_read(db, campaign, node->row.id, &node->details, err);
        list_node(out, node);
    }
    for (size_t i = 0; status == 0 && i < rows.pair_count; i++)
        if (!rows.pairs[i].alone)
            status = query_stream_measurements(db, &rows.pairs[i], true, take_stored, out, err);
    schema_free(&campaign_rows_schema, &rows);
    return status;
}

static const char *text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static void take_reported(struct fleet_summary *summary, const json_t *m)
{
    const struct measurement_view view = {
        .check = text_at(m, "check"),
        .test = text_at(m, "test"),
        .status = text_at(m, "status"),
        .gbps = json_number_value(json_object_get(m, "gbps")),
        .latency_us = json_number_value(json_object_get(m, "latency_us")),
        .from = text_at(m, "from"),
        .from_hca = text_at(m, "from_hca"),
        .from_address = text_at(m, "from_address"),
        .to = text_at(m, "to"),
        .to_hca = text_at(m, "to_hca"),
        .to_address = text_at(m, "to_address"),
    };

    add_measurement(summary, &view,
                    json_is_true(json_object_get(json_object_get(m, "figures"), "congested")));
}

/* A baseline that is kept with code may have been cut down to what its owner cares for. */
static void default_status(json_t *object)
{
    if (!json_object_get(object, "status"))
        json_object_set_new(object, "status", json_string("untested"));
}

static int take_nodes(const json_t *nodes, struct fleet_summary *out, struct error *err)
{
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        struct summary_node *node = APPEND(out->nodes, out->node_count);
        json_t *json = json_array_get(nodes, i), *hcas = json_object_get(json, "hcas");

        default_status(json);
        for (size_t h = 0; h < json_array_size(hcas); h++)
            default_status(json_array_get(hcas, h));
        if (earlier_json_decode(&node_row_schema, json, &node->row, err) < 0 ||
            earlier_json_decode(&node_details_schema, json, &node->details, err) < 0)
            return error_prefix(err, "nodes[%zu]", i);
        list_node(out, node);
    }
    return 0;
}

static int take_findings(const json_t *findings, struct fleet_summary *out, struct error *err)
{
    for (size_t i = 0; i < json_array_size(findings); i++) {
        json_t *json = json_array_get(findings, i);

        /* They are not compared, and a later release may know more of them. */
        json_object_del(json, "cause");
        json_object_del(json, "evidence");
        if (earlier_json_decode(&finding_row_schema, json,
                                APPEND(out->findings, out->finding_count), err) < 0)
            return error_prefix(err, "findings[%zu]", i);
    }
    return 0;
}

int summary_of_report(json_t *report, const char *file, struct fleet_summary *out,
                      struct error *err)
{
    const json_t *campaign = json_object_get(report, "campaign");
    const json_t *nodes = json_object_get(report, "nodes");
    const json_t *pairs = json_object_get(report, "pairs");
    json_int_t id = json_integer_value(json_object_get(campaign, "id"));

    *out = (struct fleet_summary){.file = xstrdup(file)};
    if (!json_is_array(nodes) || !json_object_get(campaign, "id"))
        return error_set(err, "%s is not a campaign's report; make one with --format json", file);
    if (id < 1 || id > INT_MAX)
        return error_set(
            err,
            "%s is not as railcheck writes a report: campaign: id: not a whole number, such as 7",
            file);
    out->campaign = (int)id;
    if (json_is_object(json_object_get(campaign, "options")))
        out->options = json_incref(json_object_get(campaign, "options"));
    if (take_nodes(nodes, out, err) < 0 ||
        take_findings(json_object_get(report, "findings"), out, err) < 0)
        return error_prefix(err, "%s is not as railcheck writes a report", file);
    for (size_t p = 0; p < json_array_size(pairs); p++) {
        const json_t *pair = json_array_get(pairs, p);
        const json_t *all = json_object_get(pair, "measurements");

        for (size_t i = 0; i < json_array_size(all); i++)
            if (!json_is_true(json_object_get(pair, "alone")))
                take_reported(out, json_array_get(all, i));
    }
    return 0;
}

void summary_free(struct fleet_summary *summary)
{
    for (size_t i = 0; i < summary->node_count; i++) {
        schema_free(&node_row_schema, &summary->nodes[i].row);
        schema_free(&node_details_schema, &summary->nodes[i].details);
        free(summary->nodes[i].figures);
    }
    for (size_t i = 0; i < summary->finding_count; i++)
        schema_free(&finding_row_schema, &summary->findings[i]);
    free(summary->nodes);
    free(summary->findings);
    free(summary->file);
    json_decref(summary->options);
    string_map_free(&summary->places);
    *summary = (struct fleet_summary){0};
}
