#include "transport/payload.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/file.h"
#include "protocol/greeting.h"
#include "transport/elf_file.h"

#define AGENT_PREFIX "railcheck-agent-"

enum {
    PROGRAM_LIMIT = 64 << 20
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
    "tidy() { [ -d \"$d\" ] && rm -rf -- \"$d\"; d=; }; "                                          \
    "trap tidy EXIT; trap \"exit 1\" HUP INT PIPE TERM; "                                          \
    "for t in \"$TMPDIR\" /tmp /var/tmp /dev/shm \"$XDG_RUNTIME_DIR\" \"$HOME\"; do "              \
    "[ -d \"$t\" ] || continue; "                                                                  \
    "{ d=$(mktemp -d -- \"$t/railcheck.XXXXXXXXXX\") && f=$d/railcheck-agent && true >\"$f\" && "  \
    "chmod 700 \"$f\" && \"$f\" && head -c $n /dev/zero >\"$f\"; } 2>/dev/null && break; "         \
    "tidy; done; "                                                                                 \
    "[ -n \"$d\" ] || { say no-folder; exit 1; }; "                                                \
    "say send \"$m\"; "                                                                            \
    "head -c $n >\"$f\" && [ $(wc -c <\"$f\") -eq $n ] || { say cut-short; exit 1; }; "            \
    "\"$f\" serve --remove-self; s=$?; "                                                           \
    "[ -e \"$f\" ] && say cannot-run $m $(getconf GNU_LIBC_VERSION 2>/dev/null); "                 \
    "exit $s'"

static char *make_command(const struct payload *payload)
{
    struct buffer cases = {0};
    char *command;

    for (size_t i = 0; i < payload->count; i++) {
        const struct program *program = &payload->programs[i];

        buffer_printf(&cases, "%s) n=%zu;; ", program->machine ? program->machine : "*",
                      program->bytes.length);
    }
    buffer_printf(&cases, "*) say no-agent \"$m\"; exit 1;;");
    command = xasprintf(COMMAND, cases.data);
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

int payload_load(struct payload *payload, const char *path, const char *folder, struct error *err)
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
    payload->command = make_command(payload);
    return 0;
}

const struct program *payload_for(const struct payload *payload, const char *machine)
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
