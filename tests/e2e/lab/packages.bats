#!/usr/bin/env bats
# Each way to install railcheck, from a clone that is deleted before anything runs.

load ../helpers

# scripts/test builds them before the lab starts, and names the folder in $RAILCHECK_BUILDS.
setup_file() {
    [[ ${RAILCHECK_BUILDS:-} ]] || "$BATS_TEST_DIRNAME/build-packages" "$BATS_FILE_TMPDIR" 3>&-
}

setup() {
    enter_sandbox
    built=${RAILCHECK_BUILDS:-$BATS_FILE_TMPDIR}
    release="$built/un packed"
    foreign=()
}

teardown() {
    for node in "${foreign[@]}"; do
        lab ssh --root "$node" sh /run/foreign-node.sh stop
    done
}

# make_foreign NODE MACHINE
make_foreign() {
    foreign+=("$1")
    lab ssh --root "$1" "cat >/run/foreign-node.sh && sh /run/foreign-node.sh $2 '/host$(sysroot "$2")'" \
        <"$BATS_TEST_DIRNAME/foreign-node.sh"
}

needs_release() {
    [[ -d $release ]] || skip "scripts/package needs micromamba"
}

sysroot() {
    echo "$built/tools/$1-conda-linux-gnu/sysroot"
}

# works_from PREFIX
works_from() {
    for file in bin/railcheck-{agent,drain} libexec/railcheck/providers/{oci,slurm}; do
        [[ -x $1/$file ]]
    done
    ls "$1"/share/{man/man1/railcheck{,-agent,-drain}.1*,doc/railcheck/{LICENSE,docs/install.md}} \
        "$1"/share/{bash-completion/completions/railcheck,zsh/*/_railcheck} \
        "$1"/share/railcheck/{report.schema.json,examples/hosts.txt,shapes/BM.GPU.H100.8.conf} \
        "$1"/libexec/railcheck/providers/oci_provider/main.py
    RAILCHECK=$1/bin/railcheck campaign 0 "node1 node2" --checks links,rdma --hca mlx5_0 \
        --duration 0.2 --min-gbps 0 --min-ratio 0
    assert_json '[.pairs[].measurements[] | select(.test == "write") | .gbps > 0]' '[true,true]'
}

@test "a plain build with Make and no network runs a campaign" {
    works_from "$built/plain"
}

@test "the tarball runs a campaign from any folder" {
    needs_release
    works_from "$release"
}

@test "the .deb installs beside nothing but libc, runs a campaign, and is removed whole" {
    needs_release
    local dpkg=(env PATH="$PATH:/usr/sbin:/sbin" dpkg --root root --log dpkg.log --force-not-root)
    mkdir -p root/var/lib/dpkg/{info,updates}
    printf '%s\n' 'Package: libc6' 'Status: install ok installed' 'Architecture: amd64' \
        'Version: 2.28-10' 'Maintainer: none' 'Description: C library' >root/var/lib/dpkg/status
    "${dpkg[@]}" --install "$built"/packages/railcheck_*_amd64.deb
    works_from "$PWD/root/usr"
    [[ -f root/usr/share/zsh/vendor-completions/_railcheck ]]
    "${dpkg[@]}" --purge railcheck
    [[ ! -e root/usr ]]
}

@test "the .rpm needs only glibc, offers no library, and runs a campaign" {
    needs_release
    local package=("$built"/packages/railcheck-*.x86_64.rpm)
    [[ $(rpm -qp --requires "${package[0]}" | grep -v '^rpmlib(') == "glibc >= 2.28" ]]
    [[ $(rpm -qp --provides "${package[0]}" | grep -cv '^railcheck') == 0 ]]
    rpm --install --dbpath "$PWD/rpmdb" --nodeps --prefix "$PWD/root" "${package[0]}"
    works_from "$PWD/root"
}

@test "the release uses its own libraries, and no path of its build" {
    needs_release
    LD_LIBRARY_PATH=/usr/lib/x86_64-linux-gnu ldd "$release/bin/railcheck" >libraries
    for library in libssh2 libcrypto libz libuv libsqlite3 libyaml; do
        grep "${library}[-.].* => $release/" libraries
    done
    run -1 grep -rlF "$built/clone" "$release"
    grep -aq 'OPENSSLDIR: "/usr/lib/railcheck/ssl"' "$release/lib/railcheck/libcrypto.so.3"
    for name in jansson yajl libssh2 openssl libzlib libuv libsqlite yaml; do
        assert_says "$release/share/doc/railcheck/copyright" "==== $name "
    done
    (cd "$built/packages" && sha256sum --check SHA256SUMS)
}

@test "a program that needs too much is kept out of a release" {
    expect_exit 1 "$ROOT/packaging/release/check-needs" 2.17 "$built/plain/bin/railcheck-agent"
    assert_says errors.txt "which is newer than 2.17"
    expect_exit 1 "$ROOT/packaging/release/check-needs" 99 "$built/plain/bin/railcheck"
    assert_says errors.txt "which a host may lack"
}

@test "the aarch64 agent discovers and runs its tools under qemu-user" {
    needs_release
    local agent=(qemu-aarch64 -L "$(sysroot aarch64)"
        "$release/libexec/railcheck/railcheck-agent-aarch64")
    mkdir -p sys/class/infiniband/mlx5_0/ports/1
    echo "2.5 Gb/sec (1X SDR)" >sys/class/infiniband/mlx5_0/ports/1/rate
    expect_exit 0 "${agent[@]}" discover --sysfs sys
    assert_json '[.hcas[] | .name, .ports[].gbps]' '["mlx5_0",2.5]'
    # Grace nodes have pages of 64 KiB.
    [[ $(readelf --segments --wide "${agent[-1]}" | awk '/LOAD/ { print $NF }' | uniq) == 0x10000 ]]
    expect_exit 0 "${agent[@]}" tools
    assert_json '[.tools[].name]' "$("$release/bin/railcheck-agent" tools | jq -c '[.tools[].name]')"
}

# Neither sysroot has libibverbs, so the traffic is TCP.
@test "from glibc 2.28, one campaign spans an x86_64 node and an aarch64 node of glibc 2.28" {
    needs_release
    local old
    old=$(sysroot x86_64)/lib64
    make_foreign node1 x86_64
    make_foreign node2 aarch64
    lab exec ssh -F "$(lab dir)/ssh_config" -p 2222 -o HostKeyAlias=node1 node1 /lib64/libc.so.6 |
        grep 'release version 2\.28'
    # railcheck finds its files from the program that the kernel started, which here is the loader.
    cp -R "$release" login
    cp "$old/ld-2.28.so" login/bin
    expect_exit 0 lab exec login/bin/ld-2.28.so --inhibit-cache --library-path "$old" \
        login/bin/railcheck run -w 'node[1-2]' --config "$(lab dir)/lab.conf" --port 2222 \
        --connect-timeout 180 --known-hosts known_hosts \
        --checks tcp --duration 0.2 --tcp-min-gbps 0 --format json
    assert_json '[.pairs[].measurements[] | .status == "pass" and .gbps > 0] | unique' '[true]'
    assert_json '[.pairs[].measurements[].from] | unique' '["node1","node2"]'
    lab ssh node2 grep -x serve /run/foreign/emulated
}
