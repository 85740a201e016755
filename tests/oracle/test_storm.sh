#!/bin/bash
# A storm of timer signals, landing all over random programs, changes neither their state nor the
# instructions that they run outside the handler. Usage: test_storm.sh [FIRST-SEED LAST-SEED]
# shellcheck source=tests/oracle/assemble.sh
source "$(dirname "$0")/assemble.sh"

HANDLER='^70000..$'

for seed in $(seq "${1:-100}" "${2:-105}"); do
    assemble_random "$seed" fixed 200
    repeatable native ./program storm
    assert_status native 0
    repeatable calm skytrace record -- ./program
    assert_same_outcome native calm
    skytrace dump trace.sky --format addr >calm.addresses

    repeatable stormy skytrace record -- ./program storm
    assert_same_outcome native stormy
    skytrace dump trace.sky --format addr >all.addresses
    LC_ALL=C grep -q "$HANDLER" all.addresses || fail "no signal arrived"
    LC_ALL=C grep -v "$HANDLER" all.addresses >stormy.addresses
    assert_same_addresses calm.addresses stormy.addresses "seed $seed"

    assemble_random "$seed" fixed 2000
    repeatable native ./program
    for command in record count; do
        repeatable stormy skytrace $command -o result -- ./program storm
        assert_same_outcome native stormy
    done
done
