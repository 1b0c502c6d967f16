#include "common/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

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
