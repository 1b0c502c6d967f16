#!/usr/bin/env bats
# The IDs of any cloud, through every command. The nodes refuse every login.
# shellcheck disable=SC2016 # One ID looks like a command.

load ../helpers

AZURE=/subscriptions/0b1f/resourceGroups/hpc/providers/Microsoft.Compute/virtualMachines/vm
GCP=projects/p/zones/z/instances/vm3
NUMBER=4567890123456789014
URN=urn:cloud:instance:vm5
ODD='=a, <b> "c"[1] $(touch made) 6'

setup() {
    enter_sandbox
    # It puts each ID on the loopback address of its last digit, and keeps what it was asked.
    cat >provider <<END
#!/bin/sh
tee $PWD/request.json |
    jq '{nodes: [.ids[] | {id: ., address: "127.0.0.\(.[-1:])", port: 1, name: "host\(.[-1:])"}]}'
END
    chmod +x provider
    printf '%s\n' "${AZURE}[1-2]" "$GCP" "$NUMBER" "$URN" >ids.txt
    RUN=(railcheck run --provider ./provider -F none)
}

ids() {
    jq -cn '$ARGS.positional' --args "$@"
}

@test "IDs reach the provider as they are, from files and options" {
    expect_exit 3 "${RUN[@]}" ids.txt -w "\"${ODD//\"/\"\"}\"" -x "${AZURE}2" --format json
    assert_json '[.nodes[].id]' "$(ids "${AZURE}1" "$GCP" "$NUMBER" "$URN" "$ODD")"
    assert_json '[.nodes[].status] | unique' '["unreachable"]'
    [[ $(jq -c .ids request.json) == "$(jq -c '[.nodes[].id]' report.json)" && ! -e made ]]
}

@test "without a provider, the error says that --provider is the cure" {
    expect_exit 2 railcheck run ids.txt
    assert_says errors.txt "ids.txt:1: "
    assert_says errors.txt "name its provider with --provider"
    expect_exit 2 railcheck inventory -w a -x "$GCP"
    assert_says errors.txt "name its provider with --provider"
    expect_exit 0 railcheck inventory ids.txt --provider ./provider --format json
    assert_json '.nodes | length' 5
    [[ ! -e request.json ]]
}

@test "an ID of 1,024 bytes is kept whole" {
    local id
    printf -v id '/%01023d' 7
    expect_exit 3 "${RUN[@]}" -w "$id,$GCP" --format json
    assert_json '.nodes[0] | [.id, .status]' "$(ids "$id" unreachable)"
    expect_exit 0 railcheck report
    grep -qx "host7  $id" report.json
}

@test "reruns, exclude and history know a node by its ID" {
    expect_exit 3 "${RUN[@]}" ids.txt -w "\"${ODD//\"/\"\"}\""
    expect_exit 3 railcheck rerun -w "$NUMBER,$URN,${AZURE}[1-2]" -x "${AZURE}1" --format json
    assert_json '[.nodes[].id]' "$(ids "${AZURE}2" "$NUMBER" "$URN")"
    expect_exit 0 railcheck exclude add "${AZURE}1:mlx5_0:3" "$NUMBER" "$URN" "$URN:mlx5_1" \
        "\"${ODD//\"/\"\"}\":mlx5_2" arn:aws:ec2:r:12:instance/i-0 --format json
    assert_json '[.exclusions[] | .node, .hca // "-"]' "$(ids "${AZURE}1" mlx5_0:3 "$NUMBER" - \
        "$URN" - "$URN" mlx5_1 "$ODD" mlx5_2 arn:aws:ec2:r:12:instance/i-0 -)"
    expect_exit 0 railcheck exclude clear "$NUMBER"
    assert_sql "INSERT INTO pairs (id, campaign, round, a, b, retest) VALUES (1, 1, 1, 1, 6, 0);
        INSERT INTO attempts VALUES (1, 1, 1, '[]', '[]');
        INSERT INTO measurements (attempt, \"check\", test, status, from_node, to_node)
        VALUES (1, 'ping', 'echo', 'pass', 1, 6)" ""
    expect_exit 0 railcheck history --node "$ODD" --format json
    assert_json '[.measurements[] | .from, .to]' "$(ids "${AZURE}1" "$ODD")"
}

@test "in every format an ID stays text" {
    expect_exit 3 "${RUN[@]}" ids.txt -w "\"${ODD//\"/\"\"}\"" --output=r.{json,csv,html,xml,prom}
    assert_says report.json "unreachable  host[1-6]"
    /usr/bin/python3 "$ROOT/tests/e2e/readers/read_reports.py" "$ROOT/docs/report.schema.json" r
    [[ $(xmllint --xpath 'string(//testcase[last()]/@name)' r.xml) == "$ODD" ]]
    assert_says r.csv "\"'${ODD//\"/\"\"}\""
    assert_says r.prom "node=\"${ODD//\"/\\\"}\""
    assert_says r.html "<td class=id>=a, &lt;b&gt; "
    expect_exit 3 "${RUN[@]}" ids.txt --format hostlist --status unreachable
    [[ $(<report.json) == "${AZURE}[1-2],$NUMBER,$GCP,$URN" ]]
}
