#include "transport/ssh/keyring.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/alloc.h"
#include "transport/ssh/socket.h"

enum {
    ANSWER_WAIT_MS = 120000,
    EXIT_WAIT_MS = 2000,
    ASKPASS_TRIES = 3,
    LOG_LIMIT = 16384
};

#define SSH_ADD "SSH_AUTH_SOCK=$2; export SSH_AUTH_SOCK; exec ssh-add -q -v -- \"$1\" >/dev/null"
static const char on_terminal[] = SSH_ADD;
static const char by_askpass[] = "export SSH_ASKPASS_REQUIRE=force; " SSH_ADD " </dev/null";

struct prompt {
    struct deadline deadline;
    pid_t pid;
    bool has_terminal;
    struct watch *log_pipe;
    struct buffer log;
    struct ssh_client *client;
};

/* A question from a job in the background would stop the job. */
static int open_terminal(void)
{
    int fd = open("/dev/tty", O_RDWR | O_CLOEXEC);

    if (fd < 0 || tcgetpgrp(fd) == getpgrp())
        return fd;
    close(fd);
    return -1;
}

static bool has_askpass(void)
{
    const char *program = getenv("SSH_ASKPASS");

    return program && *program && !text_equal(getenv("SSH_ASKPASS_REQUIRE"), "never");
}

/* Not uv_spawn: ssh-add must get a signal at our death, on which it gives the terminal its echo. */
static pid_t spawn(const char *key_path, const char *ssh_agent, int terminal, int log)
{
    pid_t parent = getpid(), pid = fork();

    if (pid)
        return pid;
    signal(SIGTERM, SIG_DFL);
    if (prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && getppid() == parent &&
        (terminal < 0 ? setsid() : dup2(terminal, STDIN_FILENO)) >= 0 &&
        dup2(log, STDERR_FILENO) >= 0)
        execl("/bin/sh", "sh", "-c", terminal < 0 ? by_askpass : on_terminal, "railcheck", key_path,
              ssh_agent, (char *)NULL);
    _exit(EXIT_FAILURE);
}

/* Returns whether ssh-add succeeded. `signal_number` may be 0 if it is ending anyway. */
static bool reap(const struct prompt *prompt, int signal_number)
{
    int status = -1;

    if (prompt->has_terminal || kill(-prompt->pid, signal_number) < 0)
        kill(prompt->pid, signal_number);
    for (int ms = 0; waitpid(prompt->pid, &status, WNOHANG) == 0; ms++) {
        if (ms == EXIT_WAIT_MS)
            kill(prompt->pid, SIGKILL);
        usleep(1000);
    }
    return status == 0;
}

static void on_closed(void *user)
{
    struct prompt *prompt = user;

    buffer_free(&prompt->log);
    free(prompt);
}

static void finish(struct prompt *prompt, int signal_number, const char *failure)
{
    struct keyring *keyring = &prompt->client->keyring;

    if (reap(prompt, signal_number))
        keyring->asked_for->keyring_place = ++keyring->key_count;
    else
        keyring->asked_for->stays_locked = xstrdup(failure);
    keyring->prompt = NULL;
    watch_close(prompt->log_pipe);
    deadline_close(&prompt->deadline, on_closed);
    limiter_hold(&prompt->client->transport->logins, false);
}

/* Cuts the log up. */
static const char *last_complaint(struct buffer *log)
{
    const char *last = "no right passphrase was given";

    for (char *rest = log->data, *line; (line = strsep(&rest, "\r\n"));)
        if (*line && !text_starts_with(line, "debug"))
            last = line;
    return last;
}

/* ssh-add would go on for ever with an SSH_ASKPASS that always gives the same wrong answer. */
static bool asks_too_often(const struct prompt *prompt)
{
    int questions = 0;

    for (const char *at = prompt->log.data; (at = strstr(at, "read_passphrase: ")); at++)
        questions++;
    return questions > ASKPASS_TRIES || prompt->log.length > LOG_LIMIT;
}

static void on_log(void *user)
{
    struct prompt *prompt = user;
    char block[1024];
    ssize_t got = read(watch_fd(prompt->log_pipe), block, sizeof block);

    if (got > 0)
        buffer_add(&prompt->log, block, (size_t)got);
    if (got > 0 && asks_too_often(prompt))
        finish(prompt, SIGTERM, "SSH_ASKPASS keeps giving a wrong passphrase");
    else if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
        finish(prompt, 0, last_complaint(&prompt->log));
}

static void on_deadline(void *user)
{
    finish(user, SIGTERM, "no passphrase was given within two minutes");
}

static int launch(struct prompt *prompt, uv_loop_t *loop, const char *key_path,
                  const char *ssh_agent, int terminal, struct error *err)
{
    int ends[2];

    if (terminal < 0 && !has_askpass())
        return error_set(err, "there is neither a terminal nor an SSH_ASKPASS to ask for it");
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno(err, errno, "cannot open a pipe");
    prompt->has_terminal = terminal >= 0;
    prompt->log_pipe = watch_create(loop, ends[0]);
    prompt->pid = prompt->log_pipe ? spawn(key_path, ssh_agent, terminal, ends[1]) : -1;
    close(ends[1]);
    return prompt->pid < 0 ? error_errno(err, errno, "cannot start ssh-add") : 0;
}

static void ask(struct ssh_client *client, struct identity *identity)
{
    struct keyring *keyring = &client->keyring;
    struct prompt *prompt = xcalloc(1, sizeof *prompt);
    int terminal = open_terminal();
    struct error err;

    if (cleanup_guard_make_folder(&client->folder, &err) < 0 ||
        cleanup_guard_start_ssh_agent(&keyring->ssh_agent, client->folder.path, &err) < 0 ||
        launch(prompt, client->loop, identity->path, keyring->ssh_agent.path, terminal, &err) < 0) {
        identity->stays_locked = xstrdup(err.text);
        watch_close(prompt->log_pipe);
        free(prompt);
    } else {
        prompt->client = client;
        deadline_init(&prompt->deadline, client->loop, prompt);
        deadline_start(&prompt->deadline, ANSWER_WAIT_MS, on_deadline);
        watch_for(prompt->log_pipe, UV_READABLE, on_log, prompt);
        keyring->prompt = prompt;
        keyring->asked_for = identity;
        limiter_hold(&client->transport->logins, true);
    }
    if (terminal >= 0)
        close(terminal);
}

void keyring_cancel(struct ssh_client *client)
{
    if (client->keyring.prompt)
        finish(client->keyring.prompt, SIGTERM, "the question for it was withdrawn");
}

bool keyring_unlock(struct ssh_login *login, struct identity *identity)
{
    if (!identity->keyring_place && !identity->stays_locked && !login->client->keyring.prompt)
        ask(login->client, identity);
    if (identity->stays_locked)
        return false;
    link_start_over(&login->link);
    return true;
}

void keyring_fail(struct ssh_login *login, const struct identity *identity)
{
    link_fail(&login->link, FAILURE_KEY_LOCKED, "the key %s has a passphrase: %s", identity->path,
              identity->stays_locked);
}

bool keyring_serves(const struct ssh_login *login)
{
    for (size_t i = 0; i < login->settings->identity_files.count; i++)
        if (identity_get(login, i)->keyring_place)
            return true;
    return false;
}
