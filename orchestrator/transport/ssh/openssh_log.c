#include "transport/ssh/openssh_log.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "transport/ssh/jump_host.h"
#include "transport/ssh/keyring.h"

#define DEBUG_PREFIX "debug1: "

enum {
    LINE_LIMIT = 8192,
    SAID_LIMIT = 4096,
    KEY_LIMIT = 32,
    SSH_FAILED = 255
};

static const struct {
    const char *start;
    enum ssh_stage stage;
    enum failure kind;
    const char *phase;
} stages[] = {
    {"Connecting to ", SSH_CONNECTING, FAILURE_SILENT, "connecting"},
    {"Connection established", SSH_CONNECTED, FAILURE_SILENT, "waiting for the SSH banner"},
    {"Remote protocol version", SSH_GOT_BANNER, FAILURE_SLOW, "exchanging keys"},
    {"SSH2_MSG_SERVICE_ACCEPT", SSH_AUTHENTICATING, FAILURE_SLOW, "authenticating"},
    {"Entering interactive session", SSH_LOGGED_IN, FAILURE_SLOW, "waiting for the login shell"},
};

/* The first that ssh said wins: one failure brings vaguer messages after it. */
static const struct {
    const char *words;
    enum failure kind;
    const char *cause;
} symptoms[] = {
    {"REVOKED HOST KEY", FAILURE_HOST_KEY_REVOKED, "the host key is revoked"},
    {"revoked by file", FAILURE_HOST_KEY_REVOKED, "the host key is revoked"},
    {"has changed and you", FAILURE_HOST_KEY_CHANGED, "the host key has changed"},
    {"host key is known for", FAILURE_HOST_KEY_UNKNOWN, "the host key is unknown"},
    {"Permission denied (", FAILURE_KEY_REFUSED, "key refused"},
    {"Too many authentication failures", FAILURE_KEY_REFUSED, "key refused"},
    {"open failed: ", FAILURE_JUMP, "the jump host cannot reach the node"},
    {"forwarding request failed", FAILURE_JUMP, "the jump host cannot reach the node"},
    {"Could not resolve hostname", FAILURE_NAME, "the name does not resolve"},
    {"Connection refused", FAILURE_REFUSED, "connection refused"},
    {"No route to host", FAILURE_NO_ROUTE, "no route"},
    {"Network is unreachable", FAILURE_NO_ROUTE, "no route"},
    {"timed out", FAILURE_SILENT, "timed out"},
    {"Unable to negotiate", FAILURE_SSH, "no algorithm in common"},
};

/* ssh cannot ask the server about a locked PEM file that has no .pub, and only tries it. */
static void note_keys(struct ssh_log *log, const char *text)
{
    static const char offer[] = "Offering public key: ";

    if (text_starts_with(text, offer) && log->offered.count < KEY_LIMIT) {
        const char *key = text + strlen(offer), *end = strstr(key, " SHA256:");

        strings_addf(&log->offered, "%.*s", (int)(end ? (size_t)(end - key) : strlen(key)), key);
    }
    if ((text_starts_with(text, "Server accepts key: ") ||
         text_starts_with(text, "Trying private key: ")) &&
        log->wanted.count < KEY_LIMIT)
        strings_add(&log->wanted, strchr(text, ':') + 2);
}

static bool is_wanted(const struct ssh_log *log, const struct identity *identity)
{
    for (size_t i = 0; i < log->wanted.count; i++) {
        const char *words = log->wanted.items[i];

        if (text_starts_with(words, identity->path) &&
            (strchr(" ", words[strlen(identity->path)]) ||
             text_starts_with(words + strlen(identity->path), "-cert.pub ")))
            return true;
    }
    return false;
}

static bool was_in_keyring(const struct ssh_login *login, const struct identity *identity)
{
    return identity->keyring_place &&
           (identity->keyring_place <= login->keyring_keys || login->keyring_refused);
}

