#!/usr/bin/env bats
# --output, and progress on a terminal. The nodes refuse the connection.

load ../helpers

setup() {
    enter_sandbox
    printf '127.0.0.1:1\n127.0.0.2:1\n' >hosts.txt
}

# refused TEXT OPTION...: before anything is started or stored.
refused() {
    expect_exit 2 railcheck run hosts.txt -F none "${@:2}"
    assert_says errors.txt "$1"
    [[ ! -e $RAILCHECK_DB ]]
}

@test "one run writes several files, each as --format would" {
    local file
    umask 027
    expect_exit 3 railcheck run hosts.txt -F none --status unreachable \
        --output=out.{json,csv,html} -o junit=out.junit -o prometheus=out.prometheus \
        -o hostlist=out.hostlist
    assert_says report.json "Campaign 1 is incomplete"
    [[ $(<out.hostlist) == 127.0.0.1:1,127.0.0.2:1 && $(stat -c %a out.html) == 640 ]]
    for file in out.{json,csv,html,junit,prometheus}; do
        railcheck report --format "${file#out.}" | cmp - "$file"
    done
    [[ -z $(find . -name '.railcheck*') ]]
}

@test "an output that cannot work is refused before the campaign" {
    mkdir folder.html
    sqlite3 other.db 'CREATE TABLE t (x)'
    refused "its ending names no format" -o out.pdf
    refused "'htlm' is not one of" -o htlm=out.html
    refused "name a file" -o json=
    refused "cannot find its folder: No such file" -o nowhere/out.json
    refused "it is a folder" -o folder.html
    refused "it is a database" -o json=other.db
    refused "names the same file" -o out.json -o csv=./out.json
    refused "add --format hostlist" --status good
    refused "it is the inventory" -o ./hosts.txt
    echo 'tos = 1' >site.txt
    refused "it is the file of --config" --config site.txt -o site.txt
    refused "it is the file of --known-hosts" --known-hosts site.txt -o site.txt
    echo '{"campaign": {"id": 1}, "nodes": [{"status": "good", "hcas": [{"rail": "r", "state": "ACTIVE"}]}]}' >good.json
    refused "it is the file of --baseline" --baseline good.json -o good.json
    [[ ! -e out.json ]]
}

@test "a file that fails keeps its old content, and costs no other" {
    expect_exit 3 railcheck run hosts.txt -F none -o "json=$RAILCHECK_DB"
    assert_says errors.txt "it is the database"
    echo old >out.html
    expect_exit 3 railcheck report -o json=/dev/full -o out.csv
    assert_says errors.txt "--output json=/dev/full: cannot write the report: No space left"
    assert_says errors.txt "1 of 2 files could not be written"
    assert_says out.csv "campaign,1,incomplete"
    assert_says report.json "Campaign 1 is incomplete"

    sqlite3 "$RAILCHECK_DB" "UPDATE findings SET advice = printf('%.100000c', 'x')"
    expect_exit 3 bash -c 'trap "" XFSZ; ulimit -f 64; railcheck report -o out.html -o out.prom'
    assert_says errors.txt "File too large"
    [[ $(<out.html) == old && -s out.prom && -z $(find . -name '.railcheck*') ]]
}

@test "a link is followed, a mode is kept, and a reader keeps the old file whole" {
    expect_exit 3 railcheck run hosts.txt -F none
    echo old >real
    chmod 604 real
    ln -s real link.json
    { railcheck report -o link.json >/dev/null && [[ $(cat) == old ]]; } <real
    [[ -L link.json && $(stat -c %a real) == 604 && $(jq .format real) == 1 ]]
    [[ $(railcheck report --format hostlist -o json=/dev/stdout | jq .format) == 1 ]]
}

@test "a terminal gets a live line that is gone before the report, and a file gets none" {
    expect_exit 3 script -qec 'railcheck run hosts.txt -F none' /dev/null </dev/null
    grep -qP '\rlogins 0/2, 0 faults\r {20}\r' report.json
    expect_exit 3 railcheck run hosts.txt -F none
    run -1 grep -P '\r|logins' errors.txt
}
