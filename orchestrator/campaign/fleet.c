#include "campaign/fleet.h"

#include <stdlib.h>
#include <string.h>

#include "campaign/output.h"
#include "campaign/rank.h"

static char *label_of(const struct hca_facts *card, const struct port_facts *port)
{
    size_t in_use = 0;

    for (size_t i = 0; i < card->port_count; i++)
        in_use += card->ports[i].state != PORT_DOWN;
    if (card->port_count == 1 || (in_use == 1 && port->state != PORT_DOWN))
        return xstrdup(card->name);
    return xasprintf("%s:%d", card->name, port->port);
}

static void set_use(struct hca *hca, enum hca_use use, const char *reason)
{
    hca->use = use;
    hca->reason = reason;
}

static void choose_use(const struct settings *settings, struct hca *hca, enum rank rails,
                       const struct rdma_outcome *probe)
{
    static const char *const unused[] = {
        [RANK_VIRTUAL] = "a virtual function beside physical ones",
        [RANK_FRONT_END] = "it carries the default route; name it in --hca to test it",
        [RANK_MANAGEMENT] = "it manages switches",
    };
    bool asked = choice_lists(&settings->hcas, hca);

    if (!asked && rank_of(hca) > rails)
        set_use(hca, USE_UNUSED, unused[rank_of(hca)]);
    else if (!asked && hca->port->unused)
        set_use(hca, USE_UNUSED, "a spare port of a multi-plane card");
    else if (!port_is_active(hca->port))
        set_use(hca, USE_DOWN, "its port is not active");
    else if (probe->symptom != SYMPTOM_NONE)
        set_use(hca, probe->symptom == SYMPTOM_UNSUPPORTED ? USE_UNTESTABLE : USE_BROKEN,
                probe->detail ? probe->detail : "the probe failed");
}

void fleet_admit(struct campaign *c, size_t place, const struct node_report *report)
{
    struct node *node = &c->nodes[place];
    enum rank rails = RANK_FRONT_END;

    node->state = NODE_PRESENT;
    node->report = report;
    node->hcas = xcalloc(report->probes.rail_count, sizeof *node->hcas);
    output_record(c,
                  (struct record){RECORD_NODE, .node = {place, report->address, &report->facts}});
    for (size_t i = 0; i < report->facts.hca_count; i++) {
        const struct hca_facts *card = &report->facts.hcas[i];

        for (size_t p = 0; p < card->port_count; p++) {
            struct hca *hca = &node->hcas[node->hca_count++];

            *hca = (struct hca){card, &card->ports[p], label_of(card, &card->ports[p]), NONE};
            rails = rank_of(hca) < rails ? rank_of(hca) : rails;
            output_record(c,
                          (struct record){RECORD_HCA, .hca = {place, hca->label, card, hca->port}});
        }
    }
    for (size_t i = 0; i < node->hca_count; i++)
        choose_use(c->settings, &node->hcas[i], rails, &report->probes.rails[i]);
}

/* A node under a text to sort it by. */
struct keyed {
    const char *key;
    size_t node;
};

static int compare_keyed(const void *x, const void *y)
{
    const struct keyed *a = x, *b = y;
    int order = a->key == b->key ? 0 : text_compare_natural(a->key, b->key);

    return order ? order : (a->node > b->node) - (a->node < b->node);
}

/* All nodes by their key, in which NULL counts as "". The caller frees the result. */
static struct keyed *sort_nodes(const struct campaign *c,
                                const char *(*key_of)(const struct campaign *c, size_t node))
{
    struct keyed *sorted = xcalloc(c->node_count, sizeof *sorted);

    for (size_t i = 0; i < c->node_count; i++)
        sorted[i] = (struct keyed){key_of(c, i) ? key_of(c, i) : "", i};
    array_sort(sorted, c->node_count, sizeof *sorted, compare_keyed);
    return sorted;
}

static const char *group_of(const struct campaign *c, size_t node)
{
    return c->roster->nodes[node].group;
}

char *fleet_model_of(const struct campaign *c, size_t node)
{
    if (c->roster->nodes[node].shape)
        return c->roster->nodes[node].shape;
    return c->nodes[node].report ? c->nodes[node].report->facts.product : NULL;
}

static const char *model_of(const struct campaign *c, size_t node)
{
    return fleet_model_of(c, node);
}

/* Keeps the earlier of the two, unless only the later is to be judged. Returns which. */
static size_t drop_alias(struct campaign *c, size_t earlier, size_t later)
{
    bool swap = node_is_spare(c, earlier) && !node_is_spare(c, later);
    size_t kept = swap ? later : earlier, dropped = swap ? earlier : later;

    c->nodes[dropped].state = NODE_GONE;
    c->nodes[dropped].reason = "the same machine as another node";
    output_note(c, "%s was not tested: it is the same machine as %s", node_id(c, dropped),
                node_id(c, kept));
    return kept;
}

/* Two names for one machine would pass each other over its own loopback. */
static void drop_aliases(struct campaign *c)
{
    json_t *machines = json_object();

    for (size_t n = 0; n < c->node_count; n++) {
        const struct node *node = &c->nodes[n];
        const char *boot, *guid, *key;
        json_t *earlier;
        size_t kept;

        if (node->state != NODE_PRESENT || !node->hca_count)
            continue;
        boot = node->report->facts.boot_id;
        guid = node->hcas[0].card->node_guid;
        if (!boot || !*boot)
            continue;
        /* Containers on one host share its boot, but have cards of their own. */
        key = output_text(c, "%s %s", boot, guid ? guid : "");
        earlier = json_object_get(machines, key);
        kept = earlier ? drop_alias(c, (size_t)json_integer_value(earlier), n) : n;
        json_object_set_new_nocheck(machines, key, json_integer((json_int_t)kept));
    }
    json_decref(machines);
}

void fleet_arrange(struct campaign *c)
{
    struct keyed *sorted = sort_nodes(c, group_of);

    for (size_t i = 0; i < c->node_count; i++) {
        struct node *node = &c->nodes[sorted[i].node];

        if (*sorted[i].key && (i == 0 || !text_equal(sorted[i].key, sorted[i - 1].key)))
            c->group_count++;
        node->group = *sorted[i].key ? c->group_count - 1 : NONE;
        node->place = i;
        c->order[i] = sorted[i].node;
    }
    free(sorted);
    sorted = sort_nodes(c, model_of);
    for (size_t i = 0; i < c->node_count; i++) {
        if (i == 0 || !text_equal(sorted[i].key, sorted[i - 1].key))
            c->kind_count++;
        c->nodes[sorted[i].node].kind = c->kind_count - 1;
    }
    free(sorted);
    drop_aliases(c);
}
