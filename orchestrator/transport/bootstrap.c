#include "transport/bootstrap.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/alloc.h"
#include "common/file.h"
#include "protocol/frames.h"
#include "protocol/greeting.h"
#include "transport/capture.h"

/* Starts each line in which the command says how it is getting on. */
#define PAYLOAD_MARK "railcheck-bootstrap: "
#define AGENT_PREFIX "railcheck-agent-"

enum {
    PROGRAM_LIMIT = 64 << 20,
    LOG_LIMIT = 16384,
    LINE_LIMIT = 4096,
    LINE_KEPT = 256, /* more than a mark or a greeting takes */
};

/*
 * One line with no single quote, backslash or exclamation mark inside, which is what sh, csh and
 * fish all quote alike. A folder is tried by running an empty file and then filling it, since the
 * upload comes only once. The shell stays as the agent's parent: only it can clean up after a
 * program that the kernel or the loader turns down.
 */
#define COMMAND                                                                                    \
    "exec /bin/sh -c '"                                                                            \
    "say() { echo \"" PAYLOAD_MARK "$*\"; }; "                                                     \
    "d=; m=$(uname -m); case $m in %s esac; "                                                      \
    "remove() { [ -d \"$d\" ] && rm -rf -- \"$d\"; d=; }; "                                        \
    "trap remove EXIT; trap \"exit 1\" HUP INT PIPE TERM; "                                        \
    "for t in \"$TMPDIR\" /tmp /var/tmp /dev/shm \"$XDG_RUNTIME_DIR\" \"$HOME\"; do "              \
    "[ -d \"$t\" ] || continue; "                                                                  \
    "{ d=$(mktemp -d -- \"$t/railcheck.XXXXXXXXXX\") && f=$d/railcheck-agent && true >\"$f\" && "  \
    "chmod 700 \"$f\" && \"$f\" && head -c $n /dev/zero >\"$f\"; } 2>/dev/null && break; "         \
    "remove; done; "                                                                               \
    "[ -n \"$d\" ] || { say no-folder; exit 1; }; "                                                \
    "say send \"$m\"; "                                                                            \
    "head -c $n >\"$f\" && [ $(wc -c <\"$f\") -eq $n ] || { say cut-short; exit 1; }; "            \
    "%s\"$f\" serve --remove-self; s=$?; "                                                         \
    "[ -e \"$f\" ] && say cannot-run $m $(getconf GNU_LIBC_VERSION 2>/dev/null); "                 \
    "exit $s'"

static const char *const before_agent[] = {
    [CONNECTION_PRIVATE] = "",
    [CONNECTION_LOGIN] = FRAMES_VARIABLE "=1 ",
    [CONNECTION_PLAIN] = "[ \"$(sha256sum <\"$f\")\" = \"$h  -\" ] || { say altered; exit 1; }; ",
};

static bool read_header(const struct buffer *file, Elf64_Ehdr *header)
{
    if (file->length < sizeof *header)
        return false;
    memcpy(header, file->data, sizeof *header);
    return memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
           header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_ident[EI_DATA] == ELFDATA2LSB &&
           header->e_phentsize == sizeof(Elf64_Phdr);
}

/* What `uname -m` prints where the program runs, or NULL if that is not known. */
static const char *elf_machine(const struct buffer *file)
{
    Elf64_Ehdr header;

    if (!read_header(file, &header))
        return NULL;
    if (header.e_machine == EM_X86_64)
        return "x86_64";
    return header.e_machine == EM_AARCH64 ? "aarch64" : NULL;
}

/* Moves `end` past a part of the file. False if the file does not hold that part. */
static bool keep(const struct buffer *file, size_t start, size_t length, size_t *end)
{
    if (start > file->length || length > file->length - start)
        return false;
    if (start + length > *end)
        *end = start + length;
    return true;
}

/* Cuts off what is never loaded: symbols and debugging data, most of an agent's bytes. */
static void elf_strip(struct buffer *file)
{
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    size_t end = sizeof header;

    if (!read_header(file, &header) ||
        !keep(file, header.e_phoff, header.e_phnum * sizeof segment, &end))
        return;
    for (size_t i = 0; i < header.e_phnum; i++) {
        memcpy(&segment, file->data + header.e_phoff + i * sizeof segment, sizeof segment);
        if (!keep(file, segment.p_offset, segment.p_filesz, &end))
            return;
    }
    header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
    memcpy(file->data, &header, sizeof header);
    file->length = end;
}

static void add_sha256(struct buffer *text, const void *bytes, size_t length)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];

    SHA256(bytes, length, digest);
    for (size_t i = 0; i < sizeof digest; i++)
        buffer_printf(text, "%02x", digest[i]);
}

