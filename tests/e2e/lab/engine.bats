#!/usr/bin/env bats
# The RDMA engine on the kernel's verbs. Gates on speed are off: these tests are about what is moved.

load ../helpers

setup() {
    enter_sandbox
}

teardown() {
    local node command
    [[ ! -f undo ]] || tac undo | while read -r node command; do
        lab ssh --root "$node" "$command" </dev/null
    done
    lab mend
}

# change NODE COMMAND UNDO: runs the command there as root, and UNDO after the test.
change() {
    echo "$1 $3" >>undo
    lab ssh --root "$1" "$2"
}

# at_login NODE LINE: the agent's shell runs it first.
at_login() {
    change "$1" 'cat >>/home/lab/.bashrc' 'rm -f /home/lab/.bashrc' <<<"$2"
}

give_gpus() {
    change "$1" 'cat >/home/lab/libcuda.so.1' 'rm -f /home/lab/libcuda.so.1' <"$BUILD_DIR/standin/libcuda.so.1"
    at_login "$1" 'export LD_LIBRARY_PATH=/home/lab'
}

# The device then reads as iWARP to discovery, and is still Soft-RoCE to RDMA CM.
pose_as_iwarp() {
    local file=/sys/class/infiniband/mlx5_1/node_type
    change "$1" "echo '4: RNIC' >/tmp/rnic && mount --bind /tmp/rnic $file" "umount $file; rm /tmp/rnic"
}

has_gid() {
    lab ssh "$1" "grep -qs '$2' /sys/class/infiniband/mlx5_0/ports/1/gids/[0-9]"
}

# pair STATUS OPTION...
pair() {
    campaign "$1" "node1 node2" --checks rdma --duration 0.2 --min-gbps 0 --min-ratio 0 "${@:2}"
}

@test "every rail gets all five tests from both ends, with their figures" {
    pair 0
    assert_json '[.pairs[].measurements[] | select(.status == "pass") | [.test, .from, .from_hca]] |
                 [length, (unique | length)]' '[30,30]'
    assert_each '.figures | .checked_bytes > 0 and .buffer_bytes == 262144' true
    assert_each 'select(.test | IN("read", "write", "both-ways")) | .gbps > 0 and .figures.counted' true
    assert_each '.figures.checked_share | . > 0 and . <= 1' true
    assert_each 'select(.test == "latency") | .latency_us > 0 and .figures.p99_us >= .latency_us' true
    # shellcheck disable=SC2016 # jq's own variable.
    assert_each 'select(.test == "read-cold") | .gbps as $gbps | .figures |
                 .register_ms > 0 and .connect_ms > 0 and
                 (.moved_bytes * 8e-6 / (.register_ms + .connect_ms + .read_ms) / $gbps - 1 | fabs) < 0.01' true
    assert_json '[.notes[] | split(":")[0]]' '["RoCE was tested in traffic class 0","no lasting load"]'
}

@test "an end with only IPv6 meets its peer's IPv6 GID, and a buffer above the largest message works" {
    change node2 'ip -4 address flush dev eth1' 'grep -w eth1 /etc/lab/node2.ip | ip -force -batch - || true'
    for n in 1 2; do
        change "node$n" "ip address add fd00:18::$n/64 dev eth1 nodad" "ip address del fd00:18::$n/64 dev eth1"
        await has_gid "node$n" ^fd00:0018
    done
    pair 0 --size 16M --hca mlx5_0
    assert_each '"\(.from) \(.figures.from.gid)"' 'node1 fd00:18::1' 'node2 fd00:18::2'
    assert_each .figures.buffer_bytes 16777216
    # The cold read, too, is cut short.
    assert_each 'select(.test != "latency") | .figures |
                 .checked_bytes == .moved_bytes and .checked_bytes < .buffer_bytes' true
}

@test "renamed and renumbered cards meet their own rail, and little memlock gives smaller buffers" {
    change node2 'rdma dev set mlx5_0 name roce9' 'rdma dev set roce9 name mlx5_0'
    change node2 'rdma dev set mlx5_1 name mlx5_0' 'rdma dev set mlx5_0 name mlx5_1'
    change node2 'rdma dev set mlx5_2 name mlx5_1' 'rdma dev set mlx5_1 name mlx5_2'
    at_login node1 'ulimit -l 2048'
    at_login node2 'ulimit -l 1024'
    pair 0 --size 16M
    assert_each 'select(.from == "node1") | "\(.from_hca) \(.to_hca) \(.status)"' \
        'mlx5_0 roce9 pass' 'mlx5_1 mlx5_0 pass' 'mlx5_2 mlx5_1 pass'
    assert_each '.figures.buffer_bytes | . >= 4096 and . < 1048576 / 3' true
    assert_json '[.notes[] | select(contains("memlock"))] | length' 1
}

@test "iWARP connects through RDMA CM, beside rails that do not" {
    pose_as_iwarp node1
    pose_as_iwarp node2
    pair 0 --tos 41
    assert_each '.figures.from.tos, .figures.to.tos' 41
    assert_each '"\(.from_hca) \(.figures.connection) \(.status)"' \
        'mlx5_0 verbs pass' 'mlx5_1 rdma-cm pass' 'mlx5_2 verbs pass'

    change node2 'chmod 600 /dev/infiniband/rdma_cm' 'chmod 666 /dev/infiniband/rdma_cm'
    pair 1 --hca mlx5_1
    assert_faults 'not-ready node2 mlx5_1'
    assert_says report.json /dev/infiniband/rdma_cm
}

@test "GPU buffers go on a GPU for each rail, by peermem where dma-buf is refused" {
    give_gpus node1
    give_gpus node2
    pair 0 --memory gpu
    assert_each '.figures.from.registration, .figures.to.registration' peermem
    assert_each '"\(.from_hca) \(.figures.from.gpu) \(.figures.to.gpu)"' \
        'mlx5_0 0000:0a:00.0 0000:0a:00.0' 'mlx5_1 0000:1a:00.0 0000:1a:00.0' \
        'mlx5_2 0000:2a:00.0 0000:2a:00.0'
}
