#include "agent/vnic/root_helper.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/os/process.h"
#include "agent/vnic/plan.h"
#include "common/clock.h"
#include "common/json_print.h"

enum {
    RELEASE_MS = 800, /* within the supervisor's grace; the root helper goes on without us */
    WORDS_MAX = 16384,
};

static atomic_int held_socket = -1;

static const char *const task_names[] = {"hold", "leave", "revert", NULL};
static const struct field order_fields[] = {
    ENUM_FIELD(struct root_helper_order, task, task_names),
    NAME_FIELD(struct root_helper_order, tag),
    OBJECT_FIELD(struct root_helper_order, changes, changes_schema),
};
static const struct schema order_schema = SCHEMA(struct root_helper_order, order_fields);

static char *path_of(const char *tag)
{
    return xasprintf("/run/%s.json", tag);
}

static int write_journal(const char *tag, const struct changes *changes, struct error *err)
{
    char *path = path_of(tag), *draft = xasprintf("%s.new", path);
    json_t *json = schema_encode(&changes_schema, changes);
    int status = 0;

    if (json_dump_file(json, draft, JSON_INDENT(2)) < 0 || rename(draft, path) < 0) {
        status = error_errno(err, errno, "cannot write %s", path);
        unlink(draft);
    }
    json_decref(json);
    free(draft);
    free(path);
    return status;
}

static int read_journal(const char *path, struct changes *out, struct error *err)
{
    json_error_t why;
    json_t *json = json_load_file(path, 0, &why);
    int status =
        json ? schema_decode(&changes_schema, json, out, err) : error_set(err, "%s", why.text);

    json_decref(json);
    return status < 0 ? error_prefix(err, "cannot read %s", path) : 0;
}

/* The network is read anew, as the later changes have been taken back by now. */
static bool must_stay(const struct change *change)
{
    struct network network;
    struct error ignored;
    bool stays = network_read(&network, &ignored) == 0 && plan_keeps(&network, change);

    network_free(&network);
    return stays;
}

/* One that will not go keeps neither the others from going nor the journal from staying. */
static int revert_all(const char *tag, const struct changes *changes, struct error *err)
{
    char *path = path_of(tag);
    int status = 0;

    for (size_t i = changes->count; i-- > 0;)
        if (!must_stay(&changes->items[i]) && change_revert(&changes->items[i], err) < 0)
            status = -1;
    if (status == 0 && unlink(path) < 0 && errno != ENOENT)
        status = error_errno(err, errno, "cannot delete %s", path);
    free(path);
    return status;
}

/* Makes all of the changes or none. */
static int journal_apply(const char *tag, const struct changes *changes, struct error *err)
{
    struct changes made = {changes->items, 0};
    struct error ignored; /* The journal then stays, for railcheck cleanup. */

    if (write_journal(tag, changes, err) < 0)
        return -1;
    while (made.count < changes->count && change_make(&changes->items[made.count], err) == 0)
        made.count++;
    if (made.count == changes->count)
        return 0;
    revert_all(tag, &made, &ignored);
    return -1;
}

static int journal_revert(const char *tag, struct error *err)
{
    struct changes changes = {0};
    char *path = path_of(tag);
    int status = 0;

    if (root_helper_has_journal(tag) && (status = read_journal(path, &changes, err)) == 0)
        status = revert_all(tag, &changes, err);
    schema_free(&changes_schema, &changes);
    free(path);
    return status;
}

bool root_helper_has_journal(const char *tag)
{
    char *path = path_of(tag);
    bool exists = access(path, F_OK) == 0;

    free(path);
    return exists;
}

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
    if (!(sudo = program_find("sudo")))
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

static void send_order(int fd, const struct root_helper_order *order)
{
    json_t *json = schema_encode(&order_schema, order);
    char *text = json_dumps(json, JSON_COMPACT);

    if (!text)
        abort();
    send(fd, text, strlen(text), MSG_NOSIGNAL); /* If it is gone, its words say why. */
    free(text);
    json_decref(json);
}

