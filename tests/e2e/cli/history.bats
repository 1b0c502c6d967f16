#!/usr/bin/env bats
# history, diff, exclude and prune, on campaigns whose nodes refuse the connection.

load ../helpers

setup() {
    enter_sandbox
    printf '127.0.0.1:1\n127.0.0.2:1\n' >hosts.txt
}

unreachable_run() {
    expect_exit 3 railcheck run hosts.txt -F none --format json "$@"
}

# refused WORDS ARGUMENT...
refused() {
    expect_exit 2 railcheck "${@:2}"
    assert_says errors.txt "$1"
}

@test "history filters campaigns by date, label and status" {
    unreachable_run --label old
    assert_sql "UPDATE campaigns SET started = strftime('%s', '2020-03-01 12:00')" ""
    unreachable_run
    TZ=UTC expect_exit 0 railcheck history --until 2020-03-01 --format json
    assert_json '[.campaigns[].id]' '[1]'
    expect_exit 0 railcheck history --since 7d --status incomplete --format json
    assert_json '[.campaigns[].id]' '[2]'
    expect_exit 0 railcheck history --label old --format csv
    assert_says report.json "1,,old,incomplete,"
    expect_exit 0 railcheck history --worst --format json
    assert_json '[.nodes, .hcas]' '[[],[]]'
    refused "--since: 'soon' is not a time" history --since soon
    refused "is later than --until" history --since 1d --until 2d
    refused "not that of a measurement" history --node a --status incomplete
}

@test "exclude takes nodes and HCAs with colons in them, and clears all or none" {
    expect_exit 0 railcheck exclude list
    [[ ! -e $RAILCHECK_DB ]]
    expect_exit 0 railcheck exclude add 'gpu[1-2]:mlx5_0:3' 127.0.0.1:1 127.0.0.1:1:mlx5_1 fd00::a \
        '[fd00::1]:22:ib0' --reason "=it's bad"
    assert_says errors.txt "no campaign has had a node gpu1"
    expect_exit 0 railcheck exclude add gpu1:mlx5_0:3
    expect_exit 0 railcheck exclude list --format json
    assert_json '[.exclusions[] | "\(.node) \(.hca)"] | join(", ")' \
        "gpu1 mlx5_0:3, gpu2 mlx5_0:3, 127.0.0.1:1 null, 127.0.0.1:1 mlx5_1, fd00::a null, [fd00::1]:22 ib0"
    assert_json '.exclusions[0] | [.reason, (.time | fromdate > 0)]' "[\"=it's bad\",true]"
    refused "gpu3 is not excluded" exclude clear fd00::a gpu3
    expect_exit 0 railcheck exclude clear 127.0.0.1:1 fd00::a
    assert_sql "SELECT count(*) FROM v_standing_exclusions" 4
    refused "exclude takes add" exclude
    refused "needs a NODE" exclude add
    refused "is not NODE or NODE:HCA" exclude add gpu1:
    refused "is not NODE or NODE:HCA" exclude add $'gpu\e1'
}

@test "an excluded node is not logged in to, and the report still says so once it is cleared" {
    expect_exit 0 railcheck exclude add 127.0.0.2:1 --reason "ticket 7"
    unreachable_run
    assert_json '[.nodes[].status, .findings[].node]' '["unreachable","untested","127.0.0.1:1"]'
    unreachable_run --test-excluded
    assert_json '[.nodes[].status]' '["unreachable","unreachable"]'
    expect_exit 0 railcheck exclude clear 127.0.0.2:1
    expect_exit 0 railcheck report 1
    assert_says report.json "ticket 7"
}

@test "a rerun and a diff say what became of each finding, also after a prune" {
    unreachable_run
    rm hosts.txt
    expect_exit 3 railcheck rerun
    expect_exit 0 railcheck diff 1 2 --format json
    assert_json '[.findings[].outcome, .changes, .figures]' '["still-bad","still-bad",[],[]]'
    refused "needs two campaigns" diff 1
    refused "has no campaign 9" diff 1 9

    refused "prune needs --before" prune
    refused "write min or mo" prune --before 6m
    expect_exit 0 railcheck prune --keep-last 1 --dry-run --format json
    assert_json '[.campaigns[] | [.campaign, .pruned]]' '[[1,true]]'
    expect_exit 0 railcheck prune --before 1d
    assert_sql "SELECT count(*) FROM v_campaigns" 2
    expect_exit 0 railcheck prune --keep-last 1
    expect_exit 3 railcheck rerun
    assert_sql "SELECT campaign, outcome, count(*) FROM v_followups GROUP BY 1, 2" \
        $'2|still-bad|2\n3|still-bad|2'
}

@test "two campaigns and a reader use one new file at once" {
    local pids=() pid status
    for label in one two; do
        railcheck run hosts.txt -F none --label $label >/dev/null 2>&1 3>&- &
        pids+=($!)
    done
    for pid in "${pids[@]}"; do
        expect_exit 0 railcheck history
        status=0
        wait "$pid" || status=$?
        ((status == 3))
    done
    assert_sql "SELECT label, warnings FROM v_campaigns ORDER BY 1" $'one|2\ntwo|2'
}

@test "a damaged file is refused by every command, and left as it is" {
    unreachable_run
    head -c 4096 /dev/zero | tr '\0' x | dd of="$RAILCHECK_DB" bs=4096 seek=5 conv=notrunc status=none
    cp "$RAILCHECK_DB" before
    for command in "run hosts.txt" report history "diff 1 1" "exclude add a" "prune --keep-last 0"; do
        # shellcheck disable=SC2086 # several words
        refused "database $RAILCHECK_DB is damaged" $command
    done
    cmp before "$RAILCHECK_DB"
}

@test "long output takes no more memory than short output, in any format" {
    local command rows=60000
    rm -f "$RAILCHECK_DB"
    sqlite3 -bail "$RAILCHECK_DB" <"$BATS_TEST_DIRNAME/format-3/database.sql" >/dev/null
    railcheck history >/dev/null
    sqlite3 -bail "$RAILCHECK_DB" "CREATE TEMP TABLE more AS SELECT m.* FROM measurements m, generate_series(1, $rows)
        WHERE m.id = (SELECT max(serial) FROM v_measurements WHERE campaign = 4 AND \"check\" = 'rdma');
        UPDATE more SET id = NULL; INSERT INTO measurements SELECT * FROM more"
    for command in "history --check rdma --limit 999999" "report 4 --verbose"; do
        for format in text json csv; do
            # shellcheck disable=SC2086 # The command has several words.
            expect_exit 0 prlimit --data=20000000 railcheck $command --format $format
            (($(grep -c rdma report.json) > rows))
        done
    done
    [[ ! -s errors.txt ]]
    expect_exit 0 railcheck history --check rdma --format csv
    assert_says errors.txt "only 1000 rows are shown"
}
