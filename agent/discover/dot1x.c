/* 802.1X, as wpa_supplicant tells it. OCI's cluster networks carry nothing until it is through. */
#include <errno.h>
#include <stdlib.h>

#include "agent/discover/inspect.h"

#define CONTROL "/var/run/wpa_supplicant"
#define OCI_UNIT "/etc/systemd/system/wpa_supplicant-wired@%s.service"

/* These write a unit for each interface, minutes after the boot. */
static const char *const oci_authenticators[] = {
    "/opt/oci-hpc/oci-cn-auth",
    "/usr/libexec/oracle-cloud-agent/plugins/oci-hpc/oci-rdma-authentication",
    "/snap/oracle-cloud-agent/current/plugins/oci-hpc/oci-rdma-authentication",
};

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
        *APPEND(sockets.items, sockets.count) =
            inspect_path(inspector, CONTROL "/%s", netdevs->items[i]);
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
        struct port_facts *port = inspect_ethernet_port(node, netdev->name);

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
