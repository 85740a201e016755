#!/bin/bash
# gprof and readprofile read our profile buffers, and get the exact counts.
# shellcheck source=tests/cli/fixtures.sh
source "$(dirname "$0")/fixtures.sh"
need gprof

build_collatz collatz
record_quietly collatz.sky ./collatz 5000 7
length=$(count_of collatz.sky length)
((length > 65535 * 20)) || fail "too few instructions to overflow a bin"

skytrace export collatz.sky --to gmon -o gmon.out 2>/dev/null
assert_eq "$(gprof -b -p collatz gmon.out | awk '$NF == "length" { print $3, $4 }')" "$length.00 4998"
assert_matches "$(gprof -b -q collatz gmon.out)" '1/1 +complain'
assert_fails 1 "nothing ran in a module 'absent'" \
    skytrace export collatz.sky --to gmon --module absent -o gmon.out
assert_fails 2 "does not apply to the format gmon" skytrace export collatz.sky --to gmon --map m -o g

PATH=$PATH:/usr/sbin
need readprofile
skytrace export collatz.sky --to readprofile -o profile --map map 2>/dev/null
assert_eq "$(readprofile -p profile -i)" "Sampling_step: 1"
readprofile -p profile -m map >report
assert_eq "$(awk '$2 == "length" { print $1 }' report)" "$length"
assert_eq "$(awk '$2 == "total" { print $1 }' report)" "$(count_of collatz.sky collatz --by module)"
