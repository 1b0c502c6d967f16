#!/usr/bin/env bats
# Campaigns whose nodes refuse the connection, and the files and streams around them.

load ../helpers

setup() {
    enter_sandbox
    printf '127.0.0.1:1\n127.0.0.2:1\n' >hosts.txt
}

# unreachable_run OPTION...
unreachable_run() {
    expect_exit 3 railcheck run hosts.txt -F none "$@"
}

@test "nodes that refuse are unreachable, with the cause, and stored" {
    unreachable_run --format json --label first
    assert_json '[.campaign.status, .nodes[].status]' '["incomplete","unreachable","unreachable"]'
    assert_json '[.findings[] | select(.message | test("refused")) | "\(.kind) \(.node)"] | sort[]' \
        $'unreachable 127.0.0.1:1\nunreachable 127.0.0.2:1'
    assert_sql "SELECT status, label, warnings FROM v_campaigns" "incomplete|first|2"
    mv report.json run.json
    expect_exit 0 railcheck report --format json
    cmp run.json report.json
    expect_exit 0 railcheck history --format json
    assert_json '.campaigns | map([.id, .status])' '[[1,"incomplete"]]'
    expect_exit 0 railcheck history --node 127.0.0.1:1 --format json
    assert_json .measurements '[]'
}

@test "a rerun is a child with its parent's options, from any folder" {
    unreachable_run --rails 2 --attempts 5 --known-hosts keys
    rm hosts.txt
    mkdir elsewhere
    cd elsewhere
    expect_exit 2 railcheck rerun --rails 0
    expect_exit 3 railcheck rerun --attempts 1 --format json
    assert_json '[.campaign.id, .campaign.parent, .nodes[].status]' '[2,1,"unreachable","unreachable"]'
    assert_sql "SELECT name, value FROM options WHERE campaign = 2 ORDER BY name" \
        "$(printf '%s\n' "attempts|1" "known-hosts|$(realpath ..)/keys" "rails|2" "ssh-config|none")"
}

@test "a rerun of a campaign that failed through no node does not pass unmeasured" {
    unreachable_run
    assert_sql "UPDATE nodes SET status = 'good'; UPDATE campaigns SET status = 'fail', next_survey = NULL;
                UPDATE findings SET node = NULL, kind = 'fabric', severity = 'fault'" ""
    expect_exit 3 railcheck rerun --format json
    assert_json '[.campaign.parent, .nodes[].status]' '[1,"unreachable","unreachable"]'
}

@test "an absent database has no campaigns, and reading does not make it" {
    for command in report rerun; do
        expect_exit 2 railcheck "$command"
        assert_says errors.txt "$RAILCHECK_DB has no campaigns"
    done
    expect_exit 0 railcheck history --format json
    assert_json .campaigns '[]'
    [[ ! -e $RAILCHECK_DB ]]
}

@test "an unknown campaign is bad usage" {
    unreachable_run
    for command in report rerun; do
        expect_exit 2 railcheck "$command" 7
        assert_says errors.txt "has no campaign 7"
    done
    assert_sql "SELECT count(*) FROM v_campaigns" 1
}

@test "another program's database is refused and left alone" {
    assert_sql "CREATE TABLE songs (title)" ""
    cp "$RAILCHECK_DB" before
    for command in report history rerun; do
        expect_exit 2 railcheck "$command"
        assert_says errors.txt "another program's database"
    done
    expect_exit 2 railcheck run hosts.txt
    cmp before "$RAILCHECK_DB"
}

@test "--db beats RAILCHECK_DB, which beats the XDG folder" {
    export XDG_DATA_HOME=$PWD/data
    unreachable_run --db named.db
    [[ -s named.db && ! -e $RAILCHECK_DB && ! -e data ]]
    unreachable_run
    [[ -s $RAILCHECK_DB && ! -e data ]]
    unset RAILCHECK_DB
    unreachable_run
    [[ -s data/railcheck/railcheck.db ]]
}

@test "a database that cannot be written stops the run before any login" {
    expect_exit 2 railcheck run hosts.txt --db hosts.txt/sub/r.db
    assert_says errors.txt "Not a directory"
    expect_exit 2 bash -c 'ulimit -f 8; railcheck run hosts.txt'
    assert_says errors.txt "database $RAILCHECK_DB"
    run ! grep "logging in" errors.txt
    unreachable_run
}

@test "a closed or full output costs the report, not the results" {
    expect_exit 3 bash -c 'railcheck run hosts.txt -F none >&-'
    assert_says errors.txt "cannot write the report"
    expect_exit 3 bash -c 'railcheck run hosts.txt -F none <&- >&- 2>&-'
    assert_sql "SELECT count(finished), sum(warnings) FROM v_campaigns" "2|4"
    expect_exit 3 bash -c 'railcheck report >/dev/full'
    assert_says errors.txt "No space left on device"
    expect_exit 3 bash -c 'railcheck history >&-'
}

@test "colour is for a terminal, unless NO_COLOR is set" {
    unreachable_run
    run ! grep $'\e' report.json errors.txt
    TERM=xterm NO_COLOR='' script -qec 'railcheck report' /dev/null </dev/null >terminal.txt
    assert_says terminal.txt $'\e[1;33mWARN'
    TERM=xterm NO_COLOR=1 script -qec 'railcheck report' /dev/null </dev/null >terminal.txt
    assert_says terminal.txt WARN
    run ! grep $'\e' terminal.txt
}

@test "nodes that cannot be reached are reported in the inventory's order" {
    expect_exit 3 railcheck run -w '127.0.0.[1-40]' -p 1 -F none --format json
    assert_json '[.findings[].node] == [.nodes[].id]' true
}
