#include "common/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/alloc.h"

int file_read_fd(int fd, size_t limit, struct buffer *out, struct error *err)
{
    char block[16384];

    for (size_t total = 0;;) {
        ssize_t got = read(fd, block, sizeof block);

        if (got == 0)
            return 0;
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            return error_errno(err, errno, "cannot be read");
        total += (size_t)got;
        if (total > limit)
            return error_set(err, "longer than the limit of %zu bytes", limit);
        buffer_add(out, block, (size_t)got);
    }
}

int file_read(const char *path, size_t limit, struct buffer *out, struct error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    int status;

    if (fd < 0)
        return error_errno(err, errno, "%s", path);
    status = file_read_fd(fd, limit, out, err);
    close(fd);
    return status < 0 ? error_prefix(err, "%s", path) : 0;
}

bool file_is_stream(const char *path)
{
    struct stat about;

    return stat(path, &about) == 0 && !S_ISDIR(about.st_mode) &&
           (!S_ISREG(about.st_mode) || text_starts_with(path, "/dev/std") ||
            text_starts_with(path, "/dev/fd/") || text_starts_with(path, "/proc/"));
}

int file_installed_path(const char *relative, char **out, struct error *err)
{
    char *self = realpath("/proc/self/exe", NULL);

    if (!self)
        return error_errno(err, errno, "cannot tell where railcheck is installed");
    *strrchr(self, '/') = '\0';
    /* Programs are taken from beside this one, whatever its folder is called. */
    if (text_starts_with(relative, "bin/"))
        *out = xasprintf("%s/%s", self, relative + strlen("bin/"));
    else
        *out = xasprintf("%s/../%s", self, relative);
    free(self);
    return 0;
}
