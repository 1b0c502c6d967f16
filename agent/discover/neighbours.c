/* The switch at the other end of each cable: by LLDP, or by asking an InfiniBand neighbour. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "agent/discover/inspect.h"

/* Stands in `switch_id` while a port is known to hear several, as a bond over two switches does. */
static const char several[] = "";

/* Takes over the texts. */
static void add_neighbour(struct port_facts *port, char *id, char *name, char *switch_port)
{
    if (port && id && !port->switch_id) {
        port->switch_id = id;
        port->switch_name = name;
        port->switch_port = switch_port;
        return;
    }
    if (port && id && !text_equal(port->switch_id, id)) {
        free(port->switch_id);
        port->switch_id = xstrdup(several);
    }
    free(id);
    free(name);
    free(switch_port);
}

static void forget_if_several(struct port_facts *port)
{
    if (!text_equal(port->switch_id, several))
        return;
    free(port->switch_id);
    free(port->switch_name);
    free(port->switch_port);
    port->switch_id = port->switch_name = port->switch_port = NULL;
}

/* In lldpcli's json0 format every object stands in an array. */
static const json_t *first(const json_t *object, const char *key)
{
    return json_array_get(json_object_get(object, key), 0);
}

static char *value_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(first(object, key), "value"));

    return text ? inspect_value(text, "") : NULL;
}

static void read_lldpd_entry(const json_t *entry, struct node_facts *node)
{
    const json_t *chassis = first(entry, "chassis"), *port = first(entry, "port");
    const char *netdev = json_string_value(json_object_get(entry, "name"));
    const char *id_type = json_string_value(json_object_get(first(port, "id"), "type"));
    bool described = text_equal(id_type, "mac") && first(port, "descr");

    add_neighbour(netdev ? inspect_ethernet_port(node, netdev) : NULL, value_of(chassis, "id"),
                  value_of(chassis, "name"), value_of(port, described ? "descr" : "id"));
}

static void ask_lldpd(struct inspector *inspector, struct node_facts *node)
{
    char *socket = inspect_path(inspector, "/var/run/lldpd.socket");
    struct strings answers =
        inspect_each(inspector, "lldpcli", "\"$program\" -u \"$item\" -f json0 show neighbors",
                     &(struct strings){&socket, 1});
    json_t *json = answers.count ? json_loads(answers.items[0], 0, NULL) : NULL;
    const json_t *entries = json_object_get(first(json, "lldp"), "interface");

    for (size_t i = 0; i < json_array_size(entries); i++)
        read_lldpd_entry(json_array_get(entries, i), node);
    json_decref(json);
    strings_free(&answers);
    free(socket);
}

/* lldptool puts a value on the line under its title; an ID comes after its type and a colon. */
static char *read_tlv(const char *answer, const char *title, bool typed)
{
    const char *at = strstr(answer, title);

    if (!at)
        return NULL;
    at += strlen(title);
    if (typed)
        at += strcspn(at, ":\n");
    return inspect_value(at, typed ? ":" : "");
}

static void ask_lldpad(struct inspector *inspector, struct node_facts *node,
                       const struct strings *netdevs)
{
    struct strings answers =
        inspect_each(inspector, "lldptool", "\"$program\" -t -n -i \"$item\"", netdevs);

    for (size_t i = 0; i < answers.count && i < netdevs->count; i++)
        add_neighbour(inspect_ethernet_port(node, netdevs->items[i]),
                      read_tlv(answers.items[i], "Chassis ID TLV\n\t", true),
                      read_tlv(answers.items[i], "System Name TLV\n\t", false),
                      read_tlv(answers.items[i], "Port ID TLV\n\t", true));
    strings_free(&answers);
}

void inspect_lldp(struct inspector *inspector, struct node_facts *node)
{
    struct strings netdevs = {0};

    for (size_t i = 0; i < node->netdev_count; i++)
        if (inspect_ethernet_port(node, node->netdevs[i].name))
            strings_add(&netdevs, node->netdevs[i].name);
    if (netdevs.count && inspect_access(inspector, "/var/run/lldpd.socket") != ENOENT)
        ask_lldpd(inspector, node);
    else if (inspect_access(inspector, "/var/run/lldpad.pid") != ENOENT)
        ask_lldpad(inspector, node, &netdevs);
    for (size_t i = 0; i < netdevs.count; i++)
        forget_if_several(inspect_ethernet_port(node, netdevs.items[i]));
    strings_free(&netdevs);
}

/* `LocalPort` is where the query came in. A cable may also lead straight to another card. */
static void read_node_info(const char *answer, struct port_facts *port)
{
    char *type = inspect_value(answer, "NodeType:");

    if (text_equal(type, "Switch"))
        add_neighbour(port, inspect_value(answer, "Guid:"),
                      inspect_value(answer, "Node Description:"),
                      inspect_value(answer, "LocalPort:"));
    free(type);
}

/* The directed route "0,N" leaves by port N and ends one hop on. It needs no subnet manager. */
void inspect_infiniband(struct inspector *inspector, struct node_facts *node)
{
    struct strings asked = {0}, answers;
    struct port_facts **ports = NULL;
    size_t count = 0;

    for (size_t i = 0; i < node->hca_count; i++) {
        const struct hca_facts *hca = &node->hcas[i];

        for (size_t p = 0; p < hca->port_count && !hca->virtual_function && !hca->management; p++) {
            if (hca->ports[p].link_layer != LINK_INFINIBAND || hca->ports[p].state <= PORT_DOWN)
                continue;
            *APPEND(ports, count) = &hca->ports[p];
            strings_addf(&asked, "%s/%d", hca->name, hca->ports[p].port);
        }
    }
    answers =
        inspect_each(inspector, "smpquery",
                     "for query in nodeinfo nodedesc; do \"$program\" -t 200 -C "
                     "\"${item%/*}\" -P \"${item##*/}\" -D $query \"0,${item##*/}\" || break; "
                     "done",
                     &asked);
    for (size_t i = 0; i < answers.count && i < count; i++)
        read_node_info(answers.items[i], ports[i]);
    strings_free(&answers);
    strings_free(&asked);
    free(ports);
}
