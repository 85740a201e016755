#!/bin/bash
# shellcheck source=tests/cli/phase_checks.sh
source "$(dirname "$0")/phase_checks.sh"
need jq

seeds=$ROOT/tests/fuzz/seeds/perf_data
for expected in chains:9 piped:5 compressed:9 group:10; do # as perf script counts them
    skytrace import --from perf "$seeds/${expected%:*}"
    assert_eq "$(trace_info samples) $(trace_info complete)" "${expected#*:} true" "$expected"
done
assert_fails 0 "missing or has changed" skytrace import --from perf "$seeds/chains"
assert_fails 0 "left out task-clock" skytrace import --from perf "$seeds/piped"
skytrace import --from perf --event task-clock "$seeds/piped"
assert_contains "$(skytrace info trace.sky)" "task-clock:u"
assert_fails 1 "no samples of 'task'" skytrace import --from perf --event task "$seeds/piped"
assert_fails 1 "not a perf.data file" skytrace import --from perf trace.sky -o other.sky

need perf
need_sampling
perf record -q -N --no-bpf-event -g --user-callchains -F 2000 -- sh -c "'$PLANTED' ms 60 AB F; '$PLANTED' ms 60 C" >/dev/null
skytrace import --from perf perf.data
perf script -G -F ip,sym,dso | awk '$3 ~ /planted\)$/ && $2 ~ /^(work|part)_/ { print $2 }' |
    sort | uniq -c | awk '{ print $2, $1 }' | sort >expected
skytrace hist trace.sky --json |
    jq -r '.rows[] | select(.name | test("^(work|part)_")) | "\(.name) \(.count)"' | sort >actual
assert_contains "$(cat expected)" work_c
assert_same_file expected actual
all=$(perf script -G -F ip | wc -l)
assert_eq "$(trace_info samples)" "$all"

# A file that is cut short gives what it has, and says so.
head -c $(($(stat -c %s perf.data) / 2)) perf.data >cut.data
assert_fails 0 "what came before is imported" skytrace import --from perf cut.data
assert_eq "$(trace_info complete)" false
assert_true ". > 0 and . < $all" <<<"$(trace_info samples)"
