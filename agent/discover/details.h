/*
 * Facts that are slow to read, since a driver must ask the card, or that only root may read.
 * discover_node leaves them unknown.
 */
#pragma once

#include "agent/os/sysfs.h"
#include "protocol/facts.h"

enum {
    ROOT_FILE_BYTES_MAX = 4096
};

/* Files that only root may read. Zero it to start. */
struct root_files {
    struct root_file {
        char *path;
        struct buffer content;
        bool denied;
    } * files;
    size_t count;
};

/* Adds to the facts of discover_node. The files that it was denied are listed in `root_files`. */
void details_read(const char *sysfs, struct root_files *root_files, struct node_facts *node);

/* Works out anew what comes from those files, once the caller has filled in their content. */
void details_read_root_files(const char *sysfs, struct root_files *root_files,
                             struct node_facts *node);

void root_files_free(struct root_files *root_files);
