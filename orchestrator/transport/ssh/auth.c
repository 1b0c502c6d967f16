#include "transport/ssh/auth.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/alloc.h"
#include "transport/ssh/keyring.h"
#include "transport/ssh/openssh.h"
#include "transport/ssh/socket.h"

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
    else if (status != LIBSSH2_ERROR_AUTHENTICATION_FAILED && !auth->connection_ended)
        note_obstacle(auth, name, "could not be used by libssh2");
    return AUTH_REFUSED;
}

/* libssh2's connect would wait for ever once the backlog of a frozen agent has filled. */
static bool is_frozen(const char *path)
{
    static const char list_keys[] = {0, 0, 0, 1, 11};
    struct pollfd wanted = {.fd = local_socket_connect(path), .events = POLLIN};
    bool frozen;

    if (wanted.fd < 0)
        return errno == EAGAIN;
    frozen = send(wanted.fd, list_keys, sizeof list_keys, MSG_NOSIGNAL) > 0 &&
             poll(&wanted, 1, SSH_AGENT_WAIT_MS) == 0;
    close(wanted.fd);
    return frozen;
}

static void close_agent(struct auth *auth)
{
    if (auth->ssh_agent)
        libssh2_agent_free(auth->ssh_agent);
    auth->ssh_agent = NULL;
    auth->ssh_agent_key = NULL;
}

static void open_agent(struct auth *auth, const char *path)
{
    struct strings *answered = &auth->login->client->ssh_agents_seen;

    if (auth->login->client->ssh_agent_hangs ||
        (!strings_contain(answered, path) && is_frozen(path))) {
        auth->ssh_agent_hangs = true;
        return;
    }
    if (!strings_contain(answered, path))
        strings_add(answered, path);
    auth->ssh_agent = libssh2_agent_init(auth->session);
    if (!auth->ssh_agent)
        return;
    libssh2_agent_set_identity_path(auth->ssh_agent, path);
    if (libssh2_agent_connect(auth->ssh_agent) < 0 ||
        libssh2_agent_list_identities(auth->ssh_agent) < 0)
        close_agent(auth);
}

/* A server allows few tries, so none is spent on a key that it has refused as a file. */
static bool is_worth_offering(struct auth *auth, struct span key)
{
    struct ssh_login *login = auth->login;
    bool wanted = !login->settings->identities_only;

    for (size_t i = 0; i < login->settings->identity_files.count; i++) {
        const struct identity *identity = identity_get(login, i);

        if (span_equal(key, &identity->public_key))
            wanted = !identity->usable || identity->locked;
    }
    if (wanted && !key_type_is_usable(key_type(key))) {
        note_obstacle(auth, "ssh-agent", "holds a key of a type that this libssh2 lacks");
        return false;
    }
    return wanted;
}

static bool find_key(struct auth *auth, const struct identity *only)
{
    struct libssh2_agent_publickey **key = &auth->ssh_agent_key;

    while (!auth->ssh_agent_hangs && libssh2_agent_get_identity(auth->ssh_agent, key, *key) == 0) {
        struct span blob = {(const char *)(*key)->blob, (*key)->blob_len};

        if (only ? span_equal(blob, &only->public_key) : is_worth_offering(auth, blob))
            return true;
    }
    return false;
}

static enum auth_result offer_key(struct auth *auth, const struct identity *only)
{
    char *name =
        only ? xstrdup(only->path) : xasprintf("ssh-agent's %.80s", auth->ssh_agent_key->comment);
    int status =
        libssh2_agent_userauth(auth->ssh_agent, auth->login->settings->user, auth->ssh_agent_key);
    enum auth_result result = judge(auth, status, name);

    free(name);
    return result;
}

/* Offers the keys of the user's ssh-agent or, for a file that was unlocked, that key from ours. */
static enum auth_result offer_agent(struct auth *auth, const struct identity *only)
{
    struct ssh_client *client = auth->login->client;
    enum auth_result result = auth->ssh_agent ? offer_key(auth, only) : AUTH_REFUSED;

    if (!auth->ssh_agent) {
        char *path =
            only ? xstrdup(client->keyring.ssh_agent.path) : identity_agent_path(auth->login);

        if (path)
            open_agent(auth, path);
        free(path);
    }
    while (result == AUTH_REFUSED && auth->ssh_agent && find_key(auth, only))
        result = offer_key(auth, only);
    if (auth->ssh_agent_hangs) {
        client->ssh_agent_hangs = true;
        note_obstacle(auth, "ssh-agent", "is slow to answer");
    }
    if (result != AUTH_WAITING)
        close_agent(auth);
    return result;
}

static enum auth_result offer_files(struct auth *auth)
{
    struct ssh_login *login = auth->login;
    const char *user = login->settings->user;

    for (; auth->next_file < login->settings->identity_files.count; auth->next_file++) {
        const struct identity *identity = identity_get(login, auth->next_file);
        enum auth_result result;

        note_obstacle(auth, identity->path, identity->needs_ssh);
        if (!identity->usable || identity->locked || strings_contain(&auth->tried, identity->path))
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

static enum auth_result offer_users_agent(struct auth *auth)
{
    return offer_agent(auth, NULL);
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
    int status = libssh2_userauth_publickey(auth->session, auth->login->settings->user,
                                            (const unsigned char *)identity->public_key.data,
                                            identity->public_key.length, note_acceptance, &context);

    auth->probing = status == LIBSSH2_ERROR_EAGAIN;
    if (!auth->probe_accepted)
        return judge(auth, status, identity->path);
    auth->probe_accepted = false;
    if (keyring_unlock(auth->login, identity))
        return AUTH_STOPPED;
    auth->stays_locked = identity;
    return AUTH_REFUSED;
}

static enum auth_result offer_locked_files(struct auth *auth)
{
    struct ssh_login *login = auth->login;

    for (; auth->next_file < login->settings->identity_files.count; auth->next_file++) {
        struct identity *identity = identity_get(login, auth->next_file);
        enum auth_result result;

        if (!identity->usable || !identity->locked || strings_contain(&auth->tried, identity->path))
            continue;
        result = identity->keyring_place && !auth->probing ? offer_agent(auth, identity)
                                                           : probe(auth, identity);
        if (result != AUTH_REFUSED)
            return result;
    }
    return AUTH_REFUSED;
}

static enum auth_result ask_for_other_methods(struct auth *auth)
{
    const struct ssh_settings *settings = auth->login->settings;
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
    static enum auth_result (*const stages[])(struct auth *) = {
        offer_files, offer_users_agent, offer_locked_files, ask_for_other_methods};

    if (auth->login->settings->has_certificate)
        note_obstacle(auth, "ssh_config", "names a CertificateFile");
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
    struct ssh_login *login = auth->login;
    char *keys = auth->tried.count ? strings_join(&auth->tried, ", ") : xstrdup("no usable key");

    if (auth->needs_ssh)
        openssh_take_over(login, "%s; for user %s it tried: %s", auth->needs_ssh,
                          login->settings->user, keys);
    else if (auth->stays_locked)
        keyring_fail(login, auth->stays_locked);
    else
        link_fail(&login->link, FAILURE_KEY_REFUSED, "key refused for user %s (tried: %s)",
                  login->settings->user, keys);
    free(keys);
}

void auth_free(struct auth *auth)
{
    close_agent(auth);
    strings_free(&auth->tried);
    free(auth->needs_ssh);
    auth->needs_ssh = NULL;
}
