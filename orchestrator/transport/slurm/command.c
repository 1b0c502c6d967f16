#include "transport/slurm/command.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/hostlist.h"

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
    "host=${SLURM_LAUNCH_NODE_IPADDR:-$SLURM_SRUN_COMM_HOST} door=/dev/tcp/$host/$1\n"
    "call=${RAILCHECK_KEYS% *} answer=${RAILCHECK_KEYS#* } node=$SLURMD_NODENAME\n"
    "unset RAILCHECK_KEYS end\n"
    "echo \"" SLURM_TASK_MARK "$node " SLURM_TASK_STARTED "\"\n"
    "if ! exec 3<>\"$door\" 4<>\"$door\"; then\n"
    "    why=$({ true <>\"$door\"; } 2>&1)\n"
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
    strings_add(out, "/bin/sh");
    strings_add(out, "-c");
    strings_add(out, script);
    strings_add(out, "railcheck");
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

void slurm_command(struct slurm_launch *launch, struct strings *out)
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
    strings_addf(out, "%d", launch->door->port);
    strings_add(out, launch->bootstrap);
    free(nodes);
}
