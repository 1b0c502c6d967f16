#include "campaign/findings/incidents.h"

#include "campaign/plan/attempts.h"

enum {
    LOG_LINES = 4
};

static const struct wording {
    enum finding_kind kind;
    enum cause cause;
    const char *message;
    const char *advice;
} symptoms[] =
    {
        /* The check's name follows each message. */
        [OUTCOME_NOT_READY] = {FINDING_NOT_READY, CAUSE_UNKNOWN, "cannot set up for",
                               "mend what the evidence names"},
        [OUTCOME_TOOL] = {FINDING_TOOL, CAUSE_UNKNOWN, "has a broken program for",
                          "run it there by hand, and reinstall it"},
        [OUTCOME_BLOCKED] = {FINDING_BLOCKED, CAUSE_FIREWALL, "has a firewall in the way of",
                             "open TCP between the nodes, or leave this check out of --checks"},
        [OUTCOME_LIMITED] = {FINDING_BLOCKED, CAUSE_LIMIT, "has a limit on its login in the way of",
                             "raise the limit that the evidence names, in the login's rc files or "
                             "in /etc/security/limits.d"},
        [OUTCOME_MISROUTED] = {FINDING_ROUTING, CAUSE_UNKNOWN,
                               "sends through other NICs than those under test in",
                               "check its routes, ip rule and ARP settings"},
},
  others[] = {
      [INCIDENT_LINK_ERRORS] = {FINDING_ERRORS, CAUSE_CABLE, "counts errors on its link",
                                "clean or replace its cable and transceivers"},
      [INCIDENT_LINK_DROP] = {FINDING_ERRORS, CAUSE_CABLE, "lost its link during the campaign",
                              "clean or replace its cable and transceivers"},
      [INCIDENT_PCIE_ERRORS] = {FINDING_ERRORS, CAUSE_PCIE, "counts errors on its PCIe link",
                                "see the AER lines of dmesg, and reseat the card and its riser"},
      [INCIDENT_IN_USE] = {FINDING_BUSY, CAUSE_UNKNOWN, "is in use, and was left alone",
                           "railcheck rerun once it is idle; --passive watches it without traffic, "
                           "and --force loads it anyway"},
      [INCIDENT_GIVEN_UP] =
          {FINDING_UNREACHABLE, CAUSE_UNKNOWN, "was given up, as its pairs did not finish",
           "check that --timeout leaves room for --duration; then the node's load"},
};

static struct finding *describe_symptom(const struct findings *f, const struct incident *incident)
{
    const struct wording *words = &symptoms[incident->outcome];
    enum check check = end_lane(f->e, incident->ends[0])->check;
    enum severity severity = words->kind == FINDING_BLOCKED ? SEVERITY_WARNING
                             : check == CHECK_RDMA && !incident->final
                                 ? node_severity(f->e, incident->node)
                                 : SEVERITY_FAULT;
    struct finding *finding =
        finding_make(f->arena, words->kind, severity, incident->node,
                     incident->end_count > 1 ? NULL : end_label(f->e, incident->ends[0]), "%s %s",
                     words->message, check_names[check]);

    /* A node can do its RDMA work without the programs of the other checks. */
    if (check != CHECK_RDMA && incident->outcome != OUTCOME_MISROUTED &&
        !settings_require(f->settings, check))
        finding->harm = HARM_POSSIBLE;
    for (size_t i = 0; i < incident->end_count; i++)
        filing_name_end(f, finding, incident->ends[i]);
    return finding;
}

static struct finding *describe_other(const struct findings *f, const struct incident *incident)
{
    const struct wording *words = &others[incident->kind];
    const char *hca =
        incident->port == NONE ? NULL : f->e->nodes[incident->node].of->ports[incident->port].label;
    const char *more = incident->cause ? arena_text(f->arena, ": %s", incident->cause)
                       : incident->kind == INCIDENT_IN_USE && f->plan ? " from then on"
                                                                      : "";
    struct finding *finding =
        finding_make(f->arena, words->kind,
                     incident->kind == INCIDENT_LINK_DROP ? node_severity(f->e, incident->node)
                                                          : SEVERITY_WARNING,
                     incident->node, hca, "%s%s", words->message, more);

    if (words->kind == FINDING_ERRORS) { /* Errors show only under traffic. */
        finding->demand.check = CHECK_RDMA;
        finding->demand.soak = words->cause == CAUSE_CABLE && f->settings->soak_ms;
    }
    return finding;
}

