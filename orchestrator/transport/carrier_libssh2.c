/* Carries a link through a non-blocking libssh2 session with one channel. */
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "transport/algorithms.h"
#include "transport/auth.h"
#include "transport/dial.h"
#include "transport/host_key.h"

enum {
    UNSENT_LIMIT = 128 << 10,
    ROUND_LIMIT = 16,
    BLOCK_SIZE = 32768
};

enum stage {
    STAGE_HANDSHAKE,
    STAGE_AUTH,
    STAGE_OPEN,
    STAGE_EXEC,
    STAGE_STREAM,
};

struct session {
    uv_idle_t lifetime; /* never started: closing it puts the free off until callbacks are over */
    struct link *link;
    bool stopped;
    enum stage stage;
    struct dial dial;
    struct wire wire;
    struct host_key_check host_key;
    struct auth auth;
    LIBSSH2_SESSION *ssh;
    LIBSSH2_CHANNEL *channel;
    struct buffer input;
    size_t input_sent;
    bool end_wanted;
};

/* Each stage returns whether it got anywhere. It may stop the session. */
typedef bool stage_fn(struct session *session);

static const char *last_error(const struct session *session)
{
    char *text;

    libssh2_session_last_error(session->ssh, &text, NULL, 0);
    return text;
}

static bool enter(struct session *session, enum stage stage, const char *phase)
{
    session->stage = stage;
    link_set_phase(session->link, TROUBLE_SLOW, "%s", phase);
    return true;
}

static bool shake_hands(struct session *session)
{
    int status = libssh2_session_handshake(session->ssh, session->wire.fd), type;
    struct span key = {0};

    if (status == LIBSSH2_ERROR_EAGAIN)
        return false;
    if (status == 0)
        key.data = libssh2_session_hostkey(session->ssh, &key.length, &type);
    if (!key.data) {
        link_fall_back(session->link, "the key exchange failed: %s", last_error(session));
        return false;
    }
    enter(session, STAGE_AUTH, "authenticating");
    return host_key_verify(&session->host_key, session->link, key);
}

static bool authenticate(struct session *session)
{
    enum auth_result result = auth_step(&session->auth);

    if (result == AUTH_REFUSED)
        auth_give_up(&session->auth);
    return result == AUTH_ACCEPTED && enter(session, STAGE_OPEN, "opening a session");
}

static bool open_channel(struct session *session)
{
    session->channel = libssh2_channel_open_session(session->ssh);
    if (session->channel)
        return enter(session, STAGE_EXEC, "waiting for the login shell");
    if (libssh2_session_last_errno(session->ssh) != LIBSSH2_ERROR_EAGAIN)
        link_fail(session->link, TROUBLE_SHELL, "the server gave no session: %s",
                  last_error(session));
    return false;
}

static bool execute(struct session *session)
{
    const char *command = session->link->transport->payload.command;
    int status = libssh2_channel_process_startup(session->channel, "exec", strlen("exec"), command,
                                                 (unsigned)strlen(command));

    if (status == 0)
        session->stage = STAGE_STREAM;
    else if (status != LIBSSH2_ERROR_EAGAIN)
        link_fail(session->link, TROUBLE_SHELL, "the server runs no command: %s",
                  last_error(session));
    return status == 0;
}

/* A write that fails is dropped: reading finds out why, after the agent's last words. */
static bool send_input(struct session *session)
{
    size_t left = session->input.length - session->input_sent;
    ssize_t sent;

    if (left == 0 && session->end_wanted)
        session->end_wanted = libssh2_channel_send_eof(session->channel) == LIBSSH2_ERROR_EAGAIN;
    if (left == 0 || session->wire.unsent.length > UNSENT_LIMIT)
        return false;
    sent = libssh2_channel_write(session->channel, session->input.data + session->input_sent, left);
    if (sent == 0 || sent == LIBSSH2_ERROR_EAGAIN)
        return false;
    session->input_sent += sent < 0 ? left : (size_t)sent;
    if (session->input_sent > session->input.length / 2) {
        buffer_consume(&session->input, session->input_sent);
        session->input_sent = 0;
    }
    if (session->input.length == 0)
        buffer_free(&session->input);
    return true;
}

static bool receive(struct session *session, int stream)
{
    char block[BLOCK_SIZE];
    ssize_t got = libssh2_channel_read_ex(session->channel, stream, block, sizeof block);

    if (got > 0 && stream == SSH_EXTENDED_DATA_STDERR)
        link_take_log(session->link, block, (size_t)got);
    else if (got > 0)
        link_take_output(session->link, block, (size_t)got);
    else if (got < 0 && got != LIBSSH2_ERROR_EAGAIN)
        link_fail(session->link, TROUBLE_LOST, "connection lost: %s", last_error(session));
    return got > 0;
}

static void take_exit(struct session *session)
{
    char *signal_name = NULL;

    libssh2_channel_get_exit_signal(session->channel, &signal_name, NULL, NULL, NULL, NULL, NULL);
    bootstrap_take_exit(session->link, libssh2_channel_get_exit_status(session->channel),
                        signal_name);
    libssh2_free(session->ssh, signal_name);
}

