#include "transport/keyring.h"

#include "common/alloc.h"
#include "transport/link.h"

static void on_answer(void *user, const char *failure)
{
    struct transport *transport = user;
    struct keyring *keyring = &transport->keyring;

    if (failure)
        keyring->asked_for->stays_locked = xstrdup(failure);
    else
        keyring->asked_for->keyring_place = ++keyring->key_count;
    keyring->prompt = NULL;
    gate_hold(&transport->logins, false);
}

static void ask(struct transport *transport, struct identity *identity)
{
    struct keyring *keyring = &transport->keyring;
    struct error err;

    if (keeper_make_folder(&transport->folder, &err) < 0 ||
        keeper_start_ssh_agent(&keyring->ssh_agent, transport->folder.path, &err) < 0 ||
        prompt_start(transport->loop, identity->path, keyring->ssh_agent.path, on_answer, transport,
                     &keyring->prompt, &err) < 0) {
        identity->stays_locked = xstrdup(err.text);
        return;
    }
    keyring->asked_for = identity;
    gate_hold(&transport->logins, true);
}

bool keyring_unlock(struct link *link, struct identity *identity)
{
    if (!identity->keyring_place && !identity->stays_locked && !link->transport->keyring.prompt)
        ask(link->transport, identity);
    if (identity->stays_locked)
        return false;
    link_start_over(link);
    return true;
}

void keyring_fail(struct link *link, const struct identity *identity)
{
    link_fail(link, TROUBLE_KEY_LOCKED, "the key %s has a passphrase: %s", identity->path,
              identity->stays_locked);
}

bool keyring_serves(const struct link *link)
{
    for (size_t i = 0; i < link->settings->identity_files.count; i++)
        if (identities_get(&link->transport->identities, link, i)->keyring_place)
            return true;
    return false;
}
