# shellcheck shell=bash
# The commands start and stop.

readonly DEFAULT_NODES=4 DEFAULT_RAILS=3 DEFAULT_RATE=10mbit
readonly MAX_NODES=16 MAX_RAILS=16
readonly BOOT_TIMEOUT_S=300

# count_check OPTION VALUE MAXIMUM
count_check() {
    if [[ ! $2 =~ ^[1-9][0-9]?$ ]] || (($2 > $3)); then
        die_usage "$1 takes a number from 1 to $3, not ${2@Q}"
    fi
}

start_parse() {
    NODES=$DEFAULT_NODES RAILS=$DEFAULT_RAILS RATE=$DEFAULT_RATE
    while (($#)); do
        [[ $1 != --*=* ]] || set -- "${1%%=*}" "${1#*=}" "${@:2}"
        case $1 in
        --nodes) NODES=${2-} ;;
        --rails) RAILS=${2-} ;;
        --rate) RATE=${2-} ;;
        *) die_usage "start has no option ${1@Q}" ;;
        esac
        (($# >= 2)) || die_usage "$1 needs a value"
        shift 2
    done
    count_check --nodes "$NODES" "$MAX_NODES"
    count_check --rails "$RAILS" "$MAX_RAILS"
    [[ $RATE == off ]] || rate_parse "$RATE"
}

start_check_host() {
    local tool missing=()
    [[ $(uname -m) == x86_64 ]] || die "the guests run this machine's programs, so it must be x86-64"
    for tool in apt-get bridge busybox cpio depmod ip jq nsenter qemu-system-x86_64 rdma socat ssh sshd tc xz zstd; do
        type -P "$tool" >/dev/null || missing+=("$tool")
    done
    ((${#missing[@]} == 0)) || die "missing: ${missing[*]}; run scripts/install-deps on Debian or Ubuntu"
    if ldd "$(type -P busybox)" >/dev/null 2>&1; then
        die "the guests need the busybox of the package busybox-static; run scripts/install-deps"
    fi
}

# The lock file marks a folder as a lab's, so that no file of anyone else is ever replaced.
start_claim_folder() {
    local name
    (umask 077 && mkdir -p "$LAB") || die "cannot make $LAB; set RAILCHECK_LAB to another folder"
    state_check_owner
    for name in run hosts.txt instances.txt lab.conf ssh_config known_hosts id_ed25519 id_ed25519.pub; do
        [[ -e $LAB/lab.lock || ! -e $LAB/$name ]] ||
            die "$LAB is not a lab's folder, and start would replace its $name; set RAILCHECK_LAB to another"
    done
    state_lock
    if [[ -f $RUN/shape ]] && process_alive namespace; then
        die "a lab is already running in $LAB; stop it, or set RAILCHECK_LAB to another folder"
    fi
    stop_processes
    rm -rf "$RUN"
    mkdir -m 700 "$RUN" "$RUN/faults"
}

start_write_names() {
    local node
    echo "# The nodes of the lab." >"$LAB/hosts.txt"
    echo "# The same nodes, as the provider lab knows them." >"$LAB/instances.txt"
    printf '%s localhost\n' 127.0.0.1 ::1 >"$RUN/hosts"
    : >"$LAB/known_hosts"
    for ((node = 1; node <= NODES; node++)); do
        echo "node$node" >>"$LAB/hosts.txt"
        echo "instance$node" >>"$LAB/instances.txt"
        echo "$MANAGEMENT_NET.$node node$node" >>"$RUN/hosts"
        echo "node$node,$MANAGEMENT_NET.$node $(cut -d ' ' -f 1,2 "$RUN/host_key.pub")" >>"$LAB/known_hosts"
    done
}

start_write_configs() {
    # An emulated guest may stand still for as long as a short transfer takes.
    local min_gbps=0.001 floor_kbit=$((${RATE_KBIT:-0} * 3 / 10))
    [[ $RATE == off ]] || printf -v min_gbps '%d.%06d' $((floor_kbit / 1000000)) $((floor_kbit % 1000000))
    [[ $min_gbps =~ ^(.*\..*[1-9]|.*\.0)0*$ ]] && min_gbps=${BASH_REMATCH[1]}
    cat >"$LAB/lab.conf" <<END
# Options of railcheck that fit this lab (rate: $RATE).
user = $GUEST_USER
identity = $LAB/id_ed25519
known-hosts = $LAB/known_hosts
size = 256K
duration = 1
min-gbps = $min_gbps
min-ratio = 0.3
warn-ratio = 0
END
    cat >"$LAB/ssh_config" <<END
User $GUEST_USER
IdentityFile $LAB/id_ed25519
IdentitiesOnly yes
UserKnownHostsFile $LAB/known_hosts
StrictHostKeyChecking yes
BatchMode yes
ConnectTimeout 60
# The default, post-quantum exchange is slow on an emulated CPU.
KexAlgorithms curve25519-sha256
END
}

start_make_keys() {
    rm -f "$LAB/id_ed25519" "$LAB/id_ed25519.pub"
    ssh-keygen -q -t ed25519 -N '' -C lab -f "$LAB/id_ed25519"
    ssh-keygen -q -t ed25519 -N '' -C lab -f "$RUN/host_key"
}

start_boot_ended() {
    grep -qs '^lab: ready' "$RUN/node$1.console" || process_gone "node$1"
}

# start_fail NODE CAUSE
start_fail() {
    # The trace of a panic would push its cause out of sight.
    sed '/Kernel panic/q' "$RUN/node$1".{log,console} | tail -n 25 | tr -cd '[:print:]\n' >&2 || true
    die "node$1 $2; the ends of its logs are above"
}

start_try_login() {
    timeout --foreground 120 "${ENTER[@]}" ssh -F "$LAB/ssh_config" -n "node$1" true ||
        start_fail "$1" "accepts no login"
}

start_guests() {
    local node deadline=$((SECONDS + BOOT_TIMEOUT_S))
    for ((node = 1; node <= NODES; node++)); do
        guest_launch "$node"
    done
    for ((node = 1; node <= NODES; node++)); do
        wait_until $((deadline - SECONDS)) start_boot_ended "$node" ||
            start_fail "$node" "did not boot within $BOOT_TIMEOUT_S s"
        process_alive "node$node" || start_fail "$node" "stopped while booting"
    done
    guests_in_parallel start_try_login
}

start_print_hints() {
    local lab=$0
    [[ -z ${RAILCHECK_LAB-} ]] || lab="RAILCHECK_LAB=$LAB $0"
    cat <<END
The lab is up after $SECONDS s, in $LAB. Try:

  $lab railcheck run
  $lab cut node$NODES mlx5_0
  $lab railcheck run
  $lab mend
  $lab ssh node1 ibv_devinfo
  $lab stop
END
}

command_start() {
    start_parse "$@"
    start_check_host
    start_claim_folder
    trap stop_processes EXIT
    trap 'exit 130' INT
    trap 'exit 143' TERM HUP
    start_make_keys
    start_write_names
    start_write_configs
    namespace_create
    network_create
    kernel_prepare
    guest_make_initramfs
    echo "Booting $NODES nodes with $RAILS rails each (rate: $RATE)" >&2
    start_guests
    echo "$NODES $RAILS $RATE" >"$RUN/shape"
    trap - EXIT
    start_print_hints
}

# Guests keep nothing, so there is nothing to shut down gently.
stop_processes() {
    local file name pid names=()
    rm -f "$RUN/shape"
    for file in "$RUN"/*.pid; do
        name=$(basename "$file" .pid)
        if pid=$(process_id "$name"); then
            kill -KILL "$pid" 2>/dev/null || true
            names+=("$name")
        fi
    done
    for name in "${names[@]}"; do
        wait_until 60 process_gone "$name" || die "process $(process_id "$name") ($name) does not end"
    done
    rm -f "$RUN"/*.pid "$RUN"/*.qmp "$RUN/initramfs.cpio"
}

command_stop() {
    (($# == 0)) || die_usage "stop takes no arguments"
    [[ -e $LAB/lab.lock ]] || return 0
    state_lock
    stop_processes
}
