#include "transport/ssh/identity.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/file.h"

enum {
    KEY_FILE_LIMIT = 1 << 20
};

static const char is_rsa[] = "is an RSA key, which needs libssh2 1.11";
static const char lacks_public_key[] = "has a passphrase, and no .pub file beside it";
static const char is_foreign[] = "is of a kind that libssh2 may not read";

static const char *examine_public_key(const struct identity *identity)
{
    struct span type =
        key_type((struct span){identity->public_key.data, identity->public_key.length});

    if (key_type_is_usable(type))
        return NULL;
    return span_is(type, "ssh-rsa") ? is_rsa : is_foreign;
}

/* A locked PEM file hides its public key too. */
static const char *examine_locked_pem(struct identity *identity)
{
    char *path = xasprintf("%s.pub", identity->path);
    struct buffer text = {0};
    struct error err;
    const char *space =
        file_read(path, KEY_FILE_LIMIT, &text, &err) == 0 ? strchr(buffer_text(&text), ' ') : NULL;
    bool found = space && base64_decode((struct span){space + 1, strcspn(space + 1, " \r\n")},
                                        &identity->public_key);

    identity->locked = true;
    buffer_free(&text);
    free(path);
    return found ? examine_public_key(identity) : lacks_public_key;
}

/* The cipher and the public key come first in OpenSSH's format, and are never encrypted. */
static const char *examine_openssh_key(struct identity *identity, struct span body)
{
    static const char magic[] = "openssh-key-v1";
    struct span cipher, skipped, key;

    if (body.length < sizeof magic || memcmp(body.data, magic, sizeof magic) != 0)
        return is_foreign;
    body = (struct span){body.data + sizeof magic, body.length - sizeof magic};
    if (!span_take_string(&body, &cipher) || !span_take_string(&body, &skipped) ||
        !span_take_string(&body, &skipped) || body.length < 4)
        return is_foreign;
    body = (struct span){body.data + 4, body.length - 4};
    if (!span_take_string(&body, &key))
        return is_foreign;
    buffer_add(&identity->public_key, key.data, key.length);
    identity->locked = !span_is(cipher, "none");
    return examine_public_key(identity);
}

static void wipe(struct buffer *secret)
{
    if (secret->data)
        explicit_bzero(secret->data, secret->length);
    buffer_free(secret);
}

static const char *examine(struct identity *identity, const char *text)
{
    static const char header[] = "-----BEGIN OPENSSH PRIVATE KEY-----";
    const char *start = strstr(text, header), *obstacle = is_foreign;
    struct buffer body = {0};

    if (start) {
        start += strlen(header);
        if (base64_decode((struct span){start, strcspn(start, "-")}, &body))
            obstacle = examine_openssh_key(identity, (struct span){body.data, body.length});
        wipe(&body);
        return obstacle;
    }
    if (strstr(text, "ENCRYPTED"))
        return examine_locked_pem(identity);
    if (strstr(text, "BEGIN RSA PRIVATE KEY"))
        return key_rsa_is_usable() ? NULL : is_rsa;
    return strstr(text, "BEGIN EC PRIVATE KEY") ? NULL : is_foreign;
}

static void load(struct identity *identity)
{
    char *certificate = xasprintf("%s-cert.pub", identity->path);
    struct buffer text = {0};
    struct error err;

    if (file_read(identity->path, KEY_FILE_LIMIT, &text, &err) == 0) {
        identity->needs_ssh = examine(identity, buffer_text(&text));
        identity->usable = !identity->needs_ssh;
        if (identity->usable && access(certificate, R_OK) == 0)
            identity->needs_ssh = "has a certificate";
    }
    wipe(&text);
    free(certificate);
}

struct identity *identity_get(const struct ssh_login *login, size_t index)
{
    struct ssh_client *client = login->client;
    const char *pattern = login->settings->identity_files.items[index];
    char *expanded = login_expand(login, pattern);
    struct identity *identity;

    for (size_t i = 0; i < client->identity_count; i++) {
        if (text_equal(client->identities[i]->path, expanded ? expanded : pattern)) {
            free(expanded);
            return client->identities[i];
        }
    }
    identity = xcalloc(1, sizeof *identity);
    identity->path = expanded ? expanded : xstrdup(pattern);
    if (expanded)
        load(identity);
    else
        identity->needs_ssh = "has a name that only ssh can expand";
    *APPEND(client->identities, client->identity_count) = identity;
    return identity;
}

char *identity_agent_path(const struct ssh_login *login)
{
    const char *path = login->settings->identity_agent;

    if (!path || text_equal(path, "SSH_AUTH_SOCK"))
        path = getenv("SSH_AUTH_SOCK");
    else if (path[0] == '$' && path[1] != '{')
        path = getenv(path + 1);
    else if (text_equal(path, "none"))
        return NULL;
    else
        return login_expand(login, path);
    return path && *path ? xstrdup(path) : NULL;
}

bool identities_need_ssh(const struct ssh_login *login)
{
    char *agent_path = identity_agent_path(login);
    bool usable = agent_path != NULL, needs_ssh = false;

    free(agent_path);
    for (size_t i = 0; i < login->settings->identity_files.count; i++) {
        const struct identity *identity = identity_get(login, i);

        usable |= identity->usable;
        needs_ssh |= identity->needs_ssh != NULL;
    }
    return needs_ssh && !usable;
}

void identities_free(struct ssh_client *client)
{
    for (size_t i = 0; i < client->identity_count; i++) {
        buffer_free(&client->identities[i]->public_key);
        free(client->identities[i]->path);
        free(client->identities[i]->stays_locked);
        free(client->identities[i]);
    }
    free(client->identities);
}
