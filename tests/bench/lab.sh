# Shared by the benchmarks that need two unshaped guests. They run the railcheck of $RAILCHECK
# (default: that of scripts/build), in the lab of $RAILCHECK_LAB if that is up, or else in their own.
# shellcheck shell=bash

shopt -s inherit_errexit
export LC_ALL=C
bench=$(cd "${BASH_SOURCE[0]%/*}" && pwd)
export RAILCHECK=${RAILCHECK:-$bench/../../build/prefix/bin/railcheck}
missed=0

die() {
    echo "${0##*/}: $*" >&2
    exit 2
}

lab() {
    "$bench/../lab/lab" "$@"
}

# on NODE COMMAND: through one login for each node, since a login costs an emulated CPU much time.
on() {
    lab exec timeout 120 ssh -F "$RAILCHECK_LAB/ssh_config" -n -o ControlMaster=auto \
        -o "ControlPath=$work/%h" -o ControlPersist=300 "$@"
}

bench_end() {
    on -O exit node1 2>/dev/null || true
    on -O exit node2 2>/dev/null || true
    [[ $RAILCHECK_LAB != "$work/lab" ]] || lab stop >/dev/null
    rm -rf "$work"
}

# bench_start RAILS
bench_start() {
    [[ -x $RAILCHECK ]] || die "there is no $RAILCHECK; run scripts/build, or name one in RAILCHECK"
    work=$(mktemp -d)
    if [[ -z ${RAILCHECK_LAB-} ]] || ! lab status >/dev/null 2>&1; then
        export RAILCHECK_LAB=$work/lab
    fi
    trap bench_end EXIT
    [[ $RAILCHECK_LAB != "$work/lab" ]] || lab start --nodes 2 --rails "$1" --rate off >&2
    if [[ ! $(lab status) =~ ^([0-9]+)\ nodes,\ ([0-9]+)\ rails,\ rate\ off ]] || ((BASH_REMATCH[2] < $1)); then
        die "the lab in $RAILCHECK_LAB needs --rails $1 --rate off; unset RAILCHECK_LAB to get one"
    fi
    printf 'node%d\n' 1 2 >"$work/hosts.txt"
    on node1 true
    on node2 true
}

stamp() {
    local line
    while IFS= read -r line; do
        echo "$EPOCHREALTIME $line"
    done
}

# campaign OPTION...: the rdma check with railcheck's defaults, not the lab's, and no gate on speed.
# Leaves $work/report.json, and in $work/errors its progress with the time of each line.
campaign() {
    lab exec "$RAILCHECK" run "$work/hosts.txt" -l lab -i "$RAILCHECK_LAB/id_ed25519" \
        --known-hosts "$RAILCHECK_LAB/known_hosts" --db "$work/railcheck.db" --format json \
        --checks rdma --min-gbps 0 --min-ratio 0 "$@" 2>&1 >"$work/report.json" | stamp >"$work/errors" ||
        die "the campaign did not pass: $(cat "$work/errors"; jq -c '.findings[]' "$work/report.json")"
}

# perftest PROGRAM CLIENT RAIL OPTION...: prints the client's row of results. The other node serves.
perftest() {
    local program=$1 client=$2 server=$((3 - $2)) rail=$3 port=$((18515 + $3)) listening server_pid
    shift 3
    local command="timeout 100 $program -d mlx5_$rail -x 1 -p $port -F $*"
    printf -v listening ':%04X 0*:0000 0A' "$port"
    mkfifo "$work/ready$rail"
    on "node$server" "$command >/dev/null 2>&1 & until grep -qs '$listening' /proc/net/tcp{,6}; do
        kill -0 \$! || exit; sleep 0.05; done; echo; wait \$!" >"$work/ready$rail" &
    server_pid=$!
    read -r <"$work/ready$rail" || die "the server of $program did not start"
    rm "$work/ready$rail"
    on "node$client" "$command node$server" >"$work/perftest$rail" 2>&1 ||
        die "$program $* failed: $(cat "$work/perftest$rail")"
    grep -E '^ *[0-9]+\s+[0-9]+\s' "$work/perftest$rail" || die "$program $* printed no result"
    wait "$server_pid" || die "the server of $program $* failed"
}

# verdict TEXT CONDITION: prints the text and whether awk finds the condition true.
verdict() {
    if awk "BEGIN { exit !($2) }"; then
        echo "$1: met"
    else
        echo "$1: NOT MET"
        missed=1
    fi
}

bench_exit() {
    exit "$missed"
}
