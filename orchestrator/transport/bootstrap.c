#include "transport/bootstrap.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "protocol/greeting.h"
#include "transport/link.h"

enum {
    LOG_LIMIT = 16384,
    LINE_LIMIT = 4096,
    LINE_KEPT = 256, /* more than a mark or a greeting takes */
    NOISE_KEPT = 400,
    SHELL_SIGNAL_BASE = 128,
};

/* Cloud images answer for root with a forced command that names the user to take instead. */
static bool asks_for_other_user(struct bootstrap *bootstrap)
{
    const char *plea = strstr(buffer_text(&bootstrap->noise), "Please login as the user \"");
    int end = 0;

    if (!plea || bootstrap->uploaded)
        return false;
    return sscanf(strchr(plea, '"'), "\"%63[A-Za-z0-9._-]\" rather than%n", bootstrap->wanted_user,
                  &end) == 1 &&
           end > 0;
}

void bootstrap_log(struct link *link, const char *bytes, size_t length)
{
    size_t room = LOG_LIMIT - link->bootstrap.logged;
    size_t shown = length < room ? length : room;

    link->bootstrap.logged += shown;
    if (shown && link->state == LINK_LOGGING_IN)
        link->callbacks.on_log(link->user, bytes, shown);
}

void bootstrap_take_noise(struct link *link, const char *bytes, size_t length)
{
    struct bootstrap *bootstrap = &link->bootstrap;

    if (link->state != LINK_LOGGING_IN)
        return;
    if (bootstrap->noise.length > NOISE_KEPT)
        buffer_consume(&bootstrap->noise, bootstrap->noise.length - NOISE_KEPT);
    for (size_t i = 0; i < length; i++)
        buffer_add(&bootstrap->noise, bytes[i] && !strchr("\r\n", bytes[i]) ? bytes + i : " ", 1);
    bootstrap_log(link, bytes, length);
    if (link->settings && asks_for_other_user(bootstrap))
        link_fail(link, TROUBLE_OTHER_USER, "the node asks for the user \"%s\" rather than \"%s\"",
                  bootstrap->wanted_user, link->settings->user);
}

void bootstrap_flush(struct link *link)
{
    struct buffer line = link->bootstrap.line;

    link->bootstrap.line = (struct buffer){0};
    if (line.length)
        bootstrap_take_noise(link, line.data, line.length);
    buffer_free(&line);
}

static void take_mark(struct link *link, const char *word)
{
    static const char send[] = "send ";

    if (text_starts_with(word, send) && !link->bootstrap.uploaded) {
        const struct program *program = payload_for(&link->transport->payload, word + strlen(send));

        link->bootstrap.uploaded = program;
        buffer_free(&link->bootstrap.noise);
        link_set_phase(link, TROUBLE_SLOW, "uploading and starting the agent");
        link->ops->write(link->carrier, program->bytes.data, program->bytes.length);
    } else if (!link->bootstrap.verdict) {
        link->bootstrap.verdict = xstrndup(word, strnlen(word, LINE_KEPT));
    }
}

static void take_greeting(struct link *link, const char *greeting)
{
    const char *expected = link->bootstrap.uploaded->greeting;

    if (text_equal(greeting, expected))
        link_greeted(link);
    else
        link_fail(link, TROUBLE_UPLOAD,
                  "the upload was damaged: the agent said \"%.80s\", not \"%s\"", greeting,
                  expected);
}

static char *find(const struct buffer *line, const char *text)
{
    return memmem(line->data, line->length, text, strlen(text));
}

/* A mark or greeting need not start its line: an rc file may have printed no newline. */
static void take_line(struct link *link)
{
    struct buffer line = link->bootstrap.line;
    char *greeting = link->bootstrap.uploaded ? find(&line, GREETING_PREFIX) : NULL;
    char *ours = greeting ? greeting : find(&line, PAYLOAD_MARK);

    link->bootstrap.line = (struct buffer){0};
    bootstrap_take_noise(link, line.data, ours ? (size_t)(ours - line.data) : line.length);
    if (ours && link->state == LINK_LOGGING_IN) {
        line.data[line.length - 1] = '\0';
        if (greeting)
            take_greeting(link, greeting);
        else
            take_mark(link, ours + strlen(PAYLOAD_MARK));
    }
    buffer_free(&line);
}

