#!/usr/bin/env bats
# Secondary VNICs and launched nodes, through the provider `lab`, with NICs really plugged in.

load ../helpers

setup() {
    enter_sandbox
}

teardown() {
    [[ -z ${orchestrator:-} ]] || kill -KILL "$orchestrator" 2>/dev/null || true
    lab railcheck cleanup
    for node in 1 2; do
        provider detach "instance$node" subnet-a
    done
}

# provider VERB ID SUBNET: acts as another user of the cloud.
provider() {
    jq -n --arg id "$2" --arg subnet "$3" '{campaign: "stranger", options: {}, $id, $subnet, vnic: "vnic\($id[8:]).\($subnet)"}' |
        "$ROOT/orchestrator/provision/providers/lab" "$1" >/dev/null
}

# All that a campaign may change on node1.
state() {
    lab ssh --root node1 'ip -4 -o address; ip -o link | sed "s/qdisc [a-z_]*//"; ip rule; ip -4 route show table all
        ls -d /run/railcheck* /tmp/railcheck* 2>/dev/null; pgrep railcheck-vnic; true'
}

is_as_in() {
    state | diff "$1" -
}

# vnic_campaign STATUS SUBNET OPTION...
vnic_campaign() {
    campaign "$1" "instance1 instance2" --provider lab --secondary-vnic "$2" "${@:3}"
}

start_long_campaign() {
    env --default-signal=INT "$ROOT/tests/lab/lab" railcheck run "$@" --provider lab \
        --secondary-vnic subnet-a --checks iperf3 --duration 250 --format json >report.json 2>errors.txt 3>&- &
    orchestrator=$!
    await grep -q "^round 1" errors.txt
}

# stop_campaign SIGNAL
stop_campaign() {
    local status=0
    kill -s "$1" "$orchestrator"
    wait "$orchestrator" || status=$?
    orchestrator=
    ((status == 128 + $(kill -l "$1")))
}

@test "a kept VLAN carries ping and iperf3, a second run changes nothing, and cleanup removes it all" {
    state >before.txt
    vnic_campaign 0 subnet-vlan --checks ping,iperf3 --keep
    assert_json '[.pairs[0].measurements[] | select(.check == "iperf3") | [.from_address, .gbps > 0]] | sort' \
        '[["198.18.101.1/24",true],["198.18.101.2/24",true]]'
    assert_json '[.pairs[0].measurements[] | select(.test == "full-mtu" and .from_address == "198.18.101.1/24")
        | [.status, .figures.size_bytes]]' '[["pass",4200]]'
    state >kept.txt
    grep -E '^[0-9]+: vnic[0-9]+\.101@eth[0-9]+: .* mtu 4200 ' kept.txt
    assert_says kept.txt "from 198.18.101.1 lookup 7200"
    assert_says kept.txt "default via 198.18.101.254"
    # The main table is as it was.
    diff <(grep -E '^(default|[0-9.]+/)' before.txt) <(grep -E '^(default|[0-9.]+/)' kept.txt | grep -v "table 7200")
    lab ssh --root node1 'grep "set the address" /tmp/railcheck-*/agent.log && /tmp/railcheck-*/railcheck-agent --version'

    # With nothing to change, it takes no privilege.
    vnic_campaign 0 subnet-vlan --checks ping --provider-option user=lab
    is_as_in kept.txt

    expect_exit 0 lab railcheck cleanup --format json
    assert_json '[.leftovers[] | "\(.campaign) \(.kind) \(.status)"] | unique' '["1 setup removed","1 vnic removed"]'
    is_as_in before.txt
}

@test "a VNIC that was found is left as it was, without sudo and after kill -9" {
    provider attach instance1 subnet-a
    await lab ssh node1 'grep -q 52:54:00:02:64:01 /sys/class/net/*/address'
    state >before.txt
    vnic_campaign 3 subnet-a --checks ping --provider-option user=lab
    assert_json '[.nodes[].status]' '["untested","untested"]'
    assert_json '[.findings[] | [.kind, (.message | test("takes root.*sudo"))]]' '[["provision",true],["provision",true]]'

    start_long_campaign -w instance1,instance2
    state | grep "inet 198.18.100.1/24"
    stop_campaign KILL
    await is_as_in before.txt
    expect_exit 0 lab railcheck cleanup --format json
    assert_json '[.leftovers[] | "\(.kind) \(.node) \(.status)"]' '["vnic instance2 removed"]'
    is_as_in before.txt
}

@test "SIGINT detaches the VNICs of launched nodes and releases them" {
    state >before.txt
    start_long_campaign --launch 2
    [[ $(ls "$(lab dir)/run/tags/leases") == $'instance1\ninstance2' ]]
    stop_campaign INT
    assert_json '[.campaign.status, .nodes[].id]' '["incomplete","instance1","instance2"]'
    is_as_in before.txt
    [[ -z $(find "$(lab dir)/run/tags" -mindepth 2) ]]
}
