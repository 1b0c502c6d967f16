#!/usr/bin/env bats
# Shapes, expectations and baselines as a user gives them. No node answers here.

load ../helpers

setup() {
    enter_sandbox
    NOWHERE=(-w 127.0.0.1 -p 1 -F none --format json)
}

@test "every shape's file and the production file are options that railcheck takes" {
    for file in "$ROOT"/inventories/shapes/*.conf; do
        expect_exit 3 "$RAILCHECK" run "${NOWHERE[@]}" --shape "$(basename "$file" .conf)"
        assert_sql "SELECT count(*) FROM options WHERE name = 'min-share'
                    AND campaign = (SELECT max(id) FROM campaigns)" 1
    done
    expect_exit 3 "$RAILCHECK" run "${NOWHERE[@]}" --config "$ROOT/inventories/production.conf"
}

@test "the nodes' shape picks the file, what the user gives wins, and none turns it off" {
    printf 'host,shape\n127.0.0.1,BM.GPU.H100.8\n' >nodes.csv
    expect_exit 3 "$RAILCHECK" run nodes.csv -p 1 -F none --tos 3 --hca mlx5_1
    assert_sql "SELECT name || '=' || value FROM options WHERE name IN ('tos', 'hca', 'expect') ORDER BY 1" \
        $'expect=rails=16,rate=200\nhca=mlx5_1\ntos=3'
    expect_exit 3 "$RAILCHECK" run nodes.csv -p 1 -F none --shape none
    assert_sql "SELECT count(*) FROM options WHERE campaign = 2 AND name = 'expect'" 0
    expect_exit 3 "$RAILCHECK" run nodes.csv -w 127.0.0.3 -p 1 -F none
    assert_says errors.txt "or some have none"
    echo 127.0.0.2,BM.GPU.H200.8 >>nodes.csv
    expect_exit 3 "$RAILCHECK" run nodes.csv -p 1 -F none
    assert_says errors.txt "the nodes have several shapes"
}

@test "a bad shape, expectation, time or baseline is refused before anything is stored" {
    refused() {
        expect_exit 2 "$RAILCHECK" run "${NOWHERE[@]}" "$1" "$2"
        assert_says errors.txt "$3"
    }
    refused --shape H100 "is not one of BM."
    refused --expect rail=8 "is not one of rails, rate, firmware, ofed"
    refused --expect rails=8.5 "rails is a whole number"
    refused --expect rate "rate has no value"
    refused --expect memlock=lots "memlock is a size, such as 64G, or unlimited"
    refused --expect tools=mst,flint "write a list of tools as tools=mst+flint"
    refused --soak 3weeks "such as 90s"
    refused --baseline absent.json absent.json
    echo "Campaign 1 passed" >text.json
    refused --baseline text.json "make a report with --format json"
    echo '{"campaigns": []}' >history.json
    refused --baseline history.json "is not a campaign's report"
    echo '{"campaign": {"id": 1}, "nodes": [{"status": "bad"}]}' >failed.json
    refused --baseline failed.json "use the report of a healthy run"
    echo '{"format": 2, "campaign": {"id": 1}, "nodes": []}' >newer.json
    refused --baseline newer.json "is from a newer railcheck"
    [[ ! -e $RAILCHECK_DB ]]
}

@test "of several config files the later wins, also for a list" {
    printf 'hca = mlx5_0\ntos = 1\nsl = 2\n' >site.conf
    printf 'hca = mlx5_1\ntos = 3\n' >night.conf
    expect_exit 3 "$RAILCHECK" run "${NOWHERE[@]}" --config site.conf --config night.conf
    assert_sql "SELECT name || '=' || value FROM options WHERE name IN ('tos', 'hca', 'sl') ORDER BY 1" \
        $'hca=mlx5_1\nsl=2\ntos=3'
}

@test "--expect adds to the shape's expectation, also on a rerun" {
    local stored="SELECT value FROM options WHERE name = 'expect' AND campaign = (SELECT max(id) FROM campaigns)"
    expect_exit 3 "$RAILCHECK" run "${NOWHERE[@]}" --shape BM.GPU4.8 --expect firmware=28
    assert_sql "$stored ORDER BY rowid" $'rails=16,rate=100\nfirmware=28'
    expect_exit 3 "$RAILCHECK" rerun --expect rails=8
    assert_sql "$stored ORDER BY rowid" $'rails=16,rate=100\nrails=8'
}