static void shorten_line(struct link *link)
{
    struct buffer line = link->bootstrap.line;

    link->bootstrap.line = (struct buffer){0};
    buffer_add(&link->bootstrap.line, line.data + line.length - LINE_KEPT, LINE_KEPT);
    bootstrap_take_noise(link, line.data, line.length - LINE_KEPT);
    buffer_free(&line);
}

size_t bootstrap_take_output(struct link *link, const char *bytes, size_t length)
{
    size_t used = 0;

    while (used < length && link->state == LINK_LOGGING_IN) {
        const char *newline = memchr(bytes + used, '\n', length - used);
        size_t end = newline ? (size_t)(newline - bytes) + 1 : length;

        buffer_add(&link->bootstrap.line, bytes + used, end - used);
        used = end;
        if (newline)
            take_line(link);
        else if (link->bootstrap.line.length > LINE_LIMIT)
            shorten_line(link);
    }
    return used;
}

/* The shell reports the signal that ended the agent as a status. */
static char *describe_end(int status, const char *signal_name)
{
    int number = status - SHELL_SIGNAL_BASE;

    if (signal_name)
        return xasprintf("was killed by signal %.30s", signal_name);
    if (number > 0 && number < NSIG)
        return xasprintf("was killed by signal %d (%s)", number, strsignal(number));
    return xasprintf("exited with status %d", status);
}

static char *last_words(struct buffer *noise)
{
    const char *words;

    if (noise->length > NOISE_KEPT)
        buffer_consume(noise, noise->length - NOISE_KEPT);
    words = noise->length ? text_trim(noise->data) : "";
    return xasprintf("%s%s", *words ? ": " : "", words);
}

/* The loader complains once for each version that it misses. Returns 0 if it named none. */
static long newest_glibc_missed(const char *words)
{
    static const char name[] = "version `GLIBC_2.";
    long newest = 0;

    for (const char *at = words; (at = strstr(at, name)); at++) {
        long minor = strtol(at + strlen(name), NULL, 10);

        newest = minor > newest ? minor : newest;
    }
    return newest;
}

static void explain_refusal_to_run(struct link *link, const char *system, const char *end,
                                   const char *words)
{
    long minor = newest_glibc_missed(words);

    if (minor > 0)
        link_fail(link, TROUBLE_OLD_LIBC,
                  "the node's C library is too old (%s): the agent needs glibc 2.%ld", system,
                  minor);
    else
        link_fail(link, TROUBLE_CANNOT_RUN, "the agent cannot run on this node (%s), where it %s%s",
                  system, end, words);
}

static void explain_failed_start(struct link *link, const char *end)
{
    static const char cannot_run[] = "cannot-run ", no_agent[] = "no-agent ";
    const char *verdict = link->bootstrap.verdict ? link->bootstrap.verdict : "";
    char *words = last_words(&link->bootstrap.noise);

    if (text_equal(verdict, "no-folder"))
        link_fail(link, TROUBLE_NO_FOLDER,
                  "no folder can hold and run the agent: $TMPDIR, /tmp, /var/tmp, /dev/shm, "
                  "$XDG_RUNTIME_DIR and $HOME are each missing, read-only, full or noexec");
    else if (text_equal(verdict, "cut-short"))
        link_fail(link, TROUBLE_UPLOAD, "the upload was cut short%s", words);
    else if (text_starts_with(verdict, cannot_run))
        explain_refusal_to_run(link, verdict + strlen(cannot_run), end, words);
    else if (text_starts_with(verdict, no_agent))
        link_fail(link, TROUBLE_NO_AGENT,
                  "there is no agent for this node's architecture: %s has no railcheck-agent-%s",
                  link->transport->options->agent_folder, verdict + strlen(no_agent));
    else if (link->bootstrap.uploaded)
        link_fail(link, TROUBLE_AGENT_ENDED, "the agent %s before its greeting%s", end, words);
    else
        link_fail(link, TROUBLE_SHELL, "the login %s without starting the agent%s", end, words);
    free(words);
}

void bootstrap_take_exit(struct link *link, int status, const char *signal_name)
{
    char *end = describe_end(status, signal_name);

    bootstrap_flush(link);
    if (link->state == LINK_LOGGING_IN)
        explain_failed_start(link, end);
    else
        link_fail(link, TROUBLE_AGENT_ENDED, "the agent %s", end);
    free(end);
}

void bootstrap_free(struct bootstrap *bootstrap)
{
    buffer_free(&bootstrap->line);
    buffer_free(&bootstrap->noise);
    free(bootstrap->verdict);
}
