#include "tests/fleet/subject.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/clock.h"
#include "common/file.h"

enum {
    TICK_MS = 5,
    PERIOD_MS = 100, /* as of a cgroup's quota, which saves up for no longer */
    STAT_BYTES_MAX = 4096,
    WORDS_BEFORE_TIMES = 11, /* after the name, in /proc/PID/stat */
    STATUS_NOT_STARTED = 127,
    SHELL_SIGNAL_BASE = 128,
};

static const int watched_signals[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP};

struct subject {
    pid_t pid;
    uv_signal_t signals[COUNT_OF(watched_signals)];
    uv_timer_t tick;
    size_t open_handles;
    double cpu_share, allowed_ms;
    int64_t ticked_ms;
    bool stopped;
    struct subject_cost cost;
    void (*on_end)(void *user, const struct subject_cost *cost);
    void *user;
};

static void on_tick(uv_timer_t *timer)
{
    struct subject *subject = timer->data;
    int64_t now_ms = clock_now_ms();
    struct timespec used;
    clockid_t clock;
    double used_ms;

    if (clock_getcpuclockid(subject->pid, &clock) != 0 || clock_gettime(clock, &used) < 0)
        return;
    used_ms = (double)used.tv_sec * 1e3 + (double)used.tv_nsec / 1e6;
    subject->allowed_ms =
        fmin(subject->allowed_ms + (double)(now_ms - subject->ticked_ms) * subject->cpu_share,
             used_ms + PERIOD_MS * subject->cpu_share);
    subject->ticked_ms = now_ms;
    if (subject->stopped == (used_ms > subject->allowed_ms))
        return;
    subject->stopped = !subject->stopped;
    kill(subject->pid, subject->stopped ? SIGSTOP : SIGCONT);
}

/* wait4 would add the times of its children. */
static void read_times(struct subject *subject)
{
    char *path = xasprintf("/proc/%d/stat", (int)subject->pid), *at = NULL;
    double ticks = (double)sysconf(_SC_CLK_TCK);
    struct buffer text = {0};
    struct error ignored;

    if (file_read(path, STAT_BYTES_MAX, &text, &ignored) == 0)
        at = strrchr(text.data, ')');
    for (int i = 0; at && i <= WORDS_BEFORE_TIMES; i++)
        at = strchr(at + 1, ' ');
    subject->cost.user_s = at ? strtod(at, &at) / ticks : NAN;
    subject->cost.system_s = at ? strtod(at, &at) / ticks : NAN;
    buffer_free(&text);
    free(path);
}

static long count_fsyncs(void)
{
    char *path = xasprintf("%s/fsyncs", getenv("FLEET_FOLDER"));
    struct stat about;
    long count = stat(path, &about) < 0 ? 0 : (long)about.st_size;

    free(path);
    return count;
}

static void on_closed(uv_handle_t *handle)
{
    struct subject *subject = handle->data;

    if (--subject->open_handles == 0)
        free(subject);
}

static void close_handles(struct subject *subject)
{
    subject->open_handles = COUNT_OF(subject->signals) + 1;
    for (size_t i = 0; i < COUNT_OF(subject->signals); i++)
        uv_close((uv_handle_t *)&subject->signals[i], on_closed);
    uv_close((uv_handle_t *)&subject->tick, on_closed);
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct subject *subject = handle->data;
    struct rusage usage = {0};
    siginfo_t info = {0};

    if (number != SIGCHLD)
        kill(subject->pid, number);
    if (waitid(P_PID, (id_t)subject->pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || !info.si_pid)
        return;
    subject->cost.end_ms = clock_now_ms();
    read_times(subject);
    wait4(subject->pid, NULL, 0, &usage);
    subject->cost.status = info.si_status + (info.si_code == CLD_EXITED ? 0 : SHELL_SIGNAL_BASE);
    subject->cost.peak_kb = usage.ru_maxrss;
    subject->cost.fsyncs = count_fsyncs();
    close_handles(subject);
    subject->on_end(subject->user, &subject->cost);
}

static void set_number(const char *name, int value)
{
    char *text = xasprintf("%d", value);

    setenv(name, text, 1);
    free(text);
}

static _Noreturn void become(const struct subject_options *options)
{
    char **words = xcalloc(options->command.count + 1, sizeof *words);
    const char *sanitizer = getenv("ASAN_OPTIONS");

    memcpy(words, options->command.items, options->command.count * sizeof *words);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGPIPE, SIG_DFL);
    if (options->fsync_ms || options->on_nfs || options->parks_logs) {
        set_number("FLEET_FSYNC_MS", options->fsync_ms);
        set_number("FLEET_ON_NFS", options->on_nfs);
        set_number("FLEET_PARKS_LOGS", options->parks_logs);
        setenv("LD_PRELOAD", FLEET_PRELOAD, 1);
        setenv("ASAN_OPTIONS", xasprintf("%s:verify_asan_link_order=0", sanitizer ? sanitizer : ""),
               1);
    }
    execvp(words[0], words);
    perror(words[0]);
    _exit(STATUS_NOT_STARTED);
}

int subject_start(uv_loop_t *loop, const struct subject_options *options,
                  void (*on_end)(void *user, const struct subject_cost *cost), void *user,
                  struct error *err)
{
    struct subject *subject = xcalloc(1, sizeof *subject);

    *subject = (struct subject){.cpu_share = options->cpu_share, .on_end = on_end, .user = user};
    subject->cost.start_ms = subject->ticked_ms = clock_now_ms();
    for (size_t i = 0; i < COUNT_OF(watched_signals); i++) {
        uv_signal_init(loop, &subject->signals[i]);
        subject->signals[i].data = subject;
        uv_signal_start(&subject->signals[i], on_signal, watched_signals[i]);
    }
    uv_timer_init(loop, &subject->tick);
    subject->tick.data = subject;
    if ((subject->pid = fork()) == 0)
        become(options);
    if (subject->pid < 0) {
        error_errno(err, errno, "cannot start a process");
        close_handles(subject);
        return -1;
    }
    if (subject->cpu_share > 0)
        uv_timer_start(&subject->tick, on_tick, TICK_MS, TICK_MS);
    return 0;
}