static bool try_users_agent(struct ssh_login *login)
{
    char *path = login->keyring_keys ? identity_agent_path(login) : NULL;

    if (!path)
        return false;
    free(path);
    login->keyring_refused = true;
    link_start_over(&login->link);
    return true;
}

/* Ends the link, or starts its login over with other keys. */
static void take_refusal(const struct ssh_log *log, struct ssh_login *login, const char *words)
{
    const struct identity *locked = NULL;
    char *offered;

    for (size_t i = 0; i < login->settings->identity_files.count; i++) {
        struct identity *identity = identity_get(login, i);

        if (!identity->locked || !is_wanted(log, identity) || was_in_keyring(login, identity))
            continue;
        if (keyring_unlock(login, identity))
            return;
        locked = identity;
    }
    if (try_users_agent(login))
        return;
    offered = strings_join(&log->offered, ", ");
    if (locked)
        keyring_fail(login, locked);
    else
        link_fail(&login->link, FAILURE_KEY_REFUSED, "key refused for user %s (tried: %s); ssh: %s",
                  login->settings->user, *offered ? offered : "no usable key", words);
    free(offered);
}

static void take_debug(struct ssh_log *log, struct ssh_login *login, const char *text)
{
    static const char banner[] = "banner line 0: ";
    const char *other_text = strstr(text, banner);

    for (size_t i = 0; i < COUNT_OF(stages); i++) {
        if (!text_starts_with(text, stages[i].start) || stages[i].stage < log->stage)
            continue;
        log->stage = stages[i].stage;
        if (!login->link.bootstrap.uploaded &&
            (!login->link.retries || log->stage >= SSH_GOT_BANNER))
            link_set_phase(&login->link, stages[i].kind, "%s", stages[i].phase);
    }
    if (log->stage == SSH_CONNECTING)
        (void)sscanf(text, "Connecting to %*s [%255[^]]", login->link.address);
    note_keys(log, text);
    if (other_text && !log->other_text && log->stage < SSH_GOT_BANNER &&
        !server_is_busy(other_text + strlen(banner))) {
        log->other_text = xasprintf("%.60s", other_text + strlen(banner));
        link_set_phase(&login->link, FAILURE_NOT_SSH,
                       "waiting for the banner of what is not an SSH server: it said \"%s\"",
                       log->other_text);
    }
    log->got_status |= strstr(text, " rtype exit-status ") != NULL;
    log->got_signal |= strstr(text, " rtype exit-signal ") != NULL;
}

/* Lines without the prefix that ssh prints only because it is debugging. */
static bool is_statistics(const char *line)
{
    return text_starts_with(line, "Authenticated to ") ||
           text_starts_with(line, "Transferred: sent ") ||
           text_starts_with(line, "Bytes per second: sent ");
}

/* ssh's own lines end in CR LF, and may follow one that the node has not ended. */
static void take_line(struct ssh_log *log, struct ssh_login *login)
{
    struct buffer *line = &log->line;
    char *debug = memmem(line->data, line->length, "\r\n", 2)
                      ? memmem(line->data, line->length, DEBUG_PREFIX, strlen(DEBUG_PREFIX))
                      : NULL;
    size_t shown = debug                       ? (size_t)(debug - line->data)
                   : is_statistics(line->data) ? 0
                                               : line->length;

    if (debug) {
        debug[strcspn(debug, "\r\n")] = '\0';
        take_debug(log, login, debug + strlen(DEBUG_PREFIX));
    }
    if (shown && !memchr(line->data, '\0', shown))
        buffer_add(&log->said, line->data, shown);
    if (log->said.length > SAID_LIMIT)
        buffer_consume(&log->said, log->said.length - SAID_LIMIT);
    if (log->stage < SSH_LOGGED_IN && login->link.state == LINK_LOGGING_IN)
        link_log_own(&login->link, line->data, shown);
    else
        link_take_log(&login->link, line->data, shown);
    buffer_consume(line, line->length);
}

