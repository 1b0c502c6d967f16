#!/usr/bin/env bats
# railcheck inventory, the options that name nodes, and the examples in inventories/.

load ../helpers

setup() {
    enter_sandbox
}

# assert_nodes "NODE; NODE...": each node as those of its values that are not null.
assert_nodes() {
    assert_json '[.nodes[] | [.[] | values | tostring] | join(" ")] | join("; ")' "$1"
}

@test "each example is read as its form" {
    local id=ocid1.instance.oc1.phx.examplegpu shape=BM.GPU.H100.8 file
    local ansible="gpu01 opc leaf1; gpu02 opc leaf1; gpu03 198.51.100.13 opc leaf2; gpu04 198.51.100.14 ubuntu 2222 leaf2"
    local -A wanted=(
        [ansible.ini]="Ansible INI=$ansible"
        [ansible.yaml]="Ansible YAML or JSON=$ansible"
        [hostlist.txt]="list=login; gpu001; gpu002; gpu007; rack1_blade0 row-a; rack1_blade1 row-a; rack2_blade0 row-a; rack2_blade1 row-a"
        [hosts.txt]="list=gpu01 leaf1; gpu02 leaf1; gpu03 opc leaf2; 198.51.100.14:2222 198.51.100.14 2222 leaf2; [2001:db8::15]:22 2001:db8::15 22"
        [instances.tsv]="TSV=${id}01 198.51.100.11 gpu01 $shape; ${id}02 gpu02 $shape"
        [instances.txt]="list=${id}01; ${id}02; ${id}03; ocid1.clusternetwork.oc1.phx.exampletraining"
        [list.json]="JSON=gpu01; gpu02; gpu03:2222 opc 2222"
        [mpi-hostfile.txt]="MPI hostfile=gpu01; gpu02; gpu03"
        [nodes.csv]="CSV=gpu01 198.51.100.11 opc leaf1; gpu02 198.51.100.12 opc leaf1; gpu03 2001:db8::13 ubuntu 2222 leaf2"
        [oci-instances.json]="JSON=${id}01 gpu01 $shape; ${id}02 gpu02 $shape"
        [pbs-nodefile.txt]="list=gpu01; gpu02"
        [python-list.txt]="list=${id}01; ${id}02"
        [topology-block.conf]="Slurm topology=gpu01 rack1; gpu02 rack1; gpu03 rack2; gpu04 rack2"
        [topology-tree.conf]="Slurm topology=gpu01 leaf1; gpu02 leaf1; gpu03 leaf2; gpu04 leaf2"
    )
    for file in "${!wanted[@]}"; do
        expect_exit 0 railcheck inventory - <"$ROOT/inventories/$file"
        assert_says report.json "standard input was read as: ${wanted[$file]%%=*}"
        expect_exit 0 railcheck inventory "$ROOT/inventories/$file" --format json
        assert_nodes "${wanted[$file]#*=}"
    done
    [[ ! -e $RAILCHECK_DB ]]
}

@test "what a file does not say is null, and the output can be read again" {
    expect_exit 0 railcheck inventory -w gpu01 --format json
    assert_json . '{"nodes":[{"id":"gpu01","address":null,"user":null,"port":null,"group":null}]}'
    for file in hosts.txt instances.tsv ansible.ini; do
        railcheck inventory "$ROOT/inventories/$file" --format json >first.json
        railcheck inventory first.json --format csv | railcheck inventory - --format json | cmp - first.json
    done
}

@test "-w, -x, --partners and --topology choose the nodes" {
    expect_exit 0 railcheck inventory - --format json -w 'gpu[03-05]' -w gpu01:22 -x gpu05,gpu09 \
        --partners 'gpu[02-03],spare' --topology "$ROOT/inventories/topology-tree.conf" <<<'gpu01 gpu02'
    assert_nodes "gpu01 leaf1 false; gpu02 leaf1 true; gpu03 leaf2 false; gpu04 leaf2 false; spare true"
    assert_says errors.txt "-x names what is not among the nodes: gpu09"
    assert_says errors.txt "gpu01:22 is left out: it is the same machine as gpu01"
    assert_says errors.txt "in no switch group: spare"
}

@test "a choice that leaves nothing to judge is refused before anything is stored" {
    expect_exit 2 railcheck run -w 127.0.0.1:1 -x 127.0.0.1
    assert_says errors.txt "no node is left to test"
    expect_exit 2 railcheck run - --partners 127.0.0.1:1 <<<127.0.0.1:1
    assert_says errors.txt "every node is a partner"
    expect_exit 2 railcheck inventory -w 'a;b'
    assert_says errors.txt "-w: 'a;b' is not a host name"
    expect_exit 2 railcheck inventory -w a --topology "$ROOT/inventories/hosts.txt"
    assert_says errors.txt "hosts.txt:2: 'gpu01 group=leaf1' does not start with SwitchName="
    expect_exit 2 railcheck inventory
    [[ ! -e $RAILCHECK_DB ]]
}

@test "100,000 nodes are read, and no more" {
    expect_exit 0 railcheck inventory - -x 'n[2-100000/2]' --format csv <<<'n[1-100000] n[1-9]'
    [[ $(wc -l <report.json) == 50001 ]]
    expect_exit 2 railcheck inventory - -w m <<<'n[1-100000]'
    assert_says errors.txt "more than 100000 nodes"
    echo 'g0: &g0 []' >repeats.txt
    for n in {1..40}; do
        echo "g$n: &g$n [*g$((n - 1)), *g$((n - 1))]"
    done >>repeats.txt
    expect_exit 2 railcheck inventory repeats.txt
    assert_says errors.txt "entries, counting repeats"
}
