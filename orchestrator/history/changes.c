#include "history/changes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/number_text.h"
#include "model/record.h"

/* Where the changes of one node go. */
struct target {
    struct changes *out;
    const char *node;
    const char *hca;
    enum change_kind kind;
};

static void add_text(struct target target, const char *what, const char *before, const char *after)
{
    struct pool *texts = &target.out->texts;

    if (!text_equal(before, after))
        *APPEND(target.out->items, target.out->count) = (struct change){
            pool_text(texts, target.node), pool_text(texts, target.hca), pool_text(texts, what),
            pool_text(texts, before),      pool_text(texts, after),      target.kind};
}

void changes_add(struct changes *changes, const char *node, const char *what, const char *before,
                 const char *after)
{
    add_text((struct target){changes, node}, what, before, after);
}

/* What could not be read in one of the campaigns has not changed for that. */
static void add_number(struct target target, const char *what, double before, double after)
{
    if (before > 0 && after > 0)
        add_text(target, what, figure(before).text, figure(after).text);
}

static void add_switch(struct target target, const char *what, bool before, bool after)
{
    add_text(target, what, before ? "on" : "off", after ? "on" : "off");
}

static void compare_cables(struct target target, const struct port_facts *then,
                           const struct port_facts *now)
{
    if (then->switch_id && now->switch_id)
        add_text(target, "switch", then->switch_id, now->switch_id);
    if (then->switch_port && now->switch_port)
        add_text(target, "switch port", then->switch_port, now->switch_port);
}

static void compare_ports(struct target target, const struct hca_facts *then,
                          const struct hca_facts *now)
{
    for (size_t i = 0; i < then->port_count && i < now->port_count; i++) {
        const struct port_facts *a = &then->ports[i], *b = &now->ports[i];
        char *label = now->port_count > 1 ? xasprintf("%s:%d", now->name, b->port) : NULL;
        struct target of_port = {target.out, target.node, label ? label : now->name};

        add_text(of_port, "state", port_state_names[a->state], port_state_names[b->state]);
        add_text(of_port, "link layer", link_layer_names[a->link_layer],
                 link_layer_names[b->link_layer]);
        if (a->state == b->state)
            add_number(of_port, "rate, Gb/s", a->gbps, b->gbps);
        compare_cables(of_port, a, b);
        free(label);
    }
}

static void compare_cards(struct target target, const struct hca_facts *then,
                          const struct hca_facts *now)
{
    const struct target card = {target.out, target.node, now->name, CHANGE_CARD};

    target.hca = now->name;
    add_text(card, "card", then->node_guid, now->node_guid);
    add_text((struct target){target.out, target.node, now->name, CHANGE_NAME}, "name", then->name,
             now->name);
    add_text(target, "PCI address", then->pci, now->pci);
    add_text(target, "board", then->board, now->board);
    add_text(card, "firmware", then->firmware, now->firmware);
    add_text(card, "driver", then->driver, now->driver);
    add_text(card, "driver version", then->driver_version, now->driver_version);
    add_number(target, "PCIe width", then->pcie_width, now->pcie_width);
    add_number(target, "PCIe speed, GT/s", then->pcie_gts, now->pcie_gts);
    compare_ports(target, then, now);
}

/* From the surest sign that two cards are one, or that one took the other's place, downwards. */
enum likeness {
    SAME_GUID,
    SAME_SLOT,
    SAME_NAME,
    LIKENESS_COUNT
};

static bool are_alike(const struct hca_facts *a, const struct hca_facts *b, enum likeness likeness)
{
    if (likeness == SAME_GUID)
        return guid_is_known(a->node_guid) && text_equal(a->node_guid, b->node_guid);
    if (likeness == SAME_SLOT)
        return a->pci && text_equal(a->pci, b->pci);
    return text_equal(a->name, b->name);
}

/* For each card of `now`, its place among those of `then`, or NONE. The caller frees it. */
static size_t *match_cards(const struct node_facts *then, const struct node_facts *now, bool *taken)
{
    size_t *match = xcalloc(now->hca_count, sizeof *match);

    for (size_t i = 0; i < now->hca_count; i++)
        match[i] = NONE;
    for (enum likeness likeness = 0; likeness < LIKENESS_COUNT; likeness++) {
        for (size_t i = 0; i < now->hca_count; i++) {
            for (size_t j = 0; match[i] == NONE && j < then->hca_count; j++) {
                if (!taken[j] && are_alike(&then->hcas[j], &now->hcas[i], likeness)) {
                    match[i] = j;
                    taken[j] = true;
                }
            }
        }
    }
    return match;
}

static const char *identity_of(const struct hca_facts *card)
{
    return card->node_guid ? card->node_guid : "present";
}

static void compare_all_cards(struct target target, const struct node_facts *then,
                              const struct node_facts *now)
{
    bool *taken = xcalloc(then->hca_count, sizeof *taken);
    size_t *match = match_cards(then, now, taken);

    for (size_t i = 0; i < now->hca_count; i++)
        if (match[i] != NONE)
            compare_cards(target, &then->hcas[match[i]], &now->hcas[i]);
        else
            add_text((struct target){target.out, target.node, now->hcas[i].name, CHANGE_CARD},
                     "card", NULL, identity_of(&now->hcas[i]));
    for (size_t j = 0; j < then->hca_count; j++)
        if (!taken[j])
            add_text((struct target){target.out, target.node, then->hcas[j].name, CHANGE_CARD},
                     "card", identity_of(&then->hcas[j]), NULL);
    free(match);
    free(taken);
}

