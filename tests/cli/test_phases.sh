#!/bin/bash
# shellcheck source=tests/cli/phase_checks.sh
source "$(dirname "$0")/phase_checks.sh"
need jq

# Prints a line "LETTER POSITION" for each mark.
marks() { "$EXAMPLES/list_marks" "$1" | sed -E 's/.* at ([0-9]+): (.) .*/\2 \1/'; }

skytrace record -- "$PLANTED" rounds 300 ABCDEFACDBFEA >/dev/null
marks trace.sky >truth
total=$(trace_info instructions)
skytrace phases trace.sky --json >phases.json
assert_planted phases.json truth '.start + .length / 2'
assert_true "([.intervals[].length] | add) == $total and ([.phases[].weight] | add - 1 | fabs) < 1e-6" phases.json
assert_true '[.phases[:4][].functions[0].name] == ["work_a", "work_b", "work_c", "work_d_or_e"]' phases.json
assert_matches "$(skytrace phases trace.sky)" $'\n0+1+2+3+4+5+0+2+3+1+5+4+0+\n'
skytrace phases trace.sky --interval 1700k --json >odd.json
assert_planted odd.json truth '.start + .length / 2'

# Vectors: each line holds exactly one interval, and the points and weights go with them.
skytrace export trace.sky --to bbv --interval 1M -o run.bb
assert_eq "$(grep -cvE '^T(:[1-9][0-9]*:[1-9][0-9]* )+$' run.bb)" 0 "malformed lines"
awk -F '[: ]+' '{ sum = 0; for (i = 3; i <= NF; i += 2) sum += $i; print sum }' run.bb | uniq -c | xargs >sums
assert_eq "$(cat sums)" "$((total / 1000000)) 1000000 1 $((total % 1000000))"
skytrace export trace.sky --to simpoints --interval 1M -o run.simpoints
skytrace phases trace.sky --interval 1M --json >fixed.json
assert_eq "$(cat run.simpoints)" "$(jq -r '.phases[] | "\(.representative) \(.id)"' fixed.json)"
assert_eq "$(awk '{ printf "%.6f %d\n", $1, $2 }' run.weights)" \
    "$(jq -r '.phases[] | "\(.weight) \(.id)"' fixed.json | awk '{ printf "%.6f %d\n", $1, $2 }')"

# Shards and packing change nothing.
skytrace pack trace.sky
skytrace phases trace.sky --json >packed.json
assert_same_file phases.json packed.json
assert_shards_agree phases.json phases trace.sky --json
assert_shards_agree run.bb export trace.sky --to bbv --interval 1M
assert_shards_agree run.simpoints export trace.sky --to simpoints --interval 1M
assert_same_file run.weights merged.weights

# A part does not get to choose a file to overwrite.
skytrace export trace.sky --to simpoints --interval 1M --weights chosen --shard 1/1 -o only
echo precious >chosen
assert_fails 1 "--weights=chosen" skytrace merge only -o points
assert_eq "$(cat chosen)" precious "a file that a part names"
skytrace merge --extra-files only -o points
assert_same_file chosen run.weights

# Ids last from run to run, and a new phase gets a new one.
skytrace phases trace.sky --db kept >/dev/null
skytrace record -o next.sky -- "$PLANTED" rounds 300 EDA >/dev/null
assert_matches "$(skytrace phases next.sky --db kept)" $'\n4+3+0+\n'
skytrace record -o next.sky -- awk 'BEGIN { for (i = 0; i < 1e6; i++) n += i }'
assert_matches "$(skytrace phases next.sky --db kept)" $'\n6+\n'
echo "my notes" >notes
assert_fails 1 "not a file of phase signatures" skytrace phases next.sky --db notes
assert_eq "$(cat notes)" "my notes"

for letter in A C F; do
    skytrace record -o steady.sky -- "$PLANTED" rounds 1500 $letter >/dev/null
    assert_contains "$(skytrace phases steady.sky)" "1 phase in"
done

# A short phase that is like no other is kept, however small its share.
skytrace record -o brief.sky -- "$PLANTED" rounds 100 "AAAAAB$(printf 'A%.0s' {1..110})" >/dev/null
skytrace phases brief.sky --interval 1M --json >brief.json
assert_true '.phases | length == 2 and (.[1] | .weight < 0.01 and .functions[0].name == "work_b")' brief.json

# Threads share their phases; a simulator gets one thread.
skytrace record -o threads.sky -- "$PLANTED" rounds 300 AB BAA >/dev/null
skytrace phases threads.sky --json >threads.json
assert_true '(.phases | length) == 2 and ([.intervals[].thread] | unique | length) == 2' threads.json
assert_fails 0 "took thread $(jq '.intervals[-1].thread' threads.json), the longest of 2" \
    skytrace export threads.sky --to bbv -o threads.bb

assert_fails 1 "use longer ones" skytrace phases trace.sky --interval 1
assert_fails 2 "at least 1" skytrace phases trace.sky --interval 0
assert_fails 2 "give --weights" skytrace export trace.sky --to simpoints -o -
assert_fails 2 "trace.sky" skytrace export trace.sky --to simpoints -o points --weights trace.sky

# Valgrind's exp-bbv counts the same intervals, and the same hottest block in the middle of each phase.
need valgrind
valgrind -q --tool=exp-bbv --interval-size=1000000 --bb-out-file=theirs.bb --pc-out-file=/dev/null \
    "$PLANTED" rounds 100 ACF >/dev/null 2>&1
skytrace record -- "$PLANTED" rounds 100 ACF >/dev/null
skytrace export trace.sky --to bbv --interval 1M -o ours.bb
hottest() {
    awk -F '[: ]+' '/^T/ { top = 0; for (i = 3; i <= NF; i += 2) if ($i > top) top = $i; print top }' "$1" |
        jq -sc '[length, .[4, 12, 20]]'
}
assert_true 'transpose | (.[0] | .[0] - .[1] | . == 0 or . == 1) and all(.[1:][]; .[0] / .[1] - 1 | fabs < 0.05)' \
    <<<"[$(hottest ours.bb), $(hottest theirs.bb)]"
