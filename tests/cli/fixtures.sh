# shellcheck shell=bash
# For tests of the analyses: lib.sh, and the programs in fixtures/.
# shellcheck source=tests/cli/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
need cc jq

FIXTURES=$ROOT/tests/cli/fixtures

build_counted() {
    cc -nostdlib -static -Wl,--eh-frame-hdr,--build-id -o counted "$FIXTURES/counted.S"
}

# build_collatz OUTPUT [CC-OPTION...]
build_collatz() {
    cc -O2 -g -Wl,--build-id -o "$1" "${@:2}" "$FIXTURES/collatz.c"
}

# record_quietly TRACE COMMAND...
record_quietly() {
    skytrace record -o "$1" -- "${@:2}" >record.out 2>record.err || fail "record: $(<record.err)"
}

# collatz_line TEXT: the number of the line that has it.
collatz_line() {
    grep -n "$1" "$FIXTURES/collatz.c" | cut -d: -f1
}

# address_of PROGRAM SYMBOL, in decimal.
address_of() {
    echo $((0x$(nm "$1" | awk -v name="$2" '$3 == name { print $1 }')))
}

# count_of TRACE NAME [HIST-OPTION...]: the count of the rows with that name.
count_of() {
    skytrace hist "$1" --json "${@:3}" |
        jq --arg name "$2" '[.rows[] | select(.name == $name).count] | add // 0'
}