static char *make_command(const struct payload *payload, enum connection_kind connection)
{
    struct buffer cases = {0};
    char *command;

    for (size_t i = 0; i < payload->count; i++) {
        const struct program *program = &payload->programs[i];

        buffer_printf(&cases, "%s) ", program->machine ? program->machine : "*");
        if (connection == CONNECTION_PLAIN) {
            buffer_printf(&cases, "h=");
            add_sha256(&cases, program->bytes.data, program->bytes.length);
            buffer_printf(&cases, " ");
        }
        buffer_printf(&cases, "n=%zu;; ", program->bytes.length);
    }
    buffer_printf(&cases, "*) say no-agent \"$m\"; exit 1;;");
    command = xasprintf(COMMAND, cases.data, before_agent[connection]);
    buffer_free(&cases);
    return command;
}

static int add_program(struct payload *payload, const char *path, const char *machine,
                       struct error *err)
{
    struct program *program = APPEND(payload->programs, payload->count);

    program->machine = xstrdup(machine);
    if (file_read(path, PROGRAM_LIMIT, &program->bytes, err) < 0)
        return -1;
    return program->bytes.length ? 0 : error_set(err, "%s: the file is empty", path);
}

/* The name goes into the command, and a copy such as railcheck-agent-x86_64.old is no agent. */
static int names_an_agent(const struct dirent *entry)
{
    const char *machine = entry->d_name + strlen(AGENT_PREFIX);

    return text_starts_with(entry->d_name, AGENT_PREFIX) && *machine &&
           !machine[strspn(machine, "abcdefghijklmnopqrstuvwxyz0123456789_")];
}

static int add_folder(struct payload *payload, const char *folder, struct error *err)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, names_an_agent, alphasort), status = 0;

    if (count < 0 && errno == ENOMEM)
        out_of_memory();
    if (count < 0)
        return errno == ENOENT ? 0 : error_errno(err, errno, "%s", folder);
    for (int i = 0; i < count; i++) {
        char *path = xasprintf("%s/%s", folder, entries[i]->d_name);

        if (status == 0)
            status = add_program(payload, path, entries[i]->d_name + strlen(AGENT_PREFIX), err);
        free(path);
        free(entries[i]);
    }
    free(entries);
    return status;
}

int payload_load(struct payload *payload, const char *path, const char *folder,
                 enum connection_kind connection, struct error *err)
{
    if ((folder && add_folder(payload, folder, err) < 0) ||
        add_program(payload, path, NULL, err) < 0)
        return -1;
    for (size_t i = 0; i < payload->count; i++) {
        struct program *program = &payload->programs[i];

        if (folder && !program->machine)
            program->machine = xstrdup(elf_machine(&program->bytes));
        if (folder)
            elf_strip(&program->bytes);
        program->greeting = greeting_for(program->bytes.data, program->bytes.length);
    }
    payload->command = make_command(payload, connection);
    return 0;
}

static const struct program *payload_for(const struct payload *payload, const char *machine)
{
    size_t i = 0;

    while (i + 1 < payload->count && !text_equal(payload->programs[i].machine, machine))
        i++;
    return &payload->programs[i];
}

void payload_free(struct payload *payload)
{
    for (size_t i = 0; i < payload->count; i++) {
        free(payload->programs[i].machine);
        buffer_free(&payload->programs[i].bytes);
        free(payload->programs[i].greeting);
    }
    free(payload->programs);
    free(payload->command);
}

/* Cloud images answer for root with a forced command that names the user to take instead. */
static void look_for_other_user(struct bootstrap *bootstrap)
{
    const char *request = strstr(buffer_text(&bootstrap->noise), "Please login as the user \"");
    char name[64];
    int end = 0;

    if (request && !bootstrap->uploaded && !bootstrap->wanted_user &&
        sscanf(strchr(request, '"'), "\"%63[A-Za-z0-9._-]\" rather than%n", name, &end) == 1 &&
        end > 0)
        bootstrap->wanted_user = xstrdup(name);
}

void bootstrap_add_to_log(struct bootstrap *bootstrap, const char *bytes, size_t length)
{
    size_t shown = MIN(length, LOG_LIMIT - bootstrap->logged);

    bootstrap->logged += shown;
    if (shown)
        buffer_add(&bootstrap->log, bytes, shown);
}

void bootstrap_take_noise(struct bootstrap *bootstrap, const char *bytes, size_t length)
{
    capture_words(&bootstrap->noise, bytes, length);
    bootstrap_add_to_log(bootstrap, bytes, length);
    look_for_other_user(bootstrap);
}

void bootstrap_flush(struct bootstrap *bootstrap)
{
    bootstrap_take_noise(bootstrap, bootstrap->line.data, bootstrap->line.length);
    buffer_free(&bootstrap->line);
}

static enum bootstrap_news take_mark(struct bootstrap *bootstrap, const struct payload *payload,
                                     const char *word)
{
    static const char send[] = "send ";

    if (text_starts_with(word, send) && !bootstrap->uploaded) {
        bootstrap->uploaded = payload_for(payload, word + strlen(send));
        buffer_free(&bootstrap->noise);
        return BOOTSTRAP_WANTS_UPLOAD;
    }
    if (!bootstrap->reason)
        bootstrap->reason = xstrndup(word, strnlen(word, LINE_KEPT));
    return BOOTSTRAP_NO_NEWS;
}

