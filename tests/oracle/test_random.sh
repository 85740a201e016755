#!/bin/bash
# Random programs. A short run of each must match the oracle. A long run, which reaches hot code
# and fills buffers, must give the native output and the same total in record and count.
# Usage: test_random.sh [FIRST-SEED LAST-SEED]
# shellcheck source=tests/oracle/assemble.sh
source "$(dirname "$0")/assemble.sh"

linkings=(fixed pie)
for seed in $(seq "${1:-0}" "${2:-14}"); do
    linking=${linkings[seed % 2]}
    assemble_random "$seed" "$linking" 2
    assert_matches_stepper ./program

    assemble_random "$seed" "$linking" 400
    repeatable native ./program
    assert_status native 0
    repeatable traced skytrace record -- ./program
    assert_same_outcome native traced
    repeatable counted skytrace count --json -o count.json -- ./program
    assert_same_outcome native counted
    assert_eq "$(trace_info instructions)" "$(jq .instructions count.json)" "instructions"
done
