#include "transport/ssh_log.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "transport/bastion.h"
#include "transport/dial.h"

#define DEBUG_PREFIX "debug1: "

enum {
    LINE_LIMIT = 8192,
    SAID_LIMIT = 4096,
    SSH_FAILED = 255
};

static const struct {
    const char *start;
    enum ssh_stage stage;
    enum trouble trouble;
    const char *phase;
} milestones[] = {
    {"Connecting to ", SSH_CONNECTING, TROUBLE_SILENT, "connecting"},
    {"Connection established", SSH_CONNECTED, TROUBLE_SILENT, "waiting for the SSH banner"},
    {"Remote protocol version", SSH_GOT_BANNER, TROUBLE_SLOW, "exchanging keys"},
    {"SSH2_MSG_SERVICE_ACCEPT", SSH_AUTHENTICATING, TROUBLE_SLOW, "authenticating"},
    {"Entering interactive session", SSH_LOGGED_IN, TROUBLE_SLOW, "waiting for the login shell"},
};

/* The first that ssh said wins: one failure brings vaguer messages after it. */
static const struct {
    const char *words;
    enum trouble trouble;
    const char *cause;
} symptoms[] = {
    {"REVOKED HOST KEY", TROUBLE_HOST_KEY_REVOKED, "the host key is revoked"},
    {"revoked by file", TROUBLE_HOST_KEY_REVOKED, "the host key is revoked"},
    {"has changed and you", TROUBLE_HOST_KEY_CHANGED, "the host key has changed"},
    {"host key is known for", TROUBLE_HOST_KEY_UNKNOWN, "the host key is unknown"},
    {"Permission denied (", TROUBLE_KEY_REFUSED, "key refused"},
    {"Too many authentication failures", TROUBLE_KEY_REFUSED, "key refused"},
    {"open failed: ", TROUBLE_JUMP, "the jump host cannot reach the node"},
    {"forwarding request failed", TROUBLE_JUMP, "the jump host cannot reach the node"},
    {"Could not resolve hostname", TROUBLE_NAME, "the name does not resolve"},
    {"Connection refused", TROUBLE_REFUSED, "connection refused"},
    {"No route to host", TROUBLE_NO_ROUTE, "no route"},
    {"Network is unreachable", TROUBLE_NO_ROUTE, "no route"},
    {"timed out", TROUBLE_SILENT, "timed out"},
    {"Unable to negotiate", TROUBLE_SSH, "no algorithm in common"},
};

static void take_debug(struct ssh_log *log, struct link *link, const char *text)
{
    static const char banner[] = "banner line 0: ";
    const char *stranger = strstr(text, banner);

    for (size_t i = 0; i < COUNT_OF(milestones); i++) {
        if (!text_starts_with(text, milestones[i].start) || milestones[i].stage < log->stage)
            continue;
        log->stage = milestones[i].stage;
        if (!link->bootstrap.uploaded && (!link->retries || log->stage >= SSH_GOT_BANNER))
            link_set_phase(link, milestones[i].trouble, "%s", milestones[i].phase);
    }
    if (log->stage == SSH_CONNECTING)
        (void)sscanf(text, "Connecting to %*s [%255[^]]", link->address);
    ssh_keys_take_debug(&log->keys, text);
    if (stranger && !log->stranger && log->stage < SSH_GOT_BANNER &&
        !server_is_busy(stranger + strlen(banner))) {
        log->stranger = xasprintf("%.60s", stranger + strlen(banner));
        link_set_phase(link, TROUBLE_NOT_SSH,
                       "waiting for the banner of what is not an SSH server: it said \"%s\"",
                       log->stranger);
    }
    log->got_status |= strstr(text, " rtype exit-status ") != NULL;
    log->got_signal |= strstr(text, " rtype exit-signal ") != NULL;
}

/* Lines without the prefix that ssh prints only because it is debugging. */
static bool is_chatter(const char *line)
{
    return text_starts_with(line, "Authenticated to ") ||
           text_starts_with(line, "Transferred: sent ") ||
           text_starts_with(line, "Bytes per second: sent ");
}

/* ssh's own lines end in CR LF, and may follow one that the node has not ended. */
static void take_line(struct ssh_log *log, struct link *link)
{
    struct buffer *line = &log->line;
    char *debug = memmem(line->data, line->length, "\r\n", 2)
                      ? memmem(line->data, line->length, DEBUG_PREFIX, strlen(DEBUG_PREFIX))
                      : NULL;
    size_t shown = debug ? (size_t)(debug - line->data) : is_chatter(line->data) ? 0 : line->length;

    if (debug) {
        debug[strcspn(debug, "\r\n")] = '\0';
        take_debug(log, link, debug + strlen(DEBUG_PREFIX));
    }
    if (shown && !memchr(line->data, '\0', shown))
        buffer_add(&log->said, line->data, shown);
    if (log->said.length > SAID_LIMIT)
        buffer_consume(&log->said, log->said.length - SAID_LIMIT);
    if (log->stage < SSH_LOGGED_IN && link->state == LINK_LOGGING_IN)
        bootstrap_log(link, line->data, shown);
    else
        link_take_log(link, line->data, shown);
    buffer_consume(line, line->length);
}

