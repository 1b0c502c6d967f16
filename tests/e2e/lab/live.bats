#!/usr/bin/env bats
# A cluster that others use: jobs that the kernel's RDMA netlink shows, and --passive.

load ../helpers

QUICK=(--checks "links,rdma" --duration 0.3)

setup() {
    enter_sandbox
}

teardown() {
    if [[ -n ${orchestrator:-} ]]; then
        kill -KILL "$orchestrator" 2>/dev/null || true
    fi
    for node in ${job_nodes:-}; do
        end_job "$node"
    done
    lab mend
}

# sent_bytes NODE.RAIL: what has come out of that port, as the lab's switch counts it.
sent_bytes() {
    lab exec sed -n "s/^ *tap$1: *\([0-9]*\).*/\1/p" /proc/net/dev
}

has_sent() {
    (($(sent_bytes "$1") >= $2))
}

# start_on NODE COMMAND...: in the background, until the test's end.
start_on() {
    job_nodes+=" $1"
    lab ssh "$1" "nice -n 19 ${*:2}" '</dev/null >job.log 2>&1 & echo $! >job.pid'
}

listens() {
    lab ssh "$1" 'ss -Hltn sport 18515 | grep -q .'
}

end_job() {
    # shellcheck disable=SC2016 # the node's shell
    lab ssh "$1" 'pid=$(cat job.pid) && kill "$pid" && while [ -e "/proc/$pid/fd/0" ]; do sleep 0.1; done
                  rm -f job.pid job.log'
}

# node2 writes to node1, on the first rail.
start_job() {
    local flowing=$(($(sent_bytes 2.0) + 200000))
    local perftest=(ib_write_bw -d mlx5_0 -x 1 -s 16384 -t 4 -u 18 -n 1000000)
    start_on node1 "${perftest[@]}"
    await listens node1
    start_on node2 "${perftest[@]}" 198.19.0.1
    await has_sent 2.0 "$flowing"
}

# The RDMA packets of the rails that the job does not use.
idle_rails_of() {
    lab ssh "$1" 'cat /sys/class/infiniband/mlx5_[12]/ports/1/hw_counters/{sent,rcvd}_pkts'
}

@test "nodes that run ib_write_bw are left alone, watched by --passive, and loaded by --force" {
    start_job
    idle_rails_of node1 >before.txt

    campaign 3 "node1 node3 node2 node4" "${QUICK[@]}" --hca mlx5_0,mlx5_1
    assert_json '[.findings[] | select(.kind == "busy") | [.severity, .node]] | sort' \
        '[["warning","node1"],["warning","node2"]]'
    assert_says report.json "ib_write_bw (pid"
    assert_json '[.nodes[].status]' '["untested","good","untested","good"]'
    assert_json '[.pairs[] | [.a, .b]]' '[["node3","node4"]]'

    campaign 0 "node1 node2" --passive --duration 1
    assert_json '[.pairs, .findings]' '[[],[]]'
    assert_json '[.nodes[].status, .nodes[].hcas[].status] | unique' '["untested"]'
    assert_json '[.nodes[1].hcas[].reason | capture("sent (?<gbps>[0-9.]+)").gbps | tonumber > 0]' \
        '[true,false,false]'
    assert_says report.json "no traffic was sent"
    assert_sql "SELECT count(*) FROM v_tools" 0
    idle_rails_of node1 | cmp before.txt

    # The job is on a port that this campaign leaves out.
    campaign 0 "node1 node2" "${QUICK[@]}" --hca mlx5_1 --min-gbps 0
    assert_json '[.findings, .nodes[].status]' '[[],"good","good"]'

    campaign 0 "node1 node2" "${QUICK[@]}" --hca mlx5_0 --force --min-gbps 0 --min-ratio 0
    assert_json '[.nodes[].status]' '["good","good"]'
    assert_json 'any(.pairs[0].measurements[]; .figures.congested)' true
    assert_says report.json "--force: node[1-2] had other work"
}

# start_load "NODE..." NODE.RAIL OPTION...: returns once the load is on that port.
start_load() {
    local loaded=$(($(sent_bytes "$2") + 300000)) # more than read-cold sends
    start_campaign "$1" "${QUICK[@]}" "${@:3}"
    await has_sent "$2" "$loaded"
}

@test "a job that starts in mid-campaign is noticed before its node's next pair" {
    start_load "node1 node2 node3" 1.1 --hca mlx5_1 --min-gbps 0 --min-ratio 0
    kill -STOP "$orchestrator"
    start_on node3 ibv_rc_pingpong -d mlx5_1 -g 1
    await listens node3
    kill -CONT "$orchestrator"
    end_campaign 3
    assert_json '[.findings[] | [.kind, .node]]' '[["busy","node3"]]'
    assert_json '[.nodes[].status]' '["good","good","untested"]'
    assert_json '.pairs[-1] | [.status, .reason, .measurements]' '["unfinished","node3 is in use",[]]'
}
