#!/usr/bin/env bats
# The programs that agents run: how they are stopped, their use of sudo, and failures of theirs
# that say nothing about a card.
# shellcheck disable=SC2016 # The scripts are for the nodes' shells.

load twin

OFED=(--small-buffers --set 'software = ["ofed", "sudo"]')
QUICK=(--hca mlx5_0 --duration 0.1 --min-ratio 0 --tcp-min-gbps 0)

assert_all_good() {
    assert_json '[.nodes[].status] | unique[]' good
}

# log_is NODE TEXT
log_is() {
    [[ $(twin ssh "$1" 'cat /tmp/log 2>/dev/null') == "$2" ]]
}

@test "a firmware tool under sudo gets SIGTERM and time, after Ctrl-C and from a killed agent" {
    start_twin 2 "${OFED[@]}"
    shadow all mst 'trap "sleep 0.3; echo bye && echo released >/tmp/log; exit" TERM
        echo held >/tmp/log; while :; do sleep 0.1; done'
    start_campaign "node1 node2" --checks tools
    await log_is node1 held
    await log_is node2 held
    twin ssh node2 kill -KILL "$(processes node2 railcheck-agent | xargs)"
    signal_campaign INT
    end_campaign 130
    await log_is node1 released
    await log_is node2 released
}

@test "a sudo that wants a password is asked once, and with --no-sudo never" {
    start_twin 2 "${OFED[@]}"
    shadow all sudo 'echo asked >>/tmp/log; echo "sudo: a password is required" >&2; exit 1'
    campaign 0 "node1 node2" "${QUICK[@]}" --no-sudo --wait-ready 1
    expect_exit 0 twin railcheck rerun -w node1,node2 --format json
    log_is node1 ''
    campaign 0 "node1 node2" "${QUICK[@]}"
    log_is node1 asked
}

@test "tools that are busy, cannot serve the card, crash once or are not in DOCA make no node bad" {
    start_twin 2 "${OFED[@]}"
    twin hide all ofed_info
    shadow node1 mlxfwreset 'echo "-E- There is no supported reset-level."; exit 1'
    shadow node1 ibv_devinfo 'mkdir /tmp/crashed && kill -s SEGV $$; exec /usr/bin/ibv_devinfo "$@"'
    campaign 0 "node1 node2" --checks tools
    assert_all_good
    twin ssh node1 test -d /tmp/crashed

    shadow node2 flint 'echo "-E- Cannot open Device: $2. Can not obtain Flash semaphore."; exit 1'
    campaign 0 "node1 node2" "${QUICK[@]}"
    assert_all_good
    assert_says report.json 'skipped on node2 (busy): flint'
}

@test "ibv_devinfo that fails on a card which is no rail is a warning at most" {
    MACHINE=hgx-h100-ib start_twin 2 "${OFED[@]}"
    shadow all ibv_devinfo '[ "$2" != mlx5_1 ] || { echo "Failed to open device" >&2; exit 1; }
        exec /usr/bin/ibv_devinfo "$@"'
    campaign 0 "node1 node2" --checks tools
    assert_all_good
    assert_json '[.findings[] | "\(.severity) \(.hca) \(.message)"] | unique[]' 'warning mlx5_1 fails ibv_devinfo'
}

@test "an iperf3 client or server that crashes once is run again" {
    start_twin 2 --real-iperf3
    shadow node1 iperf3 'case "$*" in *--client*) mkdir /tmp/crashed &&
        exec timeout --foreground -s SEGV --preserve-status 0.2 /usr/bin/iperf3 "$@" ;; esac 2>/dev/null
        exec /usr/bin/iperf3 "$@"'
    campaign 0 "node1 node2" --checks iperf3 "${QUICK[@]}" --attempts 1
    assert_each .status pass
    twin ssh node1 rmdir /tmp/crashed

    shadow node1 iperf3 'case "$*" in *--server*) mkdir /tmp/crashed &&
        exec timeout --foreground -s SEGV --preserve-status 0.7 /usr/bin/iperf3 "$@" ;; esac 2>/dev/null
        exec /usr/bin/iperf3 "$@"'
    campaign 0 "node1 node2" --checks iperf3 "${QUICK[@]}"
    assert_all_good
    twin ssh node1 test -d /tmp/crashed
}

@test "iperf3 runs where /tmp is full or read-only" {
    start_twin 2 --real-iperf3
    twin ssh --root node1 'mount -t tmpfs -o size=4k full /tmp && echo >/tmp/all'
    twin ssh --root node2 'mount -t tmpfs -o ro locked /tmp'
    campaign 0 "node1 node2" --checks iperf3 "${QUICK[@]}" --attempts 1
    assert_each .status pass
}

@test "a soft limit of the login is raised, and a hard one is named and makes no node bad" {
    start_twin 3 --small-buffers
    at_login node1 'ulimit -S -n 20'
    at_login node2 'ulimit -v 200000'
    at_login node3 'ulimit -n 20'
    campaign 3 "node1 node2 node3" --checks ping,tcp,rdma --duration 0.1 --min-ratio 0 --tcp-min-gbps 0
    assert_json '[.nodes[].status]' '["good","good","untested"]'
    assert_json '[.findings[] | select(.node == "node3") | tostring | test("ulimit -n 20")] | unique' '[true]'
}

@test "an rc file that prints from the background costs no node" {
    start_twin 2 --small-buffers
    at_login node1 '(for _ in {1..100}; do sleep 0.03; printf late; echo " {"; printf "{"; done) &'
    campaign 0 "node1 node2" --checks ping,tcp --duration 0.3 --tcp-min-gbps 0
    assert_json '[.nodes[].status]' '["good","good"]'
}
