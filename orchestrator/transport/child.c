#include "transport/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/alloc.h"

enum {
    INPUT,
    OUTPUT,
    LOG,
    PARENT_ALIVE,
    PIPE_COUNT = CHILD_FILES
};

/*
 * uv_spawn cannot ask for a signal at the parent's death, and that signal would miss a
 * ProxyCommand. So a subshell waits for the end of a pipe that only we hold, and then kills the
 * process group, which is new and holds nothing else.
 */
static const char watched[] = "{ read -r _ <&3; kill -s KILL 0; } >/dev/null 2>&1 & "
                              "while case ${1%%=*} in *[!A-Z_]*) false;; esac; do "
                              "export \"$1\"; shift; done; exec \"$@\" 3<&-";

struct child {
    uv_process_t process;
    uv_pipe_t pipes[PIPE_COUNT];
    uv_shutdown_t shutdown;
    struct child_callbacks callbacks;
    void *user;
    int open_handles, open_outputs;
    int status, signal_number;
    bool exited, released;
};

static void on_handle_closed(uv_handle_t *handle)
{
    struct child *child = handle->data;

    if (--child->open_handles == 0)
        free(child);
}

static void close_handle(void *handle)
{
    if (!uv_is_closing(handle))
        uv_close(handle, on_handle_closed);
}

static void report_if_over(struct child *child)
{
    if (child->exited && child->open_outputs == 0 && !child->released)
        child->callbacks.on_exit(child->user, child->status, child->signal_number);
}

static void on_process_exit(uv_process_t *process, int64_t status, int signal_number)
{
    struct child *child = process->data;

    child->exited = true;
    child->status = (int)status;
    child->signal_number = signal_number;
    /* Ends whatever it left behind, which might hold the outputs open. */
    close_handle(&child->pipes[PARENT_ALIVE]);
    if (child->released)
        close_handle(process);
    report_if_over(child);
}

static void on_read(uv_stream_t *stream, ssize_t length, const uv_buf_t *buffer)
{
    struct child *child = stream->data;

    if (length < 0) {
        uv_read_stop(stream);
        child->open_outputs--;
        report_if_over(child);
    } else if (length > 0 && stream == (uv_stream_t *)&child->pipes[OUTPUT]) {
        child->callbacks.on_output(child->user, buffer->base, (size_t)length);
    } else if (length > 0) {
        child->callbacks.on_log(child->user, buffer->base, (size_t)length);
    }
}

/* libuv's own are sockets, which a script cannot open as /dev/stdin or /dev/stderr. */
static int open_pipe(uv_pipe_t *ours, bool child_writes, uv_stdio_container_t *theirs)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return uv_translate_sys_error(errno);
    *theirs = (uv_stdio_container_t){UV_INHERIT_FD, .data.fd = ends[child_writes]};
    return uv_pipe_open(ours, ends[!child_writes]);
}

static int spawn(uv_loop_t *loop, struct child *child, const struct strings *command)
{
    uv_stdio_container_t stdio[PIPE_COUNT] = {0};
    uv_process_options_t options = {.file = "/bin/sh",
                                    .exit_cb = on_process_exit,
                                    .flags = UV_PROCESS_DETACHED,
                                    .stdio = stdio,
                                    .stdio_count = PIPE_COUNT};
    struct strings args = {0};
    int status = 0;

    for (int i = 0; i < PIPE_COUNT; i++) {
        uv_pipe_init(loop, &child->pipes[i], 0);
        child->pipes[i].data = child;
        if (status == 0)
            status = open_pipe(&child->pipes[i], i == OUTPUT || i == LOG, &stdio[i]);
    }
    child_add_words(&args, (const char *[]){"sh", "-c", watched, "railcheck", NULL});
    strings_add_all(&args, command);
    strings_add(&args, NULL);
    options.args = args.items;
    child->open_handles = PIPE_COUNT + (status == 0);
    if (status == 0)
        status = uv_spawn(loop, &child->process, &options);
    child->process.data = child;
    for (int i = 0; i < PIPE_COUNT; i++)
        if (stdio[i].flags == UV_INHERIT_FD)
            close(stdio[i].data.fd);
    strings_free(&args);
    return status;
}

int child_start(uv_loop_t *loop, const struct strings *command,
                const struct child_callbacks *callbacks, void *user, struct child **out,
                struct error *err)
{
    struct child *child = xcalloc(1, sizeof *child);
    int status = spawn(loop, child, command);

    if (status < 0) {
        child->exited = true;
        child_release(child);
        return error_set(err, "%s", uv_strerror(status));
    }
    child->callbacks = *callbacks;
    child->user = user;
    child->open_outputs = 2;
    uv_read_start((uv_stream_t *)&child->pipes[OUTPUT], stream_allocate, on_read);
    uv_read_start((uv_stream_t *)&child->pipes[LOG], stream_allocate, on_read);
    *out = child;
    return 0;
}

void child_write(struct child *child, const char *bytes, size_t length,
                 enum bytes_lifetime lifetime)
{
    stream_write((uv_stream_t *)&child->pipes[INPUT], bytes, length, lifetime);
}

static void on_input_written(uv_shutdown_t *request, int status)
{
    (void)status; /* A pipe cannot be shut down, but the request has waited for the writes. */
    close_handle(request->handle);
}

void child_end_input(struct child *child)
{
    if (uv_shutdown(&child->shutdown, (uv_stream_t *)&child->pipes[INPUT], on_input_written) < 0)
        close_handle(&child->pipes[INPUT]);
}

void child_signal(struct child *child, int signal_number)
{
    if (!child->exited)
        uv_process_kill(&child->process, signal_number);
}

void child_release(struct child *child)
{
    if (!child)
        return;
    child->released = true;
    if (child->exited && child->process.loop)
        close_handle(&child->process);
    else if (!child->exited)
        uv_kill(-child->process.pid, SIGKILL);
    for (int i = 0; i < PIPE_COUNT; i++)
        close_handle(&child->pipes[i]);
}

void child_add_words(struct strings *command, const char *const *words)
{
    for (; *words; words++)
        strings_add(command, *words);
}

char *child_find_program(const char *program)
{
    const char *search = getenv("PATH");
    char *folders = xstrdup(search ? search : "/usr/bin:/bin"), *found = NULL;

    for (char *rest = folders; rest && !found;) {
        const char *folder = strsep(&rest, ":");
        char *path = xasprintf("%s/%s", *folder ? folder : ".", program);
        struct stat status;

        if (access(path, X_OK) == 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode))
            found = path;
        else
            free(path);
    }
    free(folders);
    return found;
}
