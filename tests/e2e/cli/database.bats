#!/usr/bin/env bats
# Who may read the database.

load ../helpers

FOLDER=home/.local/share/railcheck

setup() {
    enter_sandbox
    unset RAILCHECK_DB XDG_DATA_HOME
    export HOME=$PWD/home
    umask 022
}

# With --keep, a file of locks lies beside the database.
campaign() {
    expect_exit 3 railcheck run -w 127.0.0.1:1 -F none --keep "$@"
}

@test "the default database and its folder are private" {
    campaign
    [[ $(stat -c %a "$FOLDER") == 700 ]]
    [[ $(stat -c %a "$FOLDER"/railcheck.db{,-running} | xargs) == "600 600" ]]
}

@test "one that the release made becomes private, with the files beside it" {
    mkdir -p "$FOLDER"
    sqlite3 -bail "$FOLDER/railcheck.db" <"$BATS_TEST_DIRNAME/format-3/database.sql" >/dev/null
    touch "$FOLDER/railcheck.db-running"
    # The log and its index last for as long as the shell has the file open.
    sqlite3 "$FOLDER/railcheck.db" "PRAGMA journal_mode = WAL" "DELETE FROM notes" \
        ".system $(printf %q "$RAILCHECK") history && stat -c %a $FOLDER $FOLDER/* >modes.txt"
    [[ $(xargs <modes.txt) == "700 600 600 600 600" ]]
}

@test "a file that is named, and a folder that a link leads to, keep their modes" {
    campaign --db team/shared.db
    [[ $(stat -c %a team team/shared.db | xargs) == "755 644" ]]
    mkdir -p "${FOLDER%/*}"
    ln -s "$PWD/team" "$FOLDER"
    campaign
    [[ $(stat -c %a team team/railcheck.db | xargs) == "755 600" ]]
}
