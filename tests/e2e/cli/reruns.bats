#!/usr/bin/env bats
# The options of rerun. Its parent is a simulated campaign, in which n2 is bad and n7 unreachable.

load ../helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    "$BUILD_DIR/bin/sim_bench_campaigns" two.db 8 2 2 15
    sqlite3 two.db "UPDATE nodes SET host = '127.0.0.' || (substr(name, 2) + 1), port = 1;
                    INSERT INTO options SELECT id, 'ssh-config', 'none' FROM campaigns"
}

setup() {
    enter_sandbox
    cp "$BATS_FILE_TMPDIR/two.db" "$RAILCHECK_DB"
}

# plan "TESTED" "LEFT OUT" OPTION...: the other nodes come as partners.
plan() {
    expect_exit 0 railcheck rerun --dry-run --format json "${@:3}"
    assert_json '[.nodes[] | select(.plan == "test").id] | join(" ")' "$1"
    assert_json '[.nodes[] | select(.plan == "excluded").id] | join(" ")' "$2"
}

# refused WORDS OPTION...
refused() {
    expect_exit 2 railcheck rerun "${@:2}"
    assert_says errors.txt "$1"
}

@test "-w narrows a rerun, -x leaves nodes out, and --partners adds to the partners" {
    plan "n2 n3 n7" ""
    plan "n2 n3" n7 -w n2
    plan n5 "n2 n7" -w n5
    plan n7 n2 -x n2,n9
    assert_says errors.txt "not among the nodes: n9"
    plan "n2 n7" "" --partners n3,127.0.0.20:1
    assert_json '.nodes[-1] | [.id, .plan]' '["127.0.0.20:1","partner"]'
    refused "n9 was not in the parent campaign" -w n9
    refused "leave no node to test again" -x n2,n7
    refused "leave no node to test again" -w n2 -x n2
}

@test "what a rerun leaves out is not logged in to, and stays open for the next one" {
    expect_exit 3 railcheck rerun -x n2 --format json
    assert_json '[.nodes[].id]' '["n7"]'
    assert_json '[.followups[] | "\(.node) \(.outcome)"]' '["n2 not-retested","n7 still-bad"]'
    plan "n2 n7" ""
    plan n2 n7 -w n2
    expect_exit 3 railcheck rerun 2 -w n7
    plan "n2 n7" ""
}

@test "a rerun takes the config file of its parent" {
    echo 'SwitchName=s Nodes=n[0-7]' >topology.conf
    printf 'nodelist = n[0-3,9]\nexclude = n9\ntopology = topology.conf\n' >site.conf
    plan "n0 n1 n2 n3" n7 --config site.conf
    assert_json '[.nodes[].group] | unique' '["s"]'
}

@test "a parent that passed does not answer for what it was never asked" {
    plan "n2 n7" "" 1
    railcheck close n2 n7 --reason "sent back"
    expect_exit 0 railcheck rerun 1 --label again --deadline 1m -o again.json
    assert_says errors.txt "nothing to run again"
    [[ $(jq .campaign.id again.json) == 1 ]]
    refused "its ending names no format" 1 -o again.pdf
    plan "n0 n1 n2 n3 n4 n5 n6 n7" "" 1 --expect firmware=99
    plan n4 "" 1 -w n4
}

@test "a rerun can do without its parent's baseline and shape" {
    railcheck report 1 --format json >good.json
    expect_exit 3 railcheck run -w 127.0.0.1:1 -F none --baseline good.json --shape BM.GPU4.8 --tos 3
    rm good.json
    refused "the parent campaign's --baseline (none takes it back)"
    expect_exit 3 railcheck rerun --baseline none --shape none
    assert_sql "SELECT name || '=' || value FROM options WHERE campaign = 4 ORDER BY 1" \
        $'baseline=none\nshape=none\nssh-config=none\ntos=3'
}

@test "a rerun is not forced because its parent was" {
    expect_exit 3 railcheck rerun --force
    expect_exit 3 railcheck rerun
    assert_sql "SELECT campaign FROM options WHERE name = 'force'" 3
}

@test "what narrows a rerun holds for that one, and the rest is passed on" {
    expect_exit 3 railcheck rerun --checks ping --exclude-hca mlx5_1 --select last --min-gbps 0 --rails 1 --tos 3
    expect_exit 3 railcheck rerun
    assert_sql "SELECT name FROM options WHERE campaign = 4 ORDER BY 1" $'ssh-config\ntos'
}

@test "--rails all takes back the --rails of a run for good" {
    assert_sql "INSERT INTO options VALUES (2, 'rails', '1')" ""
    expect_exit 3 railcheck rerun
    expect_exit 3 railcheck rerun --rails all
    expect_exit 3 railcheck rerun
    assert_sql "SELECT campaign, value FROM settings WHERE name = 'rails'" "3|1"
    refused "not a whole number" --rails most
}