void ssh_log_take(struct ssh_log *log, struct ssh_login *login, const char *bytes, size_t length)
{
    while (length && login->link.state != LINK_ENDED) {
        const char *newline = memchr(bytes, '\n', length);
        size_t part = newline ? (size_t)(newline - bytes) + 1 : length;

        buffer_add(&log->line, bytes, part);
        bytes += part;
        length -= part;
        /* ssh writes whole lines, so the start of one comes from the node and need not wait. */
        if (newline || log->line.length > LINE_LIMIT || log->stage == SSH_LOGGED_IN)
            take_line(log, login);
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

static bool fail_by_symptom(const struct ssh_log *log, struct ssh_login *login)
{
    const char *said = buffer_text(&log->said);

    for (size_t i = 0; i < COUNT_OF(symptoms); i++) {
        const char *at = strstr(said, symptoms[i].words);
        char *line;

        if (!at)
            continue;
        line = line_around(said, at);
        if (symptoms[i].kind == FAILURE_KEY_REFUSED && log->stage >= SSH_GOT_BANNER)
            take_refusal(log, login, line);
        else if (symptoms[i].kind == FAILURE_JUMP && login->jump_host)
            jump_host_fail_refused(login);
        else
            link_fail(&login->link, symptoms[i].kind, "%s; ssh: %s", symptoms[i].cause,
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
static bool was_dropped(const struct ssh_log *log, const struct ssh_login *login)
{
    static const char *const ends[] = {"Connection closed by ", "Connection reset by "};
    const char *said = buffer_text(&log->said);

    if (strstr(said, "verification failed"))
        return false;
    if (log->stage >= SSH_GOT_BANNER)
        return log->waited_at_banner && log->stage < SSH_LOGGED_IN &&
               (strstr(said, ends[0]) || strstr(said, ends[1]) || strstr(said, "Broken pipe"));
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        for (const char *at = said; (at = strstr(at, ends[i])); at++) {
            const char *peer = at + strlen(ends[i]);

            if (!login->settings->has_proxy_command ||
                !(text_starts_with(peer, "UNKNOWN") || text_starts_with(peer, "remote host") ||
                  text_starts_with(peer, "peer")))
                return true;
        }
    }
    return false;
}

bool ssh_log_conclude(struct ssh_log *log, struct ssh_login *login, int status)
{
    bool again = false;
    char *last;

    if (log->line.length)
        take_line(log, login);
    if (log->stage < SSH_LOGGED_IN && fail_by_symptom(log, login))
        return false;
    last = last_line(buffer_text(&log->said));
    if (log->got_signal)
        link_take_exit(&login->link, status, "(ssh does not say which)");
    else if (log->got_status ||
             (log->stage == SSH_LOGGED_IN && status != SSH_FAILED && !login->serves))
        link_take_exit(&login->link, status, NULL);
    else if (log->stage == SSH_LOGGED_IN || login->link.state != LINK_LOGGING_IN)
        link_fail(&login->link, FAILURE_LOST, "connection lost; ssh: %s", last);
    else if (log->other_text && log->stage < SSH_GOT_BANNER)
        link_fail(&login->link, FAILURE_NOT_SSH, "not an SSH server: it said \"%s\"",
                  log->other_text);
    else if (was_dropped(log, login))
        again = true;
    else if (log->stage < SSH_GOT_BANNER && login->settings->has_proxy_command)
        link_fail(&login->link, FAILURE_JUMP, "the ProxyCommand gave no connection; ssh: %s", last);
    else
        link_fail(&login->link, FAILURE_SSH, "ssh failed: %s", last);
    free(last);
    return again;
}

void ssh_log_free(struct ssh_log *log)
{
    buffer_free(&log->line);
    buffer_free(&log->said);
    strings_free(&log->offered);
    strings_free(&log->wanted);
    free(log->other_text);
    *log = (struct ssh_log){0};
}
