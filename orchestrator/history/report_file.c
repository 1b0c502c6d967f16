#include "history/report_file.h"

#include <limits.h>

#include "common/user_file.h"
#include "history/json_stream.h"
#include "model/roster.h"

enum {
    FINDINGS_MAX = 1000000,
    ALONE_MEASUREMENTS_MAX = 1024, /* more than a pair has that ran one rail at a time */
};

/* These schemas only choose what is read. */
#define KEYS(...)                                                                                  \
    {                                                                                              \
        0, (const struct field[]){__VA_ARGS__}, COUNT_OF(((struct field[]){__VA_ARGS__}))          \
    }

static const struct schema figures_keys = KEYS({"congested"});
static const struct schema measurement_keys = KEYS(
    {"check"}, {"test"}, {"status"}, {"gbps"}, {"latency_us"}, {"from"}, {"from_hca"},
    {"from_address"}, {"to"}, {"to_hca"}, {"to_address"}, {"figures", .schema = &figures_keys});
static const struct schema pair_keys =
    KEYS({"alone"}, {"measurements", .schema = &measurement_keys});
static const struct schema report_keys =
    KEYS({"format"}, {"campaign"}, {"findings", .schema = &summary_finding_schema},
         {"nodes", .schema = &summary_node_schema}, {"pairs", .schema = &pair_keys});

struct reader {
    struct fleet_summary *summary;
    int status; /* The rest is still read, since it may show that the file is no report at all. */
    struct error err;
};

static void add_default(json_t *object, const char *key, json_t *value)
{
    if (!json_object_get(object, key))
        json_object_set(object, key, value);
    json_decref(value);
}

/* A baseline that is kept with code may have been cut down to what its owner cares for. */
static int take_node(struct fleet_summary *summary, json_t *json, struct error *err)
{
    const json_t *hcas = json_object_get(json, "hcas");
    struct summary_node node;

    if (summary->node_count == ROSTER_NODES_MAX)
        return error_set(err, "it has more than %d nodes", ROSTER_NODES_MAX);
    add_default(json, "status", json_string("untested"));
    add_default(json, "image", json_object());
    for (size_t i = 0; i < json_array_size(hcas); i++)
        add_default(json_array_get(hcas, i), "status", json_string("untested"));
    if (schema_decode(&summary_node_schema, json, &node, err) < 0)
        return error_prefix(err, "nodes[%zu]", summary->node_count);
    summary_add_node(summary, &node);
    schema_free(&summary_node_schema, &node);
    return 0;
}

static int take_finding(struct fleet_summary *summary, const json_t *json, struct error *err)
{
    struct finding_row finding;

    if (summary->finding_count == FINDINGS_MAX)
        return error_set(err, "it has more than %d findings", FINDINGS_MAX);
    if (schema_decode(&summary_finding_schema, json, &finding, err) < 0)
        return error_prefix(err, "findings[%zu]", summary->finding_count);
    summary_add_finding(summary, &finding);
    schema_free(&summary_finding_schema, &finding);
    return 0;
}

static const char *text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static void take_measurement(struct fleet_summary *summary, const json_t *pair, const json_t *m)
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
        .congested = json_is_true(json_object_get(json_object_get(m, "figures"), "congested")),
    };

    if (!json_is_true(json_object_get(pair, "alone")))
        summary_add_measurement(summary, &view);
}

static void take_pair(struct fleet_summary *summary, const json_t *pair)
{
    const json_t *all = json_object_get(pair, "measurements");

    for (size_t i = 0; i < json_array_size(all); i++)
        take_measurement(summary, pair, json_array_get(all, i));
}

/* The pairs of an earlier release have no `alone`, and must not be held whole for that. */
static bool knows_load(const json_t *pair)
{
    return json_object_get(pair, "alone") ||
           json_array_size(json_object_get(pair, "measurements")) > ALONE_MEASUREMENTS_MAX;
}

/* Where a report's keys have been reordered, measurements wait for their nodes and their pair. */
static bool take_item(void *reader, const struct json_item *item)
{
    struct reader *r = reader;
    bool has_nodes = json_object_get(item->root, "nodes");

    if (r->status < 0)
        return true;
    if (item->schema == &summary_node_schema)
        r->status = take_node(r->summary, item->json, &r->err);
    else if (item->schema == &summary_finding_schema)
        r->status = take_finding(r->summary, item->json, &r->err);
    else if (item->schema == &pair_keys && has_nodes)
        take_pair(r->summary, item->json);
    else if (item->schema == &measurement_keys && has_nodes && knows_load(item->owner))
        take_measurement(r->summary, item->owner, item->json);
    else
        return false;
    return true;
}

static int take_rest(struct reader *r, const json_t *report, const char *name, struct error *err)
{
    const json_t *campaign = json_object_get(report, "campaign");
    const json_t *pairs = json_object_get(report, "pairs");
    json_int_t id = json_integer_value(json_object_get(campaign, "id"));

    if (json_number_value(json_object_get(report, "format")) > JSON_FORMAT)
        return error_set(err, "%s is from a newer railcheck; upgrade this one", name);
    if (!json_is_array(json_object_get(report, "nodes")) || !json_object_get(campaign, "id"))
        return error_set(err, "%s is not a campaign's report; make one with --format json", name);
    if (id < 1 || id > INT_MAX)
        r->status = error_set(&r->err, "campaign: id: not a whole number, such as 7");
    if (r->status < 0)
        return error_set(err, "%s is not as railcheck writes a report: %s", name, r->err.text);
    r->summary->campaign = (int)id;
    if (json_is_object(json_object_get(campaign, "options")))
        r->summary->options = json_incref(json_object_get(campaign, "options"));
    for (size_t i = 0; i < json_array_size(pairs); i++)
        take_pair(r->summary, json_array_get(pairs, i));
    return 0;
}

int report_file_read(const char *path, struct fleet_summary *out, struct error *err)
{
    struct reader reader = {out};
    json_t *report;
    int status;

    *out = (struct fleet_summary){.file = xstrdup(user_file_name(path))};
    if (json_stream_read(path, &report_keys, take_item, &reader, &report, err) < 0)
        return -1;
    status = take_rest(&reader, report, out->file, err);
    json_decref(report);
    return status;
}
