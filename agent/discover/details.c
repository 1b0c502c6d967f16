#include "agent/discover/details.h"

#include <stdlib.h>
#include <string.h>

#include "agent/discover/image.h"
#include "agent/discover/pci.h"

struct details {
    const char *sysfs;
    struct folder root;
    struct root_files *root_files;
    struct node_facts *node;
};

static void read_file(const struct details *details, const char *relative, size_t least,
                      struct root_file *file)
{
    char bytes[ROOT_FILE_BYTES_MAX];
    ssize_t length = sysfs_bytes(details->root, relative, bytes, sizeof bytes);

    if (length > 0)
        buffer_add(&file->content, bytes, (size_t)length);
    file->denied = file->content.length < least && sysfs_exists(details->root, "%s", relative);
}

/*
 * The start of a file under sysfs, read once, and valid until the next call. One that is there and
 * gives fewer than `least` bytes counts as denied.
 */
PRINTF_LIKE(3, 4)
static const struct buffer *read_root_file(const struct details *details, size_t least,
                                           const char *format, ...)
{
    struct root_files *root_files = details->root_files;
    char *relative, *path;
    va_list args;
    size_t at = 0;

    va_start(args, format);
    relative = xvasprintf(format, args);
    va_end(args);
    path = xasprintf("%s/%s", details->sysfs, relative);
    while (at < root_files->count && !text_equal(root_files->files[at].path, path))
        at++;
    if (at == root_files->count) {
        APPEND(root_files->files, root_files->count)->path = xstrdup(path);
        read_file(details, relative, least, &root_files->files[at]);
    }
    free(path);
    free(relative);
    return &root_files->files[at].content;
}

void root_files_free(struct root_files *root_files)
{
    for (size_t i = 0; i < root_files->count; i++) {
        free(root_files->files[i].path);
        buffer_free(&root_files->files[i].content);
    }
    free(root_files->files);
    *root_files = (struct root_files){0};
}

/* DMI's serial number of the node, and the vital product data of its cards. */

/* VPD is a run of resources, and the read-only one a run of keywords. Both have heads of 3. */
enum {
    HEAD_BYTES = 3,
    TAG_LARGE = 0x80,
    TAG_READ_ONLY = 0x90,
};

/* What makers leave in a field that they did not fill in. */
static const char *const placeholders[] = {"",
                                           "0",
                                           "N/A",
                                           "None",
                                           "0123456789",
                                           "Default string",
                                           "Not Specified",
                                           "System Serial Number",
                                           "To Be Filled By O.E.M.",
                                           "To be filled by O.E.M.",
                                           NULL};

static char *clean(const void *bytes, size_t length)
{
    char *raw = xstrndup(bytes, length);
    const char *trimmed = text_trim(raw);
    char *text = names_find(placeholders, trimmed) < 0 ? text_printable(trimmed) : NULL;

    free(raw);
    return text;
}

static char *find_keyword(const uint8_t *bytes, size_t length, const char *keyword)
{
    for (size_t at = 0; at + HEAD_BYTES <= length; at += HEAD_BYTES + (size_t)bytes[at + 2])
        if (memcmp(bytes + at, keyword, 2) == 0 && at + HEAD_BYTES + bytes[at + 2] <= length)
            return clean(bytes + at + HEAD_BYTES, bytes[at + 2]);
    return NULL;
}

static char *read_vpd(const struct buffer *vpd, const char *keyword)
{
    const uint8_t *bytes = (const uint8_t *)vpd->data;

    for (size_t at = 0, size; at + HEAD_BYTES <= vpd->length && bytes[at] & TAG_LARGE;
         at += HEAD_BYTES + size) {
        size_t left = vpd->length - at - HEAD_BYTES;

        size = bytes[at + 1] + 256u * bytes[at + 2];
        if (bytes[at] == TAG_READ_ONLY)
            return find_keyword(bytes + at + HEAD_BYTES, size < left ? size : left, keyword);
    }
    return NULL;
}

/* The card hands out its VPD four bytes at a time, and all its functions have the same. */
static const char *first_function(const struct node_facts *node, const struct hca_facts *hca)
{
    for (const struct hca_facts *other = node->hcas; other < hca; other++)
        if (pci_same_card(other->pci, hca->pci) && !other->virtual_function &&
            text_equal(other->system_guid, hca->system_guid))
            return other->pci;
    return hca->pci;
}

