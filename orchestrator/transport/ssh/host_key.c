#include "transport/ssh/host_key.h"

#include <ctype.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "transport/ssh/openssh.h"

enum {
    SSH_PORT = 22
};

static const struct {
    const char *type, *algorithm;
} kinds[] = {
    {"ssh-ed25519", "ssh-ed25519"},
    {"ecdsa-sha2-nistp256", "ecdsa-sha2-nistp256"},
    {"ecdsa-sha2-nistp384", "ecdsa-sha2-nistp384"},
    {"ecdsa-sha2-nistp521", "ecdsa-sha2-nistp521"},
    {"ssh-rsa", "rsa-sha2-512"},
    {"ssh-rsa", "rsa-sha2-256"},
};

static struct span type_of(const struct known_key *known)
{
    return key_type((struct span){known->key.data, known->key.length});
}

/* `ssh -G` expands the tokens of these paths, but an older one leaves the tilde. */
static char *file_path(const struct ssh_login *login, const char *path)
{
    char *expanded = path[0] == '~' ? login_expand(login, path) : NULL;

    return expanded ? expanded : xstrdup(path);
}

static int find_keys(struct ssh_login *login, const char *name, struct known_keys *out,
                     struct error *err)
{
    const struct strings *lists[] = {&login->settings->user_hosts_files,
                                     &login->settings->global_hosts_files};
    int status = 0;

    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (size_t j = 0; j < lists[i]->count && status == 0; j++) {
            char *path = file_path(login, lists[i]->items[j]);

            status = known_hosts_find(&login->client->known_hosts, path, name, out, err);
            free(path);
        }
    }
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

