#!/usr/bin/env bats
# The examples, links and options of README.md and docs/. tests/manual/lists.py says what each
# example must give, or which other test has it.

load ../helpers

check() {
    PYTHONPATH=$ROOT/tests/manual:$ROOT/tests/faults:$ROOT/tests/oci \
        python3 -B -m unittest "test_manual.$1" 3>&-
}

@test "each example of the manual is run here, or listed with the test that covers it" {
    check Examples.test_listed
}

@test "the examples give what the manual says" {
    check Examples.test_run
}

@test "each link and anchor of the manual resolves, and each page has a link to it" {
    check Text.test_links
}

@test "each option that the manual names is in some --help" {
    check Text.test_options
}
