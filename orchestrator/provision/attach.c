#include <stdlib.h>

#include "provision/provision.h"
#include "provision/reply.h"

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

    holding->cut_off = answer->outcome == ANSWER_CUT_OFF;
    if (answer->outcome == ANSWER_UNASKED)
        holding->state = HOLDING_GONE;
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
