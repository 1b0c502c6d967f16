#!/usr/bin/env bats
# Whole campaigns on real verbs. What needs no kernel is in ../twin.

load ../helpers

ALL="node1 node2 node3 node4"
QUICK=(--checks "links,rdma" --duration 0.3)

setup() {
    enter_sandbox
}

teardown() {
    lab mend
}

@test "a healthy lab passes the default checks, with a figure for every rail, test and direction" {
    campaign 0 "$ALL" --duration 0.3 --label nightly
    assert_json '.campaign | [.status, .label, .rounds, .parent]' '["pass","nightly",2,null]'
    assert_json '[.findings[]]' '[]'
    assert_json '[.nodes[].status, .nodes[].hcas[].status] | unique' '["good"]'
    assert_json '[.pairs[] | "\(.round) \(.a) \(.b) \(.status)"] | join(", ")' \
        "1 node1 node2 pass, 1 node3 node4 pass, 2 node1 node3 pass, 2 node2 node4 pass"
    assert_json '[.pairs[0].measurements[] | select(.test == "read" or .test == "write")
                  | select(.gbps > 0.003 and .gbps < 0.015) | [.test, .from, .from_hca, .to_hca]]
                 | unique | length' 12
    assert_sql 'SELECT group_concat("check") FROM (SELECT DISTINCT "check" FROM v_measurements ORDER BY 1)' \
        iperf3,ping,rdma
    assert_sql "SELECT count(DISTINCT node) FROM v_tools WHERE name = 'ibstatus' AND status = 'pass'" 4

    mv report.json run.json
    expect_exit 0 "$RAILCHECK" report --format json
    cmp run.json report.json
    expect_exit 0 "$RAILCHECK" history --node node3 --hca mlx5_2 --check rdma --format json
    assert_json '[.measurements[] | select(.test == "read") | .campaign]' '[1,1,1,1]'
}

@test "a dead and a slow HCA are named, and no other; a rerun after the mend tests their pairs" {
    lab cut --cold node2 mlx5_1
    lab slow node3 mlx5_2 2mbit
    campaign 1 "$ALL" "${QUICK[@]}"
    assert_faults "no-traffic node2 mlx5_1" "slow node3 mlx5_2"
    assert_json '[.nodes[].status]' '["good","bad","bad","good"]'
    # shellcheck disable=SC2016 # jq's variable
    assert_json '[.nodes[] | .id as $n | .hcas[] | select(.status != "good") | "\($n) \(.name) \(.status)"]' \
        '["node2 mlx5_1 bad","node3 mlx5_2 bad"]'
    assert_json '[.pairs[0].measurements[] | select(.from_hca == "mlx5_1") | .gbps] | unique' '[null]'
    assert_json '[.pairs[0].measurements[] | select(.from_hca != "mlx5_1") | .status] | unique' '["pass"]'
    assert_json '.findings[] | select(.node == "node2") | any(.evidence[]; startswith("log of "))' true
    expect_exit 0 "$RAILCHECK" report
    assert_says report.json "FAULT  node2 mlx5_1  carries no traffic"

    lab mend
    rm hosts.txt
    expect_exit 0 lab railcheck rerun --format json
    assert_json '.campaign | [.id, .parent, .status]' '[2,1,"pass"]'
    assert_json '[.pairs[] | "\(.a) \(.b) \(.status)"]' '["node1 node2 pass","node3 node4 pass"]'
}

@test "a card that loses 1% of its packets, and one with a high latency, are named with their causes" {
    lab impair node2 mlx5_1 loss 1%
    lab impair node3 mlx5_2 delay 20ms
    campaign 1 "$ALL" --checks links,rdma --duration 2
    assert_json '[.findings[] | select(.severity == "fault") | "\(.node) \(.hca) \(.cause)"] | sort' \
        '["node2 mlx5_1 loss","node3 mlx5_2 latency"]'
    assert_json '.findings[] | select(.cause == "loss") | any(.evidence[]; test("rose by"))' true
    assert_json '[.nodes[0, 3].status]' '["good","good"]'
}
