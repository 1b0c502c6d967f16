#include "report/junit_cases.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/hostlist.h"
#include "common/number_text.h"
#include "common/string_map.h"
#include "protocol/tools.h"
#include "report/describe.h"

enum {
    NAMES_WIDTH = 200
};

/* What the nodes showed of one check, tool or rail. */
struct case_results {
    const char *name;
    size_t passed; /* nodes */
    const char *last_passed;
    struct strings open;  /* nodes on which it should have passed, and did not */
    const char *why_open; /* of the first of those */
    const char *why_idle; /* why it does not apply to some node */
    struct mentions findings;
};

struct case_results_list {
    struct case_results *items;
    size_t count;
    struct string_map places;
};

struct fleet_results {
    const struct campaign_rows *rows;
    struct pool *texts; /* of tools, which are read node by node */
    struct case_results checks[CHECK_COUNT];
    struct case_results_list tools;
    struct case_results_list rails;
    struct strings unmeasured; /* judged nodes that the campaign did not get through */
};

bool finding_fails(const struct campaign_row *campaign, const struct finding_row *finding)
{
    /* With no fault, it was --fail-on warning that failed it. */
    return campaign->status != CAMPAIGN_PASS &&
           (finding->severity == SEVERITY_FAULT ||
            (campaign->status == CAMPAIGN_FAIL && !campaign->faults));
}

bool node_is_excluded(const struct campaign_rows *rows, const struct node_row *node)
{
    for (size_t i = 0; i < rows->obeyed_count; i++)
        if (!rows->obeyed[i].hca && text_equal(rows->obeyed[i].node, node->id))
            return true;
    return false;
}

static struct case_results *find_results(const struct case_results_list *all, const char *name)
{
    size_t place = name ? string_map_get(&all->places, name, all->count) : all->count;

    return place < all->count ? &all->items[place] : NULL;
}

static struct case_results *results_of(struct case_results_list *all, const char *name)
{
    struct case_results *results = find_results(all, name);

    if (results)
        return results;
    string_map_set(&all->places, name, all->count);
    results = APPEND(all->items, all->count);
    results->name = name;
    return results;
}

/* A node's results come together, so a repeat is always of the last. */
static void add_pass(struct case_results *results, const char *id)
{
    results->passed += results->last_passed != id;
    results->last_passed = id;
}

static void add_open(struct case_results *results, const char *id, const char *why)
{
    if (results->open.count == 0)
        results->why_open = why;
    if (results->open.count == 0 || !text_equal(results->open.items[results->open.count - 1], id))
        strings_add(&results->open, id);
}

static void add_finding(struct case_results *results, const struct finding_row *finding)
{
    struct mentions *all = results ? &results->findings : NULL;

    if (all && (all->count == 0 || all->items[all->count - 1].finding != finding))
        *APPEND(all->items, all->count) = (struct mention){finding->node, finding};
}

static void count_tool(struct fleet_results *s, const char *id, const struct tool_row *tool)
{
    struct case_results *own = results_of(&s->tools, pool_text(s->texts, tool->name)),
                        *check = &s->checks[CHECK_TOOLS];
    int status = names_find(tool_status_names, tool->status);
    int reason = tool->reason ? names_find(tool_reason_names, tool->reason) : TOOL_NO_REASON;
    const char *why = status == TOOL_PASS
                          ? NULL
                          : pool_text(s->texts, tool->detail ? tool->detail : tool->reason);

    if (status == TOOL_PASS) {
        add_pass(own, id);
        add_pass(check, id);
    } else if (reason == TOOL_NOT_INSTALLED) {
        add_open(own, id, "not installed");
    } else if (status != TOOL_SKIPPED || reason >= TOOL_NEEDS_ROOT) {
        add_open(own, id, why);
        add_open(check, id, why);
    } else {
        own->why_idle = why;
    }
}

static void count_hca(struct fleet_results *s, const char *id, const struct hca_row *hca)
{
    struct case_results *rail = results_of(&s->rails, hca->rail);
    const char *why = hca->reason ? hca->reason : hca_status_names[hca->status];

    if (hca->status == HCA_UNUSED || hca->status == HCA_EXCLUDED)
        rail->why_idle = why;
    else if (hca->status == HCA_GOOD)
        add_pass(rail, id);
    else
        add_open(rail, id, why);
}

static void count_node(struct fleet_results *s, const struct node_row *node)
{
    if (node->status == NODE_UNTESTED || node->status == NODE_UNREACHABLE) {
        if (node_is_excluded(s->rows, node))
            return;
        strings_add(&s->unmeasured, node->id);
    }
    for (size_t i = 0; i < node->tool_count; i++)
        count_tool(s, node->id, &node->tools[i]);
    for (size_t i = 0; i < node->hca_count; i++)
        if (node->hcas[i].rail)
            count_hca(s, node->id, &node->hcas[i]);
    add_pass(&s->checks[CHECK_LINKS], node->id);
}

