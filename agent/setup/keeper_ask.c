#include <errno.h>
#include <poll.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/checks/process.h"
#include "agent/setup/keeper.h"
#include "common/clock.h"

enum {
    RELEASE_MS = 800, /* within the supervisor's grace; the keeper goes on without us */
    WORDS_MAX = 16384,
};

static atomic_int held_socket = -1;

/*
 * The agent's file is deleted by now, but the kernel still has it under the process's id. Should
 * the agent die while sudo starts, that id may become anybody's: so the file is opened first, and
 * is run only if it is the agent's by device, inode and owner.
 */
static const char run_own_file[] =
    "exec 3<\"/proc/$1/exe\" && [ \"$(stat -Lc %d:%i:%u /proc/self/fd/3)\" = \"$2\" ] && "
    "exec /proc/self/fd/3 vnic; echo 'the agent is gone'";

static int build_argv(struct strings *argv, struct error *err)
{
    struct stat own;
    char *sudo;

    if (geteuid() == 0) {
        strings_add(argv, "/proc/self/exe");
        strings_add(argv, "vnic");
        return 0;
    }
    if (stat("/proc/self/exe", &own) < 0)
        return error_errno(err, errno, "cannot find the agent's own file");
    if (!(sudo = process_find("sudo")))
        return error_set(err, "it takes root, and sudo is not installed");
    strings_add(argv, sudo);
    free(sudo);
    strings_add(argv, "-n");
    strings_add(argv, "/bin/sh");
    strings_add(argv, "-c");
    strings_add(argv, run_own_file);
    strings_add(argv, "sh");
    strings_addf(argv, "%d", (int)getpid());
    strings_addf(argv, "%ju:%ju:%ju", (uintmax_t)own.st_dev, (uintmax_t)own.st_ino,
                 (uintmax_t)own.st_uid);
    return 0;
}

/* In a session of its own, it is spared when the supervisor kills the agent's process group. */
static int spawn(char *const *argv, int theirs, pid_t *pid, struct error *err)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    int failure;

    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    posix_spawn_file_actions_init(&actions);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_adddup2(&actions, theirs, fd);
    failure = posix_spawn(pid, argv[0], &actions, &attributes, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return failure ? error_errno(err, failure, "cannot start %s", argv[0]) : 0;
}

/* Gives our end of its standard streams, or -1. */
static int start(pid_t *pid, struct error *err)
{
    struct strings argv = {0};
    int ends[2], status;

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno(err, errno, "cannot make a socket");
    status = build_argv(&argv, err);
    strings_add(&argv, NULL);
    if (status == 0)
        status = spawn(argv.items, ends[1], pid, err);
    strings_free(&argv);
    close(ends[1]);
    if (status < 0)
        close(ends[0]);
    return status < 0 ? -1 : ends[0];
}

static void send_order(int fd, const struct keeper_order *order)
{
    json_t *json = schema_encode(&keeper_order_schema, order);
    char *text = json_dumps(json, JSON_COMPACT);

    if (!text)
        abort();
    send(fd, text, strlen(text), MSG_NOSIGNAL); /* If it is gone, its words say why. */
    free(text);
    json_decref(json);
}

/* Reads until the keeper is done or gone. False if the time ran out first. */
static bool listen_to(int fd, int limit_ms, struct buffer *words)
{
    int64_t deadline_ms = clock_now_ms() + limit_ms;

    while (!strstr(buffer_text(words), KEEPER_DONE "\n") && words->length < WORDS_MAX) {
        int64_t left_ms = deadline_ms - clock_now_ms();
        char chunk[1024];
        ssize_t count;

        if (left_ms <= 0)
            return false;
        if (poll(&(struct pollfd){fd, POLLIN, 0}, 1, (int)left_ms) <= 0)
            continue;
        if ((count = recv(fd, chunk, sizeof chunk, 0)) <= 0)
            break;
        buffer_add(words, chunk, (size_t)count);
    }
    return true;
}

static int read_answer(char *words, struct error *err)
{
    const char *last = "it ended without a word";
    char *line;

    while ((line = strsep(&words, "\n"))) {
        if (text_equal(line, KEEPER_DONE))
            return 0;
        if (text_starts_with(line, KEEPER_FAILED))
            return error_set(err, "%s", line + strlen(KEEPER_FAILED));
        if (*line)
            last = line;
    }
    return error_set(err, "it takes root, and the agent could not run as root (%.300s)", last);
}

int keeper_ask(const struct keeper_order *order, struct error *err)
{
    struct buffer words = {0};
    pid_t pid = 0;
    int fd, status;

    if (held_socket >= 0)
        return error_set(err, "the agent holds a VNIC already");
    if ((fd = start(&pid, err)) < 0)
        return -1;
    send_order(fd, order);
    status = listen_to(fd, VNIC_KEEPER_MS, &words)
                 ? read_answer(words.data, err)
                 : error_set(err, "sudo or the kernel hangs: no answer within %d s",
                             VNIC_KEEPER_MS / 1000);
    buffer_free(&words);
    if (status == 0 && order->task == KEEPER_HOLD)
        held_socket = fd;
    else
        close(fd);
    waitpid(pid, NULL, WNOHANG);
    return status;
}

void keeper_release(void)
{
    int fd = atomic_exchange(&held_socket, -1);
    struct buffer words = {0};

    if (fd < 0)
        return;
    shutdown(fd, SHUT_WR);
    listen_to(fd, RELEASE_MS, &words);
    buffer_free(&words);
    close(fd);
}
