#!/usr/bin/env bats
# New nodes: what comes late or never, and addresses that would mislead a test.

load twin

allow_sudo() {
    twin file "$1" /etc/sudoers $'user ALL=(ALL) NOPASSWD: ALL\n'
}

runs_agent() {
    [[ -n $(processes "$1" railcheck-agent) ]]
}

@test "an address that never comes is not-ready, and one that comes late passes" {
    start_twin 2
    twin no-address node2 mlx5_1
    campaign 1 "node1 node2" --checks links --wait-ready 1s
    assert_faults "not-ready node2 mlx5_1"
    assert_json '.nodes[1].hcas[1].status' untested
    assert_json '.findings[0].evidence | any(test("^parts of node2: PCI 0000:28:00.0, GUID"))' true

    start_campaign "node1 node2" --checks links,rdma --hca mlx5_1 --duration 0.3 --wait-ready 5m
    await runs_agent node2
    sleep 1
    twin mend
    end_campaign 0
    assert_json '[.nodes[].hcas[1].status]' '["good","good"]'
}

@test "rails in one subnet with default ARP settings warn, and the advice mends that" {
    start_twin 2
    twin ssh --root node2 'ip address add 10.1.0.102/24 dev eth2 &&
                           sysctl -qw net.ipv4.conf.{all,eth1,eth2,eth3}.arp_{ignore,announce}=0'
    campaign 0 "node1 node2" --checks links
    assert_json '.findings[] | "\(.severity) \(.kind) \(.node)"' "warning mismatch node2"

    twin ssh --root node2 "$(jq -r '.findings[0].advice' report.json)"
    campaign 0 "node1 node2" --checks links
    assert_json .findings '[]'
}

@test "a duplicate address, and a port that the real supplicant has not let in, are not-ready" {
    [[ -x /usr/sbin/wpa_supplicant ]] || skip "wpasupplicant is not installed"
    start_twin 2 --program sudo --program wpa_cli
    allow_sudo node2
    twin ssh --root node2 'ip address add 10.1.0.1/24 dev eth1
                  printf "ctrl_interface=/var/run/wpa_supplicant\nap_scan=0\nnetwork={\nkey_mgmt=IEEE8021X\neap=MD5\n}\n" >/tmp/wpa.conf
                  wpa_supplicant -B -Dwired -ieth3 -c/tmp/wpa.conf && wpa_cli -i eth3 logoff'
    campaign 1 "node1 node2" --checks links
    assert_faults "not-ready node1 mlx5_0" "not-ready node2 mlx5_0" "not-ready node2 mlx5_2"
    assert_json '.findings[] | select(.hca == "mlx5_2") | .message' "is not authenticated by 802.1X"
}

node2_hears_node1() {
    [[ $(twin ssh --root node2 'lldpcli show neighbors') == *node1* ]]
}

# The twin's switches speak no LLDP, so node1 plays one, with frames that a bridge passes on.
@test "the real lldpd names a port's switch" {
    [[ -r /usr/sbin/lldpcli ]] || skip "lldpd is not installed, or lldpcli is not for this user"
    start_twin 2 --program sudo --program lldpcli
    # lldpcli runs as its owner, who must be the daemon's user.
    local start='grep -q _lldpd /etc/passwd || stat -c "_lldpd:*:%u:199::/:" /usr/sbin/lldpcli >>/etc/passwd
                 grep -q _lldpd /etc/group || echo _lldpd:x:199: >>/etc/group
                 printf "configure lldp %s\n" "agent-type nearest-customer-bridge" "tx-interval 1" \
                     "tx-hold 100" >/tmp/lldpd.conf; lldpd -k -I eth2 -O /tmp/lldpd.conf'
    allow_sudo node2
    twin ssh --root node2 "$start"
    twin ssh --root node1 "$start"
    await node2_hears_node1
    campaign 0 "node1 node2" --checks links
    assert_sql "SELECT facts ->> '$.hcas[1].ports[0].switch_name', facts ->> '$.hcas[1].ports[0].switch_port'
                FROM v_nodes WHERE id = 'node2'" "node1|eth2"
}
