#!/bin/bash
# BOLT takes our profile, finds the known counts in it, and makes a program that runs.
# shellcheck source=tests/cli/lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=tests/interchange/lib.sh
source "$ROOT/tests/interchange/lib.sh"
PATH=/usr/lib/llvm-16/bin:$PATH
need clang llvm-bolt perf2bolt

for position in -pie -no-pie; do
    clang -O2 $position -Wl,--emit-relocs "$ROOT/tests/interchange/programs/branches.c" -o branches
    skytrace record -o trace.sky -- ./branches
    skytrace export trace.sky --to bolt -o profile
    assert_contains "$(perf2bolt --pa -p profile -o fdata branches 2>&1)" \
        "traces mismatching disassembled function contents: 0"
    assert_eq "$(awk '$5 == "often" && $6 == "0" { sum += $8 } END { print sum }' fdata)" 1000
    assert_eq "$(awk '$5 == "rare" && $6 == "0" { sum += $8 } END { print sum }' fdata)" 100

    log=$(llvm-bolt branches -o optimised --pa -p profile -reorder-blocks=ext-tsp -dyno-stats \
        --funcs=main,often,rare 2>&1)
    assert_eq "$(awk '/: executed instructions/ { print $1; exit }' <<<"$log")" \
        "$(skytrace hist trace.sky --json | jq '[.rows[] | select(.name | IN("main", "often", "rare")).count] | add')"
    ./optimised
done

skytrace export trace.sky --to bolt --module libc.so.6 -o libc
assert_contains "$(<libc)" "B "
cmp -s libc profile && fail "--module changed nothing"
true
