#!/bin/bash
# One program of asm/ runs the same instructions stepped and traced. Usage: test_asm.sh NAME
# The program exits with 0 unless it has a line "# Status: N".
# shellcheck source=tests/oracle/assemble.sh
source "$(dirname "$0")/assemble.sh"

source_file=$ROOT/tests/oracle/asm/$1.s
status=$(sed -n 's/^# Status: //p' "$source_file")
for linking in fixed pie; do
    assemble "$source_file" $linking
    repeatable native ./program
    assert_status native "${status:-0}"
    assert_matches_stepper ./program
    assert_same_outcome native traced
done
