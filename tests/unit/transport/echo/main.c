/* Starts as the agent does, then echoes its input. A read that begins with ! is an order. */
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "protocol/frames.h"
#include "protocol/greeting.h"

/* The parent is the bootstrap's shell, and its parent is the sshd of this session. */
static long sshd_pid(void)
{
    struct buffer stat = {0};
    struct error err;
    char path[64];
    long pid = 0;

    snprintf(path, sizeof path, "/proc/%d/stat", getppid());
    if (file_read(path, 4096, &stat, &err) == 0)
        pid = strtol(strrchr(stat.data, ')') + strlen(") S "), NULL, 10);
    buffer_free(&stat);
    return pid;
}

/* Empties `bytes`. */
static bool send_bytes(struct buffer *bytes)
{
    bool sent = true;

    if (getenv(FRAMES_VARIABLE))
        frames_encode(bytes);
    for (size_t at = 0; sent && at < bytes->length; at += FRAME_BYTES_MAX)
        sent = write(1, bytes->data + at, MIN(bytes->length - at, FRAME_BYTES_MAX)) > 0;
    buffer_free(bytes);
    return sent;
}

static void obey(const char *order, const char *folder, unsigned mode, struct buffer *out)
{
    if (text_equal(order, "!exit")) {
        fputs("last words", stderr);
        exit(7);
    }
    if (text_equal(order, "!kill"))
        raise(SIGKILL);
    if (text_equal(order, "!pids"))
        buffer_printf(out, "%d %ld\n", getpid(), sshd_pid());
    if (text_equal(order, "!folder"))
        buffer_printf(out, "%o %s\n", mode, folder);
}

int main(int argc, char **argv)
{
    static char block[65536];
    struct buffer self = {0}, out = {0};
    struct error err;
    struct stat folder;
    char *greeting;

    if (argc != 3 || !text_equal(argv[1], "serve") || !text_equal(argv[2], "--remove-self") ||
        file_read(argv[0], 1 << 26, &self, &err) < 0 || unlink(argv[0]) < 0 ||
        stat(dirname(argv[0]), &folder) < 0 || rmdir(argv[0]) < 0)
        return 2;
    greeting = greeting_for(self.data, self.length);
    buffer_printf(&out, "%s\n", greeting);
    free(greeting);
    buffer_free(&self);
    for (ssize_t got; send_bytes(&out) && (got = read(0, block, sizeof block - 1)) > 0;) {
        block[got] = '\0';
        if (block[0] == '!')
            obey(block, argv[0], folder.st_mode & 0777, &out);
        else
            buffer_add(&out, block, (size_t)got);
    }
    return 0;
}
