#include "history/fleet_facts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/record.h"

enum {
    VALUES_SHOWN = 4
};

enum fact_form {
    FACT_PLAIN,
    FACT_OPTIONAL, /* of the image: where one that was stored lacks it, it is not there */
    FACT_SET,      /* only the values that one fleet has and the other lacks are shown */
};

/* One thing that nodes say of themselves, with each value that it has in the fleet. */
struct fact {
    enum heading heading;
    enum fact_form form;
    char *what;
    struct strings values;
    struct string_map seen;
};

struct facts {
    struct fact *items;
    size_t count;
    struct string_map places;
    bool with_cards;
    struct identities others; /* of the other fleet */
    bool earlier_release;     /* of either fleet */
};

struct fact_name {
    enum heading heading;
    const char *what;
    enum fact_form form;
};

#define IMAGE(...) ((struct fact_name){HEADING_IMAGE, __VA_ARGS__})
#define HARDWARE(...) ((struct fact_name){HEADING_HARDWARE, __VA_ARGS__})
#define NETWORK(...) ((struct fact_name){HEADING_NETWORK, __VA_ARGS__})

static struct fact *find_fact(const struct facts *facts, const char *what)
{
    size_t place = string_map_get(&facts->places, what, NONE);

    return place == NONE ? NULL : &facts->items[place];
}

static bool has_value(const struct fact *fact, const char *value)
{
    return fact && string_map_get(&fact->seen, value, false);
}

static struct fact *declare(struct facts *facts, struct fact_name name)
{
    if (!find_fact(facts, name.what)) {
        string_map_set(&facts->places, name.what, facts->count);
        *APPEND(facts->items, facts->count) =
            (struct fact){name.heading, name.form, xstrdup(name.what)};
    }
    return find_fact(facts, name.what);
}

static void add(struct facts *facts, struct fact_name name, const char *value)
{
    struct fact *fact = value ? declare(facts, name) : NULL;

    if (fact && !has_value(fact, value)) {
        string_map_set(&fact->seen, value, true);
        strings_add(&fact->values, value);
    }
}

/* Takes over `value`. */
static void take(struct facts *facts, struct fact_name name, char *value)
{
    add(facts, name, value);
    free(value);
}

static void add_number(struct facts *facts, struct fact_name name, double number, const char *unit)
{
    if (number > 0)
        take(facts, name, xasprintf("%.5g%s", number, unit));
}

static void add_members(struct facts *facts, const char *prefix, json_t *object)
{
    const char *key;
    json_t *value;

    json_object_foreach (object, key, value) {
        char *what = xasprintf("%s%s", prefix, key);

        add(facts, IMAGE(what, FACT_OPTIONAL), json_string_value(value));
        free(what);
    }
}

static void add_words(struct facts *facts, struct fact_name name, const char *text)
{
    char *copy = xstrdup(text), *rest = copy, *word;

    while ((word = strsep(&rest, " ")))
        add(facts, name, word);
    free(copy);
}

static void add_image(struct facts *facts, const struct summary_node *node)
{
    const struct image_details *image = &node->image;

    add(facts, IMAGE("image ID"), image->id);
    add(facts, IMAGE("OS"), image->os);
    add(facts, IMAGE("kernel"), node->kernel);
    add_words(facts, IMAGE("kernel command line", FACT_SET), image->command_line);
    add(facts, IMAGE("OFED"), node->ofed ? node->ofed : "none");
    add(facts, IMAGE("rdma-core", FACT_OPTIONAL), image->rdma_core);
    add_members(facts, "driver ", image->drivers);
    add_members(facts, "", image->settings);
    add(facts, IMAGE("memlock"), node->memlock);
    for (size_t i = 0; i < node->tool_count; i++) {
        const struct tool_row *tool = &node->tools[i];
        bool absent = text_equal(tool->reason, tool_reason_names[TOOL_NOT_INSTALLED]);

        if (tool->name && (absent || text_equal(tool->status, tool_status_names[TOOL_PASS])))
            add(facts, IMAGE(tool->name), absent ? "not installed" : "installed");
    }
}

static void add_rail(struct facts *facts, const struct summary_node *node,
                     const struct hca_row *hca)
{
    const struct device_details *device = summary_device(node, hca);
    const struct netdev_facts *netdev = summary_netdev(node, hca);

    add(facts, HARDWARE("firmware of rails"), hca->firmware);
    if (device) {
        add(facts, HARDWARE("board of rails"), device->board);
        if (device->pcie_gts > 0 && device->pcie_width > 0)
            take(facts, HARDWARE("PCIe link of rails"),
                 xasprintf("%g GT/s x%d", device->pcie_gts, device->pcie_width));
        add_number(facts, HARDWARE("PCIe path of rails"), round(device->pcie_gbps), " Gb/s");
    }
    add(facts, NETWORK("link layer of rails"), hca->link_layer);
    add_number(facts, NETWORK("link rate of rails"), hca->gbps, " Gb/s");
    add_number(facts, NETWORK("MTU of rails"), netdev ? netdev->mtu : 0, "");
    add_number(facts, NETWORK("prefix length of rails"), summary_prefix_bits(node, netdev), "");
}

/* TCP is mostly measured over these cards. */
static void add_other_port(struct facts *facts, const struct summary_node *node,
                           const struct hca_row *hca)
{
    const struct device_details *device = summary_device(node, hca);

    add(facts, HARDWARE("firmware of other cards"), hca->firmware);
    add(facts, HARDWARE("board of other cards"), device ? device->board : NULL);
}

