#include "report/prometheus.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "common/string_map.h"

#define BYTES_PER_GIGABIT (1e9 / 8)
/* Names and values in turn. */
#define LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The metric that is being written. */
struct metrics {
    FILE *out;
    struct strings samples; /* not yet written */
    bool headed;
};

static void add_label_value(struct buffer *line, const char *value)
{
    char *safe = text_printable(value ? value : "");

    for (const char *at = safe; *at; at++) {
        if (*at == '\\' || *at == '"')
            buffer_add(line, "\\", 1);
        buffer_add(line, at, 1);
    }
    free(safe);
}

/* What was not measured, a NAN, has no series. `labels` may be NULL. */
static void add(struct metrics *metrics, const char *const *labels, double value)
{
    struct buffer line = {0};

    if (!isfinite(value))
        return;
    for (size_t i = 0; labels && labels[i]; i += 2) {
        buffer_printf(&line, "%c%s=\"", i ? ',' : '{', labels[i]);
        add_label_value(&line, labels[i + 1]);
        buffer_printf(&line, "\"%s", labels[i + 2] ? "" : "}");
    }
    strings_addf(&metrics->samples, "%s %.12g", buffer_text(&line), value);
    buffer_free(&line);
}

/* Writes the samples that were added. A node may give two HCAs one name; one of them is kept. */
static void write_samples(struct metrics *metrics, const char *name, const char *help)
{
    struct strings *samples = &metrics->samples;

    strings_sort(samples);
    if (samples->count && !metrics->headed)
        fprintf(metrics->out, "# HELP railcheck_%s %s\n# TYPE railcheck_%s gauge\n", name, help,
                name);
    metrics->headed |= samples->count > 0;
    for (size_t i = 0; i < samples->count; i++) {
        const char *sample = samples->items[i];
        size_t series = (size_t)(strrchr(sample, ' ') - sample) + 1;

        if (i == 0 || strncmp(samples->items[i - 1], sample, series) != 0)
            fprintf(metrics->out, "railcheck_%s%s\n", name, sample);
    }
    strings_free(samples);
}

static void finish(struct metrics *metrics, const char *name, const char *help)
{
    write_samples(metrics, name, help);
    metrics->headed = false;
}

static void write_one(struct metrics *metrics, const char *name, double value, const char *help)
{
    add(metrics, NULL, value);
    finish(metrics, name, help);
}

static double seconds_since_1970(const char *time)
{
    struct tm parts = {0};

    return time && strptime(time, "%Y-%m-%dT%H:%M:%SZ", &parts) ? (double)timegm(&parts) : NAN;
}

static void write_verdict(struct metrics *m, const struct campaign_rows *rows)
{
    const struct campaign_row *campaign = &rows->campaign;

    for (enum campaign_status s = 0; campaign_status_names[s]; s++)
        add(m, LABELS("status", campaign_status_names[s]), s == campaign->status);
    finish(m, "campaign_status", "1 for the status that the campaign has.");
    write_one(m, "campaign_id", campaign->id, "The campaign's number.");
    write_one(m, "campaign_start_time_seconds", seconds_since_1970(campaign->started),
              "When the campaign started.");
    write_one(m, "campaign_end_time_seconds", seconds_since_1970(campaign->finished),
              "When the campaign ended.");
    write_one(m, "notes", (double)rows->notes.count, "Notes on what the campaign did not prove.");
    write_one(m, "standing_exclusions", (double)rows->obeyed_count,
              "Standing exclusions that the campaign obeyed.");
}

/* Counts of 0 are written too, so that an alert can tell them from a file that is missing. */
static void write_counts(struct metrics *m, const struct campaign_rows *rows)
{
    for (enum finding_kind kind = 0; finding_kind_names[kind]; kind++) {
        double counts[2] = {0};

        for (size_t i = 0; i < rows->finding_count; i++)
            counts[rows->findings[i].severity] += rows->findings[i].kind == kind;
        for (size_t s = 0; s < COUNT_OF(counts); s++)
            add(m, LABELS("kind", finding_kind_names[kind], "severity", severity_names[s]),
                counts[s]);
    }
    finish(m, "findings", "Findings, by kind and severity.");
    for (enum followup_outcome outcome = 0; outcome < FOLLOWUP_COUNT; outcome++) {
        double count = 0;

        for (size_t i = 0; i < rows->followup_count; i++)
            count += rows->followups[i].outcome == outcome;
        add(m, LABELS("outcome", followup_outcome_names[outcome]), count);
    }
    finish(m, "followups", "Findings of a rerun and its parent, by what became of them.");
}

/* What a fault that is still open makes of a node, if that campaign or an earlier one found it. */
static enum node_status open_status(const struct status_node *node, int campaign)
{
    for (size_t i = 0; node && i < node->finding_count; i++)
        if (node->findings[i].severity == SEVERITY_FAULT && node->findings[i].origin <= campaign &&
            (node->status == PRESENT_BAD || node->status == PRESENT_SUSPECT))
            return (enum node_status)node->status;
    return NODE_UNTESTED;
}