void ssh_log_take(struct ssh_log *log, struct link *link, const char *bytes, size_t length)
{
    while (length && link->state != LINK_ENDED) {
        const char *newline = memchr(bytes, '\n', length);
        size_t part = newline ? (size_t)(newline - bytes) + 1 : length;

        buffer_add(&log->line, bytes, part);
        bytes += part;
        length -= part;
        /* ssh writes whole lines, so the start of one comes from the node and need not wait. */
        if (newline || log->line.length > LINE_LIMIT || log->stage == SSH_LOGGED_IN)
            take_line(log, link);
    }
}

static char *line_around(const char *text, const char *at)
{
    while (at > text && at[-1] != '\n')
        at--;
    return xstrndup(at, strcspn(at, "\r\n"));
}

static char *last_line(const char *text)
{
    const char *end = text + strlen(text);

    while (end > text && strchr("\r\n", end[-1]))
        end--;
    return end > text ? line_around(text, end - 1) : xstrdup("it gave no reason");
}

static bool fail_by_symptom(const struct ssh_log *log, struct link *link)
{
    const char *said = buffer_text(&log->said);

    for (size_t i = 0; i < COUNT_OF(symptoms); i++) {
        const char *at = strstr(said, symptoms[i].words);
        char *line;

        if (!at)
            continue;
        line = line_around(said, at);
        if (symptoms[i].trouble == TROUBLE_KEY_REFUSED && log->stage >= SSH_GOT_BANNER)
            ssh_keys_take_refusal(&log->keys, link, line);
        else if (symptoms[i].trouble == TROUBLE_JUMP && link->bastion)
            bastion_fail_refused(link);
        else
            link_fail(link, symptoms[i].trouble, "%s; ssh: %s", symptoms[i].cause,
                      line + (text_starts_with(line, "ssh: ") ? 5 : 0));
        free(line);
        return true;
    }
    return false;
}

/*
 * The end of a ProxyCommand, whose peer ssh calls UNKNOWN, may be the command's own failure. It is
 * a drop only if the command is an ssh that says so too.
 */
static bool was_dropped(const struct ssh_log *log, const struct link *link)
{
    static const char *const ends[] = {"Connection closed by ", "Connection reset by "};
    const char *said = buffer_text(&log->said);

    if (log->stage >= SSH_GOT_BANNER || strstr(said, "verification failed"))
        return false;
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        for (const char *at = said; (at = strstr(at, ends[i])); at++) {
            const char *peer = at + strlen(ends[i]);

            if (!link->settings->has_proxy_command ||
                !(text_starts_with(peer, "UNKNOWN") || text_starts_with(peer, "remote host") ||
                  text_starts_with(peer, "peer")))
                return true;
        }
    }
    return false;
}

bool ssh_log_conclude(struct ssh_log *log, struct link *link, int status)
{
    bool again = false;
    char *last;

    if (log->line.length)
        take_line(log, link);
    if (log->stage < SSH_LOGGED_IN && fail_by_symptom(log, link))
        return false;
    last = last_line(buffer_text(&log->said));
    if (log->got_signal)
        bootstrap_take_exit(link, status, "(ssh does not say which)");
    else if (log->got_status ||
             (log->stage == SSH_LOGGED_IN && status != SSH_FAILED && !link->serves))
        bootstrap_take_exit(link, status, NULL);
    else if (log->stage == SSH_LOGGED_IN || link->state != LINK_LOGGING_IN)
        link_fail(link, TROUBLE_LOST, "connection lost; ssh: %s", last);
    else if (log->stranger && log->stage < SSH_GOT_BANNER)
        link_fail(link, TROUBLE_NOT_SSH, "not an SSH server: it said \"%s\"", log->stranger);
    else if (was_dropped(log, link))
        again = true;
    else if (log->stage < SSH_GOT_BANNER && link->settings->has_proxy_command)
        link_fail(link, TROUBLE_JUMP, "the ProxyCommand gave no connection; ssh: %s", last);
    else
        link_fail(link, TROUBLE_SSH, "ssh failed: %s", last);
    free(last);
    return again;
}

void ssh_log_free(struct ssh_log *log)
{
    buffer_free(&log->line);
    buffer_free(&log->said);
    ssh_keys_free(&log->keys);
    free(log->stranger);
    *log = (struct ssh_log){0};
}
