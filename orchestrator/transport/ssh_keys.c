#include "transport/ssh_keys.h"

#include <stdlib.h>
#include <string.h>

enum {
    KEY_LIMIT = 32
};

const char *ssh_keys_choose_agent(struct link *link)
{
    const struct keyring *keyring = &link->transport->keyring;
    bool ours = !link->keyring_refused && keyring_serves(link);

    link->keyring_keys = ours ? keyring->key_count : 0;
    return ours ? keyring->ssh_agent.path : NULL;
}

/* ssh cannot ask the server about a locked PEM file that has no .pub, and only tries it. */
void ssh_keys_take_debug(struct ssh_keys *keys, const char *text)
{
    static const char offer[] = "Offering public key: ";

    if (text_starts_with(text, offer) && keys->offered.count < KEY_LIMIT) {
        const char *key = text + strlen(offer), *end = strstr(key, " SHA256:");

        strings_addf(&keys->offered, "%.*s", (int)(end ? (size_t)(end - key) : strlen(key)), key);
    }
    if ((text_starts_with(text, "Server accepts key: ") ||
         text_starts_with(text, "Trying private key: ")) &&
        keys->wanted.count < KEY_LIMIT)
        strings_add(&keys->wanted, strchr(text, ':') + 2);
}

static bool is_wanted(const struct ssh_keys *keys, const struct identity *identity)
{
    for (size_t i = 0; i < keys->wanted.count; i++) {
        const char *words = keys->wanted.items[i];

        if (text_starts_with(words, identity->path) &&
            (strchr(" ", words[strlen(identity->path)]) ||
             text_starts_with(words + strlen(identity->path), "-cert.pub ")))
            return true;
    }
    return false;
}

static bool was_in_keyring(const struct link *link, const struct identity *identity)
{
    return identity->keyring_place &&
           (identity->keyring_place <= link->keyring_keys || link->keyring_refused);
}

static bool try_users_agent(struct link *link)
{
    char *path = link->keyring_keys ? identity_agent_path(link) : NULL;

    if (!path)
        return false;
    free(path);
    link->keyring_refused = true;
    link_start_over(link);
    return true;
}

void ssh_keys_take_refusal(const struct ssh_keys *keys, struct link *link, const char *words)
{
    const struct identity *locked = NULL;
    char *offered;

    for (size_t i = 0; i < link->settings->identity_files.count; i++) {
        struct identity *identity = identities_get(&link->transport->identities, link, i);

        if (!identity->locked || !is_wanted(keys, identity) || was_in_keyring(link, identity))
            continue;
        if (keyring_unlock(link, identity))
            return;
        locked = identity;
    }
    if (try_users_agent(link))
        return;
    offered = strings_join(&keys->offered, ", ");
    if (locked)
        keyring_fail(link, locked);
    else
        link_fail(link, TROUBLE_KEY_REFUSED, "key refused for user %s (tried: %s); ssh: %s",
                  link->settings->user, *offered ? offered : "no usable key", words);
    free(offered);
}

void ssh_keys_free(struct ssh_keys *keys)
{
    strings_free(&keys->offered);
    strings_free(&keys->wanted);
}
