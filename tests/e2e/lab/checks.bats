#!/usr/bin/env bats
# The checks that run RDMA CM and UCX. Those over IP alone are in ../twin.

load ../helpers

setup() {
    enter_sandbox
}

teardown() {
    lab mend
    lab ssh --root node1 'rm -rf /usr/local/bin/ucx_perftest /tmp/scanned'
    lab ssh --root node2 'nft flush ruleset'
}

# check STATUS CHECKS OPTION...: on two nodes and one rail, with no gate that a busy machine trips.
check() {
    campaign "$1" "node1 node2" --checks "$2" --hca mlx5_0 --min-ratio 0 --attempts 1 "${@:3}"
}

# assert_passes FILTER "TEST FROM HCA"...: exactly these passed, and the filter holds for each.
assert_passes() {
    assert_json "[.pairs[].measurements[] | select(.status == \"pass\" and ($1))
                  | \"\(.test) \(.from) \(.from_hca)\"] | unique[]" "$(printf '%s\n' "${@:2}")"
}

is_idle() {
    lab ssh --root "$1" '! grep -Exqs "ping|iperf3|rping|ucmatose|ucx_perftest" /proc/[0-9]*/comm &&
        ! ss -Hltn "sport != :22" | grep -q . && ! rdma res show cm_id | grep -q LISTEN'
}

assert_nothing_left() {
    await is_idle node1
    await is_idle node2
}

@test "rdmacm and ucx pass on a rail, with figures" {
    check 0 rdmacm,ucx
    assert_passes '.figures.messages >= 10' \
        'rping node1 mlx5_0' 'rping node2 mlx5_0' 'ucmatose node1 mlx5_0' 'ucmatose node2 mlx5_0'
    assert_passes '.latency_us > 0' 'tag_lat node1 mlx5_0' 'tag_lat node2 mlx5_0'
    # Only the rails are shaped, so this also shows that UCX took no other way.
    assert_passes '.gbps > 0 and .gbps < 0.05' 'tag_bw node1 mlx5_0' 'tag_bw node2 mlx5_0'
    assert_nothing_left
}

@test "a cut rail fails rdmacm and ucx there, and is not taken for a firewall" {
    lab cut --cold node2 mlx5_0
    check 1 rdmacm,ucx
    assert_failures 'rdmacm rping mlx5_0' 'ucx tag_lat mlx5_0'
    assert_json '[.findings[] | "\(.kind) \(.hca)"] | unique[]' 'ambiguous mlx5_0'
    assert_nothing_left
}

@test "a firewall that rejects TCP is named by iperf3, tcp and ucx" {
    lab ssh --root node2 "nft 'table inet checks { chain in { type filter hook input priority 0;
        tcp dport != 22 tcp flags == syn reject with icmpx admin-prohibited; }; }'"
    check 3 iperf3,tcp,ucx
    assert_only_blocked
    for name in iperf3 tcp ucx; do
        assert_error "$name" 'a firewall blocks TCP port'
    done
    assert_nothing_left
}

@test "a scan that takes the server of ucx_perftest blames nobody, and no server outlives its test" {
    lab ssh --root node1 'install /dev/stdin /usr/local/bin/ucx_perftest' <<'END'
#!/bin/sh
case "$*" in *tag_lat*) mkdir /tmp/scanned && socat -u /dev/null "TCP:198.18.0.2:$2" ;; esac
exec /usr/bin/ucx_perftest "$@"
END
    campaign 0 "node1 node2" --checks ucx --hca mlx5_0 --duration 0.3 --connect-timeout 80
    assert_json '.findings' '[]'
    lab ssh node1 test -d /tmp/scanned
    lab ssh node2 "! ss -Hltn 'not sport = :22' | grep ."
}
