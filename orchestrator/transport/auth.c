#include "transport/auth.h"

#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "transport/auth_agent.h"

void auth_note_obstacle(struct auth *auth, const char *subject, const char *obstacle)
{
    if (obstacle && !auth->needs_ssh)
        auth->needs_ssh = xasprintf("%s %s", subject, obstacle);
}

/* libssh2 gives the same code for a bad signature and for one that it could not make. */
enum auth_result auth_judge(struct auth *auth, int status, const char *name)
{
    if (status == LIBSSH2_ERROR_EAGAIN)
        return AUTH_WAITING;
    if (status == 0)
        return AUTH_ACCEPTED;
    strings_add(&auth->tried, name);
    if (status == LIBSSH2_ERROR_FILE)
        auth_note_obstacle(auth, name, "cannot be read by libssh2");
    else if (status != LIBSSH2_ERROR_AUTHENTICATION_FAILED && !auth->wire->ended)
        auth_note_obstacle(auth, name, "could not be used by libssh2");
    return AUTH_REFUSED;
}

static enum auth_result offer_files(struct auth *auth)
{
    struct link *link = auth->link;
    const char *user = link->settings->user;

    for (; auth->next_file < link->settings->identity_files.count; auth->next_file++) {
        const struct identity *identity =
            identities_get(&link->transport->identities, link, auth->next_file);
        enum auth_result result;

        auth_note_obstacle(auth, identity->path, identity->needs_ssh);
        if (!identity->usable || identity->locked || strings_contain(&auth->tried, identity->path))
            continue;
        result =
            auth_judge(auth,
                       libssh2_userauth_publickey_fromfile_ex(
                           auth->session, user, (unsigned)strlen(user), NULL, identity->path, ""),
                       identity->path);
        if (result != AUTH_REFUSED)
            return result;
    }
    return AUTH_REFUSED;
}

static enum auth_result offer_users_agent(struct auth *auth)
{
    return auth_agent_offer(auth, NULL);
}

/* libssh2 asks for a signature only once the server has said that it accepts the key. */
static LIBSSH2_USERAUTH_PUBLICKEY_SIGN_FUNC(note_acceptance)
{
    (void)session, (void)data, (void)data_len;
    *sig = NULL;
    *sig_len = 0;
    ((struct auth *)*abstract)->probe_accepted = true;
    return -1;
}

static enum auth_result probe(struct auth *auth, struct identity *identity)
{
    void *context = auth;
    int status = libssh2_userauth_publickey(auth->session, auth->link->settings->user,
                                            (const unsigned char *)identity->public_key.data,
                                            identity->public_key.length, note_acceptance, &context);

    auth->probing = status == LIBSSH2_ERROR_EAGAIN;
    if (!auth->probe_accepted)
        return auth_judge(auth, status, identity->path);
    auth->probe_accepted = false;
    if (keyring_unlock(auth->link, identity))
        return AUTH_STOPPED;
    auth->stays_locked = identity;
    return AUTH_REFUSED;
}

static enum auth_result offer_locked_files(struct auth *auth)
{
    struct link *link = auth->link;

    for (; auth->next_file < link->settings->identity_files.count; auth->next_file++) {
        struct identity *identity =
            identities_get(&link->transport->identities, link, auth->next_file);
        enum auth_result result;

        if (!identity->usable || !identity->locked || strings_contain(&auth->tried, identity->path))
            continue;
        result = identity->keyring_place && !auth->probing ? auth_agent_offer(auth, identity)
                                                           : probe(auth, identity);
        if (result != AUTH_REFUSED)
            return result;
    }
    return AUTH_REFUSED;
}

static enum auth_result ask_for_other_methods(struct auth *auth)
{
    const struct settings *settings = auth->link->settings;
    const char *methods =
        libssh2_userauth_list(auth->session, settings->user, (unsigned)strlen(settings->user));

    if (!methods && libssh2_userauth_authenticated(auth->session))
        return AUTH_ACCEPTED;
    if (!methods && libssh2_session_last_errno(auth->session) == LIBSSH2_ERROR_EAGAIN)
        return AUTH_WAITING;
    if (methods && ((settings->tries_gssapi && strstr(methods, "gssapi")) ||
                    (settings->tries_hostbased && strstr(methods, "hostbased"))))
        auth_note_obstacle(auth, "the server", "offers GSSAPI or host-based logins");
    return AUTH_REFUSED;
}

enum auth_result auth_step(struct auth *auth)
{
    static enum auth_result (*const stages[])(struct auth *) = {
        offer_files, offer_users_agent, offer_locked_files, ask_for_other_methods};

    if (auth->link->settings->has_certificate)
        auth_note_obstacle(auth, "ssh_config", "names a CertificateFile");
    for (; auth->stage < COUNT_OF(stages); auth->stage++) {
        enum auth_result result = stages[auth->stage](auth);

        if (result != AUTH_REFUSED)
            return result;
        auth->next_file = 0;
    }
    return AUTH_REFUSED;
}

void auth_give_up(struct auth *auth)
{
    struct link *link = auth->link;
    char *keys = auth->tried.count ? strings_join(&auth->tried, ", ") : xstrdup("no usable key");

    if (auth->needs_ssh)
        link_fall_back(link, "%s; for user %s it tried: %s", auth->needs_ssh, link->settings->user,
                       keys);
    else if (auth->stays_locked)
        keyring_fail(link, auth->stays_locked);
    else
        link_fail(link, TROUBLE_KEY_REFUSED, "key refused for user %s (tried: %s)",
                  link->settings->user, keys);
    free(keys);
}

void auth_free(struct auth *auth)
{
    auth_agent_close(auth);
    strings_free(&auth->tried);
    free(auth->needs_ssh);
    auth->needs_ssh = NULL;
}
