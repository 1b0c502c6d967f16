#!/usr/bin/env bats
# --soak and --deadline, with transfers that take their time.

load twin

QUICK=(--checks "links,rdma" --duration 0.3)

# start_load "NODE..." OPTION...: returns once the load is on mlx5_1 of node2.
start_load() {
    local sent="cat /sys/class/infiniband/mlx5_1/ports/1/counters/port_xmit_data" loaded
    loaded=$(($(twin ssh node2 "$sent") + (1 << 28))) # in words of 4 bytes; more than read-cold sends
    start_campaign "$1" "${QUICK[@]}" "${@:2}"
    twin ssh node2 timeout 90 sh <<END
until [ \$($sent) -gt $loaded ]; do sleep 0.1; done
END
}

@test "a rail that is cut for 2 s during a soak is found, even where no figure is gated" {
    start_twin 2 --real-time
    start_load "node1 node2" --soak 6s --hca mlx5_0,mlx5_1 --min-gbps 0 --min-ratio 0
    twin for 2 cut node2 mlx5_1
    end_campaign 0
    assert_json '[.findings[] | [.kind, .node, .peer, .hca]]' '[["flaky","node1","node2","mlx5_1"]]'
    assert_json '[.nodes[].hcas[:2][].status]' '["good","suspect","good","suspect"]'
    assert_json '[.pairs[0].measurements[] | select(.test == "write" and .from_hca == "mlx5_0")
                  | .figures.intervals > 1]' '[true,true]'
}

@test "a link that drops during a soak is its own end's fault, and not its partner's" {
    start_twin 3 --real-time
    start_load "node1 node2 node3" --soak 3s --hca mlx5_1 --min-gbps 0 --min-ratio 0
    twin for 0.5 down node2 mlx5_1
    end_campaign 1
    assert_json '[.findings[] | [.kind, .node, .hca]]' '[["errors","node2","mlx5_1"]]'
    assert_says report.json "carrier_down_count rose by 1"
    assert_json '[.nodes[].status]' '["good","bad","good"]'
}

@test "--deadline and a signal end a soak, and a stop keeps what was measured until then" {
    start_twin 2 --real-time
    campaign 3 "node1 node2" "${QUICK[@]}" --soak 10m --deadline 3s
    assert_says report.json "stopped by --deadline"
    assert_json '[.nodes[].status]' '["untested","untested"]'

    start_load "node1 node2" --soak 10m --hca mlx5_1 --min-gbps 0
    signal_campaign TERM
    end_campaign 143
    assert_json '[.pairs[].status, .nodes[].status]' '["unfinished","untested","untested"]'
    assert_json 'any(.pairs[0].measurements[]; .test == "read" and .status == "pass")' true
}