static void add_ports(struct facts *facts, const struct summary_node *node)
{
    size_t rails = 0;

    for (size_t i = 0; i < node->hca_count; i++) {
        const struct hca_row *hca = &node->hcas[i];
        bool rail = summary_is_rail(hca, facts->earlier_release);

        rails += rail;
        if (rail)
            add_rail(facts, node, hca);
        else if (!hca->rail || facts->earlier_release)
            add_other_port(facts, node, hca);
    }
    take(facts, HARDWARE("active rails"), xasprintf("%zu", rails));
}

static void add_interfaces(struct facts *facts, const struct summary_node *node)
{
    const struct netdev_facts *primary = summary_primary(node);

    if (primary) {
        add_number(facts, NETWORK("link rate of the primary network"), primary->gbps, " Gb/s");
        add_number(facts, NETWORK("MTU of the primary network"), primary->mtu, "");
        add_number(facts, NETWORK("prefix length of the primary network"),
                   summary_prefix_bits(node, primary), "");
    }
    for (size_t i = 0; i < node->figure_count; i++) {
        const struct netdev_facts *netdev = node->figures[i].netdev;

        if (node->figures[i].over != OVER_SECONDARY || !netdev)
            continue;
        add_number(facts, NETWORK("link rate of a secondary network"), netdev->gbps, " Gb/s");
        add_number(facts, NETWORK("MTU of a secondary network"), netdev->mtu, "");
    }
}

/* Those that both fleets have would not be shown, and are too many to keep. */
static void add_cards(struct facts *facts, const struct summary_node *node)
{
    for (size_t i = 0; i < node->hca_count; i++) {
        if (!guid_is_known(node->guids.items[i]))
            continue;
        declare(facts, HARDWARE("cards", FACT_SET));
        if (!identities_have(&facts->others, node->guids.items[i]))
            add(facts, HARDWARE("cards", FACT_SET), node->guids.items[i]);
    }
}

static void add_node(struct facts *facts, const struct summary_node *node)
{
    add_image(facts, node);
    add(facts, HARDWARE("shape"), node->shape);
    add(facts, HARDWARE("model"), node->product);
    if (node->netdev_count) /* A report that lists no interfaces lists no GPUs. */
        take(facts, HARDWARE("GPUs"), xasprintf("%zu", node->gpu_count));
    if (facts->with_cards)
        add_cards(facts, node);
    add_ports(facts, node);
    add(facts, NETWORK("switch groups"), node->group);
    add_interfaces(facts, node);
}

static struct facts collect(const struct fleet_summary *summary, const struct fleet_summary *other,
                            struct facts facts)
{
    facts.others = summary_identities(other);
    for (size_t i = 0; i < summary->node_count; i++)
        if (summary->nodes[i].counted)
            add_node(&facts, &summary->nodes[i]);
    for (size_t i = 0; i < facts.count; i++)
        strings_sort(&facts.items[i].values);
    free(facts.others.items);
    return facts;
}

static void free_facts(struct facts *facts)
{
    for (size_t i = 0; i < facts->count; i++) {
        free(facts->items[i].what);
        strings_free(&facts->items[i].values);
        string_map_free(&facts->items[i].seen);
    }
    free(facts->items);
    string_map_free(&facts->places);
}

static bool has_more(const struct fact *fact, const struct fact *other)
{
    for (size_t i = 0; fact && i < fact->values.count; i++)
        if (!has_value(other, fact->values.items[i]))
            return true;
    return false;
}

/* NULL where there is nothing to show. */
static char *list_values(const struct fact *fact, const struct fact *other)
{
    struct buffer list = {0};
    size_t count = 0;

    for (size_t i = 0; fact && i < fact->values.count; i++) {
        const char *value = fact->values.items[i];

        if (fact->form == FACT_SET && has_value(other, value))
            continue;
        if (count++ < VALUES_SHOWN || fact->heading == HEADING_IMAGE)
            buffer_printf(&list, "%s%s", count > 1 ? ", " : "", value);
    }
    if (count > VALUES_SHOWN && fact->heading != HEADING_IMAGE)
        buffer_printf(&list, " and %zu more", count - VALUES_SHOWN);
    return count ? buffer_take(&list) : NULL;
}

static void compare(const struct fact *then, const struct fact *now, bool images_stored,
                    struct fleet_difference *out)
{
    const struct fact *either = then ? then : now;

    if (!(then && now) && !(either->form == FACT_OPTIONAL && images_stored))
        return;
    if (has_more(then, now) || has_more(now, then))
        *APPEND(out->changes, out->change_count) = (struct fleet_change){
            either->heading, xstrdup(either->what), list_values(then, now), list_values(now, then)};
}

void fleet_facts_compare(const struct fleet_summary *before, const struct fleet_summary *after,
                         struct fleet_difference *out)
{
    const struct facts empty = {.with_cards = out->same_machines,
                                .earlier_release = summary_is_of_earlier_release(before) ||
                                                   summary_is_of_earlier_release(after)};
    struct facts then = collect(before, after, empty), now = collect(after, before, empty);
    bool images_stored = then.count && now.count && !empty.earlier_release;

    for (size_t i = 0; i < then.count; i++)
        compare(&then.items[i], find_fact(&now, then.items[i].what), images_stored, out);
    for (size_t i = 0; i < now.count; i++)
        if (!find_fact(&then, now.items[i].what))
            compare(NULL, &now.items[i], images_stored, out);
    free_facts(&then);
    free_facts(&now);
}
