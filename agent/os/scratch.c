#include "agent/os/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/text.h"

#define TEMPLATE "%s/railcheck.XXXXXX"

/* A quota shows only when a file is written. */
static bool has_room(const char *folder, uint64_t bytes)
{
    char *path = xasprintf(TEMPLATE, folder);
    int fd = mkostemp(path, O_CLOEXEC);
    struct statvfs space;
    bool room = fd >= 0 && unlink(path) == 0 && write(fd, "", 1) == 1 && fstatvfs(fd, &space) == 0;

    /* A tmpfs without a size counts no blocks. */
    if (room && space.f_blocks && (uint64_t)space.f_bavail * space.f_frsize < bytes) {
        room = false;
        errno = ENOSPC;
    }
    if (fd >= 0)
        close(fd);
    free(path);
    return room;
}

int scratch_find(uint64_t bytes, const char **out, struct error *err)
{
    const char *const folders[] = {getenv("TMPDIR"),          "/tmp",        "/var/tmp", "/dev/shm",
                                   getenv("XDG_RUNTIME_DIR"), getenv("HOME")};

    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        *out = folders[i];
        if (*out && **out == '/' && has_room(*out, bytes))
            return 0;
    }
    return error_errno(
        err, errno, "none of /tmp, /var/tmp, /dev/shm and the home folder takes temporary files");
}

int scratch_make_folder(char **out, struct error *err)
{
    const char *parent;
    char *path;

    if (scratch_find(0, &parent, err) < 0)
        return -1;
    path = xasprintf(TEMPLATE, parent);
    if (mkdtemp(path)) {
        *out = path;
        return 0;
    }
    error_errno(err, errno, "cannot make a folder in %s", parent);
    free(path);
    return -1;
}
