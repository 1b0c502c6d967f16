#include "tests/unit/agent/process.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "tests/unit/unit.h"

enum {
    DEADLINE_MS = 30000
};

bool process_fork(struct process *process, enum plumbing plumbing)
{
    int ends[3][2];

    signal(SIGPIPE, SIG_IGN);
    for (int i = 0; i < 3; i++)
        if (i == STDIN_FILENO && plumbing == OVER_A_SOCKET)
            assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends[i]), 0);
        else
            assert_int_equal(pipe(ends[i]), 0);
    process_free(process);
    *process = (struct process){
        .pid = fork(), .input = ends[0][1], .output = ends[1][0], .errors = ends[2][0]};
    assert_true(process->pid >= 0);
    for (int i = 0; i < 3; i++) {
        int childs = i != STDIN_FILENO;

        if (process->pid == 0) {
            dup2(ends[i][childs], i);
            close(ends[i][!childs]);
        }
        close(ends[i][childs]);
    }
    return process->pid == 0;
}

void process_start(struct process *process, enum plumbing plumbing, char *const argv[])
{
    if (process_fork(process, plumbing)) {
        signal(SIGPIPE, SIG_DFL);
        execv(argv[0], argv);
        _exit(127);
    }
}

void process_write(struct process *process, const char *text)
{
    assert_int_equal(write(process->input, text, strlen(text)), strlen(text));
}

/* A socket is only half closed, as sshd does it. */
void process_close_input(struct process *process)
{
    if (shutdown(process->input, SHUT_WR) == 0)
        return;
    close(process->input);
    process->input = -1;
}

/* Returns false at the end of the stream. */
static bool read_more(int fd, struct buffer *into, int64_t deadline_ms)
{
    int64_t left_ms = deadline_ms - clock_now_ms();
    char chunk[4096];
    ssize_t count;

    assert_true(left_ms > 0);
    assert_int_equal(poll(&(struct pollfd){fd, POLLIN, 0}, 1, (int)left_ms), 1);
    count = read(fd, chunk, sizeof chunk);
    if (count > 0)
        buffer_add(into, chunk, (size_t)count);
    return count > 0;
}

char *process_line(struct process *process)
{
    int64_t deadline_ms = clock_now_ms() + DEADLINE_MS;
    char *line;

    while (!strchr(buffer_text(&process->received), '\n'))
        assert_true(read_more(process->output, &process->received, deadline_ms));
    line = xstrndup(process->received.data, strcspn(buffer_text(&process->received), "\n"));
    buffer_consume(&process->received, strlen(line) + 1);
    return line;
}

void process_expect(struct process *process, enum message_kind kind, struct message *out)
{
    int64_t deadline_ms = clock_now_ms() + DEADLINE_MS;
    struct error err;

    for (;;) {
        int taken = message_take(&process->received, out, &err);

        assert_true(taken >= 0);
        if (taken == 0) {
            assert_true(read_more(process->output, &process->received, deadline_ms));
        } else if (out->kind == kind) {
            return;
        } else {
            assert_int_equal(out->id, 0);
            message_free(out);
        }
    }
}

int process_wait(struct process *process)
{
    int64_t deadline_ms = clock_now_ms() + DEADLINE_MS;
    int status;

    while (read_more(process->errors, &process->complaints, deadline_ms))
        continue;
    assert_int_equal(waitpid(process->pid, &status, 0), process->pid);
    process->pid = -1;
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

pid_t process_child(const struct process *process)
{
    char *mark = xasprintf("\nPPid:\t%d\n", process->pid);
    DIR *all = opendir("/proc");
    pid_t child = 0;

    for (struct dirent *entry; all && !child && (entry = readdir(all));) {
        char *path = xasprintf("/proc/%s/status", entry->d_name);
        struct buffer status = {0};
        struct error err;

        if (file_read(path, 1 << 20, &status, &err) == 0 && strstr(buffer_text(&status), mark))
            child = (pid_t)strtol(entry->d_name, NULL, 10);
        buffer_free(&status);
        free(path);
    }
    if (all)
        closedir(all);
    free(mark);
    assert_true(child > 0);
    return child;
}

void process_free(struct process *process)
{
    if (process->pid == 0)
        return;
    if (process->pid > 0 && kill(process->pid, SIGKILL) == 0)
        waitpid(process->pid, NULL, 0);
    close(process->input);
    close(process->output);
    close(process->errors);
    buffer_free(&process->received);
    buffer_free(&process->complaints);
    *process = (struct process){0};
}
