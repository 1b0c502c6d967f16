# One lab of 4 nodes by 3 rails serves all of the files here; each test mends it in its teardown.
# To keep one across runs, start it yourself and name its folder in $RAILCHECK_LAB.

lab_program=$(cd "${BASH_SOURCE[0]%/*}/../../lab" && pwd)/lab

setup_suite() {
    if [[ -n ${RAILCHECK_LAB:-} ]] && "$lab_program" status >/dev/null 2>&1; then
        return
    fi
    own_lab=$(mktemp -d /tmp/railcheck-e2e.XXXXXX)
    export RAILCHECK_LAB=$own_lab
    "$lab_program" start 3>&-
}

teardown_suite() {
    if [[ -n ${own_lab:-} ]]; then
        "$lab_program" stop
        rm -rf "$own_lab"
    fi
}
