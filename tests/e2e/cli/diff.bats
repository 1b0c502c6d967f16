#!/usr/bin/env bats
# `diff` of JSON reports, here those that the last release of format 3 wrote.
# shellcheck disable=SC2153 # enter_sandbox sets RAILCHECK_DB.

load ../helpers

OLD=$BATS_TEST_DIRNAME/format-3

setup() {
    enter_sandbox
    cp "$OLD/answers/report-4.json" old.json
}

# Writes the report with iperf3 at 65%, and with what the jq filter changes.
slower() {
    jq "(.pairs[].measurements[] | select(.check == \"iperf3\") | .gbps) *= 0.65 | $1" old.json
}

@test "reports of other instances are compared as fleets, with no database" {
    slower '(.. | strings) |= (sub("^instance"; "fresh") | sub("^5054"; "6054") | sub("^node"; "new"))
        | .nodes[].product = "Other" | .nodes[].hcas[].gbps = 10' >new.json
    expect_exit 0 railcheck diff old.json new.json --format json
    assert_json '.fleets | [.same_machines, (.figures[] | select(.fallen) | .check, .percent)]' \
        '[false,"iperf3",-35]'
    assert_json '[.fleets.changes[] | [.heading, .what, .after]]' \
        '[["hardware","machines","new[1,3]"],["hardware","model","Other"],["network","link rate of rails","10 Gb/s"]]'
    assert_json '.fleets.figures[0].over' '2.5G rails, then 10G rails'
    expect_exit 0 railcheck diff old.json new.json
    assert_says report.json "the earlier campaign has only the kernel and OFED"
    assert_says report.json "run the earlier image on the later machines"
    expect_exit 0 railcheck diff old.json new.json --format csv
    assert_says report.json "hardware,,,machines,"
    [[ ! -e $RAILCHECK_DB ]]
}

@test "reports of the same nodes are compared node by node too" {
    slower '.nodes[0].kernel = "6.8" | .nodes[1].hcas[0].firmware = "28.40"' >new.json
    expect_exit 0 railcheck diff old.json new.json --format json
    assert_json '[.changes[] | [.node, .hca, .what, .after]]' \
        '[["instance1",null,"kernel","6.8"],["instance3","mlx5_0","firmware","28.40"]]'
    assert_json '[.figures[] | [.check, .percent]] | [length, unique]' '[4,[["iperf3",-35]]]'
    assert_json '.fleets.same_machines' true
}

@test "of the same machines' cards, only one that was replaced is named" {
    jq '.nodes[0].hcas[0].guid = "0002:c903:0000:0001"' old.json >new.json
    expect_exit 0 railcheck diff old.json new.json --format json
    assert_json '[.fleets.changes[] | [.what, .before, .after]]' \
        "$(jq -c '[["cards", .nodes[0].hcas[0].guid, "0002:c903:0000:0001"]]' old.json)"
}

@test "a campaign differs in nothing from its own report, of either release" {
    sqlite3 -bail "$RAILCHECK_DB" <"$OLD/database.sql" >/dev/null
    railcheck report 4 --format json >new.json
    for report in old.json new.json; do
        expect_exit 0 railcheck diff "$report" 4 --format json
        assert_json '[.changes, .figures, .fleets.changes, .fleets.next, ([.fleets.figures[].percent] | unique)]' \
            '[[],[],[],null,[0]]'
    done
    assert_sql "SELECT group_concat(DISTINCT hca) FROM v_netdevs
                WHERE campaign = 4 AND node = 'instance1' AND rdma AND kind = 'roce'" mlx5_0,mlx5_1
}

@test "a report may come through a pipe, also as UTF-16" {
    expect_exit 0 railcheck diff <(iconv -t UTF-16 old.json) <(slower .) --format json
    assert_json '.figures[0].percent' -35
}

@test "what is no report is refused by name" {
    expect_exit 2 railcheck diff old.json absent.json
    assert_says errors.txt absent.json
    jq '.nodes[1].hcas = 3' old.json >odd.json
    expect_exit 2 railcheck diff odd.json old.json
    assert_says errors.txt "odd.json is not as railcheck writes a report: nodes[1]: hcas"
}

@test "a long report is read in little memory" {
    jq '.pairs[0].measurements |= [range(1000) as $_ | .[]]' old.json >long.json
    (($(stat -c %s long.json) > 10000000))
    expect_exit 0 prlimit --data=10000000 railcheck diff old.json long.json --format json
    assert_json '[.fleets.figures[].percent] | unique' '[0]'
}
