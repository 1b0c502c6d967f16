#include "agent/discover/discover.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/discover/affinity.h"
#include "agent/discover/attach.h"
#include "agent/discover/details.h"
#include "agent/discover/hcas.h"
#include "agent/discover/neighbours.h"
#include "agent/discover/netdevs.h"
#include "agent/discover/pci.h"
#include "agent/os/process.h"
#include "common/clock.h"

enum {
    STARTS_MS = 25000, /* after which no further program is started */
};

_Static_assert(DISCOVERY_PAUSE_MAX_MS + STARTS_MS + ROOT_PROBE_MS + PROCESS_STOP_MS <=
                   DISCOVERY_ANSWER_MS,
               "the orchestrator would give up first");

/* The file lists the modes, with the one in force in brackets. */
static bool read_lockdown(struct folder root)
{
    char *modes = sysfs_text(root, "kernel/security/lockdown");
    bool lockdown = modes && strchr(modes, '[') && !strstr(modes, "[none]");

    free(modes);
    return lockdown;
}

/* Feature 0x9F of an x86 processor is "hypervisor". */
static bool read_guest(struct folder root)
{
    char *processor = sysfs_text(root, "devices/system/cpu/modalias");
    char *maker = sysfs_text(root, "class/dmi/id/sys_vendor");
    bool guest = text_equal(maker, "QEMU") ||
                 (processor && strstr(processor, "type:x86") && strstr(processor, ",009F"));

    free(maker);
    free(processor);
    return guest;
}

void discover_node(const char *sysfs, struct node_facts *out)
{
    struct host host = {.memlock_bytes = UNKNOWN};

    if (sysfs_is_live(sysfs))
        host_read(&host);
    discover_node_on(sysfs, &host, out);
    host_free(&host);
}

void discover_node_on(const char *sysfs, const struct host *host, struct node_facts *out)
{
    struct discovery discovery = {
        .sysfs = sysfs, .root = sysfs_open_root(sysfs), .host = host, .node = out};

    schema_init(&node_facts_schema, out);
    out->hostname = xstrdup(host->hostname);
    out->boot_id = xstrdup(host->boot_id);
    out->kernel = xstrdup(host->kernel);
    out->machine = xstrdup(host->machine);
    out->source_routing = host->source_routing;
    out->guest = read_guest(discovery.root);
    out->ofed = xstrdup(host->ofed);
    out->memlock_bytes = host->memlock_bytes;
    out->may_lock_any = host->may_lock_any;
    nccl_conf_parse(host->nccl_conf, &out->nccl);
    out->product = sysfs_text(discovery.root, "class/dmi/id/product_name");
    out->lockdown = read_lockdown(discovery.root);

    netdevs_read(&discovery);
    hcas_read(&discovery);
    pcie_links_read(&discovery);
    management_mark(&discovery);
    netdevs_attach(&discovery);
    port_rates_read(&discovery);
    unused_ports_mark(&discovery);
    front_end_mark(&discovery);
    pci_scan(&discovery);
    affinity_assign(&discovery);

    strings_free(&discovery.overlays);
    sysfs_close(discovery.root);
}

static void take_hex(const char *hex, struct buffer *content)
{
    buffer_free(content);
    for (char *end;; hex = end) {
        uint8_t byte = (uint8_t)strtoul(hex, &end, 16);

        if (end == hex)
            return;
        buffer_add(content, &byte, 1);
    }
}

static void fetch_denied(struct inspector *inspector, struct root_files *root_files)
{
    struct strings paths = {0}, answers = {0};
    struct error ignored;

    for (size_t i = 0; i < root_files->count; i++)
        if (root_files->files[i].denied)
            strings_add(&paths, root_files->files[i].path);
    if (paths.count && geteuid() != 0 && clock_now_ms() <= inspector->last_start_ms &&
        root_check(inspector->access, &ignored) == 0)
        answers =
            inspect_each(inspector, "od", "\"$program\" -An -v -tx1 -N4096 \"$item\"", &paths);
    for (size_t i = 0, next = 0; next < answers.count; i++)
        if (root_files->files[i].denied)
            take_hex(answers.items[next++], &root_files->files[i].content);
    strings_free(&answers);
    strings_free(&paths);
}

static void add_details(struct inspector *inspector, const char *sysfs, struct node_facts *node)
{
    struct root_files root_files = {0};

    details_read(sysfs, &root_files, node);
    fetch_denied(inspector, &root_files);
    details_read_root_files(sysfs, &root_files, node);
    root_files_free(&root_files);
}

/* udev makes a device's file some time after the kernel has listed it. */
static void look_for_device_files(const struct inspector *inspector, struct node_facts *node)
{
    for (size_t i = 0; i < node->hca_count; i++)
        node->hcas[i].lacks_device_file =
            node->hcas[i].verbs_device &&
            inspect_access(inspector, "/dev/infiniband/%s", node->hcas[i].verbs_device) == ENOENT;
}

static void ask_around(struct inspector *inspector, const struct discovery_request *request,
                       struct node_facts *node)
{
    look_for_device_files(inspector, node);
    inspect_dot1x(inspector, node);
    if (!request->brief)
        inspect_lldp(inspector, node);
    if (!request->brief && !request->silent)
        inspect_infiniband(inspector, node);
}

void inspect_node(struct inspector *inspector, const struct discovery_request *request,
                  struct node_facts *out)
{
    char *sysfs = xasprintf("%s/sys", inspector->root);

    if (request->pause_ms > 0)
        poll(NULL, 0,
             request->pause_ms < DISCOVERY_PAUSE_MAX_MS ? request->pause_ms
                                                        : DISCOVERY_PAUSE_MAX_MS);
    inspector->last_start_ms = clock_now_ms() + STARTS_MS;
    discover_node(sysfs, out);
    ask_around(inspector, request, out);
    if (!request->brief)
        add_details(inspector, sysfs, out);
    free(sysfs);
}

void inspect_as_user(const char *sysfs, struct node_facts *out)
{
    struct inspector inspector = {&(struct root_access){SUDO_FORBIDDEN}, "",
                                  .last_start_ms = clock_now_ms() + STARTS_MS};

    discover_node(sysfs, out);
    if (sysfs_is_live(sysfs))
        ask_around(&inspector, &(struct discovery_request){0}, out);
    add_details(&inspector, sysfs, out);
}
