#!/usr/bin/env bash
# Chains reach back before the start of a recording that began in mid-run.
# shellcheck source=tests/calls/lib.sh
source "$(dirname "$0")/../calls/lib.sh"

outer='spin descend descend descend main'
compile deep.c
skytrace record --start-at spin -- ./program 3 10
assert_matches "$(functions_at --at 0)" "^$outer "
assert_eq "$(function_fact spin .calls)" 1

# The oldest instruction that is kept ran long before the end, where all those calls have returned.
skytrace record --last 10k -- ./program 3 50000000
(($(skytrace info trace.sky --json | jq .instructions) < 100000000)) || fail "nothing was dropped"
assert_matches "$(functions_at --at 0)" "^(probe_bottom )?$outer .*_start$"

./program 3 100000000000 &
pid=$!
trap 'kill $pid; rm -rf "$SCRATCH"' EXIT
until (($(cut -d' ' -f14 "/proc/$pid/stat") > 1)); do sleep 0.01; done
# On a busy machine the program may get no turn during a short recording.
for duration in 20ms 200ms 2s 10s; do
    skytrace record --pid $pid --duration $duration 2>errors || {
        grep -qiE 'not permitted|ptrace_scope' errors || fail "$(cat errors)"
        skip "attaching is not permitted here"
    }
    (($(skytrace info trace.sky --json 2>/dev/null | jq .instructions) == 0)) || break
done
assert_matches "$(functions_at --at 0)" "^(probe_bottom )?$outer .*_start$"
