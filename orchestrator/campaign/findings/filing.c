#include "campaign/findings/filing.h"

#include <math.h>
#include <stdlib.h>

#include "campaign/evidence/gates.h"
#include "campaign/evidence/past.h"
#include "campaign/findings/part_numbers.h"

struct findings *filing_create(const struct evidence *e)
{
    struct findings *f = xcalloc(1, sizeof *f);

    *f = (struct findings){e,      e->settings,   NULL,
                           e->out, e->out->arena, xcalloc(e->node_count, sizeof *f->nodes)};
    for (size_t i = 0; i < e->node_count; i++)
        f->nodes[i].condemned = f->nodes[i].accused = NODE_GOOD;
    return f;
}

void filing_destroy(struct findings *f)
{
    for (size_t n = 0; n < f->e->node_count; n++) {
        for (size_t i = 0; f->nodes[n].ports && i < f->e->nodes[n].of->port_count; i++)
            free(f->nodes[n].ports[i].watched);
        free(f->nodes[n].ports);
    }
    free(f->nodes);
    free(f);
}

/* Those that show a check to work. */
static unsigned tests_of(enum check check)
{
    return check == CHECK_RDMA ? 1u << TEST_READ | 1u << TEST_WRITE : check_tests(check);
}

void filing_name_end(const struct findings *f, struct finding *finding, const struct end *end)
{
    finding_add_part(finding, end->node, end->port);
    finding->demand.check = end_lane(f->e, end)->check;
    finding->demand.tests |= tests_of(finding->demand.check);
}

/* How many rails of its job were slow together, and so may share a bottleneck. */
static int count_slow_together(const struct evidence *e, const struct result *result)
{
    size_t at = result->place;
    int count = 0;

    while (at && e->results[at - 1]->job == result->job)
        at--;
    for (; at < e->result_count && e->results[at]->job == result->job; at++)
        count += (e->results[at]->failed & ASPECTS_SLOW) != 0;
    return count;
}

void filing_demand(const struct findings *f, struct finding *finding, const struct result *result)
{
    struct demand *demand = &finding->demand;
    bool rdma = end_is_rdma(f->e, result->ends[0]);
    unsigned slow = result->failed & ASPECTS_SLOW,
             both_ways = aspect_of(RATED_BOTH_WAYS, 0) | aspect_of(RATED_BOTH_WAYS, 1);
    enum rated rated = slow && !(slow & ~both_ways) ? RATED_BOTH_WAYS
                       : rdma && !(slow & (aspect_of(RATED_WRITE, 0) | aspect_of(RATED_WRITE, 1)))
                           ? RATED_READ
                           : RATED_WRITE;
    int load = slow && rdma ? count_slow_together(f->e, result) : 0;

    if (rdma || check_rows[end_lane(f->e, result->ends[0])->check].traffic == TRAFFIC_STREAM)
        demand->gate_gbps =
            fmax(demand->gate_gbps, gates_highest(gates_of(f->e, result, rated, SIDE_EITHER)));
    demand->tests |= (unsigned)(rated == RATED_BOTH_WAYS) << TEST_BOTH_WAYS;
    demand->load = load > demand->load ? load : demand->load;
    demand->soak |= result->soak;
    if (result->failed & ASPECT_LATENCY) {
        demand->tests |= 1u << TEST_LATENCY;
        demand->limit_us =
            result->over_limit ? f->settings->max_latency_us : gates_latency_us(f->e, result->far);
    }
}

/* Gives a finding that has no parts yet those that its node and HCA name. */
static void complete(const struct findings *f, struct finding *finding)
{
    if (finding->kind == FINDING_TOOL && finding->demand.check == CHECK_LINKS)
        finding->demand.check = CHECK_TOOLS;
    /* A fault against the peers may stand in for one against --expect, and a warning cannot. */
    if (finding->kind == FINDING_MISMATCH && finding->severity == SEVERITY_WARNING &&
        !finding->demand.subject)
        finding->demand.subject = "";
    if (!finding->demand.tests)
        finding->demand.tests = tests_of(finding->demand.check);
    if (finding->node != NONE && !finding->part_count)
        finding_add_part(finding, finding->node,
                         part_numbers_port_of(f->e->nodes[finding->node].of, finding));
    part_numbers_add(f->arena, f->e->fleet, finding);
}

