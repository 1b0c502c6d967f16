#include "provision/resolve.h"

#include <stdlib.h>

#include "provision/reply.h"

enum {
    IDS_PER_CALL = 2000,
    ASKED_ALONE_MAX = 256,
};

struct resolution {
    json_t *requests; /* those under way */
    json_t *entries;  /* for each ID that was asked, the list of its nodes */
    json_t *unclear;  /* requests for single IDs, to be made next */
};

static const char *text_at(const json_t *entry, const char *key)
{
    return json_string_value(json_object_get(entry, key));
}

static void set_error(struct resolution *r, const char *id, const char *cause)
{
    json_object_set_new(r->entries, id,
                        json_pack("[{s:s, s:o}]", "id", id, "error", json_text(cause)));
}

static void set_entry(struct resolution *r, const char *id, json_t *entry)
{
    const json_t *earlier = json_array_get(json_object_get(r->entries, id), 0);

    if (!earlier)
        json_object_set_new(r->entries, id, json_pack("[O]", entry));
    else if (!text_equal(text_at(entry, "address"), text_at(earlier, "address")))
        set_error(r, id, "the provider's reply has two different entries for it");
}

static void add_member(struct resolution *r, const char *cluster, json_t *entry)
{
    if (!json_object_get(r->entries, cluster))
        json_object_set_new(r->entries, cluster, json_array());
    json_array_append(json_object_get(r->entries, cluster), entry);
}

/* Gives the entries that belong to no ID that was asked for, and leaves the IDs that got none. */
static json_t *sort_entries(struct resolution *r, const json_t *nodes, json_t *open)
{
    json_t *asked = json_copy(open), *others = json_array();

    for (size_t i = 0; i < json_array_size(nodes); i++) {
        json_t *entry = json_array_get(nodes, i);
        const char *id = text_at(entry, "id"), *cluster = text_at(entry, "cluster");
        bool own = id && json_object_get(asked, id);
        bool member = cluster && json_object_get(asked, cluster);

        if (own) {
            set_entry(r, id, entry);
            json_object_del(open, id);
        }
        if (member) {
            add_member(r, cluster, entry);
            json_object_del(open, cluster);
        }
        if (!own && !member)
            json_array_append(others, entry);
    }
    json_decref(asked);
    return others;
}

/*
 * An ID with no entry is a cluster, or was forgotten. Where there are several, a reply does not say
 * which is which, so each is asked for again by itself: none may go missing unnoticed.
 */
static void settle_open(struct resolution *r, json_t *open, json_t *others, bool alone)
{
    size_t count = json_object_size(open);

    for (void *at = json_object_iter(open); at; at = json_object_iter_next(open, at)) {
        const char *id = json_object_iter_key(at);

        if (count == 1 && json_array_size(others))
            json_object_set(r->entries, id, others);
        else if (alone || json_array_size(r->unclear) == ASKED_ALONE_MAX)
            set_error(r, id, "the provider's reply has no entry for it");
        else
            json_array_append_new(r->unclear, json_pack("{s:[s]}", "ids", id));
    }
}

static void on_resolved(void *user, size_t index, const struct answer *answer)
{
    struct resolution *r = user;
    const json_t *ids = json_object_get(json_array_get(r->requests, index), "ids");
    const json_t *nodes = json_object_get(answer->reply, "nodes");
    json_t *open = json_object(), *others;

    for (size_t i = 0; i < json_array_size(ids); i++) {
        const char *id = json_string_value(json_array_get(ids, i));

        if (json_is_array(nodes))
            json_object_set_new(open, id, json_true());
        else
            set_error(r, id,
                      answer->reply ? "the provider's reply has no list \"nodes\"" : answer->cause);
    }
    others = sort_entries(r, nodes, open);
    settle_open(r, open, others, json_array_size(ids) == 1);
    json_decref(others);
    json_decref(open);
}

static json_t *first_requests(const struct roster *roster)
{
    json_t *requests = json_array(), *ids = NULL;

    for (size_t i = 0; i < roster->node_count; i++) {
        if (!roster->nodes[i].provided)
            continue;
        if (!ids || json_array_size(ids) == IDS_PER_CALL) {
            ids = json_array();
            json_array_append_new(requests, json_pack("{s:o}", "ids", ids));
        }
        json_array_append_new(ids, json_text(roster->nodes[i].id));
    }
    return requests;
}

static json_t *ask_for_entries(struct provider *provider, const struct roster *roster)
{
    struct resolution r = {first_requests(roster), json_object()};

    while (json_array_size(r.requests)) {
        r.unclear = json_array();
        provider_ask(provider, VERB_RESOLVE, r.requests, on_resolved, &r);
        r.requests = r.unclear;
    }
    json_decref(r.requests);
    return r.entries;
}

/* `listed` holds the IDs that the roster has or will have. Returns what is wrong, or NULL. */
static const char *add_members(const struct roster_node *cluster, const json_t *members,
                               json_t *listed, struct roster *roster)
{
    const char *wrong = NULL;

    for (size_t i = 0; i < json_array_size(members); i++) {
        const char *id = reply_id(json_array_get(members, i));
        struct roster_node *node;

        if (!id)
            wrong = "the provider's reply has a member of it without a valid \"id\"";
        if (!id || json_object_get(listed, id))
            continue;
        if (json_object_size(listed) >= ROSTER_NODES_MAX)
            return "its members make more nodes than one campaign can have";
        json_object_set_new(listed, id, json_true());
        node = APPEND(roster->nodes, roster->node_count);
        *node = (struct roster_node){xstrdup(id), xstrdup(id), xstrdup(cluster->user),
                                     .partner = cluster->partner, .provided = true};
        reply_fill_node(json_array_get(members, i), node);
    }
    return wrong;
}

/* Takes over `node`. Returns whether it is a cluster. */
static bool move_node(struct roster_node *node, const json_t *entries, json_t *listed,
                      struct roster *roster)
{
    const json_t *first = json_array_get(entries, 0);
    bool cluster = first && !text_equal(text_at(first, "id"), node->id);

    if (cluster)
        node->provision_error = xstrdup(add_members(node, entries, listed, roster));
    else if (first)
        reply_fill_node(first, node);
    if (cluster && !node->provision_error)
        roster_node_free(node);
    else
        *APPEND(roster->nodes, roster->node_count) = *node;
    return cluster;
}

bool provision_resolve(struct provider *provider, struct roster *roster)
{
    json_t *entries = ask_for_entries(provider, roster), *listed = json_object();
    struct roster_node *old = roster->nodes;
    size_t count = roster->node_count;
    bool any_cluster = false;

    roster->nodes = NULL;
    roster->node_count = 0;
    for (size_t i = 0; i < count; i++)
        json_object_set_new(listed, old[i].id, json_true());
    for (size_t i = 0; i < count; i++)
        any_cluster |= move_node(&old[i], json_object_get(entries, old[i].id), listed, roster);
    free(old);
    json_decref(listed);
    json_decref(entries);
    return any_cluster;
}
