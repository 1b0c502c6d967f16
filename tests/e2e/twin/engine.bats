#!/usr/bin/env bats
# The RDMA engine: wrong bytes, counters and GPU memory. These tests are about what is moved.

load twin

give_gpus() {
    give_standin "$1" libcuda.so.1
    at_login "$1" 'export LD_LIBRARY_PATH=/tmp'
}

# fake_counters NODE HCA COMMAND: its port's counters are the files that the command makes.
fake_counters() {
    twin ssh --root "$1" "cd /sys/class/infiniband/$2/ports/1/counters && rm ./* && $3"
}

# pair STATUS OPTION...
pair() {
    campaign "$1" "node1 node2" --checks rdma --duration 0.2 --min-gbps 0 --min-ratio 0 "${@:2}"
}

@test "one wrong bit fails its rail as corrupt, and no other rail" {
    start_twin 3
    give_standin node2 libflip.so
    at_login node2 'export LD_PRELOAD=/tmp/libflip.so STANDIN_FLIP=mlx5_1'
    campaign 1 "node1 node2 node3" --checks rdma --duration 0.2 --min-gbps 0 --min-ratio 0 --attempts 1
    assert_faults 'corrupt node2 mlx5_1'
    assert_each 'select(.status == "fail") | "\(.to) \(.to_hca)"' 'node2 mlx5_1'
    assert_each 'select(.status == "fail") | .error | test("1 of [0-9]+ bytes are wrong, from offset 0 to 0")' true
}

@test "a silent counter accuses nothing until another HCA has counted its bytes" {
    start_twin 2
    local ethtool=/run/twin-node/ethtool/eth1
    local busy=/sys/class/infiniband/mlx5_0/ports/1/hw_counters/rx_read_requests
    fake_counters node2 mlx5_1 "echo 7 | tee port_xmit_data >port_rcv_data; ln -s $busy symbol_error"
    pair 0 --checks links,rdma
    assert_each 'select(.test == "write") | "\(.from_hca) \(.figures.counted)"' \
        'mlx5_0 true' 'mlx5_1 false' 'mlx5_2 true'
    assert_says report.json 'cannot prove that the bytes went through'
    assert_json '.findings[] | "\(.kind) \(.node) \(.hca)"' 'errors node2 mlx5_1'

    # Bytes that are read as 4-byte words leave three times the rail's own to spare.
    fake_counters node2 mlx5_0 "sed -n 's/^tx_vport_rdma_unicast_bytes //p' $ethtool >port_xmit_data &&
                                sed -n 's/^rx_vport_rdma_unicast_bytes //p' $ethtool >port_rcv_data"
    twin slow node1 mlx5_1 20%
    pair 1
    assert_faults 'routing node2 mlx5_1'
    assert_says report.json 'the bytes of mlx5_1 went through mlx5_0'
}

@test "a node without a usable CUDA driver is not ready for GPU memory, but serves as the host end" {
    start_twin 2
    give_gpus node1
    # An empty file hides the driver of a machine that has one.
    twin file node2 /tmp/libcuda.so.1 ''
    at_login node2 'export LD_LIBRARY_PATH=/tmp'
    pair 1 --memory gpu --hca mlx5_0 --checks tcp,rdma
    assert_faults 'not-ready node2 mlx5_0' 'not-ready node2 null'
    assert_says report.json 'the CUDA driver cannot be loaded'
    assert_each .gbps null

    pair 0 --memory gpu-host --hca mlx5_0
    assert_each '"\(.from) \(.figures.from.registration)"' 'node1 peermem' 'node2 host'
}

@test "the tcp check takes GPU memory, and iperf3 says that it cannot" {
    start_twin 2 --real-iperf3
    give_gpus node1
    campaign 0 "node1 node2" --checks tcp,iperf3 --memory gpu-host --duration 0.2 --tcp-min-gbps 0
    assert_each '"\(.check) \(.from) \(.gbps > 0) \(.figures.sender_gpu) \(.figures.receiver_gpu)"' \
        'iperf3 node1 true null null' 'iperf3 node2 true null null' \
        'tcp node1 true 0000:0a:00.0 null' 'tcp node2 true null 0000:0a:00.0'
    assert_says report.json 'iperf3 cannot use GPU memory'
}
