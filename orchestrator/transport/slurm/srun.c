#include "transport/slurm/srun.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/hostlist.h"
#include "transport/capture.h"
#include "transport/child.h"
#include "transport/deadline.h"

/* Before "NODE started" or "NODE WHY IT GIVES UP", on srun's standard output. */
#define SLURM_TASK_MARK "railcheck-task: "
#define SLURM_TASK_STARTED "started"

/* The keys come through standard input, where ps cannot show them. */
static const char pass_keys[] = "read -r RAILCHECK_KEYS && export RAILCHECK_KEYS && exec \"$@\"";

/* With -p, bash reads no BASH_ENV and takes no functions or options from the environment. */
static const char find_bash[] =
    "command -v bash >/dev/null && exec bash --norc -p -c \"$@\"; "
    "echo \"" SLURM_TASK_MARK "$SLURMD_NODENAME finds no bash in its PATH\"";

/*
 * Only bash can open a socket with nothing installed. Once connected, the task lets go of srun's
 * streams: srun ends the whole step when it meets an error on one that is still open.
 */
static const char task[] =
    "host=${SLURM_LAUNCH_NODE_IPADDR:-$SLURM_SRUN_COMM_HOST} address=/dev/tcp/$host/$1\n"
    "call=${RAILCHECK_KEYS% *} answer=${RAILCHECK_KEYS#* } node=$SLURMD_NODENAME\n"
    "unset RAILCHECK_KEYS end\n"
    "echo \"" SLURM_TASK_MARK "$node " SLURM_TASK_STARTED "\"\n"
    "if ! exec 3<>\"$address\" 4<>\"$address\"; then\n"
    "    why=$({ true <>\"$address\"; } 2>&1)\n"
    "    echo \"" SLURM_TASK_MARK "$node cannot connect to $host port $1: ${why##*: }\"\n"
    "    exit 0\n"
    "fi\n"
    "exec <&3 >&3 2>&4 3>&- 4>&-\n"
    "echo \"$call io $node\"\n"
    "echo \"$call log $node\" >&2\n"
    "read -r -t 3600 heard && [ \"$heard\" = \"$answer\" ] || exit 0\n"
    "trap end=" SLURM_TASK_ENDED " TERM\n"
    "/bin/sh -c \"$2\"\n"
    "printf '\\0%s' \"${end:-$?}\" >&2\n"
    "exit 0";

static const char *const fixed_options[] = {
    "--job-name=railcheck",
    "--ntasks-per-node=1",
    /* The agent needs all that the job has on its node, whatever other steps hold. */
    "--overlap",
    "--whole",
    "--cpu-bind=none",
    /* One node's end is not the step's. */
    "--no-kill",
    "--kill-on-bad-exit=0",
    "--wait=0",
    /* Else a login host's low limit on locked memory would become the nodes'. */
    "--propagate=NONE",
    "--quiet",
    "--mpi=none",
    "--input=none",
    "--error=none",
    "--chdir=/",
    "--export=ALL",
};

/*
 * srun takes its job's variables for options, and those describe the job's own tasks. Slurm would
 * make a $TMPDIR on each node, and leave it there.
 */
static bool must_unset(const char *name)
{
    static const char *const kept[] = {"SLURM_CONF",        "SLURM_CONF_SERVER",  "SLURM_JWT",
                                       "SLURM_SACK_SOCKET", "SLURM_CLUSTER_NAME", NULL};

    return text_equal(name, "TMPDIR") || text_starts_with(name, "SRUN_") ||
           (text_starts_with(name, "SLURM_") && names_find(kept, name) < 0);
}

static void add_shell(struct strings *out, const char *script)
{
    child_add_words(out, (const char *[]){"/bin/sh", "-c", script, "railcheck", NULL});
}

static void add_clean_environment(struct strings *out)
{
    strings_add(out, "env");
    for (char **setting = environ; *setting; setting++) {
        char *name = xstrndup(*setting, strcspn(*setting, "="));

        if (must_unset(name))
            strings_addf(out, "--unset=%s", name);
        free(name);
    }
}

static void build_command(struct slurm_launch *launch, struct strings *out)
{
    char *nodes = hostlist_fold(&launch->nodes, 0);

    add_shell(out, pass_keys);
    add_clean_environment(out);
    strings_add(out, "srun");
    strings_addf(out, "--jobid=%s", launch->job->id);
    strings_addf(out, "--nodelist=%s", nodes);
    strings_addf(out, "--nodes=%zu", launch->nodes.count);
    strings_addf(out, "--ntasks=%zu", launch->nodes.count);
    for (size_t i = 0; i < COUNT_OF(fixed_options); i++)
        strings_add(out, fixed_options[i]);
    add_shell(out, find_bash);
    strings_add(out, task);
    strings_add(out, "railcheck");
    strings_addf(out, "%d", launch->listener->port);
    strings_add(out, launch->bootstrap);
    free(nodes);
}

