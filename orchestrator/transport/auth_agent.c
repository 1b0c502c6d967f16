#include "transport/auth_agent.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/alloc.h"
#include "transport/local_socket.h"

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

void auth_agent_close(struct auth *auth)
{
    if (auth->ssh_agent)
        libssh2_agent_free(auth->ssh_agent);
    auth->ssh_agent = NULL;
    auth->ssh_agent_key = NULL;
}

static void open_agent(struct auth *auth, const char *path)
{
    struct strings *answered = &auth->link->transport->ssh_agents_seen;

    if (auth->link->transport->ssh_agent_hangs ||
        (!strings_contain(answered, path) && is_frozen(path))) {
        auth->wire->ssh_agent_hangs = true;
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
        auth_agent_close(auth);
}

/* A server allows few tries, so none is spent on a key that it has refused as a file. */
static bool is_worth_offering(struct auth *auth, struct span key)
{
    struct link *link = auth->link;
    bool wanted = !link->settings->identities_only;

    for (size_t i = 0; i < link->settings->identity_files.count; i++) {
        const struct identity *identity = identities_get(&link->transport->identities, link, i);

        if (span_equal(key, &identity->public_key))
            wanted = !identity->usable || identity->locked;
    }
    if (wanted && !key_type_is_usable(key_type(key))) {
        auth_note_obstacle(auth, "ssh-agent", "holds a key of a type that this libssh2 lacks");
        return false;
    }
    return wanted;
}

static bool find_key(struct auth *auth, const struct identity *only)
{
    struct libssh2_agent_publickey **key = &auth->ssh_agent_key;

    while (!auth->wire->ssh_agent_hangs &&
           libssh2_agent_get_identity(auth->ssh_agent, key, *key) == 0) {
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
        libssh2_agent_userauth(auth->ssh_agent, auth->link->settings->user, auth->ssh_agent_key);
    enum auth_result result = auth_judge(auth, status, name);

    free(name);
    return result;
}

enum auth_result auth_agent_offer(struct auth *auth, const struct identity *only)
{
    struct transport *transport = auth->link->transport;
    enum auth_result result = auth->ssh_agent ? offer_key(auth, only) : AUTH_REFUSED;

    if (!auth->ssh_agent) {
        char *path =
            only ? xstrdup(transport->keyring.ssh_agent.path) : identity_agent_path(auth->link);

        if (path)
            open_agent(auth, path);
        free(path);
    }
    while (result == AUTH_REFUSED && auth->ssh_agent && find_key(auth, only))
        result = offer_key(auth, only);
    if (auth->wire->ssh_agent_hangs) {
        transport->ssh_agent_hangs = true;
        auth_note_obstacle(auth, "ssh-agent", "is slow to answer");
    }
    if (result != AUTH_WAITING)
        auth_agent_close(auth);
    return result;
}
