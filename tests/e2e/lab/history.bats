#!/usr/bin/env bats
# Drift, exclusions and follow-ups on real verbs.

load ../helpers

setup() {
    enter_sandbox
}

teardown() {
    lab mend
}

@test "a card that slows drifts, is excluded by its GUID, and is cleared after the repair" {
    local nodes="node1 node2 node3"
    local options=(--checks rdma --hca "mlx5_0,mlx5_1" --duration 0.2 --min-gbps 0 --min-ratio 0)
    campaign 0 "$nodes" "${options[@]}"
    campaign 0 "$nodes" "${options[@]}"
    lab slow node2 mlx5_1 2mbit
    campaign 1 "$nodes" "${options[@]}" --fail-on warning
    assert_json '[.findings[] | select(.kind == "drift") | [.node, .hca]]' '[["node2","mlx5_1"]]'
    expect_exit 0 "$RAILCHECK" history --node node2 --hca mlx5_1
    assert_says report.json "since campaign 3"

    expect_exit 0 "$RAILCHECK" exclude add node2:mlx5_1 --format json
    assert_json '.exclusions[0].guid | length' 19
    expect_exit 0 lab railcheck rerun --fail-on fault --format json
    assert_sql "SELECT outcome FROM v_followups WHERE kind = 'drift'; SELECT node, hca FROM v_obeyed_exclusions" \
        $'not-retested\nnode2|mlx5_1'

    lab mend
    expect_exit 0 lab railcheck rerun --test-excluded --format json
    assert_sql "SELECT outcome FROM v_followups WHERE campaign = 5 AND kind = 'drift'" fixed
    assert_says report.json "railcheck exclude clear node2:mlx5_1"
}
