# shellcheck shell=bash
# The configuration of a Slurm for tests. It has no authentication, so it is for private networks.

# slurm_write_config FOLDER CONTROLLER_ADDRESS COUNT "NodeName=PREFIX[1-COUNT] ..."
#
# KillOnBadExit, WaitTime and SrunPortRange are as at a site that is hard on job steps.
# TreeWidth makes even a small launch pass from node to node.
slurm_write_config() {
    local dir=$1 count=$3 prefix=${4#NodeName=} leaf
    prefix=${prefix%%[*}
    cat >"$dir/slurm.conf" <<END
ClusterName=test
SlurmctldHost=$(hostname -s)($2)
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthType=auth/none
CredType=cred/none
StateSaveLocation=$dir/state
SlurmctldPidFile=$dir/state/pid
SlurmdSpoolDir=$dir/%n/spool
SlurmdPidFile=$dir/%n/pid
SlurmdParameters=config_overrides
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
TopologyPlugin=topology/tree
ReturnToService=2
TreeWidth=2
SchedulerParameters=sched_interval=1
SrunPortRange=61000-61099
KillOnBadExit=1
WaitTime=1
$4 CPUs=2
PartitionName=all Nodes=ALL Default=YES
END
    echo CgroupPlugin=cgroup/v1 >"$dir/cgroup.conf"
    for ((leaf = 1; leaf * 2 <= count; leaf++)); do
        echo "SwitchName=leaf$leaf Nodes=${prefix}[$((leaf * 2 - 1))-$((leaf * 2))]"
    done >"$dir/topology.conf"
    echo "SwitchName=spine Switches=leaf[1-$((count / 2))]" >>"$dir/topology.conf"
}

has_slurm() {
    [[ -x /usr/sbin/slurmctld && -x /usr/sbin/slurmd ]] && command -v srun >/dev/null
}
