#!/usr/bin/env bats
# Nodes and orchestrators that fail, and what is left on the nodes afterwards.

load ../helpers

QUICK=(--checks rdma --hca mlx5_0 --duration 0.3)

setup() {
    enter_sandbox
}

teardown() {
    if [[ -n ${orchestrator:-} ]]; then
        kill -KILL "$orchestrator" 2>/dev/null || true
    fi
    lab mend
    lab ssh --root node1 'chmod 666 /dev/infiniband/uverbs*; if [ -e /tmp/ibstatus ]; then mv /tmp/ibstatus /usr/sbin; fi
        rm -rf /usr/local/bin/ucx_perftest /tmp/scanned'
}

has_rows() {
    [[ $(sqlite3 -readonly "$RAILCHECK_DB" "SELECT count(*) > 0 FROM $1" 2>/dev/null) == 1 ]]
}

is_clean() {
    [[ -z $(lab ssh --root "$1" 'pgrep -x railcheck-agent; find /tmp /var/tmp /dev/shm /home /run -xdev -name "*railcheck*" -user lab') ]]
}

has_no_server() {
    lab ssh "$1" "! ss -Hltn 'not sport = :22' | grep ."
}

@test "an unknown node and a refused key cost only their own results, and a rerun tries them again" {
    campaign 3 "node1 stranger@node3 node2 node4:2299" "${QUICK[@]}"
    assert_json '[.nodes[].status]' '["good","unreachable","good","unreachable"]'
    assert_json '[.findings[] | .kind] | unique' '["unreachable"]'
    assert_json '.findings[] | select(.node == "node3") | .message | test("stranger")' true
    assert_json '.findings[] | select(.node == "node4:2299") | .message | test("refused")' true
    await is_clean node1

    expect_exit 3 lab railcheck rerun --format json
    assert_json '[.nodes[].id]' '["node3","node4:2299"]'
}

@test "an agent that hangs is reported with its log, its partner is tested again, and it is removed" {
    start_campaign "node1 node2 node3" --checks rdma --hca mlx5_0 --duration 2 --connect-timeout 12
    await has_rows v_pairs
    # The newest of the two processes is the one that serves.
    # shellcheck disable=SC2016 # for the node's shell
    lab ssh node1 'kill -STOP "$(pgrep -n -x railcheck-agent)"'
    end_campaign 3
    assert_json '[.nodes[].status]' '["unreachable","good","good"]'
    assert_json '[.findings[] | [.kind, .node]]' '[["unreachable","node1"]]'
    assert_json '.findings[0] | [(.message | test("stopped answering")), (.evidence[0] | startswith("log: "))]' '[true,true]'
    assert_json '.pairs[0].status' unfinished
    await is_clean node1
}

@test "a killed orchestrator leaves nothing behind, keeps what it measured, and a rerun finishes" {
    start_campaign "node1 node2 node3 node4" --checks rdma --hca mlx5_0 --duration 2 --max-pairs 1
    await has_rows "v_pairs WHERE status = 'pass'"
    kill -KILL "$orchestrator"
    end_campaign 137
    for node in node1 node2 node3 node4; do
        await is_clean $node
    done
    assert_sql "SELECT status, finished IS NULL FROM v_campaigns" "incomplete|1"
    assert_sql "SELECT a, status FROM v_pairs" $'node1|pass\nnode3|unfinished'
    assert_sql "SELECT count(*) FROM v_measurements WHERE gbps > 0 AND test = 'read'" 2

    expect_exit 0 lab railcheck rerun --format json --duration 0.3 --max-pairs 2
    assert_json '[.pairs[] | "\(.a) \(.b)"] | join(", ")' "node3 node4, node1 node3, node2 node4"
}

@test "a connection that is reset in mid-test ends that node's agent and its server" {
    start_campaign "node1 node2" --checks iperf3 --duration 60 --connect-timeout 80
    # Once the server listens, every login but this one is reset.
    lab ssh --root node2 timeout 90 sh >server.txt <<'END'
until ss -Hltn 'not sport = :22' | grep .; do sleep 0.2; done
set -- $SSH_CLIENT
ss -K state established "sport = :22 and not dport = :$2" >/dev/null
END
    assert_says server.txt " 198.19.0.2%eth0:"
    end_campaign 3
    assert_json '[.nodes[].status]' '["untested","unreachable"]'
    assert_json '[.findings[] | [.kind, .node, (.message | test("connection lost"))]]' '[["unreachable","node2",true]]'
    await has_no_server node2
    await is_clean node2
    await is_clean node1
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
    has_no_server node2
}

@test "SIGTERM ends a campaign as incomplete, with its report" {
    start_campaign "node1 node2" --checks rdma --duration 60
    await has_rows v_pairs
    kill -TERM "$orchestrator"
    end_campaign 143
    assert_json '[.campaign.status, .pairs[0].status, .nodes[].status]' '["incomplete","unfinished","untested","untested"]'
    await is_clean node1
}

@test "an attempt that outlasts --timeout is unfinished, and nobody is blamed" {
    campaign 3 "node1 node2" --checks rdma --duration 60 --timeout 2
    assert_json '[.pairs[] | [.status, .reason]]' '[["unfinished","not done within --timeout (2 s)"]]'
    assert_json '.findings' '[]'
    await is_clean node2
}

@test "an HCA that verbs cannot open is dropped, and a tool that one node lacks is a finding" {
    lab ssh --root node1 'chmod 600 /dev/infiniband/uverbs1 && mv /usr/sbin/ibstatus /tmp'
    campaign 1 "node1 node2" --duration 0.3
    assert_json '[.findings[] | select(.severity == "fault") | .node] | unique' '["node1"]'
    assert_json '[.findings[] | select(.kind == "not-ready") | .hca]' '["mlx5_1"]'
    assert_json 'any(.findings[]; .kind == "tool" and .message == "has no ibstatus")' true
    assert_json '.pairs[0].attempts[0].rails' '["mlx5_0","mlx5_2"]'
    assert_json '[.nodes[1].hcas[].status]' '["good","untested","good"]'
}
