#!/usr/bin/env bats
# --via slurm, the slurm provider and railcheck-drain, on a real Slurm whose nodes have no RDMA.

load ../helpers
load ../../slurm/config.sh

PING=(--via slurm --checks ping --format json)
LONG=(--via slurm --checks tcp --duration 600 --timeout 3000 --format json)

cluster() {
    "$ROOT/tests/slurm/cluster" "$@"
}

login() {
    cluster exec "$@"
}

setup_file() {
    export SLURM_CLUSTER=$BATS_FILE_TMPDIR/cluster
    ! has_slurm || cluster start 4 3>&-
}

teardown_file() {
    cluster stop
}

setup() {
    has_slurm || skip "needs slurmctld, slurmd and slurm-client"
    enter_sandbox
    unset SLURM_JOB_ID
}

teardown() {
    has_slurm || return 0
    [[ -z ${running:-} ]] || kill -KILL "$running" 2>/dev/null || true
    # What a failed test has broken must not fail the next.
    if [[ -z ${BATS_TEST_COMPLETED:-} ]]; then
        cluster stop
        rm -rf "$SLURM_CLUSTER"
        cluster start 4 3>&-
    fi
    login scancel --partition all
    await queue_is_empty
}

queue_is_empty() {
    [[ -z $(login squeue --noheader) ]]
}

all_idle() {
    [[ $(login sinfo --noheader --format %t) == idle ]]
}

# allocate SALLOC_OPTION...
allocate() {
    login salloc --no-shell --exclusive --no-kill "$@"
    SLURM_JOB_ID=$(login squeue --noheader --format %A)
    export SLURM_JOB_ID
}

has_only_slurmd() {
    [[ $(cluster processes "$1" | cut -d ' ' -f 2) == slurmd && -z $(ls -A "$SLURM_CLUSTER/$1/tmp") ]]
}

await_clean_nodes() {
    local node
    for node in n1 n2 n3 n4; do
        await has_only_slurmd "$node"
    done
}

has_agent() {
    [[ $(cluster processes "$1") == *railcheck-agent* ]]
}

has_traffic() {
    [[ -n $(cluster on "$1" ss -Htn state established dst 198.19.1.0/25) ]] && has_agent "$1"
}

# start_campaign OPTION...: leaves it in the background, with its id in $running.
start_campaign() {
    env --default-signal=HUP "$ROOT/tests/slurm/cluster" exec railcheck run "$@" >report.json 2>errors.txt 3>&- &
    running=$!
}

await_exit() {
    local status=0
    wait "$running" || status=$?
    running=
    [[ $status == "$1" ]] || { echo "exit status $status, not $1" && cat errors.txt && false; }
}

finding_of() {
    jq -r --arg node "$1" '.findings[] | select(.node == $node) | "\(.kind): \(.message)"' \
        report.json >finding.txt
}

@test "one step carries all agents; nodes and groups are Slurm's, and nothing is left" {
    allocate -N 4
    # As in a batch job with many tasks, and with a $TMPDIR that the nodes lack.
    SLURM_NTASKS=8 SLURM_NTASKS_PER_NODE=2 SLURM_LABELIO=1 SRUN_CPUS_PER_TASK=64 TMPDIR=$PWD/absent \
        expect_exit 0 login railcheck run "${PING[@]}"
    assert_json '[.nodes[] | "\(.id) \(.address) \(.group) \(.status)"] | join(", ")' \
        "n1 198.19.1.1 leaf1 good, n2 198.19.1.2 leaf1 good, n3 198.19.1.3 leaf2 good, n4 198.19.1.4 leaf2 good"
    [[ $(login srun -N 1 printenv SLURM_STEP_ID) == 1 && ! -e absent ]]
    await_clean_nodes
}

@test "-w and -x narrow the allocation, by any of Slurm's names" {
    allocate -w 'n[1-3]'
    expect_exit 0 login railcheck run "${PING[@]}" -x n2
    assert_json '[.nodes[].id]' '["n1","n3"]'
    expect_exit 0 login railcheck run "${PING[@]}" -w host2,198.19.1.3
    assert_json '[.nodes[] | "\(.id) \(.group)"]' '["host2 leaf1","198.19.1.3 leaf2"]'
    expect_exit 2 login railcheck run "${PING[@]}" -w 'n[3-5]'
    assert_says errors.txt "not in the Slurm allocation: n[4-5]"
}

