#!/usr/bin/env bats
# --via kubectl, with a scripted kubectl, and with the real one against tests/kube/apiserver. The
# pods are the nodes of tests/slurm/cluster, for their networks and boot ids.

load ../helpers

PING=(--via kubectl --checks ping --format json)

setup_file() {
    export SLURM_CLUSTER=$BATS_FILE_TMPDIR/cluster
    "$ROOT/tests/slurm/cluster" hosts 2 3>&-
}

teardown_file() {
    "$ROOT/tests/slurm/cluster" stop
}

setup() {
    enter_sandbox
    export KUBECONFIG=$PWD/kubeconfig
    system_path=$PATH
    PATH=$ROOT/tests/kube:$PATH
}

teardown() {
    [[ -z ${server:-} ]] || kill "$server"
}

# write_pods "NAME NODE PHASE"...
write_pods() {
    jq -n '{items: [$ARGS.positional[] | split(" ") |
            {apiVersion: "v1", kind: "Pod",
             metadata: {name: .[0], namespace: "rdma", labels: {app: "railcheck"}},
             spec: {nodeName: .[1], containers: [{name: "main"}]}, status: {phase: .[2]}}]}' \
        --args "$@" >pods.json
}

@test "selected pods go by their nodes, and a rerun finds the pod that replaced one" {
    write_pods "rc-a n2 Pending" "rc-old n1 Failed" "rc-b n1 Running"
    expect_exit 3 railcheck run "${PING[@]}" --selector app=railcheck --namespace rdma \
        --container main --context test
    assert_json '[.nodes[] | "\(.id) \(.address)"][0]' "n1 rc-b"
    assert_json '.findings[] | select(.kind == "unreachable") | [.node, (.message | test(
                 "kubectl exec in pod rc-a failed: error: Post .https://node/exec/rc-a.{1,99} refused$"))]' \
        '["n2",true]'
    assert_says kubectl.log "--context=test --namespace=rdma get pods --output=json --selector=app=railcheck"
    assert_says kubectl.log "--context=test --namespace=rdma exec -i --container=main rc-b -- /bin/sh"
    write_pods "rc-c n2 Running" "rc-b n1 Running"
    expect_exit 0 railcheck rerun --format json
    assert_json '[.nodes[] | "\(.id) \(.address) \(.status)"]' '["n1 rc-b good","n2 rc-c good"]'
}

# set_ready POD READY CONTAINERS_READY
set_ready() {
    jq --arg pod "$1" --arg pod_ready "$2" --arg containers "$3" '(.items[] | select(.metadata.name == $pod)).status.conditions =
        [{type: "Initialized", status: "True"}, {type: "Ready", status: $pod_ready},
         {type: "ContainersReady", status: $containers}]' pods.json >new.json
    mv new.json pods.json
}

@test "a pod that runs and is not Ready is waited for, and never judged" {
    write_pods "rc-a n1 Running" "rc-b n2 Running"
    set_ready rc-a False True # as after a node's lost heartbeats, which no wait mends
    set_ready rc-b False False
    expect_exit 3 railcheck run "${PING[@]}" --selector app=railcheck --boot-timeout 0.2
    assert_json '[.findings[] | select(.kind == "unreachable") | [.node, (.message | test("not Ready after 0.2 s"))]]' \
        '[["n2",true]]'
    run ! grep -q "exec -i rc-b" kubectl.log
    rm kubectl.log
    { await grep -qs "exec -i rc-a" kubectl.log && set_ready rc-b True True; } 3>&- &
    expect_exit 0 railcheck run "${PING[@]}" -w rc-a,rc-b
    assert_json '[.nodes[].status]' '["good","good"]'
}

@test "named pods need no right to list" {
    write_pods "rc-a n1 Running" "rc-b n2 Running"
    POD_LIST=absent expect_exit 0 railcheck run "${PING[@]}" -w rc-a,rc-b
    assert_says errors.txt "going on without the names of the pods' nodes"
    assert_says kubectl.log "get pods --output=json --ignore-not-found rc-"
    expect_exit 0 railcheck run "${PING[@]}" -w rc-a,rc-b
    assert_json '[.nodes[] | "\(.id) \(.name)"]' '["rc-a n1","rc-b n2"]'
}

@test "a selection that is empty, unclear or unreadable is bad usage" {
    write_pods
    expect_exit 2 railcheck run "${PING[@]}" --selector app=railcheck
    assert_says errors.txt "no pod has the labels app=railcheck"
    write_pods "rc-a n1 Running" "rc-b n1 Running"
    expect_exit 2 railcheck run "${PING[@]}" --selector app=railcheck
    assert_says errors.txt "both rc-a and rc-b on node n1"
    write_pods "rc-a n1 Running"
    expect_exit 2 railcheck run "${PING[@]}" --selector app=railcheck -w n1,n7
    assert_says errors.txt "nor the node of one: n7"
    echo '{"items": [3]}' >pods.json
    expect_exit 2 railcheck run "${PING[@]}" --selector app=railcheck
    assert_says errors.txt "item 1 of its answer is not a pod"
    expect_exit 2 railcheck run -w 127.0.0.1:1 --namespace rdma
    assert_says errors.txt "--namespace needs --via kubectl"
    expect_exit 2 env PATH=/absent "$RAILCHECK" run "${PING[@]}" -w rc-a
    assert_says errors.txt "needs kubectl, which is not in PATH"
    [[ ! -e $RAILCHECK_DB ]]
}

@test "the real kubectl carries a campaign, and its errors are told from the agent's" {
    PATH=$system_path
    command -v kubectl || skip "kubectl is not installed"
    write_pods "rc-a n1 Running" "rc-b n2 Running"
    "$ROOT/tests/kube/apiserver" pods.json "$KUBECONFIG" "$ROOT/tests/slurm/cluster" on 2>server.log 3>&- &
    server=$!
    await test -e "$KUBECONFIG"
    minor=$(kubectl version --client --context test --output json | jq -r .clientVersion.minor)
    ((${minor%+} >= 30)) || skip "kubectl is older than 1.30"
    cluster=(--context test --namespace rdma --connect-timeout 90)

    expect_exit 0 railcheck run "${PING[@]}" "${cluster[@]}" --selector app=railcheck
    assert_json '[.nodes[] | "\(.id) \(.status)"]' '["n1 good","n2 good"]'
    expect_exit 3 railcheck run "${PING[@]}" "${cluster[@]}" -w rc-a,rc-gone --agent /bin/false
    assert_json '[.findings[] | select(.kind == "unreachable")] | sort_by(.node) | map(.message)
                 | [(.[0] | test("exited with status 1")), (.[1] | test("\"rc-gone\" not found"))]' \
        '[true,true]'
    [[ -z $(find "$SLURM_CLUSTER"/n?/tmp -mindepth 1) ]]
}
