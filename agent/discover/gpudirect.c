/* What decides whether a card can reach the memory of a GPU directly. */
#include <stdlib.h>
#include <string.h>

#include "agent/discover/details.h"
#include "agent/discover/pci.h"

enum {
    EXTENDED_AT = 0x100, /* of configuration space; users other than root get its first 64 bytes */
    CAPABILITY_ACS = 0x0d,
    CAPABILITY_BYTES = 8,
    ACS_REDIRECTS = 0x04 | 0x08, /* of requests, and of completions */
    SWITCH_DEPTH = 2,            /* a root port, and a switch's upstream port */
};

static enum acs read_acs(const struct details *details, const char *bridge)
{
    const struct buffer *config =
        guarded_read(details, EXTENDED_AT, "bus/pci/devices/%s/config", bridge);
    const uint8_t *bytes = (const uint8_t *)config->data;
    size_t at = EXTENDED_AT;

    /* The count ends a list that runs in a circle. */
    for (int left = GUARDED_BYTES_MAX / 4; left && at + CAPABILITY_BYTES <= config->length;
         left--) {
        if (bytes[at] == CAPABILITY_ACS && bytes[at + 1] == 0)
            return bytes[at + 6] & ACS_REDIRECTS ? ACS_REDIRECTING : ACS_OFF;
        at = (bytes[at + 2] / 16u + bytes[at + 3] * 16u) & ~3u;
        if (at < EXTENDED_AT)
            return ACS_OFF;
    }
    return ACS_UNKNOWN;
}

/* Only a switch's downstream ports can redirect; they are every second bridge. */
static void read_branch(const struct details *details, const struct strings *chain, size_t shared,
                        struct gpu_facts *gpu)
{
    for (size_t i = shared; i + 1 < chain->count; i += 2) {
        enum acs acs = read_acs(details, chain->items[i]);

        if (gpu->acs == ACS_REDIRECTING || acs == ACS_OFF)
            continue;
        gpu->acs = acs;
        gpu->acs_bridge = acs == ACS_REDIRECTING ? xstrdup(chain->items[i]) : NULL;
    }
}

static void read_path(const struct details *details, struct gpu_facts *gpu, const char *hca_pci)
{
    struct strings to_gpu = pci_chain(details->sysfs, gpu->pci);
    struct strings to_hca = pci_chain(details->sysfs, hca_pci);
    size_t shared = 0;

    while (shared < to_gpu.count && shared < to_hca.count &&
           text_equal(to_gpu.items[shared], to_hca.items[shared]))
        shared++;
    free(gpu->acs_bridge);
    gpu->acs_bridge = NULL;
    gpu->acs = shared < SWITCH_DEPTH ? ACS_NO_SWITCH : ACS_OFF;
    if (shared >= SWITCH_DEPTH) {
        read_branch(details, &to_gpu, shared, gpu);
        read_branch(details, &to_hca, shared, gpu);
    }
    strings_free(&to_gpu);
    strings_free(&to_hca);
}

static void note_iommu(const struct details *details, const char *pci)
{
    struct folder function = sysfs_open(details->root, "bus/pci/devices/%s", pci);
    char *type = sysfs_text(function, "iommu_group/type");
    enum iommu iommu = IOMMU_UNKNOWN;

    if (!sysfs_exists(function, "iommu_group"))
        iommu = IOMMU_OFF;
    else if (text_equal(type, "identity"))
        iommu = IOMMU_PASSTHROUGH;
    else if (type && text_starts_with(type, "DMA")) /* or DMA-FQ */
        iommu = IOMMU_TRANSLATING;
    if (iommu > details->node->gpudirect.iommu)
        details->node->gpudirect.iommu = iommu;
    free(type);
    sysfs_close(function);
}

/*
 * Verbs takes a dma-buf from Linux 5.12 on, and in some older kernels of distributions. Of NVIDIA's
 * kernel modules only the open ones make one; the others taint the kernel as proprietary.
 */
static enum support read_dma_buf(const struct details *details)
{
    char *taint = sysfs_text(details->root, "module/nvidia/taint");
    bool proprietary = taint && strchr(taint, 'P');
    const char *kernel = details->node->kernel;

    free(taint);
    if (proprietary)
        return SUPPORT_ABSENT;
    return kernel && text_compare_natural(kernel, "5.12") >= 0 ? SUPPORT_PRESENT : SUPPORT_UNKNOWN;
}

static const char *pci_of_hca(const struct node_facts *node, const char *name)
{
    for (size_t i = 0; i < node->hca_count; i++)
        if (text_equal(node->hcas[i].name, name))
            return node->hcas[i].pci;
    return NULL;
}

void gpudirect_read(const struct details *details)
{
    struct node_facts *node = details->node;

    for (size_t i = 0; i < node->gpu_count; i++) {
        const char *hca_pci = pci_of_hca(node, node->gpus[i].hca);

        note_iommu(details, node->gpus[i].pci);
        if (hca_pci)
            note_iommu(details, hca_pci);
        if (hca_pci && !node->guest) /* A guest cannot see the real bridges. */
            read_path(details, &node->gpus[i], hca_pci);
    }
    if (!sysfs_exists(details->root, "module/nvidia"))
        return;
    node->gpudirect.peermem = sysfs_exists(details->root, "module/nvidia_peermem") ||
                                      sysfs_exists(details->root, "module/nv_peer_mem")
                                  ? SUPPORT_PRESENT
                                  : SUPPORT_ABSENT;
    node->gpudirect.dma_buf = read_dma_buf(details);
}