/* A file that is scraped night after night must not lose a bad node that was not tested. */
static void write_nodes(struct metrics *m, const struct campaign_rows *rows,
                        const struct fleet_status *now)
{
    double counts[NODE_BAD + 1] = {0}, partners = 0;
    struct string_map listed = {0};

    for (const struct node_row *n = rows->nodes; n < END_OF(rows->nodes, rows->node_count); n++) {
        enum node_status open = open_status(status_find(now, n->id), rows->campaign.id);
        enum node_status status = open > n->status ? open : n->status;
        bool partner = n->partner && open == NODE_UNTESTED;

        ++*(partner ? &partners : &counts[status]);
        add(m, LABELS("node", n->id, "status", partner ? "partner" : node_status_names[status]), 1);
        string_map_set(&listed, n->id, true);
    }
    for (size_t i = 0; i < now->node_count; i++) {
        enum node_status open = open_status(&now->nodes[i], rows->campaign.id);

        if (open == NODE_UNTESTED || string_map_get(&listed, now->nodes[i].id, false))
            continue;
        counts[open]++;
        add(m, LABELS("node", now->nodes[i].id, "status", node_status_names[open]), 1);
    }
    string_map_free(&listed);
    finish(m, "node_status", "1 for the status that a node has.");
    for (size_t s = 0; s < COUNT_OF(counts); s++)
        add(m, LABELS("status", node_status_names[s]), counts[s]);
    add(m, LABELS("status", "partner"), partners);
    finish(m, "nodes", "Nodes, by status.");
}

static const struct hca_metric {
    const char *name;
    const char *help;
    size_t offset; /* of its figure in struct hca_row */
    double scale;  /* 0 for the status, which is a label */
} hca_metrics[] = {
    {"hca_status", "1 for the status that an HCA has."},
    {"hca_bandwidth_bytes_per_second", "An HCA's best figure, in its weakest test and direction.",
     offsetof(struct hca_row, measured_gbps), BYTES_PER_GIGABIT},
    {"hca_bandwidth_ratio", "That figure against the median of similar HCAs.",
     offsetof(struct hca_row, ratio), 1},
    {"hca_ceiling_bytes_per_second",
     "The most that an HCA can carry with all of its node's rails loaded.",
     offsetof(struct hca_row, ceiling_gbps), BYTES_PER_GIGABIT},
    {"hca_floor_bytes_per_second", "An HCA that carries less has a fault.",
     offsetof(struct hca_row, floor_gbps), BYTES_PER_GIGABIT},
    {"hca_ceiling_ratio", "The share of its ceiling that an HCA reached.",
     offsetof(struct hca_row, share), 1},
};

static void add_hca(struct metrics *m, const struct hca_metric *metric, const char *node,
                    const struct hca_row *hca)
{
    double value;

    if (metric->scale == 0) {
        add(m, LABELS("node", node, "hca", hca->label, "status", hca_status_names[hca->status]), 1);
        return;
    }
    memcpy(&value, (const char *)hca + metric->offset, sizeof value);
    add(m, LABELS("node", node, "hca", hca->label), value * metric->scale);
}

static void write_hcas(struct metrics *m, const struct campaign_rows *rows)
{
    for (const struct hca_metric *metric = hca_metrics;
         metric < hca_metrics + COUNT_OF(hca_metrics); metric++) {
        for (const struct node_row *n = rows->nodes; n < END_OF(rows->nodes, rows->node_count);
             n++) {
            for (size_t i = 0; !n->partner && i < n->hca_count; i++)
                add_hca(m, metric, n->id, &n->hcas[i]);
            write_samples(m, metric->name, metric->help);
        }
        finish(m, metric->name, metric->help);
    }
}

int prometheus_write_campaign(const struct report *report, const struct campaign_rows *rows,
                              struct error *err)
{
    struct metrics metrics = {report->out};
    struct fleet_status now;
    int status = status_read(report->db, &now, err);

    if (status == 0) {
        write_verdict(&metrics, rows);
        write_counts(&metrics, rows);
        write_nodes(&metrics, rows, &now);
        write_hcas(&metrics, rows);
    }
    schema_free(&fleet_status_schema, &now);
    return status;
}

void prometheus_write_status(const struct fleet_status *status, FILE *out)
{
    struct metrics statuses = {out}, totals = {out}, times = {out};
    struct metrics findings = {out}, exclusions = {out};
    double counts[PRESENT_COUNT] = {0};

    for (const struct status_node *n = status->nodes; n < END_OF(status->nodes, status->node_count);
         n++) {
        counts[n->status]++;
        add(&statuses, LABELS("node", n->id, "status", present_status_names[n->status]), 1);
        add(&times, LABELS("node", n->id), seconds_since_1970(n->time));
        add(&findings, LABELS("node", n->id, "severity", "fault"), n->faults);
        add(&findings, LABELS("node", n->id, "severity", "warning"), n->warnings);
        add(&exclusions, LABELS("node", n->id), n->exclusions);
    }
    for (size_t s = 0; s < COUNT_OF(counts); s++)
        add(&totals, LABELS("status", present_status_names[s]), counts[s]);
    finish(&statuses, "node_status", "1 for the status that a node has.");
    finish(&totals, "nodes", "Nodes, by status.");
    finish(&times, "node_status_time_seconds", "When a campaign last gave a node its status.");
    finish(&findings, "node_open_findings", "A node's open findings, by severity.");
    finish(&exclusions, "node_exclusions", "The standing exclusions of a node and of its HCAs.");
}
