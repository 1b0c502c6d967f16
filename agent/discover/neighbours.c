#include "agent/discover/neighbours.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define CONTROL "/var/run/wpa_supplicant"
#define OCI_UNIT "/etc/systemd/system/wpa_supplicant-wired@%s.service"

/* These write a unit for each interface, minutes after the boot. */
static const char *const oci_authenticators[] = {
    "/opt/oci-hpc/oci-cn-auth",
    "/usr/libexec/oracle-cloud-agent/plugins/oci-hpc/oci-rdma-authentication",
    "/snap/oracle-cloud-agent/current/plugins/oci-hpc/oci-rdma-authentication",
};

/* The port that an interface is on, if that is Ethernet; else NULL. */
static struct port_facts *find_ethernet_port(const struct node_facts *node, const char *netdev)
{
    for (size_t i = 0; i < node->hca_count; i++) {
        for (size_t p = 0; p < node->hcas[i].port_count; p++) {
            struct port_facts *port = &node->hcas[i].ports[p];

            if (port->link_layer == LINK_ETHERNET && strings_contain(&port->netdevs, netdev))
                return port;
        }
    }
    return NULL;
}

static bool awaits_units(const struct inspector *inspector, const struct node_facts *node)
{
    for (size_t i = 0; i < node->netdev_count; i++)
        if (inspect_access(inspector, OCI_UNIT, node->netdevs[i].name) == 0)
            return false;
    for (size_t i = 0; i < COUNT_OF(oci_authenticators); i++)
        if (inspect_access(inspector, "%s", oci_authenticators[i]) == 0)
            return true;
    return false;
}

/* A port stays authorized while it authenticates anew, so the state of that does not decide. */
static void read_status(const char *answer, struct port_facts *port)
{
    char *status = inspect_value(answer, "suppPortStatus=");
    char *progress = inspect_value(answer, "Supplicant PAE state=");
    char *state = inspect_value(answer, "wpa_state=");

    if (port->dot1x != DOT1X_AUTHORIZED && (status || (state && !text_equal(state, "COMPLETED")))) {
        port->dot1x = text_equal(status, "Authorized") ? DOT1X_AUTHORIZED : DOT1X_UNAUTHORIZED;
        free(port->dot1x_detail);
        port->dot1x_detail = xstrdup(progress ? progress : state);
    }
    free(status);
    free(progress);
    free(state);
}

static void note_no_supplicant(const struct inspector *inspector, bool units_awaited,
                               const char *netdev, struct port_facts *port)
{
    if (port->dot1x == DOT1X_UNKNOWN &&
        ((units_awaited && !port->front_end) || inspect_access(inspector, OCI_UNIT, netdev) == 0))
        port->dot1x = DOT1X_NOT_STARTED;
}

/* The folder of control sockets is mostly root's alone, so only root can tell that one is absent.
 */
static struct strings ask_supplicants(struct inspector *inspector, const struct strings *netdevs)
{
    struct strings sockets = {0}, answers;

    for (size_t i = 0; i < netdevs->count; i++)
        strings_addf(&sockets, "%s" CONTROL "/%s", inspector->root, netdevs->items[i]);
    answers = inspect_each(inspector, "wpa_cli",
                           "if [ -x \"${item%/*}\" ] && [ ! -e \"$item\" ]; then echo absent; "
                           "else \"$program\" -p \"${item%/*}\" -i \"${item##*/}\" status; fi",
                           &sockets);
    strings_free(&sockets);
    return answers;
}

void inspect_dot1x(struct inspector *inspector, struct node_facts *node)
{
    bool units_awaited = awaits_units(inspector, node);
    struct strings asked = {0}, answers;
    struct port_facts **ports = xcalloc(node->netdev_count, sizeof(void *));

    for (size_t i = 0; i < node->netdev_count; i++) {
        const struct netdev_facts *netdev = &node->netdevs[i];
        struct port_facts *port = find_ethernet_port(node, netdev->name);

        if (port && inspect_access(inspector, CONTROL "/%s", netdev->name) == ENOENT) {
            note_no_supplicant(inspector, units_awaited, netdev->name, port);
        } else if (port) {
            ports[asked.count] = port;
            strings_add(&asked, netdev->name);
        }
    }
    answers = ask_supplicants(inspector, &asked);
    for (size_t i = 0; i < answers.count && i < asked.count; i++) {
        if (text_equal(answers.items[i], "absent\n"))
            note_no_supplicant(inspector, units_awaited, asked.items[i], ports[i]);
        else
            read_status(answers.items[i], ports[i]);
    }
    strings_free(&answers);
    strings_free(&asked);
    free(ports);
}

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

    add_neighbour(netdev ? find_ethernet_port(node, netdev) : NULL, value_of(chassis, "id"),
                  value_of(chassis, "name"), value_of(port, described ? "descr" : "id"));
}

static void ask_lldpd(struct inspector *inspector, struct node_facts *node)
{
    char *socket = xasprintf("%s/var/run/lldpd.socket", inspector->root);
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
        add_neighbour(find_ethernet_port(node, netdevs->items[i]),
                      read_tlv(answers.items[i], "Chassis ID TLV\n\t", true),
                      read_tlv(answers.items[i], "System Name TLV\n\t", false),
                      read_tlv(answers.items[i], "Port ID TLV\n\t", true));
    strings_free(&answers);
}

void inspect_lldp(struct inspector *inspector, struct node_facts *node)
{
    struct strings netdevs = {0};

    for (size_t i = 0; i < node->netdev_count; i++)
        if (find_ethernet_port(node, node->netdevs[i].name))
            strings_add(&netdevs, node->netdevs[i].name);
    if (netdevs.count && inspect_access(inspector, "/var/run/lldpd.socket") != ENOENT)
        ask_lldpd(inspector, node);
    else if (inspect_access(inspector, "/var/run/lldpad.pid") != ENOENT)
        ask_lldpad(inspector, node, &netdevs);
    for (size_t i = 0; i < netdevs.count; i++)
        forget_if_several(find_ethernet_port(node, netdevs.items[i]));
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
