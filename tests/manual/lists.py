"""What becomes of each example of the manual."""

PASSED = r"^Campaign \d+ (\(rerun of \d+\) )?passed"
OCI_SUBNET = "ocid1.subnet.oc1.phx.example"

# Run as written on the nodes of cluster.py. The value is a pattern for the output, patterns for the
# files that it writes, or None for the very output that the page shows.
RUN = {
    "railcheck inventory hosts.txt": r"^4 nodes",
    "railcheck inventory inventories/ansible.ini": None,
    "railcheck run hosts.txt": PASSED,
    "railcheck rerun": PASSED,
    "railcheck run hosts.txt --checks links,rdma": PASSED,
    "railcheck run hosts.txt --checks links --verbose": r"would be tested",
    "railcheck run hosts.txt --checks ping,iperf3 --tcp-min-gbps 28": r"\niperf3 +\d+ +0 ",
    "railcheck run hosts.txt --checks rdmacm,ucx --hca mlx5_2": r"\nucx.* +\d+ +0 ",
    "railcheck run hosts.txt --expect rails=8,rate=400,firmware=28.39,ofed=24.10": PASSED,
    "railcheck run hosts.txt --wait-ready 20m --expect rails=16": PASSED,
    "railcheck run -w 'gpu[01-64]' --passive --duration 30": PASSED + ".* 64 nodes",
    "railcheck run hosts.txt -o report.html -o junit=results.xml":
        {"report.html": "gpu04", "results.xml": "<testsuite"},
    "railcheck run hosts.txt -o /var/lib/prometheus/node-exporter/railcheck.prom":
        {"var/lib/prometheus/node-exporter/railcheck.prom": r'status\{status="pass"\} 1'},
    "railcheck report 7 --format json | jq '.slowest[0]'": '"hca": "mlx5_',
    "railcheck report --format hostlist --status good": r"^gpu\[01-04\]$",
    'bad=$(railcheck report --format hostlist) && [ -n "$bad" ] && pdsh -w "$bad" ibstat':
        "^pdsh -w gpu03 ibstat$",
    "railcheck history --node gpu03 --hca mlx5_1": r"failing since\s+campaign 42",
    "railcheck history --worst --since 90d": "gpu03 +mlx5_1",
    "railcheck status": r"(?m)^bad +gpu03 +campaign 42",
    "railcheck status -w 'gpu[01-04]' --format hostlist --status good": r"^gpu\[01-02,04\]$",
    'railcheck close gpu03:mlx5_1 --reason "ticket 7"': "gpu03 +mlx5_1 .*ticket 7",
    "railcheck diff 41 42": "new.*gpu03",
    'railcheck exclude add gpu03:mlx5_1 --reason "ticket 7"': "gpu03",
    "railcheck exclude add gpu03:mlx5_1 'gpu[17-18]' --reason \"ticket 7\"": "gpu18",
    "railcheck exclude list": "gpu17.*ticket 7",
    "railcheck exclude clear gpu03:mlx5_1": "gpu03",
    "railcheck prune --before 1y": "deleted 0 campaigns",
    f"railcheck run instances.txt -l opc --secondary-vnic {OCI_SUBNET}": PASSED,
    "railcheck run -w ocid1.clusternetwork.oc1.phx.example -l opc --provider-option address=public":
        PASSED + ".* 2 nodes",
    "railcheck run --launch 4 --provider oci --provider-timeout 3600 -l opc --provider-option "
    "instance-configuration=ocid1.instanceconfiguration.oc1.phx.example": PASSED + ".* 4 nodes",
    "railcheck run -w vm1,vm2 --provider ./mine --provider-option region=north --dry-run":
        r"vm2 +127\.0\.0\.2",
    "railcheck cleanup": "(?i)nothing",
    "railcheck-agent discover --sysfs ./copy-of-sys": '"name": "mlx5_0"',
    "railcheck-agent discover | jq -r '.hcas[] | \"\\(.name) \\(.pci) \\(.ports[0].state) "
    "\\(.ports[0].gbps)\"'": "^mlx5_0 null ACTIVE 400$",
    "railcheck report --format json | jq -r '.nodes[] | .id as $n | .netdevs[] | select(.rdma) | "
    "\"\\($n) \\(.name) \\(.kind) \\(.hca)\"'": "^gpu01 ib2 ipoib mlx5_2\ngpu02 ",
    "railcheck-agent tools": '"name": "ofed_info"',
    "railcheck-agent tools | jq -r '.tools[] | [.name, .device, .status, .detail] | @tsv'":
        "(?m)^ofed_info\t",
}

