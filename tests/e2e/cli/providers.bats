#!/usr/bin/env bats
# Campaigns with a provider that misbehaves, or that outlives them. The nodes refuse every login.
# shellcheck disable=SC2016 # The hooks are for the provider's shell.

load ../helpers

setup() {
    enter_sandbox
    mkdir cloud
    OPTIONS=(--provider "$BATS_TEST_DIRNAME/cloud" --provider-option "cloud=$PWD/cloud" -F none --format json
        --boot-timeout 0)
}

teardown() {
    [[ -z ${orchestrator:-} ]] || kill -KILL "$orchestrator" 2>/dev/null || true
}

# cloud_run STATUS OPTION...
cloud_run() {
    expect_exit "$1" railcheck run "${OPTIONS[@]}" "${@:2}"
}

cleanup() {
    expect_exit "$1" railcheck cleanup --format json "${@:2}"
}

# hook VERB.WHEN CODE
hook() {
    echo "$2" >"cloud/$1"
}

# assert_cloud "NAME...": the VNICs and leases that exist; a lease goes by `lease` alone.
assert_cloud() {
    local got
    got=$(find cloud -name 'vnic-*' -printf '%f\n' -o -name 'lease-*' -printf 'lease\n' | sort | xargs)
    [[ $got == "$1" ]] || { echo "the cloud has '$got', not '$1'" && cat cloud/calls && return 1; }
}

# assert_provision NODE TEXT: it has one such finding, which says so.
assert_provision() {
    assert_json "[.findings[] | select(.kind == \"provision\" and .node == $1) | tostring | contains(\"$2\")]" '[true]'
}

start_run() {
    # A shell starts a background job with SIGINT ignored.
    env --default-signal=INT railcheck run "${OPTIONS[@]}" "$@" >run.json 2>run.txt 3>&- &
    orchestrator=$!
}

end_run() {
    local status=0
    wait "$orchestrator" || status=$?
    orchestrator=
    ((status == $1)) || { echo "exit status $status, not $1" && cat run.txt && return 1; }
    mv run.json report.json
}

@test "IDs become nodes in one call, a cluster its members, and a bad ID costs only itself" {
    cloud_run 3 -w vm1,pool,nobody,vm2 -x host8,vm3,typo -w vm3
    assert_says errors.txt "-x names what is not among the nodes: typo"
    assert_json '[.nodes[] | "\(.id) \(.status)"] | join(", ")' \
        "vm1 unreachable, vm7 unreachable, nobody untested, vm2 unreachable"
    assert_provision '"nobody"' "no such instance"
    assert_sql "SELECT host FROM nodes WHERE name = 'vm7'" 127.0.0.7
    [[ $(<cloud/calls) == resolve ]]
}

@test "a node's image ID is its provider's, also for one that was launched" {
    cat >cloud/resolve.after <<'END'
reply=$(jq '.nodes[0].image = "projects/p/global/images/linux-2" | .nodes[1].image = {}' <<<"$reply")
END
    cp cloud/resolve.after cloud/launch.after
    cloud_run 3 -w vm1,vm2
    assert_json '[.nodes[] | [.status, .image.id]]' \
        '[["unreachable","projects/p/global/images/linux-2"],["unreachable",null]]'
    cloud_run 3 --launch 2
    assert_sql "SELECT id FROM v_nodes WHERE image_id LIKE '%/linux-2'" $'vm1\nvm11'
}

@test "bad usage calls no provider and stores nothing" {
    cloud_run 2 --launch 2 -i no-such-key
    cloud_run 2 --launch 2 --shape no-such-shape
    cloud_run 2 -w vm1 --provider-option novalue
    assert_says errors.txt "not KEY=VALUE"
    expect_exit 2 railcheck run -w 127.0.0.1:1 --secondary-vnic blue
    assert_says errors.txt "--secondary-vnic needs a provider"
    expect_exit 2 railcheck run --launch 2
    expect_exit 2 railcheck run -w vm1 --provider nonesuch
    assert_says errors.txt "as in ./nonesuch"
    expect_exit 2 railcheck run -w vm1 --provider "$BATS_TEST_FILENAME/.."
    [[ ! -e cloud/calls && ! -e $RAILCHECK_DB ]]
}

