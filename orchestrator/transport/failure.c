#include "transport/failure.h"

static const char *const advice[] = {
    [FAILURE_BAD_TARGET] = "correct this node in the inventory",
    [FAILURE_LOCAL] = "check this machine's limits on open files and processes (ulimit -n, -u)",
    [FAILURE_LOCAL_FOLDER] = "set TMPDIR on this machine to a writable folder with a short path",
    [FAILURE_SSH_CONFIG] = "run `ssh -G NODE` and correct the ssh_config that it reads",
    [FAILURE_NAME] = "check the name's spelling and DNS, or list the node by its address",
    [FAILURE_REFUSED] = "check that sshd runs on the node, and its port (-p)",
    [FAILURE_NO_ROUTE] = "check that the node is up and that this machine has a route to it (-J)",
    [FAILURE_SILENT] = "check that the node is up and that no firewall drops SSH, or raise "
                       "--connect-timeout",
    [FAILURE_DROPPED] = "lower --fanout, or check MaxStartups and the access rules of that sshd",
    [FAILURE_NOT_SSH] = "check the node's address and SSH port (-p)",
    [FAILURE_SLOW] = "check the node's load and what its login runs, or raise --connect-timeout",
    [FAILURE_JUMP] = "check that the jump host or proxy works with ssh and can reach the node",
    [FAILURE_HOST_KEY_CHANGED] = "if the node was reinstalled, remove its old key with "
                                 "`ssh-keygen -R`; if not, another machine answers in its place",
    [FAILURE_HOST_KEY_REVOKED] = "give the node a new host key",
    [FAILURE_HOST_KEY_UNKNOWN] = "add its key to the known hosts, or use --host-keys accept-new",
    [FAILURE_KEY_REFUSED] = "name the right user (-l) and key (-i)",
    [FAILURE_KEY_LOCKED] =
        "load the key into ssh-agent (ssh-add), or give its passphrase at a terminal",
    [FAILURE_OTHER_USER] = "log in as that user: -l",
    [FAILURE_NEEDS_SSH] = "use --via auto, with OpenSSH's ssh installed",
    [FAILURE_SSH] = "run `ssh -v NODE true` to see why",
    [FAILURE_SHELL] = "check that `ssh NODE true` works: the account needs a shell, no forced "
                      "command, and rc files that neither wait nor exit",
    [FAILURE_NO_FOLDER] = "free some space on the node, or set TMPDIR there to a folder that "
                          "allows programs to run",
    [FAILURE_UPLOAD] = "check the node's disk and memory, and that nothing else in its login "
                       "reads standard input",
    [FAILURE_NO_AGENT] = "build railcheck-agent on a node of that architecture, and put it there "
                         "under that name",
    [FAILURE_OLD_LIBC] = "use the agent of a release, or build one against the node's C library "
                         "and name it with --agent",
    [FAILURE_CANNOT_RUN] = "use a railcheck-agent built for the node's architecture and C library",
    [FAILURE_AGENT_ENDED] = "read the agent's log, and the node's kernel log (dmesg)",
    [FAILURE_LOST] = "check whether the node rebooted or lost its network, and its sshd's log",
    [FAILURE_SLURM] =
        "check that `srun -w NODE true` works in the job, and read slurmd's log there",
    [FAILURE_NOT_ALLOCATED] =
        "run in an allocation that has this node, and call it by its NodeName",
    [FAILURE_CALL_BACK] = "check that the node has bash, and may connect to this host at the ports "
                          "of SrunPortRange",
    [FAILURE_JOB_ENDED] = "see whether the job was cancelled or reached its time limit (scontrol "
                          "show job), or the node failed (sinfo -R)",
    [FAILURE_KUBECTL] =
        "check that `kubectl exec -i POD -- sh -c true` works, and the pod's events "
        "(kubectl describe pod)",
    [FAILURE_POD_NOT_READY] =
        "read the pod's log and events (kubectl describe pod), or raise --boot-timeout",
    [FAILURE_ALTERED] =
        "check the node's disk and memory, and the network between this host and the node",
};

const char *failure_advice(enum failure kind)
{
    return advice[kind];
}

bool failure_fits_booting(enum failure kind)
{
    return kind == FAILURE_NAME || kind == FAILURE_REFUSED || kind == FAILURE_NO_ROUTE ||
           kind == FAILURE_SILENT || kind == FAILURE_DROPPED || kind == FAILURE_SLOW ||
           kind == FAILURE_JUMP || kind == FAILURE_KEY_REFUSED || kind == FAILURE_SSH ||
           kind == FAILURE_SHELL || kind == FAILURE_LOST;
}