static void compare_netdevs(struct target target, const struct netdev_facts *then,
                            const struct netdev_facts *now)
{
    char *mtu = xasprintf("MTU of %s", now->name), *speed = xasprintf("Gb/s of %s", now->name);

    /* The card that carries the default route is measured as the node's network, not as a rail. */
    target.hca = now->default_route ? NULL : now->hca;
    add_number(target, mtu, then->mtu, now->mtu);
    if (!target.hca)
        add_number(target, speed, then->gbps, now->gbps);
    free(mtu);
    free(speed);
}

static void compare_gpu_paths(struct target target, const struct node_facts *then,
                              const struct node_facts *now)
{
    if (then->gpudirect.iommu && now->gpudirect.iommu)
        add_switch(target, "IOMMU translation", then->gpudirect.iommu == IOMMU_TRANSLATING,
                   now->gpudirect.iommu == IOMMU_TRANSLATING);
    for (size_t i = 0; i < then->gpu_count && i < now->gpu_count; i++) {
        const struct gpu_facts *a = &then->gpus[i], *b = &now->gpus[i];

        target.hca = b->hca;
        if (a->acs && b->acs && text_equal(a->pci, b->pci))
            add_switch(target, "ACS redirection", a->acs == ACS_REDIRECTING,
                       b->acs == ACS_REDIRECTING);
    }
}

static void add_member(struct target target, const char *prefix, const char *key,
                       const json_t *then, const json_t *now)
{
    char *what = xasprintf("%s%s", prefix, key);

    add_text(target, what, json_string_value(then), json_string_value(now));
    free(what);
}

static void compare_members(struct target target, const char *prefix, json_t *then, json_t *now)
{
    const char *key;
    json_t *value;

    json_object_foreach (then, key, value)
        add_member(target, prefix, key, value, json_object_get(now, key));
    json_object_foreach (now, key, value)
        if (!json_object_get(then, key))
            add_member(target, prefix, key, NULL, value);
}

/* The words of `text` that `other` lacks, or NULL. The caller frees them. */
static char *own_words(const char *text, const char *other)
{
    char *copy = xstrdup(text), *rest = copy, *padded = xasprintf(" %s ", other);
    struct buffer own = {0};

    for (char *word; (word = strsep(&rest, " "));) {
        char *sought = xasprintf(" %s ", word);

        if (*word && !strstr(padded, sought))
            buffer_printf(&own, "%s%s", own.length ? " " : "", word);
        free(sought);
    }
    free(padded);
    free(copy);
    return own.data;
}

static void compare_images(struct target target, const struct image_facts *then,
                           const struct image_facts *now)
{
    if (!then->settings || !now->settings) /* An earlier release stored none of this. */
        return;
    add_text(target, "OS", then->os, now->os);
    if (then->command_line && now->command_line) {
        char *gone = own_words(then->command_line, now->command_line);
        char *added = own_words(now->command_line, then->command_line);

        add_text(target, "kernel command line", gone, added);
        free(gone);
        free(added);
    }
    add_text(target, "rdma-core", then->rdma_core, now->rdma_core);
    compare_members(target, "driver ", then->drivers, now->drivers);
    compare_members(target, "", then->settings, now->settings);
}

static char *memlock_text(int64_t bytes)
{
    return bytes == INT64_MAX ? xstrdup("unlimited") : xasprintf("%" PRId64, bytes);
}

static void compare_memlocks(struct target target, int64_t then, int64_t now)
{
    char *before = memlock_text(then), *after = memlock_text(now);

    if (then != UNKNOWN && now != UNKNOWN)
        add_text(target, "memlock", before, after);
    free(before);
    free(after);
}

void changes_of_image_id(struct changes *out, const char *node, const char *then, const char *now)
{
    if (then && now)
        changes_add(out, node, "image ID", then, now);
}

void changes_of_facts(struct changes *out, const char *node, const struct node_facts *then,
                      const struct node_facts *now)
{
    struct target target = {out, node};

    add_text(target, "model", then->product, now->product);
    add_text(target, "kernel", then->kernel, now->kernel);
    add_text(target, "OFED", then->ofed, now->ofed);
    compare_images(target, &then->image, &now->image);
    compare_memlocks(target, then->memlock_bytes, now->memlock_bytes);
    compare_all_cards(target, then, now);
    compare_gpu_paths(target, then, now);
    for (size_t i = 0; i < now->netdev_count; i++)
        for (size_t j = 0; j < then->netdev_count; j++)
            if (text_equal(then->netdevs[j].name, now->netdevs[i].name))
                compare_netdevs(target, &then->netdevs[j], &now->netdevs[i]);
}

int changes_between(struct db *db, const struct campaign_node *then,
                    const struct campaign_node *now, struct changes *out, struct error *err)
{
    struct node_facts before = {0}, after = {0};
    int status = 0;

    if (!then->reached || !now->reached)
        return 0;
    changes_of_image_id(out, now->name, then->image_id, now->image_id);
    if (campaign_node_facts(db, then, &before, err) < 0 ||
        campaign_node_facts(db, now, &after, err) < 0)
        status = -1;
    else
        changes_of_facts(out, now->name, &before, &after);
    schema_free(&node_facts_schema, &before);
    schema_free(&node_facts_schema, &after);
    return status;
}
