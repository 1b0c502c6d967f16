/* The JSON report that --baseline names -> what its good nodes had. */
#include <math.h>
#include <stdlib.h>

#include "cli/options.h"
#include "inventory/textfile.h"
#include "model/statistics.h"
#include "protocol/file.h"
#include "report/json_writer.h"

enum {
    REPORT_BYTES_MAX = 256 << 20
};

static const char *text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static double number_at(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);

    return json_is_number(value) ? json_number_value(value) : NAN;
}

static void add_once(struct strings *list, const char *text)
{
    if (text && !strings_contain(list, text))
        strings_add(list, text);
}

static bool is_rail(const json_t *hca)
{
    return text_at(hca, "rail") && text_at(hca, "state") &&
           text_starts_with(text_at(hca, "state"), "ACTIVE");
}

static size_t count_rails(const json_t *node)
{
    const json_t *hcas = json_object_get(node, "hcas");
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(hcas); i++)
        count += is_rail(json_array_get(hcas, i));
    return count;
}

static bool passed_tool(const json_t *node, const char *name)
{
    const json_t *tools = json_object_get(node, "tools");

    for (size_t i = 0; i < json_array_size(tools); i++)
        if (text_equal(text_at(json_array_get(tools, i), "name"), name) &&
            text_equal(text_at(json_array_get(tools, i), "status"), "pass"))
            return true;
    return false;
}

static bool is_good(const json_t *node)
{
    return text_equal(text_at(node, "status"), "good");
}

static void take_versions(const json_t *node, struct baseline *out)
{
    const json_t *hcas = json_object_get(node, "hcas");

    add_once(&out->ofed, text_at(node, "ofed"));
    for (size_t i = 0; i < json_array_size(hcas); i++)
        if (is_rail(json_array_get(hcas, i)))
            add_once(&out->firmware, text_at(json_array_get(hcas, i), "firmware"));
}

static void take_tools(const json_t *nodes, const json_t *model, struct baseline *out)
{
    const json_t *tools = json_object_get(model, "tools");

    for (size_t t = 0; t < json_array_size(tools); t++) {
        const char *name = text_at(json_array_get(tools, t), "name");
        bool everywhere = true;

        for (size_t i = 0; everywhere && i < json_array_size(nodes); i++)
            everywhere =
                !is_good(json_array_get(nodes, i)) || passed_tool(json_array_get(nodes, i), name);
        if (everywhere)
            add_once(&out->tools, name);
    }
}

static double median_gbps(const json_t *pairs, const char *hca, enum test test)
{
    double *figures = NULL, median;
    size_t count = 0;

    for (size_t p = 0; p < json_array_size(pairs); p++) {
        const json_t *all = json_object_get(json_array_get(pairs, p), "measurements");

        for (size_t i = 0; i < json_array_size(all); i++) {
            const json_t *m = json_array_get(all, i);

            /* A loop within one node crosses no cable. */
            if (text_equal(text_at(m, "from_hca"), hca) &&
                !text_equal(text_at(m, "from"), text_at(m, "to")) &&
                text_equal(text_at(m, "test"), test_name(test)) &&
                text_equal(text_at(m, "status"), "pass") && number_at(m, "gbps") > 0)
                *APPEND(figures, count) = number_at(m, "gbps");
        }
    }
    median = statistics_median(figures, count);
    free(figures);
    return median;
}

static int compare_rails(const void *x, const void *y)
{
    const struct baseline_rail *a = x, *b = y;

    return statistics_compare(&b->link_gbps, &a->link_gbps);
}

static void take_rails(const json_t *model, const json_t *pairs, struct baseline *out)
{
    const json_t *hcas = json_object_get(model, "hcas");

    for (size_t i = 0; i < json_array_size(hcas); i++) {
        const json_t *hca = json_array_get(hcas, i);
        const char *label = text_at(hca, "label");

        if (is_rail(hca))
            *APPEND(out->rails, out->rail_count) = (struct baseline_rail){
                fmax(number_at(hca, "gbps"), 0), median_gbps(pairs, label, TEST_READ),
                median_gbps(pairs, label, TEST_WRITE)};
    }
    array_sort(out->rails, out->rail_count, sizeof *out->rails, compare_rails);
}

static int take_report(const char *path, const json_t *report, struct baseline *out,
                       struct error *err)
{
    const json_t *nodes = json_object_get(report, "nodes"), *model = NULL;
    const json_t *id = json_object_get(json_object_get(report, "campaign"), "id");

    if (!json_is_array(nodes) || !json_is_integer(id))
        return error_set(err, "%s is not a campaign's report; make one with --format json", path);
    if (number_at(report, "format") > JSON_FORMAT)
        return error_set(err, "%s is from a newer railcheck; upgrade this one", path);
    out->campaign = (int)json_integer_value(id);
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);

        if (!is_good(node))
            continue;
        take_versions(node, out);
        if (!model || count_rails(node) < count_rails(model))
            model = node;
    }
    if (!model || count_rails(model) == 0)
        return error_set(
            err,
            "%s has no good node with a rail; use the report of a healthy run without --passive",
            path);
    take_rails(model, json_object_get(report, "pairs"), out);
    take_tools(nodes, model, out);
    return 0;
}

/* A shell on Windows saves what it redirects as UTF-16, or with a byte order mark. */
static int read_text(const char *path, char **out, struct error *err)
{
    struct buffer bytes = {0};
    int status = file_read(path, REPORT_BYTES_MAX, &bytes, err);

    if (status == 0 && *buffer_text(&bytes) == '{' && buffer_text(&bytes)[1])
        *out = buffer_take(&bytes);
    else if (status == 0)
        status = textfile_read(path, out, err);
    buffer_free(&bytes);
    return status;
}

int baseline_read(const char *path, struct baseline *out, struct error *err)
{
    json_error_t why;
    json_t *report;
    char *text = NULL;
    int status;

    if (read_text(path, &text, err) < 0)
        return -1;
    report = json_loads(text, 0, &why);
    free(text);
    if (!report)
        return error_set(err, "%s:%d is not JSON (%s); make a report with --format json", path,
                         why.line, why.text);
    status = take_report(path, report, out, err);
    json_decref(report);
    return status;
}

void baseline_free(struct baseline *baseline)
{
    free(baseline->rails);
    strings_free(&baseline->firmware);
    strings_free(&baseline->ofed);
    strings_free(&baseline->tools);
    *baseline = (struct baseline){0};
}
