#!/usr/bin/env bash
# `calls` and the exports made from the call tree: totals, filters, limits and shards.
# shellcheck source=tests/calls/lib.sh
source "$(dirname "$0")/../calls/lib.sh"

folded_total() {
    skytrace export trace.sky --to folded -o - "$@" | awk '{ sum += $NF } END { print sum }'
}

# assert_shards_merge N COMMAND...
assert_shards_merge() {
    local shards=$1 k
    shift
    rm -f part.*
    skytrace "$@" -o whole 2>/dev/null
    for ((k = 1; k <= shards; k++)); do
        skytrace "$@" --shard "$k/$shards" -o "part.$k"
    done
    skytrace merge part.* -o merged 2>/dev/null
    assert_same_file merged whole
}

compile "$ROOT/examples/walkthroughs/spike.c"
skytrace record -- ./program >/dev/null
total=$(skytrace info trace.sky --json | jq .instructions)
assert_eq "$(skytrace calls trace.sky --json | jq -c '[.total, ([.functions[].self] | add)]')" "[$total,$total]"
assert_eq "$(folded_total)" "$total"
assert_eq "$(folded_total --max-stacks 5 2>note)" "$total"
assert_contains "$(cat note)" 'counted to their callers'
assert_eq "$(folded_total --from 1000 --count 500k)" 500000
assert_eq "$(folded_total --function grow_table)" "$(function_fact grow_table .total)"
assert_eq "$(function_fact handle_request .calls)" 20000
assert_eq "$(function_fact find_slot .self)" \
    "$(skytrace hist trace.sky --json | jq '.rows[] | select(.name == "find_slot") | .count')"
assert_fails 1 "no function that ran matches" skytrace calls trace.sky --function absent

# The longest call is where it is said to be, and is that long.
read -r at length < <(function_fact handle_request '"\(.length.longest.position) \(.length.max)"')
assert_matches "$(functions_at --at "$at")" '^handle_request main '
assert_matches "$(functions_at --at $((at + length - 1)))" '^handle_request main '
assert_matches "$(functions_at --at $((at + length)))" '^main '
assert_eq "$(function_fact grow_table .calls --from "$at" --count "$length")" 1
assert_matches "$(skytrace calls trace.sky --function handle_request)" \
    "callers.*20,000  main.*callees.* 5  grow_table.*Instructions per call.*--from $at$"

skytrace calls trace.sky --min 0 -o raw.txt
skytrace pack trace.sky
skytrace calls trace.sky --min 0 -o packed.txt
assert_same_file packed.txt raw.txt
assert_shards_merge 3 calls trace.sky --function handle_request --from 200k
printf x | dd of=part.2 bs=1 seek=900 conv=notrunc status=none
assert_fails 1 'part.2' skytrace merge part.*

skytrace record --clock calls -- ./program >/dev/null
assert_eq "$(function_fact handle_request '.nanoseconds | .count == 20000 and .max > 20 * .median')" true
assert_shards_merge 2 calls trace.sky --json

# Past the tree's depth, calls and self costs stay exact.
compile deep.c
skytrace record -- ./program 5000 7
assert_eq "$(function_fact descend .calls)" 5000
assert_eq "$(skytrace calls trace.sky --json | jq '.edges[] | select(.callee == "probe_bottom") | .calls')" 7
assert_matches "$(probe_chains main)" '^main;(descend;)+\[frames omitted\];spin;probe_bottom$'

mv program deep
compile fibres.c
mv program fibres
compile family.c
skytrace record -- sh -c './deep 600 100; ./fibres; ./program'
assert_shards_merge 7 calls trace.sky --json --min 0
assert_shards_merge 4 export trace.sky --to folded
assert_shards_merge 3 export trace.sky --to pprof
