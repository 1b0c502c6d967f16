/*
 * Preloaded into railcheck, it injects a fault at SQLite's n-th write: WRITE_FAULT="N SIGNAL FILE".
 * With signal 0 the disk is full from then on. FILE is made, to show that the fault came.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset)
{
    static long writes;
    const char *setting = getenv("WRITE_FAULT");
    char *rest;
    long nth = strtol(setting ? setting : "", &rest, 10);
    int number = (int)strtol(rest, &rest, 10);

    if (++writes == nth) {
        close(creat(rest + 1, 0600));
        raise(number);
    }
    if (nth && writes >= nth && number == 0) {
        errno = ENOSPC;
        return -1;
    }
    return syscall(SYS_pwrite64, fd, buf, n, offset);
}
