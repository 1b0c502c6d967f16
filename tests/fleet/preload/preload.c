/*
 * Preloaded into railcheck, it makes the disk slow (FLEET_FSYNC_MS), makes it seem to be NFS
 * (FLEET_ON_NFS), and lets a fleet fit that needs more files than a process may open
 * (FLEET_PARKS_LOGS).
 *
 * railcheck holds two connections for each Slurm task, one of them for the log. The tasks of a
 * large fleet end that one at once. While railcheck does not read it, it is closed here, and when
 * it reads again it gets a socket that has ended likewise. railcheck is told of twice the real
 * limit.
 */
#include <arpa/inet.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <uv.h>

#define NEXT(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static int fsync_ms, tally_fd = -1;
static bool on_nfs, parks_logs;

static int setting(const char *name)
{
    const char *text = getenv(name);

    return text ? (int)strtol(text, NULL, 10) : 0;
}

__attribute__((constructor)) static void read_settings(void)
{
    char path[4096];

    fsync_ms = setting("FLEET_FSYNC_MS");
    on_nfs = setting("FLEET_ON_NFS");
    parks_logs = setting("FLEET_PARKS_LOGS");
    snprintf(path, sizeof path, "%s/fsyncs", getenv("FLEET_FOLDER"));
    if (fsync_ms)
        tally_fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
}

/* The wait takes the place of the real call, so that this machine's disk does not add to it. */
static int sync_slowly(long call, int fd)
{
    if (!fsync_ms)
        return (int)syscall(call, fd);
    poll(NULL, 0, fsync_ms);
    return write(tally_fd, "", 1) == 1 ? 0 : -1;
}

int fsync(int fd)
{
    return sync_slowly(SYS_fsync, fd);
}

int fdatasync(int fildes)
{
    return sync_slowly(SYS_fdatasync, fildes);
}

int statfs(const char *file, struct statfs *buf)
{
    int status = NEXT(statfs)(file, buf);

    if (status == 0 && on_nfs)
        buf->f_type = NFS_SUPER_MAGIC;
    return status;
}

int getrlimit(__rlimit_resource_t resource, struct rlimit *rlimits)
{
    int status = NEXT(getrlimit)(resource, rlimits);

    if (status == 0 && parks_logs && resource == RLIMIT_NOFILE) {
        rlimits->rlim_cur *= 2;
        rlimits->rlim_max *= 2;
    }
    return status;
}

/* The logs come in at 127.0.0.2, and what stands in for one is a Unix socket. */
static bool is_ended_log(const uv_stream_t *stream)
{
    struct sockaddr_in6 own = {0};
    int fd = stream->io_watcher.fd;
    in_addr_t address;

    if (stream->type != UV_TCP || recv(fd, &(char){0}, 1, MSG_PEEK | MSG_DONTWAIT) != 0 ||
        getsockname(fd, (struct sockaddr *)&own, &(socklen_t){sizeof own}) < 0)
        return false;
    address = own.sin6_family == AF_INET6 ? own.sin6_addr.s6_addr32[3]
                                          : ((struct sockaddr_in *)&own)->sin_addr.s_addr;
    return own.sin6_family == AF_UNIX || ntohl(address) == INADDR_LOOPBACK + 1;
}

int uv_read_stop(uv_stream_t *stream)
{
    int status = NEXT(uv_read_stop)(stream);

    if (parks_logs && !uv_is_closing((uv_handle_t *)stream) && is_ended_log(stream)) {
        close(stream->io_watcher.fd);
        stream->io_watcher.fd = -1;
    }
    return status;
}

int uv_read_start(uv_stream_t *stream, uv_alloc_cb alloc_cb, uv_read_cb read_cb)
{
    int ends[2];

    if (parks_logs && stream->type == UV_TCP && stream->io_watcher.fd < 0 &&
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) == 0) {
        close(ends[1]);
        stream->io_watcher.fd = ends[0];
    }
    return NEXT(uv_read_start)(stream, alloc_cb, read_cb);
}
