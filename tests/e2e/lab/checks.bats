#!/usr/bin/env bats
# The checks over IP, against the real programs. Every fault is planted on node1 or node2.

load ../helpers

setup() {
    enter_sandbox
}

teardown() {
    lab mend
    for node in node1 node2; do
        if [[ -e undo.$node ]]; then
            lab ssh --root "$node" sh -e <"undo.$node"
        fi
    done
}

# change NODE COMMAND UNDO: as root, until the end of the test.
change() {
    lab ssh --root "$1" "$2"
    echo "$3" >>"undo.$1"
}

# firewall RULES: on what node2 receives.
firewall() {
    change node2 "nft 'table inet checks { chain in { type filter hook input priority 0; $1; }; }'" \
        'nft delete table inet checks'
}

hide() {
    change "$1" "mv /usr/bin/$2 /usr/bin/$2.hidden" "mv /usr/bin/$2.hidden /usr/bin/$2"
}

# shadow NODE PROGRAM SCRIPT: puts a shell script before the program on PATH.
shadow() {
    printf '#!/bin/sh\n%s\n' "$3" | lab ssh --root "$1" "install /dev/stdin /usr/local/bin/$2"
    echo "rm /usr/local/bin/$2" >>"undo.$1"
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
    assert_failures
}

is_idle() {
    lab ssh --root "$1" '! grep -Exqs "ping|iperf3|rping|ucmatose|ucx_perftest" /proc/[0-9]*/comm &&
        ! ss -Hltn "sport != :22" | grep -q . && ! rdma res show cm_id | grep -q LISTEN'
}

assert_nothing_left() {
    await is_idle node1
    await is_idle node2
}

@test "ping passes both ways on each network and family, small and at the smaller MTU" {
    for n in 1 2; do
        change "node$n" "ip address add fd00:18::$n/64 dev eth1 nodad" \
            "ip address del fd00:18::$n/64 dev eth1"
    done
    change node2 'ip link set eth0 mtu 1400' 'ip link set eth0 mtu 1500'
    check 0 ping
    assert_json '[.pairs[].measurements[] | select(.status == "pass" and .latency_us > 0)
                  | "\(.from_address) \(.figures.size_bytes)"] | sort | join(" ")' \
        "198.18.0.1/24 4200 198.18.0.1/24 84 198.18.0.2/24 4200 198.18.0.2/24 84 \
198.19.0.1/24 1400 198.19.0.1/24 84 198.19.0.2/24 1400 198.19.0.2/24 84 \
fd00:18::1/64 104 fd00:18::1/64 4200 fd00:18::2/64 104 fd00:18::2/64 4200"
}

@test "iperf3 and tcp give the receiver's figure, retransmits and CPU load" {
    check 0 iperf3,tcp
    assert_json '[.pairs[].measurements[] | select(.gbps > 0 and (.figures | .streams == 40
                  and .received_bytes > 0 and .retransmits >= 0 and .sender_cpu_percent > 0
                  and .receiver_cpu_percent > 0)) | "\(.check) \(.from)"] | sort | join(", ")' \
        'iperf3 node1, iperf3 node2, tcp node1, tcp node2'
    assert_nothing_left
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

@test "an MTU black hole passes small pings, and is named by ping and tcp" {
    firewall 'ip saddr 198.19.0.1 meta length > 1200 drop'
    check 1 ping,tcp --duration 0.2
    assert_failures 'ping full-mtu null' 'tcp stream null'
    assert_error ping 'packets of the full MTU (1500 bytes) do not get through'
    assert_error tcp 'no byte arrived; small pings pass, but packets of the full MTU'
}

@test "a firewall that drops all but SSH is named, and no node is blamed" {
    firewall 'ct state established accept; tcp dport 22 accept; drop'
    check 3 ping,iperf3
    assert_only_blocked
    assert_error ping 'a firewall blocks ping'
    assert_error iperf3 'though its SSH port answers'
    assert_nothing_left
}

@test "a firewall that rejects TCP is named by iperf3, tcp and ucx" {
    firewall 'tcp dport != 22 tcp flags == syn reject with icmpx admin-prohibited'
    check 3 iperf3,tcp,ucx
    assert_only_blocked
    for name in iperf3 tcp ucx; do
        assert_error "$name" 'a firewall blocks TCP port'
    done
    assert_nothing_left
}

@test "a slow link is under --tcp-min-gbps, and its small MTU is named" {
    change node1 'tc qdisc add dev eth0 root tbf rate 20mbit burst 32k latency 50ms' \
        'tc qdisc del dev eth0 root'
    change node1 'ip route add 198.19.0.2 dev eth0 mtu 1000' 'ip route del 198.19.0.2'
    check 1 iperf3,tcp --tcp-min-gbps 0.03 --duration 0.5
    assert_json '[.pairs[].measurements[] | select(.from == "node1" and .status == "fail"
                  and .gbps > 0 and .gbps < 0.03) | .check] | unique | join(" ")' 'iperf3 tcp'
    for name in iperf3 tcp; do
        assert_error "$name" 'the path carries 1000 bytes, where an interface has 1500'
    done
}

@test "a cut rail fails ping, and one that shares its subnet does not take the blame" {
    for n in 1 2; do
        change "node$n" "ip address add 198.18.0.10$n/24 dev eth2; ip address del 198.18.1.$n/24 dev eth2" \
            "ip address del 198.18.0.10$n/24 dev eth2; ip address add 198.18.1.$n/24 dev eth2"
    done
    lab cut node2 mlx5_0
    check 1 ping --hca mlx5_0,mlx5_1
    assert_failures 'ping echo mlx5_0'
    assert_error ping 'packets from eth2 are routed through eth1'
}

@test "a program that is missing or broken is the fault of its node alone" {
    hide node2 ucmatose
    shadow node2 iperf3 'echo "libiperf.so.0: cannot open shared object file" >&2; exit 127'
    shadow node2 ping 'echo nonsense'
    check 1 ping,iperf3,rdmacm
    assert_json '[.findings[] | select(.severity == "fault") | "\(.kind) \(.node)"] | unique[]' 'tool node2'
    assert_says report.json 'has no ucmatose'
    assert_error iperf3 'libiperf.so.0'
    assert_error ping 'nonsense'
}

@test "an iperf3 server that is busy is tried again" {
    # shellcheck disable=SC2016 # It is for the node's shell.
    shadow node1 iperf3 'case "$*" in *--client*) if mkdir /tmp/was-busy; then
        echo "{\"end\": {}, \"error\": \"the server is busy running a test. try again later\"}"; exit
        fi; esac; exec /usr/bin/iperf3 "$@"'
    echo 'rmdir /tmp/was-busy' >>undo.node1
    check 0 iperf3
    assert_json '[.pairs[].measurements[].status] | join(" ")' 'pass pass'
    lab ssh node1 test -d /tmp/was-busy
}

@test "tcp stands in where no node has iperf3" {
    hide node1 iperf3
    hide node2 iperf3
    campaign 0 "node1 node2" --hca mlx5_0 --min-ratio 0 --min-gbps 0 --duration 0.2
    assert_json '[.pairs[].measurements[] | select(.test == "stream") | "\(.check) \(.status)"] | join(", ")' \
        'tcp pass, tcp pass'
    assert_says report.json 'iperf3 is on no node'
}
