#include "agent/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/os/process.h"
#include "common/clock.h"
#include "protocol/message.h"

enum {
    GRACE_MS = 1000,
    PULSE_SILENCE_MS = SILENCE_CUT_OFF_MS + 2 * TICK_MS,
    REAP_MS = 2000, /* a thread that is stuck in a driver can keep a killed process for ever */
    REAP_STEP_MS = 2,
};

/* What the child sends up its pipe. It is below PIPE_BUF, so it arrives whole. */
struct report {
    enum {
        REPORT_PULSE,
        REPORT_DONE,
        REPORT_FAILED
    } kind;
    struct error err;
};

enum ending {
    ENDED_WELL,
    ENDED_WITH_ERROR,
    ENDED_UNANNOUNCED
};

static pid_t supervisor_pid;
static int report_fd = -1;

static void send_report(const struct report *report)
{
    while (write(report_fd, report, sizeof *report) < 0 && errno == EINTR)
        continue;
}

void supervisor_pulse(void)
{
    send_report(&(struct report){.kind = REPORT_PULSE});
}

static void end_group_if_orphaned(int signal_number)
{
    (void)signal_number;
    if (getppid() != supervisor_pid)
        kill(0, SIGKILL);
}

/* SIGKILL would end this process but not its children. SIGCONT also reaches a stopped one. */
static void follow_supervisor(void)
{
    struct sigaction action = {.sa_handler = end_group_if_orphaned, .sa_flags = SA_RESTART};
    sigset_t none;

    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    sigaction(SIGCONT, &action, NULL);
    prctl(PR_SET_PDEATHSIG, SIGCONT);
    end_group_if_orphaned(0);
}

static _Noreturn void be_child(int (*work)(struct error *err))
{
    struct report report = {0};

    setsid(); /* Unlike a background group, a new session may still read a terminal. */
    follow_supervisor();
    report.kind = work(&report.err) < 0 ? REPORT_FAILED : REPORT_DONE;
    send_report(&report);
    for (;;)
        kill(0, SIGKILL);
}

/* The guards of programs that ran through sudo become this process's children. */
static void reap_all_but(pid_t child)
{
    siginfo_t ended = {0};

    while (waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && ended.si_pid &&
           ended.si_pid != child)
        waitpid(ended.si_pid, NULL, 0);
}

static enum ending watch(pid_t child, int reports, struct error *err)
{
    /* A pipe hangs up with POLLHUP, a socket with POLLRDHUP. Neither needs the input read. */
    struct pollfd fds[] = {{reports, POLLIN, 0}, {STDIN_FILENO, POLLRDHUP, 0}};
    bool hung_up = false;

    for (;;) {
        struct report report;
        int ready = poll(fds, hung_up ? 1 : 2, hung_up ? GRACE_MS : PULSE_SILENCE_MS);

        reap_all_but(child);
        if (ready == 0) {
            error_set(err, "the serving process hung%s, and was killed",
                      hung_up ? " after its input closed" : "");
            return ENDED_WITH_ERROR;
        }
        if (ready < 0)
            continue;
        hung_up = hung_up || fds[1].revents;
        if (!fds[0].revents)
            continue;
        if (read(reports, &report, sizeof report) != (ssize_t)sizeof report)
            return ENDED_UNANNOUNCED;
        if (report.kind != REPORT_PULSE) {
            *err = report.err;
            return report.kind == REPORT_DONE ? ENDED_WELL : ENDED_WITH_ERROR;
        }
    }
}

/* Returns the child's wait status, or 0 if it will not go. */
static int kill_and_reap(pid_t child)
{
    int64_t deadline_ms = clock_now_ms() + REAP_MS;
    int status = 0;

    kill(child, SIGKILL); /* It may not have made its group yet. */
    kill(-child, SIGKILL);
    while (waitpid(child, &status, WNOHANG) == 0 && clock_now_ms() < deadline_ms)
        poll(NULL, 0, REAP_STEP_MS);
    return status;
}

/* Slurm kills what is left of a step as soon as its task has exited, which is this process. */
static void await_programs(void)
{
    int64_t deadline_ms = clock_now_ms() + PROCESS_GENTLE_STOP_MS;

    for (pid_t ended; (ended = waitpid(-1, NULL, WNOHANG)) >= 0 && clock_now_ms() < deadline_ms;)
        if (ended == 0)
            poll(NULL, 0, REAP_STEP_MS);
}

/* Keeps our own descriptors from taking the number of a standard one that is closed. */
static void fill_standard_descriptors(void)
{
    int fd;

    do
        fd = open("/dev/null", O_RDWR);
    while (fd >= 0 && fd <= STDERR_FILENO);
    if (fd >= 0)
        close(fd);
}

static int await_child(pid_t child, int reports, struct error *err)
{
    enum ending ending = watch(child, reports, err);
    int status = kill_and_reap(child);

    await_programs();
    if (ending != ENDED_UNANNOUNCED)
        return ending == ENDED_WELL ? 0 : -1;
    if (WIFSIGNALED(status))
        return error_set(err, "the serving process died of signal %d (%s)", WTERMSIG(status),
                         strsignal(WTERMSIG(status)));
    return error_set(err, "the serving process exited with status %d", WEXITSTATUS(status));
}

int supervise(int (*work)(struct error *err), struct error *err)
{
    int ends[2], status;
    pid_t child;

    fill_standard_descriptors();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
        return error_errno(err, errno, "cannot make a pipe");
    supervisor_pid = getpid();
    child = fork();
    if (child == 0) {
        close(ends[0]);
        report_fd = ends[1];
        be_child(work);
    }
    if (child < 0)
        error_errno(err, errno, "cannot start the serving process");
    close(ends[1]);
    status = child < 0 ? -1 : await_child(child, ends[0], err);
    close(ends[0]);
    return status;
}
