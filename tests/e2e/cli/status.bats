#!/usr/bin/env bats
# status and close, after two simulated campaigns. In the second, n2 is bad and n7 unreachable.

load ../helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    "$BUILD_DIR/bin/sim_bench_campaigns" two.db 8 2 2 15
    # The simulator stores its campaigns, and does not review them.
    sqlite3 two.db "INSERT INTO latest_verdicts SELECT name, machine, NULL, status, 2,
                    strftime('%s', 'now', '-3 days') FROM nodes WHERE campaign = 2"
}

setup() {
    enter_sandbox
    cp "$BATS_FILE_TMPDIR/two.db" "$RAILCHECK_DB"
}

@test "status gives each node's status, age and open findings in every format" {
    expect_exit 0 railcheck status
    assert_says report.json "FAULT        n2 mlx5_1  is slow (open since campaign 2"
    assert_says report.json "good         n[0-1,3-6]  campaign 2, 3 d ago"
    expect_exit 0 railcheck status -w n2,n99 --format json
    assert_json '[.nodes[] | [.id, .status, .campaign, [.findings[].kind]]]' \
        '[["n2","bad",2,["slow"]],["n99","untested",null,[]]]'
    assert_json '.nodes[0].age_seconds / 86400 | floor' 3
    [[ $(railcheck status --format hostlist) == n2 ]]
    [[ $(railcheck status --format hostlist --status bad,unreachable) == "n[2,7]" ]]
    [[ $(railcheck status --format csv --status unreachable | cut -d, -f1,2) == $'id,status\nn7,unreachable' ]]
    railcheck exclude add n3:mlx5_0
    [[ $(railcheck status --format hostlist --status degraded) == n3 ]]
    expect_exit 0 railcheck status --format prometheus
    assert_says report.json 'railcheck_node_status{node="n2",status="bad"} 1'
    assert_says report.json 'railcheck_nodes{status="good"} 5'
    assert_says report.json 'railcheck_node_open_findings{node="n2",severity="fault"} 1'
}

@test "close needs a reason, which history keeps through a prune" {
    expect_exit 2 railcheck close n2
    assert_says errors.txt "needs --reason"
    expect_exit 2 railcheck close --reason "none named"
    expect_exit 0 railcheck close n2:mlx5_0 --reason "the wrong card"
    assert_says report.json "No such finding is open"
    expect_exit 0 railcheck close n2:mlx5_1 --reason "it's on order; --" --format json
    assert_json '[.closures[] | [.node, .hca, .kind, .campaign]]' '[["n2","mlx5_1","slow",2]]'
    [[ $(railcheck status --format hostlist --status untested) == n2 ]]
    railcheck prune --keep-last 0
    expect_exit 0 railcheck history --node n2
    assert_says report.json "n2 mlx5_1  is slow (campaign 2): it's on order; --"
    expect_exit 0 railcheck history --format json
    assert_json '[.closures[].reason]' "[\"it's on order; --\"]"
}

@test "status refuses bad usage, and makes no database" {
    expect_exit 2 railcheck status --format html
    expect_exit 2 railcheck status -w 'n[3-'
    expect_exit 2 railcheck status --status fine
    expect_exit 0 railcheck status --db none.db --format json
    assert_json .nodes '[]'
    expect_exit 0 railcheck close n1 --reason none --db none.db
    [[ ! -e none.db ]]
}
