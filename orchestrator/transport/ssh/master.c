#include "transport/ssh/master.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/alloc.h"
#include "transport/ssh/key.h"

#define MUX_MSG_HELLO 0x00000001u
#define MUX_C_NEW_STDIO_FWD 0x10000008u
#define MUX_S_SESSION_OPENED 0x80000006u

enum {
    MUX_VERSION = 4,
    ANSWER_LIMIT = 8192,
    LINE_LIMIT = 1024,
    REQUEST_LIMIT = 16384,
    NOT_YET = -1,
    NO_MORE = -2
};

static void add_number(struct buffer *message, uint32_t number)
{
    number = htonl(number);
    buffer_add(message, &number, sizeof number);
}

static bool send_request(int control, const char *host, int port)
{
    uint32_t length = (uint32_t)strlen(host);
    struct buffer message = {0};
    bool sent;

    add_number(&message, 2 * sizeof length);
    add_number(&message, MUX_MSG_HELLO);
    add_number(&message, MUX_VERSION);
    add_number(&message, 5 * (uint32_t)sizeof length + length);
    add_number(&message, MUX_C_NEW_STDIO_FWD);
    add_number(&message, 1); /* the request's id */
    add_number(&message, 0); /* a reserved string */
    add_number(&message, length);
    buffer_add(&message, host, length);
    add_number(&message, (uint32_t)port);
    sent = send(control, message.data, message.length, MSG_NOSIGNAL) == (ssize_t)message.length;
    buffer_free(&message);
    return sent;
}

/* Gives the master one end of a new pair of sockets. Returns the other, or -1 with errno set. */
static int share_socket(int control)
{
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof(int))];
    } rights = {.bytes = {0}};
    char byte = 0;
    struct iovec data = {&byte, 1};
    struct msghdr message = {
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = &rights, .msg_controllen = sizeof rights};
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    rights.header.cmsg_len = CMSG_LEN(sizeof(int));
    rights.header.cmsg_level = SOL_SOCKET;
    rights.header.cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(&rights.header), &ends[1], sizeof(int));
    if (sendmsg(control, &message, MSG_NOSIGNAL) != 1) {
        close(ends[0]);
        ends[0] = -1;
    }
    close(ends[1]);
    return ends[0];
}

/* Each direction has its own socket: ssh passes on the node's end by closing, not by shutdown. */
int tunnel_ask(struct tunnel *tunnel, uv_loop_t *loop, const char *master, const char *host,
               int port, struct watch **out)
{
    int control = local_socket_connect(master), output, input;

    if (control < 0 || !(tunnel->control = watch_create(loop, control)) ||
        !send_request(control, host, port) || (output = share_socket(control)) < 0)
        return errno;
    input = share_socket(control);
    if (input < 0) {
        close(output);
        return errno;
    }
    *out = watch_create_split(loop, input, output);
    return *out ? 0 : ENOMEM;
}

enum tunnel_answer tunnel_read_answer(struct tunnel *tunnel)
{
    char block[512];
    ssize_t got = recv(watch_fd(tunnel->control), block, sizeof block, 0);
    struct span rest, hello, answer;
    uint32_t kind;

    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return TUNNEL_PENDING;
    if (got <= 0 || tunnel->received.length > ANSWER_LIMIT)
        return TUNNEL_BROKEN;
    buffer_add(&tunnel->received, block, (size_t)got);
    rest = (struct span){tunnel->received.data, tunnel->received.length};
    if (!span_take_string(&rest, &hello) || !span_take_string(&rest, &answer))
        return TUNNEL_PENDING;
    if (answer.length < sizeof kind)
        return TUNNEL_BROKEN;
    memcpy(&kind, answer.data, sizeof kind);
    return ntohl(kind) == MUX_S_SESSION_OPENED ? TUNNEL_OPEN : TUNNEL_REFUSED;
}

void tunnel_close(struct tunnel *tunnel)
{
    watch_close(tunnel->control);
    tunnel->control = NULL;
    buffer_free(&tunnel->received);
}

static struct refusal *on_channel(const struct refusals *refusals, long channel)
{
    for (size_t i = refusals->count; i-- > 0;)
        if (refusals->requests[i].channel == channel)
            return &refusals->requests[i];
    return NULL;
}

static void take_channel_news(struct refusals *refusals, const char *text)
{
    static const char failed[] = ": open failed: ";
    char *news;
    long channel = strtol(text, &news, 10);
    struct refusal *request = channel < 0 ? NULL : on_channel(refusals, channel);

    if (request && !request->reason && text_starts_with(news, failed))
        request->reason = xstrdup(news + strlen(failed));
    if (!text_starts_with(news, ": new "))
        return;
    if (request)
        request->channel = NO_MORE;
    if (refusals->count && refusals->requests[refusals->count - 1].channel == NOT_YET)
        refusals->requests[refusals->count - 1].channel = channel;
}

static void take_line(struct refusals *refusals, const char *line)
{
    static const char debug[] = "debug1: ", asked[] = "channel_connect_stdio_fwd",
                      channel[] = "channel ";

    if (text_starts_with(line, debug))
        line += strlen(debug);
    if (text_starts_with(line, asked) && strchr(line, ' ') && refusals->count < REQUEST_LIMIT)
        *APPEND(refusals->requests, refusals->count) =
            (struct refusal){.target = xstrdup(strchr(line, ' ') + 1), .channel = NOT_YET};
    else if (text_starts_with(line, channel))
        take_channel_news(refusals, line + strlen(channel));
}

void refusals_take_log(struct refusals *refusals, const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (bytes[i] == '\n') {
            take_line(refusals, buffer_text(&refusals->line));
            buffer_free(&refusals->line);
        } else if (bytes[i] != '\r' && refusals->line.length < LINE_LIMIT) {
            buffer_add(&refusals->line, bytes + i, 1);
        }
    }
}

const char *refusals_find(const struct refusals *refusals, const char *host, int port)
{
    char *target = xasprintf("%s:%d", host, port);
    size_t i = refusals->count;

    while (i > 0 && !text_equal(refusals->requests[i - 1].target, target))
        i--;
    free(target);
    return i ? refusals->requests[i - 1].reason : NULL;
}

void refusals_free(struct refusals *refusals)
{
    for (size_t i = 0; i < refusals->count; i++) {
        free(refusals->requests[i].target);
        free(refusals->requests[i].reason);
    }
    free(refusals->requests);
    buffer_free(&refusals->line);
}
