/*
 * The agent never forks: on older kernels that would part it from the pages of its RDMA buffers.
 * So the guard is a fixed script. Being a process of its own, it works when the agent is killed
 * outright, and under sudo it has the right to signal what the agent may not.
 */
#include "agent/os/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/os/scratch.h"
#include "common/alloc.h"
#include "common/text.h"

/*
 * $1 is the seconds before the signal $2, $3 those from then to SIGKILL, and $4 a folder to remove.
 * An empty line on standard input begins the stop, as does the end of that input, and "kill" cuts
 * it short. The guard also reads the program's output once the agent is gone: that spares the
 * program SIGPIPE, and shows when the last of its processes has ended.
 */
#define GUARD                                                                                      \
    "trap '' HUP INT TERM; command exec 4</proc/self/fd/1 5</proc/self/fd/2; "                     \
    "exec >/dev/null 2>&1; read -r order; [ \"$order\" = kill ] || { "                             \
    "[ -z \"$4\" ] || rmdir \"$4\"; (sleep $1; kill -s $2 0; sleep $3; kill -s KILL 0) & "         \
    "read -r order || { cat <&4 && cat <&5; } || wait; }; kill -s KILL 0"

/* sudo passes on only the standard descriptors, so the guard's orders come as standard input. */
static const char root_script[] = "exec 3<&0 </dev/null; ( (" GUARD ") <&3 & ); "
                                  "shift 4; export LC_ALL=C; exec \"$@\" 3<&-";

/* posix_spawn can change the folder only from glibc 2.29 on. */
static const char folder_script[] = "cd \"$0\" && exec \"$@\"";

static const struct {
    int finish_ms;
    const char *signal;
    int kill_ms;
} stoppings[] = {
    [STOP_PROMPTLY] = {0, "TERM", STOP_PROMPTLY_MS},
    [STOP_GENTLY] = {2000, "TERM", STOP_GENTLY_MS},
    [STOP_WITHOUT_SIGTERM] = {0, "0", STOP_GENTLY_MS},
};

static const char shell[] = "/bin/sh";
static const char usual_path[] = "/usr/local/bin:/usr/bin:/bin";
static const char sbin_path[] = "/usr/local/sbin:/usr/sbin:/sbin";

enum {
    NULL_DEVICE = -1
};

struct launch {
    struct strings argv, environment;
    int standard[3]; /* descriptors, or NULL_DEVICE */
    pid_t group;     /* 0 for a new one */
};

static bool is_program(const char *path)
{
    struct stat about;

    return stat(path, &about) == 0 && S_ISREG(about.st_mode) && (about.st_mode & 0111);
}

static char *find_in(const char *folders, const char *name)
{
    for (const char *at = folders; *at; at += strcspn(at, ":"), at += *at == ':') {
        char *path = xasprintf("%.*s/%s", (int)strcspn(at, ":"), at, name);

        if (*at == '/' && is_program(path))
            return path;
        free(path);
    }
    return NULL;
}

char *program_find(const char *name)
{
    const char *folders = getenv("PATH");
    char *path;

    if (strchr(name, '/'))
        return *name == '/' && is_program(name) ? xstrdup(name) : NULL;
    path = find_in(folders ? folders : usual_path, name);
    return path ? path : find_in(sbin_path, name);
}

static int add_program(struct strings *argv, const char *name, struct error *err)
{
    char *path = program_find(name);

    if (!path)
        return error_set(err, "%s is not installed: it is neither on PATH nor in sbin", name);
    strings_add(argv, path);
    free(path);
    return 0;
}

static void add_words(struct strings *list, const char *const *words)
{
    for (; words && *words; words++)
        strings_add(list, *words);
}

static void add_guard(struct strings *argv, const char *script, const struct spawned *child)
{
    int finish_ms = stoppings[child->stopping].finish_ms;

    add_words(argv, (const char *[]){shell, "-c", script, "railcheck", NULL});
    strings_addf(argv, "%d", finish_ms / 1000);
    strings_add(argv, stoppings[child->stopping].signal);
    strings_addf(argv, "%d", (stoppings[child->stopping].kill_ms - finish_ms) / 1000);
    strings_add(argv, child->folder ? child->folder : "");
}

static int build_argv(const struct process_spec *spec, bool sudo, const struct spawned *child,
                      struct strings *argv, struct error *err)
{
    if (sudo) {
        if (add_program(argv, "sudo", err) < 0)
            return -1;
        strings_add(argv, "-n");
        add_guard(argv, root_script, child);
    }
    if (child->folder)
        add_words(argv, (const char *[]){shell, "-c", folder_script, child->folder, NULL});
    if (add_program(argv, spec->argv[0], err) < 0)
        return -1;
    add_words(argv, spec->argv + 1);
    return 0;
}

