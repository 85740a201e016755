#!/bin/bash
# record --pid traces a running threaded process, and leaves it running natively and unharmed.
# shellcheck source=tests/cli/recording.sh
source "$(dirname "$0")/recording.sh"

background "$PROGRAMS/subject" serve >output
program=$job
eventually test -e ready
handlers=$(grep -E '^Sig(Cgt|Ign)' "/proc/$program/status")

assert_detached() {
    assert_eq "$(trace_info threads)" 5 "threads"
    assert_eq "$(executed early)" 0 "instructions from before attaching"
    (($(executed middle) > 0)) || fail "the running code is not in the trace"
    assert_eq "$(grep -E '^Sig(Cgt|Ign)' "/proc/$program/status")" "$handlers" "handlers"
    assert_eq "$(grep -h TracerPid "/proc/$program"/task/*/status | sort -u)" $'TracerPid:\t0'
}

for _ in 1 2 3; do
    outcome attached skytrace record --pid "$program" --duration 0.2
    assert_status attached 0
    assert_detached
done

# Starts a recording of the program, and returns once it has some of its flow.
attach() {
    rm trace.sky
    background skytrace record --pid "$program"
    eventually has_flow
}
has_flow() { [[ $(executed middle 2>/dev/null) -gt 0 ]]; }

attach
kill -INT "$job"
assert_job_ends "$job" 0
assert_detached

# The recording ends with the program, which has been checking its own arithmetic all along.
attach
kill -TERM "$program"
assert_job_ends "$program" 0
assert_job_ends "$job" 0
assert_eq "$(cat output) $(executed late)" "ok 6001" "the end of the program"

# Attaching and leaving at once, while threads start and end, finds them in every state.
rm ready
background "$PROGRAMS/subject" churn >output
eventually test -e ready
for round in $(seq "${ROUNDS:-20}"); do
    outcome attached skytrace record --pid "$job" --duration "$((round % 4 * 10 + 1))ms"
    assert_status attached 0
done
kill -TERM "$job"
assert_job_ends "$job" 0