static bool is_own_fault(const struct finding *finding)
{
    return finding_node_status(finding->kind, finding->severity, HARM_CERTAIN) == NODE_BAD;
}

static void worsen(enum node_status *status, const struct finding *finding)
{
    enum node_status now = finding_node_status(finding->kind, finding->severity, finding->harm);

    *status = now > *status ? now : *status;
}

void filing_note_of_partners(struct findings *f, const struct finding *finding)
{
    const char *hca = finding->hca ? arena_text(f->arena, "%s ", finding->hca) : "";

    if (finding->node == NONE) {
        output_minor_note(f->out,
                          arena_text(f->arena, "among the partners, %s%s", hca, finding->message));
        return;
    }
    f->nodes[finding->node].unjudged_fault |= is_own_fault(finding);
    output_minor_note(f->out, arena_text(f->arena, "partner %s was not judged, but %s%s%s",
                                         node_id(f->e, finding->node), *hca ? "its " : "", hca,
                                         finding->message));
}

void filing_add(struct findings *f, struct finding *finding)
{
    size_t place = finding->node;
    struct node_marks *node = place == NONE ? NULL : &f->nodes[place];

    if (node_is_partner(f->e, place)) {
        filing_note_of_partners(f, finding);
        return;
    }
    if (node && node_is_spare(f->e, place) && !(f->plan && f->plan->nodes[place].last_round)) {
        if (finding->severity == SEVERITY_FAULT && !node->unjudged_fault)
            output_note(f->out, "%s is outside this rerun, and now has a fault: %s%s%s",
                        node_id(f->e, place), finding->hca ? finding->hca : "",
                        finding->hca ? " " : "", finding->message);
        node->unjudged_fault |= is_own_fault(finding);
        return;
    }
    if (node)
        worsen(&node->condemned, finding);
    if (node && finding->harm == HARM_UNKNOWN)
        filing_leave_untested(f, place, "a check that --checks names could not be made");
    complete(f, finding);
    output_record(f->out, (struct record){RECORD_FINDING, .finding = finding});
}

void filing_add_verdict(struct findings *f, struct finding *finding)
{
    if (node_is_partner(f->e, finding->node)) {
        if (f->progress != PROGRESS_RUNNING)
            filing_note_of_partners(f, finding);
        return;
    }
    if (finding->node != NONE)
        worsen(&f->nodes[finding->node].accused, finding);
    if (finding->peer != NONE)
        worsen(&f->nodes[finding->peer].accused, finding);
    complete(f, finding);
    output_record(f->out, (struct record){RECORD_VERDICT, .finding = finding});
}

void filing_accuse_port(const struct findings *f, const struct end *end, enum hca_status status)
{
    struct port_marks *port = end->port == NONE ? NULL : &f->nodes[end->node].ports[end->port];

    if (port && port->accused < status)
        port->accused = status;
}

/* An end that passes with others is still no spare for a failure of its own. */
static bool is_above_suspicion(const struct end *end)
{
    for (size_t i = 0; end->verdict.failed & ASPECT_CORRUPT && i < end->result_count; i++)
        if (end->results[i]->failed & ASPECT_CORRUPT && end->results[i]->account != ACCOUNT_END)
            return false;
    return end_is_clear(end) && !end->verdict.on_path;
}

enum severity filing_severity(const struct findings *f, const struct end *end, enum trouble trouble)
{
    const struct result *last_straw = plan_of_end(f->plan, end)->last_straw;

    if (!end_is_rdma(f->e, end) || !trouble_may_be_retried(f->settings, trouble) ||
        (last_straw &&
         past_together(end, result_partner(last_straw, end), last_straw->failed).failures))
        return SEVERITY_FAULT;
    return severity_with_spares(f->settings, node_count_rails(f->e, end->node, is_above_suspicion));
}
