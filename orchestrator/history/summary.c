#include "history/summary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/address.h"
#include "db/nodes.h"
#include "db/query.h"
#include "model/record.h"
#include "protocol/provision.h"

static const struct field hca_fields[] = {
    FIELD(struct hca_row, name),  FIELD(struct hca_row, port),
    FIELD(struct hca_row, guid),  ENUM_FIELD(struct hca_row, status, hca_status_names),
    FIELD(struct hca_row, label), FIELD(struct hca_row, rail),
    FIELD(struct hca_row, pci),   FIELD(struct hca_row, firmware),
    FIELD(struct hca_row, state), FIELD(struct hca_row, link_layer),
    FIELD(struct hca_row, gbps),
};
static const struct schema hca_schema = SCHEMA(struct hca_row, hca_fields);

static const struct field tool_fields[] = {
    FIELD(struct tool_row, name),
    FIELD(struct tool_row, status),
    FIELD(struct tool_row, reason),
};
static const struct schema tool_schema = SCHEMA(struct tool_row, tool_fields);

static const struct field netdev_fields[] = {
    NAME_FIELD(struct netdev_facts, name), FIELD(struct netdev_facts, hca),
    FIELD(struct netdev_facts, port),      FIELD(struct netdev_facts, mtu),
    FIELD(struct netdev_facts, gbps),      FIELD(struct netdev_facts, default_route),
    FIELD(struct netdev_facts, addresses),
};
static const struct schema netdev_schema = SCHEMA(struct netdev_facts, netdev_fields);

static const struct field node_fields[] = {
    FIELD(struct summary_node, id),
    FIELD(struct summary_node, address),
    ENUM_FIELD(struct summary_node, status, node_status_names),
    FIELD(struct summary_node, group),
    FIELD(struct summary_node, kernel),
    FIELD(struct summary_node, ofed),
    FIELD(struct summary_node, name),
    FIELD(struct summary_node, shape),
    FIELD(struct summary_node, product),
    FIELD(struct summary_node, partner),
    LIST_FIELD(struct summary_node, hcas, hca_count, hca_schema),
    LIST_FIELD(struct summary_node, tools, tool_count, tool_schema),
    FIELD(struct summary_node, memlock),
    OBJECT_FIELD(struct summary_node, image, image_details_schema),
    LIST_FIELD(struct summary_node, devices, device_count, device_details_schema),
    LIST_FIELD(struct summary_node, gpus, gpu_count, gpu_facts_schema),
    LIST_FIELD(struct summary_node, netdevs, netdev_count, netdev_schema),
};
const struct schema summary_node_schema = SCHEMA(struct summary_node, node_fields);

static const struct field finding_fields[] = {
    ENUM_FIELD(struct finding_row, severity, severity_names),
    ENUM_FIELD(struct finding_row, kind, finding_kind_names),
    FIELD(struct finding_row, node),
    FIELD(struct finding_row, hca),
    FIELD(struct finding_row, peer),
    FIELD(struct finding_row, message),
};
const struct schema summary_finding_schema = SCHEMA(struct finding_row, finding_fields);

bool summary_is_reached(const struct summary_node *node)
{
    return node->kernel || node->hca_count;
}

bool summary_is_latency(enum test test)
{
    return test_figure(test) == FIGURE_LATENCY;
}