enum {
    LINE_LIMIT = 1024,
    CLEANUP_MS = 5000,
    CANCEL_MS = 2000
};

struct srun {
    struct deadline timer;
    struct child *child;                    /* NULL once it has exited */
    const struct srun_callbacks *callbacks; /* NULL once released */
    void *user;
    struct buffer output_line, log_line, words;
};

static void take_output_line(struct srun *srun, char *line)
{
    char *rest = strstr(line, SLURM_TASK_MARK);
    const char *node;

    if (!rest)
        return;
    rest += strlen(SLURM_TASK_MARK);
    node = strsep(&rest, " ");
    if (rest)
        srun->callbacks->on_news(srun->user,
                                 text_equal(rest, SLURM_TASK_STARTED) ? SRUN_TASK_STARTED
                                                                      : SRUN_TASK_GAVE_UP,
                                 node, rest);
}

/* "srun: error: Task launch for StepId=2.0 failed on node n3: Communication connection failure" */
static void take_log_line(struct srun *srun, char *line)
{
    static const char before_node[] = " failed on node ";
    char *rest = strstr(line, "Task launch for ") ? strstr(line, before_node) : NULL;
    const char *node;

    if (!rest)
        return;
    rest += strlen(before_node);
    node = strsep(&rest, ":");
    if (rest)
        srun->callbacks->on_news(srun->user, SRUN_LAUNCH_FAILED, node, text_trim(rest));
}

static void take_lines(struct srun *srun, struct buffer *line, const char *bytes, size_t length,
                       void (*take)(struct srun *srun, char *line))
{
    for (size_t i = 0; i < length && srun->callbacks; i++) {
        if (bytes[i] != '\n' && line->length < LINE_LIMIT) {
            buffer_add(line, bytes + i, 1);
        } else if (bytes[i] == '\n' && line->length) {
            take(srun, line->data);
            buffer_free(line);
        }
    }
}

static void on_output(void *user, const char *bytes, size_t length)
{
    struct srun *srun = user;

    take_lines(srun, &srun->output_line, bytes, length, take_output_line);
}

static void on_log(void *user, const char *bytes, size_t length)
{
    struct srun *srun = user;

    capture_words(&srun->words, bytes, length);
    take_lines(srun, &srun->log_line, bytes, length, take_log_line);
}

static void on_closed(void *user)
{
    struct srun *srun = user;

    buffer_free(&srun->output_line);
    buffer_free(&srun->log_line);
    buffer_free(&srun->words);
    free(srun);
}

static void destroy(void *user)
{
    struct srun *srun = user;

    child_release(srun->child);
    deadline_close(&srun->timer, on_closed);
}

static void on_srun_exit(void *user, int status, int signal_number)
{
    struct srun *srun = user;

    (void)status, (void)signal_number;
    child_release(srun->child);
    srun->child = NULL;
    if (srun->callbacks)
        srun->callbacks->on_exit(srun->user);
    else
        destroy(srun);
}

int srun_start(uv_loop_t *loop, struct slurm_launch *launch, const struct srun_callbacks *callbacks,
               void *user, struct srun **out, struct error *err)
{
    static const struct child_callbacks child_callbacks = {on_output, on_log, on_srun_exit};
    struct srun *srun = xcalloc(1, sizeof *srun);
    struct strings command = {0};
    char *keys;
    int status;

    build_command(launch, &command);
    status = child_start(loop, &command, &child_callbacks, srun, &srun->child, err);
    strings_free(&command);
    if (status < 0) {
        free(srun);
        return error_prefix(err, "cannot start srun");
    }
    keys = xasprintf("%s %s\n", launch->listener->call_key, launch->listener->answer_key);
    child_write(srun->child, keys, strlen(keys), BYTES_BORROWED);
    free(keys);
    deadline_init(&srun->timer, loop, srun);
    srun->callbacks = callbacks;
    srun->user = user;
    *out = srun;
    return 0;
}

char *srun_words(const struct srun *srun)
{
    char *copy = xstrdup(buffer_text(&srun->words));
    const char *words = text_trim(copy);
    char *result = *words ? xasprintf(" (%s)", words) : xstrdup("");

    free(copy);
    return result;
}

void srun_halt(struct srun *srun)
{
    if (srun->child)
        child_signal(srun->child, SIGSTOP);
}

static void cancel(void *user)
{
    struct srun *srun = user;

    child_signal(srun->child, SIGTERM);
    deadline_start(&srun->timer, CANCEL_MS, destroy);
}

void srun_release(struct srun *srun)
{
    if (!srun)
        return;
    srun->callbacks = NULL;
    if (!srun->child) {
        destroy(srun);
        return;
    }
    child_signal(srun->child, SIGCONT);
    deadline_start(&srun->timer, CLEANUP_MS, cancel);
}
