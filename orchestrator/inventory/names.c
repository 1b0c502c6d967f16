#include "inventory/names.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"

#define DIGITS "0123456789"
#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ._-" DIGITS

enum {
    NAME_BYTES_MAX = 253
};

/* None may look like an option. */
static bool is_name(const char *text, const char *allowed)
{
    size_t length = strlen(text);

    return length && length <= NAME_BYTES_MAX && *text != '-' && strspn(text, allowed) == length;
}

static bool is_ipv4(const char *text)
{
    struct in_addr address;

    return inet_pton(AF_INET, text, &address) == 1;
}

static bool is_ipv6(const char *text)
{
    const char *zone = strchr(text, '%');
    struct in6_addr address;
    char *bare;
    bool valid;

    if (!strchr(text, ':'))
        return false;
    bare = xstrndup(text, strcspn(text, "%"));
    valid = inet_pton(AF_INET6, bare, &address) == 1;
    free(bare);
    return valid && (!zone || is_name(zone + 1, WORD));
}

bool name_is_address(const char *text)
{
    return is_ipv4(text) || is_ipv6(text);
}

/* Resolvers read "7" and "010.0.0.1" as addresses, which nobody who writes them means. */
static bool is_odd_number(const char *text)
{
    return text[strspn(text, DIGITS ".-_")] == '\0' && !is_ipv4(text);
}

int inventory_check_host(const char *host, struct error *err)
{
    if (is_ipv6(host) || (is_name(host, WORD) && *host != '.' && !is_odd_number(host)))
        return 0;
    return error_set(err, "'%.80s' is not a host name or address", host);
}

int inventory_check_id(const char *id, struct error *err)
{
    char *shown = text_printable(id);
    bool printable = *id && text_equal(shown, id);

    free(shown);
    if (!printable)
        return error_set(err, "'%.80s' is not an ID: it is not printable text", id);
    if (strlen(id) > INVENTORY_ID_BYTES_MAX)
        return error_set(err, "'%.80s' is not an ID: it is longer than %d bytes", id,
                         INVENTORY_ID_BYTES_MAX);
    return 0;
}

int inventory_check_user(const char *user, struct error *err)
{
    size_t dollar = strcspn(user, "$"); /* It ends a Windows machine account. */

    if (is_name(user, WORD "@\\$") && (!user[dollar] || (dollar && !user[dollar + 1])))
        return 0;
    return error_set(err, "'%.80s' is not a user name", user);
}

int inventory_check_group(const char *group, struct error *err)
{
    if (is_name(group, WORD ":/ "))
        return 0;
    return error_set(err, "'%.80s' is not a group name", group);
}

bool inventory_says_address(const struct roster_node *node)
{
    char *plain = name_with_port(node->host, node->port);
    bool only_name = text_equal(node->id, node->host) || text_equal(node->id, plain);

    free(plain);
    return !only_name || name_is_address(node->host);
}

char *name_canonical(const char *host)
{
    char text[INET6_ADDRSTRLEN];
    struct in6_addr address;

    if (inet_pton(AF_INET6, host, &address) == 1)
        return xstrdup(inet_ntop(AF_INET6, &address, text, sizeof text));
    return xstrdup(host);
}

char *name_with_port(const char *host, int port)
{
    if (!port)
        return xstrdup(host);
    return xasprintf(strchr(host, ':') ? "[%s]:%d" : "%s:%d", host, port);
}

int name_parse_port(const char *text, int *port, struct error *err)
{
    long number = is_name(text, DIGITS) ? strtol(text, NULL, 10) : 0;

    if (number < 1 || number > 65535)
        return error_set(err, "'%.80s' is not a port from 1 to 65535", text);
    *port = (int)number;
    return 0;
}

static int parse_host(char *text, struct target *out, struct error *err)
{
    char *bracket = *text == '[' ? strchr(text, ']') : NULL;
    char *colon = strchr(bracket ? bracket : text, ':');

    out->host = text;
    if (is_ipv6(text))
        return 0;
    if (colon) {
        *colon = '\0';
        if (name_parse_port(colon + 1, &out->port, err) < 0)
            return -1;
    }
    if (bracket && bracket[1] == '\0') {
        *bracket = '\0';
        out->host++;
        /* known_hosts writes [name]:port, but [name] heads a section for Ansible. */
        if (!colon && !is_ipv6(out->host))
            return error_set(err, "'[%.80s]' is not a host name or address", out->host);
    }
    return inventory_check_host(out->host, err);
}

int name_parse_target(char *text, struct target *out, struct error *err)
{
    char *at = strrchr(text, '@');

    *out = (struct target){0};
    if (at) {
        *at = '\0';
        out->user = text;
        if (inventory_check_user(text, err) < 0)
            return -1;
    }
    return parse_host(at ? at + 1 : text, out, err);
}

static char *in_lower_case(const char *name)
{
    char *key = xstrdup(name);

    for (char *at = key; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return key;
}

bool name_find(const struct string_map *map, const char *name, size_t *place)
{
    char *key = in_lower_case(name);
    size_t found = string_map_get(map, key, SIZE_MAX);

    free(key);
    if (found != SIZE_MAX)
        *place = found;
    return found != SIZE_MAX;
}

size_t name_claim(struct string_map *map, const char *name, size_t place)
{
    char *key = in_lower_case(name);
    size_t held = string_map_get(map, key, SIZE_MAX);

    if (held == SIZE_MAX)
        string_map_set(map, key, place);
    free(key);
    return held == SIZE_MAX ? place : held;
}
