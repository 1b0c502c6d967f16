#include "report/junit.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "report/ceilings.h"
#include "report/describe.h"
#include "report/junit_cases.h"
#include "report/markup.h"

enum {
    FINDINGS_SHOWN = 20, /* in a case of the whole fleet */
};

static const char *const elements[RESULT_COUNT] = {NULL, "failure", "error", "skipped"};
static const enum result campaign_results[] = {[CAMPAIGN_INCOMPLETE] = RESULT_ERROR,
                                               [CAMPAIGN_PASS] = RESULT_PASS,
                                               [CAMPAIGN_FAIL] = RESULT_FAILURE};

struct suite {
    FILE *out;
    const struct campaign_rows *rows;
    struct mentions mentions;
    struct fleet_cases cases;
};

/* The cases agree with the exit status: none is red in a campaign that passed. */
static enum result judge(const struct suite *suite, const struct node_row *node)
{
    struct mentions own = mentions_of(&suite->mentions, node->id);
    const struct campaign_row *campaign = &suite->rows->campaign;
    bool measured = node->status != NODE_UNTESTED && node->status != NODE_UNREACHABLE;
    bool fault =
        node->status == NODE_BAD || (own.count && own.items[0].finding->severity == SEVERITY_FAULT);

    if (node->partner || (!measured && node_is_excluded(suite->rows, node)))
        return RESULT_SKIPPED;
    if (campaign->status == CAMPAIGN_PASS)
        return measured ? RESULT_PASS : RESULT_SKIPPED;
    if (fault)
        return RESULT_FAILURE;
    if (!measured)
        return RESULT_ERROR;
    return own.count && finding_fails(campaign, own.items[0].finding) ? RESULT_FAILURE
                                                                      : RESULT_PASS;
}

static void write_findings(FILE *out, struct mentions findings)
{
    for (size_t i = 0; i < findings.count; i++) {
        const struct finding_row *f = findings.items[i].finding;

        markup(out, "%s %s: ", severity_names[f->severity], finding_kind_names[f->kind]);
        markup_take(out, "", describe_subject(f->kind, f->node, f->peer, f->hca), "  ");
        markup(out, "%s\n", f->message);
        for (size_t j = 0; j < f->evidence.count; j++)
            markup(out, "  %s\n", f->evidence.items[j]);
        markup(out, "  next: %s\n", f->advice);
    }
}

/* Takes over `message`. */
static void write_result(FILE *out, enum result result, const char *type, char *message,
                         struct mentions findings)
{
    if (result == RESULT_SKIPPED)
        markup(out, "      <skipped message=\"%s\"/>\n", message);
    if (result == RESULT_FAILURE || result == RESULT_ERROR) {
        markup(out, "      <%s type=\"%s\" message=\"%s\">", elements[result], type, message);
        write_findings(out, findings);
        markup(out, "</%s>\n", elements[result]);
    }
    free(message);
}

static char *explain(const struct node_row *node, struct mentions own)
{
    const struct finding_row *first = own.count ? own.items[0].finding : NULL;

    if (node->partner)
        return xstrdup("served as a partner, and was not judged");
    if (first)
        return xasprintf("%s%s%s", first->hca ? first->hca : "", first->hca ? " " : "",
                         first->message);
    return xstrdup(node->reason ? node->reason : node_status_names[node->status]);
}

static void write_node(const struct suite *suite, const struct node_row *node)
{
    struct mentions own = mentions_of(&suite->mentions, node->id);
    enum result result = judge(suite, node);
    const char *type =
        own.count ? finding_kind_names[own.items[0].finding->kind] : describe_status(node);

    markup(suite->out, "    <testcase classname=\"railcheck.nodes\" name=\"%s\" time=\"0\">\n",
           node->id);
    write_result(suite->out, result, type, explain(node, own), own);
    if (own.count && (result == RESULT_PASS || result == RESULT_SKIPPED)) {
        markup(suite->out, "      <system-out>");
        write_findings(suite->out, own);
        markup(suite->out, "</system-out>\n");
    }
    markup(suite->out, "    </testcase>\n");
}

static void write_first_findings(FILE *out, struct mentions all)
{
    write_findings(out, (struct mentions){all.items, MIN(all.count, FINDINGS_SHOWN)});
    if (all.count > FINDINGS_SHOWN)
        markup(out, "and %zu more, in the cases of their nodes\n", all.count - FINDINGS_SHOWN);
}

static void write_failure(FILE *out, struct mentions findings)
{
    const struct finding_row *f = findings.items[0].finding;

    markup(out, "      <failure type=\"%s\" message=\"", finding_kind_names[f->kind]);
    if (findings.count > 1)
        markup(out, "%zu findings, such as ", findings.count);
    markup_take(out, "", describe_subject(f->kind, f->node, f->peer, f->hca), " ");
    markup(out, "%s\">", f->message);
    write_first_findings(out, findings);
    markup(out, "</failure>\n");
}

