#include "cli/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/text.h"

/* /dev/stdout may lead to a plain file, which the shell has open and so must not be replaced. */
static bool is_stream(const char *path)
{
    struct stat about;

    return stat(path, &about) == 0 && !S_ISDIR(about.st_mode) &&
           (!S_ISREG(about.st_mode) || text_starts_with(path, "/dev/std") ||
            text_starts_with(path, "/dev/fd/") || text_starts_with(path, "/proc/"));
}

static bool is_database(const char *path)
{
    static const char magic[] = "SQLite format 3";
    char head[sizeof magic] = "";
    FILE *file = fopen(path, "re");
    bool found = file && fread(head, sizeof head, 1, file) && !memcmp(head, magic, sizeof head);

    if (file)
        fclose(file);
    return found;
}

/* NULL, with errno set, where the folder is not there. */
static char *resolve(const char *path)
{
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    char *whole = realpath(path, NULL), *given, *folder;

    if (whole || errno != ENOENT)
        return whole;
    given = xasprintf("%.*s.", (int)(name - path), path);
    folder = realpath(given, NULL);
    whole = folder ? xasprintf("%s/%s", folder, name) : NULL;
    free(folder);
    free(given);
    return whole;
}

static int choose_mode(const char *target, mode_t *mode, struct error *err)
{
    mode_t mask = umask(0);
    struct stat about;

    umask(mask);
    *mode = 0666 & ~mask;
    if (stat(target, &about) < 0)
        return 0;
    if (S_ISDIR(about.st_mode))
        return error_set(err, "it is a folder; name a file in it");
    if (is_database(target))
        return error_set(err, "it is a database, which the report would replace");
    if (access(target, W_OK) < 0)
        return error_errno(err, errno, "cannot replace it");
    *mode = about.st_mode & 0777;
    return 0;
}

/* The name is hidden and ends in no known way, so that a collector does not read it. */
static int open_beside(struct output_file *file, const char *path, struct error *err)
{
    mode_t mode;
    int fd;

    file->target = resolve(path);
    if (!file->target)
        return error_errno(err, errno, "cannot find its folder");
    if (choose_mode(file->target, &mode, err) < 0)
        return -1;
    file->temporary = xasprintf("%.*s/.railcheck.XXXXXX",
                                (int)(strrchr(file->target, '/') - file->target), file->target);
    fd = mkostemp(file->temporary, O_CLOEXEC);
    if (fd < 0)
        return error_errno(err, errno, "cannot create a file in its folder");
    (void)fchmod(fd, mode); /* Some file systems have no modes. */
    return fd;
}

/* A pipe that nobody reads fails at once, where it would wait for ever. */
static int open_stream(const char *path, struct error *err)
{
    int fd = open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

    if (fd < 0)
        return error_errno(err, errno, "cannot open it");
    (void)fcntl(fd, F_SETFL, O_APPEND);
    return fd;
}

int output_file_open(const char *path, struct output_file *out, struct error *err)
{
    struct output_file file = {0};
    int fd = is_stream(path) ? open_stream(path, err) : open_beside(&file, path, err);

    if (fd < 0) {
        free(file.temporary);
        free(file.target);
        return -1;
    }
    file.stream = fdopen(fd, "w");
    if (!file.stream)
        abort(); /* For want of memory, as in xcalloc. */
    *out = file;
    return 0;
}

int output_file_close(struct output_file *file, int status, struct error *err)
{
    if (status == 0 && (fflush(file->stream) != 0 ||
                        (file->temporary && fsync(fileno(file->stream)) < 0 && errno != EINVAL)))
        status = error_errno(err, errno, "cannot write it");
    if (fclose(file->stream) != 0 && status == 0)
        status = error_errno(err, errno, "cannot write it");
    if (file->temporary && status == 0 && rename(file->temporary, file->target) < 0)
        status = error_errno(err, errno, "cannot replace it");
    if (file->temporary && status < 0)
        unlink(file->temporary);
    free(file->temporary);
    free(file->target);
    return status;
}

int output_file_check(const char *path, char **target, struct error *err)
{
    struct output_file file;

    *target = NULL;
    /* Opening a pipe and closing it would end its reader. */
    if (is_stream(path))
        return access(path, W_OK) < 0 ? error_errno(err, errno, "cannot write it") : 0;
    if (output_file_open(path, &file, err) < 0)
        return -1;
    *target = xstrdup(file.target);
    output_file_close(&file, -1, err);
    return 0;
}
