#!/bin/bash
# A capture from a real board gives the instructions that OpenCSD's own tool lists.
# shellcheck source=tests/cli/lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=tests/interchange/lib.sh
source "$ROOT/tests/interchange/lib.sh"
need_module coresight
need trc_pkt_lister
capture=${SKYTRACE_SHARED:-$ROOT/../shared}/etm/juno_r1_1
[[ -d $capture ]] || skip "the capture $capture is absent"

lister_addresses "$capture"
assert_eq "$(wc -l <ranges)" 6733 "ranges"
skytrace import --from etm "$capture" -o juno.sky
assert_eq "$(skytrace info juno.sky --json | jq .instructions)" "$(cat lister.* | wc -l)"
for listed in lister.1?; do
    our_addresses juno.sky $((${listed#lister.1} + 1)) >ours
    assert_same_file ours "$listed"
done
