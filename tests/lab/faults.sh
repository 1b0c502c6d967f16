# shellcheck shell=bash
# shellcheck disable=SC2153 # node_parse and rail_parse set NODE and RAIL.
# Planting and mending faults. Each is in force, or gone, when its command returns.
#
# A fault is recorded as the file faults/NODE.RAIL.KIND, before it is planted and until it is
# mended, so that mend also undoes a command that was interrupted.

# fault_present NODE RAIL KIND
fault_present() {
    [[ -e $RUN/faults/$1.$2.$3 ]]
}

fault_describe() {
    local words=()
    ! fault_present "$1" "$2" down || words+=(down)
    ! fault_present "$1" "$2" cut || words+=(cut)
    ! fault_present "$1" "$2" cold || words+=("(cold)")
    ! fault_present "$1" "$2" slow || words+=("slow $(<"$RUN/faults/$1.$2.slow")")
    ! fault_present "$1" "$2" netem || words+=("$(<"$RUN/faults/$1.$2.netem")")
    echo "${words[*]:-healthy}"
}

# fault_begin [NODE [RAIL]]: locks the lab and reads those arguments.
fault_begin() {
    state_load
    state_lock
    (($# < 1)) || node_parse "$1"
    (($# < 2)) || rail_parse "$2"
}

fault_need_thawed() {
    ! guest_frozen "$1" || die "node$1 is frozen and this needs its help; first run: $0 thaw node$1"
}

fault_send_neighbours() {
    network_neighbours "$1" "$2" | guest_run "$1" 'ip -batch -' || die "could not set the neighbours of node$1"
}

# fault_set_cold NODE RAIL yes|no: has the node and its peers forget or know each other.
fault_set_cold() {
    local marker=$RUN/faults/$1.$2.cold
    guests_in_parallel fault_need_thawed
    if [[ $3 == yes ]]; then touch "$marker"; else rm "$marker"; fi
    if ! guests_in_parallel fault_send_neighbours "$2"; then
        touch "$marker"
        exit 1
    fi
}

# fault_set_link NODE RAIL true|false: plugs or pulls the cable, and waits for the port to notice.
fault_set_link() {
    local state=DOWN
    [[ $3 == false ]] || state=ACTIVE
    guest_qmp "$1" "{\"execute\": \"set_link\", \"arguments\": {\"name\": \"nic-rail$2\", \"up\": $3}}"
    # The netdev's operstate follows its carrier by up to a second, and only then does it send again.
    guest_run "$1" "until grep -q $state /sys/class/infiniband/mlx5_$2/ports/1/state &&
        grep -qx $([[ $3 == true ]] && echo up || echo down) /sys/class/net/eth$(($2 + 1))/operstate
        do sleep 0.1; done" </dev/null || die "mlx5_$2 of node$1 did not become $state"
}

# fault_set_queue NODE RAIL QDISC
fault_set_queue() {
    guest_run "$1" "tc qdisc replace dev eth$(($2 + 1)) root $3" </dev/null ||
        die "could not set the queue of mlx5_$2 of node$1"
}

command_cut() {
    local word cold=no words=()
    for word; do
        if [[ $word == --cold ]]; then cold=yes; else words+=("$word"); fi
    done
    ((${#words[@]} == 2)) || die_usage "cut needs a node and a rail, as in: lab cut node2 mlx5_1"
    fault_begin "${words[@]}"
    [[ $cold == no ]] || guests_in_parallel fault_need_thawed
    touch "$RUN/faults/$NODE.$RAIL.cut"
    network_batch ip <<<"link set tap$NODE.$RAIL nomaster"
    if [[ $cold == yes ]] || fault_present "$NODE" "$RAIL" cold; then
        fault_set_cold "$NODE" "$RAIL" "$cold"
    fi
}

command_slow() {
    (($# == 3)) || die_usage "slow needs a node, a rail and a rate, as in: lab slow node2 mlx5_1 5mbit"
    rate_parse "$3"
    fault_begin "$1" "$2"
    echo "$3" >"$RUN/faults/$NODE.$RAIL.slow"
    network_queues "$NODE" "$RAIL" "$3" | network_batch tc
}

# Acts on what the node sends, in its own kernel. A later one takes the place of an earlier one.
command_impair() {
    [[ $# == 4 && "$3 $4" =~ ^(loss\ [0-9.]+%|delay\ [0-9]+[mu]s)$ ]] ||
        die_usage "impair needs a node, a rail, and a loss or delay, as in: lab impair node2 mlx5_1 loss 1%"
    fault_begin "$1" "$2"
    fault_need_thawed "$NODE"
    echo "$3 $4" >"$RUN/faults/$NODE.$RAIL.netem"
    fault_set_queue "$NODE" "$RAIL" "netem limit $QUEUE_PACKETS $3 $4"
}

command_down() {
    (($# == 2)) || die_usage "down needs a node and a rail, as in: lab down node2 mlx5_1"
    fault_begin "$@"
    fault_need_thawed "$NODE"
    touch "$RUN/faults/$NODE.$RAIL.down"
    fault_set_link "$NODE" "$RAIL" false
}

command_freeze() {
    (($# == 1)) || die_usage "freeze needs a node, as in: lab freeze node2"
    fault_begin "$1"
    touch "$RUN/faults/node$NODE.frozen"
    guest_qmp "$NODE" '{"execute": "stop"}'
}

fault_thaw() {
    guest_frozen "$1" || return 0
    guest_qmp "$1" '{"execute": "cont"}'
    rm "$RUN/faults/node$1.frozen"
    # While it was silent, the host may have given up on its address.
    network_batch ip <<<"neighbour flush to $MANAGEMENT_NET.$1"
}

command_thaw() {
    (($# == 1)) || die_usage "thaw needs a node, as in: lab thaw node2"
    fault_begin "$1"
    fault_thaw "$NODE"
}

# Leaves a healthy rail alone, since emptying its queues would disturb a transfer.
fault_mend() {
    [[ $(fault_describe "$1" "$2") != healthy ]] || return 0
    ! fault_present "$1" "$2" cold || fault_set_cold "$1" "$2" no
    if fault_present "$1" "$2" down; then
        fault_need_thawed "$1"
        fault_set_link "$1" "$2" true
    fi
    if fault_present "$1" "$2" netem; then
        fault_need_thawed "$1"
        fault_set_queue "$1" "$2" fq_codel
    fi
    network_queues "$1" "$2" "$RATE" | network_batch tc
    network_batch ip <<<"link set tap$1.$2 master port$1.$2"
    rm -f "$RUN/faults/$1.$2".*
}

command_mend() {
    (($# <= 2)) || die_usage "mend takes at most a node and a rail"
    fault_begin "$@"
    local rail
    case $# in
    0)
        guests_in_parallel fault_thaw
        for_each_port fault_mend
        ;;
    1)
        fault_thaw "$NODE"
        for ((rail = 0; rail < RAILS; rail++)); do
            fault_mend "$NODE" "$rail"
        done
        ;;
    2) fault_mend "$NODE" "$RAIL" ;;
    esac
}
