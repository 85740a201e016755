#!/bin/bash
# perf decodes our Intel PT to the instructions that ran, and so does our own import.
# shellcheck source=tests/cli/lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=tests/interchange/lib.sh
source "$ROOT/tests/interchange/lib.sh"
need_module pt_export
need perf gcc

gcc -O1 -no-pie -pthread -mno-red-zone "$ROOT/tests/interchange/programs/everything.c" -o everything
skytrace record -o trace.sky -- ./everything
total=$(skytrace info trace.sky --json | jq .instructions)
assert_eq "$(thread_ids trace.sky | wc -l)" 3 "threads"

check() {
    skytrace export trace.sky --to perf -o perf.data
    assert_eq "$(perf script -i perf.data --itrace=e)" "" "perf's decoding errors"
    perf_addresses perf.data
    skytrace import --from perf perf.data -o again.sky
    for tid in $(thread_ids trace.sky); do
        our_addresses trace.sky "$tid" >ours
        assert_same_file "perf.$tid" ours
        our_addresses again.sky "$tid" >again
        assert_same_file again ours
    done
}
check
report=$(perf report -i perf.data --itrace=i1i --stdio -n --sort sym)
assert_contains "$report" "Event count (approx.): $total"
assert_eq "$(awk '$4 == "descend" { print $2 }' <<<"$report")" \
    "$(skytrace hist trace.sky --json | jq '.rows[] | select(.name == "descend").count')"
pokes=$(skytrace info trace.sky --json | jq .text_pokes)
((pokes > 0)) || fail "the program's code changed, but there are no text pokes"
assert_eq "$(perf script -i perf.data --itrace=e --show-text-poke-events | grep -c TEXT_POKE)" "$pokes"
assert_eq "$(skytrace info again.sky --json | jq -c '[.text_pokes, .processes, .complete]')" "[$pokes,2,true]"

# Without the program, its code and names come from the trace.
rm everything
check
assert_contains "$(perf report -i perf.data --itrace=i1i --stdio --sort sym)" descend

tid=$(thread_ids trace.sky | head -1)
skytrace export trace.sky --to perf --thread "$tid" --from 1001 --count 5003 -o part.data
perf_addresses part.data
our_addresses trace.sky "$tid" | sed -n 1002,6004p >ours
assert_same_file "perf.$tid" ours
assert_fails 2 "regular file" skytrace export trace.sky --to perf -o -
