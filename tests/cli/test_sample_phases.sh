#!/bin/bash
# shellcheck source=tests/cli/phase_checks.sh
source "$(dirname "$0")/phase_checks.sh"
need jq
need_sampling

middle='(.start_time + .end_time) / 2'

skytrace sample -F 4000 -- "$PLANTED" ms 150 ABCDEFACDBFE >truth
skytrace phases trace.sky --json >phases.json
assert_planted phases.json truth "$middle"
assert_true '.phases[1].functions[0] | .name == "work_b" and .share > 0.8' phases.json
assert_fails 1 "samples lack" skytrace export trace.sky --to simpoints -o points

for letter in C F; do
    skytrace sample -- "$PLANTED" ms 300 $letter >/dev/null
    assert_contains "$(skytrace phases trace.sky)" "1 phase in"
done

skytrace sample -- "$PLANTED" ms 60 AB BA AD >/dev/null
skytrace phases trace.sky --json >whole
assert_shards_agree whole phases trace.sky --json

# Live: each change is told, a repeat is predicted, and stable phases take fewer, heavier samples.
# The script runs on a thread that inherits its events, which is where re-arming is hard.
changes() { sed -nE 's/.* phase ([0-9]+) \((new: )?(work_.).*/\1\3/p' "$1" | uniq | xargs; }
skytrace sample -F 4000 -e cpu-clock --user --phases --db kept -- "$PLANTED" ms 200 "" ABDABD >truth 2>live
assert_eq "$(changes live)" "0work_a 1work_b 2work_d 0work_a 1work_b 2work_d" "$(cat live)"
assert_contains "$(cat live)" "(work_b); next likely 2"
skytrace phases trace.sky --json >phases.json
assert_true '[.intervals[].weight] | add > 1.0e9 and add < 1.4e9 and max == 20e6' phases.json
assert_true '. < 4400' <<<"$(trace_info samples)"

# Another run, at other addresses and in another order, gets the same ids: live and afterwards.
skytrace sample -F 4000 --user --phases --db kept -- "$PLANTED" ms 100 DB >/dev/null 2>live
assert_eq "$(changes live)" "2work_d 1work_b" "$(cat live)"
skytrace phases trace.sky --db kept --json >phases.json
assert_true '[.intervals[2, -3].phase] == [2, 1]' phases.json
