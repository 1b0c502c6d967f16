/*
 * known_hosts files as OpenSSH reads them, each read once. libssh2's own reader knows no wildcards
 * or markers, and calls a revoked key a match.
 */
#pragma once

#include "transport/ssh/key.h"

enum marker {
    MARKER_NONE,
    MARKER_REVOKED,
    MARKER_AUTHORITY,
};

struct known_key {
    enum marker marker;
    bool has_wildcard; /* so that it is for whichever machine has such a name */
    struct buffer key;
    const char *path;
    size_t line; /* 0 for one added in this run */
};

/* The lines that name a host. They live as long as the struct known_hosts. */
struct known_keys {
    const struct known_key **items;
    size_t count;
};

/* Zero it to start. */
struct known_hosts {
    struct hosts_file **files;
    size_t count;
};

/* Adds to `out` the lines of `path` that match `name`. A file that does not exist has none. */
int known_hosts_find(struct known_hosts *hosts, const char *path, const char *name,
                     struct known_keys *out, struct error *err);

/* The same, among the keys that were added in this run. */
void known_hosts_find_added(struct known_hosts *hosts, const char *path, const char *name,
                            struct known_keys *out);

/* Appends a line. Even where that fails, the key is known for the rest of this run. */
int known_hosts_add(struct known_hosts *hosts, const char *path, const char *name, bool hashed,
                    struct span key, struct error *err);

void known_hosts_free(struct known_hosts *hosts);
