# The programs are copied out, so that they are tested away from the checkout and the build. No
# test here logs in anywhere: its nodes are closed ports of loopback.

setup_suite() {
    local installed=${RAILCHECK:-${BASH_SOURCE[0]%/*}/../../../build/prefix/bin/railcheck}
    local bin="$BATS_SUITE_TMPDIR/moved here/bin"
    mkdir -p "$bin"
    cp "$installed"{,-agent,-drain} "$bin"
    cp -R "${installed%/*}"/../{libexec,share} "$bin/.."
    export RAILCHECK=$bin/railcheck PATH=$bin:$PATH HOME=$BATS_SUITE_TMPDIR
    unset XDG_DATA_HOME
}