static void read_card(const struct details *details, struct hca_facts *hca)
{
    const struct buffer *vpd =
        read_root_file(details, 1, "bus/pci/devices/%s/vpd", first_function(details->node, hca));

    free(hca->serial);
    free(hca->part_number);
    hca->serial = read_vpd(vpd, "SN");
    hca->part_number = read_vpd(vpd, "PN");
}

static void serials_read(const struct details *details)
{
    const struct buffer *dmi = read_root_file(details, 1, "class/dmi/id/product_serial");
    struct node_facts *node = details->node;

    free(node->serial);
    node->serial = clean(buffer_text(dmi), dmi->length);
    for (size_t i = 0; i < node->hca_count; i++)
        if (node->hcas[i].pci && !node->hcas[i].virtual_function)
            read_card(details, &node->hcas[i]);
}

/* What decides whether a card can reach the memory of a GPU directly. */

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
        read_root_file(details, EXTENDED_AT, "bus/pci/devices/%s/config", bridge);
    const uint8_t *bytes = (const uint8_t *)config->data;
    size_t at = EXTENDED_AT;

    /* The count ends a list that runs in a circle. */
    for (int left = ROOT_FILE_BYTES_MAX / 4; left && at + CAPABILITY_BYTES <= config->length;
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
    char *type = sysfs_text(details->root, "bus/pci/devices/%s/iommu_group/type", pci);
    enum iommu iommu = IOMMU_UNKNOWN;

    if (!sysfs_exists(details->root, "bus/pci/devices/%s/iommu_group", pci))
        iommu = IOMMU_OFF;
    else if (text_equal(type, "identity"))
        iommu = IOMMU_PASSTHROUGH;
    else if (type && text_starts_with(type, "DMA")) /* or DMA-FQ */
        iommu = IOMMU_TRANSLATING;
    if (iommu > details->node->gpudirect.iommu)
        details->node->gpudirect.iommu = iommu;
    free(type);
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

static void gpudirect_read(const struct details *details)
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

static void read_pcie_errors(const struct details *details, struct hca_facts *hca)
{
    struct folder function = sysfs_open(details->root, "bus/pci/devices/%s", hca->pci);
    int64_t fatal = sysfs_labelled(function, "aer_dev_fatal", "TOTAL_ERR_FATAL");
    int64_t other = sysfs_labelled(function, "aer_dev_nonfatal", "TOTAL_ERR_NONFATAL");

    hca->aer_correctable = sysfs_labelled(function, "aer_dev_correctable", "TOTAL_ERR_COR");
    if (fatal != UNKNOWN && other != UNKNOWN)
        hca->aer_uncorrectable = fatal > INT64_MAX - other ? INT64_MAX : fatal + other;
    sysfs_close(function);
}

/* A VLAN loses its carrier with its parent, so the interface with the most has seen them all. */
static void read_link_downs(const struct details *details, const struct hca_facts *hca,
                            struct port_facts *port)
{
    if (port->link_layer == LINK_INFINIBAND) {
        port->link_downs =
            sysfs_int64(details->root, "class/infiniband/%s/ports/%d/counters/link_downed",
                        hca->name, port->port);
        return;
    }
    for (size_t i = 0; i < port->netdevs.count; i++) {
        int64_t count =
            sysfs_int64(details->root, "class/net/%s/carrier_down_count", port->netdevs.items[i]);

        port->link_downs = count > port->link_downs ? count : port->link_downs;
    }
}

void details_read(const char *sysfs, struct root_files *root_files, struct node_facts *node)
{
    struct details details = {sysfs, sysfs_open_root(sysfs), root_files, node};

    for (size_t i = 0; i < node->hca_count; i++) {
        struct hca_facts *hca = &node->hcas[i];

        if (hca->pci)
            read_pcie_errors(&details, hca);
        for (size_t p = 0; p < hca->port_count && !hca->management; p++)
            read_link_downs(&details, hca, &hca->ports[p]);
    }
    sysfs_close(details.root);
    image_read(sysfs, sysfs_is_live(sysfs) ? "/" : NULL, node);
    details_read_root_files(sysfs, root_files, node);
}

void details_read_root_files(const char *sysfs, struct root_files *root_files,
                             struct node_facts *node)
{
    struct details details = {sysfs, sysfs_open_root(sysfs), root_files, node};

    serials_read(&details);
    if (node->gpu_count)
        gpudirect_read(&details);
    sysfs_close(details.root);
}
