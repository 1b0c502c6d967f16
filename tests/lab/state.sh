# shellcheck shell=bash
# shellcheck disable=SC2034 # The other files of the lab read what this one sets.
# The state folder, the lab's processes, and the checking of arguments.
#
# LAB is the state folder and RUN the part of it that lasts only until the next start.
# NODES, RAILS and RATE describe the running lab. Nodes count from 1 and rails from 0.

die() {
    printf 'lab: %s\n' "$*" >&2
    exit 1
}

die_usage() {
    printf 'lab: %s\nTry: %s --help\n' "$*" "$0" >&2
    exit 2
}

# wait_until SECONDS COMMAND...: fails if the command has not succeeded by then.
wait_until() {
    local deadline=$((SECONDS + $1))
    shift
    until "$@"; do
        ((SECONDS < deadline)) || return 1
        sleep 0.1
    done
}

state_locate() {
    LAB=$(realpath -ms -- "${RAILCHECK_LAB:-/tmp/railcheck-lab-$EUID}")
    RUN=$LAB/run
    # The path goes unquoted into the config files of ssh and railcheck.
    [[ $LAB =~ ^[A-Za-z0-9/._+@-]+$ ]] ||
        die_usage "the state folder ${LAB@Q} may hold only letters, digits and /._+@-; set RAILCHECK_LAB to another"
    state_check_owner
}

state_check_owner() {
    [[ -e $LAB || -L $LAB ]] || return 0
    [[ -d $LAB && -O $LAB && $(stat -c %u "$LAB") == "$EUID" ]] ||
        die "$LAB is not a folder of yours; run as its owner, or set RAILCHECK_LAB to another"
}

# Keeps out other commands that change this lab, until this process ends.
state_lock() {
    exec 9>>"$LAB/lab.lock"
    flock -w 600 9 || die "another lab command has held $LAB/lab.lock for 10 minutes"
}

state_load() {
    if [[ ! -f $RUN/shape ]] || ! process_alive namespace; then
        die "no lab is running in $LAB; start one with: $0 start"
    fi
    read -r NODES RAILS RATE <"$RUN/shape"
    namespace_locate
}

# Prints when a live process started, which tells it from a later one with the same id.
process_birth() {
    local stat fields
    { read -r stat <"/proc/$1/stat"; } 2>/dev/null || return 1
    read -ra fields <<<"${stat##*) }"
    [[ ${fields[0]} != Z ]] && echo "${fields[19]}"
}

# process_record NAME PID
process_record() {
    echo "$2 $(process_birth "$2")" >"$RUN/$1.pid"
}

process_id() {
    local pid birth
    { read -r pid birth <"$RUN/$1.pid"; } 2>/dev/null || return 1
    [[ -n $birth && $(process_birth "$pid") == "$birth" ]] && echo "$pid"
}

process_alive() {
    process_id "$1" >/dev/null
}

process_gone() {
    ! process_alive "$1"
}

# Closes all descriptors above 2. A pipe or lock that a lasting process inherits would keep the
# caller of the lab waiting.
descriptors_close() {
    local fd
    for fd in "/proc/$BASHPID/fd/"*; do
        fd=${fd##*/}
        ((fd <= 2)) || exec {fd}>&-
    done
}

# Sets NODE from a name such as node2.
node_parse() {
    if [[ ! $1 =~ ^node([1-9][0-9]?)$ ]] || ((BASH_REMATCH[1] > NODES)); then
        die_usage "there is no node ${1@Q}; this lab has node1 to node$NODES"
    fi
    NODE=${BASH_REMATCH[1]}
}

# Sets RAIL from a name such as mlx5_1.
rail_parse() {
    if [[ ! $1 =~ ^mlx5_(0|[1-9][0-9]?)$ ]] || ((BASH_REMATCH[1] >= RAILS)); then
        die_usage "there is no rail ${1@Q}; this lab has mlx5_0 to mlx5_$((RAILS - 1))"
    fi
    RAIL=${BASH_REMATCH[1]}
}

# Sets RATE_KBIT from a rate such as 10mbit.
rate_parse() {
    local -A kbit=([k]=1 [m]=1000 [g]=1000000)
    RATE_KBIT=0
    if [[ $1 =~ ^([1-9][0-9]{0,7})([kmg])bit$ ]]; then
        RATE_KBIT=$((BASH_REMATCH[1] * ${kbit[${BASH_REMATCH[2]}]}))
    fi
    ((RATE_KBIT >= 10 && RATE_KBIT <= 10000000)) ||
        die_usage "bad rate ${1@Q}; give a whole number and a unit, from 10kbit to 10gbit, such as 10mbit"
}
