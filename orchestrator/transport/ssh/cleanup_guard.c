#include "transport/ssh/cleanup_guard.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/alloc.h"
#include "transport/child.h"

enum {
    ANSWER_WAIT_MS = 20000,
    ANSWER_LIMIT = 1024,
    PARENT_LIMIT = 56 /* A socket's path holds 107 bytes, and ssh adds 17 to it for a moment. */
};

/* A script prints the path of what it made, or why it could not. */
#define IGNORE_SIGNALS "trap \"\" HUP INT PIPE TERM; "
static const char folder_script[] =
    IGNORE_SIGNALS "d=$(mktemp -d -- \"$1/railcheck.XXXXXXXXXX\") || exit; "
                   "echo \"$d\"; read -r _; rm -rf -- \"$d\"";
static const char ssh_agent_script[] =
    "exec ssh-agent -a \"$1/keys\" /bin/sh -c '" IGNORE_SIGNALS
    "echo \"$SSH_AUTH_SOCK\"; read -r _; kill \"$SSH_AGENT_PID\"'";

/* Returns 0 or an errno. */
static int spawn(struct cleanup_guard *guard, const char *script, const char *argument, int fd)
{
    struct strings args = {0};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    int status;

    child_add_words(&args, (const char *[]){"sh", "-c", script, "railcheck", argument, NULL});
    strings_add(&args, NULL);
    posix_spawn_file_actions_init(&actions);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        posix_spawn_file_actions_adddup2(&actions, fd, stream);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    status = posix_spawn(&guard->pid, "/bin/sh", &actions, &attributes, args.items, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    strings_free(&args);
    return status;
}

/* False if neither a newline nor the end came in time. */
static bool read_line(int fd, struct buffer *line)
{
    struct pollfd wanted = {.fd = fd, .events = POLLIN};
    char byte;

    while (line->length < ANSWER_LIMIT) {
        int ready = poll(&wanted, 1, ANSWER_WAIT_MS);

        if (ready < 0 && errno == EINTR)
            continue;
        if (ready <= 0)
            return false;
        if (read(fd, &byte, 1) != 1 || byte == '\n')
            break;
        buffer_add(line, &byte, 1);
    }
    return true;
}

static void end(struct cleanup_guard *guard)
{
    struct buffer last_words = {0};

    shutdown(guard->socket, SHUT_WR);
    if (!read_line(guard->socket, &last_words))
        kill(-guard->pid, SIGKILL);
    close(guard->socket);
    while (waitpid(guard->pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    buffer_free(&last_words);
}

static int start(struct cleanup_guard *guard, const char *script, const char *parent,
                 struct error *err)
{
    struct buffer line = {0};
    int ends[2], number;

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno(err, errno, "cannot open a socket");
    number = spawn(guard, script, parent, ends[1]);
    close(ends[1]);
    if (number) {
        close(ends[0]);
        return error_errno(err, number, "cannot start a shell");
    }
    guard->socket = ends[0];
    if (read_line(ends[0], &line) && text_starts_with(buffer_text(&line), parent)) {
        guard->path = buffer_take(&line);
        return 0;
    }
    end(guard);
    error_set(err, "%s", line.length ? line.data : "a local shell gave no answer");
    buffer_free(&line);
    return -1;
}

static bool can_hold_sockets(const char *folder)
{
    return folder && folder[0] == '/' && strlen(folder) <= PARENT_LIMIT &&
           !strpbrk(folder, "%$\"'\\ \t\n") && access(folder, W_OK | X_OK) == 0;
}

int cleanup_guard_make_folder(struct cleanup_guard *guard, struct error *err)
{
    const char *const parents[] = {getenv("TMPDIR"), "/tmp", getenv("XDG_RUNTIME_DIR"), "/dev/shm"};

    error_set(err, "none of $TMPDIR, /tmp, $XDG_RUNTIME_DIR and /dev/shm is writable");
    for (size_t i = 0; i < COUNT_OF(parents) && !guard->path; i++)
        if (can_hold_sockets(parents[i]))
            start(guard, folder_script, parents[i], err);
    return guard->path ? 0 : error_prefix(err, "cannot make a folder on this machine");
}

int cleanup_guard_start_ssh_agent(struct cleanup_guard *guard, const char *folder,
                                  struct error *err)
{
    if (!guard->path && start(guard, ssh_agent_script, folder, err) < 0)
        return error_prefix(err, "cannot start ssh-agent");
    return 0;
}

void cleanup_guard_stop(struct cleanup_guard *guard)
{
    if (guard->path)
        end(guard);
    free(guard->path);
    guard->path = NULL;
}
