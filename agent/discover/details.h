/*
 * Facts that are slow to read, since a driver must ask the card, or that only root may read.
 * discover_node leaves them unknown.
 */
#pragma once

#include "agent/os/sysfs.h"
#include "protocol/facts.h"

enum {
    GUARDED_BYTES_MAX = 4096
};

/* Files that only root may read. Zero it to start. */
struct guarded {
    struct guarded_file {
        char *path;
        struct buffer content;
        bool denied;
    } * files;
    size_t count;
};

/* Adds to the facts of discover_node. The files that it was denied are listed in `guarded`. */
void details_read(const char *sysfs, struct guarded *guarded, struct node_facts *node);

/* Works out anew what comes from those files, once the caller has filled in their content. */
void details_read_guarded(const char *sysfs, struct guarded *guarded, struct node_facts *node);

void guarded_free(struct guarded *guarded);

/* The rest is for the parts of details_read. */

struct details {
    const char *sysfs;
    struct folder root;
    struct guarded *guarded;
    struct node_facts *node;
};

/*
 * The start of a file under sysfs, read once, and valid until the next call. One that is there and
 * gives fewer than `least` bytes counts as denied.
 */
const struct buffer *guarded_read(const struct details *details, size_t least, const char *format,
                                  ...) PRINTF_LIKE(3, 4);

/* The serial numbers of the node and its cards. */
void serials_read(const struct details *details);

/* ACS, the IOMMU, and the ways to register GPU memory. */
void gpudirect_read(const struct details *details);