/* Reads until the root helper is done or gone. False if the time ran out first. */
static bool listen_to(int fd, int limit_ms, struct buffer *words)
{
    int64_t deadline_ms = clock_now_ms() + limit_ms;

    while (!strstr(buffer_text(words), ROOT_HELPER_DONE "\n") && words->length < WORDS_MAX) {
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
        if (text_equal(line, ROOT_HELPER_DONE))
            return 0;
        if (text_starts_with(line, ROOT_HELPER_FAILED))
            return error_set(err, "%s", line + strlen(ROOT_HELPER_FAILED));
        if (*line)
            last = line;
    }
    return error_set(err, "it takes root, and the agent could not run as root (%.300s)", last);
}

int root_helper_ask(const struct root_helper_order *order, bool no_sudo, struct error *err)
{
    struct buffer words = {0};
    pid_t pid = 0;
    int fd, status;

    if (held_socket >= 0)
        return error_set(err, "the agent holds a VNIC already");
    if (no_sudo && geteuid() != 0)
        return error_set(err, "it takes root, and --no-sudo was given");
    if ((fd = start(&pid, err)) < 0)
        return -1;
    send_order(fd, order);
    status = listen_to(fd, VNIC_HELPER_MS, &words)
                 ? read_answer(words.data, err)
                 : error_set(err, "sudo or the kernel hangs: no answer within %d s",
                             VNIC_HELPER_MS / 1000);
    buffer_free(&words);
    if (status == 0 && order->task == ROOT_HELPER_HOLD)
        held_socket = fd;
    else
        close(fd);
    waitpid(pid, NULL, WNOHANG);
    return status;
}

void root_helper_release(void)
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

/* The end of a login or of a Slurm step signals all of its processes. Gives what to poll. */
static int defer_signals(void)
{
    sigset_t endings;

    sigemptyset(&endings);
    sigaddset(&endings, SIGHUP);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    sigprocmask(SIG_BLOCK, &endings, NULL);
    signal(SIGPIPE, SIG_IGN);
    return signalfd(-1, &endings, SFD_CLOEXEC);
}

static int read_order(struct root_helper_order *out, struct error *err)
{
    json_error_t why;
    json_t *json = json_loadfd(STDIN_FILENO, JSON_DISABLE_EOF_CHECK, &why);
    int status =
        json ? schema_decode(&order_schema, json, out, err) : error_set(err, "%s", why.text);

    json_decref(json);
    return status < 0 ? error_prefix(err, "cannot understand the order") : tag_check(out->tag, err);
}

static void answer(int status, const struct error *err)
{
    printf("%s%s\n", status < 0 ? ROOT_HELPER_FAILED : ROOT_HELPER_DONE,
           status < 0 ? err->text : "");
    fflush(stdout);
}

/* It has no deadline of its own: the agent has one for the orchestrator's silence. */
static void await_release(int signals)
{
    struct pollfd fds[] = {{STDIN_FILENO, POLLIN, 0}, {signals, POLLIN, 0}};
    char byte;

    while (TEMP_FAILURE_RETRY(poll(fds, COUNT_OF(fds), -1)) > 0 && !fds[1].revents &&
           read(STDIN_FILENO, &byte, 1) > 0)
        continue;
}

int root_helper_serve(void)
{
    struct root_helper_order order = {0};
    struct error err;
    int status = read_order(&order, &err), signals = defer_signals();

    prctl(PR_SET_NAME, "railcheck-vnic");
    umask(022);
    if (status == 0)
        status = order.task == ROOT_HELPER_REVERT ? journal_revert(order.tag, &err)
                                                  : journal_apply(order.tag, &order.changes, &err);
    answer(status, &err);
    if (status == 0 && order.task == ROOT_HELPER_HOLD) {
        await_release(signals);
        status = journal_revert(order.tag, &err);
    }
    schema_free(&order_schema, &order);
    return status;
}
