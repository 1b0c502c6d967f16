/*
 * Reading sysfs and /proc. Nothing here fails: what is missing or unreadable gives NULL, UNKNOWN,
 * NAN or an empty list, and so does everything in a folder that could not be opened. Paths are
 * formats, as for printf.
 */
#pragma once

#include <fcntl.h>
#include <stdint.h>
#include <sys/types.h>

#include "common/text.h"

struct folder {
    int fd;
};

/* For an absolute path. */
#define WORKING_FOLDER ((struct folder){AT_FDCWD})

struct folder sysfs_open_root(const char *path);
struct folder sysfs_open(struct folder parent, const char *format, ...) PRINTF_LIKE(2, 3);
bool sysfs_is_open(struct folder folder);
void sysfs_close(struct folder folder);

bool sysfs_exists(struct folder folder, const char *format, ...) PRINTF_LIKE(2, 3);

/* The names in a folder, in natural order. The caller frees them. */
struct strings sysfs_list(struct folder folder, const char *format, ...) PRINTF_LIKE(2, 3);

/* Up to `size` bytes of a file. Returns how many, or -1. */
ssize_t sysfs_bytes(struct folder folder, const char *path, void *bytes, size_t size);

/* A file without the white space around it; NULL if that leaves nothing. The caller frees it. */
char *sysfs_text(struct folder folder, const char *format, ...) PRINTF_LIKE(2, 3);

/* A file that holds only a whole number that is not negative, in decimal or after "0x". */
int64_t sysfs_int64(struct folder folder, const char *format, ...) PRINTF_LIKE(2, 3);
int sysfs_int(struct folder folder, const char *format, ...) PRINTF_LIKE(2, 3);

/* The number with which a file starts: "2.5 Gb/sec (1X SDR)". */
double sysfs_quantity(struct folder folder, const char *format, ...) PRINTF_LIKE(2, 3);

/* The number after `label` in a file of lines such as "TOTAL_ERR_COR 3". */
int64_t sysfs_labelled(struct folder folder, const char *path, const char *label);

/* The last name in a link's target. The caller frees it. */
char *sysfs_link_name(struct folder folder, const char *format, ...) PRINTF_LIKE(2, 3);

/* A path under `sysfs` with its links followed, or NULL. The caller frees it. */
char *sysfs_resolve(const char *sysfs, const char *format, ...) PRINTF_LIKE(2, 3);

/* What a name such as that of a port's folder stands for, or UNKNOWN. */
int sysfs_index(const char *name);

/* Whether `sysfs` is /sys itself, and so describes the running machine. */
bool sysfs_is_live(const char *sysfs);
