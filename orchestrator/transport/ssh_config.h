/*
 * Tells which nodes ssh_config cannot tell apart, so that one `ssh -G` serves them all. It reads no
 * setting, and where it is in doubt each node stands alone.
 */
#pragma once

#include "common/text.h"

struct ssh_config {
    struct strings patterns;  /* of every Host line */
    struct strings hostnames; /* of every HostName line */
    bool opaque;
};

/* Scans the file given to -F, or for NULL the user's and the system's. `config` starts zeroed. */
void ssh_config_scan(struct ssh_config *config, const char *path);

/* Hosts of one class get the same settings, but for their own name. The caller frees the result. */
char *ssh_config_class(const struct ssh_config *config, const char *host);

/* Whether a HostName line gives this name. If none does, a node keeps its own. */
bool ssh_config_gives_hostname(const struct ssh_config *config, const char *hostname);

void ssh_config_free(struct ssh_config *config);

/* ssh's patterns, in which only * and ? are special. */
bool ssh_pattern_matches(const char *pattern, const char *text);
