#include "transport/ssh/session.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/clock.h"
#include "transport/ssh/auth.h"
#include "transport/ssh/dial.h"
#include "transport/ssh/host_key.h"
#include "transport/ssh/openssh.h"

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

/*
 * Stands between libssh2 and its socket. libssh2 mishandles a call that comes while a packet is
 * half sent, and drops what it has read when it meets the end of the stream. So a send never blocks
 * here, and the end looks like silence until the session has taken everything.
 */
struct session_io {
    int fd, output_fd;
    struct buffer *unread; /* what came before libssh2 took over */
    struct buffer unsent;
    size_t moved; /* bytes received so far */
    bool ended;
    int error_number; /* of the end; 0 where the peer closed */
    bool cut;         /* set by the owner: every call fails from now on */
    struct auth *auth;
};

struct session {
    struct ssh_login *login;
    bool stopped;
    enum stage stage;
    struct dial dial;
    struct session_io io;
    struct host_key_check host_key;
    struct auth auth;
    LIBSSH2_SESSION *ssh;
    LIBSSH2_CHANNEL *channel;
    struct span upload; /* what is left of it; nothing else is written until it has gone */
    struct buffer input;
    size_t input_sent;
    bool end_wanted;
};

/* Each stage returns whether it got anywhere. It may stop the session. */
typedef bool stage_fn(struct session *session);

static void note_end(struct session_io *io, int error_number)
{
    if (!io->ended)
        io->error_number = error_number;
    io->ended = io->auth->connection_ended = true;
}

