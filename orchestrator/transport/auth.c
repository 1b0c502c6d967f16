#include "transport/auth.h"

#include <stdlib.h>
#include <string.h>

#include "protocol/alloc.h"

static void note_obstacle(struct auth *auth, const char *subject, const char *obstacle)
{
    if (obstacle && !auth->needs_ssh)
        auth->needs_ssh = xasprintf("%s %s", subject, obstacle);
}

/* libssh2 gives the same code for a bad signature and for one that it could not make. */
static enum auth_result judge(struct auth *auth, int status, const char *name)
{
    if (status == LIBSSH2_ERROR_EAGAIN)
        return AUTH_WAITING;
    if (status == 0)
        return AUTH_ACCEPTED;
    strings_add(&auth->tried, name);
    if (status == LIBSSH2_ERROR_FILE)
        note_obstacle(auth, name, "cannot be read by libssh2");
    else if (status != LIBSSH2_ERROR_AUTHENTICATION_FAILED && !auth->wire->ended)
        note_obstacle(auth, name, "could not be used by libssh2");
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

        note_obstacle(auth, identity->path, identity->needs_ssh);
        if (!identity->usable || strings_contain(&auth->tried, identity->path))
            continue;
        result = judge(auth,
                       libssh2_userauth_publickey_fromfile_ex(
                           auth->session, user, (unsigned)strlen(user), NULL, identity->path, ""),
                       identity->path);
        if (result != AUTH_REFUSED)
            return result;
    }
    return AUTH_REFUSED;
}

static void close_ssh_agent(struct auth *auth)
{
    if (auth->ssh_agent)
        libssh2_agent_free(auth->ssh_agent);
    auth->ssh_agent = NULL;
}

static void open_ssh_agent(struct auth *auth)
{
    char *path = identity_agent_path(auth->link);

    auth->asked_ssh_agent = true;
    if (path && auth->link->transport->ssh_agent_hangs)
        auth->wire->ssh_agent_hangs = true;
    else if (path)
        auth->ssh_agent = libssh2_agent_init(auth->session);
    if (auth->ssh_agent) {
        libssh2_agent_set_identity_path(auth->ssh_agent, path);
        if (libssh2_agent_connect(auth->ssh_agent) < 0 ||
            libssh2_agent_list_identities(auth->ssh_agent) < 0)
            close_ssh_agent(auth);
    }
    free(path);
}

/* A server allows few tries, so none is spent on a key that it has refused as a file. */
static bool is_worth_offering(struct auth *auth, struct span key)
{
    struct link *link = auth->link;
    bool wanted = !link->settings->identities_only;

    for (size_t i = 0; i < link->settings->identity_files.count; i++) {
        const struct identity *identity = identities_get(&link->transport->identities, link, i);

        if (span_equal(key, &identity->public_key))
            wanted = !identity->usable;
    }
    if (wanted && !key_type_is_usable(key_type(key))) {
        note_obstacle(auth, "ssh-agent", "holds a key of a type that this libssh2 lacks");
        return false;
    }
    return wanted;
}

static bool find_ssh_agent_key(struct auth *auth)
{
    struct libssh2_agent_publickey **key = &auth->ssh_agent_key;

    while (!auth->wire->ssh_agent_hangs &&
           libssh2_agent_get_identity(auth->ssh_agent, key, *key) == 0)
        if (is_worth_offering(auth, (struct span){(const char *)(*key)->blob, (*key)->blob_len}))
            return true;
    return false;
}

static enum auth_result offer_ssh_agent_keys(struct auth *auth)
{
    enum auth_result result = AUTH_REFUSED;

    if (!auth->asked_ssh_agent)
        open_ssh_agent(auth);
    while (result == AUTH_REFUSED && auth->ssh_agent &&
           (auth->offering || find_ssh_agent_key(auth))) {
        char *name = xasprintf("ssh-agent's %.80s", auth->ssh_agent_key->comment);
        int status = libssh2_agent_userauth(auth->ssh_agent, auth->link->settings->user,
                                            auth->ssh_agent_key);

        result = judge(auth, status, name);
        auth->offering = result == AUTH_WAITING;
        free(name);
    }
    if (auth->wire->ssh_agent_hangs) {
        auth->link->transport->ssh_agent_hangs = true;
        note_obstacle(auth, "ssh-agent", "is slow to answer");
    }
    if (result != AUTH_WAITING)
        close_ssh_agent(auth);
    return result;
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
        note_obstacle(auth, "the server", "offers GSSAPI or host-based logins");
    return AUTH_REFUSED;
}

enum auth_result auth_step(struct auth *auth)
{
    enum auth_result result = AUTH_REFUSED;

    if (auth->link->settings->has_certificate)
        note_obstacle(auth, "ssh_config", "names a CertificateFile");
    if (!auth->out_of_keys)
        result = offer_files(auth);
    if (!auth->out_of_keys && result == AUTH_REFUSED)
        result = offer_ssh_agent_keys(auth);
    auth->out_of_keys = result == AUTH_REFUSED;
    return auth->out_of_keys ? ask_for_other_methods(auth) : result;
}

void auth_give_up(struct auth *auth)
{
    struct link *link = auth->link;
    char *keys = auth->tried.count ? strings_join(&auth->tried, ", ") : xstrdup("no usable key");

    if (auth->needs_ssh)
        link_fall_back(link, "%s; for user %s it tried: %s", auth->needs_ssh, link->settings->user,
                       keys);
    else
        link_fail(link, TROUBLE_KEY_REFUSED, "key refused for user %s (tried: %s)",
                  link->settings->user, keys);
    free(keys);
}

void auth_free(struct auth *auth)
{
    close_ssh_agent(auth);
    strings_free(&auth->tried);
    free(auth->needs_ssh);
    auth->needs_ssh = NULL;
}