# Those that need the twin, the lab, Slurm or a package, by the test that runs them or their like.
ELSEWHERE = {
    ("twin/recipes.bats", "accept new nodes"): ["railcheck run nodes.txt *"],
    ("twin/recipes.bats", "find why a job is slow"):
        ['railcheck run -w "$nodes" *', "railcheck history --worst --since 30d"],
    ("twin/recipes.bats", "return one repaired node"): ['railcheck run -w "$node" *'],
    ("twin/recipes.bats", "validate an image"): ["railcheck run pair.txt *"],
    ("twin/slurm.bats", "a launched campaign passes, and the nightly recipe"):
        ["sinfo *", "railcheck run idle.txt *", "* nightly.json"],
    ("cli/slurm.bats", "the manual's ways"):
        ["railcheck run --via slurm --launch 64 *", "salloc *", "sbatch *", "SLURM_JOB_ID=*",
         "*railcheck-drain * report.json"],
    ("cli/slurm.bats", "a launched job is released"): [
        "railcheck run --via slurm --launch 8 --keep"],
    ("cli/kubectl.bats", "selected pods go by their nodes"): ["railcheck run --via kubectl *"],
    ("cli/manual.bats", "bash completes"): ["source PREFIX/*"],
    ("cli/manual.bats", "zsh completes"): ["fpath=*"],
    ("lab/campaign.bats", "a dead and a slow HCA are named"):
        ["tests/lab/lab cut *", "tests/lab/lab mend", "tests/lab/lab railcheck r*un"],
    ("lab/vnics.bats", "a kept VLAN carries"):
        ["tests/lab/lab railcheck run * --provider lab *", "tests/lab/lab ssh *",
         "tests/lab/lab railcheck cleanup"],
    ("lab/packages.bats", "a plain build"): ["cmake *"],
    ("lab/packages.bats", "the .deb installs"): ["scripts/package", "sudo apt install *"],
    ("lab/packages.bats", "the .rpm needs"): ["sudo dnf install *"],
}

UNTESTED = [
    # The suite itself, and what it starts with.
    "scripts/test", "scripts/install-deps*", "tests/lab/lab start", "tests/lab/lab stop",
    # Too long for it.
    "scripts/demo", "tests/bench/*", "build/release/bin/bench_*",
    # tests/twin/run, which runs the others.
    "tests/twin/run *", "tests/twin/twin *", "scripts/demo --twin",
    # tests/twin/suite/moving.py takes these from their pages.
    'railcheck run instances.txt --secondary-vnic "$subnet" *', "railcheck run *.netdevs*",
    'railcheck run --launch 2 --provider "$provider" *', "railcheck diff baseline.json image.json",
    # The scripted fleet and its build, which tests/fleet/test_fleet.py runs at smaller sizes.
    "scripts/build -DRAILCHECK_TESTS=ON", "build/release/bin/scripted-fleet *", "tests/fleet/*",
    # They need a cluster with a kubelet.
    "kubectl *",
]

# The options of other programs that a page names.
FOREIGN_OPTIONS = {
    "README.md": "--quick --twin",
    "architecture.md": "--lint --quick --test-dir",
    "benchmarks.md": "--count --jobs --nodes --peer --seeds --simulator --tests",
    "checks.md": "--bind-dev",
    "fleet.md": "--all-counters --capture --cpu --fsync-ms --nfs --nodes --patient --record "
                "--seeds --simulator --speed --under --upload",
    "install.md": "--build --install --prefix",
    "inventories.md": "--all --list",
    "lab.md": "--cold --nodes --rate --root",
    "moving.md": "--junitxml --tclass --use",
    "recipes.md": "--noheader --states",
    "safety.md": "--test-dir",
    "slurm.md": "--exclusive --no-kill --no-shell --steps --wrap",
    "tools.md": "--query",
    "twin.md": "--cold --end-with --keep-ip --list --nodes --program --quick "
               "--real-iperf --real-time --root --set --small-buffers --twin --uplink",
}
