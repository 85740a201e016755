#!/bin/bash
# diff: where runs part and what changed, with the addresses randomised.
# shellcheck source=tests/cli/fixtures.sh
source "$(dirname "$0")/fixtures.sh"

build_collatz old -pie -fPIE
record_quietly a.sky ./old 50 99
PADDING=moves-the-stack record_quietly same.sky ./old 50 99
record_quietly b.sky ./old 50 27

assert_eq "$(skytrace diff a.sky a.sky --json | jq -c '[.parting, .rows]')" '[null,[]]'
assert_eq "$(skytrace diff a.sky same.sky --json | jq '.parting == null or .parting.only_in_runtime')" true

skytrace diff a.sky b.sky --json >result
assert_eq "$(jq -r '.parting.a.common.function' result)" main
assert_eq "$(skytrace dump a.sky --function length --count "$(jq .parting.a.common.position result)" |
    grep -c ' ret')" 26 "calls before the parting"
assert_eq "$(jq -c '.rows[] | select(.name == "length") | [.before, .after]' result)" \
    "[$(count_of a.sky length),$(count_of b.sky length)]"
text=$(skytrace diff a.sky b.sky --top 0)
assert_contains "$text" "the deciding line"
assert_matches "$text" 'new +complain'

# In another build, under another name and with its code moved, functions are still matched.
build_collatz new -pie -fPIE -falign-functions=256
record_quietly moved.sky ./new 50 99
assert_eq "$(skytrace diff a.sky moved.sky --json --function length | jq -c '[.parting, .rows]')" '[null,[]]'

record_quietly short.sky ./old 40 99
assert_eq "$(skytrace diff a.sky short.sky --json --function length | jq .parting.b.next)" null
