/* The PCIe links that a card's data must cross, and what they can carry. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "agent/discover/pci.h"
#include "agent/discover/steps.h"

/* One end's view of a link. */
static struct pcie_link_facts read_end(const struct discovery *discovery, const char *address)
{
    struct folder folder = sysfs_open(discovery->root, "bus/pci/devices/%s", address);
    struct pcie_link_facts end = {
        .gts = sysfs_quantity(folder, "current_link_speed"),
        .width = pci_read_width(folder, "current_link_width"),
        .max_gts = sysfs_quantity(folder, "max_link_speed"),
        .max_width = pci_read_width(folder, "max_link_width"),
    };

    sysfs_close(folder);
    return end;
}

/* `bridge` may be NULL. A link whose state cannot be read is left out. */
static void add_link(const struct discovery *discovery, struct hca_facts *hca, const char *device,
                     const char *bridge)
{
    struct pcie_link_facts link = read_end(discovery, device), above;

    if (isnan(pcie_data_gbps(link.gts, link.width)))
        return;
    link.name = xstrndup(device, strcspn(device, "."));
    if (isnan(pcie_data_gbps(link.max_gts, link.max_width))) {
        link.max_gts = link.gts;
        link.max_width = link.width;
    }
    above = bridge ? read_end(discovery, bridge) : (struct pcie_link_facts){0};
    if (pcie_data_gbps(above.max_gts, above.max_width) > 0) {
        link.bridge = xstrdup(bridge);
        link.max_gts = MIN(link.max_gts, above.max_gts);
        link.max_width = MIN(link.max_width, above.max_width);
    }
    *APPEND(hca->pcie_path, hca->pcie_path_count) = link;
}

/*
 * Going up from a card, a switch's downstream and upstream ports alternate, up to a root port. A
 * virtual function uses the link of its parent. A hypervisor makes up its bridges and their speeds.
 */
static void read_path(const struct discovery *discovery, struct hca_facts *hca)
{
    const char *card = hca->physical_function ? hca->physical_function : hca->pci;
    struct strings chain = pci_chain(discovery->sysfs, card);
    size_t left = discovery->node->guest ? 0 : chain.count;

    add_link(discovery, hca, card, left >= 2 ? chain.items[left - 2] : NULL);
    for (; left >= 4; left -= 2)
        add_link(discovery, hca, chain.items[left - 3], chain.items[left - 4]);
    strings_free(&chain);
}

/* Of two that are as narrow, the upper one is shared by more cards. */
static void name_narrowest(struct hca_facts *hca)
{
    const struct pcie_link_facts *own = hca->pcie_path, *narrowest = own;

    hca->pcie_own_link = xstrdup(own->name);
    hca->pcie_gbps = hca->pcie_own_gbps = pcie_data_gbps(own->gts, own->width);
    for (const struct pcie_link_facts *link = own; link < END_OF(own, hca->pcie_path_count);
         link++) {
        if (pcie_data_gbps(link->gts, link->width) <= hca->pcie_gbps) {
            narrowest = link;
            hca->pcie_gbps = pcie_data_gbps(link->gts, link->width);
        }
    }
    hca->pcie_link = xstrdup(narrowest->name);
}

void pcie_links_read(struct discovery *discovery)
{
    for (size_t i = 0; i < discovery->node->hca_count; i++) {
        struct hca_facts *hca = &discovery->node->hcas[i];

        if (hca->pci)
            read_path(discovery, hca);
        if (hca->pcie_path_count)
            name_narrowest(hca);
    }
}
