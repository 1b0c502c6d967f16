#include <stdlib.h>

#include "cli/cleanup.h"
#include "runner/teardown.h"

struct survey {
    struct roster roster;
    json_t *places; /* in the roster, by ID */
    json_t *soiled; /* the IDs of the nodes on which something is known to be left */
};

/* Without --keep, an agent takes its own setup down: a visit is only for one that was killed. */
static int survey_nodes(const struct provisioning *p, struct survey *out, struct error *err)
{
    struct strings reached = {0};
    int status = provision_nodes(p->db, p->ledger.campaign, &out->roster, err);

    if (status == 0 && p->ledger.kept)
        status = provision_reached(p->db, p->ledger.campaign, &reached, err);
    for (size_t i = 0; i < out->roster.node_count; i++)
        json_object_set_new(out->places, out->roster.nodes[i].id, json_integer((json_int_t)i));
    for (size_t i = 0; i < reached.count; i++)
        json_object_set_new(out->soiled, reached.items[i], json_true());
    strings_free(&reached);
    return status;
}

/* A setup that stays asked for is one that nobody knows to exist. */
static void take_visit(struct teardown *visit, bool soiled, struct holding *holding)
{
    holding_fail(holding, visit->error);
    holding->removed = visit->removed.count > 0;
    if (holding->removed) {
        free(holding->name);
        holding->name = strings_join(&visit->removed, ", ");
    }
    if (!visit->error)
        holding->state = HOLDING_GONE;
    else if (soiled || visit->reached)
        holding->state = HOLDING_HELD;
    strings_free(&visit->removed);
    free(visit->error);
}

static int visit_nodes(struct provisioning *p, const struct survey *survey, struct error *err)
{
    struct ledger *ledger = &p->ledger;
    struct teardown *visits = xcalloc(ledger->holding_count, sizeof *visits);
    size_t *owners = xcalloc(ledger->holding_count, sizeof *owners), count = 0;
    int status;

    for (size_t i = 0; i < ledger->holding_count; i++) {
        const struct holding *holding = &ledger->holdings[i];
        const json_t *place = holding->node ? json_object_get(survey->places, holding->node) : NULL;

        if (holding->kind == HOLDING_SETUP && holding_is_open(holding) && place) {
            visits[count].node = &survey->roster.nodes[json_integer_value(place)];
            owners[count++] = i;
        }
    }
    if ((status = command_prepare_logins(&p->options->login, count, err)) == 0)
        teardown_run(&p->options->login, ledger->tag, p->options->settings.no_sudo, visits, count);
    for (size_t i = 0; status == 0 && i < count; i++)
        take_visit(&visits[i], json_object_get(survey->soiled, visits[i].node->id) != NULL,
                   &ledger->holdings[owners[i]]);
    free(visits);
    free(owners);
    return status;
}

static int tear_down(struct provisioning *p, struct error *err)
{
    struct survey survey = {.places = json_object(), .soiled = json_object()};
    struct holding lease;
    int status = provision_lease(p->db, p->ledger.campaign, &lease, err);

    if (lease.state == HOLDING_HELD)
        provisioning_use_lease(p->options, lease.name);
    if (status == 0 && (status = survey_nodes(p, &survey, err)) == 0)
        status = visit_nodes(p, &survey, err);
    schema_free(&holding_schema, &lease);
    roster_free(&survey.roster);
    json_decref(survey.places);
    json_decref(survey.soiled);
    return status;
}

static bool has_asked_provider(const struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->holding_count; i++)
        if (ledger->holdings[i].kind != HOLDING_SETUP)
            return true;
    return false;
}

static void fail_open_holdings(struct ledger *ledger, const char *cause)
{
    for (size_t i = 0; i < ledger->holding_count; i++)
        if (ledger->holdings[i].kind != HOLDING_SETUP && holding_is_open(&ledger->holdings[i]))
            holding_fail(&ledger->holdings[i], cause);
}

/* It always lists, so that a second cleanup finds what a cloud was slow to show to the first. */
static void give_back(struct provisioning *p)
{
    struct error err = {"the campaign names no provider"};

    if (!has_asked_provider(&p->ledger))
        return;
    if (!p->ledger.provider || provisioning_find_provider(p, &err) < 0) {
        fail_open_holdings(&p->ledger, err.text);
        return;
    }
    if (provision_look(p->provider, &p->ledger, &err) < 0 &&
        !ledger_count(&p->ledger, HOLDING_VNIC, HOLDING_ASKED) &&
        !ledger_count(&p->ledger, HOLDING_LEASE, HOLDING_ASKED))
        command_fail(EXIT_INCOMPLETE, &err);
    if (!p->options->dry_run)
        provision_undo(p->provider, &p->ledger);
}

static enum leftover_status judge(const struct provisioning *p, const struct holding *holding,
                                  bool released)
{
    if (!holding->error)
        return holding->removed ? LEFTOVER_REMOVED : LEFTOVER_PENDING;
    if (holding->kind == HOLDING_SETUP && (holding->state == HOLDING_ASKED || released))
        return LEFTOVER_SKIPPED;
    return p->options->settings.force && !p->options->dry_run ? LEFTOVER_FORGOTTEN
                                                              : LEFTOVER_FAILED;
}

static void conclude(struct provisioning *p, struct leftovers *out)
{
    bool released = ledger_count(&p->ledger, HOLDING_LEASE, HOLDING_GONE) > 0;

    for (size_t i = 0; i < p->ledger.holding_count; i++) {
        struct holding *holding = &p->ledger.holdings[i];
        enum leftover_status status = judge(p, holding, released);

        if (!holding_is_open(holding) && !holding->removed)
            continue;
        *APPEND(out->items, out->count) =
            (struct leftover){p->ledger.campaign,
                              xstrdup(holding_kind_names[holding->kind]),
                              xstrdup(holding->node),
                              xstrdup(holding->name),
                              status,
                              xstrdup(holding->error)};
        if (status == LEFTOVER_SKIPPED || status == LEFTOVER_FORGOTTEN)
            holding->state = HOLDING_GONE;
    }
}

int cleanup_campaign(struct provisioning *p, struct leftovers *out, struct error *err)
{
    bool dry = p->options->dry_run;

    if (!dry && tear_down(p, err) < 0)
        return -1;
    give_back(p);
    conclude(p, out);
    return dry ? 0 : ledger_store(p->db, &p->ledger, true, err);
}
