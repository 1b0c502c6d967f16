# Shared by the end-to-end tests: `load ../helpers`. They drive installed binaries, those of
# $RAILCHECK (default: where scripts/build installs). $BUILD_DIR holds the stand-ins.
# shellcheck disable=SC2034,SC2154 # Variables pass to and from bats and the tests.

bats_require_minimum_version 1.7.0

ROOT=$(cd "${BASH_SOURCE[0]%/*}/../.." && pwd)
export RAILCHECK=${RAILCHECK:-$ROOT/build/prefix/bin/railcheck}
BUILD_DIR=${BUILD_DIR:-$ROOT/build/release}
BED=$ROOT/tests/lab/lab # what the campaigns run on; twin/twin.bash names the twin instead

# Call it from setup: each test has a folder and a database of its own.
enter_sandbox() {
    cd "$BATS_TEST_TMPDIR" || return
    export RAILCHECK_DB=$BATS_TEST_TMPDIR/railcheck.db
    unset SSH_AUTH_SOCK
}

lab() {
    "$ROOT/tests/lab/lab" "$@"
}

# expect_exit STATUS COMMAND...: leaves its output in report.json and errors.txt.
expect_exit() {
    local wanted=$1 got=0
    shift
    "$@" >report.json 2>errors.txt || got=$?
    if ((got != wanted)); then
        echo "exit status $got, not $wanted: $*"
        cat errors.txt
        show_report
        return 1
    fi
}

# campaign STATUS "NODE..." OPTION...: runs a campaign on those nodes.
campaign() {
    local wanted=$1
    tr ' ' '\n' <<<"$2" >hosts.txt
    shift 2
    expect_exit "$wanted" "$BED" railcheck run hosts.txt --format json "$@"
}

# start_campaign "NODE..." OPTION...: in the background, with its id in $orchestrator.
start_campaign() {
    tr ' ' '\n' <<<"$1" >hosts.txt
    shift
    "$BED" railcheck run hosts.txt --format json "$@" >report.json 2>errors.txt 3>&- &
    orchestrator=$!
}

end_campaign() {
    local status=0
    wait "$orchestrator" || status=$?
    orchestrator=
    if ((status != $1)); then
        echo "exit status $status, not $1"
        cat errors.txt
        show_report
        return 1
    fi
}

show_report() {
    jq -c '.findings[], .notes[], (.pairs[] | del(.measurements)),
           (.pairs[].measurements[] | select(.status == "fail"))' report.json 2>/dev/null ||
        cat report.json
}

# assert_json FILTER VALUE: the filter gives exactly that from report.json, in jq's compact form
# and with strings unquoted.
assert_json() {
    local got
    got=$(jq -cr "$1" report.json)
    if [[ $got != "$2" ]]; then
        printf '%s\n  gave: %s\n  not:  %s\n' "$1" "$got" "$2"
        show_report
        return 1
    fi
}

# assert_faults "KIND NODE HCA"...: these and no other faults, in sorted order; null for no name.
assert_faults() {
    assert_json '[.findings[] | select(.severity == "fault") | "\(.kind) \(.node) \(.hca)"] | sort[]' \
        "$(printf '%s\n' "$@")"
}

# assert_each FILTER VALUE...: over all measurements, the filter gives these values and no others.
assert_each() {
    assert_json "[.pairs[].measurements[] | $1] | unique[]" "$(printf '%s\n' "${@:2}")"
}

# assert_failures "CHECK TEST HCA"...
assert_failures() {
    assert_json '[.pairs[].measurements[] | select(.status == "fail")
                  | "\(.check) \(.test) \(.from_hca)"] | unique[]' "$(printf '%s\n' "$@")"
}

# assert_error CHECK TEXT: a measurement of that check gives this reason.
assert_error() {
    jq -r --arg check "$1" '.pairs[].measurements[] | select(.check == $check) | .error // empty' \
        report.json >reasons.txt
    assert_says reasons.txt "$2"
}

assert_only_blocked() {
    assert_json '[.findings[] | "\(.kind) \(.node)"] | unique[]' 'blocked node2'
    assert_failures ''
}

assert_sql() {
    local got
    got=$(sqlite3 -cmd '.timeout 20000' "$RAILCHECK_DB" "$1")
    if [[ $got != "$2" ]]; then
        printf '%s\n  gave: %s\n  not:  %s\n' "$1" "$got" "$2"
        return 1
    fi
}

# assert_says FILE TEXT
assert_says() {
    if ! grep -qF -- "$2" "$1"; then
        printf '"%s" is not in:\n' "$2"
        cat "$1"
        return 1
    fi
}

# await COMMAND...: until it succeeds, for at most 90 s.
await() {
    local deadline=$((SECONDS + 90))
    until "$@"; do
        if ((SECONDS > deadline)); then
            echo "gave up waiting for: $*"
            return 1
        fi
        sleep 0.1
    done
}

# manual_block PAGE HEADING [N]: prints the N-th sh block under that heading of a page.
manual_block() {
    awk -v heading="$2" -v wanted="${3:-1}" '
        /^```/ { fenced = !fenced; taking = fenced && under && $0 == "```sh" && ++seen == wanted; next }
        !fenced && sub(/^#+ /, "") { under = $0 == heading }
        taking { print; found = 1 }
        END { exit !found }' "$ROOT/$1"
}
