#!/bin/bash
# Whatever ends a recording, the trace opens and says whether it is whole.
# shellcheck source=tests/cli/recording.sh
source "$(dirname "$0")/recording.sh"

subject=$PROGRAMS/subject

# serve: records the subject in the background, and sets job and program to the two process ids.
serve() {
    rm -f ready trace.sky
    background skytrace record -- "$subject" serve >output 2>closing
    eventually test -e ready
    program=$(cat ready)
}

outcome killed skytrace record -- "$subject" kill
assert_status killed 137
assert_eq "$(executed late)" 6001 "instructions just before the program killed itself"

serve
kill -KILL "$program"
assert_job_ends "$job" 137
assert_eq "$(executed early) $(trace_info threads)" "2001 5" "trace after SIGKILL of the program"

# Ctrl-C goes to the whole process group.
serve
kill -INT -- "-$job"
assert_job_ends "$job" 130
assert_eq "$(trace_info complete) $(executed early)" "true 2001" "trace after Ctrl-C"

# A batch system asks the recorder alone to stop.
serve
kill -TERM "$job"
assert_job_ends "$job" 0
assert_eq "$(trace_info complete) $(executed late)" "true 6001" "trace after SIGTERM"

# Without its recorder the program goes on, through many buffers' worth of branches.
serve
has_flow() { [[ $(executed middle 2>/dev/null) -gt 0 ]]; }
eventually has_flow
kill -KILL "$job"
assert_job_ends "$job" 137
sleep 0.3
kill -TERM "$program"
eventually has_ended "$program"
assert_eq "$(cat output)" ok "output after SIGKILL of the recorder"
assert_eq "$(trace_info complete)" false "'complete' after SIGKILL of the recorder"
has_flow || fail "the chunks written before SIGKILL are gone"

# It can still start programs, too.
background skytrace record -- sh -c 'touch started; until [ -e go ]; do sleep 0.02; done; echo end' >output
eventually test -e started
kill -KILL "$job"
assert_job_ends "$job" 137
touch go
eventually grep -q end output