bool summary_is_of_earlier_release(const struct fleet_summary *summary)
{
    bool reached = false;

    for (size_t i = 0; i < summary->node_count; i++) {
        if (summary->nodes[i].image.settings)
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

static void add_identities(struct identities *all, const struct summary_node *node)
{
    size_t before = all->count;

    for (size_t i = 0; i < node->hca_count; i++)
        if (guid_is_known(node->guids.items[i]))
            *APPEND(all->items, all->count) = node->guids.items[i];
    if (all->count == before && node->id)
        *APPEND(all->items, all->count) = node->id;
}

static int compare_identities(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

struct identities summary_identities(const struct fleet_summary *summary)
{
    struct identities all = {0};

    for (size_t i = 0; i < summary->node_count; i++)
        if (summary->nodes[i].counted)
            add_identities(&all, &summary->nodes[i]);
    array_sort(all.items, all.count, sizeof *all.items, compare_identities);
    return all;
}

bool identities_have(const struct identities *all, const char *identity)
{
    return all->count &&
           bsearch(&identity, all->items, all->count, sizeof *all->items, compare_identities);
}

bool identities_have_node(const struct identities *all, const struct summary_node *node)
{
    struct identities own = {0};
    bool found = false;

    add_identities(&own, node);
    for (size_t i = 0; !found && i < own.count; i++)
        found = identities_have(all, own.items[i]);
    free(own.items);
    return found;
}

const struct device_details *summary_device(const struct summary_node *node,
                                            const struct hca_row *hca)
{
    for (size_t i = 0; i < node->device_count; i++)
        if (text_equal(node->devices[i].name, hca->name))
            return &node->devices[i];
    return NULL;
}

const struct netdev_facts *summary_netdev(const struct summary_node *node,
                                          const struct hca_row *hca)
{
    for (size_t i = 0; hca->name && i < node->netdev_count; i++)
        if (text_equal(node->netdevs[i].hca, hca->name) && node->netdevs[i].port == hca->port)
            return &node->netdevs[i];
    return NULL;
}

const struct netdev_facts *summary_primary(const struct summary_node *node)
{
    return netdev_with_default_route(node->netdevs, node->netdev_count);
}

char *summary_guid(const struct summary_node *node, const struct hca_row *hca)
{
    return node->guids.items[hca - node->hcas];
}

const struct strings *summary_addresses(const struct summary_node *node,
                                        const struct netdev_facts *netdev)
{
    return &node->addresses[netdev - node->netdevs];
}

int summary_prefix_bits(const struct summary_node *node, const struct netdev_facts *netdev)
{
    const struct strings *addresses = netdev ? summary_addresses(node, netdev) : NULL;
    struct prefix prefix;

    return addresses && addresses->count && prefix_parse(addresses->items[0], &prefix) ? prefix.bits
                                                                                       : 0;
}

int64_t summary_memlock_bytes(const struct summary_node *node)
{
    char *end;
    long long bytes;

    if (!node->memlock || text_equal(node->memlock, "unlimited"))
        return node->memlock ? INT64_MAX : UNKNOWN;
    bytes = strtoll(node->memlock, &end, 10);
    return *end || end == node->memlock || bytes < 0 ? UNKNOWN : bytes;
}

static const struct netdev_facts *find_holder(const struct summary_node *node, const char *address)
{
    for (size_t i = 0; address && i < node->netdev_count; i++)
        if (strings_contain(&node->addresses[i], address))
            return &node->netdevs[i];
    return NULL;
}

static struct summary_figure *figure_of(struct summary_node *node, enum test test, const char *hca,
                                        const char *address)
{
    struct summary_figure key = {test, OVER_OFF_RAILS, .best = {NAN, NAN}};

    for (size_t i = 0; hca && !key.rail && i < node->hca_count; i++)
        if (text_equal(node->hcas[i].label, hca))
            key.rail = &node->hcas[i];
    if (key.rail)
        key.over = OVER_RAIL;
    else if ((key.netdev = find_holder(node, address)) && summary_primary(node))
        key.over = key.netdev->default_route ? OVER_PRIMARY : OVER_SECONDARY;
    for (struct summary_figure *f = node->figures; f && f < node->figures + node->figure_count; f++)
        if (f->test == test && f->over == key.over && f->rail == key.rail)
            return f;
    /* It grows by one, since these are a third of what a summary holds. */
    node->figures = xreallocarray(node->figures, node->figure_count + 1, sizeof key);
    node->figures[node->figure_count] = key;
    return &node->figures[node->figure_count++];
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
void summary_add_measurement(void *summary, const struct measurement_view *m)
{
    for (enum test test = 0; test < TEST_COUNT; test++) {
        double value = summary_is_latency(test) ? m->latency_us : m->gbps;
        struct summary_node *from, *to;

        if (test_figure(test) == FIGURE_NONE || !(value > 0) ||
            !text_equal(m->test, test_name(test)) ||
            !text_equal(m->check, check_names[test_check(test)]) ||
            text_equal(m->status, "skipped") || text_equal(m->from, m->to))
            continue;
        if ((from = summary_find(summary, m->from)))
            add_figure(figure_of(from, test, m->from_hca, m->from_address), DIRECTION_SENT, value,
                       m->congested);
        if ((to = summary_find(summary, m->to)))
            add_figure(figure_of(to, test, m->to_hca, m->to_address), DIRECTION_RECEIVED, value,
                       m->congested);
    }
}

void summary_add_node(struct fleet_summary *summary, struct summary_node *node)
{
    struct summary_node *kept = APPEND(summary->nodes, summary->node_count);
    struct strings guids = {xcalloc(node->hca_count, sizeof(char *)), node->hca_count};

    for (size_t i = 0; i < node->hca_count; i++) {
        guids.items[i] = node->hcas[i].guid;
        node->hcas[i].guid = NULL;
    }
    pool_copy(&summary->pool, &summary_node_schema, node, kept);
    kept->guids = guids;
    kept->addresses = xcalloc(node->netdev_count, sizeof *kept->addresses);
    for (size_t i = 0; i < node->netdev_count; i++) {
        kept->addresses[i] = node->netdevs[i].addresses;
        node->netdevs[i].addresses = (struct strings){0};
    }
    kept->counted = !kept->partner && summary_is_reached(kept);
    if (kept->id)
        string_map_set(&summary->places, kept->id, summary->node_count - 1);
}

void summary_add_finding(struct fleet_summary *summary, const struct finding_row *finding)
{
    pool_copy(&summary->pool, &summary_finding_schema, finding,
              APPEND(summary->findings, summary->finding_count));
}

static int take_stored_node(struct db *db, struct node_row *row, struct fleet_summary *out,
                            struct error *err)
{
    struct node_details d;
    int status = node_details_read(db, out->campaign, row->id, &d, err);

    if (status == 0)
        status = query_add_tools(db, out->campaign, false, row, err);
    summary_add_node(
        out, &(struct summary_node){row->id,      row->address,    row->status, row->group,
                                    row->kernel,  row->ofed,       row->name,   row->shape,
                                    row->product, row->partner,    row->hcas,   row->hca_count,
                                    row->tools,   row->tool_count, d.memlock,   d.image,
                                    d.devices,    d.device_count,  d.gpus,      d.gpu_count,
                                    d.netdevs,    d.netdev_count});
    schema_free(&node_details_schema, &d);
    schema_free(&node_row_schema, row);
    return status;
}

int summary_of_campaign(struct db *db, int campaign, struct fleet_summary *out, struct error *err)
{
    struct campaign_rows rows;
    int status = query_campaign(db, campaign, &rows, err);

    *out = (struct fleet_summary){campaign, .options = json_incref(rows.setup.options)};
    for (size_t i = 0; i < rows.finding_count; i++)
        summary_add_finding(out, &rows.findings[i]);
    for (size_t i = 0; status == 0 && i < rows.node_count; i++)
        status = take_stored_node(db, &rows.nodes[i], out, err);
    schema_free(&campaign_rows_schema, &rows);
    return status < 0 ? -1 : query_stream_loaded(db, campaign, summary_add_measurement, out, err);
}

void summary_free(struct fleet_summary *summary)
{
    for (size_t n = 0; n < summary->node_count; n++) {
        struct summary_node *node = &summary->nodes[n];

        for (size_t i = 0; i < node->netdev_count; i++)
            strings_free(&node->addresses[i]);
        free(node->addresses);
        strings_free(&node->guids);
        free(node->figures);
    }
    free(summary->nodes);
    free(summary->findings);
    free(summary->file);
    json_decref(summary->options);
    string_map_free(&summary->places);
    pool_free(&summary->pool);
    *summary = (struct fleet_summary){0};
}
