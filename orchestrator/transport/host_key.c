#include "transport/host_key.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"

enum {
    SSH_PORT = 22
};

static const struct {
    const char *type, *algorithms;
} kinds[] = {
    {"ssh-ed25519", "ssh-ed25519"},
    {"ecdsa-sha2-nistp256", "ecdsa-sha2-nistp256"},
    {"ecdsa-sha2-nistp384", "ecdsa-sha2-nistp384"},
    {"ecdsa-sha2-nistp521", "ecdsa-sha2-nistp521"},
    {"ssh-rsa", "rsa-sha2-512,rsa-sha2-256"},
};

static struct span type_of(const struct known_key *known)
{
    return key_type((struct span){known->key.data, known->key.length});
}

/* `ssh -G` expands the tokens of these paths, but an older one leaves the tilde. */
static char *file_path(const struct link *link, const char *path)
{
    char *expanded =
        path[0] == '~' ? settings_expand(link->settings, link->host, link->hostname, path) : NULL;

    return expanded ? expanded : xstrdup(path);
}

static int find_keys(struct link *link, const char *name, struct known_keys *out, struct error *err)
{
    const struct strings *lists[] = {&link->settings->user_hosts_files,
                                     &link->settings->global_hosts_files};
    int status = 0;

    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (size_t j = 0; j < lists[i]->count && status == 0; j++) {
            char *path = file_path(link, lists[i]->items[j]);

            status = known_hosts_find(&link->transport->known_hosts, path, name, out, err);
            free(path);
        }
    }
    return status;
}

int host_key_prepare(struct host_key_check *check, struct link *link, struct error *err)
{
    const struct settings *settings = link->settings;
    char *host = xstrdup(settings->host_key_alias ? settings->host_key_alias : link->hostname);
    bool with_port = !settings->host_key_alias && settings->port != SSH_PORT;
    int status;

    for (char *at = host; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    check->name = with_port ? xasprintf("[%s]:%d", host, settings->port) : xstrdup(host);
    status = find_keys(link, check->name, &check->keys, err);
    if (status == 0 && with_port)
        status = find_keys(link, host, &check->portless, err);
    free(host);
    return status;
}

/* The first line with this marker and, unless `key` is NULL, this key. */
static const struct known_key *find(const struct known_keys *keys, enum marker marker,
                                    const struct span *key)
{
    for (size_t i = 0; i < keys->count; i++)
        if (keys->items[i]->marker == marker && (!key || span_equal(*key, &keys->items[i]->key)))
            return keys->items[i];
    return NULL;
}

static bool has_type(const struct known_keys *keys, struct span type)
{
    for (size_t i = 0; i < keys->count; i++) {
        struct span other = type_of(keys->items[i]);

        if (keys->items[i]->marker == MARKER_NONE && other.length == type.length &&
            memcmp(other.data, type.data, type.length) == 0)
            return true;
    }
    return false;
}

char *host_key_algorithms(const struct host_key_check *check)
{
    const struct known_keys *keys =
        find(&check->keys, MARKER_NONE, NULL) ? &check->keys : &check->portless;
    struct buffer list = {0};

    for (int on_file = 1; on_file >= 0; on_file--)
        for (size_t i = 0; i < COUNT_OF(kinds); i++)
            if (has_type(keys, (struct span){kinds[i].type, strlen(kinds[i].type)}) == on_file)
                buffer_printf(&list, "%s%s", list.length ? "," : "", kinds[i].algorithms);
    return buffer_take(&list);
}

/* Whether ssh could have the server prove a key that is on file, where libssh2 could not. */
static const char *beyond_libssh2(const struct known_keys *keys, struct span key)
{
    if (find(keys, MARKER_AUTHORITY, NULL))
        return "its host key is vouched for by a @cert-authority";
    if (has_type(keys, key_type(key)))
        return NULL;
    for (size_t i = 0; i < keys->count; i++)
        if (keys->items[i]->marker == MARKER_NONE && !key_type_is_usable(type_of(keys->items[i])))
            return "the host key on file is of a type that this libssh2 lacks";
    return NULL;
}

static void refuse(struct link *link, enum trouble trouble, const char *name, struct span key,
                   const struct known_key *line)
{
    char *fingerprint = key_fingerprint(key);
    char *where = !line        ? xstrdup("")
                  : line->line ? xasprintf("; see %s:%zu", line->path, line->line)
                               : xasprintf("; see %s", line->path);

    link_fail(link, trouble, "the host key %s: %s shows %s%s",
              trouble == TROUBLE_HOST_KEY_REVOKED   ? "is revoked"
              : trouble == TROUBLE_HOST_KEY_CHANGED ? "has changed"
                                                    : "is unknown",
              name, fingerprint, where);
    free(where);
    free(fingerprint);
}

static void remember(struct link *link, const char *path, const char *name, struct span key)
{
    struct error err;

    if (known_hosts_add(&link->transport->known_hosts, path, name, link->settings->hash_known_hosts,
                        key, &err) < 0) {
        char *warning = xasprintf("cannot save the new host key: %s\n", err.text);

        bootstrap_log(link, warning, strlen(warning));
        free(warning);
    }
}

static bool judge(const struct host_key_check *check, struct link *link, struct span key,
                  const char *own_file)
{
    const struct known_key *revoked = find(&check->keys, MARKER_REVOKED, &key);
    const struct known_key *other = find(&check->keys, MARKER_NONE, NULL);
    const char *obstacle = beyond_libssh2(&check->keys, key);

    if (!revoked)
        revoked = find(&check->portless, MARKER_REVOKED, &key);
    if (!obstacle && !other)
        obstacle = beyond_libssh2(&check->portless, key);
    if (revoked) {
        refuse(link, TROUBLE_HOST_KEY_REVOKED, check->name, key, revoked);
    } else if (find(other ? &check->keys : &check->portless, MARKER_NONE, &key)) {
        return true;
    } else if (obstacle) {
        link_fall_back(link, "%s", obstacle);
    } else if (other) {
        refuse(link, TROUBLE_HOST_KEY_CHANGED, check->name, key, other);
    } else if (link->transport->options->host_keys == HOST_KEYS_STRICT || !own_file) {
        refuse(link, TROUBLE_HOST_KEY_UNKNOWN, check->name, key, NULL);
    } else {
        remember(link, own_file, check->name, key);
        return link->state == LINK_LOGGING_IN;
    }
    return false;
}

bool host_key_verify(struct host_key_check *check, struct link *link, struct span key)
{
    const struct strings *files = &link->settings->user_hosts_files;
    char *own_file = files->count ? file_path(link, files->items[0]) : NULL;
    bool accepted;

    /* Another link to the same host may have got here first. */
    if (own_file)
        known_hosts_find_added(&link->transport->known_hosts, own_file, check->name, &check->keys);
    accepted = judge(check, link, key, own_file);
    free(own_file);
    return accepted;
}

void host_key_check_free(struct host_key_check *check)
{
    free(check->name);
    free(check->keys.items);
    free(check->portless.items);
}