static void build_environment(const struct process_spec *spec, struct strings *environment)
{
    size_t own_count;

    strings_add(environment, "LC_ALL=C");
    add_words(environment, spec->environment);
    own_count = environment->count;
    for (char **inherited = environ; *inherited; inherited++) {
        size_t name_length = strcspn(*inherited, "=") + 1;
        bool replaced = false;

        for (size_t i = 0; i < own_count; i++)
            replaced = replaced || strncmp(environment->items[i], *inherited, name_length) == 0;
        if (!replaced)
            strings_add(environment, *inherited);
    }
}

/* The agent ignores SIGPIPE and its threads may block signals; a program expects neither. */
static void set_attributes(posix_spawnattr_t *attributes, pid_t group)
{
    sigset_t all, none;

    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_init(attributes);
    posix_spawnattr_setsigdefault(attributes, &all);
    posix_spawnattr_setsigmask(attributes, &none);
    posix_spawnattr_setpgroup(attributes, group);
    posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK |
                                             POSIX_SPAWN_SETPGROUP);
}

static int start(struct launch *launch, pid_t *pid, struct error *err)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    int failure;

    strings_add(&launch->argv, NULL);
    strings_add(&launch->environment, NULL);
    set_attributes(&attributes, launch->group);
    posix_spawn_file_actions_init(&actions);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (launch->standard[fd] == NULL_DEVICE)
            posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
        else
            posix_spawn_file_actions_adddup2(&actions, launch->standard[fd], fd);
    }
    failure = posix_spawn(pid, launch->argv.items[0], &actions, &attributes, launch->argv.items,
                          launch->environment.items);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return failure ? error_errno(err, failure, "cannot start %s", launch->argv.items[0]) : 0;
}

static void free_launch(struct launch *launch)
{
    strings_free(&launch->argv);
    strings_free(&launch->environment);
}

/* `theirs` holds the far ends of the guard's orders and of the two streams. */
static int start_both(const struct process_spec *spec, const int theirs[3], struct spawned *out,
                      struct error *err)
{
    bool sudo = spec->as_root && geteuid() != 0;
    struct launch guard = {.standard = {theirs[0], theirs[1], theirs[2]}};
    struct launch launch = {.standard = {sudo ? theirs[0] : NULL_DEVICE, theirs[1], theirs[2]}};
    int status = build_argv(spec, sudo, out, &launch.argv, err);

    build_environment(spec, &launch.environment);
    add_guard(&guard.argv, GUARD, out);
    if (status == 0 && !sudo)
        status = start(&guard, &out->guard, err);
    launch.group = out->guard;
    if (status == 0)
        status = start(&launch, &out->program, err);
    free_launch(&guard);
    free_launch(&launch);
    return status;
}

static void close_open(int fd)
{
    if (fd >= 0)
        close(fd);
}

int spawn_guarded(const struct process_spec *spec, struct spawned *out, struct error *err)
{
    int orders[2] = {-1, -1}, output[2] = {-1, -1}, errors[2] = {-1, -1};
    int status = 0;

    *out = (struct spawned){.stopping = spec->stopping};
    /* A socket, because only that can be written to without the risk of SIGPIPE. */
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, orders) < 0 ||
        pipe2(output, O_CLOEXEC) < 0 || pipe2(errors, O_CLOEXEC) < 0)
        status = error_errno(err, errno, "cannot make pipes for %s", spec->argv[0]);
    if (status == 0 && spec->empty_folder)
        status = scratch_make_folder(&out->folder, err);
    if (status == 0)
        status = start_both(spec, (int[]){orders[1], output[1], errors[1]}, out, err);
    close_open(orders[1]);
    close_open(output[1]);
    close_open(errors[1]);
    out->orders = orders[0];
    out->streams[SPAWN_OUT] = output[0];
    out->streams[SPAWN_ERR] = errors[0];
    if (status < 0) {
        spawn_kill(out);
        spawn_release(out);
    }
    return status;
}

int spawn_stop(const struct spawned *child)
{
    send(child->orders, "\n", 1, MSG_NOSIGNAL);
    return stoppings[child->stopping].kill_ms;
}

void spawn_kill(const struct spawned *child)
{
    if (child->guard > 0)
        kill(-child->guard, SIGKILL);
    else if (child->program > 0)
        send(child->orders, "kill\n", strlen("kill\n"), MSG_NOSIGNAL);
}

void spawn_release(struct spawned *child)
{
    if (child->guard > 0)
        TEMP_FAILURE_RETRY(waitpid(child->guard, NULL, 0));
    close_open(child->orders);
    for (size_t i = 0; i < SPAWN_STREAMS; i++)
        close_open(child->streams[i]);
    if (child->folder)
        rmdir(child->folder);
    free(child->folder);
}
