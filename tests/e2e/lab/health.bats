#!/usr/bin/env bats
# New nodes: what comes late or never, and addresses that would mislead a test.

load ../helpers

# shellcheck disable=SC2016 # The node expands it.
STOP_LLDPD='kill "$(cat /run/lldpd.pid)"'

setup() {
    enter_sandbox
}

teardown() {
    lab ssh --root node2 'if [ -e /tmp/undo ]; then sh /tmp/undo; rm /tmp/undo; fi'
    if [[ -n ${lldp_started:-} ]]; then
        lab ssh --root node1 "$STOP_LLDPD"
    fi
}

# change_node2 COMMANDS UNDO: the teardown runs UNDO, unless the test has.
change_node2() {
    lab ssh --root node2 "cat >/tmp/undo; $1" <<<"$2"
}

# An interface that loses its last address also loses its permanent neighbours.
remove_address() {
    change_node2 'ip neighbour show dev eth2 nud permanent >/tmp/neighbours; ip address del 198.18.1.2/24 dev eth2' \
        'ip address add 198.18.1.2/24 dev eth2
         sed "s/^/neighbour replace dev eth2 /; s/PERMANENT/nud permanent/" /tmp/neighbours | ip -batch -'
}

@test "an address that never comes is not-ready, and one that comes late passes" {
    remove_address
    campaign 1 "node1 node2" --checks links --wait-ready 1s
    assert_faults "not-ready node2 mlx5_1"
    assert_json '.nodes[1].hcas[1].status' untested
    assert_json '.findings[0].evidence | any(test("^parts of node2: GUID"))' true

    lab ssh --root node2 'timeout 200 sh -c "until pgrep -x railcheck-agent; do sleep 0.5; done"
                          sleep 1; sh /tmp/undo; rm /tmp/undo' 3>&- &
    campaign 0 "node1 node2" --checks links,rdma --hca mlx5_1 --duration 0.3 --wait-ready 5m
    wait $!
    assert_json '[.nodes[].hcas[1].status]' '["good","good"]'
}

@test "rails in one subnet with default ARP settings warn, and the advice mends that" {
    change_node2 'ip address add 198.18.0.102/24 dev eth2' \
        'ip address del 198.18.0.102/24 dev eth2
         sysctl -qw net.ipv4.conf.all.arp_ignore=0 net.ipv4.conf.all.arp_announce=0'
    campaign 0 "node1 node2" --checks links
    assert_json '.findings[] | "\(.severity) \(.kind) \(.node)"' "warning mismatch node2"

    lab ssh --root node2 "$(jq -r '.findings[0].advice' report.json)"
    campaign 0 "node1 node2" --checks links
    assert_json .findings '[]'
}

@test "a duplicate address, and a port that the real supplicant has not let in, are not-ready" {
    [[ -x /usr/sbin/wpa_supplicant ]] || skip "wpasupplicant is not installed"
    change_node2 'ip address add 198.18.0.1/24 dev eth1
                  printf "ctrl_interface=/var/run/wpa_supplicant\nap_scan=0\nnetwork={\nkey_mgmt=IEEE8021X\neap=MD5\n}\n" >/tmp/wpa.conf
                  wpa_supplicant -B -Dwired -ieth3 -c/tmp/wpa.conf && wpa_cli -i eth3 logoff' \
        'ip address del 198.18.0.1/24 dev eth1; wpa_cli -i eth3 terminate'
    campaign 1 "node1 opc@node2" --checks links
    assert_faults "not-ready node1 mlx5_0" "not-ready node2 mlx5_0" "not-ready node2 mlx5_2"
    assert_json '.findings[] | select(.hca == "mlx5_2") | .message' "is not authenticated by 802.1X"
}

node2_hears_node1() {
    [[ $(lab ssh --root node2 'lldpcli show neighbors') == *node1* ]]
}

# The lab's switches speak no LLDP, so node1 plays one, with frames that a bridge passes on.
@test "the real lldpd names a port's switch" {
    [[ -r /usr/sbin/lldpcli ]] || skip "lldpd is not installed, or lldpcli is not for this user"
    # lldpcli runs as its owner, who must be the daemon's user.
    local start='grep -q _lldpd /etc/passwd || stat -c "_lldpd:*:%u:199::/:" /usr/sbin/lldpcli >>/etc/passwd
                 grep -q _lldpd /etc/group || echo _lldpd:x:199: >>/etc/group
                 printf "configure lldp %s\n" "agent-type nearest-customer-bridge" "tx-interval 1" \
                     "tx-hold 100" >/tmp/lldpd.conf; lldpd -k -I eth2 -O /tmp/lldpd.conf'
    change_node2 "$start" "$STOP_LLDPD"
    lldp_started=1
    lab ssh --root node1 "$start"
    await node2_hears_node1
    campaign 0 "node1 opc@node2" --checks links
    assert_sql "SELECT facts ->> '$.hcas[1].ports[0].switch_name', facts ->> '$.hcas[1].ports[0].switch_port'
                FROM v_nodes WHERE id = 'node2'" "node1|eth2"
}