static void io_flush(struct session_io *io)
{
    ssize_t sent;

    if (io->unsent.length == 0)
        return;
    sent = send(io->output_fd, io->unsent.data, io->unsent.length, MSG_NOSIGNAL);
    if (sent < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    /* After an error, reading finds the end, and first whatever came before it. */
    if (sent < 0 || (size_t)sent == io->unsent.length)
        buffer_free(&io->unsent);
    else
        buffer_consume(&io->unsent, (size_t)sent);
}

/* libssh2 talks to ssh-agent through these callbacks too, and can only do so blocking. */
static ssize_t receive_from_ssh_agent(struct session_io *io, int fd, void *bytes, size_t length)
{
    struct pollfd wanted = {.fd = fd, .events = POLLIN};
    int64_t deadline_ms = clock_now_ms() + SSH_AGENT_WAIT_MS;
    ssize_t got;
    int ready;

    do {
        int64_t left_ms = deadline_ms - clock_now_ms();

        ready = poll(&wanted, 1, left_ms > 0 ? (int)left_ms : 0);
    } while (ready < 0 && errno == EINTR);
    io->auth->ssh_agent_hangs |= ready == 0;
    got = ready > 0 ? recv(fd, bytes, length, MSG_DONTWAIT) : -1;
    return got > 0 ? got : -EPIPE;
}

static ssize_t on_send(int fd, const void *bytes, size_t length, int flags, void **abstract)
{
    struct session_io *io = *abstract;

    (void)flags;
    if (io->cut)
        return -EPIPE;
    if (fd != io->fd) {
        ssize_t sent = send(fd, bytes, length, MSG_NOSIGNAL | MSG_DONTWAIT);

        return sent > 0 ? sent : -EPIPE;
    }
    buffer_add(&io->unsent, bytes, length);
    return (ssize_t)length;
}

/* sshd holds a small packet back until the one before is acknowledged, which can take 40 ms. */
static void acknowledge(int fd)
{
    int on = 1;

    setsockopt(fd, IPPROTO_TCP, TCP_QUICKACK, &on, sizeof on);
}

static ssize_t on_receive(int fd, void *bytes, size_t length, int flags, void **abstract)
{
    struct session_io *io = *abstract;
    ssize_t got;

    (void)flags;
    if (io->cut)
        return -EPIPE;
    if (fd != io->fd)
        return receive_from_ssh_agent(io, fd, bytes, length);
    if (io->unread->length) {
        got = (ssize_t)(length < io->unread->length ? length : io->unread->length);
        memcpy(bytes, io->unread->data, (size_t)got);
        buffer_consume(io->unread, (size_t)got);
    } else {
        got = recv(fd, bytes, length, 0);
    }
    if (got > 0) {
        acknowledge(fd);
        io->moved += (size_t)got;
        return got;
    }
    if (got == 0 || (errno != EAGAIN && errno != EINTR))
        note_end(io, got == 0 ? 0 : errno);
    return -EAGAIN;
}

static LIBSSH2_DISCONNECT_FUNC(on_disconnect)
{
    (void)session, (void)reason, (void)message, (void)message_len;
    (void)language, (void)language_len;
    note_end(*abstract, 0);
}

static void set_callback(LIBSSH2_SESSION *session, int kind, void (*callback)(void))
{
#if LIBSSH2_VERSION_NUM >= 0x010b01
    libssh2_session_callback_set2(session, kind, callback);
#else
    libssh2_session_callback_set(session, kind, __extension__(void *) callback);
#endif
}

static LIBSSH2_SESSION *io_open_session(struct session_io *io)
{
    /* No allocator of our own: libssh2 1.11.1 hands some of that memory to plain free(). */
    LIBSSH2_SESSION *session = libssh2_session_init_ex(NULL, NULL, NULL, io);

    if (!session)
        return NULL;
    libssh2_session_set_blocking(session, 0);
    set_callback(session, LIBSSH2_CALLBACK_SEND, (void (*)(void))on_send);
    set_callback(session, LIBSSH2_CALLBACK_RECV, (void (*)(void))on_receive);
    set_callback(session, LIBSSH2_CALLBACK_DISCONNECT, (void (*)(void))on_disconnect);
    return session;
}

static const char *last_error(const struct session *session)
{
    char *text;

    libssh2_session_last_error(session->ssh, &text, NULL, 0);
    return text;
}

static bool enter(struct session *session, enum stage stage, const char *phase)
{
    session->stage = stage;
    link_set_phase(&session->login->link, FAILURE_SLOW, "%s", phase);
    return true;
}

static bool shake_hands(struct session *session)
{
    int status = libssh2_session_handshake(session->ssh, session->io.fd), type;
    struct span key = {0};

    if (status == LIBSSH2_ERROR_EAGAIN)
        return false;
    if (status == 0)
        key.data = libssh2_session_hostkey(session->ssh, &key.length, &type);
    if (!key.data) {
        openssh_take_over(session->login, "the key exchange failed: %s", last_error(session));
        return false;
    }
    enter(session, STAGE_AUTH, "authenticating");
    return host_key_verify(&session->host_key, session->login, key);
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
        link_fail(&session->login->link, FAILURE_SHELL, "the server gave no session: %s",
                  last_error(session));
    return false;
}

static bool execute(struct session *session)
{
    const char *command = session->login->link.transport->payload.command;
    int status = libssh2_channel_process_startup(session->channel, "exec", strlen("exec"), command,
                                                 (unsigned)strlen(command));

    if (status == 0)
        session->stage = STAGE_STREAM;
    else if (status != LIBSSH2_ERROR_EAGAIN)
        link_fail(&session->login->link, FAILURE_SHELL, "the server runs no command: %s",
                  last_error(session));
    return status == 0;
}

/* A write that fails is dropped: reading finds out why, after the agent's last words. */
static bool send_input(struct session *session)
{
    bool uploading = session->upload.length > 0;
    size_t left = uploading ? session->upload.length : session->input.length - session->input_sent;
    ssize_t sent;

    if (left == 0 && session->end_wanted)
        session->end_wanted = libssh2_channel_send_eof(session->channel) == LIBSSH2_ERROR_EAGAIN;
    if (left == 0 || session->io.unsent.length > UNSENT_LIMIT)
        return false;
    sent = libssh2_channel_write(
        session->channel,
        uploading ? session->upload.data : session->input.data + session->input_sent, left);
    if (sent == 0 || sent == LIBSSH2_ERROR_EAGAIN)
        return false;
    left = sent < 0 ? left : (size_t)sent;
    if (uploading)
        session->upload = (struct span){session->upload.data + left, session->upload.length - left};
    else
        session->input_sent += left;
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
        link_take_log(&session->login->link, block, (size_t)got);
    else if (got > 0)
        link_take_output(&session->login->link, block, (size_t)got);
    else if (got < 0 && got != LIBSSH2_ERROR_EAGAIN)
        link_fail(&session->login->link, FAILURE_LOST, "connection lost: %s", last_error(session));
    return got > 0;
}

static void take_exit(struct session *session)
{
    char *signal_name = NULL;

    libssh2_channel_get_exit_signal(session->channel, &signal_name, NULL, NULL, NULL, NULL, NULL);
    link_take_exit(&session->login->link, libssh2_channel_get_exit_status(session->channel),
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
    int number = session->io.error_number;
    const char *how = number ? strerror(number) : "the node closed it";

    if (session->stage == STAGE_HANDSHAKE)
        openssh_take_over(session->login, "connection lost in the key exchange: %s", how);
    else if (session->stage == STAGE_AUTH && session->auth.tried.count)
        auth_give_up(&session->auth);
    else if (session->login->link.state == LINK_LOGGING_IN)
        link_fail(&session->login->link, FAILURE_LOST, "connection lost while %s: %s",
                  session->login->link.phase, how);
    else
        link_fail(&session->login->link, FAILURE_LOST, "connection lost: %s", how);
}

/* Any call may read packets that another was waiting for, so only a quiet round ends the work. */
static void advance(void *user)
{
    static stage_fn *const stages[] = {shake_hands, authenticate, open_channel, execute, stream};
    struct session *session = user;
    struct session_io *io = &session->io;
    bool busy = true;

    for (int round = 0; busy && round < ROUND_LIMIT; round++) {
        size_t moved = io->moved, unsent;

        busy = stages[session->stage](session);
        if (session->stopped)
            return;
        unsent = io->unsent.length;
        io_flush(io);
        busy |= io->moved != moved || io->unsent.length != unsent;
    }
    if (!busy && io->ended)
        take_end_of_connection(session);
    else
        watch_for(session->dial.socket, UV_READABLE | (busy || io->unsent.length ? UV_WRITABLE : 0),
                  advance, session);
}

/* libssh2 1.10 would drop the names that it lacks itself, but with an overlapping memcpy. */
static bool prefer(LIBSSH2_SESSION *session, int method, const char *list, const char *extra)
{
    const char **supported = NULL;
    struct buffer common = {0};
    char *names;
    int count;
    bool chosen;

    if (!list)
        return true;
    names = xasprintf("%s,%s", list, extra);
    count = libssh2_session_supported_algs(session, method, &supported);
    for (char *rest = names; rest;) {
        const char *name = strsep(&rest, ",");

        for (int i = 0; i < count; i++)
            if (text_equal(name, supported[i]))
                buffer_printf(&common, "%s%s", common.length ? "," : "", name);
    }
    chosen = common.length && libssh2_session_method_pref(session, method, common.data) == 0;
    if (count > 0)
        libssh2_free(session, supported);
    buffer_free(&common);
    free(names);
    return chosen;
}

/* Keeps the session to what ssh would allow. False where libssh2 has none of one kind. */
static bool choose_algorithms(struct session *session)
{
    const struct ssh_settings *settings = session->login->settings;
    char *host_keys = host_key_algorithms(&session->host_key, settings);
    /* libssh2 1.11.0 learns which RSA signatures a server takes only if this is in the list. */
    bool chosen = prefer(session->ssh, LIBSSH2_METHOD_KEX, settings->key_exchanges, "ext-info-c") &&
                  prefer(session->ssh, LIBSSH2_METHOD_HOSTKEY, host_keys, "") &&
                  prefer(session->ssh, LIBSSH2_METHOD_CRYPT_CS, settings->ciphers, "") &&
                  prefer(session->ssh, LIBSSH2_METHOD_CRYPT_SC, settings->ciphers, "") &&
                  prefer(session->ssh, LIBSSH2_METHOD_MAC_CS, settings->macs, "") &&
                  prefer(session->ssh, LIBSSH2_METHOD_MAC_SC, settings->macs, "");

    free(host_keys);
    return chosen;
}

static void on_connected(void *user)
{
    struct session *session = user;
    struct ssh_login *login = session->login;
    struct error err;

    session->io.fd = watch_fd(session->dial.socket);
    session->io.output_fd = watch_output_fd(session->dial.socket);
    session->io.unread = &session->dial.received;
    session->io.auth = &session->auth;
    session->ssh = io_open_session(&session->io);
    session->auth = (struct auth){.login = login, .session = session->ssh};
    enter(session, STAGE_HANDSHAKE, "exchanging keys");
    if (!session->ssh)
        link_fail(&login->link, FAILURE_LOCAL, "libssh2 cannot start a session");
    else if (host_key_prepare(&session->host_key, login, &err) < 0)
        openssh_take_over(login, "%s", err.text);
    else if (!choose_algorithms(session))
        openssh_take_over(login, "it has none of the algorithms that ssh_config allows");
    else
        advance(session);
}

static void start(void *carrier, struct link *link)
{
    struct session *session = carrier;

    session->login = (struct ssh_login *)link;
    session->dial = (struct dial){session->login, on_connected, session};
    dial_start(&session->dial);
}

static void write_input(void *carrier, const char *bytes, size_t length,
                        enum bytes_lifetime lifetime)
{
    struct session *session = carrier;

    if (lifetime == BYTES_LASTING)
        session->upload = (struct span){bytes, length};
    else
        buffer_add(&session->input, bytes, length);
    watch_for(session->dial.socket, UV_READABLE | UV_WRITABLE, advance, session);
}

static void end_input(void *carrier)
{
    struct session *session = carrier;

    session->end_wanted = true;
    watch_for(session->dial.socket, UV_READABLE | UV_WRITABLE, advance, session);
}

static void free_session(void *carrier)
{
    struct session *session = carrier;

    auth_free(&session->auth);
    if (session->ssh)
        libssh2_session_free(session->ssh);
    host_key_check_free(&session->host_key);
    buffer_free(&session->io.unsent);
    buffer_free(&session->input);
}

static void stop(void *carrier)
{
    struct session *session = carrier;

    session->stopped = true;
    if (session->stage > STAGE_HANDSHAKE) {
        libssh2_session_disconnect(session->ssh, "done");
        io_flush(&session->io);
    }
    session->io.cut = true;
    /* Only a key exchange that fails frees what it holds. */
    if (session->stage == STAGE_HANDSHAKE && session->ssh &&
        libssh2_session_last_errno(session->ssh) == LIBSSH2_ERROR_EAGAIN)
        libssh2_session_handshake(session->ssh, session->io.fd);
    dial_free(&session->dial);
}

const struct carrier_ops libssh2_carrier = {
    sizeof(struct session), 1, start, write_input, end_input, stop, free_session};
const struct carrier_ops libssh2_carrier_through_jump_host = {
    sizeof(struct session), TUNNEL_FILES, start, write_input, end_input, stop, free_session};
