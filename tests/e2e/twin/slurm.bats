#!/usr/bin/env bats
# RDMA through a real Slurm: slurmctld on the twin's hub, and slurmd on its nodes.

load twin
load ../../slurm/config.sh

setup() {
    has_slurm || skip "needs slurmctld, slurmd and slurm-client"
    enter_sandbox
    start_twin 4
    unset SLURM_JOB_ID
    export SLURM_CONF=$PWD/slurm.conf
    mkdir state
    slurm_write_config "$PWD" "$HUB_ADDRESS" 4 "NodeName=node[1-4]"
    sed -i -e 's/^SlurmdUser=.*/SlurmdUser=root/' -e "s|=$PWD/%n/|=/run/slurm/|" slurm.conf
    on_hub /usr/sbin/slurmctld -D >slurmctld.log 2>&1 3>&- &
    tar -cf conf.tar ./*.conf
    for node in node1 node2 node3 node4; do
        # Slurm's user, and that of its jobs, is this one.
        ((EUID == 0)) || twin ssh --root $node "sed -i '1a $(id -un):*:$EUID:$(id -g)::/tmp:/bin/sh' /etc/passwd"
        twin ssh --root $node "mkdir /run/slurm && tar -xC /run/slurm --no-same-owner &&
                               /usr/sbin/slurmd -f /run/slurm/slurm.conf" <conf.tar
    done
    await all_idle
}

teardown() {
    [[ ! -s state/pid ]] || kill "$(<state/pid)"
    [[ -z ${twin_started:-} ]] || twin stop
}

all_idle() {
    [[ $(on_hub sinfo --noheader --format %t) == idle ]]
}

@test "a launched campaign passes, and the nightly recipe drains only the node with a dead HCA" {
    local quick=(--checks rdma --hca mlx5_1 --duration 0.3 --min-gbps 0 --min-ratio 0 --attempts 1)
    expect_exit 0 on_hub "$RAILCHECK" run --via slurm --launch 4 \
        "${quick[@]}" --pairing within --format json
    assert_json '[.nodes[] | "\(.group) \(.status)"]' '["leaf1 good","leaf1 good","leaf2 good","leaf2 good"]'
    await all_idle

    twin cut --cold node2 mlx5_1
    cp "$ROOT/inventories/production.conf" .
    partition=all recipe 0 "Check idle nodes every night" 1 "${quick[@]}"
    assert_faults "no-traffic node2 mlx5_1"
    run -0 on_hub sinfo --noheader --Node --states drain --format '%N %E'
    [[ ${#lines[@]} == 1 && $output == "node2 railcheck 2: no-traffic mlx5_1: "* ]]
}
