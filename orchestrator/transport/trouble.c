#include "transport/trouble.h"

static const char *const advice[] = {
    [TROUBLE_BAD_TARGET] = "correct this node in the inventory",
    [TROUBLE_LOCAL] = "check this machine's limits on open files and processes (ulimit -n, -u)",
    [TROUBLE_LOCAL_FOLDER] = "set TMPDIR on this machine to a writable folder with a short path",
    [TROUBLE_SSH_CONFIG] = "run `ssh -G NODE` and correct the ssh_config that it reads",
    [TROUBLE_NAME] = "check the name's spelling and DNS, or list the node by its address",
    [TROUBLE_REFUSED] = "check that sshd runs on the node, and its port (-p)",
    [TROUBLE_NO_ROUTE] = "check that the node is up and that this machine has a route to it (-J)",
    [TROUBLE_SILENT] = "check that the node is up and that no firewall drops SSH, or raise "
                       "--connect-timeout",
    [TROUBLE_DROPPED] = "lower --fanout, or check MaxStartups and the access rules of that sshd",
    [TROUBLE_NOT_SSH] = "check the node's address and SSH port (-p)",
    [TROUBLE_SLOW] = "check the node's load and what its login runs, or raise --connect-timeout",
    [TROUBLE_JUMP] = "check that the jump host or proxy works with ssh and can reach the node",
    [TROUBLE_HOST_KEY_CHANGED] = "if the node was reinstalled, remove its old key with "
                                 "`ssh-keygen -R`; if not, another machine answers in its place",
    [TROUBLE_HOST_KEY_REVOKED] = "give the node a new host key",
    [TROUBLE_HOST_KEY_UNKNOWN] = "add its key to the known hosts, or use --host-keys accept-new",
    [TROUBLE_KEY_REFUSED] = "name the right user (-l) and key (-i)",
    [TROUBLE_KEY_LOCKED] =
        "load the key into ssh-agent (ssh-add), or give its passphrase at a terminal",
    [TROUBLE_OTHER_USER] = "log in as the user that the node asks for (-l)",
    [TROUBLE_NEEDS_SSH] = "use --via auto, with OpenSSH's ssh installed",
    [TROUBLE_SSH] = "run `ssh -v NODE true` to see why",
    [TROUBLE_SHELL] = "check that `ssh NODE true` works: the account needs a shell, no forced "
                      "command, and rc files that neither wait nor exit",
    [TROUBLE_NO_FOLDER] = "free some space on the node, or set TMPDIR there to a folder that "
                          "allows programs to run",
    [TROUBLE_UPLOAD] = "check the node's disk and memory, and that nothing else in its login "
                       "reads standard input",
    [TROUBLE_NO_AGENT] = "build railcheck-agent on a node of that architecture, and put it there "
                         "under that name",
    [TROUBLE_OLD_LIBC] = "use the agent of a release, or build one against the node's C library "
                         "and name it with --agent",
    [TROUBLE_CANNOT_RUN] = "use a railcheck-agent built for the node's architecture and C library",
    [TROUBLE_AGENT_ENDED] = "read the agent's log, and the node's kernel log (dmesg)",
    [TROUBLE_LOST] = "check whether the node rebooted or lost its network, and its sshd's log",
    [TROUBLE_SLURM] =
        "check that `srun -w NODE true` works in the job, and read slurmd's log there",
    [TROUBLE_NOT_ALLOCATED] =
        "run in an allocation that has this node, and call it by its NodeName",
    [TROUBLE_CALL_BACK] = "check that the node has bash, and may connect to this host at the ports "
                          "of SrunPortRange",
    [TROUBLE_JOB_ENDED] = "see whether the job was cancelled or reached its time limit (scontrol "
                          "show job), or the node failed (sinfo -R)",
    [TROUBLE_KUBECTL] =
        "check that `kubectl exec -i POD -- sh -c true` works, and the pod's events "
        "(kubectl describe pod)",
};

const char *trouble_advice(enum trouble trouble)
{
    return advice[trouble];
}
