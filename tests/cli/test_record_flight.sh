#!/bin/bash
# The flight recorder, snapshots and regions.
# shellcheck source=tests/cli/recording.sh
source "$(dirname "$0")/recording.sh"

subject=$PROGRAMS/subject

# assert_recent TRACE FUNCTION: the trace holds about the last million instructions, in FUNCTION.
assert_recent() {
    local total
    total=$(trace_info instructions "$1")
    ((total >= 900000 && total <= 20000000)) || fail "$1 holds $total instructions"
    (($(executed "$2" "$1") > total * 9 / 10)) || fail "$1 is not mostly $2"
}

skytrace record --last 1M -- "$subject" long
assert_recent trace.sky late
assert_eq "$(executed checkpoint)" 3 "instructions near the end"

outcome crashed skytrace record --last 1M -- "$subject" crash
assert_status crashed 139
assert_recent trace.sky late
assert_contains "$(skytrace dump trace.sky --tail 3)" SEGV

# The frames that were entered before the window come from unwinding at the end.
skytrace record --last 1k -- ls -l / >/dev/null
assert_contains "$(skytrace stack trace.sky)" __libc_start_main

skytrace record --last 1M --mem -- "$subject" long
assert_recent trace.sky late

assert_fails 2 "goes with --last" skytrace record --snapshot-at main -- true
assert_fails 125 "cannot write missing/trace.sky" skytrace record --last 1M -o missing/trace.sky -- true

skytrace record --last 1G -- "$subject" phases
assert_eq "$(executed early)" 2001 "instructions of a run shorter than the window"

mkdir at
skytrace record -o at/trace.sky --last 1M --snapshot-at checkpoint -- "$subject" long
mapfile -t snapshots < <(find at -type f ! -name trace.sky | sort -V)
assert_eq "${#snapshots[@]}" 3 "snapshots"
assert_recent "${snapshots[0]}" early
assert_recent "${snapshots[1]}" middle
assert_recent "${snapshots[2]}" late

mkdir asked
background skytrace record -o asked/trace.sky --last 1M -- "$subject" serve >output
eventually test -e ready
kill -USR1 "$job"
has_snapshot() {
    snapshot=$(find asked -name '*.sky' ! -name trace.sky)
    [[ $snapshot && $(executed middle "$snapshot" 2>/dev/null) -gt 0 ]]
}
eventually has_snapshot
assert_eq "$(executed late "$snapshot")" 0 "instructions from after the snapshot"
assert_eq "$(trace_info complete "$snapshot")" true "'complete' of a snapshot of running threads"
kill -TERM "$(cat ready)"
assert_job_ends "$job" 0
assert_eq "$(cat output) $(executed late asked/trace.sky)" "ok 6001" "the run after a snapshot"

# region EXPECTED OPTION...: the instructions recorded in the three phases.
region() {
    skytrace record "${@:2}" -- "$subject" phases
    assert_eq "$(executed early) $(executed middle) $(executed late)" "$1" "phases with ${*:2}"
}
region "0 4001 6001" --start-at middle
region "2001 0 0" --stop-at middle
region "0 4001 0" --start-at middle --stop-at late
assert_contains "$(skytrace record --start-at no_such_function -- true 2>&1)" no_such_function
