#include "provision/provision.h"
#include "provision/reply.h"

struct launch {
    struct holding *lease;
    json_t *nodes;
    struct error *err;
};

static void on_launched(void *user, size_t index, const struct answer *answer)
{
    struct launch *launch = user;
    const char *name = reply_name(json_object_get(answer->reply, "lease"));

    (void)index;
    launch->lease->cut_off = answer->outcome == ANSWER_CUT_OFF;
    if (answer->outcome == ANSWER_UNASKED)
        launch->lease->state = HOLDING_GONE;
    if (!name) {
        error_set(launch->err, "%s",
                  answer->reply ? "the provider's reply has no valid \"lease\"" : answer->cause);
        return;
    }
    launch->lease->name = xstrdup(name);
    launch->lease->state = HOLDING_HELD;
    launch->nodes = json_incref(json_object_get(answer->reply, "nodes"));
}

static int check_nodes(const json_t *nodes, int count, size_t room, struct error *err)
{
    json_t *ids = json_object();
    size_t distinct;

    for (size_t i = 0; i < json_array_size(nodes); i++)
        if (reply_id(json_array_get(nodes, i)))
            json_object_set_new(ids, reply_id(json_array_get(nodes, i)), json_true());
    distinct = json_object_size(ids);
    json_decref(ids);
    if (distinct < json_array_size(nodes))
        return error_set(err, "the provider's reply has a node without a valid \"id\" of its own");
    if (distinct < (size_t)count || distinct > room)
        return error_set(err, "the provider gave %zu nodes, not %d", distinct, count);
    return 0;
}

/* One that the inventory names too stays as it is there. */
static void add_nodes(const json_t *nodes, struct roster *roster)
{
    json_t *listed = json_object();

    for (size_t i = 0; i < roster->node_count; i++)
        json_object_set_new(listed, roster->nodes[i].id, json_true());
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const char *id = reply_id(json_array_get(nodes, i));
        struct roster_node node = {0};

        if (json_object_get(listed, id))
            continue;
        node = (struct roster_node){xstrdup(id), xstrdup(id)};
        reply_fill_node(json_array_get(nodes, i), &node);
        *APPEND(roster->nodes, roster->node_count) = node;
    }
    json_decref(listed);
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
        add_nodes(launch.nodes, roster);
    json_decref(launch.nodes);
    return status;
}
