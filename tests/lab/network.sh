# shellcheck shell=bash
# shellcheck disable=SC2034 # The other files of the lab read what this one sets.
# The lab's namespaces and the network in them. Rail R of node N is wired as
#
#   guest - tapN.R - [portN.R] - txN.R = rxN.R - [railR]
#
# with bridges in brackets. A queue shapes only what leaves an interface, so the veth pair in the
# middle is there to give each direction its own.

readonly MANAGEMENT_NET=198.19.0
readonly RAIL_MTU=4200
# The subnets 198.18.N.0/24 of the provider `lab`, which plugs NICs into spare taps of their bridges.
readonly VNIC_SUBNETS=(100 101)
# Deep enough to drop nothing, since Soft-RoCE recovers badly from loss.
readonly QUEUE_PACKETS=10000
# The opcode follows the IPv4 and UDP headers. These are the read responses and acknowledgements of RC.
readonly ROCE_PORT=4791 ROCE_OPCODE_OFFSET=28 ROCE_RESPONSE_OPCODES=(0x0d 0x0e 0x0f 0x10 0x11 0x12)

# rail_address NODE RAIL
rail_address() {
    echo "198.18.$2.$1"
}

# rail_mac NODE RAIL. Soft-RoCE derives the GUID from it.
rail_mac() {
    printf '52:54:00:01:%02x:%02x\n' "$2" "$1"
}

management_mac() {
    printf '52:54:00:00:00:%02x\n' "$1"
}

namespace_create() {
    local make=("$BASH" "$LAB_SOURCE/make-namespace" "$EUID" "$(id -g)" "$RUN") pid
    if ((EUID != 0)); then
        command -v sudo >/dev/null || die "start needs sudo to make the lab's network; install it, or run as root"
        sudo -p "[sudo] password for %p, to make the lab's network: " true ||
            die "start needs sudo to make the lab's network, and sudo refused"
        make=(sudo "${make[@]}")
    fi
    pid=$(descriptors_close && "${make[@]}" 2>"$RUN/namespace.log") ||
        die "could not make the lab's namespaces (a container must be privileged): $(<"$RUN/namespace.log")"
    process_record namespace "$pid"
    namespace_locate
}

# Sets two prefixes for commands: ENTER runs one in the lab as the caller, ADMINISTER with power
# over its network.
namespace_locate() {
    local pid
    pid=$(process_id namespace) || die "the lab's network is gone; run: $0 stop"
    ENTER=(nsenter --target "$pid" --net --mount)
    ADMINISTER=("${ENTER[@]}")
    if ((EUID != 0)); then
        ENTER+=(--user --preserve-credentials)
        ADMINISTER+=(--user)
    fi
}

# network_batch ip|tc|bridge: runs the commands on standard input.
network_batch() {
    PATH=/usr/sbin:/usr/bin:/sbin:/bin "${ADMINISTER[@]}" "$1" -batch -
}

# Prints the ip commands that wire one rail of one node.
network_port_links() {
    local port=$1.$2
    cat <<END
link add port$port type bridge
link add tx$port mtu $RAIL_MTU type veth peer name rx$port mtu $RAIL_MTU
tuntap add tap$port mode tap user $EUID
link set tap$port mtu $RAIL_MTU txqueuelen $QUEUE_PACKETS master port$port up
link set tx$port master port$port up
link set rx$port master rail$2 up
link set port$port up
END
}

network_subnet_links() {
    local node
    echo "link add subnet$1 up type bridge"
    for ((node = 1; node <= NODES; node++)); do
        echo "tuntap add tap$node.$1 mode tap user $EUID"
        echo "link set tap$node.$1 mtu $((RAIL_MTU + 4)) master subnet$1 up"
    done
}

network_links() {
    local node rail subnet
    echo "link set lo up"
    echo "link add management address $(management_mac 254) up type bridge"
    echo "address add $MANAGEMENT_NET.254/24 dev management"
    for ((rail = 0; rail < RAILS; rail++)); do
        echo "link add rail$rail up type bridge"
    done
    for ((node = 1; node <= NODES; node++)); do
        echo "tuntap add tap$node mode tap user $EUID"
        echo "link set tap$node master management up"
        for ((rail = 0; rail < RAILS; rail++)); do
            network_port_links "$node" "$rail"
        done
    done
    for subnet in "${VNIC_SUBNETS[@]}"; do
        network_subnet_links "$subnet"
    done
}

# network_shaper DEVICE KBIT: prints the tc commands that limit what leaves a device.
#
# As in an HCA, responses take turns with all else. In one queue, a read request or an acknowledgement
# would wait behind the data of the opposite transfer until it timed out, and the retries would swamp
# the rail. RDMA needs order only among requests and among responses.
network_shaper() {
    local class opcode limits="ceil $2kbit burst 32k cburst 32k quantum 8192"
    echo "qdisc replace dev $1 root handle 1: htb default 2"
    echo "class add dev $1 parent 1: classid 1:1 htb rate $2kbit $limits"
    for class in 2 3; do
        echo "class add dev $1 parent 1:1 classid 1:$class htb rate $(($2 * 500))bit $limits"
        echo "qdisc add dev $1 parent 1:$class pfifo limit $QUEUE_PACKETS"
    done
    for opcode in "${ROCE_RESPONSE_OPCODES[@]}"; do
        echo "filter add dev $1 parent 1: protocol ip prio 1 u32 match ip protocol 17 0xff" \
            "match ip dport $ROCE_PORT 0xffff match u8 $opcode 0xff at $ROCE_OPCODE_OFFSET flowid 1:3"
    done
}

# network_queues NODE RAIL RATE: prints the tc commands that empty a port's queues and set its rate.
network_queues() {
    local device RATE_KBIT
    [[ $3 == off ]] || rate_parse "$3"
    for device in "tx$1.$2" "rx$1.$2"; do
        echo "qdisc replace dev $device root pfifo limit $QUEUE_PACKETS"
        [[ $3 == off ]] || network_shaper "$device" "$RATE_KBIT"
    done
}

# A bridge floods frames for an address that it has not heard from, so retries towards a cut node
# would use up the rate of all the others.
network_forwarding() {
    echo "fdb replace $(rail_mac "$1" "$2") dev rx$1.$2 master static"
}

# for_each_port FUNCTION [ARGUMENT...]: calls FUNCTION NODE RAIL ARGUMENT...
for_each_port() {
    local node rail
    for ((node = 1; node <= NODES; node++)); do
        for ((rail = 0; rail < RAILS; rail++)); do
            "$1" "$node" "$rail" "${@:2}"
        done
    done
}

network_create() {
    network_links | network_batch ip || die "could not wire the lab; the kernel needs tun, veth and bridge"
    for_each_port network_forwarding | network_batch bridge
    for_each_port network_queues "$RATE" | network_batch tc ||
        die "could not shape the rails; the kernel needs sch_htb and cls_u32, or start with --rate off"
}

# network_neighbours NODE RAIL: prints the ip commands that give a guest its neighbours on a rail.
# They are permanent, so that a cut behaves the same however long it lasts. Only a cold cut has none.
network_neighbours() {
    local peer entry
    for ((peer = 1; peer <= NODES; peer++)); do
        ((peer != $1)) || continue
        entry="$(rail_address "$peer" "$2") dev eth$(($2 + 1))"
        # Deleting an absent entry is an error, so there is always one first.
        echo "neighbour replace $entry lladdr $(rail_mac "$peer" "$2") nud permanent"
        if fault_present "$1" "$2" cold || fault_present "$peer" "$2" cold; then
            echo "neighbour delete $entry"
        fi
    done
}
