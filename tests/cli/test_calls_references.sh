#!/usr/bin/env bash
# Counts equal callgrind's, and chains gdb's, in optimised C, C++ and Rust.
# shellcheck source=tests/calls/lib.sh
source "$(dirname "$0")/../calls/lib.sh"
need gdb valgrind callgrind_annotate

check() {
    compile "$@"
    "$ROOT/scripts/check-against-callgrind" ./program
    "$ROOT/scripts/check-against-gdb" ./program
}

export SKYTRACE=$BUILD/skytrace
check mixed.c -no-pie
check mixed.cpp -no-pie
need rustc
check mixed.rs -C relocation-model=static