static bool is_word_letter(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

static bool has_word(const char *text, const char *word)
{
    for (const char *at = text; at && word && *word && (at = strstr(at, word)); at++)
        if ((at == text || !is_word_letter(at[-1])) && !is_word_letter(at[strlen(word)]))
            return true;
    return false;
}

static bool names_check(const char *message, enum check check)
{
    const struct check_row *row = &check_rows[check];
    bool named = has_word(message, check_names[check]) || has_word(message, row->alias);

    for (size_t i = 0; i < COUNT_OF(row->programs); i++)
        named |= has_word(message, row->programs[i]);
    return named;
}

/* A finding on any check over the network but `rdma` names it, or its program or test. */
static enum check check_of(const struct finding_row *finding)
{
    enum finding_topic topic = finding_kind_rows[finding->kind].topic;

    if (topic == TOPIC_ABSENCE)
        return CHECK_COUNT;
    if (topic == TOPIC_LINKS)
        return CHECK_LINKS;
    for (enum check check = CHECK_COUNT; check-- > 0;)
        if (check_needs_partner(check) && names_check(finding->message, check))
            return check;
    if (finding->kind == FINDING_TOOL)
        return CHECK_TOOLS;
    return finding->kind == FINDING_NOT_READY ? CHECK_LINKS : CHECK_RDMA;
}

/* Returns the check that it belongs to, or CHECK_COUNT for none. */
static enum check file_under_tools(struct fleet_results *s, const struct finding_row *finding)
{
    enum check check = check_of(finding);

    if (finding->kind != FINDING_TOOL && finding->kind != FINDING_MISMATCH)
        return check;
    for (size_t i = 0; i < s->tools.count; i++) {
        if (has_word(finding->message, s->tools.items[i].name)) {
            add_finding(&s->tools.items[i], finding);
            check = CHECK_TOOLS;
        }
    }
    return check;
}

static const struct summary_row *summary_of_rail(const struct campaign_rows *rows, const char *rail)
{
    for (size_t i = 0; i < rows->summary_count; i++)
        if (text_equal(rows->summary[i].rail, rail))
            return &rows->summary[i];
    return NULL;
}

/* One that names no HCA is of those that it left in doubt. */
static void file_under_rails(struct fleet_results *s, const struct finding_row *finding,
                             const struct node_row *node, enum check check)
{
    bool by_name = !node || finding->kind == FINDING_MISSING; /* It names the rail itself. */

    if (by_name && finding->hca)
        add_finding(find_results(&s->rails, finding->hca), finding);
    for (size_t i = 0; !node && !finding->hca && check == CHECK_RDMA && i < s->rails.count; i++) {
        const struct summary_row *sum = summary_of_rail(s->rows, s->rails.items[i].name);

        if (sum && sum->failed)
            add_finding(&s->rails.items[i], finding);
    }
    for (size_t i = 0; !by_name && i < node->hca_count; i++) {
        const struct hca_row *hca = &node->hcas[i];

        if (finding->hca
                ? text_equal(finding->hca, hca->label) || text_equal(finding->hca, hca->name)
                : check == CHECK_RDMA && hca->status >= HCA_SUSPECT)
            add_finding(find_results(&s->rails, hca->rail), finding);
    }
}

static void file_findings(struct fleet_results *s)
{
    const struct campaign_rows *rows = s->rows;
    struct string_map places = {0};

    for (size_t i = 0; i < rows->node_count; i++)
        string_map_set(&places, rows->nodes[i].id, i);
    for (size_t i = 0; i < rows->finding_count; i++) {
        const struct finding_row *finding = &rows->findings[i];
        size_t place = finding->node ? string_map_get(&places, finding->node, SIZE_MAX) : SIZE_MAX;
        enum check check = file_under_tools(s, finding);

        if (check == CHECK_COUNT)
            continue;
        add_finding(&s->checks[check], finding);
        if (check != CHECK_TOOLS)
            file_under_rails(s, finding, place == SIZE_MAX ? NULL : &rows->nodes[place], check);
    }
    string_map_free(&places);
}

static char *describe_open(const char *words, struct strings *nodes, const char *why)
{
    char *names = hostlist_fold(nodes, NAMES_WIDTH);
    char *text = xasprintf("%s %s%s%s", words, names, why ? ": " : "", why ? why : "");

    free(names);
    return text;
}

/* `measured` says what passed, and is NULL if nothing did. It takes over that and the results. */
static void add_case(struct fleet_results *s, struct fleet_cases *out, const char *class,
                     struct case_results *results, char *measured)
{
    struct fleet_case *made = APPEND(out->items, out->count);

    *made = (struct fleet_case){class, results->name, RESULT_SKIPPED, NULL, results->findings};
    if (results->findings.count &&
        finding_fails(&s->rows->campaign, results->findings.items[0].finding)) {
        made->result = RESULT_FAILURE;
    } else if (results->open.count) {
        made->account = describe_open("did not pass on", &results->open, results->why_open);
    } else if (!measured) {
        made->account = xstrdup(results->why_idle ? results->why_idle : "was not measured");
    } else if (s->unmeasured.count) {
        made->account = describe_open("was not measured on", &s->unmeasured, NULL);
    } else {
        made->result = RESULT_PASS;
        made->account = xstrdup(measured);
    }
    free(measured);
    strings_free(&results->open);
}

static char *describe_passes(const struct case_results *results)
{
    return results->passed ? xasprintf("passed on %s", counted(results->passed, "node").text)
                           : NULL;
}

/* Of one rail, or with NULL of all. */
static char *describe_measurements(const struct campaign_rows *rows, enum check check,
                                   const char *rail)
{
    struct summary_row sum = {.least_gbps = NAN, .most_gbps = NAN};
    struct buffer text = {0};

    for (const struct summary_row *row = rows->summary;
         row && row < rows->summary + rows->summary_count; row++) {
        if (!text_equal(row->check, check_names[check]) || (rail && !text_equal(row->rail, rail)))
            continue;
        sum.passed += row->passed;
        sum.failed += row->failed;
        sum.least_gbps = fmin(sum.least_gbps, row->least_gbps);
        sum.most_gbps = fmax(sum.most_gbps, row->most_gbps);
    }
    if (!sum.passed)
        return NULL;
    buffer_printf(&text, "%s passed", counted((size_t)sum.passed, "measurement").text);
    if (isfinite(sum.least_gbps))
        buffer_printf(&text, " at %s to %s Gb/s", figure(sum.least_gbps).text,
                      figure(sum.most_gbps).text);
    if (sum.failed)
        buffer_printf(&text, ", and %d failed", sum.failed);
    return buffer_take(&text);
}

static void add_check(struct fleet_results *s, struct fleet_cases *out, enum check check)
{
    struct case_results *results = &s->checks[check];
    bool wanted = describe_wanted(s->rows, check);
    char *measured = NULL;

    results->name = check_names[check];
    results->why_idle = wanted ? NULL : "was not among the checks";
    if (check_needs_partner(check))
        measured = describe_measurements(s->rows, check, NULL);
    else if (wanted || check == CHECK_TOOLS)
        measured = describe_passes(results);
    add_case(s, out, "railcheck.checks", results, measured);
}

static int compare_names(const void *a, const void *b)
{
    return text_compare_natural(((const struct case_results *)a)->name,
                                ((const struct case_results *)b)->name);
}

static void free_results(struct case_results_list *all)
{
    free(all->items);
    string_map_free(&all->places);
}

int fleet_cases_read(struct db *db, const struct campaign_rows *rows, struct fleet_cases *out,
                     struct error *err)
{
    struct fleet_results s = {rows, &out->texts};
    int status = 0;

    *out = (struct fleet_cases){0};
    for (size_t i = 0; status == 0 && i < rows->node_count; i++) {
        struct node_row node = rows->nodes[i];

        status = query_add_tools(db, rows->campaign.id, false, &node, err);
        if (!node.partner)
            count_node(&s, &node);
        query_free_tools(&node);
    }
    file_findings(&s);
    array_sort(s.rails.items, s.rails.count, sizeof *s.rails.items, compare_names);
    for (enum check check = 0; check < CHECK_COUNT; check++)
        add_check(&s, out, check);
    for (size_t i = 0; i < s.tools.count; i++)
        add_case(&s, out, "railcheck.tools", &s.tools.items[i], describe_passes(&s.tools.items[i]));
    for (size_t i = 0; i < s.rails.count; i++)
        add_case(&s, out, "railcheck.rails", &s.rails.items[i],
                 s.rails.items[i].passed
                     ? describe_measurements(rows, CHECK_RDMA, s.rails.items[i].name)
                     : NULL);
    free_results(&s.tools);
    free_results(&s.rails);
    strings_free(&s.unmeasured);
    return status;
}

void fleet_cases_free(struct fleet_cases *cases)
{
    for (size_t i = 0; i < cases->count; i++) {
        free(cases->items[i].account);
        free(cases->items[i].findings.items);
    }
    free(cases->items);
    pool_free(&cases->texts);
}
