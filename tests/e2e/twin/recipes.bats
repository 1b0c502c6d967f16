#!/usr/bin/env bats
# The blocks of docs/recipes.md, as written. The nightly one needs Slurm, and is in slurm.bats.

load twin

QUICK=(--checks "links,rdma" --duration 0.3)

setup() {
    enter_sandbox
    printf 'node1\nnode2\n' | tee nodes.txt >pair.txt
}

@test "accept new nodes" {
    start_twin 2
    recipe 0 "Accept new nodes" 1 "${QUICK[@]}" --soak 2s --hca mlx5_0 --min-ratio 0
    assert_json '[.campaign.label, .nodes[].status]' '["acceptance","good","good"]'
    assert_json 'any(.pairs[0].measurements[]; .figures.intervals >= 1)' true
    assert_json 'any(.notes[]; startswith("no lasting load"))' false
    assert_says acceptance.html "tested 2 of 6 ports"
}

@test "find why a job is slow" {
    start_twin 3
    twin down node2 mlx5_1
    nodes='node[1-3]' recipe 0 "Find why a job is slow" 1 --checks links --duration 0.5
    assert_faults "port-down node2 mlx5_1"
    assert_json '.pairs' '[]'
}

@test "return one repaired node" {
    start_twin 3
    "$RAILCHECK" exclude add node3:mlx5_1 --reason "ticket 12"
    node=node3 hca=mlx5_1 partners='node[1-2]' \
        recipe 0 "Return one repaired node" 1 "${QUICK[@]}" --hca mlx5_1
    assert_json '[.nodes[] | [.id, .status, .partner]] | sort' \
        '[["node1","untested",true],["node2","untested",true],["node3","good",false]]'
    assert_says report.json "exclude clear node3:mlx5_1"
    expect_exit 0 "$RAILCHECK" exclude list --format json
    assert_json '.exclusions' '[]'
}

@test "validate an image: two guests that both lack a rail fail against a healthy run" {
    local heading="Validate an image on two instances, in CI"
    start_twin 4
    recipe 0 "$heading" 1 "${QUICK[@]}"
    rm "$RAILCHECK_DB"*
    printf 'node3\nnode4\n' >pair.txt
    twin down node3 mlx5_2
    twin down node4 mlx5_2
    recipe 1 "$heading" 2 "${QUICK[@]}" --wait-ready 1s --min-ratio 0
    assert_faults "mismatch node3 null" "mismatch node4 null" "not-ready node3 mlx5_2" \
        "not-ready node4 mlx5_2"
    assert_says results.xml "has 2 active rails, not 3"
}
