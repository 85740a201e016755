#!/bin/bash
# A recording that cannot start names the cause, runs nothing, and keeps an earlier trace.
# shellcheck source=tests/cli/recording.sh
source "$(dirname "$0")/recording.sh"

cp "$PROGRAMS/subject" .
share_with_user
"${AS_USER[@]}" ./skytrace record -- true
cp trace.sky earlier

# fails STATUS MESSAGE-PART ARGUMENT...
fails() {
    assert_fails "$1" "$2" "${AS_USER[@]}" ./skytrace "${@:3}"
    assert_same_file trace.sky earlier
    [[ ! -e ran ]] || fail "the program ran"
}

mkdir -m 555 locked
echo 'touch ran' >not-executable
echo '#!/no/such/interpreter' >orphan-script
chmod 755 orphan-script
for command in record count; do
    fails 2 skytrace $command
    fails 127 no-such-program $command -- no-such-program
    fails 127 "No such file" $command -- ./no-such-program
    fails 127 orphan-script $command -- ./orphan-script
    fails 126 "Permission denied" $command -- ./not-executable
    fails 126 locked $command -- ./locked
    fails 125 "Permission denied" $command -o locked/out -- touch ran
    fails 125 missing/out $command -o missing/out -- touch ran
    fails 125 directory $command -o locked -- touch ran
    assert_fails 125 ptrace env COMMAND="./skytrace $command -- touch ran" ./subject deny-ptrace
done
fails 2 --last record --last many -- touch ran
fails 2 --pid record --pid 1x
fails 2 --pid record --pid 99999999 -- touch ran
fails 125 99999999 record --pid 99999999
fails 2 x86-64-v2 count --cpu pentium -- touch ran
fails 125 missing.json count --baseline missing.json -- touch ran
assert_eq "$(echo trace.sky* .trace*)" "trace.sky .trace*" "files left behind"
