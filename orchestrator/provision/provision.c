#include "provision/provision.h"

#include <stdlib.h>

#include "common/string_map.h"
#include "provision/reply.h"

struct launch {
    struct holding *lease;
    json_t *nodes;
    bool reused; /* they were running before, as those of a Slurm job were */
    struct error *err;
};

static void take_outcome(struct holding *holding, const struct answer *answer)
{
    holding->cut_off = answer->outcome == ANSWER_CUT_OFF;
    if (answer->outcome == ANSWER_NOTHING_MADE)
        holding->state = HOLDING_GONE;
}

static void on_launched(void *user, size_t index, const struct answer *answer)
{
    struct launch *launch = user;
    const char *name = reply_name(json_object_get(answer->reply, "lease"));

    (void)index;
    take_outcome(launch->lease, answer);
    if (!name) {
        error_set(launch->err, "%s",
                  answer->reply ? "the provider's reply has no valid \"lease\"" : answer->cause);
        return;
    }
    launch->lease->name = xstrdup(name);
    launch->lease->state = HOLDING_HELD;
    launch->nodes = json_incref(json_object_get(answer->reply, "nodes"));
    launch->reused = json_is_true(json_object_get(answer->reply, "reused"));
}

static int check_nodes(const json_t *nodes, int count, size_t room, struct error *err)
{
    struct string_map ids = {0};
    size_t distinct = 0;

    for (const char *id;
         (id = reply_id(json_array_get(nodes, distinct))) && !string_map_get(&ids, id, false);
         distinct++)
        string_map_set(&ids, id, true);
    string_map_free(&ids);
    if (distinct < json_array_size(nodes))
        return error_set(err, "the provider's reply has a node without a valid \"id\" of its own");
    if (distinct < (size_t)count || distinct > room)
        return error_set(err, "the provider gave %zu nodes, not %d", distinct, count);
    return 0;
}

/* One that the inventory names too stays as it is there. */
static void add_nodes(const json_t *nodes, bool reused, struct roster *roster)
{
    struct string_map listed = {0};

    for (size_t i = 0; i < roster->node_count; i++)
        string_map_set(&listed, roster->nodes[i].id, true);
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const char *id = reply_id(json_array_get(nodes, i));
        struct roster_node node = {0};

        if (string_map_get(&listed, id, false))
            continue;
        node = (struct roster_node){xstrdup(id), xstrdup(id), .launched = !reused, .leased = true};
        reply_fill_node(json_array_get(nodes, i), &node);
        *APPEND(roster->nodes, roster->node_count) = node;
    }
    string_map_free(&listed);
}

int provision_launch(struct provider *provider, struct db *db, struct ledger *ledger, int count,
                     struct roster *roster, struct error *err)
{
    struct launch launch = {ledger_add(ledger, HOLDING_LEASE, NULL), .err = err};
    int status = -1;

    if (ledger_store(db, ledger, false, err) < 0) {
        launch.lease->state = HOLDING_GONE;
        return -1;
    }
    provider_ask(provider, VERB_LAUNCH, json_pack("[{s:i}]", "count", count), on_launched, &launch);
    if (launch.lease->name && ledger_store(db, ledger, false, err) == 0)
        status = check_nodes(launch.nodes, count, ROSTER_NODES_MAX - roster->node_count, err);
    if (status == 0)
        add_nodes(launch.nodes, launch.reused, roster);
    json_decref(launch.nodes);
    return status;
}

struct attachments {
    struct db *db;
    struct ledger *ledger;
    size_t first; /* the place in the ledger of the first request's holding */
    struct roster_node **nodes;
    size_t node_count;
};

/* A reply that is of no use to the node may still say what there is to detach. */
static int read_holding(const json_t *reply, struct holding *holding, struct error *err)
{
    const char *name = reply_name(json_object_get(reply, "vnic"));
    const json_t *created = json_object_get(reply, "created");

    if (!name)
        return error_set(err, "it has no valid \"vnic\"");
    if (!json_is_boolean(created))
        return error_set(err, "\"created\" is neither true nor false");
    holding->name = xstrdup(name);
    holding->state = json_is_true(created) ? HOLDING_HELD : HOLDING_FOUND;
    return 0;
}

static void on_attached(void *user, size_t index, const struct answer *answer)
{
    struct attachments *all = user;
    struct holding *holding = &all->ledger->holdings[all->first + index];
    struct roster_node *node = all->nodes[index];
    struct error err;

    take_outcome(holding, answer);
    if (!answer->reply)
        node->provision_error = xstrdup(answer->cause);
    else if (read_holding(answer->reply, holding, &err) < 0 ||
             reply_read_vnic(answer->reply, &node->setup.vnic, &err) < 0)
        node->provision_error = xasprintf("the provider's reply to attach is wrong: %s", err.text);
    /* If this fails, the row still says that it was asked for, and `list` finds it. */
    if (answer->reply)
        ledger_store_holding(all->db, all->ledger, holding, &err);
}

int provision_attach(struct provider *provider, struct db *db, struct ledger *ledger,
                     const char *subnet, const struct settings *settings, struct roster *roster,
                     struct error *err)
{
    struct attachments all = {db, ledger, ledger->holding_count};
    json_t *requests = json_array();
    int status;

    for (size_t i = 0; i < roster->node_count; i++) {
        struct roster_node *node = &roster->nodes[i];

        if (!roster_node_is_visited(node, settings))
            continue;
        *APPEND(all.nodes, all.node_count) = node;
        ledger_add(ledger, HOLDING_VNIC, node->id);
        json_array_append_new(requests, json_pack("{s:o, s:o}", "id", json_text(node->id), "subnet",
                                                  json_text(subnet)));
    }
    if ((status = ledger_store(db, ledger, false, err)) == 0)
        provider_ask(provider, VERB_ATTACH, json_incref(requests), on_attached, &all);
    for (size_t i = all.first; status < 0 && i < ledger->holding_count; i++)
        ledger->holdings[i].state = HOLDING_GONE;
    json_decref(requests);
    free(all.nodes);
    return status;
}

struct look {
    struct ledger *ledger;
    json_t *named[HOLDING_LEASE + 1];   /* by kind: the places of holdings, by their names */
    json_t *unnamed[HOLDING_LEASE + 1]; /* and of those without one, by their nodes */
    json_t *unseen;                     /* why a node could not be looked at, by its ID */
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
    look->unseen = json_incref(json_object_get(answer->reply, "unseen"));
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
        const json_t *unseen = json_object_get(look->unseen, node_key(holding->node));

        if (holding->kind == HOLDING_SETUP || holding->state != HOLDING_ASKED)
            continue;
        if (look->status < 0)
            holding_fail(holding, look->err->text);
        else if (unseen)
            holding_fail(holding, json_is_string(unseen) ? json_string_value(unseen)
                                                         : "the provider cannot look at it");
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
    json_decref(look.unseen);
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