@test "without a running job, nothing is started or stored" {
    expect_exit 2 login railcheck run --via slurm
    assert_says errors.txt "--launch N"
    SLURM_JOB_ID=9999 expect_exit 2 login railcheck run --via slurm
    assert_says errors.txt "cannot use Slurm job 9999"
    SLURM_JOB_ID=--help expect_exit 2 login railcheck run --via slurm
    assert_says errors.txt "is not the id of a Slurm job"
    [[ ! -e $RAILCHECK_DB ]]
}

@test "a node without slurmd and one behind a firewall are named, and the others are tested" {
    allocate -N 4
    cluster crash n1
    cluster root n4 nft "add table ip t; add chain ip t out { type filter hook output priority 0; };
                         add rule ip t out tcp dport 61000 reject with tcp reset"
    start_campaign "${PING[@]}"
    await_exit 3
    cluster boot n1 3>&-
    cluster root n4 nft delete table ip t
    assert_json '[.nodes[].status]' '["unreachable","good","good","unreachable"]'
    finding_of n1
    assert_says finding.txt "Slurm could not start its task"
    finding_of n4
    assert_says finding.txt "cannot connect to 198.19.1.254 port 61000: Connection refused"
    expect_exit 0 login railcheck rerun --format json
    assert_json '[.nodes[] | select(.id == "n1" or .id == "n4") | .status]' '["good","good"]'
    await_clean_nodes
}

@test "the step outlives a node, has the nodes' limits, and its cancelling is the reported cause" {
    allocate -N 4
    limit=$(cluster exec srun --nodes 1 --propagate=NONE prlimit --memlock --noheadings --raw --output SOFT)
    ulimit -l 16
    start_campaign "${LONG[@]}"
    await has_traffic n3
    task=$(cluster processes n3 | awk '$2 == "bash" { print $1 }')
    [[ $(prlimit --pid "$task" --memlock --noheadings --raw --output SOFT) == "$limit" ]]
    # A running srun would end the step a while after n2 has come back without its task.
    [[ $(ps --no-headers -o state,comm --ppid "$running") == "T srun" ]]
    cluster crash n2
    login scontrol update NodeName=n2 State=DOWN Reason=test
    await grep -q n2 errors.txt
    has_agent n3
    login scancel "$SLURM_JOB_ID"
    await_exit 3
    cluster boot n2 3>&-
    finding_of n2
    assert_says finding.txt "connection lost"
    # The tasks end one by one, and the campaign may have nothing left to do before the last has.
    assert_json '[.findings[] | select(.node != "n2") | .message] | unique' \
        '["was lost: Slurm ended its task"]'
    assert_json 'any(.nodes[]; .status == "good")' false
    await all_idle
    await_clean_nodes
}

@test "a node that no agent fits gets a finding" {
    allocate -N 2
    mkdir bin
    # shellcheck disable=SC2016 # for the script
    printf '#!/bin/sh\n[ "$SLURMD_NODENAME" = n2 ] && echo riscv64 || exec /bin/uname "$@"\n' >bin/uname
    chmod +x bin/uname
    PATH=$PWD/bin:$PATH expect_exit 3 login railcheck run "${PING[@]}"
    finding_of n2
    assert_says finding.txt riscv64
    await_clean_nodes
}

@test "an agent that arrives with other bytes is not run" {
    mkdir bin
    # On n2, what the task reads from its connection is a script of the same length.
    cat >bin/head <<END
#!/bin/sh
[ "\$SLURMD_NODENAME \$#" = "n2 2" ] || exec $(command -v head) "\$@"
$(command -v head) "\$@" | { echo "touch $PWD/ran; exit" && cat; } | dd bs="\$2" count=1 iflag=fullblock status=none
END
    chmod +x bin/head
    PATH=$PWD/bin:$PATH expect_exit 3 login railcheck run "${PING[@]}" --launch 3 --provider-option 'nodelist=n[1-3]'
    assert_json '[.findings[] | select(.kind == "unreachable") | [.node, (.message | test("SHA-256"))]]' '[["n2",true]]'
    [[ ! -e ran ]]
}

