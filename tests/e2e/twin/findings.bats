#!/usr/bin/env bats
# Open findings, from the campaign that finds one to the one that closes it.

load twin

# rerun STATUS OUTCOMES OPTION...
rerun() {
    expect_exit "$1" "$BED" railcheck rerun --format json "${@:3}"
    assert_json '[.followups[] | "\(.outcome) \(.kind)"] | unique | join(", ")' "$2"
}

@test "a dead card keeps its node out of service until a rerun has seen it work" {
    start_twin 4 --small-buffers
    twin cut node2 mlx5_1
    campaign 1 "node1 node2 node3 node4" --checks links,rdma
    rerun 3 "not-retested no-traffic" --exclude-hca mlx5_1
    assert_json '.nodes[] | select(.id == "node2").status' untested
    campaign 0 "node1 node2 node3 node4" --checks links,rdma --hca mlx5_0
    [[ $("$RAILCHECK" report --format hostlist --status good) == "node[1,3-4]" ]]
    "$RAILCHECK" prune --keep-last 1
    rerun 1 "still-bad no-traffic"
    assert_says errors.txt "using --hca=mlx5_0,mlx5_1, which an open finding needs"
    [[ $("$RAILCHECK" status --format hostlist) == node2 ]]
    twin mend
    rerun 0 "fixed no-traffic"
    [[ $("$RAILCHECK" status --format hostlist --status good) == "node[1-4]" ]]
}

@test "a card at 80% is not cleared by its healthy partner" {
    start_twin 8 --small-buffers
    twin slow node4 mlx5_1 80%
    campaign 0 "$(echo node{1..8})" --checks rdma
    for _ in 1 2 3; do
        expect_exit 0 "$BED" railcheck rerun --format json
        assert_json '[.followups[] | select(.outcome == "still-bad").kind] | unique' '["slow"]'
        assert_sql "SELECT DISTINCT hca FROM v_open_findings WHERE node = 'node4'" mlx5_1
    done
    twin mend
    expect_exit 0 "$BED" railcheck rerun
    assert_sql "SELECT count(*) FROM v_open_findings" 0
}

@test "a slow card fails a rerun whose gates are off" {
    start_twin 3 --small-buffers
    twin slow node2 mlx5_1 40%
    campaign 1 "node1 node2 node3" --checks rdma
    rerun 1 "still-bad slow" --min-gbps 0 --min-ratio 0
    assert_json '[.findings[] | select(.severity == "fault") | [.node, .hca]]' '[["node2","mlx5_1"]]'
    assert_json '.nodes[] | select(.id == "node2").status' bad
}
