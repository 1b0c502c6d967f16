#include "agent/discover/discover.h"

#include <stdlib.h>
#include <string.h>

#include "agent/discover/nccl_conf.h"
#include "agent/discover/steps.h"

bool discover_is_running_system(const char *sysfs)
{
    char *real = realpath(sysfs, NULL);
    bool running = text_equal(real, "/sys");

    free(real);
    return running;
}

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

    if (discover_is_running_system(sysfs))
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
