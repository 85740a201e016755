#!/bin/bash
# On a full disk the program runs to its end, and the trace opens up to its last whole chunk.
# shellcheck source=tests/cli/recording.sh
source "$(dirname "$0")/recording.sh"

mkdir disk
unshare -rm mount -t tmpfs none disk || skip "cannot mount a small file system"

outcome native "$PROGRAMS/subject" noise
# shellcheck disable=SC2016 # The inner shell expands these.
outcome traced unshare -rm sh -c 'mount -t tmpfs -o size=2500k none disk
    skytrace record -o disk/trace.sky -- "$PROGRAMS/subject" noise
    cp disk/trace.sky .'
assert_same_outcome native traced
assert_contains "$(cat traced.err)" "No space left"
assert_eq "$(trace_info complete)" false "'complete'"
(($(trace_info instructions) > 1000000)) || fail "the chunks that fitted are gone"
