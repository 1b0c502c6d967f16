#!/usr/bin/env bats
# Campaigns: gates, exclusions, verdicts, the database, reruns.

load twin

QUICK=(--checks "links,rdma" --duration 0.3)

@test "--rails 2 passes as degraded, with the exclusion stored; the rerun tests that pair alone" {
    start_twin 4
    twin cut node2 mlx5_1
    campaign 0 "node1 node2 node3 node4" "${QUICK[@]}" --rails 2
    assert_json '.pairs[0] | [.status, .attempts]' \
        '["degraded",[{"number":1,"rails":["mlx5_0","mlx5_1"],"excluded":[]},{"number":2,"rails":["mlx5_0","mlx5_2"],"excluded":["mlx5_1"]}]]'
    assert_json '[.findings[] | [.severity, .kind, .node, .hca]]' '[["warning","no-traffic","node2","mlx5_1"]]'
    assert_sql "SELECT node, hca, attempt FROM v_exclusions ORDER BY node" $'node1|mlx5_1|1\nnode2|mlx5_1|1'

    twin mend
    expect_exit 0 twin railcheck rerun --format json
    assert_json '[.pairs[] | [.a, .b, .status, .attempts[].rails]]' '[["node1","node2","pass",["mlx5_0","mlx5_1","mlx5_2"]]]'
    assert_json '[.nodes[].id]' '["node1","node2"]'
}

@test "with two nodes a failed rail is ambiguous, whichever gate it fails" {
    start_twin 2
    twin slow node1 mlx5_0 20%
    campaign 1 "node1 node2" "${QUICK[@]}" --min-gbps 0 --exclude-hca mlx5_2
    assert_faults "ambiguous node1 mlx5_0"
    assert_json '.findings[0].peer' node2
    assert_json '[.nodes[].status]' '["suspect","suspect"]'
    assert_json '[.nodes[0].hcas[].status]' '["suspect","good","excluded"]'
    assert_says report.json "of the pair's best similar rail"

    campaign 0 "node1 node2" "${QUICK[@]}" --min-gbps 0 --min-ratio 0 --hca mlx5_0
}

@test "a port that is down is a fault of its own node, and its partner is tested with another" {
    start_twin 3
    twin down node1 mlx5_2
    campaign 1 "node1 node2 node3" "${QUICK[@]}"
    assert_faults "port-down node1 mlx5_2"
    assert_json '[.nodes[].status]' '["bad","good","good"]'
    assert_json '.pairs[0].attempts[0].rails' '["mlx5_0","mlx5_1"]'

    twin down node2 mlx5_2
    campaign 1 "node1 node2" --checks links
    assert_faults "port-down node1 mlx5_2" "port-down node2 mlx5_2"
    assert_says report.json "in use in this node's last campaign"
}

@test "a single node is looped back, and the report says what that does not prove" {
    start_twin 4
    campaign 3 node4 "${QUICK[@]}" --hca mlx5_0
    assert_json '[.pairs[] | [.a, .b, .status]]' '[["node4","node4","pass"]]'
    assert_json '[.nodes[].status]' '["untested"]'
    assert_says report.json "does not prove"
}
