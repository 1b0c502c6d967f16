#!/usr/bin/env bats
# The settings that each campaign stores. No node is reached, since none has to be.
# shellcheck disable=SC2153 # enter_sandbox sets RAILCHECK_DB.

load ../helpers

setup() {
    enter_sandbox
}

campaign() {
    expect_exit 3 railcheck run -w 127.0.0.1:1 -F none --format json "$@"
}

# Which campaign was the first that each can be compared with.
LIKE="SELECT group_concat((SELECT min(campaign) FROM loads WHERE settings = l.settings), ' ') FROM loads l"

@test "a report has the version and the settings in effect, typed or not" {
    campaign --qps 2 --hca 'mlx5_[1-2]' --pkey 8001 --expect rails=2
    assert_json .campaign.version "$(railcheck --version | cut -d" " -f2)"
    assert_json '.campaign.options | [.qps, .size, .memory, .duration, ."tcp-duration", .force]' \
        '[2,16777216,"host",2,10,false]'
    assert_json '.campaign.options | [.hca, .pkey, .expect, .checks[0], .rails, .port, .db]' \
        '[["mlx5_1","mlx5_2"],"0x8001","rails=2","links",null,null,null]'
}

@test "a shape's options and the provider are among them, and no secret is" {
    campaign --shape BM.Optimized3.36 --provider /bin/false --provider-option token=hunter2 \
        --provider-option region=north
    assert_json '.campaign.options | [.shape, .provider, ."provider-option"[1], has("expect")]' \
        '["BM.Optimized3.36","/bin/false","region=north",true]'
    run -1 grep -a hunter2 report.json "$RAILCHECK_DB"
}

@test "campaigns are alike by their settings, however those were written" {
    campaign
    campaign --size 16384K --qps 4 --memory HOST --force=no --exclude-hca= --attempts 9
    campaign --qps 1
    campaign --hca mlx5_2,mlx5_1
    campaign --hca 'mlx5_[1-2]' --hca mlx5_1
    assert_sql "$LIKE" "1 1 3 4 4"
    expect_exit 0 railcheck diff 1 2 --format json
    assert_json '[.changes[] | select(.what == "options")]' '[]'
}

@test "an old campaign gets the old defaults, and is like a new one with the same settings" {
    local option typed=(size='1.5 MiB' duration=0.25s pkey=0X8001 'hca=mlx5_2, mlx5_10' hca=mlx5_2
        memory=GPU force=true tos=0 rails=1 rails=2 soak=2min 'checks=RDMA,links' identity=/k)
    sqlite3 -bail "$RAILCHECK_DB" <"$BATS_TEST_DIRNAME/format-3/database.sql" >/dev/null
    assert_sql "DELETE FROM options WHERE campaign IN (1, 2)" ""
    for option in "${typed[@]}"; do
        assert_sql "INSERT INTO options VALUES (2, '${option%%=*}', '${option#*=}')" ""
    done
    expect_exit 0 railcheck report 1 --format json
    assert_json '.campaign.options | [.size, .qps, .attempts, ."min-ratio", .provider, .checks]' \
        '[16777216,4,3,0.75,"lab",["links","tools","rdma","ping","iperf3"]]'
    expect_exit 0 railcheck report 2 --format json
    assert_json '.campaign.options | [.soak, .checks, .identity]' '[120,["links","rdma"],["/k"]]'
    campaign --memory host
    unset 'typed[-1]'
    campaign "${typed[@]/#/--}"
    assert_sql "$LIKE WHERE campaign > 4" "1 2"
}
