#include "transport/refusals.h"

#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"

enum {
    LINE_LIMIT = 1024,
    REQUEST_LIMIT = 16384,
    NOT_YET = -1,
    NO_MORE = -2
};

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
