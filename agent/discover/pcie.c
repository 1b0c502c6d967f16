/* The PCIe links that a card's data must cross, and what they can carry. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "agent/discover/pci.h"
#include "agent/discover/steps.h"

/* What headers and acknowledgements leave, with the usual payloads of 256 bytes. */
#define PACKET_SHARE 0.9

static double usable_gbps(double gts, int lanes)
{
    double coding = gts < 8 ? 8.0 / 10 : gts < 64 ? 128.0 / 130 : 242.0 / 256;

    return gts > 0 && lanes > 0 ? gts * lanes * coding * PACKET_SHARE : NAN;
}

static char *name_link(const char *address)
{
    return xstrndup(address, strcspn(address, "."));
}

/* Of two that are as narrow, the upper one is shared by more cards. */
static void consider_uplink(const struct discovery *discovery, const char *bridge,
                            struct hca_facts *hca)
{
    struct folder folder = sysfs_open(discovery->root, "bus/pci/devices/%s", bridge);
    double gbps = usable_gbps(sysfs_quantity(folder, "current_link_speed"),
                              sysfs_int(folder, "current_link_width"));

    sysfs_close(folder);
    if (gbps <= hca->pcie_gbps) {
        free(hca->pcie_link);
        hca->pcie_link = name_link(bridge);
        hca->pcie_gbps = gbps;
    }
}

/* Going up from a card, a switch's downstream and upstream ports alternate, up to a root port. */
static void consider_uplinks(const struct discovery *discovery, struct hca_facts *hca)
{
    struct strings chain = pci_chain(discovery->sysfs, hca->pci);

    for (size_t left = chain.count; left >= 4; left -= 2)
        consider_uplink(discovery, chain.items[left - 3], hca);
    strings_free(&chain);
}

void pcie_links_read(struct discovery *discovery)
{
    for (size_t i = 0; i < discovery->node->hca_count; i++) {
        struct hca_facts *hca = &discovery->node->hcas[i];

        hca->pcie_gbps = hca->pcie_own_gbps = usable_gbps(hca->pcie_gts, hca->pcie_width);
        if (!hca->pci || isnan(hca->pcie_gbps))
            continue;
        hca->pcie_own_link = name_link(hca->pci);
        hca->pcie_link = name_link(hca->pci);
        if (!discovery->node->guest) /* A hypervisor makes up its bridges, and their speeds. */
            consider_uplinks(discovery, hca);
    }
}