void incidents_file(struct findings *f)
{
    for (const struct incident *incident = f->e->incidents;
         incident < END_OF(f->e->incidents, f->e->incident_count); incident++) {
        bool symptom = incident->kind == INCIDENT_SYMPTOM;
        const struct wording *words =
            symptom ? &symptoms[incident->outcome] : &others[incident->kind];
        struct finding *finding =
            symptom ? describe_symptom(f, incident) : describe_other(f, incident);

        finding->cause = words->cause;
        strings_add_all(&finding->evidence, incident->evidence);
        finding_advise(finding, "%s", words->advice);
        filing_add(f, finding);
    }
}

void incidents_file_loss(struct findings *f, size_t node, const struct node_loss *loss)
{
    const struct strings *log = loss->log;
    const char *what = loss->unprovisioned            ? "could not be provisioned"
                       : f->e->nodes[node].of->report ? "was lost"
                                                      : "cannot be reached";
    struct finding *finding =
        finding_make(f->arena, loss->unprovisioned ? FINDING_PROVISION : FINDING_UNREACHABLE,
                     SEVERITY_WARNING, node, NULL, "%s: %s", what, loss->cause);

    for (size_t i = log->count > LOG_LINES ? log->count - LOG_LINES : 0; i < log->count; i++)
        strings_addf(&finding->evidence, "log: %s", log->items[i]);
    finding_advise(finding, "%s", loss->advice);
    filing_add(f, finding);
}

static void file_choices(struct findings *f)
{
    const struct fleet *fleet = f->e->fleet;
    bool any_left = false;

    for (size_t n = 0; n < fleet->node_count; n++) {
        const struct fleet_node *node = &fleet->nodes[n];

        if (node->alias_of != NONE) {
            filing_leave_untested(f, n, "the same machine as another node");
            output_note(f->out, "%s was not tested: it is the same machine as %s", node_id(f->e, n),
                        node_id(f->e, node->alias_of));
        }
        if (node->withheld)
            f->nodes[n].reason = "under a standing exclusion";
        filing_leave_untested(f, n, f->e->preflight->nodes[n].reason);
        any_left |= !node_is_spare(f->e, n) && !node->withheld;
    }
    for (size_t i = 0; i < fleet->obeyed_count; i++)
        output_record(f->out, (struct record){RECORD_OBEYED, .obeyed = fleet->obeyed[i]});
    for (size_t i = 0; i < fleet->notes.count; i++)
        output_note(f->out, "%s", fleet->notes.items[i]);
    if (!any_left) {
        f->incomplete = true;
        output_note(f->out,
                    "standing exclusions leave no node to test; --test-excluded ignores them");
    }
}

void incidents_file_preflight(struct findings *f)
{
    const struct preflight *preflight = f->e->preflight;

    file_choices(f);
    for (size_t n = 0; n < f->e->node_count; n++) {
        const char *cause = f->e->fleet->roster->nodes[n].provision_error;
        struct finding *finding;

        if (!cause || f->e->nodes[n].of->withheld)
            continue;
        finding = finding_make(f->arena, FINDING_PROVISION, SEVERITY_WARNING, n, NULL,
                               "could not be provisioned: %s", cause);
        strings_add(&finding->evidence, "it was not logged in to");
        finding_advise(finding, "check the ID and the provider's options, then railcheck rerun");
        filing_add(f, finding);
    }
    for (size_t i = 0; i < preflight->finding_count; i++)
        if (preflight->findings[i].of_partners)
            filing_note_of_partners(f, preflight->findings[i].finding);
        else
            filing_add(f, preflight->findings[i].finding);
    for (size_t i = 0; i < preflight->notes.count; i++)
        output_note(f->out, "%s", preflight->notes.items[i]);
}

void incidents_file_loopback(struct findings *f, const struct pair *pair)
{
    for (const struct leg *leg = pair->legs; leg < pair->legs + pair->leg_count; leg++) {
        struct finding *finding;

        if (leg->state != LANE_FAILED ||
            (leg->trouble != TROUBLE_CORRUPT && leg->failures < LOOPBACK_FAILURES))
            continue;
        finding = finding_make(f->arena, FINDING_AMBIGUOUS, SEVERITY_FAULT, pair->nodes[0],
                               end_label(f->e, leg->ends[0]),
                               "fails in a loopback, and there is no partner to confirm it");
        strings_addf(&finding->evidence, "%s to %s: %s", test_name(leg->test),
                     end_label(f->e, leg->ends[1]), leg->problem);
        filing_name_end(f, finding, leg->ends[0]);
        finding_advise(finding, "run again with at least two other nodes");
        filing_add(f, finding);
    }
}
