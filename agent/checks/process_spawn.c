/*
 * The agent never forks: on older kernels that would part it from the pages of its RDMA buffers.
 * So the guard is a fixed script. Being a process of its own, it works when the agent is killed
 * outright, and under sudo it has the right to signal what the agent may not.
 */
#include "agent/checks/process_spawn.h"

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

#include "common/alloc.h"
#include "common/text.h"

#define GUARD "trap '' HUP INT TERM; read -r _ && kill -s TERM 0 && read -r _; kill -s KILL 0"

/* sudo passes on only the standard descriptors, so the lifeline comes as standard input. */
static const char root_script[] = "exec 3<&0 </dev/null; ( (" GUARD ") <&3 >/dev/null 2>&1 & ); "
                                  "export LC_ALL=C; exec \"$@\" 3<&-";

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

char *process_find(const char *name)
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
    char *path = process_find(name);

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

static int build_argv(const struct process_spec *spec, bool sudo, struct strings *argv,
                      struct error *err)
{
    if (sudo && add_program(argv, "sudo", err) < 0)
        return -1;
    if (sudo)
        add_words(argv, (const char *[]){"-n", shell, "-c", root_script, "railcheck", NULL});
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

static int start_guard(int lifeline, pid_t *pid, struct error *err)
{
    struct launch launch = {.standard = {lifeline, NULL_DEVICE, NULL_DEVICE}};
    int status;

    add_words(&launch.argv, (const char *[]){shell, "-c", GUARD, NULL});
    status = start(&launch, pid, err);
    free_launch(&launch);
    return status;
}

/* `theirs` holds the far ends of the lifeline and of the two streams. */
static int start_both(const struct process_spec *spec, const int theirs[3], struct spawned *out,
                      struct error *err)
{
    bool sudo = spec->as_root && geteuid() != 0;
    struct launch launch = {.standard = {sudo ? theirs[0] : NULL_DEVICE, theirs[1], theirs[2]}};
    int status = build_argv(spec, sudo, &launch.argv, err);

    build_environment(spec, &launch.environment);
    out->guard = 0;
    if (status == 0 && !sudo)
        status = start_guard(theirs[0], &out->guard, err);
    launch.group = out->guard;
    if (status == 0)
        status = start(&launch, &out->program, err);
    if (status < 0 && out->guard > 0) {
        kill(out->guard, SIGKILL);
        waitpid(out->guard, NULL, 0);
    }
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
    int line[2] = {-1, -1}, output[2] = {-1, -1}, errors[2] = {-1, -1};
    int status;

    /* A socket, because only that can be written to without the risk of SIGPIPE. */
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, line) < 0 ||
        pipe2(output, O_CLOEXEC) < 0 || pipe2(errors, O_CLOEXEC) < 0)
        status = error_errno(err, errno, "cannot make pipes for %s", spec->argv[0]);
    else
        status = start_both(spec, (int[]){line[1], output[1], errors[1]}, out, err);
    close_open(line[1]);
    close_open(output[1]);
    close_open(errors[1]);
    if (status < 0) {
        close_open(line[0]);
        close_open(output[0]);
        close_open(errors[0]);
        return -1;
    }
    out->lifeline = line[0];
    out->streams[SPAWN_OUT] = output[0];
    out->streams[SPAWN_ERR] = errors[0];
    return 0;
}
