# shellcheck shell=bash
# What a guest boots from, its QEMU process, and the two ways to talk to it: SSH and QMP.

readonly GUEST_USER=lab GUEST_SUDOER=opc
readonly GUEST_MEMORY_MIB=512

guest_write_accounts() {
    # With the caller's id, the guests' user can read what the caller built.
    local uid=$((EUID ? EUID : 1000))
    echo "$uid" >etc/lab/uid
    cat >etc/passwd <<END
root:*:0:0::/root:/bin/bash
$GUEST_USER:*:$uid:$uid::/home/$GUEST_USER:/bin/bash
$GUEST_SUDOER:*:$((uid + 1)):$uid::/home/$GUEST_SUDOER:/bin/bash
sshd:*:100:65534::/run/sshd:/usr/sbin/nologin
nobody:*:65534:65534::/nonexistent:/usr/sbin/nologin
END
    printf '%s\n' root:x:0: tty:x:5: "$GUEST_USER:x:$uid:" nogroup:x:65534: >etc/group
    printf '%s: files\n' passwd group hosts services protocols >etc/nsswitch.conf
    touch etc/shadow etc/resolv.conf etc/sudo.conf
    printf '%s\n' 'Defaults !pam_acct_mgmt, !pam_session, !pam_setcred, !syslog' \
        'Defaults secure_path=/usr/sbin:/usr/bin:/sbin:/bin' "$GUEST_SUDOER ALL=(ALL) NOPASSWD: ALL" >etc/sudoers
}

guest_write_sshd() {
    cp "$RUN/host_key" etc/lab/host_key
    cp "$LAB/id_ed25519.pub" etc/lab/authorized_keys
    chmod 644 etc/lab/authorized_keys
    cat >etc/lab/sshd_config <<END
HostKey /etc/lab/host_key
AuthorizedKeysFile /etc/lab/authorized_keys .ssh/authorized_keys
PasswordAuthentication no
KbdInteractiveAuthentication no
PrintLastLog no
PrintMotd no
StrictModes no
MaxStartups 100
Subsystem sftp internal-sftp
# With this check, UCX discards every datagram that Soft-RoCE delivers and never connects.
SetEnv UCX_UD_VERBS_ETH_DGID_CHECK=n
END
}

# Prints the ip commands that a guest runs at boot.
guest_network() {
    local node=$1 rail
    echo "link set lo up"
    echo "link set eth0 up"
    echo "address add $MANAGEMENT_NET.$node/24 dev eth0"
    echo "route add default via $MANAGEMENT_NET.254"
    for ((rail = 0; rail < RAILS; rail++)); do
        echo "link set eth$((rail + 1)) mtu $RAIL_MTU up"
        echo "address add $(rail_address "$node" "$rail")/24 dev eth$((rail + 1))"
        network_neighbours "$node" "$rail"
    done
}

guest_make_initramfs() (
    local node rail
    umask 022
    mkdir -p "$RUN"/initramfs/{bin,etc/lab}
    cd "$RUN/initramfs" || exit
    install "$(type -P busybox)" bin/busybox
    install "$LAB_SOURCE/guest-init" init
    install "$LAB_SOURCE/guest-boot" etc/lab/boot
    install -m 644 "$RUN/hosts" etc/hosts
    cp -r "$KERNEL/boot-modules" .
    echo "$KERNEL" >etc/lab/kernel
    guest_write_accounts
    guest_write_sshd
    for ((node = 1; node <= NODES; node++)); do
        guest_network "$node" >"etc/lab/node$node.ip"
    done
    for ((rail = 0; rail < RAILS; rail++)); do
        echo "link add mlx5_$rail type rxe netdev eth$((rail + 1))"
    done >etc/lab/rdma
    find . | cpio --quiet -o -H newc -R 0:0 >"$RUN/initramfs.cpio"
    rm -r "$RUN/initramfs"
)

# guest_add_nic ID TAP MAC: appends to the caller's `qemu`. Guests number NICs in this order.
guest_add_nic() {
    qemu+=(-netdev "tap,id=$1,ifname=$2,script=no,downscript=no"
        -device "virtio-net-pci,id=nic-$1,netdev=$1,mac=$3,romfile=")
}

guest_launch() {
    local node=$1 rail share=local,path=/,security_model=none,readonly=on,multidevs=remap
    # Hardening and accounting double the cost of a login under emulation.
    local lean=(mitigations=off cryptomgr.notests norandmaps nokaslr init_on_alloc=0 nowatchdog
        randomize_kstack_offset=off hardened_usercopy=off lsm=capability audit=0 cgroup_disable=memory)
    # Without rdrand, sshd waits for entropy. Socket paths are relative because their length is limited.
    # With room for a second CPU, QEMU keeps the guest's memory barriers, which virtio relies on:
    # without them a NIC's queue can stall for good.
    local qemu=(qemu-system-x86_64 -name "node$node" -machine pc -m "$GUEST_MEMORY_MIB"
        -accel 'tcg,tb-size=256,thread=multi' -smp '1,maxcpus=2'
        -cpu 'qemu64,+rdrand,+ssse3,+sse4.1,+sse4.2,+popcnt'
        -nodefaults -no-user-config -display none -no-reboot
        -serial "file:node$node.console" -qmp "unix:node$node.qmp,server=on,wait=off"
        -kernel "$KERNEL/image" -initrd initramfs.cpio
        -append "console=ttyS0 quiet panic=-1 no_timer_check nr_cpus=1 ${lean[*]} lab_node=$node"
        -virtfs "$share,mount_tag=system" -virtfs "$share,mount_tag=host")
    guest_add_nic management "tap$node" "$(management_mac "$node")"
    for ((rail = 0; rail < RAILS; rail++)); do
        guest_add_nic "rail$rail" "tap$node.$rail" "$(rail_mac "$node" "$rail")"
    done
    (
        process_record "node$node" "$BASHPID"
        descriptors_close
        exec setsid "${ENTER[@]}" env --chdir="$RUN" "${qemu[@]}"
    ) </dev/null >"$RUN/node$node.log" 2>&1 &
    disown
    wait_until 30 test -s "$RUN/node$node.pid" || die "could not start QEMU for node$node"
}

# guest_run NODE COMMAND: runs a shell command as root.
guest_run() {
    timeout --foreground 120 "${ENTER[@]}" ssh -F "$LAB/ssh_config" -l root "node$1" "$2" 9>&-
}

# guests_in_parallel FUNCTION [ARGUMENT...]: calls FUNCTION NODE ARGUMENT... for all nodes at once.
guests_in_parallel() {
    local node pid pids=() status=0
    for ((node = 1; node <= NODES; node++)); do
        "$1" "$node" "${@:2}" &
        pids+=($!)
    done
    for pid in "${pids[@]}"; do
        wait "$pid" || status=1
    done
    return "$status"
}

# guest_qmp NODE JSON: has QEMU carry out one command.
guest_qmp() (
    local line replies=0
    cd "$RUN" || exit
    coproc socat - "UNIX-CONNECT:node$1.qmp" 9>&-
    printf '%s\n' '{"execute": "qmp_capabilities"}' "$2" >&"${COPROC[1]}"
    while ((replies < 2)); do
        read -r -t 60 -u "${COPROC[0]}" line || die "the QEMU of node$1 does not answer; see $RUN/node$1.log"
        case $line in
        '{"return"'*) replies=$((replies + 1)) ;;
        '{"error"'*) die "the QEMU of node$1 refused $2: $line" ;;
        esac
    done
)

guest_frozen() {
    [[ -e $RUN/faults/node$1.frozen ]]
}
