#!/usr/bin/env bats
# Nodes and orchestrators that fail, and what is left on the nodes afterwards.

load twin

QUICK=(--checks rdma --hca mlx5_0 --duration 0.3)

has_rows() {
    [[ $(sqlite3 -readonly "$RAILCHECK_DB" "SELECT count(*) > 0 FROM $1" 2>/dev/null) == 1 ]]
}

is_clean() {
    local left
    left=$(processes "$1" railcheck-agent &&
        twin ssh --root "$1" 'find /tmp /var/tmp /dev/shm /home /run -xdev -name "*railcheck*" -user user') &&
        [[ -z $left ]]
}

has_no_server() {
    twin ssh "$1" "! ss -Hltn 'not sport = :22' | grep ."
}

@test "an unknown node and a refused key cost only their own results, and a rerun tries them again" {
    start_twin 4
    campaign 3 "node1 stranger@node3 node2 node4:2299" "${QUICK[@]}"
    assert_json '[.nodes[].status]' '["good","unreachable","good","unreachable"]'
    assert_json '[.findings[] | .kind] | unique' '["unreachable"]'
    assert_json '.findings[] | select(.node == "node3") | .message | test("stranger")' true
    assert_json '.findings[] | select(.node == "node4:2299") | .message | test("refused")' true
    await is_clean node1

    expect_exit 3 twin railcheck rerun --format json
    assert_json '[.nodes[].id]' '["node3","node4:2299"]'
}

@test "an agent that hangs is reported with its log, its partner is tested again, and it is removed" {
    start_twin 3 --real-time
    start_campaign "node1 node2 node3" --checks rdma --hca mlx5_0 --duration 2 --connect-timeout 12
    await has_rows v_pairs
    # The newest of the two processes is the one that serves.
    twin ssh node1 kill -STOP "$(processes node1 railcheck-agent -n)"
    end_campaign 3
    assert_json '[.nodes[].status]' '["unreachable","good","good"]'
    assert_json '[.findings[] | [.kind, .node]]' '[["unreachable","node1"]]'
    assert_json '.findings[0] | [(.message | test("stopped answering")), (.evidence[0] | startswith("log: "))]' '[true,true]'
    assert_json '.pairs[0].status' unfinished
    await is_clean node1
}

@test "a killed orchestrator leaves nothing behind, keeps what it measured, and a rerun finishes" {
    start_twin 4 --real-time
    start_campaign "node1 node2 node3 node4" --checks rdma --hca mlx5_0 --duration 2 --max-pairs 1
    await has_rows "v_pairs WHERE status = 'pass'"
    signal_campaign KILL
    end_campaign 137
    for node in node1 node2 node3 node4; do
        await is_clean $node
    done
    assert_sql "SELECT status, finished IS NULL FROM v_campaigns" "incomplete|1"
    assert_sql "SELECT a, status FROM v_pairs" $'node1|pass\nnode3|unfinished'
    assert_sql "SELECT count(*) FROM v_measurements WHERE gbps > 0 AND test = 'read'" 2

    expect_exit 0 twin railcheck rerun --format json --duration 0.3 --max-pairs 2
    assert_json '[.pairs[] | "\(.a) \(.b)"] | join(", ")' "node3 node4, node1 node3, node2 node4"
}

@test "a connection that is reset in mid-test ends that node's agent and its server" {
    start_twin 2 --real-iperf3
    start_campaign "node1 node2" --checks iperf3 --duration 60 --connect-timeout 80
    # Once the server listens, every login but this one is reset.
    twin ssh --root node2 timeout 90 sh >server.txt <<'END'
until ss -Hltn 'not sport = :22' | grep .; do sleep 0.2; done
set -- $SSH_CLIENT
ss -K state established "sport = :22 and not dport = :$2" >/dev/null
END
    assert_says server.txt " 10.0.0.2%eth0:"
    end_campaign 3
    assert_json '[.nodes[].status]' '["untested","unreachable"]'
    assert_json '[.findings[] | [.kind, .node, (.message | test("connection lost"))]]' '[["unreachable","node2",true]]'
    await has_no_server node2
    await is_clean node2
    await is_clean node1
}

@test "SIGTERM ends a campaign as incomplete, with its report" {
    start_twin 2 --real-time
    start_campaign "node1 node2" --checks rdma --duration 60
    await has_rows v_pairs
    signal_campaign TERM
    end_campaign 143
    assert_json '[.campaign.status, .pairs[0].status, .nodes[].status]' '["incomplete","unfinished","untested","untested"]'
    await is_clean node1
}

@test "an attempt that outlasts --timeout is unfinished, and nobody is blamed" {
    start_twin 2 --real-time
    campaign 3 "node1 node2" --checks rdma --duration 60 --timeout 2
    assert_json '[.pairs[] | [.status, .reason]]' '[["unfinished","not done within --timeout (2 s)"]]'
    assert_json '.findings' '[]'
    await is_clean node2
}

@test "an HCA that verbs cannot open is dropped, and a tool that one node lacks is a finding" {
    start_twin 2 --program ibstatus
    twin ssh --root node1 'chmod 600 /dev/infiniband/uverbs1 && rm /usr/sbin/ibstatus'
    campaign 1 "node1 node2" --duration 0.3
    assert_json '[.findings[] | select(.severity == "fault") | .node] | unique' '["node1"]'
    assert_json '[.findings[] | select(.kind == "not-ready") | .hca]' '["mlx5_1"]'
    assert_json 'any(.findings[]; .kind == "tool" and .message == "has no ibstatus")' true
    assert_json '.pairs[0].attempts[0].rails' '["mlx5_0","mlx5_2"]'
    assert_json '[.nodes[1].hcas[].status]' '["good","untested","good"]'
}
