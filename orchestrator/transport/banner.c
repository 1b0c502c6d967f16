/* The part of a dial from a connection to the server's banner, and on to a fanout place. */
#include <errno.h>
#include <string.h>

#include "common/alloc.h"
#include "transport/dial.h"

enum {
    BEFORE_BANNER_LIMIT = 8192,
    STRANGER_SHOWN = 60
};

bool server_is_busy(const char *line)
{
    return text_starts_with(line, "Exceeded MaxStartups") ||
           text_starts_with(line, "Not allowed at this time");
}

static void on_place(void *argument)
{
    struct dial *dial = argument;
    char byte;
    ssize_t got = recv(watch_fd(dial->socket), &byte, 1, MSG_PEEK);

    /* A long wait for the place outlasts the server's LoginGraceTime. */
    if (got == 0 || (got < 0 && errno != EAGAIN))
        dial_again(dial);
    else
        dial->on_connected(dial->user);
}

static void note_stranger(struct dial *dial)
{
    const char *text = buffer_text(&dial->received);
    size_t length = strcspn(text, "\r\n");

    if (dial->stranger || !dial->received.length || server_is_busy(text) ||
        strncmp(text, "SSH-", dial->received.length < 4 ? dial->received.length : 4) == 0)
        return;
    dial->stranger = xstrndup(text, length < STRANGER_SHOWN ? length : STRANGER_SHOWN);
    link_set_phase(dial->link, TROUBLE_NOT_SSH,
                   "waiting for the banner of what is not an SSH server: it said \"%s\"",
                   dial->stranger);
}

/* A server may send other lines first. */
static bool has_banner(struct dial *dial)
{
    struct buffer *received = &dial->received;

    while (received->length) {
        const char *newline = memchr(received->data, '\n', received->length);

        note_stranger(dial);
        if (!newline)
            break;
        if (text_starts_with(received->data, "SSH-"))
            return true;
        dial->skipped += (size_t)(newline - received->data) + 1;
        buffer_consume(received, (size_t)(newline - received->data) + 1);
    }
    return false;
}

static void on_readable(void *user)
{
    struct dial *dial = user;
    struct link *link = dial->link;
    char block[1024];
    ssize_t got = recv(watch_fd(dial->socket), block, sizeof block, 0);

    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (got > 0)
        buffer_add(&dial->received, block, (size_t)got);
    if (has_banner(dial)) {
        watch_for(dial->socket, 0, NULL, NULL);
        link_wait(link, &link->transport->logins, on_place, dial);
    } else if (dial->skipped + dial->received.length > BEFORE_BANNER_LIMIT ||
               (got <= 0 && dial->stranger)) {
        link_fail(link, TROUBLE_NOT_SSH, "not an SSH server on port %d: it said \"%s\"",
                  link->settings->port, dial->stranger ? dial->stranger : "SSH-...");
    } else if (got <= 0) {
        dial_again(dial);
    } else {
        watch_for(dial->socket, UV_READABLE, on_readable, dial);
    }
}

void dial_wait_for_banner(struct dial *dial)
{
    if (!dial->link->retries)
        link_set_phase(dial->link, TROUBLE_SILENT, "waiting for the SSH banner on port %d",
                       dial->link->settings->port);
    watch_for(dial->socket, UV_READABLE, on_readable, dial);
}
