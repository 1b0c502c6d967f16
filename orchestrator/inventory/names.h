/* What a host, a user and a group may be called. They reach command lines, so little is allowed. */
#pragma once

#include <stdbool.h>

#include "common/error.h"
#include "common/string_map.h"
#include "model/roster.h"

enum {
    INVENTORY_ID_BYTES_MAX = 1024
};

/* What a node may be called. */
enum naming_rule {
    NAMING_HOSTS,
    NAMING_IDS, /* also any ID, since a provider will say where the node is */
};

/* A provider's ID is any printable text. It reaches the provider in JSON, and no command line. */
int inventory_check_id(const char *id, struct error *err);

/* A host name, or an IPv4 or IPv6 address. */
int inventory_check_host(const char *host, struct error *err);
int inventory_check_user(const char *user, struct error *err);
int inventory_check_group(const char *group, struct error *err);

/* Whether the host of a node is more than the name or the ID that it goes by. */
bool inventory_says_address(const struct roster_node *node);

bool name_is_address(const char *text);

/* An address in the one way that inet_ntop writes it; other text as it is. The caller frees it. */
char *name_canonical(const char *host);

/* "host", "host:22" or "[fd00::1]:22". The caller frees it. */
char *name_with_port(const char *host, int port);

int name_parse_port(const char *text, int *port, struct error *err);

/* The parts of `[user@]host[:port]`, pointing into the text, which parsing cuts up. */
struct target {
    const char *user; /* or NULL */
    const char *host;
    int port; /* or 0 */
};

int name_parse_target(char *text, struct target *out, struct error *err);

/* A map in which the case of a name does not count. */
bool name_find(const struct string_map *map, const char *name, size_t *place);

/* Gives a new name `place`. Returns the place that the name has from now on. */
size_t name_claim(struct string_map *map, const char *name, size_t place);