@test "a dry run resolves, and changes and stores nothing" {
    cloud_run 0 -w vm1 --launch 2 --secondary-vnic blue --dry-run
    assert_json '[.nodes[] | [.id, .address, .plan]]' '[["vm1","127.0.0.1","test"]]'
    assert_json '[.steps[].step] | join(", ")' "launch, attach, log in, configure, check, detach, release"
    cloud_run 3 -w vm1,nobody --dry-run
    expect_exit 0 railcheck run -w 127.0.0.1:1 --dry-run -F none
    assert_says report.json "to 1 node"
    [[ $(sort -u cloud/calls) == resolve && ! -e $RAILCHECK_DB ]]
}

@test "each way for attach to go wrong costs one node, and what it made is detached" {
    echo stranger >cloud/vnic-vm2
    hook attach.after 'case $id in
        vm3) echo "limit reached" >/dev/stderr; exit 1 ;;
        vm4) reply="<html>" ;;
        vm5) yes ;;
        vm6) reply=${reply/198.18.1.6/\$(reboot)} ;;
        vm7) reply=${reply/created/made} ;;
        vm8) kill -KILL $$ ;;
        esac'
    cloud_run 3 -w 'vm[1-8]' --secondary-vnic blue
    assert_json '[.nodes[] | select(.status == "unreachable") | .id]' '["vm1","vm2"]'
    assert_provision '"vm3"' "cloud attach failed: limit reached"
    assert_provision '"vm4"' "not a JSON object"
    assert_provision '"vm5"' "more than 1 MiB"
    assert_provision '"vm6"' "not an address"
    assert_provision '"vm7"' "neither true nor false"
    assert_provision '"vm8"' "killed by signal 9"
    assert_cloud vnic-vm2
    run ! grep -x "detach vm2" cloud/calls
    cleanup 0
    assert_json .leftovers '[]'
}

@test "a call that hangs is killed with its children, though it ignores SIGTERM" {
    hook resolve.before 'trap "" TERM; sleep 600 & echo $! >sleeper; wait'
    cloud_run 3 -w vm1,vm2 --provider-timeout 2
    assert_provision '"vm2"' "not done within --provider-timeout (2 s)"
    await eval '! grep -qs sleep "/proc/$(<cloud/sleeper)/cmdline"'
}

@test "calls run side by side, up to the limit" {
    hook attach.before 'touch "in-$id"; set -- in-*; echo $# >>crowds
        until [[ $(wc -l <crowds) -ge 3 ]]; do sleep 0.05; done; rm "in-$id"'
    cloud_run 3 -w 'vm[1-6]' --secondary-vnic blue --provider-fanout 3 --provider-timeout 60
    assert_json '[.findings[].kind] | unique' '["unreachable"]'
    [[ $(sort -n cloud/crowds | tail -n 1) == 3 ]]
}

@test "after kill -9 before or after the work of any verb, cleanup leaves only what was found" {
    echo stranger >cloud/vnic-vm1
    for point in {resolve,launch,attach,detach,release}.{before,after}; do
        echo "at $point"
        hook "$point" 'kill -KILL $PPID; sleep 600'
        cloud_run 137 -w vm1 --launch 1 --secondary-vnic blue
        rm "cloud/$point"
        cleanup 0
        assert_cloud vnic-vm1
    done
    cleanup 0
    assert_json '[.leftovers[].status] | unique' '["unlisted"]'
    sqlite3 "$RAILCHECK_DB" "UPDATE campaigns SET started = started - 7200"
    cleanup 0
    assert_json .leftovers '[]'
    assert_sql "SELECT count(*), sum(settled) FROM provisions" "8|8"
}

