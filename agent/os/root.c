#include "agent/os/root.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/os/process.h"
#include "common/alloc.h"
#include "common/text.h"

enum {
    LINKS_MAX = 40 /* as in the kernel */
};

/* sudo runs the shell in any case. In a user namespace, its owner is what root looks like. */
static bool is_trusted_owner(uid_t owner)
{
    struct stat shell;

    return owner == 0 || owner == geteuid() ||
           (stat("/bin/sh", &shell) == 0 && owner == shell.st_uid);
}

/* sudo would run it by its name. A package may give it to its daemon's user, as lldpd's does. */
static bool is_system_program(const char *path, const struct stat *about)
{
    const char *name = basename(path);

    return S_ISREG(about->st_mode) && (about->st_mode & S_ISUID) &&
           text_starts_with(path, "/usr/sbin/") && name == path + strlen("/usr/sbin/");
}

/* In a sticky folder, as /tmp is, others can replace only what they own. */
static bool others_may_write(const struct stat *about)
{
    if (S_ISLNK(about->st_mode) || (S_ISDIR(about->st_mode) && (about->st_mode & S_ISVTX)))
        return false;
    return (about->st_mode & S_IWOTH) || ((about->st_mode & S_IWGRP) && about->st_gid != 0);
}

/* Adds where the link leads to `paths`. */
static int follow(const char *link, struct strings *paths, struct error *err)
{
    char target[PATH_MAX] = "";

    if (readlink(link, target, sizeof target - 1) < 0)
        return error_errno(err, errno, "%s", link);
    if (paths->count > LINKS_MAX)
        return error_errno(err, ELOOP, "%s", link);
    strings_addf(paths, "%.*s%s", *target == '/' ? 0 : (int)(basename(link) - link), link, target);
    return 0;
}

static int check_entry(const char *entry, struct strings *paths, struct error *err)
{
    struct stat about;

    if (lstat(entry, &about) < 0)
        return error_errno(err, errno, "%s", entry);
    if (!(is_trusted_owner(about.st_uid) || is_system_program(entry, &about)) ||
        others_may_write(&about))
        return error_set(err, "another user can change %s", entry);
    return S_ISLNK(about.st_mode) ? follow(entry, paths, err) : 0;
}

static int check_each_entry(const char *path, struct strings *paths, struct error *err)
{
    int status = 0;

    for (size_t end = 0; status == 0 && path[end];) {
        char *entry;

        end += 1 + strcspn(path + end + 1, "/");
        entry = xstrndup(path, end);
        status = check_entry(entry, paths, err);
        free(entry);
    }
    return status;
}

int root_check_program(const char *path, struct error *err)
{
    struct strings paths = {0};
    int status = 0;

    if (geteuid() != 0)
        strings_add(&paths, path);
    for (size_t i = 0; status == 0 && i < paths.count; i++)
        status = check_each_entry(paths.items[i], &paths, err);
    strings_free(&paths);
    return status;
}

static int probe(struct error *err)
{
    const char *const nothing[] = {"/bin/sh", "-c", ":", NULL};
    struct process_spec spec = {nothing, .limit_ms = ROOT_PROBE_MS, .as_root = true};
    struct process_result result;
    char *description;
    int status;

    if (process_run(&spec, &result, err) < 0)
        return -1;
    description = process_describe(&result);
    status = process_succeeded(&result) ? 0 : error_set(err, "sudo -n %s", description);
    free(description);
    process_result_free(&result);
    return status;
}

int root_check(struct root_access *access, struct error *err)
{
    if (geteuid() == 0)
        return 0;
    if (access->sudo == SUDO_FORBIDDEN)
        return error_set(err, "--no-sudo was given");
    if (access->sudo == SUDO_UNASKED)
        access->sudo = probe(&access->refusal) == 0 ? SUDO_GRANTED : SUDO_REFUSED;
    return access->sudo == SUDO_GRANTED ? 0 : error_set(err, "%s", access->refusal.text);
}