@test "--launch allocates, tests and releases" {
    expect_exit 0 login railcheck run "${PING[@]}" --launch 2 --provider-option 'nodelist=n[2-3]'
    assert_json '[.nodes[] | "\(.id) \(.group) \(.status)"]' '["n2 leaf1 good","n3 leaf2 good"]'
    await queue_is_empty
    run -0 login scontrol show job "$(login squeue --noheader --states all --sort -i --format %A | head -n 1)"
    [[ $output == *JobName=railcheck-* && $output == *TimeLimit=01:00:00* ]]
    expect_exit 3 login railcheck run "${PING[@]}" --launch 2 --provider-option partition=absent
    grep -qi "invalid partition" errors.txt report.json
}

@test "a launched job is released after SIGTERM or SIGHUP, and by cleanup after SIGKILL" {
    for signal in TERM HUP; do
        start_campaign "${LONG[@]}" --launch 2
        await has_traffic n1
        kill -"$signal" "$running"
        await_exit $((128 + $(kill -l "$signal")))
        assert_says report.json "stopped by SIG$signal"
        await queue_is_empty
    done

    start_campaign "${LONG[@]}" --launch 2
    await has_traffic n1
    kill -KILL "$running"
    await_exit 137
    await_clean_nodes
    run ! queue_is_empty
    expect_exit 0 login railcheck cleanup
    await queue_is_empty
}

# provider VERB MEMBERS [TAG]
provider() {
    login "$ROOT/orchestrator/provision/providers/slurm" "$1" \
        <<<"{\"campaign\": \"${3:-railcheck-1}\", \"options\": {}, $2}"
}

