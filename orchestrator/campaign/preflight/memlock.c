#include "campaign/preflight/memlock.h"

#include <stdlib.h>

#include "campaign/preflight/expect.h"
#include "common/statistics.h"

enum {
    LEAST_BYTES = 1 << 20
};

#define ADVICE "raise the hard limit in /etc/security/limits.d, and LimitMEMLOCK in sshd's unit"

static const char *in_words(struct preflight *p, double bytes)
{
    return bytes >= 0x1p61 ? "unlimited" : arena_text(p->arena, "%.0f KiB", bytes / 1024);
}

static struct finding *describe(struct preflight *p, size_t node, enum finding_kind kind,
                                enum severity severity, const char *remark)
{
    int64_t own = p->fleet->nodes[node].report->facts.memlock_bytes;
    struct finding *finding = finding_make(p->arena, kind, severity, node, NULL,
                                           "memlock is %s, %s", in_words(p, (double)own), remark);

    finding->cause = CAUSE_MEMLOCK;
    return finding;
}

static void report_too_low(struct preflight *p, size_t node)
{
    struct finding *finding =
        describe(p, node, FINDING_NOT_READY, SEVERITY_FAULT, "too little for an RDMA job");

    finding->harm = HARM_POSSIBLE;
    strings_add(
        &finding->evidence,
        "that is the login's hard limit (ulimit -Hl); a scheduler may give its jobs another");
    finding_advise(finding, ADVICE);
    preflight_file(p, finding);
}

static void judge_node(struct preflight *p, size_t node, double usual_bytes)
{
    const struct node_facts *facts = &p->fleet->nodes[node].report->facts;
    int64_t own = facts->memlock_bytes, asked = p->settings->expect.memlock_bytes;
    int64_t wanted = asked > 0 ? asked : p->settings->baseline.memlock_bytes;
    bool binds =
        own != UNKNOWN && !facts->may_lock_any && facts->hca_count &&
        (settings_want(p->settings, CHECK_LINKS) || settings_want(p->settings, CHECK_RDMA));
    struct node_result *result = &p->nodes[node];
    struct finding *finding;

    result->lacks_memlock = binds && own < LEAST_BYTES;
    for (size_t i = 0; result->lacks_memlock && i < p->fleet->nodes[node].port_count; i++)
        if (result->ports[i].use == USE_BROKEN)
            result->ports[i].use = USE_UNTESTABLE;
    if (wanted > 0 && own == UNKNOWN) {
        preflight_leave_unreadable(p, node);
    } else if (wanted > 0 && own < wanted && !p->fleet->roster->nodes[node].partner) {
        finding = describe(p, node, FINDING_MISMATCH, SEVERITY_FAULT,
                           arena_text(p->arena, "not %s", in_words(p, (double)wanted)));
        expect_file(p, finding, "memlock", asked > 0, ADVICE);
    } else if (result->lacks_memlock) {
        report_too_low(p, node);
    } else if (binds && (double)own < usual_bytes / 2) { /* systemd derives one from the RAM. */
        finding =
            describe(p, node, FINDING_MISMATCH, SEVERITY_WARNING,
                     arena_text(p->arena, "where similar nodes have %s", in_words(p, usual_bytes)));
        strings_add(&finding->evidence, "that is the login's hard limit (ulimit -Hl)");
        finding_advise(finding, ADVICE);
        preflight_file(p, finding);
    }
}

void memlock_judge(struct preflight *p)
{
    const struct fleet *fleet = p->fleet;
    struct {
        double *bytes;
        size_t count;
        double median;
    } *kinds = xcalloc(fleet->kind_count, sizeof *kinds);

    for (const struct fleet_node *n = fleet->nodes; n < END_OF(fleet->nodes, fleet->node_count);
         n++)
        if (n->present && n->report->facts.memlock_bytes != UNKNOWN)
            *APPEND(kinds[n->kind].bytes, kinds[n->kind].count) =
                (double)n->report->facts.memlock_bytes;
    for (size_t k = 0; k < fleet->kind_count; k++) {
        kinds[k].median = statistics_median(kinds[k].bytes, kinds[k].count);
        free(kinds[k].bytes);
    }
    for (size_t n = 0; n < fleet->node_count; n++)
        if (fleet->nodes[n].present)
            judge_node(p, n, kinds[fleet->nodes[n].kind].median);
    free(kinds);
}