@test "cleanup can itself be killed, refused and repeated" {
    cloud_run 3 --launch 2 --secondary-vnic blue --keep
    assert_says errors.txt "railcheck cleanup 1"
    cleanup 0 --dry-run
    assert_json '[.leftovers[] | select(.kind != "setup") | "\(.kind) \(.status)"] | sort | join(", ")' \
        "lease pending, vnic pending, vnic pending"
    hook list.after 'kill -KILL $PPID; sleep 600'
    cleanup 137
    assert_cloud "lease vnic-vm11 vnic-vm12"
    rm cloud/list.after
    hook detach.before '[[ $id != vm12 ]] || { echo throttled >&2; exit 1; }'
    cleanup 3 1
    assert_json '[.leftovers[] | select(.status == "failed") | [.node, .detail]]' '[["vm12","cloud detach failed: throttled"]]'
    assert_cloud vnic-vm12
    rm cloud/detach.before
    expect_exit 0 railcheck cleanup --format csv
    assert_says report.json "1,vnic,vm12,removed,vnic-vm12,"
    assert_cloud ""
    cleanup 2 9
}

@test "what cannot be undone is a finding, and stays on the books until it is forced off" {
    hook release.before 'exit 1'
    cloud_run 3 --launch 1 --force
    assert_provision null "the launched nodes: cloud release failed with status 1"
    cleanup 3
    cleanup 0 --force
    assert_json '[.leftovers[].status]' '["forgotten"]'
    cleanup 0
    assert_json .leftovers '[]'
}

@test "a provider's warning fails the campaign under --fail-on warning" {
    hook launch.after 'echo "out of capacity" >&2; exit 1'
    cloud_run 1 --launch 2 --fail-on warning
    assert_json .campaign.status fail
}

@test "what a provider could not look at stays in doubt, and what it never made does not" {
    hook attach.before 'echo "no answer" >&2; exit 1'
    hook list.after 'reply=$(jq ".unseen.vm1 = \"not permitted\"" <<<"$reply")'
    cloud_run 3 -w vm1,vm2 --secondary-vnic blue
    cleanup 3
    assert_json '[.leftovers[] | "\(.node) \(.status) \(.detail)"]' '["vm1 failed not permitted"]'
    rm cloud/list.after
    cleanup 0 --force
    hook launch.before 'echo "no such image" >&2; echo "{\"made\": false}"; exit 1'
    hook list.before 'exit 1'
    cloud_run 3 --launch 2
    assert_says report.json "no such image"
    cleanup 0
    assert_json .leftovers '[]'
}

@test "launched nodes are waited for, and neither listed nor reused ones" {
    local waited='[.findings[] | select(.kind == "unreachable") | [.node, (.message | test("1 s after its launch"))]] | sort'
    cloud_run 3 -w vm1 --launch 1 --boot-timeout 1
    assert_json "$waited" '[["vm1",false],["vm11",true]]'
    hook launch.after 'reply=$(jq ".reused = true" <<<"$reply")'
    cloud_run 3 -w vm1 --launch 1 --boot-timeout 1
    assert_json "$waited" '[["vm1",false],["vm11",false]]'
}

@test "a launch that fails or falls short is released, and its campaign is incomplete" {
    hook launch.after 'echo "out of capacity" >&2; exit 1'
    cloud_run 3 --launch 2
    assert_provision null "out of capacity"
    railcheck report >report.txt
    assert_says report.txt "provider  no nodes were launched"
    run ! grep rerun report.txt
    assert_cloud ""
    hook launch.after 'reply=$(jq "del(.nodes[0])" <<<"$reply")'
    cloud_run 3 --launch 2
    assert_provision null "gave 1 nodes, not 2"
    assert_cloud ""
}

@test "cleanup leaves a running campaign alone, and a signal undoes it" {
    hook attach.after '[[ $id != vm12 ]] || { touch waiting; until [[ -e go ]]; do sleep 0.05; done; }'
    for signal in INT TERM; do
        rm -f cloud/waiting cloud/go
        start_run --launch 3 --secondary-vnic blue --provider-fanout 1
        await test -e cloud/waiting
        cleanup 0
        assert_json '[.leftovers[].status]' '["running"]'
        cleanup 3 "$(jq '.leftovers[0].campaign' report.json)"
        assert_cloud "lease vnic-vm11 vnic-vm12"
        kill -s $signal "$orchestrator"
        touch cloud/go
        end_run $((128 + $(kill -l $signal)))
        assert_json '[.campaign.status, .campaign.finished != null, .notes[0]]' \
            "[\"incomplete\",true,\"the campaign was stopped by SIG$signal\"]"
        assert_cloud ""
    done
    run ! grep vm13 cloud/calls
}

