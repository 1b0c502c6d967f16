#!/usr/bin/env bats
# The scripted fleet stands for real agents only as long as this holds.

load twin

@test "a scripted agent and a real one exchange the same messages" {
    BUILD_DIR=$BUILD_DIR python3 -B "$ROOT/tests/fleet/test_likeness.py" 3>&-
}
