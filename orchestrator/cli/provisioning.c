#include "cli/provisioning.h"

#include <stdlib.h>
#include <unistd.h>

#include "cli/gather.h"
#include "common/number_text.h"

enum {
    VNIC_APPEAR_MS = 120000 /* unless --provider-timeout is less */
};

/* The members of a cluster that the parent could not resolve have been in no survey. */
static void start_afresh(struct roster *roster)
{
    roster->pair_count = 0;
    roster->next_survey = 0;
    for (size_t i = 0; i < roster->node_count; i++)
        roster->nodes[i].spare = roster->nodes[i].left_out;
}

int provisioning_resolve(struct provisioning *p, struct roster *roster, struct error *err)
{
    size_t count = 0;

    for (size_t i = 0; i < roster->node_count; i++)
        count += roster->nodes[i].provided;
    if (count == 0)
        return 0;
    fprintf(stderr, "resolving %s\n", counted(count, "ID").text);
    if (provision_resolve(p->provider, roster))
        start_afresh(roster);
    else if (p->parent != UNKNOWN)
        return 0;
    return p->options->provision.launch > 0 ? 0 : gather_again(p->options, roster, err);
}

/* A rerun may be using the VNICs and the nodes that its ancestors kept. */
static int claim_lineage(struct provisioning *p, struct error *err)
{
    struct campaign_list lineage = {0};
    int status = provision_lineage(p->db, p->ledger.campaign, &lineage, err);

    for (size_t i = 0; status >= 0 && i < lineage.count; i++)
        status = provision_claim(p->db, lineage.items[i].campaign, i ? CLAIM_BORROW : CLAIM_OWN,
                                 &p->claims, err);
    free(lineage.items);
    return status < 0 ? -1 : 0;
}

int provisioning_begin(struct provisioning *p, int campaign, struct error *err)
{
    p->ledger.campaign = campaign;
    if (!p->ledger.tag)
        return 0;
    return claim_lineage(p, err) < 0 ? -1 : ledger_store(p->db, &p->ledger, false, err);
}

int provisioning_launch(struct provisioning *p, struct roster *roster, struct error *err)
{
    int count = p->options->provision.launch;

    fprintf(stderr, "launching %s\n", counted((size_t)count, "node").text);
    if (provision_launch(p->provider, p->db, &p->ledger, count, roster, err) < 0)
        return error_prefix(err, "no nodes were launched");
    provisioning_use_lease(p->options, p->ledger.holdings[p->ledger.holding_count - 1].name);
    return gather_again(p->options, roster, err);
}

static int appear_ms(const struct provision_request *request)
{
    return request->timeout_ms > 0 && request->timeout_ms < VNIC_APPEAR_MS ? request->timeout_ms
                                                                           : VNIC_APPEAR_MS;
}

int provisioning_equip(struct provisioning *p, struct roster *roster, struct error *err)
{
    const struct provision_request *request = &p->options->provision;
    const struct settings *settings = &p->options->settings;

    if (!request->subnet && !request->keep)
        return 0;
    if (request->subnet) {
        fputs("attaching secondary VNICs\n", stderr);
        if (provision_attach(p->provider, p->db, &p->ledger, request->subnet, settings, roster,
                             err) < 0)
            return -1;
    }
    for (size_t i = 0; !provisioning_signal(p) && i < roster->node_count; i++) {
        struct roster_node *node = &roster->nodes[i];

        if (!roster_node_is_visited(node, settings))
            continue;
        node->setup = (struct node_setup){xstrdup(p->ledger.tag), request->keep, node->setup.vnic,
                                          appear_ms(request)};
        ledger_add(&p->ledger, HOLDING_SETUP, node->id);
    }
    return ledger_store(p->db, &p->ledger, false, err);
}

int provisioning_signal(struct provisioning *p)
{
    return p->provider ? provider_signal(p->provider) : 0;
}

static void undo(struct provisioning *p)
{
    struct ledger *ledger = &p->ledger;
    struct error ignored; /* The holdings that are in doubt have it. */
    size_t vnics;

    for (size_t i = 0; i < ledger->holding_count; i++)
        if (ledger->holdings[i].kind == HOLDING_SETUP) /* The agents see to those. */
            ledger->holdings[i].state = HOLDING_GONE;
    if (ledger_count(ledger, HOLDING_VNIC, HOLDING_ASKED) ||
        ledger_count(ledger, HOLDING_LEASE, HOLDING_ASKED))
        provision_look(p->provider, ledger, &ignored);
    if ((vnics = ledger_count(ledger, HOLDING_VNIC, HOLDING_HELD)))
        fprintf(stderr, "detaching %s\n", counted(vnics, "VNIC").text);
    if (ledger_count(ledger, HOLDING_LEASE, HOLDING_HELD))
        fputs("releasing the launched nodes\n", stderr);
    provision_undo(p->provider, ledger);
}

static void list_left(const struct ledger *ledger, struct strings *left)
{
    for (size_t i = 0; i < ledger->holding_count; i++) {
        const struct holding *holding = &ledger->holdings[i];

        if (holding->error)
            strings_addf(left, "%s%s: %s", holding->node ? "the VNIC of " : "the launched nodes",
                         holding->node ? holding->node : "", holding->error);
    }
}

void provisioning_end(struct provisioning *p, struct strings *left)
{
    struct ledger *ledger = &p->ledger;
    struct error err;

    if (!ledger->tag)
        return;
    if (!ledger->kept)
        undo(p);
    list_left(ledger, left);
    if (ledger_store(p->db, ledger, true, &err) < 0)
        command_fail(EXIT_INCOMPLETE, &err);
    if (ledger_is_settled(ledger))
        return;
    if (ledger->kept)
        fprintf(stderr, "kept, with the agents and their logs in /tmp/%s; to undo: ", ledger->tag);
    else
        fprintf(stderr, "something %s left; to undo: ", left->count ? "is" : "may be");
    fprintf(stderr, "railcheck cleanup %d\n", ledger->campaign);
}

void provisioning_free(struct provisioning *p)
{
    provider_destroy(p->provider);
    schema_free(&ledger_schema, &p->ledger);
    if (p->claims >= 0)
        close(p->claims);
    *p = (struct provisioning){p->options, p->db, p->parent, -1};
}
