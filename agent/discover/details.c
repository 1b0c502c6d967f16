#include "agent/discover/details.h"

#include <stdlib.h>

#include "agent/discover/discover.h"
#include "agent/discover/image.h"

static void read_file(const struct details *details, const char *relative, size_t least,
                      struct guarded_file *file)
{
    char bytes[GUARDED_BYTES_MAX];
    ssize_t length = sysfs_bytes(details->root, relative, bytes, sizeof bytes);

    if (length > 0)
        buffer_add(&file->content, bytes, (size_t)length);
    file->denied = file->content.length < least && sysfs_exists(details->root, relative);
}

const struct buffer *guarded_read(const struct details *details, size_t least, const char *format,
                                  ...)
{
    struct guarded *guarded = details->guarded;
    char *relative, *path;
    va_list args;
    size_t at = 0;

    va_start(args, format);
    relative = xvasprintf(format, args);
    va_end(args);
    path = xasprintf("%s/%s", details->sysfs, relative);
    while (at < guarded->count && !text_equal(guarded->files[at].path, path))
        at++;
    if (at == guarded->count) {
        APPEND(guarded->files, guarded->count)->path = xstrdup(path);
        read_file(details, relative, least, &guarded->files[at]);
    }
    free(path);
    free(relative);
    return &guarded->files[at].content;
}

void guarded_free(struct guarded *guarded)
{
    for (size_t i = 0; i < guarded->count; i++) {
        free(guarded->files[i].path);
        buffer_free(&guarded->files[i].content);
    }
    free(guarded->files);
    *guarded = (struct guarded){0};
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
    struct folder folder;

    if (port->link_layer == LINK_INFINIBAND) {
        folder = sysfs_open(details->root, "class/infiniband/%s/ports/%d", hca->name, port->port);
        port->link_downs = sysfs_int64(folder, "counters/link_downed");
        sysfs_close(folder);
        return;
    }
    for (size_t i = 0; i < port->netdevs.count; i++) {
        int64_t count;

        folder = sysfs_open(details->root, "class/net/%s", port->netdevs.items[i]);
        count = sysfs_int64(folder, "carrier_down_count");
        port->link_downs = count > port->link_downs ? count : port->link_downs;
        sysfs_close(folder);
    }
}

void details_read(const char *sysfs, struct guarded *guarded, struct node_facts *node)
{
    struct details details = {sysfs, sysfs_open_root(sysfs), guarded, node};

    for (size_t i = 0; i < node->hca_count; i++) {
        struct hca_facts *hca = &node->hcas[i];

        if (hca->pci)
            read_pcie_errors(&details, hca);
        for (size_t p = 0; p < hca->port_count && !hca->management; p++)
            read_link_downs(&details, hca, &hca->ports[p]);
    }
    sysfs_close(details.root);
    image_read(sysfs, discover_is_running_system(sysfs) ? "/" : NULL, node);
    details_read_guarded(sysfs, guarded, node);
}

void details_read_guarded(const char *sysfs, struct guarded *guarded, struct node_facts *node)
{
    struct details details = {sysfs, sysfs_open_root(sysfs), guarded, node};

    serials_read(&details);
    if (node->gpu_count)
        gpudirect_read(&details);
    sysfs_close(details.root);
}
