#include "agent/os/sysfs.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/schema.h"

enum {
    ATTRIBUTE_MAX = 4096,
    FOLDER_FLAGS = O_RDONLY | O_DIRECTORY | O_CLOEXEC,
};

/* Declares `path`, made from the function's `format` and the arguments after it. */
#define FORMAT_PATH()                                                                              \
    char path[PATH_MAX];                                                                           \
    va_list args;                                                                                  \
    va_start(args, format);                                                                        \
    vsnprintf(path, sizeof path, format, args);                                                    \
    va_end(args)

struct folder sysfs_open_root(const char *path)
{
    return (struct folder){open(path, FOLDER_FLAGS)};
}

struct folder sysfs_open(struct folder parent, const char *format, ...)
{
    FORMAT_PATH();
    return (struct folder){openat(parent.fd, path, FOLDER_FLAGS)};
}

bool sysfs_is_open(struct folder folder)
{
    return folder.fd >= 0;
}

void sysfs_close(struct folder folder)
{
    if (sysfs_is_open(folder))
        close(folder.fd);
}

bool sysfs_exists(struct folder folder, const char *format, ...)
{
    FORMAT_PATH();
    return faccessat(folder.fd, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

struct strings sysfs_list(struct folder folder, const char *format, ...)
{
    FORMAT_PATH();
    struct folder listed = sysfs_open(folder, "%s", path);
    DIR *stream = sysfs_is_open(listed) ? fdopendir(listed.fd) : NULL;
    struct strings names = {0};

    if (!stream) {
        sysfs_close(listed);
        return names;
    }
    for (const struct dirent *entry; (entry = readdir(stream));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            strings_add(&names, entry->d_name);
    closedir(stream);
    strings_sort(&names);
    return names;
}

ssize_t sysfs_bytes(struct folder folder, const char *path, void *bytes, size_t size)
{
    /* A copied tree may hold anything, and a FIFO must not hold up discovery. */
    int fd = openat(folder.fd, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    ssize_t length;

    if (fd < 0)
        return -1;
    length = read(fd, bytes, size); /* sysfs gives a whole attribute at once. */
    close(fd);
    return length;
}

char *sysfs_text(struct folder folder, const char *format, ...)
{
    FORMAT_PATH();
    char bytes[ATTRIBUTE_MAX + 1];
    ssize_t length = sysfs_bytes(folder, path, bytes, ATTRIBUTE_MAX);
    const char *text;

    if (length < 0)
        return NULL;
    bytes[length] = '\0';
    text = text_trim(bytes);
    return *text ? xstrdup(text) : NULL;
}

static int64_t parse_number(const char *text)
{
    unsigned long long number;
    char *end;

    if (!text || !isdigit((unsigned char)*text))
        return UNKNOWN;
    number = strtoull(text, &end, text_starts_with(text, "0x") ? 16 : 10);
    if (*end)
        return UNKNOWN;
    return number > INT64_MAX ? INT64_MAX : (int64_t)number;
}

static int narrow(int64_t number)
{
    return number > INT_MAX ? UNKNOWN : (int)number;
}

int64_t sysfs_int64(struct folder folder, const char *format, ...)
{
    FORMAT_PATH();
    char *text = sysfs_text(folder, "%s", path);
    int64_t number = parse_number(text);

    free(text);
    return number;
}

int sysfs_int(struct folder folder, const char *format, ...)
{
    FORMAT_PATH();
    return narrow(sysfs_int64(folder, "%s", path));
}

int sysfs_index(const char *name)
{
    return narrow(parse_number(name));
}

double sysfs_quantity(struct folder folder, const char *format, ...)
{
    FORMAT_PATH();
    char *text = sysfs_text(folder, "%s", path);
    double number = text && isdigit((unsigned char)*text) ? strtod(text, NULL) : NAN;

    free(text);
    return number;
}

int64_t sysfs_labelled(struct folder folder, const char *path, const char *label)
{
    char *text = sysfs_text(folder, "%s", path);
    int64_t number = UNKNOWN;

    for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
        if (text_starts_with(line, label))
            number = parse_number(text_trim(line + strlen(label)));
    free(text);
    return number;
}

char *sysfs_link_name(struct folder folder, const char *format, ...)
{
    FORMAT_PATH();
    char target[PATH_MAX];
    ssize_t length = readlinkat(folder.fd, path, target, sizeof target - 1);

    if (length <= 0)
        return NULL;
    target[length] = '\0';
    return xstrdup(basename(target));
}

char *sysfs_resolve(const char *sysfs, const char *format, ...)
{
    FORMAT_PATH();
    char *whole = xasprintf("%s/%s", sysfs, path), *real = realpath(whole, NULL);

    free(whole);
    return real;
}

bool sysfs_is_live(const char *sysfs)
{
    char *real = realpath(sysfs, NULL);
    bool live = text_equal(real, "/sys");

    free(real);
    return live;
}
