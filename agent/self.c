#include "agent/self.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/file.h"
#include "protocol/greeting.h"

#define OWN_FILE "/proc/self/exe"

enum {
    PROGRAM_BYTES_MAX = 256 << 20,
    COPY_STEP_BYTES = 1 << 20,
    OPEN_FOLDERS_MAX = 8,
};

int self_remove(struct error *err)
{
    char path[PATH_MAX] = "";

    /* Started as `ld.so PROGRAM`, the process's own file is the system's loader. */
    if (getauxval(AT_BASE) == 0)
        return error_set(err, "not deleting the program, as it was started through the loader");
    if (readlink(OWN_FILE, path, sizeof path - 1) < 0)
        return error_errno(err, errno, "cannot read " OWN_FILE);
    if (unlink(path) < 0)
        return error_errno(err, errno, "cannot delete %s", path);
    rmdir(dirname(path)); /* A folder that holds more is not ours to remove. */
    return 0;
}

int self_greeting(char **out, struct error *err)
{
    struct buffer program = {0};
    int status = file_read(OWN_FILE, PROGRAM_BYTES_MAX, &program, err);

    if (status == 0)
        *out = greeting_for(program.data, program.length);
    buffer_free(&program);
    return status;
}

/* Not $TMPDIR, which may be another by the time of the cleanup. */
static const char *const places[] = {"/tmp", "/var/tmp", "/dev/shm"};

static int create_in(const char *folder, const char *name, mode_t mode)
{
    char *path = xasprintf("%s/%s", folder, name);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);

    free(path);
    return fd;
}

static int copy_self(const char *folder, struct error *err)
{
    int from = open(OWN_FILE, O_RDONLY | O_CLOEXEC);
    int to = create_in(folder, "railcheck-agent", 0700);
    ssize_t count = from < 0 || to < 0 ? -1 : 1;

    while (count > 0)
        count = sendfile(to, from, NULL, COPY_STEP_BYTES);
    if (count < 0)
        error_errno(err, errno, "cannot copy the agent to %s", folder);
    if (from >= 0)
        close(from);
    if (to >= 0)
        close(to);
    return count < 0 ? -1 : 0;
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *at)
{
    (void)about, (void)kind, (void)at;
    return remove(path);
}

static int remove_folder(const char *folder)
{
    return nftw(folder, remove_entry, OPEN_FOLDERS_MAX, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

static int fill_folder(const char *folder, int *log_fd, struct error *err)
{
    if (mkdir(folder, 0700) < 0)
        return error_errno(err, errno, "cannot make %s", folder);
    if (copy_self(folder, err) == 0) {
        if ((*log_fd = create_in(folder, "agent.log", 0600)) >= 0)
            return 0;
        error_errno(err, errno, "cannot make a log in %s", folder);
    }
    remove_folder(folder);
    return -1;
}

int self_keep(const char *tag, int *log_fd, struct error *err)
{
    int status = -1;

    for (size_t i = 0; status < 0 && i < COUNT_OF(places); i++) {
        char *folder = xasprintf("%s/%s", places[i], tag);

        status = fill_folder(folder, log_fd, err);
        free(folder);
    }
    return status;
}

int self_remove_kept(const char *tag, struct strings *removed, struct error *err)
{
    int status = 0;

    for (size_t i = 0; status == 0 && i < COUNT_OF(places); i++) {
        char *folder = xasprintf("%s/%s", places[i], tag);

        if (access(folder, F_OK) == 0 && remove_folder(folder) == 0)
            strings_add(removed, folder);
        else if (errno != ENOENT)
            status = error_errno(err, errno, "cannot remove %s", folder);
        free(folder);
    }
    return status;
}
