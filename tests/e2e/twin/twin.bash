# Shared by the tests on the twin: `load twin`. Each test starts a twin of its own, of machine.toml,
# so it need undo nothing, and the files can run side by side. Node N is 10.0.0.N on eth0, and
# 10.1.R.N on mlx5_R, whose interface is eth1, eth2 or eth3.
# shellcheck disable=SC2034,SC2154 # Variables pass to and from bats and the tests.

load ../helpers

BED=$ROOT/tests/twin/twin
HUB_ADDRESS=10.0.0.254
SSH_CONFIG=/run/twin-hub/ssh_config

setup() {
    enter_sandbox
}

teardown() {
    [[ -z ${orchestrator:-} ]] || signal_campaign KILL 2>/dev/null || true
    [[ -z ${twin_started:-} ]] || twin stop
}

twin() {
    "$BED" "$@"
}

# start_twin NODES OPTION...: of the type $MACHINE, if that is set.
start_twin() {
    export RAILCHECK_TWIN=bats-$$ BUILD_DIR
    twin start "${MACHINE:-$ROOT/tests/e2e/twin/machine.toml}" --end-with $$ --nodes "$@" >/dev/null 3>&-
    twin_started=1
}

# on_hub COMMAND...: like `twin exec`, with the variables that its sudo would drop.
on_hub() {
    local variables
    mapfile -d '' variables < <(env -0)
    twin exec env "${variables[@]}" "$@"
}

# signal_campaign SIGNAL: to railcheck itself, since sudo cannot pass on every signal.
signal_campaign() {
    local pid=$orchestrator
    while [[ $(<"/proc/$pid/comm") == sudo ]]; do
        pid=$(pgrep -P "$pid")
    done
    kill -s "$1" "$pid"
}

# processes NODE PATTERN [OPTION]: the ids of that node's processes alone, since it sees them all.
processes() {
    twin ssh --root "$1" "pgrep --ns \$\$ --nslist net -x ${3-} '$2' || test \$? = 1"
}

# at_login NODE LINE: the agent's shell runs it first.
at_login() {
    twin ssh "$1" 'cat >>.bashrc' <<<"$2"
}

# shadow NODE PROGRAM SCRIPT: puts a shell script before the program on PATH.
shadow() {
    twin file "$1" "/usr/local/bin/$2" "#!/bin/sh"$'\n'"$3"
}

# give_standin NODE FILE: puts it into /tmp.
give_standin() {
    twin ssh "$1" "cat >/tmp/$2" <"$BUILD_DIR/standin/$2"
}

# recipe STATUS HEADING N OPTION...: runs that block of the recipes on the hub. Each of its
# campaigns also gets the logins and then these options, and leaves its report in campaign.json.
recipe() {
    manual_block docs/recipes.md "$2" "$3" >recipe.sh
    mkdir -p bin
    cat >bin/railcheck <<END
#!/bin/bash
[[ \$1 == run ]] || exec "$RAILCHECK" "\$@"
exec "$RAILCHECK" run -F $SSH_CONFIG "\${@:2}" --output campaign.json ${*:4}
END
    chmod +x bin/railcheck
    expect_exit "$1" on_hub PATH="$PWD/bin:${RAILCHECK%/*}:$PATH" sh recipe.sh
    mv report.json output.txt
    mv campaign.json report.json
}