static enum bootstrap_news take_greeting(struct bootstrap *bootstrap, const char *greeting)
{
    free(bootstrap->reason);
    bootstrap->reason = xstrdup(greeting);
    return text_equal(greeting, bootstrap->uploaded->greeting) ? BOOTSTRAP_GREETED
                                                               : BOOTSTRAP_WRONG_GREETING;
}

static char *find(const struct buffer *line, const char *text)
{
    return memmem(line->data, line->length, text, strlen(text));
}

/* A mark or greeting need not start its line: an rc file may have printed no newline. */
static enum bootstrap_news take_line(struct bootstrap *bootstrap, const struct payload *payload)
{
    struct buffer *line = &bootstrap->line;
    char *greeting = bootstrap->uploaded ? find(line, GREETING_PREFIX) : NULL;
    char *ours = greeting ? greeting : find(line, PAYLOAD_MARK);
    enum bootstrap_news news = BOOTSTRAP_NO_NEWS;

    bootstrap_take_noise(bootstrap, line->data, ours ? (size_t)(ours - line->data) : line->length);
    line->data[line->length - 1] = '\0';
    if (ours)
        news = greeting ? take_greeting(bootstrap, greeting)
                        : take_mark(bootstrap, payload, ours + strlen(PAYLOAD_MARK));
    buffer_free(line);
    return news;
}

enum bootstrap_news bootstrap_take_output(struct bootstrap *bootstrap,
                                          const struct payload *payload, const char **bytes,
                                          size_t *length)
{
    const char *newline = memchr(*bytes, '\n', *length);
    size_t used = newline ? (size_t)(newline - *bytes) + 1 : *length;
    struct buffer *line = &bootstrap->line;

    buffer_add(line, *bytes, used);
    *bytes += used;
    *length -= used;
    if (newline)
        return take_line(bootstrap, payload);
    if (line->length > LINE_LIMIT) {
        bootstrap_take_noise(bootstrap, line->data, line->length - LINE_KEPT);
        buffer_consume(line, line->length - LINE_KEPT);
    }
    return BOOTSTRAP_NO_NEWS;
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

enum failure bootstrap_explain(struct bootstrap *bootstrap, const char *agent_folder,
                               const char *end, struct error *cause)
{
    static const char cannot_run[] = "cannot-run ", no_agent[] = "no-agent ";
    const char *reason = bootstrap->reason ? bootstrap->reason : "";
    const char *words = bootstrap->noise.length ? text_trim(bootstrap->noise.data) : "";
    const char *colon = *words ? ": " : "";
    long minor = newest_glibc_missed(words);

    if (text_equal(reason, "no-folder")) {
        error_set(cause, "no folder can hold and run the agent: $TMPDIR, /tmp, /var/tmp, /dev/shm, "
                         "$XDG_RUNTIME_DIR and $HOME are each missing, read-only, full or noexec");
        return FAILURE_NO_FOLDER;
    }
    if (text_equal(reason, "cut-short")) {
        error_set(cause, "the upload was cut short%s%s", colon, words);
        return FAILURE_UPLOAD;
    }
    if (text_equal(reason, "altered")) {
        error_set(cause, "the upload does not have the agent's SHA-256, and was not run%s%s", colon,
                  words);
        return FAILURE_ALTERED;
    }
    if (text_starts_with(reason, cannot_run) && minor > 0) {
        error_set(cause, "the node's C library is too old (%s): the agent needs glibc 2.%ld",
                  reason + strlen(cannot_run), minor);
        return FAILURE_OLD_LIBC;
    }
    if (text_starts_with(reason, cannot_run)) {
        error_set(cause, "the agent cannot run on this node (%s), where it %s%s%s",
                  reason + strlen(cannot_run), end, colon, words);
        return FAILURE_CANNOT_RUN;
    }
    if (text_starts_with(reason, no_agent)) {
        error_set(cause,
                  "there is no agent for this node's architecture: %s has no " AGENT_PREFIX "%s",
                  agent_folder, reason + strlen(no_agent));
        return FAILURE_NO_AGENT;
    }
    error_set(cause,
              bootstrap->uploaded ? "the agent %s before its greeting%s%s"
                                  : "the login %s without starting the agent%s%s",
              end, colon, words);
    return bootstrap->uploaded ? FAILURE_AGENT_ENDED : FAILURE_SHELL;
}

void bootstrap_free(struct bootstrap *bootstrap)
{
    buffer_free(&bootstrap->line);
    buffer_free(&bootstrap->noise);
    buffer_free(&bootstrap->log);
    free(bootstrap->reason);
    free(bootstrap->wanted_user);
    *bootstrap = (struct bootstrap){0};
}
