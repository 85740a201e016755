#!/bin/bash
# record as a user meets it: streams, status, the closing line, the file and its name.
# shellcheck source=tests/cli/recording.sh
source "$(dirname "$0")/recording.sh"

subject=$PROGRAMS/subject

assert_eq "$(echo piped | skytrace record -- cat 2>closing)" piped "output"
assert_eq "$(wc -l <closing)" 1 "lines on stderr"
assert_matches "$(cat closing)" 'skytrace [a-z]+ .*trace\.sky'
assert_eq "$(trace_info complete) $(trace_info processes) $(trace_info threads)" "true 1 1"
assert_fails 42 "own words" skytrace record -- sh -c 'echo own words >&2; exit 42'
assert_fails 143 trace.sky skytrace record -- sh -c 'kill -TERM $$'
assert_eq "$(skytrace record -- printf '[%s]' -o '' 'a b' --help)" '[-o][][a b][--help]' "arguments"
skytrace record -- true <&- >&- 2>&-
assert_eq "$(trace_info complete)" true "'complete' with closed streams"

assert_eq "$(ulimit -v 100000 && skytrace record -- ls -d /)" / "output under a low limit on address space"

# Traces hold code and arguments, so only their owner may read them.
chmod 666 trace.sky
(umask 0 && skytrace record -- true)
assert_eq "$(stat -c %a trace.sky)" 600 "mode"

# A trace stands alone.
cp "$subject" "dé leted"
skytrace record -o "with spacé.sky" -- "./dé leted" phases
rm "dé leted"
assert_eq "$(executed middle "with spacé.sky")" 4001 "instructions of a deleted program"
assert_matches "$(skytrace dump "with spacé.sky" --next late)" 'dec.*rdi'

# The program may outlive the first process, and change folder.
skytrace record -- sh -c "cd /; (sleep 0.1; '$subject' phases) &"
assert_eq "$(executed late)" 6001 "instructions of an orphan"

mkdir ranks
SLURM_PROCID=7 skytrace record -o 'ranks/%h.%r.%p.sky' -- true
OMPI_COMM_WORLD_RANK=8 skytrace record -o 'ranks/mpi%r%%.sky' -- true
assert_matches "$(echo ranks/*.7.*)" "^ranks/$(uname -n)\.7\.[0-9]+\.sky$"
assert_eq "$(trace_info complete 'ranks/mpi8%.sky')" true

map=$(skytrace record -- "$subject" perf-map | sed -n 1p)
rm "$map"
assert_eq "$(executed "jit first") $(executed "jit second")" "2 4" "functions of a perf map"
skytrace record -- "$subject" jitdump
rm jit-*.dump
assert_eq "$(executed "jit third")" 2 "function of a jitdump"
