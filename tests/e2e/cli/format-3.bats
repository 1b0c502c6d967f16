#!/usr/bin/env bats
# A database that the last release of format 3 wrote. format-3/README.md says what is in it.
# shellcheck disable=SC2153 # enter_sandbox sets RAILCHECK_DB.

load ../helpers

OLD=$BATS_TEST_DIRNAME/format-3

setup() {
    enter_sandbox
    sqlite3 -bail "$RAILCHECK_DB" <"$OLD/database.sql" >/dev/null
    assert_sql "PRAGMA user_version" 3
}

# The state folder of the lab as the fourth campaign left it, which is all that `list` reads.
keep_vnics() {
    local node
    export RAILCHECK_LAB=$PWD/lab
    mkdir -p lab/run/tags/vnics
    echo 3 2 10mbit >lab/run/shape
    for node in 1 3; do
        echo railcheck-59f9f5aab9d3c922 >"lab/run/tags/vnics/vnic$node.subnet-a"
    done
}

# assert_keeps OLD NEW: the second JSON file is the first, but for members that its objects gained.
assert_keeps() {
    diff <(jq -S . "$1") <(jq -S --slurpfile old "$1" '
        def cut($old):
            if type == "object" and ($old | type) == "object" then
                with_entries(.key as $key | select($old | has($key)) | .value |= cut($old[$key]))
            elif type == "array" and ($old | type) == "array" then
                [range(length) as $i | .[$i] | cut($old[$i])]
            else . end;
        cut($old[0])' "$2")
}

@test "every row of every view is as it was, and the file is sound" {
    local view names columns
    cp "$RAILCHECK_DB" old.db
    railcheck history >/dev/null
    assert_sql "SELECT user_version > 3 FROM pragma_user_version" 1
    assert_sql "PRAGMA integrity_check; PRAGMA foreign_key_check" ok
    sqlite3 old.db "SELECT name FROM sqlite_master WHERE type = 'view' AND name GLOB 'v_*'" >views.txt
    [[ $(wc -l <views.txt) == 11 ]]
    while read -r view; do
        names="SELECT group_concat('\"' || name || '\"') FROM pragma_table_info('$view')"
        columns=$(sqlite3 old.db "$names")
        # A script may read the columns by their places, so new ones come last.
        [[ $(sqlite3 "$RAILCHECK_DB" "$names") == "$columns"* ]]
        sqlite3 -quote old.db "SELECT $columns FROM $view" | sort >old.txt
        [[ -s old.txt ]]
        sqlite3 -quote "$RAILCHECK_DB" "SELECT $columns FROM $view" | sort | diff old.txt -
    done <views.txt
}

@test "reports, history, diff, exclude and cleanup say all that the release said" {
    local answer
    keep_vnics
    mkdir answers
    "$OLD/ask" answers
    for answer in "$OLD"/answers/*.json; do
        # The release did not find the medians that a rerun on nodes with a shape took over.
        if [[ $answer == */report-3.json ]]; then
            jq 'del(.. | objects | .median_gbps, .ratio)' "$answer" >report-3.json
            answer=./report-3.json
        fi
        assert_keeps "$answer" "answers/${answer##*/}"
    done
    # Campaign 1 stored this as its median of reads.
    [[ $(jq '[.slowest[] | select(.test == "read") | .median_gbps] | unique[]' \
        answers/report-3.json) == 0.0098512657 ]]
}

@test "an old campaign has its rails and figures, and no ceiling, share or cause" {
    expect_exit 0 railcheck report 4 --format json
    assert_json '[.nodes[].hcas[] | [.chosen, .reached_gbps != null]]' \
        '[[true,true],[true,false],[true,true],[false,false]]'
    expect_exit 0 railcheck report 1 --format json
    assert_json '[.findings[].cause, (.nodes[].hcas[] | .ceiling_gbps, .ceiling, .floor_gbps, .share)] | unique' '[null]'
    expect_exit 0 railcheck report 1
    assert_says report.json "ceiling      unknown; reached 0.00984-0.00985 Gb/s"
}

@test "an old run of a rail alone does not count as what it reached" {
    # Such a pair is a retest with no test but the one that was slow.
    assert_sql "INSERT INTO pairs VALUES (99, 1, 4, 1, 3, 1, 'pass', NULL);
        INSERT INTO attempts VALUES (99, 99, 1, '[\"mlx5_0\"]', '[]');
        INSERT INTO measurements (attempt, \"check\", test, status, from_node, from_hca, to_node, to_hca, gbps)
        SELECT 99, 'rdma', t.column1, 'pass', e.*, 1 FROM (VALUES ('read'), ('write')) t,
            (VALUES (1, 3, 3, 1), (3, 1, 1, 3)) e" ""
    expect_exit 0 railcheck report 1 --format json
    assert_json '.nodes[0].hcas[0] | [.measured_gbps, (.reached_gbps * 1000 | round)]' '[1,10]'
}

@test "what was mended before the migration is closed, and the rest is open" {
    expect_exit 0 railcheck status --format json
    assert_json '[.nodes[] | "\(.id) \(.status) \(.campaign)"] | join(", ")' \
        "instance1 good 4, instance2 good 3, instance3 degraded 4"
    assert_sql "SELECT count(*) FROM v_open_findings" 0

    # The same file, had its rerun called the card fixed without loading it.
    rm "$RAILCHECK_DB"*
    sqlite3 -bail "$RAILCHECK_DB" <"$OLD/database.sql" >/dev/null
    assert_sql "DELETE FROM measurements WHERE 15 IN (from_hca, to_hca)" ""
    expect_exit 0 railcheck status --format hostlist
    assert_says report.json instance2
    assert_sql "SELECT campaign, kind, node, hca, \"check\" FROM v_open_findings ORDER BY 1" \
        $'1|no-traffic|instance2|mlx5_0|rdma\n2|ambiguous|instance2|mlx5_0|rdma'
    [[ $(railcheck report 3 --format hostlist --status good) == instance1 ]]
}
