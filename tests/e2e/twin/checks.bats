#!/usr/bin/env bats
# The checks over IP, against the real programs.

load twin

# firewall RULES: on what node2 receives.
firewall() {
    twin ssh --root node2 "nft 'table inet checks { chain in { type filter hook input priority 0; $1; }; }'"
}

# check STATUS CHECKS OPTION...: on two nodes and one rail, with no gate that a busy machine trips.
check() {
    campaign "$1" "node1 node2" --checks "$2" --hca mlx5_0 --min-ratio 0 --tcp-min-gbps 0 \
        --duration 1 --attempts 1 "${@:3}"
}

is_idle() {
    local running
    running=$(processes "$1" 'ping|iperf3') && [[ -z $running ]] &&
        twin ssh --root "$1" '! ss -Hltn "sport != :22" | grep -q .'
}

assert_nothing_left() {
    await is_idle node1
    await is_idle node2
}

@test "ping passes both ways on each network and family, small and at the smaller MTU" {
    start_twin 2
    for n in 1 2; do
        twin ssh --root "node$n" "ip address add fd00:18::$n/64 dev eth1 nodad"
    done
    twin ssh --root node2 'ip link set eth0 mtu 1400 && echo 1400 >/sys/class/net/eth0/mtu'
    check 0 ping
    assert_json '[.pairs[].measurements[] | select(.status == "pass" and .latency_us > 0)
                  | "\(.from_address) \(.figures.size_bytes)"] | sort | join(" ")' \
        "10.0.0.1/16 1400 10.0.0.1/16 84 10.0.0.2/16 1400 10.0.0.2/16 84 \
10.1.0.1/24 4200 10.1.0.1/24 84 10.1.0.2/24 4200 10.1.0.2/24 84 \
fd00:18::1/64 104 fd00:18::1/64 4200 fd00:18::2/64 104 fd00:18::2/64 4200"
}

@test "iperf3 and tcp give the receiver's figure, retransmits and CPU load" {
    start_twin 2 --real-iperf3
    check 0 iperf3,tcp
    assert_json '[.pairs[].measurements[] | select(.gbps > 0 and (.figures | .streams == 40
                  and .received_bytes > 0 and .retransmits >= 0 and .sender_cpu_percent > 0
                  and .receiver_cpu_percent > 0)) | "\(.check) \(.from)"] | sort | join(", ")' \
        'iperf3 node1, iperf3 node2, tcp node1, tcp node2'
    assert_nothing_left
}

@test "an MTU black hole passes small pings, and is named by ping and tcp" {
    start_twin 2
    firewall 'ip saddr 10.0.0.1 meta length > 1200 drop'
    check 1 ping,tcp --duration 0.2
    assert_failures 'ping full-mtu null' 'tcp stream null'
    assert_error ping 'packets of the full MTU (1500 bytes) do not get through'
    assert_error tcp 'no byte arrived; small pings pass, but packets of the full MTU'
}

@test "a firewall that drops all but SSH is named, and no node is blamed" {
    start_twin 2 --real-iperf3
    firewall 'ct state established accept; tcp dport 22 accept; drop'
    check 3 ping,iperf3
    assert_only_blocked
    assert_error ping 'a firewall blocks ping'
    assert_error iperf3 'though its SSH port answers'
    assert_nothing_left
}

@test "a slow link is under --tcp-min-gbps, and its small MTU is named" {
    start_twin 2 --real-iperf3
    twin ssh --root node1 'tc qdisc add dev eth0 root tbf rate 20mbit burst 32k latency 50ms &&
                           ip route add 10.0.0.2 dev eth0 mtu 1000'
    check 1 iperf3,tcp --tcp-min-gbps 0.03 --duration 0.5
    assert_json '[.pairs[].measurements[] | select(.from == "node1" and .status == "fail"
                  and .gbps > 0 and .gbps < 0.03) | .check] | unique | join(" ")' 'iperf3 tcp'
    for name in iperf3 tcp; do
        assert_error "$name" 'the path carries 1000 bytes, where an interface has 1500'
    done
}

@test "without --duration, the short run of iperf3 is enough on a link that is steady" {
    start_twin 2
    campaign 0 "node1 node2" --checks iperf3
    assert_json '[.pairs[].measurements[].figures.elapsed_ms] | unique | join(" ")' 2000
}

@test "a cut rail fails ping, and one that shares its subnet does not take the blame" {
    start_twin 2
    for n in 1 2; do
        twin ssh --root "node$n" "ip address add 10.1.0.10$n/24 dev eth2 && ip address del 10.1.1.$n/24 dev eth2"
    done
    twin cut node2 mlx5_0
    check 1 ping --hca mlx5_0,mlx5_1
    assert_failures 'ping echo mlx5_0'
    assert_error ping 'packets from eth2 are routed through eth1'
}

@test "a program that is missing or broken is the fault of its node alone" {
    start_twin 2 --real-iperf3 --program rping --program ucmatose
    twin hide node2 ucmatose
    shadow node2 iperf3 'echo "libiperf.so.0: cannot open shared object file" >&2; exit 127'
    shadow node2 ping 'echo nonsense'
    check 1 ping,iperf3,rdmacm
    assert_json '[.findings[] | select(.severity == "fault") | "\(.kind) \(.node)"] | unique[]' 'tool node2'
    assert_says report.json 'has no ucmatose'
    assert_error iperf3 'libiperf.so.0'
    assert_error ping 'nonsense'
}

@test "an iperf3 server that is busy is tried again" {
    start_twin 2 --real-iperf3
    # shellcheck disable=SC2016 # It is for the node's shell.
    shadow node1 iperf3 'case "$*" in *--client*) if mkdir /tmp/was-busy; then
        echo "{\"end\": {}, \"error\": \"the server is busy running a test. try again later\"}"; exit
        fi; esac; exec /usr/bin/iperf3 "$@"'
    check 0 iperf3
    assert_json '[.pairs[].measurements[].status] | join(" ")' 'pass pass'
    twin ssh node1 test -d /tmp/was-busy
}

@test "tcp stands in where no node has iperf3" {
    start_twin 2
    twin hide node1 iperf3
    twin hide node2 iperf3
    campaign 0 "node1 node2" --hca mlx5_0 --min-ratio 0 --tcp-min-gbps 0 --duration 0.2
    assert_json '[.pairs[].measurements[] | select(.test == "stream") | "\(.check) \(.status)"] | join(", ")' \
        'tcp pass, tcp pass'
    assert_says report.json 'iperf3 is on no node'
}