@test "the manual's ways to start a campaign and to drain run as written, at this cluster's size" {
    local ways way status
    mkdir bin
    # The nodes have no RDMA, and this user needs no sudo to drain.
    printf '%s\n' '#!/bin/bash' \
        "[[ \$* == *--passive ]] && more=(--checks links --duration 0.1) || more=(--checks ping)" \
        "exec '$RAILCHECK' \"\$@\" \"\${more[@]}\"" >bin/railcheck
    printf '%s\n' '#!/bin/sh' 'exec "$@"' >bin/sudo
    chmod +x bin/*
    # shellcheck disable=SC2016 # for the example's shell
    mapfile -t ways < <({ manual_block docs/slurm.md Slurm && manual_block docs/slurm.md "Draining bad nodes"; } |
        sed 's/ 64 / 4 /; s/=gpu/=all/; s/^sbatch/& --wait/; s/4711/$(squeue -h -o %A)/')
    ((${#ways[@]} == 7))
    for way in "${ways[@]}"; do
        [[ $way != SLURM_JOB_ID* ]] || login salloc --no-shell -N 4
        status=0
        login env PATH="$PWD/bin:$PATH" sh -c "$way" || status=$?
        [[ $status == 0 && $way != *--passive* || $status == 3 && $way == *--passive* ]]
        login scancel --partition all
        await queue_is_empty
    done
    assert_sql "SELECT group_concat(status, ' '), sum(node_count) FROM v_campaigns" \
        "pass pass pass incomplete pass|20"
}

@test "the provider's verbs can be repeated, and touch only their campaign's job" {
    expect_exit 0 provider launch '"count": 2'
    lease=$(jq -r .lease report.json)
    expect_exit 0 provider launch '"count": 2'
    assert_json .lease "$lease"
    expect_exit 0 provider resolve "\"ids\": [\"job-$lease\", \"n9\"]"
    assert_json '[.nodes[] | .address // .error]' '["198.19.1.1","198.19.1.2","Slurm has no node of this name"]'
    expect_exit 1 provider launch '"count": 4, "options": {"wait": "1"}' railcheck-2
    assert_says errors.txt "no allocation of 4 nodes"
    expect_exit 1 provider launch '"count": 1, "options": {"queue": "a"}' railcheck-2
    assert_says errors.txt "--provider-option queue: not one of"
    expect_exit 0 provider release "\"lease\": \"$lease\"" railcheck-2
    SQUEUE_PARTITION=other expect_exit 0 provider list '"ids": []'
    assert_json .leases "[\"$lease\"]"
    expect_exit 0 provider release "\"lease\": \"$lease\""
    expect_exit 0 provider release "\"lease\": \"$lease\""
    await queue_is_empty
}

@test "another user's job of the campaign's name is neither used, listed nor called released" {
    ((EUID == 0)) || skip "needs a second user"
    theirs=$(login sbatch --uid nobody --parsable --job-name railcheck-1 --chdir / --output /dev/null \
        --hold --wrap true)
    expect_exit 0 provider launch '"count": 2'
    assert_json "[.lease != \"$theirs\", (.nodes | length), .reused]" '[true,2,true]'
    lease=$(jq -r .lease report.json)
    expect_exit 0 provider list '"ids": []'
    assert_json .leases "[\"$lease\"]"
    expect_exit 1 provider release "\"lease\": \"$theirs\""
    assert_says errors.txt "job $theirs is another user's"
}

# write_report "ID ADDRESS STATUS"...: each node has a fault, with $message for its text.
write_report() {
    jq -n --arg message "${message:-carries no traffic}" '($ARGS.positional | map(split(" "))) as $n |
        {format: 1, campaign: {id: 7, finished: (now | todate)},
         nodes: [$n[] | {id: .[0], address: .[1], status: .[2]}],
         findings: [$n[] | {severity: "fault", kind: "no-traffic", node: .[0], hca: "mlx5_1", $message}]}' \
        --args "$@" >given.json
}

drain() {
    login "$ROOT/scripts/railcheck-drain" "$@"
}

assert_drained() {
    diff <(login sinfo --noheader --Node --states drain --format '%N %E') <(printf '%s' "${1:+$1$'\n'}")
}

@test "drain takes only bad nodes, by Slurm's names, keeps reasons, and keeps text as text" {
    login scontrol update NodeName=n4 State=DRAIN Reason="new disk"
    # shellcheck disable=SC2016 # It must stay as it is.
    message=$'$(touch made) "x\e[2J\nState=RESUME' write_report \
        "ocid1.instance.a 198.19.1.1 bad" "n2 198.19.1.2 suspect" "host3 10.0.0.3 bad" "n4 198.19.1.4 bad"
    expect_exit 1 drain --max 1 given.json
    assert_says errors.txt "2 nodes are more than --max 1"
    expect_exit 0 drain --dry-run given.json
    assert_says report.json "would drain n3: railcheck 7: no-traffic mlx5_1"
    assert_drained "n4 new disk"
    expect_exit 0 drain --max 2 <given.json
    assert_says report.json "left n4 as it is, drained: new disk"
    # shellcheck disable=SC2016
    reason='railcheck 7: no-traffic mlx5_1: $(touch made) x [2J State=RESUME'
    assert_drained "n1 $reason"$'\n'"n3 $reason"$'\n'"n4 new disk"
    [[ ! -e made ]]
    login scontrol update NodeName=n1,n3,n4 State=RESUME
}

@test "drain takes no partner, and nothing on a campaign that is old or has not ended" {
    write_report "n1 198.19.1.1 bad"
    expect_exit 0 drain <<<"$(jq '.nodes[0].partner = true' given.json)"
    expect_exit 1 drain <<<"$(jq '.campaign.finished = null' given.json)"
    assert_says errors.txt "campaign 7 has not ended"
    jq '.campaign.finished = (now - 24 * 3600 | todate)' given.json >old.json
    expect_exit 1 drain old.json
    assert_says errors.txt "campaign 7 ended 24 hours ago"
    assert_drained ""
    expect_exit 0 drain --max-age 25 --dry-run old.json
    assert_says report.json "would drain n1"
}

@test "drain reads a long report in little memory, also as UTF-16, and none that is cut short" {
    write_report "n1 198.19.1.1 bad"
    jq -c '{pairs: [range(20000) | {measurements: [range(20) | {gbps: 196.5}]}]} + .' given.json >long.json
    expect_exit 0 login prlimit --data=40000000 "$ROOT/scripts/railcheck-drain" --dry-run long.json
    assert_says report.json "would drain n1"
    iconv -t UTF-16 given.json >wide.json
    expect_exit 0 drain --dry-run wide.json
    assert_says report.json "would drain n1"
    expect_exit 2 drain <<<"$(head -c -2 given.json)"
    assert_drained ""
}

@test "drain does not guess which node is meant, and refuses what is no report" {
    write_report "n1 198.19.1.2 bad" "n3.example.org 10.0.0.3 bad" "ALL n[1-4] bad"
    expect_exit 3 drain given.json
    assert_says errors.txt "n1 is bad, but was not drained: its names fit several nodes: n1, n2"
    assert_says errors.txt "n3.example.org is bad, but was not drained: Slurm has no NodeName"
    for text in '' '[]' '{"format": 1, "campaigns": []}'; do
        expect_exit 2 drain <<<"$text"
        assert_says errors.txt "railcheck report --format json"
    done
    assert_drained ""
}
