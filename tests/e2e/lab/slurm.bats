#!/usr/bin/env bats
# Real verbs through a real Slurm: slurmctld beside the lab, and slurmd in its nodes.

load ../helpers
load ../../slurm/config.sh

setup() {
    has_slurm || skip "needs slurmctld, slurmd and slurm-client"
    enter_sandbox
    unset SLURM_JOB_ID
    export SLURM_CONF=$PWD/slurm.conf
    mkdir state
    slurm_write_config "$PWD" 198.19.0.254 4 "NodeName=node[1-4]"
    sed -i -e 's/^SlurmdUser=.*/SlurmdUser=root/' -e "s|=$PWD/%n/|=/run/slurm/|" slurm.conf
    "$ROOT/tests/lab/lab" exec /usr/sbin/slurmctld -D >slurmctld.log 2>&1 3>&- &
    controller=$!
    mkdir guest
    cp ./*.conf guest
    ((EUID == 0)) || sed -i 's/^SlurmUser=.*/SlurmUser=lab/' guest/slurm.conf
    tar -cf guest.tar -C guest .
    on_all_nodes "mkdir /run/slurm && tar -xC /run/slurm --no-same-owner && /usr/sbin/slurmd -f /run/slurm/slurm.conf"
    await all_idle
}

teardown() {
    has_slurm || return 0
    kill "$controller"
    # shellcheck disable=SC2016 # for the node's shell
    on_all_nodes 'kill -KILL "$(cat /run/slurm/pid)"; rm -r /run/slurm'
    lab mend
}

on_all_nodes() {
    local node pid pids=()
    for node in node1 node2 node3 node4; do
        lab ssh --root "$node" "$1" <guest.tar 3>&- &
        pids+=($!)
    done
    for pid in "${pids[@]}"; do
        wait "$pid"
    done
}

all_idle() {
    [[ $(lab exec sinfo --noheader --format %t) == idle ]]
}

@test "a launched campaign passes, and the nightly recipe drains only the node with a dead HCA" {
    local quick=(--checks rdma --hca mlx5_1 --duration 0.3 --min-gbps 0 --min-ratio 0 --attempts 1)
    expect_exit 0 lab exec "$RAILCHECK" run --via slurm --launch 4 --config "$(lab dir)/lab.conf" \
        "${quick[@]}" --pairing within --format json
    assert_json '[.nodes[] | "\(.group) \(.status)"]' '["leaf1 good","leaf1 good","leaf2 good","leaf2 good"]'
    await all_idle

    lab cut --cold node2 mlx5_1
    cp "$ROOT/inventories/production.conf" .
    partition=all recipe 0 "Check idle nodes every night" 1 "${quick[@]}"
    assert_faults "no-traffic node2 mlx5_1"
    run -0 lab exec sinfo --noheader --Node --states drain --format '%N %E'
    [[ ${#lines[@]} == 1 && $output == "node2 railcheck 2: no-traffic mlx5_1: "* ]]
}
