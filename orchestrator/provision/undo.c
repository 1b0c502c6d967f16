#include <stdlib.h>

#include "provision/provision.h"
#include "provision/reply.h"

struct look {
    struct ledger *ledger;
    json_t *named[HOLDING_LEASE + 1];   /* by kind: the places of holdings, by their names */
    json_t *unnamed[HOLDING_LEASE + 1]; /* and of those without one, by their nodes */
    int status;
    struct error *err;
};

static const char *node_key(const char *node)
{
    return node ? node : "";
}

static void index_holding(struct look *look, size_t place)
{
    const struct holding *holding = &look->ledger->holdings[place];

    json_object_set_new(holding->name ? look->named[holding->kind] : look->unnamed[holding->kind],
                        holding->name ? holding->name : node_key(holding->node),
                        json_integer((json_int_t)place));
}

/* What `attach` called another's stays so, whatever `list` says. */
static void hold(struct look *look, enum holding_kind kind, const char *node, const char *name)
{
    struct ledger *ledger = look->ledger;
    const json_t *place = json_object_get(look->named[kind], name);
    struct holding *holding;

    if (!place)
        place = json_object_get(look->unnamed[kind], node_key(node));
    holding = place ? &ledger->holdings[json_integer_value(place)] : ledger_add(ledger, kind, node);
    if (!holding->name) {
        holding->name = xstrdup(name);
        json_object_del(look->unnamed[kind], node_key(node));
        index_holding(look, (size_t)(holding - ledger->holdings));
    }
    if (holding->state != HOLDING_FOUND)
        holding->state = HOLDING_HELD;
}

/* Takes all that it can. A provider that cannot launch need not list leases. */
static bool take_list(struct look *look, const json_t *reply)
{
    const json_t *vnics = json_object_get(reply, "vnics"),
                 *leases = json_object_get(reply, "leases");
    bool valid = (vnics ? json_is_array(vnics) : !json_object_size(look->unnamed[HOLDING_VNIC])) &&
                 (leases ? json_is_array(leases) : !json_object_size(look->unnamed[HOLDING_LEASE]));

    for (size_t i = 0; i < json_array_size(vnics); i++) {
        const char *node = reply_id(json_array_get(vnics, i));
        const char *name = reply_name(json_object_get(json_array_get(vnics, i), "vnic"));

        if (node && name)
            hold(look, HOLDING_VNIC, node, name);
        valid = valid && node && name;
    }
    for (size_t i = 0; i < json_array_size(leases); i++) {
        const char *name = reply_name(json_array_get(leases, i));

        if (name)
            hold(look, HOLDING_LEASE, NULL, name);
        valid = valid && name;
    }
    return valid;
}

static void on_listed(void *user, size_t index, const struct answer *answer)
{
    struct look *look = user;

    (void)index;
    if (!answer->reply)
        look->status = error_set(look->err, "%s", answer->cause);
    else if (!take_list(look, answer->reply))
        look->status = error_set(look->err, "the provider's reply to list is not "
                                            "{\"vnics\": [{\"id\", \"vnic\"}], \"leases\": [...]}");
}

static void close_unlisted(const struct look *look)
{
    for (size_t i = 0; i < look->ledger->holding_count; i++) {
        struct holding *holding = &look->ledger->holdings[i];

        if (holding->kind == HOLDING_SETUP || holding->state != HOLDING_ASKED)
            continue;
        if (look->status < 0)
            holding_fail(holding, look->err->text);
        else if (!holding->cut_off)
            holding->state = HOLDING_GONE;
    }
}

int provision_look(struct provider *provider, struct ledger *ledger, struct error *err)
{
    struct look look = {ledger, .err = err};
    json_t *ids = json_array();

    for (size_t kind = 0; kind < COUNT_OF(look.named); kind++) {
        look.named[kind] = json_object();
        look.unnamed[kind] = json_object();
    }
    for (size_t i = 0; i < ledger->holding_count; i++) {
        index_holding(&look, i);
        if (ledger->holdings[i].kind == HOLDING_VNIC)
            json_array_append_new(ids, json_text(ledger->holdings[i].node));
    }
    provider_ask(provider, VERB_LIST, json_pack("[{s:o}]", "ids", ids), on_listed, &look);
    close_unlisted(&look);
    for (size_t kind = 0; kind < COUNT_OF(look.named); kind++) {
        json_decref(look.named[kind]);
        json_decref(look.unnamed[kind]);
    }
    return look.status;
}

static void on_given_back(void *holdings, size_t index, const struct answer *answer)
{
    struct holding *holding = ((struct holding **)holdings)[index];

    holding_fail(holding, answer->cause);
    holding->removed = answer->outcome == ANSWER_GIVEN;
    if (holding->removed)
        holding->state = HOLDING_GONE;
}

static json_t *request_for(const struct holding *holding)
{
    if (holding->kind == HOLDING_LEASE)
        return json_pack("{s:o}", "lease", json_text(holding->name));
    return json_pack("{s:o, s:o}", "id", json_text(holding->node), "vnic",
                     json_text(holding->name));
}

static void give_back(struct provider *provider, struct ledger *ledger, enum holding_kind kind,
                      enum verb verb)
{
    struct holding **held = NULL;
    json_t *requests = json_array();
    size_t count = 0;

    for (size_t i = 0; i < ledger->holding_count; i++) {
        struct holding *holding = &ledger->holdings[i];

        if (holding->kind == kind && holding->state == HOLDING_HELD) {
            *APPEND(held, count) = holding;
            json_array_append_new(requests, request_for(holding));
        }
    }
    provider_ask(provider, verb, requests, on_given_back, held);
    free(held);
}

void provision_undo(struct provider *provider, struct ledger *ledger)
{
    give_back(provider, ledger, HOLDING_VNIC, VERB_DETACH);
    give_back(provider, ledger, HOLDING_LEASE, VERB_RELEASE);
}
