#!/usr/bin/env bats
# Input that comes through a pipe, output whose reader goes away, and a limit on memory.

load ../helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    "$BUILD_DIR/bin/sim_bench_campaigns" two.db 8 2 2 15
    sqlite3 two.db "UPDATE nodes SET host = '127.0.0.' || (substr(name, 2) + 1), port = 1;
                    INSERT INTO options SELECT id, 'ssh-config', 'none' FROM campaigns"
    "$RAILCHECK" report 1 --db two.db --format json >good.json
}

setup() {
    enter_sandbox
    cp "$BATS_FILE_TMPDIR/two.db" "$RAILCHECK_DB"
    cp "$BATS_FILE_TMPDIR/good.json" .
    mkdir cloud
    CLOUD=(--provider "$BATS_TEST_DIRNAME/cloud" --provider-option "cloud=$PWD/cloud" -F none
        --boot-timeout 0)
}

open_unread_pipe() {
    exec 8> >(:)
    wait $!
}

# unread STATUS ARGUMENT...: standard output is a pipe whose reader has already gone.
unread() {
    local got=0
    open_unread_pipe
    railcheck "${@:2}" >&8 2>errors.txt || got=$?
    ((got == $1)) || { echo "exit status $got, not $1: ${*:2}" && cat errors.txt && return 1; }
    run ! grep -i -e pipe -e "cannot write" errors.txt
}

@test "a command that only answers ends quietly by SIGPIPE when its reader goes away" {
    local line
    for line in "report -v" "report --format html" status "history --node n1 --format csv" \
        "diff 1 2" "inventory -w n[1-9]" --help "run --help" --version; do
        set -f
        # shellcheck disable=SC2086 # The words are meant to be split.
        unread 141 $line
        set +f
        [[ ! -s errors.txt ]]
    done
    unread 141 report -o out.json
    [[ $(jq .campaign.id out.json) == 2 ]]
}

@test "a command that changes something finishes, with its own exit status, without a reader" {
    unread 0 exclude add n5
    unread 0 close n2 n7 --reason "sent back"
    expect_exit 3 railcheck run "${CLOUD[@]}" --launch 2 --keep
    unread 0 cleanup
    [[ -z $(find cloud -name 'lease-*') ]]
    unread 0 prune --keep-last 9
}

@test "a campaign whose report nobody reads does not exit 0, and a fault still exits 1" {
    local status=0
    expect_exit 0 railcheck close n2 n7 --reason "sent back"
    expect_exit 0 railcheck rerun 1
    open_unread_pipe
    expect_exit 3 railcheck rerun 1 -o json=/dev/fd/8
    railcheck run "${CLOUD[@]}" --launch 2 --fail-on warning >&8 2>errors.txt || status=$?
    ((status == 1))
    assert_says errors.txt "cannot write the report: Broken pipe"
}

@test "a campaign releases its nodes also when nobody reads its progress" {
    local status=0
    open_unread_pipe
    railcheck run "${CLOUD[@]}" --launch 2 >&8 2>&8 || status=$?
    ((status == 3))
    [[ $(xargs <cloud/calls) == "launch release" ]]
}

@test "a baseline with a byte order mark may come through a pipe, also to a rerun" {
    expect_exit 0 railcheck run -w 127.0.0.1:1 -F none --dry-run \
        --baseline <(printf '\xef\xbb\xbf' && cat good.json)
    expect_exit 3 railcheck rerun --checks links --baseline <(iconv -t UTF-16 good.json)
    assert_sql "SELECT count(*) FROM options WHERE campaign = 3 AND name = 'baseline'" 1
}

@test "a rerun does not wait at its parent's pipe" {
    expect_exit 3 railcheck run -w 127.0.0.1:1 -F none --baseline /dev/stdin <good.json
    mkfifo silent
    expect_exit 2 timeout 10 "$RAILCHECK" rerun <>silent
    assert_says errors.txt "/dev/stdin was a pipe, which cannot be read again"
}

@test "a topology that comes through a pipe also places the members of a cluster" {
    expect_exit 0 railcheck run "${CLOUD[@]}" -w pool --dry-run --format json \
        --config <(printf 'rails = 1\r\n' | iconv -t UTF-16) \
        --topology <(echo 'SwitchName=leaf Nodes=host[7-8]' | iconv -t UTF-16)
    assert_json '[.nodes[].group]' '["leaf","leaf"]'
}

# under_limits ARGUMENT...: from the least memory in which railcheck starts up to enough for it.
under_limits() {
    local kib status failures=0
    railcheck "$@" >whole.txt
    for ((kib = 8000; kib < 200000; kib += 500)); do
        status=0
        (ulimit -v $kib && exec "$RAILCHECK" "$@") >part.txt 2>errors.txt || status=$?
        ((status != 0)) || break
        ((failures)) || (ulimit -v $kib && exec "$RAILCHECK" --version) &>/dev/null || continue
        [[ $status == 3 && $(<errors.txt) == "railcheck: out of memory (ulimit -v is $kib)" ]] ||
            { echo "exit status $status under $kib KiB: $*" && cat errors.txt && return 1; }
        failures=$((failures + 1))
    done
    ((failures > 0))
    cmp whole.txt part.txt
}

@test "running out of memory is called that, in jansson, libyaml and SQLite too" {
    ! ldd "$RAILCHECK" | grep -q libasan || skip "AddressSanitizer needs unlimited address space"
    seq -f '{"host": "n%.0f"}' 3000 | jq -s . >nodes.json
    under_limits inventory nodes.json
    seq -f '- n%.0f' 3000 >nodes.yaml
    under_limits inventory nodes.yaml
    "$BUILD_DIR/bin/sim_bench_campaigns" many.db 64 8 1 0
    under_limits history --db many.db --check rdma --limit 100000 --format csv
    railcheck report --db many.db --format json >many.json
    under_limits run -w 127.0.0.1:1 -F none --dry-run --baseline many.json
}
