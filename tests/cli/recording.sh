# shellcheck shell=bash
# Sourced in place of lib.sh by the tests of the recorder. Traces go to trace.sky.
# shellcheck source=tests/cli/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

export PROGRAMS=$BUILD/tests/programs
ORDINARY_USER=65534
TIME_LIMIT=${TIME_LIMIT:-60}
ulimit -c 0

# outcome NAME COMMAND...: leaves the command's output and then its status in NAME.out, and its
# messages in NAME.err. A command that hangs is killed, with its process group.
outcome() {
    local name=$1 status=0
    shift
    { timeout -s KILL "$TIME_LIMIT" "$@" </dev/null >"$name.out"; } 2>"$name.err" || status=$?
    echo "status $status" >>"$name.out"
}

# assert_same_outcome NAME OTHER
assert_same_outcome() {
    cmp -s "$1.out" "$2.out" ||
        fail "$2 differs from $1: $(diff -a "$1.out" "$2.out" | tail -n 8 | cat -v | cut -c -200)
$(tail -n 5 "$2.err")"
}

# assert_status NAME STATUS
assert_status() {
    assert_matches "$(tail -n 1 "$1.out" | tr -d '\0') $(tail -n 5 "$1.err")" "status $2 "
}

# trace_info KEY [TRACE]
trace_info() {
    skytrace info "${2:-trace.sky}" --json | jq -r ".$1"
}

# executed FUNCTION [TRACE]: prints how many instructions ran in the function.
executed() {
    skytrace hist "${2:-trace.sky}" --json |
        jq --arg name "$1" '[.rows[] | select(.name == $name).count] | add // 0'
}

# assert_tally WHAT: the trace is whole, and agrees with a program's own count in the file "tally".
assert_tally() {
    local filter='"\(.complete) \([.rows[] | select(.name == "tallied_work").count] | add)"'
    assert_eq "$(skytrace hist trace.sky --json | jq -r "$filter")" \
        "true $(($(od -An -tu8 tally)))" "'complete' and the instructions in work(), $1"
}

# symbol PROGRAM NAME: prints the address as `dump --format addr` does.
symbol() {
    nm "$1" | awk -v name="$2" '$3 == name { sub(/^0+/, "", $1); print $1 }'
}

# assert_traces_natively COMMAND...: succeeds with the same output when traced, in a whole trace.
assert_traces_natively() {
    outcome native "$@"
    assert_status native 0
    outcome traced skytrace record -- "$@"
    assert_same_outcome native traced
    skytrace hist trace.sky --json >hist.json 2>warnings
    assert_eq "$(jq '.complete and .total > 0' hist.json)$(<warnings)" true "'complete' of $*"
}

# repeatable NAME COMMAND...: an outcome with fixed addresses and a fixed environment.
repeatable() {
    outcome "$1" env -i PATH="$PATH" setarch -R "${@:2}"
}

# assert_same_addresses EXPECTED ACTUAL WHAT: compares two lists of executed addresses.
assert_same_addresses() {
    local line first
    line=$(cmp "$1" "$2" 2>&1) && return
    line=${line##* }
    [[ $line =~ ^[0-9]+$ ]] || line=1
    first=$((line > 4 ? line - 4 : 1))
    fail "$3: the addresses part at about instruction $line of $(wc -l <"$1")
$1: $(sed -n "$first,$((line + 3))p" "$1" | xargs)
$2: $(sed -n "$first,$((line + 3))p" "$2" | xargs)"
}

# assert_matches_stepper COMMAND...: record and count agree with the oracle, one for one.
assert_matches_stepper() {
    repeatable stepped "$BUILD/tests/oracle/stepper" stepped.addresses "$@"
    repeatable traced skytrace record -- "$@"
    assert_same_outcome stepped traced
    skytrace dump trace.sky --format addr >traced.addresses
    assert_same_addresses stepped.addresses traced.addresses "$*"
    repeatable counted skytrace count --json -o count.json -- "$@"
    assert_same_outcome stepped counted
    assert_eq "$(jq .instructions count.json)" "$(wc -l <stepped.addresses)" "count of $*"
}

# share_with_user: lets an ordinary user work here, with a copy of skytrace.
# Sets AS_USER to the words that run a command as that user, which are none unless we are root.
share_with_user() {
    cp -r "$BUILD/skytrace" "$BUILD/lib" .
    chmod -R a+rwX .
    AS_USER=()
    # shellcheck disable=SC2034 # The tests use it.
    ((EUID != 0)) || AS_USER=(setpriv --reuid "$ORDINARY_USER" --regid "$ORDINARY_USER" --clear-groups)
}

# eventually COMMAND...: waits until the command succeeds.
eventually() {
    local deadline=$((SECONDS + TIME_LIMIT))
    until "$@"; do
        ((SECONDS < deadline)) || fail "still not true after $TIME_LIMIT s: $*"
        sleep 0.02
    done
}

# background COMMAND...: starts a job in a process group of its own, as a terminal's shell does,
# and sets job to its id. The group is killed when the test ends.
started_jobs=()
background() {
    set -m
    "$@" &
    job=$!
    set +m
    started_jobs+=("$job")
}

end_recording_test() {
    local group
    for group in "${started_jobs[@]}"; do
        { kill -KILL -- "-$group" && wait "$group"; } 2>/dev/null || true
    done
    rm -rf "$SCRATCH"
}
trap end_recording_test EXIT

# has_ended PID
has_ended() {
    ! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

# assert_job_ends PID STATUS
assert_job_ends() {
    local status=0
    eventually has_ended "$1" 2>/dev/null
    wait "$1" 2>/dev/null || status=$?
    assert_eq "$status" "$2" "status of the job"
}