@test "a VNIC that shows only after its call was cut off is found by the next cleanup" {
    hook attach.before 'echo "$tag" >late; kill -TERM $$'
    cloud_run 3 -w vm1 --secondary-vnic blue --checks rdma
    assert_says errors.txt "something may be left"
    assert_says report.json "no packet crossed the secondary VNICs"
    mv cloud/late cloud/vnic-vm1
    cleanup 0
    assert_cloud ""
}

@test "nodes that show only after the first cleanup are released by the second" {
    hook launch.before 'echo "$tag" >late; kill -KILL $PPID; sleep 600'
    cloud_run 137 --launch 1
    cleanup 0
    assert_json '[.leftovers[] | "\(.kind) \(.status)"]' '["lease unlisted"]'
    mv cloud/late cloud/lease-late
    cleanup 0
    assert_json '[.leftovers[] | "\(.kind) \(.status)"]' '["lease removed"]'
    assert_cloud ""
}

@test "releasing the launched nodes does not give up what is kept on a listed one" {
    cloud_run 3 -w vm1 --launch 1 --keep
    sqlite3 "$RAILCHECK_DB" "UPDATE nodes SET address = host" # as if both had been reached
    cleanup 3
    assert_json '[.leftovers[] | "\(.node) \(.status)"] | sort' '["null removed","vm1 failed","vm11 skipped"]'
    cleanup 3
    assert_json '[.leftovers[] | "\(.node) \(.status)"]' '["vm1 failed"]'
}

@test "a rerun resolves again, also a cluster that failed, and attaches again" {
    hook resolve.after 'reply=$(jq ".nodes |= .[:1] + [{id: \"pool\", error: \"throttled\"}]" <<<"$reply")'
    cloud_run 3 -w vm1,pool -x vm8 --secondary-vnic blue
    hook resolve.after 'reply=${reply/127.0.0.1/127.0.0.99}'
    expect_exit 3 railcheck rerun --format json
    assert_sql "SELECT name, host FROM nodes WHERE campaign = 2" $'vm1|127.0.0.99\nvm7|127.0.0.7'
    [[ $(grep -c "^detach" cloud/calls) == 3 ]]
    assert_cloud ""
}

@test "launched nodes can be rerun for as long as they are kept" {
    cloud_run 3 --launch 2 --keep
    expect_exit 3 railcheck rerun --format json
    assert_json '[.nodes[].id]' '["vm11","vm12"]'
    assert_cloud lease
    cleanup 0
    assert_cloud ""
    expect_exit 2 railcheck rerun
    assert_says errors.txt "have been released"
    [[ $(xargs <cloud/calls) == "launch list release" ]]
}

@test "a rerun resolves a new partner, and attaches nothing to a node that it leaves out" {
    cloud_run 3 -w vm1,vm2 --secondary-vnic subnet
    rm cloud/calls
    expect_exit 3 railcheck rerun -x host2 --partners vm5 --format json
    assert_json '[.nodes[] | "\(.id) \(.name) \(.partner)"]' '["vm1 host1 false","vm5 host5 true"]'
    [[ $(grep attach cloud/calls | sort | xargs) == "attach vm1 attach vm5" ]]
    assert_cloud ""
}

@test "the oci provider writes nothing into the installation" {
    local providers=${RAILCHECK%/*}/../libexec/railcheck/providers
    mkdir installed
    cp -RL "$providers"/oci* installed
    find installed -name __pycache__ -prune -exec rm -r {} +
    run -0 env -u PYTHONDONTWRITEBYTECODE installed/oci resolve <<<'{"ids": []}'
    [[ -z $(find installed -name __pycache__) ]]
}
