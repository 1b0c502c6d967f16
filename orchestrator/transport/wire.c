#include "transport/wire.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "common/clock.h"

static void note_end(struct wire *wire, int error_number)
{
    if (!wire->ended)
        wire->error_number = error_number;
    wire->ended = true;
}

void wire_flush(struct wire *wire)
{
    ssize_t sent;

    if (wire->unsent.length == 0)
        return;
    sent = send(wire->output_fd, wire->unsent.data, wire->unsent.length, MSG_NOSIGNAL);
    if (sent < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    /* After an error, reading finds the end, and first whatever came before it. */
    if (sent < 0 || (size_t)sent == wire->unsent.length)
        buffer_free(&wire->unsent);
    else
        buffer_consume(&wire->unsent, (size_t)sent);
}

/* libssh2 talks to ssh-agent through these callbacks too, and can only do so blocking. */
static ssize_t receive_from_ssh_agent(struct wire *wire, int fd, void *bytes, size_t length)
{
    struct pollfd wanted = {.fd = fd, .events = POLLIN};
    int64_t deadline_ms = clock_now_ms() + SSH_AGENT_WAIT_MS;
    ssize_t got;
    int ready;

    do {
        int64_t left_ms = deadline_ms - clock_now_ms();

        ready = poll(&wanted, 1, left_ms > 0 ? (int)left_ms : 0);
    } while (ready < 0 && errno == EINTR);
    wire->ssh_agent_hangs |= ready == 0;
    got = ready > 0 ? recv(fd, bytes, length, MSG_DONTWAIT) : -1;
    return got > 0 ? got : -EPIPE;
}

static ssize_t on_send(int fd, const void *bytes, size_t length, int flags, void **abstract)
{
    struct wire *wire = *abstract;

    (void)flags;
    if (wire->cut)
        return -EPIPE;
    if (fd != wire->fd) {
        ssize_t sent = send(fd, bytes, length, MSG_NOSIGNAL | MSG_DONTWAIT);

        return sent > 0 ? sent : -EPIPE;
    }
    buffer_add(&wire->unsent, bytes, length);
    return (ssize_t)length;
}

/* sshd holds a small packet back until the one before is acknowledged, which we might delay 40 ms.
 */
static void acknowledge(int fd)
{
    int on = 1;

    setsockopt(fd, IPPROTO_TCP, TCP_QUICKACK, &on, sizeof on);
}

static ssize_t on_receive(int fd, void *bytes, size_t length, int flags, void **abstract)
{
    struct wire *wire = *abstract;
    ssize_t got;

    (void)flags;
    if (wire->cut)
        return -EPIPE;
    if (fd != wire->fd)
        return receive_from_ssh_agent(wire, fd, bytes, length);
    if (wire->unread->length) {
        got = (ssize_t)(length < wire->unread->length ? length : wire->unread->length);
        memcpy(bytes, wire->unread->data, (size_t)got);
        buffer_consume(wire->unread, (size_t)got);
    } else {
        got = recv(fd, bytes, length, 0);
    }
    if (got > 0) {
        acknowledge(fd);
        wire->moved += (size_t)got;
        return got;
    }
    if (got == 0 || (errno != EAGAIN && errno != EINTR))
        note_end(wire, got == 0 ? 0 : errno);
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

LIBSSH2_SESSION *wire_open_session(struct wire *wire)
{
    /* No allocator of our own: libssh2 1.11.1 hands some of that memory to plain free(). */
    LIBSSH2_SESSION *session = libssh2_session_init_ex(NULL, NULL, NULL, wire);

    if (!session)
        return NULL;
    libssh2_session_set_blocking(session, 0);
    set_callback(session, LIBSSH2_CALLBACK_SEND, (void (*)(void))on_send);
    set_callback(session, LIBSSH2_CALLBACK_RECV, (void (*)(void))on_receive);
    set_callback(session, LIBSSH2_CALLBACK_DISCONNECT, (void (*)(void))on_disconnect);
    return session;
}
