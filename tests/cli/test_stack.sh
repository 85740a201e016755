#!/usr/bin/env bash
# `stack`, and what `record` prints after a crash.
# shellcheck source=tests/calls/lib.sh
source "$(dirname "$0")/../calls/lib.sh"

compile "$ROOT/examples/walkthroughs/smash.c" -fno-stack-protector
status=0
skytrace record -- ./program a=on b=AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA 2>crash.txt || status=$?
assert_eq "$status" 139
assert_matches "$(cat crash.txt)" 'SIGSEGV.*parse_setting at [^ ]*smash.c:[0-9]+.*count_enabled.*main.*Last calls.*-> copy_value.*Last branches'
assert_contains "$(functions_at)" 'parse_setting count_enabled main'
assert_contains "$(cat crash.txt)" "$(skytrace stack trace.sky --crash)"

# A call's first instruction is in it, and the one before is in its caller.
at=$(skytrace stack trace.sky --function copy_value --call 2 --json | jq .position)
assert_matches "$(functions_at --at "$at")" '^copy_value parse_setting count_enabled main '
assert_matches "$(functions_at --at $((at - 1)))" '^parse_setting count_enabled main '
length=$(skytrace info trace.sky --json | jq .instructions)
assert_eq "$(skytrace stack trace.sky --at $((length - 1)) --json | jq -r '.frames[0].address')" \
    "0x$(skytrace dump trace.sky --tail 1 --format addr)"
assert_fails 1 'ends before instruction' skytrace stack trace.sky --at "$length"
assert_fails 1 "has 2 calls" skytrace stack trace.sky --function copy_value --call 3
assert_fails 2 'only one of' skytrace stack trace.sky --at 1 --function main

# Lines come only from the build that ran; names are in the trace.
compile mixed.c
assert_eq "$(skytrace stack trace.sky -f copy_value --json | jq -c '.frames[0] | [.function, .file]')" '["copy_value",null]'
skytrace record -- ./program >/dev/null
assert_fails 1 'nothing crashed' skytrace stack trace.sky --crash
assert_eq "$(skytrace stack trace.sky -f digit_sum --json | jq -c '[.frames[:3][] | [.function, .inlined]]')" \
    '[["digit_sum",false],["rank",true],["compare",true]]'

# The crash of a child is found too, and a stack overflow is shown in brief.
compile deep.c
skytrace record -- sh -c 'ulimit -s 1024; ./program 100000000 1; true' 2>crash.txt
assert_matches "$(cat crash.txt)" 'SIGSEGV.*descend.*more frames.*main'
(($(wc -l <crash.txt) < 70)) || fail "the crash report is too long"

skytrace record -- sh -c 'ulimit -s 100000; exec ./program 2200000 1'
assert_fails 1 'limit of 2,097,152 frames' skytrace calls trace.sky

# A packed trace has checkpoints, from which the same answers come; and its end keeps its callers.
skytrace record -- ./program 3 60000000
answers() {
    skytrace stack trace.sky --json
    skytrace stack trace.sky --at 250M --json
    skytrace calls trace.sky --from 210M --json --min 0
}
answers >raw.txt
skytrace pack trace.sky
answers >packed.txt
assert_same_file packed.txt raw.txt
skytrace pack trace.sky --last 1M -o trace.sky
assert_matches "$(functions_at --at 0)" 'spin descend descend descend main .*_start$'
