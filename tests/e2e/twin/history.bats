#!/usr/bin/env bats
# Drift and exclusions.

load twin

@test "a card that slows drifts, and is excluded by its GUID" {
    local nodes="node1 node2 node3"
    local options=(--checks rdma --hca "mlx5_0,mlx5_1" --duration 0.2 --min-gbps 0 --min-ratio 0)
    start_twin 3
    campaign 0 "$nodes" "${options[@]}"
    campaign 0 "$nodes" "${options[@]}"
    twin slow node2 mlx5_1 20%
    campaign 1 "$nodes" "${options[@]}" --fail-on warning
    assert_json '[.findings[] | select(.kind == "drift") | [.node, .hca]]' '[["node2","mlx5_1"]]'
    expect_exit 0 "$RAILCHECK" history --node node2 --hca mlx5_1
    assert_says report.json "since campaign 3"

    expect_exit 0 "$RAILCHECK" exclude add node2:mlx5_1 --format json
    assert_json '.exclusions[0].guid | length' 19
}
