#!/usr/bin/env bats
# Help, and every kind of bad usage.

load ../helpers

setup() {
    enter_sandbox
    echo 127.0.0.1:1 >hosts.txt
}

# refused CAUSE ARGUMENT...
refused() {
    local cause=$1
    shift
    expect_exit 2 railcheck "$@"
    assert_says errors.txt "$cause"
    [[ ! -s report.json && ! -e $RAILCHECK_DB ]]
}

# lists_options COMMAND NAME...
lists_options() {
    expect_exit 0 railcheck "$1" --help
    shift
    for name in "$@"; do
        assert_says report.json " --$name "
    done
}

@test "a wrong command or operand exits 2 and stores nothing" {
    refused "usage: railcheck COMMAND"
    refused "did you mean report?" reprot
    refused "run needs an inventory" run
    refused "does not expect 'more'" run hosts.txt more
    refused "does not expect '1'" history 1
    refused "'latest' is not a campaign's number" report latest
    refused "'0' is not a campaign's number" rerun 0
}

@test "a wrong option exits 2 and stores nothing" {
    refused "did you mean --rails?" run hosts.txt --rail 2
    refused "unknown option -z" run hosts.txt -z
    refused "--rails is an option of another command" report --rails 2
    refused "--rails needs a value" run hosts.txt --rails
    refused "--min-ratio: '75' is not a number from 0 to 1" run hosts.txt --min-ratio 75
    refused "--format: 'yaml' is not one of" history --format yaml
    refused "leaves none of the HCAs" run hosts.txt --hca mlx5_0 --exclude-hca mlx5_0
    refused "'\\x1b[2J' is not one of" run hosts.txt --select $'\e[2J'
}

@test "a missing or wrong file exits 2 and stores nothing" {
    refused "absent.txt: No such file" run absent.txt
    refused "Is a directory" run .
    refused "standard input lists no nodes" run - </dev/null
    refused "standard input:2: '99999' is not a port" run - <<<$'127.0.0.1:1\n127.0.0.1:99999'
    refused "absent.key: No such file" run hosts.txt -i absent.key
    refused "absent.conf: No such file" run hosts.txt --config absent.conf
    refused "absent.ssh: No such file" run hosts.txt -F absent.ssh
    printf '# lab\nrails = two\n' >bad.conf
    refused "bad.conf:2: rails: 'two' is not a whole number" run hosts.txt --config bad.conf
}

@test "railcheck without its agent says so" {
    cp "$RAILCHECK" alone
    expect_exit 2 ./alone run hosts.txt
    assert_says errors.txt "install railcheck-agent beside railcheck"
    [[ ! -e $RAILCHECK_DB ]]
}

@test "the help of each command lists its options" {
    for command in run rerun; do
        lists_options "$command" user identity port jump ssh-config known-hosts host-keys via \
            fanout max-pairs checks hca exclude-hca rails select attempts min-gbps min-ratio \
            max-latency-us tcp-min-gbps size duration memory gid-index tos sl pkey qps pairing \
            seed timeout connect-timeout label config format db
    done
    lists_options report format db verbose
    lists_options history node hca check format db
    expect_exit 0 railcheck --help
    for command in run rerun report history; do
        assert_says report.json "  $command "
    done
    [[ ! -e $RAILCHECK_DB ]]
}

@test "help that cannot be written exits 3" {
    expect_exit 3 bash -c 'railcheck run --help >/dev/full'
    assert_says errors.txt "No space left on device"
}

@test "the agent describes the folder that stands for /sys" {
    local port=sys/class/infiniband/mlx5_0/ports/1
    mkdir -p "$port"
    echo "4: ACTIVE" >"$port/state"
    echo "400 Gb/sec (4X NDR)" >"$port/rate"
    echo InfiniBand >"$port/link_layer"
    expect_exit 0 railcheck-agent discover --sysfs sys
    assert_json '.hcas[] | [.name, .firmware, (.ports[] | .port, .state, .link_layer, .gbps == 400)]' \
        '["mlx5_0",null,1,"ACTIVE","InfiniBand",true]'
    expect_exit 2 railcheck-agent discover --sysfs absent
    assert_says errors.txt "--sysfs absent: No such file"
}

@test "the agent gives each tool a status" {
    expect_exit 0 railcheck-agent tools
    assert_json '.tools | length > 0 and all(has("name") and has("device") and has("detail")
                 and (.status | IN("pass", "fail", "missing", "skipped")))' true
}