static bool stream(struct session *session)
{
    bool moved = send_input(session);

    moved |= receive(session, SSH_EXTENDED_DATA_STDERR);
    if (!session->stopped)
        moved |= receive(session, 0);
    if (!session->stopped && !moved && libssh2_channel_eof(session->channel) == 1 &&
        libssh2_channel_wait_closed(session->channel) == 0)
        take_exit(session);
    return moved;
}

static void take_end_of_connection(struct session *session)
{
    int number = session->wire.error_number;
    const char *how = number ? strerror(number) : "the node closed it";

    if (session->stage == STAGE_HANDSHAKE)
        link_fall_back(session->link, "connection lost in the key exchange: %s", how);
    else if (session->stage == STAGE_AUTH && session->auth.tried.count)
        auth_give_up(&session->auth);
    else if (session->link->state == LINK_LOGGING_IN)
        link_fail(session->link, TROUBLE_LOST, "connection lost while %s: %s", session->link->phase,
                  how);
    else
        link_fail(session->link, TROUBLE_LOST, "connection lost: %s", how);
}

/* Any call may read packets that another was waiting for, so only a quiet round ends the work. */
static void advance(void *user)
{
    static stage_fn *const stages[] = {shake_hands, authenticate, open_channel, execute, stream};
    struct session *session = user;
    struct wire *wire = &session->wire;
    bool busy = true;

    for (int round = 0; busy && round < ROUND_LIMIT; round++) {
        size_t moved = wire->moved, unsent;

        busy = stages[session->stage](session);
        if (session->stopped)
            return;
        unsent = wire->unsent.length;
        wire_flush(wire);
        busy |= wire->moved != moved || wire->unsent.length != unsent;
    }
    if (!busy && wire->ended)
        take_end_of_connection(session);
    else
        watch_for(session->dial.socket,
                  UV_READABLE | (busy || wire->unsent.length ? UV_WRITABLE : 0), advance, session);
}

static bool choose_algorithms(struct session *session)
{
    char *host_keys = host_key_algorithms(&session->host_key);
    bool chosen = algorithms_choose(session->ssh, session->link->settings, host_keys);

    free(host_keys);
    return chosen;
}

static void on_connected(void *user)
{
    struct session *session = user;
    struct link *link = session->link;
    struct error err;

    session->wire.fd = watch_fd(session->dial.socket);
    session->wire.output_fd = watch_output_fd(session->dial.socket);
    session->wire.unread = &session->dial.received;
    session->ssh = wire_open_session(&session->wire);
    session->auth = (struct auth){.link = link, .session = session->ssh, .wire = &session->wire};
    enter(session, STAGE_HANDSHAKE, "exchanging keys");
    if (!session->ssh)
        link_fail(link, TROUBLE_LOCAL, "libssh2 cannot start a session");
    else if (host_key_prepare(&session->host_key, link, &err) < 0)
        link_fall_back(link, "%s", err.text);
    else if (!choose_algorithms(session))
        link_fall_back(link, "it has none of the algorithms that ssh_config allows");
    else
        advance(session);
}

static void *start(struct link *link)
{
    struct session *session = xcalloc(1, sizeof *session);

    session->link = link;
    uv_idle_init(link->transport->loop, &session->lifetime);
    session->lifetime.data = session;
    session->dial = (struct dial){.link = link, .on_connected = on_connected, .user = session};
    dial_start(&session->dial);
    return session;
}

static void write_input(void *carrier, const char *bytes, size_t length)
{
    struct session *session = carrier;

    buffer_add(&session->input, bytes, length);
    watch_for(session->dial.socket, UV_READABLE | UV_WRITABLE, advance, session);
}

static void end_input(void *carrier)
{
    struct session *session = carrier;

    session->end_wanted = true;
    watch_for(session->dial.socket, UV_READABLE | UV_WRITABLE, advance, session);
}

static void on_closed(uv_handle_t *handle)
{
    struct session *session = handle->data;

    auth_free(&session->auth);
    if (session->ssh)
        libssh2_session_free(session->ssh);
    host_key_check_free(&session->host_key);
    buffer_free(&session->wire.unsent);
    buffer_free(&session->input);
    free(session);
}

static void stop(void *carrier)
{
    struct session *session = carrier;

    session->stopped = true;
    if (session->stage > STAGE_HANDSHAKE) {
        libssh2_session_disconnect(session->ssh, "done");
        wire_flush(&session->wire);
    }
    session->wire.cut = true;
    /* Only a key exchange that fails frees what it holds. */
    if (session->stage == STAGE_HANDSHAKE && session->ssh &&
        libssh2_session_last_errno(session->ssh) == LIBSSH2_ERROR_EAGAIN)
        libssh2_session_handshake(session->ssh, session->wire.fd);
    dial_free(&session->dial);
    uv_close((uv_handle_t *)&session->lifetime, on_closed);
}

const struct carrier_ops carrier_libssh2 = {start, write_input, end_input, stop, .files = 1};