static void write_fleet_case(FILE *out, const struct fleet_case *it)
{
    markup(out, "    <testcase classname=\"%s\" name=\"%s\" time=\"0\">\n", it->class, it->name);
    if (it->result == RESULT_SKIPPED)
        markup(out, "      <skipped message=\"%s\"/>\n", it->account);
    if (it->result == RESULT_FAILURE) {
        write_failure(out, it->findings);
    } else if (it->result == RESULT_PASS || it->findings.count) {
        markup(out, "      <system-out>%s\n", it->account);
        write_first_findings(out, it->findings);
        markup(out, "</system-out>\n");
    }
    markup(out, "    </testcase>\n");
}

static void write_ceilings(FILE *out, const struct campaign_rows *rows)
{
    struct strings lines = {0};

    ceilings_describe(rows, SIZE_MAX, SIZE_MAX, &lines);
    for (size_t i = 0; i < lines.count; i++)
        markup(out, "ceiling: %s\n", lines.items[i]);
    strings_free(&lines);
}

static void write_account(FILE *out, const struct campaign_rows *rows)
{
    markup_take(out, "", describe_verdict(rows), "\n");
    for (size_t i = 0; i < rows->followup_count; i++) {
        markup(out, "%s: ", followup_outcome_names[rows->followups[i].outcome]);
        markup_take(out, "", describe_followup(&rows->followups[i]), "\n");
    }
    for (size_t i = 0; i < rows->obeyed_count; i++)
        markup_take(out, "excluded: ", describe_obeyed(&rows->obeyed[i]), "\n");
    write_ceilings(out, rows);
    for (size_t i = 0; i < rows->slowest_count; i++)
        markup_take(out, "slowest: ", describe_slow(&rows->slowest[i]), "\n");
    if (rows->notes.count)
        markup(out, NOTES_HEADING ":\n");
    for (size_t i = 0; i < rows->notes.count; i++)
        markup(out, "- %s\n", rows->notes.items[i]);
}

static int seconds_of(const struct campaign_row *campaign)
{
    return campaign->seconds > 0 ? campaign->seconds : 0;
}

static void write_verdict(const struct suite *suite)
{
    const struct campaign_row *campaign = &suite->rows->campaign;
    enum result result = campaign_results[campaign->status];
    struct mentions fabric = mentions_of(&suite->mentions, NULL);

    markup(suite->out,
           "    <testcase classname=\"railcheck.campaign\" name=\"verdict\" time=\"%d\">\n",
           seconds_of(campaign));
    write_result(suite->out, result, campaign_status_names[campaign->status],
                 describe_verdict(suite->rows), fabric);
    markup(suite->out, "      <system-out>");
    write_account(suite->out, suite->rows);
    if (result == RESULT_PASS)
        write_findings(suite->out, fabric);
    markup(suite->out, "</system-out>\n    </testcase>\n");
}

static void write_head(const struct suite *suite)
{
    const struct campaign_rows *rows = suite->rows;
    size_t counts[RESULT_COUNT] = {0};
    /* Ant's timestamps have no zone. */
    char *started = xstrndup(rows->campaign.started, strcspn(rows->campaign.started, "Z"));

    counts[campaign_results[rows->campaign.status]]++;
    for (size_t i = 0; i < rows->node_count; i++)
        counts[judge(suite, &rows->nodes[i])]++;
    for (size_t i = 0; i < suite->cases.count; i++)
        counts[suite->cases.items[i].result]++;
    markup(suite->out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    for (int outer = 1; outer >= 0; outer--) {
        fputs(outer ? "<testsuites" : ">\n  <testsuite", suite->out);
        markup(suite->out,
               " name=\"railcheck\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" time=\"%d\"",
               rows->node_count + suite->cases.count + 1, counts[RESULT_FAILURE],
               counts[RESULT_ERROR], seconds_of(&rows->campaign));
    }
    markup(suite->out,
           " skipped=\"%zu\" timestamp=\"%s\">\n    <properties>\n"
           "      <property name=\"campaign\" value=\"%d\"/>\n    </properties>\n",
           counts[RESULT_SKIPPED], started, rows->campaign.id);
    free(started);
}

static void write_suite(const struct suite *suite)
{
    write_head(suite);
    write_verdict(suite);
    for (size_t i = 0; i < suite->cases.count; i++)
        write_fleet_case(suite->out, &suite->cases.items[i]);
    for (size_t i = 0; i < suite->rows->node_count; i++)
        write_node(suite, &suite->rows->nodes[i]);
    markup(suite->out, "  </testsuite>\n</testsuites>\n");
}

int junit_write_campaign(const struct report *report, const struct campaign_rows *rows,
                         struct error *err)
{
    struct suite suite = {report->out, rows, mentions_create(rows)};
    int status = fleet_cases_read(report->db, rows, &suite.cases, err);

    if (status == 0)
        write_suite(&suite);
    free(suite.mentions.items);
    fleet_cases_free(&suite.cases);
    return status;
}