static char *name_on_file(const char *host, int port)
{
    char *name = port == SSH_PORT ? xstrdup(host) : xasprintf("[%s]:%d", host, port);

    for (char *at = name; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return name;
}

static int find_host(struct ssh_login *login, const char *host, int port, struct known_keys *out,
                     struct error *err)
{
    char *name = name_on_file(host, port);
    int status = find_keys(login, name, out, err);

    free(name);
    return status;
}

int host_key_prepare(struct host_key_check *check, struct ssh_login *login, struct error *err)
{
    const struct ssh_settings *settings = login->settings;
    const char *alias = *login->instance_name ? login->instance_name : settings->host_key_alias;
    const char *address = login->link.address;

    check->name = name_on_file(alias ? alias : login->hostname, alias ? SSH_PORT : settings->port);
    if (find_keys(login, check->name, &check->keys, err) < 0)
        return -1;
    if (settings->checks_host_ip && !*login->instance_name && !login->jump_host &&
        (alias || !text_equal(address, login->hostname)) &&
        find_host(login, address, settings->port, &check->of_address, err) < 0)
        return -1;
    if (alias || settings->port == SSH_PORT || find(&check->keys, MARKER_NONE, NULL))
        return 0;
    return find_host(login, login->hostname, SSH_PORT, &check->portless, err);
}

/* Whether a marker or a wildcard applies to the host, and not to its instance's name too. */
static bool has_own_rule(const struct known_keys *of_host, const struct known_keys *of_instance)
{
    for (size_t i = 0; i < of_host->count; i++) {
        const struct known_key *line = of_host->items[i];
        bool own = line->marker != MARKER_NONE || line->has_wildcard;

        for (size_t j = 0; own && j < of_instance->count; j++)
            own = of_instance->items[j] != line || line->marker == MARKER_AUTHORITY;
        if (own)
            return true;
    }
    return false;
}

/* ssh puts an alias in lower case, and known_hosts gives some other characters a meaning. */
static void name_instance(const char *id, char *name, size_t size)
{
    static const char prefix[] = "railcheck-instance.";
    unsigned char digest[SHA256_DIGEST_LENGTH];

    if (snprintf(name, size, "%s%s", prefix, id) < (int)size &&
        !id[strspn(id, "abcdefghijklmnopqrstuvwxyz0123456789.-_")])
        return;
    SHA256((const unsigned char *)id, strlen(id), digest);
    for (size_t i = 0; i < sizeof digest; i++)
        snprintf(name + strlen(prefix) + 2 * i, 3, "%02x", digest[i]);
}

void host_key_choose_name(struct ssh_login *login)
{
    const struct ssh_settings *settings = login->settings;
    struct known_keys of_host = {0}, of_instance = {0};
    bool is_new = login->link.launched && !settings->strict_host_keys, on_file = false;
    struct error ignored;

    if (!login->link.id || (!login->link.launched && !login->client->options->has_lease) ||
        settings->host_key_alias || settings->has_other_key_sources)
        return;
    name_instance(login->link.id, login->instance_name, sizeof login->instance_name);
    find_keys(login, login->instance_name, &of_instance, &ignored);
    for (size_t i = 0; i < of_instance.count; i++)
        on_file |= !of_instance.items[i]->has_wildcard;
    if ((!is_new && !on_file) ||
        find_host(login, login->hostname, settings->port, &of_host, &ignored) < 0 ||
        find_host(login, login->hostname, SSH_PORT, &of_host, &ignored) < 0 ||
        has_own_rule(&of_host, &of_instance))
        *login->instance_name = '\0';
    free(of_host.items);
    free(of_instance.items);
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

char *host_key_algorithms(const struct host_key_check *check, const struct ssh_settings *settings)
{
    const struct known_keys *keys =
        find(&check->keys, MARKER_NONE, NULL) ? &check->keys : &check->portless;
    struct buffer list = {0};

    for (int on_file = 1; on_file >= 0; on_file--)
        for (size_t i = 0; i < COUNT_OF(kinds); i++)
            if (has_type(keys, (struct span){kinds[i].type, strlen(kinds[i].type)}) == on_file &&
                (!settings->host_key_algorithms ||
                 ssh_list_has(settings->host_key_algorithms, kinds[i].algorithm)))
                buffer_printf(&list, "%s%s", list.length ? "," : "", kinds[i].algorithm);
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

static void refuse(struct ssh_login *login, enum failure kind, const char *name, struct span key,
                   const struct known_key *line)
{
    char *fingerprint = key_fingerprint(key);
    char *where = !line        ? xstrdup("")
                  : line->line ? xasprintf("; see %s:%zu", line->path, line->line)
                               : xasprintf("; see %s", line->path);

    link_fail(&login->link, kind, "the host key %s: %s shows %s%s",
              kind == FAILURE_HOST_KEY_REVOKED   ? "is revoked"
              : kind == FAILURE_HOST_KEY_CHANGED ? "has changed"
                                                 : "is unknown",
              name, fingerprint, where);
    free(where);
    free(fingerprint);
}

static void remember(struct ssh_login *login, const char *path, const char *name, struct span key)
{
    struct error err;

    if (known_hosts_add(&login->client->known_hosts, path, name, login->settings->hash_known_hosts,
                        key, &err) < 0) {
        char *warning = xasprintf("cannot save the new host key: %s\n", err.text);

        link_log_own(&login->link, warning, strlen(warning));
        free(warning);
    }
}

static bool needs_ssh_to_judge(const struct host_key_check *check, const struct ssh_login *login,
                               struct span key)
{
    size_t bits = key_rsa_bits(key);

    return (bits && bits < (size_t)login->settings->least_rsa_bits) ||
           find(&check->of_address, MARKER_REVOKED, &key) ||
           (find(&check->of_address, MARKER_NONE, NULL) &&
            !find(&check->of_address, MARKER_NONE, &key));
}

static bool judge(const struct host_key_check *check, struct ssh_login *login, struct span key,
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
        refuse(login, FAILURE_HOST_KEY_REVOKED, check->name, key, revoked);
    } else if (needs_ssh_to_judge(check, login, key)) {
        openssh_take_over(login, "CheckHostIP or RequiredRSASize speaks against its host key");
    } else if (find(other ? &check->keys : &check->portless, MARKER_NONE, &key)) {
        return true;
    } else if (obstacle) {
        openssh_take_over(login, "%s", obstacle);
    } else if (other) {
        refuse(login, FAILURE_HOST_KEY_CHANGED, check->name, key, other);
    } else if (login->settings->strict_host_keys || !own_file) {
        refuse(login, FAILURE_HOST_KEY_UNKNOWN, check->name, key, NULL);
    } else {
        remember(login, own_file, check->name, key);
        return login->link.state == LINK_LOGGING_IN;
    }
    return false;
}

bool host_key_verify(struct host_key_check *check, struct ssh_login *login, struct span key)
{
    const struct strings *files = &login->settings->user_hosts_files;
    char *own_file = files->count ? file_path(login, files->items[0]) : NULL;
    bool accepted;

    /* Another link to the same host may have got here first. */
    if (own_file)
        known_hosts_find_added(&login->client->known_hosts, own_file, check->name, &check->keys);
    accepted = judge(check, login, key, own_file);
    free(own_file);
    return accepted;
}

void host_key_check_free(struct host_key_check *check)
{
    free(check->name);
    free(check->keys.items);
    free(check->portless.items);
    free(check->of_address.items);
}
